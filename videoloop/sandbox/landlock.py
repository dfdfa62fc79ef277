"""Landlock with seccomp: the job stays in the host's namespaces and the kernel refuses what is not its own.

It needs nothing installed and no privilege.
"""

import json

from videoloop.sandbox.base import Sandbox, warden_command
from videoloop.sandbox.job import Stage
from videoloop.sandbox.seccomp import call_number, compile_filter, landlock_rules
from videoloop.sandbox.warden.kernel import SIGNALS_ABI, TRUNCATION_ABI, kernel_abi

_READABLE = ("/dev/random", "/dev/urandom", "/proc/cpuinfo", "/proc/meminfo")
_WRITABLE = ("/dev/null", "/dev/zero")


class Landlock(Sandbox):
    name = "landlock"
    helper_processes = 1

    def __init__(self, abi: int | None = None) -> None:
        """With `abi`, only what that version of Landlock offers is used, as on an older kernel."""
        self._abi = abi

    def wrap(self, stage: Stage) -> list[str]:
        abi = self._abi or kernel_abi()
        if not abi:
            raise OSError("this kernel does not offer Landlock")
        guard_signals = abi < SIGNALS_ABI
        rules = landlock_rules(guard_truncation=abi < TRUNCATION_ABI, guard_signals=guard_signals)
        terms = {
            "abi": abi,
            "readable": [*map(str, stage.readable), *_READABLE],
            "writable": [*map(str, stage.writable), *_WRITABLE],
            "syscall_filter": compile_filter(rules).hex(),
            "seccomp_call": call_number("seccomp"),
            "guard_signals": guard_signals,
        }
        terms_file = stage.scratch / "landlock.json"
        terms_file.write_text(json.dumps(terms))
        return warden_command("confine", str(terms_file), *stage.command)
