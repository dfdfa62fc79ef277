"""Slow work, done a few at a time in the order asked. What is waiting is kept on disk."""

import asyncio
import functools
import logging
import uuid
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, TypeAdapter

from videoloop.errors import InputError, VideoLoopError, explain
from videoloop.events import Decided, Event, Notice, Opened, Scanned, Started, StepFinished, Working
from videoloop.utils.files import private_folder, read_file, write_atomically
from videoloop.utils.redaction import redact
from videoloop.web.catalog import named

Lane = Literal["question", "index", "transcribe", "table"]
State = Literal["queued", "running", "stopping", "stopped", "failed"]
log = logging.getLogger(__name__)


class Question(BaseModel, extra="forbid", allow_inf_nan=False):
    """What a page chooses about a new run. The models and limits are the server's."""

    question: str
    options: list[str] = []
    follow: str | None = None
    start: float | None = None
    end: float | None = None
    pause_before_answer: bool | None = None
    pause_before_execute: bool | None = None


class Resumption(BaseModel, extra="forbid"):
    approve: bool | None = Field(default=None, strict=True)
    hint: str | None = None
    step: int | None = None


class Doing(BaseModel):
    """What a job is at, or one of the videos that a folder's question has opened."""

    run_id: str | None = None
    activity: str = ""
    fraction: float | None = None
    decided: Decided | None = None
    scanned: list[Scanned] = []
    notices: list[str] = []

    def note(self, event: Event) -> None:
        """A notice, such as of a retry, lasts until the work moves on. The result has lasting warnings."""
        self.notices = [*self.notices[-2:], event.text] if isinstance(event, Notice) else []
        match event:
            case Started() | Opened():
                self.run_id = event.run_id
            case Decided() | StepFinished():
                self.decided = event if isinstance(event, Decided) else None
                self.activity, self.scanned = "", []
            case Scanned():
                self.scanned = [*self.scanned, event]
            case Working():
                self.activity, self.fraction = event.activity if event.fraction < 1 else "", event.fraction


class Job(BaseModel):
    id: str
    """A question's is its run's."""
    lane: Lane
    path: Path
    asked: Question | None = None
    resumption: Resumption | None = None
    spending_cap: float | None = Field(default=None, exclude=True)
    """A table's, in dollars."""
    state: State = "queued"
    error: str | None = None
    steps: int = 0
    started: bool = False
    """Whether the run has taken over, so that its own folder tells what became of it."""
    doing: dict[str | None, Doing] = Field(default={None: Doing()}, exclude=True)
    """Its own is under None, and a folder's videos' are under their paths."""

    @functools.cached_property
    def video(self) -> dict[str, str]:
        """Kept, since it asks the disk, and every poll wants it."""
        return named(self.path)

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running", "stopping")

    def note(self, event: Event) -> None:
        if isinstance(event, Started):
            self.started, self.steps = True, event.steps_taken
        elif isinstance(event, StepFinished):
            self.steps = event.step
        self.doing.setdefault(None if isinstance(event, Started) else event.video, Doing()).note(event)


_ORDERED = ("id", "lane", "path", "asked", "resumption", "spending_cap")
_JOBS = TypeAdapter(list[Job])


class Queue:
    """For the event loop's thread. A server has its own file, and takes over those of ended servers."""

    def __init__(self, folder: Path, room: Mapping[Lane, int], do: Callable[[Job], Awaitable[None]]) -> None:
        self.jobs: dict[str, Job] = {}
        self.id = uuid.uuid4().hex
        self._path = folder / f"{self.id}.json"
        self._lock = FileLock(self._path.with_suffix(".lock"), thread_local=False)
        self._room, self._do = room, do
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._out_of_reach: list[Job] = []
        self._closing = False

    def recover(self, in_reach: Callable[[Job], bool], is_outdated: Callable[[Job], bool]) -> None:
        """Work on a folder that is not served now stays stored, for a server that has it."""
        private_folder(self._path.parent)
        self._lock.acquire()
        ended = []
        for path in list(self._path.parent.glob("*.json")):
            with suppress(Timeout, FileNotFoundError), FileLock(path.with_suffix(".lock"), timeout=0):
                advice = "Delete it to go on. It only lists work that was waiting."
                for job in read_file(path, _JOBS.validate_json, advice):
                    if not in_reach(job):
                        self._out_of_reach.append(job)
                    elif not is_outdated(job):
                        self._take_over(job)
                self._save()
                path.unlink()
                ended.append(path.with_suffix(".lock"))
        for lock in ended:
            lock.unlink(missing_ok=True)

    async def close(self, patience: float) -> list[Job]:
        """Returns the jobs that it cut short, after a moment for runs to keep what they have paid for.

        The file stays as it is.
        """
        self._closing = True
        running = [job for job in self.jobs.values() if job.state == "running"]
        for job in running:
            job.state = "stopping"
            self._tasks[job.id].cancel()
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=patience)
        self._lock.release()
        return running

    def add(self, *jobs: Job) -> None:
        """One that is under way already is left as it is."""
        for job in jobs:
            if job.id not in self.jobs or not self.jobs[job.id].is_active:
                self.jobs.pop(job.id, None)
                self.jobs[job.id] = job
        self.advance()

    def retry(self, job: Job) -> None:
        self.add(_afresh(job))

    def stop(self, *jobs: Job) -> None:
        for job in jobs:
            if job.state == "running":
                job.state = "stopping"
                self._tasks[job.id].cancel()
            elif job.state == "queued":
                self._stopped(job)
        self.advance()

    def dismiss(self, job: Job) -> None:
        if job.is_active:
            raise InputError("Stop it first.")
        del self.jobs[job.id]
        self._save()

    def advance(self) -> None:
        free = dict(self._room)
        for job_id in self._tasks:
            free[self.jobs[job_id].lane] -= 1
        for job in self.jobs.values():
            if job.state == "queued" and free[job.lane]:
                free[job.lane] -= 1
                job.state = "running"
                self._tasks[job.id] = task = asyncio.ensure_future(self._do(job))
                task.add_done_callback(functools.partial(self._finished, job))
        self._save()

    def _take_over(self, job: Job) -> None:
        self.jobs[job.id] = _afresh(job) if job.is_active else job
        if job.state == "stopping":
            self._stopped(self.jobs[job.id])

    def _finished(self, job: Job, task: asyncio.Task[None]) -> None:
        del self._tasks[job.id]
        error = None if task.cancelled() else task.exception()
        if self._closing:
            return
        if task.cancelled():
            self._stopped(job)
        elif error:
            if not isinstance(error, VideoLoopError | OSError):
                log.error("Job %s failed.", job.id, exc_info=error)
            job.state, job.error = "failed", redact(explain(error))
        else:
            del self.jobs[job.id]
        self.advance()

    def _stopped(self, job: Job) -> None:
        """A question that has no run yet is kept, since nothing else holds its words."""
        job.state = "stopped"
        if job.started or not job.asked:
            del self.jobs[job.id]

    def _save(self) -> None:
        """A table keeps its own questions, and costs money, so after a restart it waits for a person."""
        kept = [job for job in self.jobs.values() if job.lane != "table"]
        write_atomically(self._path, _JOBS.dump_json([*self._out_of_reach, *kept]))


def _afresh(job: Job) -> Job:
    return Job(**{name: getattr(job, name) for name in _ORDERED})
