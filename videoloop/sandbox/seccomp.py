"""Which system calls a job may not make on Linux and why, and the BPF program that tells seccomp so."""

import errno
import platform
import struct
import sys
from collections.abc import Iterable
from dataclasses import dataclass

# Calls from here on (fchmodat2, setxattrat and whatever comes next) are reported as absent.
_FIRST_UNKNOWN = 452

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
        _instruction(_IF_AT_LEAST, _FIRST_UNKNOWN, skip_if_false=1),
        _instruction(_RETURN, fail_with(errno.ENOSYS)),
    ]
    for rule in rules:
        verdict = _verdict(rule)
        for name in rule.calls.split():
            if (number := call_number(name)) is not None:
                program += [_instruction(_IF_EQUAL, number, skip_if_false=len(verdict)), *verdict]
    return b"".join([*program, _instruction(_RETURN, ALLOW)])


def call_number(name: str) -> int | None:
    """None for an old call that ARM never had. A name that Linux does not know raises."""
    import system_calls  # It is installed only on Linux.

    try:
        return int(system_calls.syscalls().get(name))
    except system_calls.NotSupportedSystemCall:
        return None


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


_DENY = fail_with(errno.EPERM)
# Libraries fall back to an older call, or do without.
_ABSENT = fail_with(errno.ENOSYS)
_UNSUPPORTED = fail_with(errno.EOPNOTSUPP)
# Reports success and does nothing, where an error would break the likes of `shutil.copy`.
_IGNORE = fail_with(0)

_AF_UNIX, _SOCK_STREAM, _SOCK_TYPE_MASK = 1, 1, 0xF
_CLONE_NEWUSER = 0x10000000
_PR_SET_DUMPABLE = 4
_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE = 8, 15, 1024
_O_ACCMODE, _O_TRUNC = 0o3, 0o1000
# TCGETS, TCGETS2, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX and FIOCLEX.
_PLAIN_IOCTLS = (0x5401, 0x802C542A, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)

_ALWAYS = (
    # These hide their real request from the filter.
    Rule("io_uring_setup clone3 openat2", _ABSENT),
    # Other processes, the user's keyring and the kernel's insides.
    Rule("ptrace process_vm_readv process_vm_writev pidfd_getfd add_key request_key keyctl", _DENY),
    Rule("bpf perf_event_open userfaultfd syslog open_by_handle_at unshare setns", _DENY),
    Rule("clone", _DENY, When(0, (_CLONE_NEWUSER,), mask=_CLONE_NEWUSER)),
    # System V and POSIX queues and shared memory outlast a process, and no limit would count them.
    Rule("shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl", _ABSENT),
    Rule("mq_open mq_unlink", _ABSENT),
    # The job stays one process group, which one signal ends, and stays open to measurement.
    Rule("setsid setpgid", _IGNORE),
    Rule("prctl", _DENY, When(0, (_PR_SET_DUMPABLE,))),
    # With no groups of their own, programs like `timeout` would end the whole job by signalling theirs.
    Rule("kill", _DENY, When(0, (0,))),
    # It would take any amount of disk between two measurements.
    Rule("fallocate", _UNSUPPORTED),
    # Landlock does not guard a file's attributes, and under bubblewrap root owns the real /dev/null.
    Rule("chmod fchmod fchmodat chown fchown lchown fchownat utime utimes futimesat utimensat", _IGNORE),
    Rule("setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr", _UNSUPPORTED),
    Rule("ioctl", ALLOW, When(1, _PLAIN_IOCTLS)),
    Rule("ioctl", fail_with(errno.ENOTTY)),
    Rule("fcntl", _DENY, When(1, (_F_SETOWN, _F_SETOWN_EX, _F_SETLEASE))),
)


def namespace_rules() -> list[Rule]:
    # `multiprocessing` talks over Unix sockets, and here those lead nowhere else.
    return [*_ALWAYS, Rule("socket", ALLOW, When(0, (_AF_UNIX,))), Rule("socket", _DENY)]


def landlock_rules(*, guard_truncation: bool, guard_signals: bool) -> list[Rule]:
    """Without namespaces the job shares the host's network, processes and file names."""
    on_process = "prlimit64 sched_setaffinity sched_setparam sched_setscheduler sched_setattr"
    rules = [
        *_ALWAYS,
        # A stream pair is joined for good, but a datagram pair can send to any address.
        Rule("socketpair", ALLOW, When(1, (_SOCK_STREAM,), mask=_SOCK_TYPE_MASK)),
        Rule("socket socketpair bind connect", _DENY),
        Rule(on_process, ALLOW, When(0, (0,))),
        Rule(f"{on_process} migrate_pages move_pages process_madvise process_mrelease", _DENY),
        Rule("setpriority ioprio_set", _IGNORE),
        Rule("inotify_add_watch fanotify_init", _DENY),
        Rule("getxattr lgetxattr listxattr llistxattr", _UNSUPPORTED),
    ]
    if guard_truncation:
        without_writing = (_O_TRUNC, _O_TRUNC | _O_ACCMODE)
        rules += [
            Rule("truncate", _DENY),
            Rule("open", _DENY, When(1, without_writing, mask=_O_TRUNC | _O_ACCMODE)),
            Rule("openat", _DENY, When(2, without_writing, mask=_O_TRUNC | _O_ACCMODE)),
        ]
    if guard_signals:
        rules += [
            Rule("kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo", ASK),
            Rule("pidfd_send_signal", _ABSENT),
        ]
    return rules
