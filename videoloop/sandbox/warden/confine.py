"""Runs a command under Landlock and seccomp, and stays outside as its parent."""

import ctypes
import fcntl
import json
import os
import select
import signal
import socket
import struct
import sys
from contextlib import suppress
from errno import EPERM, ESRCH
from pathlib import Path
from typing import NamedTuple, NoReturn

from .kernel import call, prctl, restrict_files

_PR_SET_PDEATHSIG, _PR_SET_NO_NEW_PRIVS = 1, 38
_CAPABILITY_VERSION, _CAP_DAC_OVERRIDE = 0x20080522, 1 << 1
_PIDFD_OPEN = 434
_SET_MODE_FILTER, _NEW_LISTENER = 1, 8
_RECEIVE_REQUEST, _SEND_REPLY, _CONTINUE = 0xC0502100, 0xC0182101, 1


class Terms(NamedTuple):
    abi: int
    readable: list[str]
    writable: list[str]
    syscall_filter: str
    seccomp_call: int
    guard_signals: bool


def main(terms_file: str, *command: str) -> NoReturn:
    terms = Terms(**json.loads(Path(terms_file).read_bytes()))
    # Should the warden itself be killed, the job goes with it.
    signal.signal(signal.SIGHUP, lambda *_: os.killpg(0, signal.SIGKILL))
    prctl(_PR_SET_PDEATHSIG, signal.SIGHUP)
    outside, inside = socket.socketpair()
    job = os.fork()
    if job == 0:
        _enter(terms, inside, command)
    inside.close()
    for listener in socket.recv_fds(outside, 1, 1)[1]:
        _referee_signals(listener, job)
    code = os.waitstatus_to_exitcode(os.waitpid(job, 0)[1])
    sys.exit(code if code >= 0 else 128 - code)


def _enter(terms: Terms, parent: socket.socket, command: tuple[str, ...]) -> NoReturn:
    prctl(_PR_SET_NO_NEW_PRIVS, 1)
    restrict_files(terms.abi, terms.readable, terms.writable)
    _drop_capabilities()
    code = bytes.fromhex(terms.syscall_filter)
    instructions = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
    flags = _NEW_LISTENER if terms.guard_signals else 0
    listener = call("syscall", terms.seccomp_call, _SET_MODE_FILTER, flags, program)
    if terms.guard_signals:
        socket.send_fds(parent, [b"."], [listener])
    os.execv(command[0], command)  # This closes the listener and the sockets.


def _drop_capabilities() -> None:
    header = struct.pack("Ii", _CAPABILITY_VERSION, 0)
    try:
        # Root can open a video that belongs to someone else, so its job must be able to.
        call("capset", header, struct.pack("6I", _CAP_DAC_OVERRIDE, _CAP_DAC_OVERRIDE, 0, 0, 0, 0))
    except PermissionError:
        call("capset", header, bytes(24))


def _referee_signals(listener: int, job: int) -> None:
    """Before Linux 6.12 Landlock lets any signal out, so seccomp asks us about each until the job ends."""
    ended = call("syscall", _PIDFD_OPEN, job, 0)  # Conda builds Python without `os.pidfd_open`.
    events = select.poll()
    for descriptor in (listener, ended):
        events.register(descriptor, select.POLLIN)
    while events.poll() == [(listener, select.POLLIN)]:
        with suppress(FileNotFoundError, InterruptedError):  # The sender was interrupted meanwhile.
            request = bytearray(80)
            fcntl.ioctl(listener, _RECEIVE_REQUEST, request)
            request_id, target = struct.unpack_from("Q24xi", request)
            error = _objection(target)
            fcntl.ioctl(
                listener, _SEND_REPLY, struct.pack("QqiI", request_id, 0, -error, 0 if error else _CONTINUE)
            )


def _objection(target: int) -> int:
    """The job is all one process group, which this process leads."""
    if target <= 0 or target == os.getpid():
        return EPERM
    try:
        return 0 if os.getpgid(target) == os.getpid() else EPERM
    except ProcessLookupError:
        return ESRCH
