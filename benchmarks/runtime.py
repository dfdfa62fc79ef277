"""The local models as a command meets them: a warm search, and two keyless questions at once."""

import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchmarks.checkout import RELEASE, Checkout, cost, ours_and_theirs
from benchmarks.row import Row
from tests.support.videos import make_video, scenery

_SAID = "1\n00:00:02,000 --> 00:00:06,000\nThe case is made of rubber, and the buttons are yellow.\n"
_QUESTIONS = ["What is the case made of?", "What colour is the largest shape?"]
_ROUNDS, _PATIENCE = 3, 45


def measure(workdir: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        both = ours_and_theirs(workdir, folder)
        silent = make_video(folder / "silent.mp4", 20, paint=lambda image, at: scenery(image, int(at // 5)))
        spoken = shutil.copyfile(silent, folder / "spoken.mp4")
        spoken.with_suffix(".srt").write_text(_SAID)
        yield from _warm_search(both, silent, "a video without speech")
        yield from _warm_search(both, spoken, "a video with speech")
        _seconds(both[0], spoken, at_once=False)  # Converts the models, if this is their first use.
        for checkout, title in zip(both, ("Two keyless questions", f"The same in {RELEASE}"), strict=True):
            in_turn, at_once = (_seconds(checkout, spoken, at_once=at_once) for at_once in (False, True))
            measured = (
                f"{at_once:.1f} s at once{' (stopped)' * (at_once >= _PATIENCE)}, {in_turn:.1f} in turn"
            )
            is_ours = checkout is both[0]
            yield Row(
                title, measured, "no slower" * is_ours, at_once < min(in_turn, _PATIENCE) if is_ours else None
            )


def _warm_search(both: tuple[Checkout, Checkout], video: Path, what: str) -> Iterator[Row]:
    # The first round builds the index.
    _, *rounds = (
        [cost(one.start("search", video, f"shape {n}")) for one in both] for n in range(_ROUNDS + 1)
    )
    for field, unit in ("cpu_seconds", "CPU s"), ("megabytes", "MB"):
        own, peer = (
            statistics.median(getattr(one, field) for one in side) for side in zip(*rounds, strict=True)
        )
        measured = f"{own / peer:.0%}: {own:.4g} {unit} against {peer:.4g}"
        yield Row(f"A warm search of {what}, against {RELEASE}", measured, "half", own <= peer / 2)


def _seconds(indexed: Checkout, video: Path, *, at_once: bool) -> float:
    """From a copy of the index, which holds nothing of earlier answers."""
    with tempfile.TemporaryDirectory() as folder:
        checkout = replace(indexed, home=shutil.copytree(indexed.home, Path(folder, "home")))
        began, asking = time.perf_counter(), []
        for question in _QUESTIONS:
            asking.append(process := checkout.start("ask", video, question, "--model=local"))
            if not at_once:
                cost(process)
        for process in asking:
            with suppress(subprocess.TimeoutExpired):
                assert process.wait(max(0, began + _PATIENCE - time.perf_counter())) == 0
            process.kill()
            process.wait()
        return time.perf_counter() - began
