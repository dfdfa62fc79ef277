"""Usage that stays true when a node fails or is killed after it has paid for calls."""

import time
from pathlib import Path

from pydantic import BaseModel

from videoloop.usage import Role, Spend, Usage
from videoloop.utils.files import read_file, write_atomically

_ADVICE = "Delete it to go on. The run's usage may then lack its last few calls."


class _Attempt(BaseModel):
    task: str
    usage: Usage


class UsageTracker:
    """Counts one attempt at a node, on top of its checkpoint and of any earlier attempt at the same node."""

    def __init__(self, run_path: Path, task: str, checkpointed: Usage) -> None:
        self._path = run_path / "attempt.json"
        self.task = task
        self._started = time.monotonic()
        last = read_file(self._path, _Attempt.model_validate_json, _ADVICE) if self._path.exists() else None
        self._usage = last.usage if last and last.task == task else checkpointed

    @property
    def usage(self) -> Usage:
        return self._usage.at(self._usage.seconds + time.monotonic() - self._started)

    def add(self, role: Role, call: Spend) -> None:
        self._usage = self._usage.with_call(role, call)
        self.save()

    def save(self) -> None:
        write_atomically(self._path, _Attempt(task=self.task, usage=self.usage).model_dump_json())
