"""A question with one look at 32 frames through `ask`, beside the first release.

The releases take turns, so whatever else slows the machine slows both. The scripted model is served from this
process, so its CPU time is not counted.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.footage import DURATION, hour_of_video
from benchmarks.releases import ROOT, unpacked
from benchmarks.row import Row
from support.provider import SPECS, Provider
from support.script import Script, analyze, answer

BASELINE = "4f4beb4"
FRAMES, CALLS, COMMANDS = 32, 41, 9
NOISE = 1.05

Seconds = tuple[float, float]
"""Of the CPU, and of the wall clock."""

_ANSWER_AT_EACH_LINE = """
import sys, time
from videoloop import Settings, ask

video, model, url = sys.argv[1:]
# The baseline makes neither of these calls.
extras = {"briefing", "check"} & set(Settings.model_fields)
settings = Settings(model=model, **dict.fromkeys(extras, False))
for _ in sys.stdin:
    cpu, wall = time.process_time(), time.perf_counter()
    ask(video, "What happens?", settings=settings, base_url=url)
    print(time.process_time() - cpu, time.perf_counter() - wall, flush=True)
"""


def measure(workdir: Path) -> list[Row]:
    video = hour_of_video(workdir)
    script = Script([analyze(start=0, end=DURATION, count=FRAMES), answer("A", (10, 20))])
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Provider(script))
        environments = [
            os.environ | {"PYTHONPATH": str(source), "VIDEOLOOP_HOME": str(scratch / f"home-{number}")}
            for number, source in enumerate([ROOT, unpacked(BASELINE, scratch)])
        ]
        workers = [stack.enter_context(_worker(video, server.url, env)) for env in environments]
        # The first turn imports the client and probes the video.
        _, *calls = [[_call(worker, script) for worker in workers] for _ in range(1 + CALLS)]
        question = ["ask", video, "What happens?", *server.flags()]
        arguments = [[*question, "--no-briefing", "--no-check"], question]
        commands = [list(map(_command, arguments, environments)) for _ in range(COMMANDS)]
    return [_row("a warm `ask` in Python", calls), _row("`videoloop ask`, with its start-up", commands)]


def _row(how: str, turns: list[list[Seconds]]) -> Row:
    (cpu, wall), (their_cpu, their_wall) = np.median(turns, axis=0)
    ratio = np.median([ours[0] / theirs[0] for ours, theirs in turns])
    return Row(
        f"One look at {FRAMES} frames through {how}",
        f"{ratio:.2f}×: {cpu:.2f} CPU s against {their_cpu:.2f}, and {wall:.2f} s against {their_wall:.2f}",
        f"level with {BASELINE}, within {NOISE - 1:.0%}",
        bool(ratio <= NOISE),
    )


def _worker(video: Path, url: str, env: dict[str, str]) -> subprocess.Popen:
    command = [sys.executable, "-P", "-c", _ANSWER_AT_EACH_LINE, video, SPECS["openai"], url]
    return subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _call(worker: subprocess.Popen, script: Script) -> Seconds:
    script.history.clear()
    print(file=worker.stdin, flush=True)
    cpu, wall = map(float, worker.stdout.readline().split())
    if (shown := [len(sent.images) for sent in script.sent_to("analyst")]) != [FRAMES]:
        raise AssertionError(f"The analyst was shown {shown} frames.")
    return cpu, wall


def _command(arguments: list, env: dict[str, str]) -> Seconds:
    before, command = os.times(), [sys.executable, "-P", "-m", "videoloop", *arguments]
    subprocess.run(command, env=env, check=True, capture_output=True)
    *_, user, system, wall = np.subtract(os.times(), before)
    return user + system, wall
