"""Runs on behalf of a calling agent, which chooses the question and nothing about how it is answered."""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from itertools import filterfalse
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from videoloop.control import Control
from videoloop.errors import InputError, VideoLoopError
from videoloop.events import Listener, unheard
from videoloop.graph.runner import Runner
from videoloop.integrations.finder import Finder
from videoloop.media.download.fetch import is_url
from videoloop.media.subtitles.sidecars import sidecars
from videoloop.result import Result
from videoloop.runs.access import PathLike, is_a_folder
from videoloop.runs.library import Library
from videoloop.runs.request import Request
from videoloop.runs.servers import chosen_models
from videoloop.runs.store import Run
from videoloop.settings import Settings
from videoloop.utils.text import plural
from videoloop.utils.threads import on_own_thread

POLL_SECONDS = 0.2
# How long indexing and transcribing go on for a caller that has left, and may call again.
GRACE_SECONDS = 300.0

T = TypeVar("T")


def for_agents(
    folders: Sequence[PathLike] | None, allow_urls: bool, settings: Settings | None, **options: Any
) -> Library:
    """The environment widens nothing here: it may have been set for another server."""
    # An empty name, as from an unset variable, would stand for the working directory.
    if (
        folders is None
        or not (folders or allow_urls)
        or (isinstance(folders, list | tuple) and "" in folders)
    ):
        raise InputError("Name the folders that callers may read.")
    library = Library.configured(settings, folders=folders, **options)
    for folder in filterfalse(Path.is_dir, library.access.folders or []):
        raise InputError(f"{folder} is not a folder. Check the path.")
    if library.settings.pause_before_answer or library.settings.pause_before_execute:
        raise InputError("No person is there to reply to a pause when an agent asks. Turn pausing off.")
    return replace(library, access=replace(library.access, allow_urls=allow_urls))


class Service:
    """A caller that timed out never learnt its run's id, so a run is found again by what it was asked.

    Its id is `TIME-QUESTION-OWNER`. The last two parts are digests, which outlast the process.
    """

    def __init__(self, library: Library, *, reuse_answers: bool = True) -> None:
        """Without `reuse_answers`, a question whose answer has been returned is investigated again."""
        self.library = library
        self.finder = Finder(library)
        self._reuse_answers = reuse_answers
        # Tells our runs from the owner's own runs and from other servers'.
        self._owner = hashlib.sha256(os.fsencode(repr(sorted(self.finder.folders)))).hexdigest()[:8]
        self._undelivered: set[str] = set()
        self._calls: dict[Control, threading.Event] = {}

    def ask(self, request: Request, control: Control, *, fresh: bool = False) -> Result:
        """`fresh` passes over answers that have been returned, and still continues a call that timed out."""
        digest, reuses = self._digest(request), self._reuse_answers and not fresh
        spent = [] if reuses else list(filter(self._was_delivered, self._runs_of(digest)))
        with self._turn(digest, control):
            new = self.library.home.run(f"{datetime.now():%Y%m%d-%H%M%S-%f}-{digest}-{self._owner}")
            run = next((run for run in self._runs_of(digest) if run not in spent), new)
            self._undelivered.add(run.id)
            if run.exists():
                result = self._resume(run, control, request.video)
            else:
                result = Runner(self.library, control).start(request, run.id)
        if not control.is_stopped:
            self._undelivered.discard(run.id)
        return result

    def resume(self, run_id: str, control: Control) -> Result:
        run = self.run(run_id)
        with self._turn(run.id.split("-")[-2], control):
            return self._resume(run, control, None)

    def run(self, run_id: str, advice: str = "list_runs shows those that it has.") -> Run:
        run = self.library.home.run(run_id)
        if not self._is_ours(run):  # One message, so that it does not tell whether the run exists.
            raise InputError(f"This server has no run {run_id!r}. {advice}")
        return run

    def runs(self) -> Iterator[Run]:
        """Newest first."""
        return filter(self._is_ours, reversed(self.library.home.runs()))

    async def ado(self, job: Callable[[Control], T], listen: Listener = unheard) -> T:
        """`listen` is called from another thread. If cancelled, a run stops, and can be continued.

        A client's timeout arrives as a cancellation. If that stopped indexing or transcribing at once, a part
        that takes longer than the timeout would never be finished. A repeated call joins that work by itself.
        """
        control, ended = Control(listen), threading.Event()
        self._calls[control] = ended

        def call() -> T:
            try:
                return job(control)
            finally:
                del self._calls[control]
                ended.set()

        return await on_own_thread(call, on_cancel=lambda: control.stop(GRACE_SECONDS))

    def finish(self) -> None:
        """Stops the calls, and gives each its moment to store a reply that has just come."""
        for control in (calls := self._calls.copy()):
            control.stop()
        for ended in calls.values():
            ended.wait()

    def _digest(self, request: Request) -> str:
        """A file that was saved or added makes a new question, and so do other models or limits."""
        settings, _ = chosen_models(self.library, self.library.settings)
        videos = self.finder.videos_in(request.video)
        beside = [str(path) for video in videos if not is_url(video) for path, _ in sidecars(Path(video))]
        asked = [
            request.question.strip(),
            is_a_folder(request.video),
            request.model_dump(
                mode="json", exclude={"question", "video", "subtitles"}, exclude_defaults=True
            ),
            [_version(file) for file in (*videos, *beside, request.subtitles) if file],
            settings.model_dump(mode="json", exclude={"timeout"}, exclude_defaults=True),
        ]
        return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()[:16]

    def _runs_of(self, digest: str) -> list[Run]:
        """Newest first."""
        return self.library.home.runs(f"*-{digest}-{self._owner}")[::-1]

    def _was_delivered(self, run: Run) -> bool:
        return run.id not in self._undelivered and run.status().result is not None

    def _resume(self, run: Run, control: Control, video: str | None) -> Result:
        """Under the owner's present models and limits, which may have been mended since."""
        while run.is_running():  # As under `videoloop resume`, which takes no turn.
            _wait_for(run, control)
        return Runner(self.library, control).resume(run.id, self.library.settings.without("mode"), video)

    def _is_ours(self, run: Run) -> bool:
        if run.id.endswith(f"-{self._owner}"):
            with suppress(VideoLoopError, OSError):
                record, access = run.record(), self.library.access
                return access.allow_urls if record.url else access.permits(record.video)
        return False

    @contextmanager
    def _turn(self, digest: str, control: Control) -> Iterator[None]:
        """An earlier call may still be at work on the question, here or in another server."""
        lock = FileLock(self.library.home.cache / "questions" / f"{digest}.lock")
        while not lock.is_locked:
            try:
                lock.acquire(blocking=False)
            except Timeout:
                _wait_for(next(iter(self._runs_of(digest)), None), control)
        try:
            yield
        finally:
            lock.release()


def _wait_for(run: Run | None, control: Control) -> None:
    """Waits a moment, and tells the caller how far the other call has got."""
    control.check()
    if run:
        control.notify(f"Joined run {run.id}: {plural(run.status().steps, 'step')} done")
    time.sleep(POLL_SECONDS)


def _version(given: str) -> tuple[str | int, ...]:
    if is_url(given):
        return (given,)
    file = Path(given).resolve()
    return str(file), file.stat().st_size, file.stat().st_mtime_ns
