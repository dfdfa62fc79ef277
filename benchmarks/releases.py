"""An earlier release, unpacked from this repository's history, to measure beside today's code."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]


def unpacked(commit: str, folder: Path) -> Path:
    """A folder for `PYTHONPATH`. Start Python with `-P`, or it finds the working folder's code first."""
    target = folder / commit
    target.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit, "videoloop"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", target], input=archive, check=True)
    return target
