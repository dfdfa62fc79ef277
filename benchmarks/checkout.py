"""The `videoloop` command of today's code and of a release, each with a home of its own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.releases import ROOT, unpacked

RELEASE = "78a7da4"


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    megabytes: float


@dataclass(frozen=True)
class Checkout:
    code: Path
    home: Path

    def start(self, *arguments: object, **variables: str) -> subprocess.Popen:
        """With the threads that a user gets, unless `variables` say otherwise."""
        command = [sys.executable, "-P", "-c", "from videoloop.cli import main; main()", *map(str, arguments)]
        quiet = subprocess.DEVNULL
        return subprocess.Popen(command, env=self._environment() | variables, stdout=quiet, stderr=quiet)

    def evaluate(self, expression: str) -> object:
        code = f"import json, videoloop; print(json.dumps({expression}))"
        return json.loads(
            subprocess.check_output([sys.executable, "-P", "-c", code], env=self._environment())
        )

    def _environment(self) -> dict[str, str]:
        kept = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
        return kept | {"PYTHONPATH": str(self.code), "VIDEOLOOP_HOME": str(self.home)}


def ours_and_theirs(workdir: Path, homes: Path) -> tuple[Checkout, Checkout]:
    return Checkout(ROOT, homes / "ours"), Checkout(unpacked(RELEASE, workdir), homes / "theirs")


def cost(process: subprocess.Popen) -> Cost:
    """Waits for it. What its own children used is included."""
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(
        used.ru_utime + used.ru_stime, used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    )
