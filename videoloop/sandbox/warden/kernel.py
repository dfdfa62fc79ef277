"""Calls to Linux that the standard library does not wrap, such as Landlock's in each version (its ABI)."""

import ctypes
import os
import stat
import struct
from contextlib import suppress

MOVING_ABI, TRUNCATION_ABI, SIGNALS_ABI = 2, 3, 6

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_FOR_VERSION = _PATH_BENEATH = 1
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR = 1, 2, 4, 8
_MAKE_CHAR, _MAKE_BLOCK, _REFER, _TRUNCATE = 1 << 6, 1 << 11, 1 << 13, 1 << 14
_FIRST_RIGHTS = _REFER - 1
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE


def call(function: str, *arguments: int | bytes | None) -> int:
    """Calls a function of the C library, and raises as `os` would."""
    words = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = getattr(ctypes.CDLL(None, use_errno=True), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def kernel_abi() -> int:
    """Zero where Landlock is missing or switched off."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, _ASK_FOR_VERSION)
    except OSError:
        return 0


def restrict_files(abi: int, readable: list[str], writable: list[str]) -> None:
    """Leaves this process, and all that it starts, these paths and no others."""
    rights = (
        _FIRST_RIGHTS | (_REFER if abi >= MOVING_ABI else 0) | (_TRUNCATE if abi >= TRUNCATION_ABI else 0)
    )
    # Older kernels accept the later fields as long as they are zero.
    attributes = struct.pack("QQQ", rights, 0, _ABSTRACT_SOCKETS_AND_SIGNALS if abi >= SIGNALS_ABI else 0)
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    for path in readable:
        with suppress(FileNotFoundError):
            _allow(ruleset, path, _EXECUTE | _READ_FILE | _READ_DIR)
    for path in writable:
        _allow(ruleset, path, rights & ~(_MAKE_CHAR | _MAKE_BLOCK))
    call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    target = os.open(path, os.O_PATH)
    if not stat.S_ISDIR(os.fstat(target).st_mode):
        rights &= _FILE_RIGHTS
    call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, target), 0)
    os.close(target)
