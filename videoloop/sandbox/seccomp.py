"""Compiles rules about system calls into the classic BPF program that seccomp takes."""

import errno
import platform
import struct
import sys
from collections.abc import Iterable
from dataclasses import dataclass

from videoloop.sandbox.syscall_numbers import FIRST_UNKNOWN, NUMBERS

ALLOW = 0x7FFF0000
ASK = 0x7FC00000
_KILL = 0x80000000

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16
_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}


def fail_with(code: int) -> int:
    return 0x00050000 | code


@dataclass(frozen=True)
class When:
    """Holds if the low 32 bits of an argument, under `mask`, are one of `values`."""

    argument: int
    values: tuple[int, ...]
    mask: int = 0xFFFFFFFF


@dataclass(frozen=True)
class Rule:
    """`calls` are space-separated names. The first rule to match decides, and the default is to allow."""

    calls: str
    action: int
    when: When | None = None


def compile_filter(rules: Iterable[Rule]) -> bytes:
    machine = platform.machine()
    if machine not in _ARCHITECTURES or sys.maxsize < 2**32:
        raise OSError("the system call filter needs 64-bit Python on x86-64 or ARM")
    program = [
        # The same call has another number in 32-bit code, which would slip past every rule.
        _instruction(_LOAD, _ARCHITECTURE_OFFSET),
        _instruction(_IF_EQUAL, _ARCHITECTURES[machine], skip_if_true=1),
        _instruction(_RETURN, _KILL),
        _instruction(_LOAD, _NUMBER_OFFSET),
        _instruction(_IF_AT_LEAST, FIRST_UNKNOWN, skip_if_false=1),
        _instruction(_RETURN, fail_with(errno.ENOSYS)),
    ]
    for rule in rules:
        verdict = _verdict(rule)
        for name in rule.calls.split():
            if (number := getattr(NUMBERS[name], machine)) is not None:
                program += [_instruction(_IF_EQUAL, number, skip_if_false=len(verdict)), *verdict]
    return b"".join([*program, _instruction(_RETURN, ALLOW)])


def _verdict(rule: Rule) -> list[bytes]:
    """Returns the rule's action, or falls through with the call's number loaded again."""
    action = _instruction(_RETURN, rule.action)
    if rule.when is None:
        return [action]
    steps = [
        _instruction(_LOAD, _ARGUMENTS_OFFSET + 8 * rule.when.argument),
        _instruction(_AND, rule.when.mask),
    ]
    for value in rule.when.values:
        steps += [_instruction(_IF_EQUAL, value, skip_if_false=1), action]
    return [*steps, _instruction(_LOAD, _NUMBER_OFFSET)]


def _instruction(code: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, operand)
