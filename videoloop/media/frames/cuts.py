"""Where the shot around a frame really starts and ends.

The shot index only says between which samples the picture changed. Every frame of such a gap is decoded
here, once for each video, and only for gaps that lie next to a frame that is asked about.
"""

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from videoloop.media.frames.decoding import Deadline, decode
from videoloop.media.frames.shots import ShotIndex, shot_index
from videoloop.media.frames.thumbnails import (
    ANOTHER_VIEW,
    INSET,
    THUMBNAIL_SIZE,
    Shrinker,
    Thumbnails,
    Times,
    changed_cells,
    spread_to_neighbours,
    typical_nearby,
)
from videoloop.media.video.info import Video
from videoloop.media.video.packets import PacketReader, Spot
from videoloop.utils.text import Span

MOST_GAPS = 3
"""On each side of a frame. Footage that keeps moving may have no cut for hours."""
_GAPS_AT_ONCE = 16
_ROUNDING = 0.01
_RUN_ON = 0.25
"""Seconds past a gap's end that tell a cut there from the start of a movement."""

_NEARBY_SECONDS = 0.25
_STILL_SECONDS, _STILL_FRAMES = 0.6, 8
_FLASH_SECONDS = 0.15
_DISSOLVE_SECONDS = 0.6
_STANDS_OUT = 2.0
_STIRS = 3
"""A cell that changes by more levels than this is not still."""


@dataclass(frozen=True, order=True)
class Edge:
    time: float
    kind: Literal["cut", "dissolve", "unknown"]
    """A cut's time is its first new frame's, and a dissolve's is near its middle.

    If the edge is unknown, the shot reaches at least as far as `time`.
    """
    next_sample: float | None = None
    """For an unknown edge, the nearest time beyond it at which the picture has changed."""


_STORED = TypeAdapter(list[Edge])


def shots_around(
    video: Video, times: Sequence[float], deadline: Deadline, bounds: Span | None = None
) -> list[tuple[Edge, Edge]]:
    """The start and the end of the shot at each time, as far as they are found by the deadline.

    No cut is looked for beyond `bounds`, so an edge outside them only says that the shot reaches them.
    """
    assert video.picture is not None
    first, last = Edge(video.picture.start, "cut"), Edge(min(video.picture.end, video.duration), "cut")
    change = _suspect_gaps(shot_index(video, bounds=bounds), last.time)
    gaps = [gap for gap in change if not bounds or (gap[0] < bounds[1] and bounds[0] < gap[1])]
    known: dict[Span, list[Edge] | None] = {}

    def walk(time: float, onwards: bool) -> Span | Edge:
        """The edge, or the next gap to scan for it."""
        now = time + 1e-3  # The times of frames are rounded up to milliseconds.
        if onwards:
            passed = gaps[bisect.bisect_right(gaps, now, key=lambda gap: gap[1]) :]
        else:
            passed = gaps[: bisect.bisect_left(gaps, time - _ROUNDING, key=lambda gap: gap[0])][::-1]
        for number, gap in enumerate(passed):
            if number < MOST_GAPS and gap not in known:
                return gap
            if (edges := known.get(gap)) is None:
                return _unknown(time, *(gap if onwards else gap[::-1]), last.time)
            if beyond := [edge for edge in edges if (edge.time > now) == onwards]:
                return min(beyond) if onwards else max(beyond)
        return last if onwards else first

    while True:
        ends = [walk(time, onwards) for time in times for onwards in (False, True)]
        if not (wanted := sorted({end for end in ends if not isinstance(end, Edge)})):
            edges = [end for end in ends if isinstance(end, Edge)]
            return list(zip(edges[::2], edges[1::2], strict=True))
        # Time may run out, so those likeliest to hold a cut go first.
        wanted = sorted(wanted, key=change.__getitem__, reverse=True)[:_GAPS_AT_ONCE]
        known |= dict.fromkeys(wanted) | dict(_edges_in(video, wanted, deadline))


def _unknown(time: float, near: float, far: float, end: float) -> Edge:
    """For a gap that was not scanned. A time inside it may be on either side of the change."""
    if min(near, far) + _ROUNDING < time < max(near, far):
        return Edge(time, "unknown")
    return Edge(max(near, time) if near < far else near, "unknown", far if far < end else None)


def _suspect_gaps(index: ShotIndex, end: float) -> dict[Span, float]:
    """Those across which enough changes for a cut, and the one after the last sample. With how much does."""
    if not len(index.times):
        return {(0, end): 0}
    pairs = pairwise([index.thumbnails[0], *index.thumbnails])
    changed = np.array([changed_cells(*pair).mean() for pair in pairs], np.float32)
    suspect = (
        index.cuts | index.damaged | (changed > np.minimum(ANOTHER_VIEW / 2, 4 * typical_nearby(changed)))
    )
    times = [*index.times.tolist(), end]
    shares = [*changed[1:].tolist(), 0]
    return {(times[row], times[row + 1]): shares[row] for row in np.flatnonzero([*suspect[1:], True])}


