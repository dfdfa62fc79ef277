"""Our own work a step, with memory full: all but the model calls and the decoding.

A short run and a long one, each in a process of its own, take turns at their last steps. So whatever
else slows the machine slows both.
"""

import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Semaphore
from unittest import mock

from benchmarks.footage import DURATION, hour_of_video
from benchmarks.reference import words, write_subtitles
from benchmarks.row import Row
from support.provider import SPECS, Provider
from support.script import Reply, Script, Sent, analyze, append, edit
from videoloop.control import Control
from videoloop.events import Event, StepFinished
from videoloop.graph.runner import Runner
from videoloop.media.frames.extract import frames_at
from videoloop.media.video.probe import open_video
from videoloop.memory.budget import count_tokens
from videoloop.runs.library import Library
from videoloop.runs.request import Request
from videoloop.settings import Settings

EARLY, STEPS, FRAMES = 50, 500, 32
COMPARED = 20
PATIENCE_SECONDS = 900
MODEL_CALL_SECONDS = 2
# Just under the cap, where a step needs no compaction call.
FULL_TOKENS = 31_000


def measure(workdir: Path) -> list[Row]:
    video, spawn = hour_of_video(workdir), multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(2, spawn) as pool:
        turns = manager.Semaphore(0), manager.Semaphore(0)
        long = pool.submit(_last_steps, video, STEPS, *turns, goes_first=True)
        short = pool.submit(_last_steps, video, EARLY + COMPARED // 2, *turns[::-1], goes_first=False)
        (early, sizes), (late, _) = short.result(), long.result()
    return [
        Row(
            f"Own work a step of {FRAMES} frames, memory at {min(sizes):,} tokens or more",
            f"{early * 1000:.0f} ms at step {EARLY}, {early / MODEL_CALL_SECONDS:.1%} of a 2 s call",
            "under 5%",
            early < 0.05 * MODEL_CALL_SECONDS,
        ),
        Row(
            f"The same at step {STEPS}",
            f"{late * 1000:.0f} ms, {late / early:.2f}×",
            "1.5×",
            late <= 1.5 * early,
        ),
    ]


def _last_steps(
    path: Path, steps: int, my_turn: Semaphore, their_turn: Semaphore, *, goes_first: bool
) -> tuple[float, list[int]]:
    """The median seconds of a run's last steps, and the sizes of memory in them."""
    begun, ended, sizes = [], [], []

    def listen(event: Event) -> None:
        if not isinstance(event, StepFinished):
            return
        in_models = sum(spend.seconds for spend in event.usage.roles.values())
        ended.append(time.perf_counter() - in_models)
        sizes.append(event.memory_tokens)
        script.history.clear()
        left = steps - event.step
        if left < COMPARED or (left == COMPARED and not goes_first):
            their_turn.release()
        if 0 < left <= COMPARED and not my_turn.acquire(timeout=PATIENCE_SECONDS):
            raise AssertionError("The other run has stopped.")
        begun.append(time.perf_counter() - in_models)

    script = Script(_look, analyst=lambda sent: Reply(words(200, sent.text)), orchestrator=_keep_full)
    with tempfile.TemporaryDirectory() as home, Provider(script) as server:
        config = Library.configured(home=home, base_url=server.url)
        decoded = frames_at(open_video(path, config.home.cache), range(FRAMES))

        def without_decoding(video, times, **options):
            frames = [replace(frame, time=at) for frame, at in zip(decoded.frames, times, strict=True)]
            return replace(decoded, frames=frames)

        subtitles = write_subtitles(Path(home) / "words.json", DURATION)
        request = Request(video=path, question=words(20, "question"), subtitles=subtitles)
        with mock.patch("videoloop.tools.analyze.frames_at", without_decoding):
            Runner(config, Control(listen)).start(
                request, settings=Settings(model=SPECS["openai"], max_steps=steps)
            )
    own = [end - start for start, end in zip(begun, ended[1:], strict=False)]
    return statistics.median(own[-COMPARED:]), sizes[-COMPARED:]


def _look(sent: Sent) -> Reply:
    times = [round((sent.step * 7.13 + frame * 3.01) % DURATION, 2) for frame in range(FRAMES)]
    return analyze(words(15, sent.step), words(30, -sent.step), timestamps=times)


def _keep_full(sent: Sent) -> Reply:
    memory = sent.section("memory")
    room = FULL_TOKENS - count_tokens(memory)
    oldest = [line[1 : line.index("]")] for line in memory.splitlines() if line.startswith("[E")]
    deleted = [
        {"op": "DELETE", "section": "evidence", "id": name} for name in oldest[: 1 + max(0, -room // 60)]
    ]
    return edit(*deleted, *(append(words(40, (sent.step, n))) for n in range(1 + max(0, room // 150))))
