"""A folder's own steps, read from its plain files."""

import re
from typing import Any

from videoloop.runs.history import steps_taken
from videoloop.runs.store import Run


def folder_steps(run: Run) -> list[dict[str, Any]]:
    """As `steps_taken`, with gaps in the numbers where its videos' steps came between."""
    steps, filed = steps_taken(run), (re.match(r"steps/(\d+)", name) for name in run.status().artifacts)
    return [step | {"step": int(name[1])} for step, name in zip(steps, filter(None, filed), strict=False)]