def _edges_in(video: Video, gaps: list[Span], deadline: Deadline) -> Iterator[tuple[Span, list[Edge]]]:
    """A gap that is damaged, or not reached in time, is left out."""
    names = {gap: f"cuts-v1/{gap[0]}-{gap[1]}" for gap in gaps}
    stored = {gap: content for gap in gaps if (content := video.cache.get(names[gap])) is not None}
    yield from ((gap, _STORED.validate_json(content)) for gap, content in stored.items())
    lacking = [gap for gap in gaps if gap not in stored]
    frames: dict[float, bytes | None] = {}
    for part in video.parts:
        if part.picture and lacking and not deadline.passed:
            with PacketReader(part, part.picture) as reader:
                spots = {spot for gap in lacking for spot in _spots(reader, gap[0], gap[1] + _RUN_ON)}
                thumbnails = dict(decode(reader, spots, Shrinker().thumbnail, deadline))
                frames |= {reader.label(spot): thumbnails.get(spot) for spot in spots}
    for start, end in lacking:
        times = sorted(time for time in frames if start <= time <= end + _RUN_ON)
        content = b"".join(frames[time] or b"" for time in times)
        is_missing = any(first < end and start < last for first, last in video.missing)
        if times and len(content) == len(times) * THUMBNAIL_SIZE and not is_missing:
            scanned = np.frombuffer(content, np.uint8).reshape(-1, THUMBNAIL_SIZE), np.array(times)
            edges = [Edge(times[row], "cut") for row in _find_jumps(*scanned) if times[row] <= end]
            edges = edges or [Edge(times[row], "dissolve") for row in _find_dissolves(*scanned)]
            video.cache.put(names[start, end], _STORED.dump_json(edges))
            yield (start, end), edges


def _spots(reader: PacketReader, start: float, end: float) -> list[Spot]:
    """Every frame that this recording has in a range."""
    if end < reader.picture.start or start >= reader.picture.end:
        return []
    clock = reader.clock
    first, last = clock.stamp_at(start - 2e-3), clock.stamp_at(end)
    keyframes, stamps = [], []
    for packet in takewhile(
        lambda one: (one.dts or -math.inf) <= last, reader.packets_from(clock.stamp_at(start))
    ):
        keyframes += [clock.stamp(packet)] if packet.is_keyframe else []
        stamps += [] if packet.is_discard else [clock.stamp(packet)]
    return [
        Spot(keyframes[bisect.bisect_right(keyframes, stamp) - 1], stamp)
        for stamp in stamps
        if first <= stamp <= last and stamp >= keyframes[0]
    ]


def _find_jumps(thumbnails: Thumbnails, times: Times) -> list[int]:
    """The frames that open a shot, or show a new slide."""
    levels = thumbnails.astype(np.int16)
    steps = np.abs(np.diff(levels, axis=0, prepend=levels[:1]))
    sizes = steps.mean(axis=1)
    changed = changed_cells(thumbnails, thumbnails[np.maximum(np.arange(len(thumbnails)) - 1, 0)])
    jumps = []
    for row in np.flatnonzero(changed.any(axis=1)).tolist():
        nearby = np.abs(times - times[row]) <= _NEARBY_SECONDS
        nearby[max(row - 2, 0) : row + 3] = True
        nearby[[0, row]] = False
        if changed[row].mean() > ANOTHER_VIEW / 2:
            # The largest step nearby may be the cut at the other end of a very short shot.
            ordinary = np.sort([0, 0, *sizes[nearby]])[-2]
            is_jump = min(sizes[row], _lasting_change(levels, times, row)) > _STANDS_OUT * ordinary + 1
        else:
            nearby = np.abs(times - times[row]) <= _STILL_SECONDS
            nearby[max(row - _STILL_FRAMES, 0) : row + _STILL_FRAMES] = True
            nearby[row] = False
            moves = spread_to_neighbours(steps[nearby].max(axis=0, initial=0))
            well_clear = spread_to_neighbours(moves) <= _STIRS
            is_jump = (moves > _STIRS).mean() < INSET and changed[row, well_clear].sum() >= 2
        jumps += [row] if is_jump else []
    return jumps


def _find_dissolves(thumbnails: Thumbnails, times: Times) -> list[int]:
    """The middle of each run of frames that mix the different pictures before and after them."""
    before = np.searchsorted(times, times - _DISSOLVE_SECONDS / 2)
    after = np.searchsorted(times, times + _DISSOLVE_SECONDS / 2, side="right") - 1
    first, middle, last = (thumbnails[rows].astype(np.float32) for rows in (before, slice(None), after))
    share = ((times - times[before]) / np.maximum(times[after] - times[before], 1e-3))[:, None]
    unexplained = np.abs(first + share * (last - first) - middle).mean(axis=1)
    mixes = (
        (np.abs(share[:, 0] - 0.5) < 0.2)
        & (changed_cells(thumbnails[before], thumbnails[after]).mean(axis=1) > ANOTHER_VIEW)
        & (unexplained < 0.1 * np.abs(last - first).mean(axis=1))
    )
    rows = np.flatnonzero(mixes)
    runs = np.split(rows, np.flatnonzero(np.diff(times[rows]) > _DISSOLVE_SECONDS) + 1)
    return [int(run[len(run) // 2]) for run in runs if len(run)]


def _lasting_change(levels: NDArray[np.int16], times: Times, row: int) -> float:
    """How much of a step is left a moment later, and was not there a moment before. A flash leaves none."""
    earlier = min(row - 1, int(np.searchsorted(times, times[row - 1] - _FLASH_SECONDS)))
    later = int(np.searchsorted(times, times[row] + _FLASH_SECONDS)) - 1
    return float(np.abs(levels[[earlier, row - 1]] - levels[[row, later]]).mean(axis=1).min())
