"""Chooses this machine's backend, after a quick trial of it against decoys of our own."""

import os
import socket
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from videoloop.errors import InputError, VideoLoopError
from videoloop.sandbox.base import Sandbox, Unsandboxed
from videoloop.sandbox.bubblewrap import Bubblewrap
from videoloop.sandbox.job import Job, Limits
from videoloop.sandbox.landlock import Landlock
from videoloop.sandbox.seatbelt import Seatbelt

_BACKENDS: dict[str, tuple[type[Sandbox], ...]] = {"linux": (Bubblewrap, Landlock), "darwin": (Seatbelt,)}
_CHOICES = ("bubblewrap", "landlock", "seatbelt", "off")
_OPT_IN = "pass --allow-unsandboxed to run model-written code with your own rights"

_TRIAL = """
import os, socket

def attempt(what, action):
    try:
        action()
    except OSError:
        return
    print("code inside could", what)

attempt("read a file outside", lambda: open(hidden).close())
attempt("change a read-only file", lambda: open(shown, "a").close())
attempt("empty a read-only file", lambda: os.truncate(shown, 0))
# In a process table of our own, the 1 or 2 of a host in a container would be ourselves.
if host not in (os.getpid(), os.getppid()):
    attempt("read the host's environment", lambda: open(f"/proc/{host}/environ").close())
    attempt("signal the host", lambda: os.kill(host, 0))
for family, kind, address in listeners:
    attempt("reach a socket outside", lambda: socket.socket(family, kind).connect(address))
try:
    os.chmod(shown, 0o700)
except OSError:
    pass
with open("result", "w") as result:
    result.write(open(shown).read())
"""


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


def isolation_fault(sandbox: Sandbox) -> str | None:
    """Why the backend cannot be trusted on this machine, or None if it can."""
    try:
        with tempfile.TemporaryDirectory(prefix="videoloop-") as folder, ExitStack() as sockets:
            return _trial(sandbox, Path(folder), sockets)
    except (OSError, VideoLoopError) as error:
        return str(error.__cause__ or error)


def _trial(sandbox: Sandbox, folder: Path, sockets: ExitStack) -> str | None:
    hidden, shown, workspace = folder / "hidden", folder / "shown", folder / "workspace"
    workspace.mkdir()
    for decoy in (hidden, shown):
        decoy.write_text("decoy")
    mode = shown.stat().st_mode
    facts = (str(hidden), str(shown), os.getpid(), _listen(folder, sockets))
    code = f"hidden, shown, host, listeners = {facts!a}\n{_TRIAL}"
    outcome = sandbox.run(Job(code, workspace, (shown,), limits=Limits(seconds=30)))
    if outcome.exit_code != 0:
        return outcome.stopped_by or outcome.output.strip().rpartition("\n")[2] or "it did not start"
    if escapes := [line for line in outcome.output.splitlines() if line.startswith("code inside could")]:
        return escapes[0]
    if shown.stat().st_mode != mode:
        return "code inside could change a file's mode"
    return None if (workspace / "result").read_text() == "decoy" else "code inside could not use its files"


def _listen(folder: Path, sockets: ExitStack) -> list[tuple[int, int, object]]:
    listeners: list[tuple[int, int, object]] = []
    for family, kind, address in (
        (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        (socket.AF_UNIX, socket.SOCK_STREAM, str(folder / "socket")),
        (socket.AF_UNIX, socket.SOCK_STREAM, f"\0{folder.name}"),
    ):
        with suppress(OSError):  # Not every machine has each kind.
            listener = sockets.enter_context(socket.socket(family, kind))
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()
            listeners.append((int(family), int(kind), listener.getsockname()))
    return listeners
