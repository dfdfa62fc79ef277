"""Chooses the backend for this machine."""

import os
import sys
from functools import cache

from videoloop.errors import InputError, VideoLoopError
from videoloop.sandbox.base import Sandbox
from videoloop.sandbox.bubblewrap import Bubblewrap
from videoloop.sandbox.landlock import Landlock
from videoloop.sandbox.seatbelt import Seatbelt
from videoloop.sandbox.selftest import isolation_fault
from videoloop.sandbox.unsandboxed import Unsandboxed

_BACKENDS: dict[str, tuple[type[Sandbox], ...]] = {"linux": (Bubblewrap, Landlock), "darwin": (Seatbelt,)}
_CHOICES = ("bubblewrap", "landlock", "seatbelt", "off")
_OPT_IN = "pass --allow-unsandboxed to run model-written code with your own rights"


class SandboxUnavailable(VideoLoopError):
    """No backend isolates code on this machine. The message is one line, with the fix."""


def find_sandbox(*, allow_unsandboxed: bool = False) -> Sandbox:
    """The first backend that passes its self-test, of those that `VIDEOLOOP_SANDBOX` leaves."""
    choice = os.environ.get("VIDEOLOOP_SANDBOX", "").strip().lower()
    if choice and choice not in _CHOICES:
        raise InputError(
            f"VIDEOLOOP_SANDBOX is {choice!r}: set it to one of {', '.join(_CHOICES)}, or unset it."
        )
    if sys.platform == "win32":
        raise SandboxUnavailable("Model-written code cannot run on Windows itself: run VideoLoop in WSL 2.")
    backends = [backend for backend in _BACKENDS.get(sys.platform, ()) if choice in ("", backend.name)]
    for backend in backends:
        if _fault(backend) is None:
            return backend()
    if allow_unsandboxed:
        return Unsandboxed()
    faults = "; ".join(f"{backend.name}: {_fault(backend)}" for backend in backends)
    raise SandboxUnavailable(f"No sandbox is available{f' ({faults})' if faults else ''}: {_fix(choice)}.")


@cache
def _fault(backend: type[Sandbox]) -> str | None:
    return isolation_fault(backend())


def _fix(choice: str) -> str:
    if choice:
        return f"unset VIDEOLOOP_SANDBOX={choice}, or {_OPT_IN}"
    if sys.platform == "linux":
        return f"install bubblewrap (with user namespaces allowed), turn on Landlock, or {_OPT_IN}"
    return f"run VideoLoop in a Linux container, or {_OPT_IN}"
