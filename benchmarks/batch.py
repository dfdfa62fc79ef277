"""The installed `videoloop eval` on 900 scripted questions, beside the most that latency and CPU allow."""

import json
import os
import random
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benchmarks.footage import DURATION, hour_of_video
from benchmarks.reference import words, write_subtitles
from benchmarks.row import Row
from support.process import BIN
from support.provider import Provider
from support.script import Reply, Script, Sent, analyze, answer, append, edit, transcribe

QUESTIONS, WORKERS = 900, 32
CALL_SECONDS = 1, 3
FRAMES, CALLS = 16, 7
TARGET = 0.8
# One worker's cost is the difference between two batches, so starting up counts against the large one.
CALIBRATION = 2, 22


@dataclass(frozen=True)
class Taken:
    seconds: float
    cpu_seconds: float
    waited_seconds: float


def measure(workdir: Path) -> list[Row]:
    video = hour_of_video(workdir)
    with tempfile.TemporaryDirectory() as scratch:
        _batch(video, Path(scratch), 1, 1, (0, 0))  # Fills the video's cache.
        few, more = (_batch(video, Path(scratch), count, 1, (0, 0)) for count in CALIBRATION)
        taken = _batch(video, Path(scratch), QUESTIONS, WORKERS, CALL_SECONDS)
    cpu = (more.cpu_seconds - few.cpu_seconds) / (CALIBRATION[1] - CALIBRATION[0])
    waited = taken.waited_seconds / QUESTIONS
    allowed = min(WORKERS / (waited + cpu), (os.cpu_count() or 1) / cpu)
    reached = QUESTIONS / taken.seconds
    measured = (
        f"{reached / allowed:.0%}: {reached:.2f} questions a second, where {waited:.1f} s of waiting and "
        f"{cpu:.2f} s of CPU for each allow {allowed:.2f}"
    )
    what = f"{QUESTIONS} questions on {WORKERS} workers"
    return [Row(what, measured, f"{TARGET:.0%}", reached >= TARGET * allowed)]


def _batch(video: Path, scratch: Path, count: int, workers: int, latency: tuple[float, float]) -> Taken:
    script, chance, waits = _investigation(), random.Random(0), []

    def slowly(sent: Sent) -> Reply:
        waits.append(wait := chance.uniform(*latency))
        time.sleep(wait)
        return script.roles[sent.role](sent)

    questions = _write_questions(video, scratch, count)
    with Provider(slowly) as server:
        command = [BIN / "videoloop", "eval", questions, "--out", scratch / str(count), "--json"]
        began, cpu_before = time.perf_counter(), _children_cpu()
        printed = subprocess.run(
            [*command, "--workers", str(workers), *server.flags()],
            env=os.environ | {"VIDEOLOOP_HOME": str(scratch / "home")},
            capture_output=True,
            check=True,
        ).stdout
        taken = Taken(time.perf_counter() - began, _children_cpu() - cpu_before, sum(waits))
    if json.loads(printed)["accuracy"] != 1 or len(waits) != CALLS * count:
        raise AssertionError("Some questions were lost or asked twice.")
    return taken


def _investigation() -> Script:
    """Six calls: an hour's transcript, one look and an answer, with memory rewritten after the first two."""
    return Script(
        [transcribe(), analyze(start=0, end=DURATION, count=FRAMES), answer("A", (110, 115))],
        analyst=lambda sent: Reply(words(200, "report")),
        orchestrator=lambda sent: edit(append(words(40, sent.step))),
    )


def _write_questions(video: Path, scratch: Path, count: int) -> Path:
    subtitles = write_subtitles(scratch / "words.json", DURATION)
    shared = {"video": str(video), "subtitles": str(subtitles), "options": ["Yes", "No"], "answer": "A"}
    rows = [{"id": number, "question": words(20, number), **shared} for number in range(count)]
    path = scratch / "questions.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


def _children_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
