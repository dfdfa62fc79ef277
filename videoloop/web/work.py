"""What each kind of job does."""

import asyncio
import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from langgraph.errors import GraphDrained
from langgraph.runtime import RunControl

from videoloop.errors import RunStopped, VideoLoopError
from videoloop.events import Event, Working
from videoloop.graph.runner import Runner
from videoloop.runs.follow_up import SOURCE_OF_WORDS
from videoloop.runs.hooks import Hooks
from videoloop.runs.request import Request
from videoloop.search_api import build_index, transcribe
from videoloop.settings import Settings
from videoloop.steering import Reply
from videoloop.utils.threads import on_own_thread
from videoloop.web.jobs import Job, Resumption
from videoloop.web.library import Library

_PAUSES = {"pause_before_answer", "pause_before_execute"}
_KEPT_BY_A_RUN = {"mode", "preset", "speakers", "glossary", *_PAUSES, *SOURCE_OF_WORDS}


@dataclass(frozen=True)
class Work:
    library: Library

    async def do(self, job: Job) -> None:
        """If cancelled, it returns only when the work has really stopped, so that its place is free."""
        if job.lane == "question":
            await self._question(job)
            return
        doing = asyncio.ensure_future(on_own_thread(functools.partial(self._prepare, job)))
        try:
            await asyncio.shield(doing)
        except asyncio.CancelledError:
            with suppress(GraphDrained):
                await doing
            raise

    def is_outdated(self, job: Job) -> bool:
        """After a restart: a run that was under way is left for a person to resume, since it costs money."""
        if job.asked:
            return self.library.home.run(job.id).exists()
        return job.resumption is not None and job.state != "queued"

    async def _question(self, job: Job) -> None:
        run, control = self.library.home.run(job.id), RunControl()
        try:
            await on_own_thread(functools.partial(self._run, job, control))
        except RunStopped:
            if not ((status := run.status()).pause or status.error):  # A full disk keeps it from saying why.
                raise
        except asyncio.CancelledError:
            control.request_drain()
            while run.exists() and run.is_running():
                await asyncio.sleep(0.1)
            job.started = run.exists()
            raise

    def _run(self, job: Job, control: RunControl) -> None:
        """Unlike `ask`, the library's configuration keeps a run inside its folders."""
        runner, settings = (
            Runner(self.library.config, Hooks(_listener(job)), control=control),
            self.library.settings,
        )
        if job.asked and not self.library.home.run(job.id).exists():
            request = Request.checked({"video": job.path, **job.asked.model_dump(exclude=_PAUSES)})
            pauses = job.asked.model_dump(include=_PAUSES, exclude_none=True)
            runner.start(request, settings.model_copy(update=pauses), job.id)
        else:
            # Under the server's present models and limits, which may have been mended since.
            present = Settings(**settings.model_dump(include=settings.model_fields_set - _KEPT_BY_A_RUN))
            given = job.resumption or Resumption()
            runner.resume(job.id, present, None, Reply.of(given.approve, given.hint), given.step)

    def _prepare(self, job: Job) -> None:
        self.library.check(job.path)
        settings, home, listen = self.library.settings, self.library.home.path, _listener(job)
        if job.lane == "transcribe":
            transcribe(job.path, settings=settings, home=home, on_event=listen)
        elif error := build_index(job.path, settings=settings, home=home, on_event=listen)[0].error:
            raise VideoLoopError(error)


def _listener(job: Job) -> Callable[[Event], None]:
    """Work that reports progress keeps its results as it goes, so it can be stopped in the middle."""

    def listen(event: Event) -> None:
        if job.state == "stopping" and isinstance(event, Working):
            raise GraphDrained
        job.note(event)

    return listen
