"""Starts, finds and ends all the processes of a job, and collects their output in bounded memory."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from .kernel import prctl

_PR_SET_CHILD_SUBREAPER = 36
# The warden must get its turn however many busy processes the job starts.
_NICENESS = 10


class ProcessTree:
    """A command in a session of its own, and whatever descends from it."""

    def __init__(self, command: list[str], env: dict[str, str], folder: str, max_file_bytes: int) -> None:
        if sys.platform == "linux":
            # Orphans then become our children, not init's, and stay in sight.
            prctl(_PR_SET_CHILD_SUBREAPER, 1)
        self._not_the_job = set(psutil.Process().children())
        self._members: set[psutil.Process] = set()
        self._pids_seen: set[int] = set()
        self.root = subprocess.Popen(
            command,
            env=env,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=lambda: _restrain(max_file_bytes),
        )

    def session(self) -> list[int]:
        """Nearly always the whole job, and quick enough to keep up with a fork bomb."""
        found = []
        for pid in psutil.pids():
            with suppress(OSError):
                if os.getsid(pid) == self.root.pid:
                    found.append(pid)
        return found

    def members(self) -> set[psutil.Process]:
        pids = set(psutil.pids())
        # Tracing descent reads every process on the machine, so it waits for a new one to appear.
        if not pids <= self._pids_seen:
            self._members |= set(psutil.Process().children(recursive=True)) - self._not_the_job
            for pid in self.session():
                with suppress(psutil.Error):
                    self._members.add(psutil.Process(pid))
        self._pids_seen = pids
        for member in self._members:
            if member.pid != self.root.pid:
                with suppress(ChildProcessError):
                    os.waitpid(member.pid, os.WNOHANG)
        self._members = {member for member in self._members if member.is_running()}
        return self._members

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.root.pid, signal.SIGKILL)
        self.root.wait()
        # A process stuck in the kernel, on a dead network disk say, dies only when it returns.
        give_up = time.monotonic() + 10
        while time.monotonic() < give_up:
            self._pids_seen = set()
            if not (survivors := self.members()):
                return
            for survivor in survivors:
                with suppress(psutil.Error):
                    survivor.kill()
            time.sleep(0.002)


def _restrain(max_file_bytes: int) -> None:
    os.nice(_NICENESS)
    with suppress(OSError):
        # If the machine runs out of memory first, Linux ends the job and not the user's programs.
        Path("/proc/self/oom_score_adj").write_text("1000")
    ceilings = {resource.RLIMIT_CORE: 0, resource.RLIMIT_NOFILE: 1024, resource.RLIMIT_FSIZE: max_file_bytes}
    for kind, ceiling in ceilings.items():
        with suppress(ValueError):  # The user's own limit is lower still.
            resource.setrlimit(kind, (ceiling, ceiling))


class CappedOutput:
    """Drains a pipe in the background, and keeps the start and the end of what came through."""

    def __init__(self, pipe: int, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._head = self._tail = b""
        self._reader = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._reader.start()

    def text(self) -> str:
        # Only a process that got away from an unsandboxed job can still hold the pipe open.
        self._reader.join(timeout=5)
        left_out = self.size - len(self._head) - len(self._tail)
        gap = f"\n[... {left_out:,} bytes left out ...]\n" if left_out else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")

    def _drain(self, pipe: int) -> None:
        head_size = self._limit // 2
        while chunk := os.read(pipe, 65536):
            self.size += len(chunk)
            room = head_size - len(self._head)
            self._head += chunk[:room]
            tail = self._tail + chunk[room:]
            self._tail = tail[max(0, len(tail) - (self._limit - head_size)) :]
