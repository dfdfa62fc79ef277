"""What each kind of job does."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from videoloop.control import Control
from videoloop.errors import RunStopped, VideoLoopError
from videoloop.events import Working
from videoloop.graph.runner import Runner
from videoloop.index import SOURCES, Gaps
from videoloop.runs.follow_up import SOURCE_OF_WORDS
from videoloop.runs.library import Library
from videoloop.runs.request import Request
from videoloop.steering import Reply
from videoloop.tables.filling import Logistics, TableJob
from videoloop.tables.rows import Row
from videoloop.utils.left_out import by_warning
from videoloop.utils.threads import on_own_thread
from videoloop.web.catalog import Catalog
from videoloop.web.jobs import Job, Resumption

_PAUSES = {"pause_before_answer", "pause_before_execute"}
_KEPT_BY_A_RUN = {"mode", "preset", "speakers", "glossary", *_PAUSES, *SOURCE_OF_WORDS}


@dataclass(frozen=True)
class Work:
    catalog: Catalog

    @property
    def library(self) -> Library:
        return self.catalog.library

    async def do(self, job: Job) -> None:
        """If cancelled, it returns only when the work has really stopped, so that its place is free."""
        control = Control(job.note)
        work = {"question": self._question, "table": self._table}.get(job.lane, self._prepare)
        doing = asyncio.ensure_future(on_own_thread(lambda: work(job, control)))
        try:
            await asyncio.shield(doing)
        except asyncio.CancelledError:
            control.stop()
            await asyncio.gather(doing, return_exceptions=True)
            job.started = job.lane == "question" and self.library.home.run(job.id).exists()
            raise

    def is_outdated(self, job: Job) -> bool:
        """After a restart: a run that was under way is left for a person to resume, since it costs money."""
        if job.asked:
            return self.library.home.run(job.id).exists()
        return job.resumption is not None and job.state != "queued"

    def _question(self, job: Job, control: Control) -> None:
        runner, run = Runner(self.library, control), self.library.home.run(job.id)
        settings = self.library.settings
        try:
            if job.asked and not run.exists():
                request = Request.checked({"video": job.path, **job.asked.model_dump(exclude=_PAUSES)})
                pauses = job.asked.model_dump(include=_PAUSES, exclude_none=True)
                runner.start(request, run.id, settings.model_copy(update=pauses))
            else:
                # Under the server's present models and limits, which may have been mended since.
                given, present = job.resumption or Resumption(), settings.without(*_KEPT_BY_A_RUN)
                runner.resume(run.id, present, None, Reply.of(given.approve, given.hint), given.step)
        except RunStopped:
            if not ((status := run.status()).pause or status.error):  # A full disk keeps it from saying why.
                raise

    def _table(self, job: Job, control: Control) -> None:
        """The events of its runs are mixed, so its progress is counted in rows."""
        questions = self.catalog.table_questions(job.path)
        table = TableJob.of(self.library, job.path, questions, Logistics(spending_cap=job.spending_cap))

        def count(row: Row | None) -> None:
            job.steps += bool(row)
            job.note(Working(f"{job.steps} of {len(table.videos)} videos", job.steps / len(table.videos)))

        count(None)
        filled = table.fill(control.part(lambda one: job.note(one) if one.kind == "notice" else None), count)
        failed = by_warning((Path(row.video).name, row.error) for row in filled.rows if row.error)
        if filled.error or failed:
            raise VideoLoopError(" ".join([filled.error or "", *failed]).strip())

    def _prepare(self, job: Job, control: Control) -> None:
        if job.lane == "index":
            self.library.index(job.path, SOURCES, control.progress, gaps := Gaps())
            if gaps.failures:
                raise VideoLoopError(" ".join(dict.fromkeys(map(str, gaps.failures.values()))))
            return
        video = self.library.open(job.path)
        if words := self.library.words(video, control.progress):
            list(words.between(0, video.duration))  # The cache keeps them.
