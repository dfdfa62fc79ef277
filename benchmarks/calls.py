"""How many model calls a job takes, and how many must wait for one another, beside an earlier release.

Both releases run as commands, against one scripted model that takes the shortest way that it is offered.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw

from benchmarks.reference import write_subtitles
from benchmarks.releases import ROOT, unpacked
from benchmarks.row import Row
from support.folder import combine, investigate, write_talk
from support.provider import Provider
from support.script import Reply, Sent, analyze, answer, append, call, edit, transcribe
from support.videos import make_video, scenery

RELEASE = "78a7da4"
HOUR, EVERY, FRAMES_A_LOOK, VIDEOS = 3600, 2, 32, 10
FACT, FACT_AT, BALL_AT = "The ferry leaves at nine.", 2000, 40
QUIET_SECONDS = 3

Policy = Callable[[Sent], Reply]


@dataclass(frozen=True)
class Count:
    in_all: int
    in_a_row: int
    seconds: float
    result: dict


class Model:
    """A call comes after every call that had ended when it began."""

    def __init__(self, policy: Policy, latency: float) -> None:
        self._policy, self._latency, self._lock = policy, latency, threading.Lock()
        self._last_arrival = 0.0
        self.in_all = self.in_a_row = 0

    def __call__(self, sent: Sent) -> Reply:
        with self._lock:
            self.in_all += 1
            place, self._last_arrival = self.in_a_row + 1, time.monotonic()
        time.sleep(self._latency)
        # Or a slice that only waited for its frames would seem to have waited for the call before.
        while "sightings" in sent.tools and time.monotonic() < self._last_arrival + QUIET_SECONDS:
            time.sleep(0.05)
        with self._lock:
            self.in_a_row = max(self.in_a_row, place)
        return self._reply(sent)

    def _reply(self, sent: Sent) -> Reply:
        if "verdicts" in sent.tools:
            return call("verdicts", verdicts=[{"citation": 1, "support": "supports", "reason": "It is so."}])
        if "sightings" in sent.tools:
            return call("sightings", hits=[{"start": 10, "end": 12}] * ("Sheet of 0," in sent.text))
        if "edit_memory" in sent.tools:
            return edit(append("Noted."))
        return self._policy(sent) if sent.tools else Reply("It has a white stripe.")


def measure(workdir: Path) -> Iterator[Row]:
    workdir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=workdir) as name:
        scratch = Path(name)
        releases = ROOT, unpacked(RELEASE, scratch)
        # Every frame differs, so a scan can skip none.
        hour = make_video(scratch / "hour.mp4", HOUR, fps=1, paint=lambda image, at: scenery(image, int(at)))

        now, then = (_ask(code, _talk(hour), "When does the ferry leave?", _listener) for code in releases)
        yield Row("A spoken fact in an hour", _calls(now, then), "2 in all", now.in_all <= 2)

        video, question = make_video(scratch / "ball.mp4", 60, fps=1, paint=_ball), "What is on the red ball?"
        now, then = (_ask(code, [video], question, _looker, indexed=True) for code in releases)
        yield Row("A visual detail in an indexed video", _calls(now, then), "5 in a row", now.in_a_row <= 5)

        now, then = (_ask(code, [hour, "--max-steps", 60], "How many flags?", _counter) for code in releases)
        met = now.in_a_row <= 12 and now.in_all <= 40 and now.result["coverage"]["longest_gap"] <= EVERY
        yield Row("A frame every 2 s of an hour", _calls(now, then), "12 in a row, 40 in all", met)

        for number in range(VIDEOS):
            write_talk(scratch / f"talks/{number}.mp4", video, FACT)
        folder = [scratch / "talks", "--index-wait", 0]
        now, then = (_ask(code, folder, "Which name a ferry?", _reader, latency=1) for code in releases)
        measured = f"{now.seconds:.1f} s against {then.seconds:.1f} s; {_calls(now, then)}"
        yield Row(
            "Ten videos of a folder, at 1 s a call", measured, "a third", 3 * now.seconds <= then.seconds
        )


def _calls(now: Count, then: Count) -> str:
    return f"{now.in_all} in all, {now.in_a_row} in a row ({RELEASE}: {then.in_all}, {then.in_a_row})"


def _ask(
    code: Path, target: list[object], question: str, policy: Policy, latency: float = 0, indexed: bool = False
) -> Count:
    with tempfile.TemporaryDirectory() as home, Provider(model := Model(policy, latency)) as server:
        environment = os.environ | {"PYTHONPATH": str(code), "VIDEOLOOP_HOME": home}

        def videoloop(*arguments: object) -> dict:
            command = [sys.executable, "-P", "-m", "videoloop", *map(str, arguments), "--json"]
            ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
            assert ran.returncode == 0, ran.stderr
            return json.loads(ran.stdout)

        if indexed:
            videoloop("index", target[0], "--in", "picture")
        started = time.monotonic()
        result = videoloop("ask", *target, question, *server.flags())
        assert (result["status"], result["found"]) == ("answered", True), result
        return Count(model.in_all, model.in_a_row, time.monotonic() - started, result)


def _talk(hour: Path) -> list[object]:
    path = write_subtitles(hour.with_name("words.json"), HOUR)
    cues = json.loads(path.read_text())["segments"]
    next(cue for cue in cues if cue["start"] == FACT_AT)["text"] = FACT
    path.write_text(json.dumps({"segments": cues}))
    return [hour, "--subtitles", path]


def _ball(image: Image.Image, at: float) -> None:
    if BALL_AT <= at < BALL_AT + 6:
        ImageDraw.Draw(image).ellipse((60, 25, 135, 100), "red")


def _listener(sent: Sent) -> Reply:
    return answer("At nine.", (FACT_AT, FACT_AT + 4)) if FACT in sent.text else transcribe(query="ferry")


def _looker(sent: Sent) -> Reply:
    if "Action: analyze" in sent.text:
        return answer("A white stripe.", (BALL_AT, BALL_AT + 6))
    if re.search(r"\b4[0-5]\b.*the picture may show it", sent.text):
        return analyze(start=BALL_AT, end=BALL_AT + 6, count=4)
    assert "Action: search" not in sent.text, "The index did not find the ball."
    return call("search", thought="Find.", query="a red ball")


def _counter(sent: Sent) -> Reply:
    start = (sent.step - 1) * FRAMES_A_LOOK * EVERY
    if "Action: scan" in sent.text or start >= HOUR:
        return call(
            "answer", thought="Done.", answer="One.", evidence=[{"start": 10, "end": 12}], complete=True
        )
    if "scan" in sent.tools:
        return call("scan", thought="Sweep.", query="a flag")
    return analyze(start=start, end=min(start + FRAMES_A_LOOK * EVERY, HOUR), count=FRAMES_A_LOOK)


def _reader(sent: Sent) -> Reply:
    numbers = range(1, VIDEOS + 1)
    if sent.section("videos"):
        return (
            combine("All.", *((n, 50, 54) for n in numbers))
            if sent.section("findings")
            else investigate(*numbers)
        )
    return answer("At nine.", (50, 54)) if FACT in sent.text else transcribe()
