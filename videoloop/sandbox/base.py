"""What all backends share: a job is staged, wrapped in the backend's command and run under a warden."""

import json
import os
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

import psutil

from videoloop.errors import VideoLoopError
from videoloop.sandbox.job import Job, JobResult, Stage, set_stage
from videoloop.sandbox.runtime import loader_environment
from videoloop.sandbox.warden.tree import remove_tree


class Sandbox(ABC):
    """Runs jobs, from any thread and any number at once."""

    name: ClassVar[str]
    # Processes of the backend's own, which do not count against the job.
    helper_processes: ClassVar[int] = 0

    @abstractmethod
    def wrap(self, stage: Stage) -> list[str]:
        """The command that runs `stage.command` in isolation."""

    def run(self, job: Job) -> JobResult:
        """Whatever the code does is an outcome. Only a failure to run it to its end raises."""
        try:
            scratch = Path(tempfile.mkdtemp(prefix="videoloop-sandbox-")).resolve()
            try:
                return self._run_in(scratch, job)
            finally:
                remove_tree(scratch)
        except OSError as error:
            raise VideoLoopError(f"The sandbox could not start: {error}.") from error

    def _run_in(self, scratch: Path, job: Job) -> JobResult:
        stage = set_stage(job, scratch)
        orders = {
            "command": self.wrap(stage),
            "env": stage.env,
            "workspace": str(stage.workspace.resolve()),
            "scratch": str(scratch),
            "helper_processes": self.helper_processes,
            **asdict(job.limits),
        }
        (scratch / "orders.json").write_text(json.dumps(orders))
        report = _run_warden(scratch / "orders.json")
        # The same code should give the same output, whichever folder it was staged in.
        output = report["output"].replace(str(stage.script), stage.script.name)
        return JobResult(output, report["exit_code"], report["stopped_by"])


def warden_command(module: str, *arguments: str) -> list[str]:
    """Runs a module of `warden` in a bare interpreter, which starts fast and imports no workspace file."""
    start = f"import sys; sys.path += sys.argv[1:3]; from warden.{module} import main; main(*sys.argv[3:])"
    search_path = [str(Path(__file__).parent), str(Path(psutil.__file__).parents[1])]
    return [sys.executable, "-I", "-S", "-X", "utf8", "-c", start, *search_path, *arguments]


def _run_warden(orders: Path) -> Any:
    with subprocess.Popen(
        warden_command("watch", str(orders), str(os.getpid())),
        env=loader_environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as warden:
        assert warden.stdout
        try:
            reply = warden.stdout.read()
        except BaseException:
            warden.terminate()
            warden.wait()
            raise
    if warden.returncode != 0:
        cause = reply.decode(errors="replace").strip().rpartition("\n")[2] or "it was interrupted"
        raise VideoLoopError(f"The sandbox did not finish running the code: {cause}.")
    return json.loads(reply.splitlines()[-1])


class Unsandboxed(Sandbox):
    """A clean environment and the limits, with no isolation: the code can do all that the user can."""

    name = "unsandboxed"

    def wrap(self, stage: Stage) -> list[str]:
        return stage.command
