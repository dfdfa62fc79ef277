"""`videoloop --help` beside importing Click alone."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.row import Row
from support.process import BIN

ROUNDS, TARGET = 21, 3


def measure(workdir: Path) -> list[Row]:
    commands = [BIN / "videoloop", "--help"], [sys.executable, "-c", "import click"]
    rounds = [[_seconds(command) for command in commands] for _ in range(ROUNDS)]
    own, peer = map(statistics.median, zip(*rounds, strict=True))
    measured = f"{own / peer:.1f}×: {own * 1000:.0f} ms against {peer * 1000:.0f} ms"
    return [
        Row("`videoloop --help` against `import click`", measured, f"under {TARGET}×", own < TARGET * peer)
    ]


def _seconds(command: list[object]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began
