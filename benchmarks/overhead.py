"""Our own work a step, with memory full: all but the model calls and the decoding."""

import itertools
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

from benchmarks.footage import DURATION, hour_of_video
from benchmarks.reference import words, write_subtitles
from benchmarks.row import Row
from support.provider import SPECS, Provider
from support.script import Reply, Script, Sent, analyze, append, edit
from videoloop.events import Event, StepFinished
from videoloop.graph.host import Host
from videoloop.media.frames import frames_at
from videoloop.media.probe import open_video
from videoloop.memory.tokens import count_tokens
from videoloop.request import Request
from videoloop.runner import Runner
from videoloop.settings import Settings

STEPS, FRAMES = 500, 32
MODEL_CALL_SECONDS = 2
# Just under the cap, where a step needs no compaction call.
FULL_TOKENS = 31_000


def measure(workdir: Path) -> list[Row]:
    own, sizes = _own_seconds(hour_of_video(workdir))
    early, late = statistics.median(own[40:60]), statistics.median(own[-20:])
    return [
        Row(
            f"Own work a step of {FRAMES} frames, memory at {min(sizes[40:]):,} tokens or more",
            f"{early * 1000:.0f} ms at step 50, {early / MODEL_CALL_SECONDS:.1%} of a 2 s call",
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


def _own_seconds(path: Path) -> tuple[list[float], list[int]]:
    marks, sizes = [], []

    def listen(event: Event) -> None:
        if isinstance(event, StepFinished):
            marks.append(time.perf_counter() - sum(spend.seconds for spend in event.usage.roles.values()))
            sizes.append(event.memory_tokens)
            script.history.clear()

    script = Script(_look, analyst=lambda sent: Reply(words(200, sent.text)), orchestrator=_keep_full)
    with tempfile.TemporaryDirectory() as home, Provider(script) as server:
        host = replace(Host.configured(home=home, base_url=server.url), listen=listen)
        decoded = frames_at(open_video(path, host.home.cache), range(FRAMES))

        def without_decoding(video, times, **options):
            frames = [replace(frame, time=at) for frame, at in zip(decoded.frames, times, strict=True)]
            return replace(decoded, frames=frames)

        subtitles = write_subtitles(Path(home) / "words.json", DURATION)
        request = Request(video=path, question=words(20, "question"), subtitles=subtitles)
        with mock.patch("videoloop.tools.analyze.frames_at", without_decoding):
            Runner(host).start(request, Settings(model=SPECS["openai"], max_steps=STEPS), None)
    return [later - earlier for earlier, later in itertools.pairwise(marks)], sizes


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
