"""Runs on behalf of a calling agent, which chooses the question and nothing about how it is answered."""

import asyncio
import hashlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated
from weakref import WeakValueDictionary

from pydantic import Field

from videoloop.errors import InputError, VideoLoopError
from videoloop.events import Event
from videoloop.integrations.library import Library
from videoloop.media.urls import is_url
from videoloop.request import Request
from videoloop.result import Result
from videoloop.runner import Runner
from videoloop.runs import Run
from videoloop.settings import Settings

Video = Annotated[
    str, Field(description="The video or audio file: its path, or its name in an allowed folder.")
]
Question = Annotated[str, Field(description="One specific question that stands on its own.")]
Options = Annotated[list[str] | None, Field(description="The choices, if the question is multiple-choice.")]
Subtitles = Annotated[str | None, Field(description="A subtitle file. Leave it out to have the words found.")]

Job = Callable[[Runner], Result]


class Service:
    def __init__(self, library: Library, settings: Settings) -> None:
        if settings.pause_before_answer or settings.pause_before_execute:
            raise InputError("No person is there to reply to a pause when an agent asks. Turn pausing off.")
        self.library = library
        self.host = library.host
        self.settings = settings
        # Ends the id of each run, to tell it from the owner's own runs and from other servers'.
        self._mark = "-" + hashlib.sha256(os.fsencode(repr(sorted(self.library.folders)))).hexdigest()[:8]
        self._undelivered: dict[str, Run] = {}
        self._turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._guard = threading.Lock()

    @property
    def description(self) -> str:
        url = " The video can also be the http(s) URL of a file or of a page." if self.host.allow_urls else ""
        return (
            "Answer a question about a video, even one hours long, with the moments that prove the answer. "
            "It looks at frames and reads what is said, which can take minutes. After a failure or a "
            f"timeout, the same call continues where it stopped. {self.library.scope}{url}"
        )

    def asking(self, video: str, question: str, options: list[str] | None, subtitles: str | None) -> Job:
        """A caller that timed out never learnt its run's id, so asking the same again continues that run."""

        def job(runner: Runner) -> Result:
            files = {
                "video": self.library.video(video),
                "subtitles": subtitles and self.library.file(subtitles),
            }
            request = Request.checked({"question": question, "options": options, **files})
            asked = repr([request, *map(_changed, files.values())])
            run = self._undelivered.setdefault(
                asked, self.host.home.run(self.host.home.new_run().id + self._mark)
            )
            try:
                with self._turn(run, runner):
                    result = (
                        self._resume(run, runner, request.video)
                        if run.exists()
                        else runner.start(request, self.settings, run.id)
                    )
            except InputError:
                self._undelivered.pop(asked, None)
                raise
            if not runner.control.drain_requested:
                self._undelivered.pop(asked, None)
            return result

        return job

    def resuming(self, run_id: str) -> Job:
        def job(runner: Runner) -> Result:
            run = self.host.home.run(run_id)
            if not self._is_ours(run):  # One message, so that it does not tell whether the run exists.
                raise InputError(f"This server has no run {run_id!r}. list_runs shows those that it has.")
            with self._turn(run, runner):
                return self._resume(run, runner, None)

        return job

    def runs(self) -> Iterator[Run]:
        """Newest first."""
        return filter(self._is_ours, reversed(self.host.home.runs()))

    def do(self, job: Job) -> Result:
        return job(Runner(self.host))

    async def ado(self, job: Job, listen: Callable[[Event], None] = lambda event: None) -> Result:
        """`listen` is called from another thread. If cancelled, the run stops after its current node."""
        runner = Runner(replace(self.host, listen=listen))
        try:
            return await asyncio.to_thread(job, runner)
        except asyncio.CancelledError:
            runner.control.request_drain()
            raise

    def _resume(self, run: Run, runner: Runner, video: str | None) -> Result:
        """Under the owner's present models and limits, which may have been mended since."""
        present = self.settings.model_dump(include=self.settings.model_fields_set - {"mode"})
        return runner.resume(run.id, Settings(**present), video)

    def _is_ours(self, run: Run) -> bool:
        if run.id.endswith(self._mark):
            with suppress(VideoLoopError, OSError):
                record = run.record()
                return self.host.allow_urls if record.url else self.library.holds(record.video)
        return False

    @contextmanager
    def _turn(self, run: Run, runner: Runner) -> Iterator[None]:
        """A cancelled call holds its run until the node ends, and the caller's next try comes sooner."""
        with self._guard:
            lock = self._turns.setdefault(run.id, threading.Lock())
        while not lock.acquire(timeout=0.2):
            if runner.control.drain_requested:
                raise VideoLoopError("The call was cancelled.")
        try:
            yield
        finally:
            lock.release()


def _changed(given: str | None) -> int | None:
    """A file that was saved again makes a new question."""
    return Path(given).stat().st_mtime_ns if given and not is_url(given) else None
