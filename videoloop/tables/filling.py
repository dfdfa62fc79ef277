"""Fills a table's empty cells, with the pools and the ledger that an evaluation uses."""

import functools
import shutil
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from filelock import FileLock

from videoloop.control import Control
from videoloop.errors import InputError, RunFailed, VideoLoopError
from videoloop.evaluation.batch import FailureStreak, dispatch
from videoloop.evaluation.ledger import Ledger
from videoloop.evaluation.pools import Logistics as Logistics
from videoloop.evaluation.worker import attempt
from videoloop.graph.runner import Runner
from videoloop.media.download.fetch import is_url
from videoloop.media.video.cache import has_fingerprint, in_use
from videoloop.runs.access import Paths
from videoloop.runs.library import Library
from videoloop.runs.request import Request
from videoloop.runs.servers import chosen_models
from videoloop.tables.rows import Row, Table, VideoRuns
from videoloop.tools.cells import asking_for_cells
from videoloop.utils.files import private_folder
from videoloop.utils.left_out import ListWithWarnings
from videoloop.utils.text import one_line

MAX_QUESTIONS = 50


@dataclass(frozen=True)
class TableJob:
    library: Library
    videos: ListWithWarnings[str]
    questions: list[str]
    logistics: Logistics

    @classmethod
    def of(cls, library: Library, paths: Paths, questions: Sequence[str], logistics: Logistics) -> Self:
        """Refuses all that can be refused before a model is called."""
        listed = [questions] if isinstance(questions, str) else questions
        settings = library.settings
        asked = list(dict.fromkeys(one_line(_request("", [one]).question) for one in listed))
        if not 0 < len(asked) <= MAX_QUESTIONS:
            raise InputError(f"A table takes from 1 to {MAX_QUESTIONS} questions, and this has {len(asked)}.")
        if settings.pause_before_answer or settings.pause_before_execute:
            raise InputError("A table's runs cannot wait for a person. Turn pausing off.")
        if logistics.scheduler and library.own_models:
            raise InputError("A model object cannot be sent to a cluster. Give its name, as PROVIDER:NAME.")
        if not (videos := library.videos(paths)):
            raise InputError("Give the path of a video or a folder.")
        named, _ = chosen_models(library, logistics.priced(settings))
        library = replace(library, settings=settings.model_copy(update={"model": named.model}))
        return cls(library, videos, asked, logistics)

    def stored(self) -> Table:
        """What has been answered so far. It reads no video, so one that is new to the cache is left blank."""
        cache = self.library.home.cache
        known = {one for one in self.videos if is_url(one) or has_fingerprint(Path(one), cache)}
        rows = [self._row(one) if one in known else Row.blank(one, self.questions) for one in self.videos]
        return Table(questions=self.questions, rows=rows, warnings=self.videos.warnings)

    def fill(self, control: Control, tell: Callable[[Row], None] = lambda row: None) -> Table:
        """A stop returns the table so far. `tell` gets each row as it is settled, the stored ones first."""
        table = self.stored()
        rows = dict(zip(self.videos, table.rows, strict=True))
        for row in filter(lambda row: not row.missing, table.rows):
            tell(row)
        # Those that failed before go last, so that they cannot hold up the rest again.
        waiting = deque(
            sorted((one for one in rows if rows[one].missing), key=lambda one: bool(rows[one].error))
        )
        with ExitStack() as stack:
            stack.enter_context(in_use(self.library.home.cache, "table"))
            ledger = stack.enter_context(self._ledger())
            pool = stack.enter_context(
                self.logistics.pool(self.library.settings, ledger.folder, "VIDEOLOOP_HOME")
            )
            local, streak = None if self.logistics.scheduler else control, FailureStreak(ledger)
            work = functools.partial(_work, self.library, self.questions, ledger, local)
            ends = dispatch(waiting, work, pool, ledger, is_cancelled=lambda: control.is_stopped)
            for video, error in stack.enter_context(closing(ends)):
                before, rows[video] = rows[video], self._row(video, error)
                streak.note(video, error, began_a_run=rows[video].stopped_run != before.stopped_run)
                tell(rows[video])
            capped = f"The spending cap of ${self.logistics.spending_cap or 0:g} is reached."
            stopped = capped if ledger.is_capped() else ledger.stopped()
        table.rows = list(rows.values())
        table.error = stopped if any(row.missing for row in table.rows) else None
        return table

    def _row(self, video: str, error: str | None = None) -> Row:
        try:
            return VideoRuns.of(self.library, video).row(self.questions, error)
        except (VideoLoopError, OSError) as damage:
            return Row.blank(video, self.questions, error or str(damage))

    @contextmanager
    def _ledger(self) -> Iterator[Ledger]:
        """Its cap is for one call of `fill`."""
        private_folder(folder := self.library.home.cache / "ledgers" / uuid.uuid4().hex)
        try:
            yield Ledger(folder, self.logistics.rate_limit, self.logistics.spending_cap)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _work(
    library: Library, questions: list[str], ledger: Ledger, local: Control | None, video: str
) -> str | None:
    """A worker's task. `local` is the caller's control, which cannot cross a cluster's network."""
    control = Control(local.listen, ledger, local.hold) if local else Control(batch=ledger)
    return attempt(lambda: _answer(VideoRuns.of(library, video), questions, control))


def _answer(stored: VideoRuns, questions: list[str], control: Control) -> None:
    library, runner = stored.library, Runner(stored.library, control)
    # A copy of the video, or another table, may be at the same questions.
    with FileLock(library.home.cache / "questions" / f"{stored.key}.lock"):
        try:
            while (row := stored.row(questions)).stopped_run:
                runner.resume(row.stopped_run, library.settings, stored.video)
            # The embedded model cannot fill a schema, so it takes one question at a time.
            size = MAX_QUESTIONS if library.settings.model_plans else 1
            for first in range(0, len(row.missing), size):
                runner.start(_request(stored.video, row.missing[first : first + size]), stored.new_run_id())
        except RunFailed:
            control.check()
            raise


def _request(video: str, questions: Sequence[str]) -> Request:
    text, schema = asking_for_cells(questions) if questions[1:] else (questions[0], None)
    return Request.checked({"video": video, "question": text, "output_schema": schema})
