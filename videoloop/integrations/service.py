"""Runs on behalf of a calling agent, which chooses the question and nothing about how it is answered."""

import asyncio
import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from videoloop.collection.create import is_a_folder
from videoloop.errors import InputError, VideoLoopError
from videoloop.events import Listener, Notice
from videoloop.graph.runner import Runner
from videoloop.integrations.library import Library
from videoloop.media.download.fetch import is_url
from videoloop.media.subtitles.sidecars import sidecars
from videoloop.models.factory import choose_models
from videoloop.result import Result
from videoloop.runs.hooks import Hooks
from videoloop.runs.request import Request
from videoloop.runs.store import Run
from videoloop.runs.videos import VideoOpener
from videoloop.settings import Settings
from videoloop.utils.progress import Progress
from videoloop.utils.text import plural
from videoloop.utils.threads import on_own_thread

POLL_SECONDS = 0.2
# How long indexing and transcribing go on for a caller that has left, and may call again.
GRACE_SECONDS = 300.0

T = TypeVar("T")


class _Abandoned(Exception):
    """Not a `VideoLoopError`, which a folder's search would take for one video's failure."""


class Service:
    """A caller that timed out never learnt its run's id, so a run is found again by what it was asked.

    Its id is `TIME-RANDOM-QUESTION-OWNER`. The last two parts are digests, which outlast the process.
    """

    def __init__(self, library: Library, settings: Settings, *, reuse_answers: bool = True) -> None:
        """Without `reuse_answers`, a question whose answer has been returned is investigated again."""
        if settings.pause_before_answer or settings.pause_before_execute:
            raise InputError("No person is there to reply to a pause when an agent asks. Turn pausing off.")
        self.library = library
        self.config = library.config
        self.settings = settings
        self.opener = VideoOpener(self.config.home, self.config.access, settings)
        self._reuse_answers = reuse_answers
        # Tells our runs from the owner's own runs and from other servers'.
        self._owner = hashlib.sha256(os.fsencode(repr(sorted(self.library.folders)))).hexdigest()[:8]
        self._undelivered: set[str] = set()
        self._calls: set[threading.Event] = set()
        self._is_closing = False

    def ask(self, request: Request, runner: Runner) -> Result:
        digest = self._digest(request)
        spent = [] if self._reuse_answers else list(filter(self._was_delivered, self._runs_of(digest)))
        with self._turn(digest, runner):
            new = self.config.home.run(f"{self.config.home.new_run().id}-{digest}-{self._owner}")
            run = next((run for run in self._runs_of(digest) if run not in spent), new)
            self._undelivered.add(run.id)
            if run.exists():
                result = self._resume(run, runner, request.video)
            else:
                result = runner.start(request, self.settings, run.id)
        if not runner.control.drain_requested:
            self._undelivered.discard(run.id)
        return result

    def resume(self, run_id: str, runner: Runner) -> Result:
        run = self.run(run_id)
        with self._turn(run.id.split("-")[-2], runner):
            return self._resume(run, runner, None)

    def run(self, run_id: str, advice: str = "list_runs shows those that it has.") -> Run:
        run = self.config.home.run(run_id)
        if not self._is_ours(run):  # One message, so that it does not tell whether the run exists.
            raise InputError(f"This server has no run {run_id!r}. {advice}")
        return run

    def runs(self) -> Iterator[Run]:
        """Newest first."""
        return filter(self._is_ours, reversed(self.config.home.runs()))

    def progress(self, runner: Runner) -> Progress:
        """For work that is cached part by part, and so needs no run: a repeated call joins it by itself.

        A client's timeout arrives as a cancellation. If that stopped the work at once, a part that takes
        longer than the timeout would never be finished.
        """
        wanted_at = time.monotonic()

        def report(activity: str, fraction: float) -> None:
            nonlocal wanted_at
            if not runner.control.drain_requested:
                wanted_at = time.monotonic()
            elif self._is_closing or time.monotonic() - wanted_at > GRACE_SECONDS:
                raise _Abandoned
            runner.hooks.progress(activity, fraction)

        return report

    def do(self, job: Callable[[Runner], T]) -> T:
        return job(Runner(self.config))

    async def ado(self, job: Callable[[Runner], T], listen: Listener = lambda event: None) -> T:
        """`listen` is called from another thread. If cancelled, the run stops after its current node."""
        runner = Runner(self.config, Hooks(listen))
        ended = threading.Event()
        self._calls.add(ended)

        def call() -> T:
            try:
                return job(runner)
            finally:
                self._calls.remove(ended)
                ended.set()

        try:
            return await on_own_thread(call)
        except asyncio.CancelledError:
            runner.control.request_drain()
            raise

    def finish(self) -> None:
        """Waits for cancelled calls to end their node. An exit would lose what it has paid for."""
        self._is_closing = True
        for ended in self._calls.copy():
            ended.wait()

    def _digest(self, request: Request) -> str:
        """A file that was saved or added makes a new question, and so do other models or limits."""
        config = self.config
        settings, _ = choose_models(self.settings, config.model, config.memory_model, config.base_url, {})
        videos = self.library.videos_in(request.video)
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
        return self.config.home.runs(f"*-{digest}-{self._owner}")[::-1]

    def _was_delivered(self, run: Run) -> bool:
        return run.id not in self._undelivered and run.status().result is not None

    def _resume(self, run: Run, runner: Runner, video: str | None) -> Result:
        """Under the owner's present models and limits, which may have been mended since."""
        while run.is_running():  # As under `videoloop resume`, which takes no turn.
            _wait_for(run, runner)
        present = self.settings.model_dump(include=self.settings.model_fields_set - {"mode"})
        return runner.resume(run.id, Settings(**present), video)

    def _is_ours(self, run: Run) -> bool:
        if run.id.endswith(f"-{self._owner}"):
            with suppress(VideoLoopError, OSError):
                record = run.record()
                return self.config.access.allow_urls if record.url else self.library.holds(record.video)
        return False

    @contextmanager
    def _turn(self, digest: str, runner: Runner) -> Iterator[None]:
        """An earlier call may still be at work on the question, here or in another server."""
        lock = FileLock(self.config.home.cache / "questions" / f"{digest}.lock")
        while not lock.is_locked:
            try:
                lock.acquire(blocking=False)
            except Timeout:
                _wait_for(next(iter(self._runs_of(digest)), None), runner)
        try:
            yield
        finally:
            lock.release()


def _wait_for(run: Run | None, runner: Runner) -> None:
    """Waits a moment, and tells the caller how far the other call has got."""
    if runner.control.drain_requested:
        raise VideoLoopError("The call was cancelled.")
    if run:
        runner.hooks.listen(Notice(f"Joined run {run.id}: {plural(run.status().steps, 'step')} done"))
    time.sleep(POLL_SECONDS)


def _version(given: str) -> tuple[str | int, ...]:
    if is_url(given):
        return (given,)
    file = Path(given).resolve()
    return str(file), file.stat().st_size, file.stat().st_mtime_ns
