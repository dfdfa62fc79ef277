"""The shot index of an hour of video, beside PySceneDetect's content detector at its defaults."""

import bisect
import tempfile
import time
from pathlib import Path

import scenedetect

from benchmarks.footage import DURATION, SCENES, hour_of_video, true_cuts
from benchmarks.row import Row
from videoloop.media.frames.cuts import Edge, shots_around
from videoloop.media.frames.decoding import Deadline
from videoloop.media.frames.sampling import frames_distinct
from videoloop.media.frames.shots import shot_index
from videoloop.media.frames.thumbnails import LONGEST_GAP
from videoloop.media.video.probe import open_video

TARGET = 10


def measure(workdir: Path) -> list[Row]:
    path = hour_of_video(workdir)
    with tempfile.TemporaryDirectory() as cache:
        began = time.perf_counter()
        video = open_video(path, Path(cache))
        starts = [shot.start for shot in shot_index(video).shots]
        own = time.perf_counter() - began
        shown = [frame.time for frame in frames_distinct(video, 0, DURATION, 32).frames]
        around = shots_around(video, shown, Deadline(DURATION))

    began = time.perf_counter()
    peer_starts = [start.seconds for start, _ in scenedetect.detect(str(path), scenedetect.ContentDetector())]
    peer = time.perf_counter() - began

    return [
        Row(
            "Shot index of the hour, probing included",
            f"{peer / own:.1f}×: {own:.1f} s against PySceneDetect {peer:.0f} s",
            f"{TARGET}× PySceneDetect",
            peer / own >= TARGET,
        ),
        _found("Planted scenes in which a shot starts", starts, f"; PySceneDetect {_tally(peer_starts)}"),
        _found("Planted scenes among 32 distinct frames of the hour", shown),
        _cuts_row(shown, around),
    ]


def _cuts_row(times: list[float], around: list[tuple[Edge, Edge]]) -> Row:
    cuts = [0, *true_cuts(), DURATION]
    exact = bounded = 0
    for shown, edges in zip(times, around, strict=True):
        after = bisect.bisect_right(cuts, shown + 0.001)
        for edge, true in zip(edges, cuts[after - 1 : after + 1], strict=True):
            exact += edge.kind == "cut" and abs(edge.time - true) < 0.002
            bounded += edge.kind == "unknown" and cuts[after - 1] <= edge.time <= cuts[after]
    wrong = 2 * len(times) - exact - bounded
    measured = f"{exact} exact, {bounded} only bounded, {wrong} wrong"
    return Row(
        "Starts and ends of those frames' shots, with no time limit", measured, "none wrong", not wrong
    )


def _found(what: str, times: list[float], note: str = "") -> Row:
    met = all(length < LONGEST_GAP for length in _missed(times))
    return Row(what, _tally(times) + note, f"every one of {LONGEST_GAP:g} s or more", met)


def _tally(times: list[float]) -> str:
    missed = _missed(times)
    which = f" (missed: {', '.join(f'{length:g} s' for length in missed)})" if missed else ""
    return f"{len(SCENES) - len(missed)} of {len(SCENES)}{which}"


def _missed(times: list[float]) -> list[float]:
    """The lengths of the planted scenes that hold none of these times."""
    return sorted(
        round(end - start, 3) for start, end in SCENES if not any(start <= t + 0.002 < end for t in times)
    )
