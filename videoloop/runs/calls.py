"""What a run stores of each model call as it returns: its usage and, with `keep_prompts`, the call itself."""

import threading
import time
from pathlib import Path

from pydantic import BaseModel

from videoloop.models.calls import ModelCall
from videoloop.runs.store import Run
from videoloop.usage import Role, Spend, Usage
from videoloop.utils.files import read_file, write_atomically
from videoloop.utils.redaction import redact
from videoloop.utils.text import well_formed
from videoloop.utils.threads import per_process

_ADVICE = "Delete it to go on. The run's usage may then lack its last few calls."
_numbering = per_process(threading.Lock)


class _Attempt(BaseModel):
    task: str
    usage: Usage


class UsageTracker:
    """Counts one attempt at a node, on top of its checkpoint and of any earlier attempt at the same node.

    Usage thus stays true when a node fails or is killed after it has paid for calls.
    """

    def __init__(self, run_path: Path, task: str, checkpointed: Usage) -> None:
        self._path = run_path / "attempt.json"
        self.task = task
        self._lock = threading.RLock()  # A scan makes several calls at once.
        self._started = time.monotonic()
        last = read_file(self._path, _Attempt.model_validate_json, _ADVICE) if self._path.exists() else None
        self._usage = last.usage if last and last.task == task else checkpointed

    @property
    def usage(self) -> Usage:
        return self._usage.at(self._usage.seconds + time.monotonic() - self._started)

    def add(self, role: Role, call: Spend) -> None:
        with self._lock:
            self._usage = self._usage.with_call(role, call)
            self.save()

    def save(self) -> None:
        with self._lock:
            write_atomically(self._path, _Attempt(task=self.task, usage=self.usage).model_dump_json())


class KeptCall(ModelCall):
    role: Role


def keep_call(run: Run, step: int, role: Role, call: ModelCall) -> None:
    """A file a call, in `calls/STEP/`. The run is locked, so the next number is free."""
    folder = run.path / "calls" / f"{step:03}"
    kept = KeptCall(role=role, **well_formed(call.model_dump()))
    with _numbering():
        number = sum(1 for _ in folder.glob("*.json")) + 1
        write_atomically(folder / f"{number:03}-{role}.json", redact(kept.model_dump_json(indent=1)))


def kept_calls(run: Run, step: int) -> list[KeptCall]:
    """In the order they were made, including those of attempts that failed."""
    files = sorted((run.path / "calls" / f"{step:03}").glob("*.json"))
    return [read_file(file, KeptCall.model_validate_json) for file in files]
