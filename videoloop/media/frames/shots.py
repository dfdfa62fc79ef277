"""The shot index: what a video looks like every few seconds, and where that changes."""

import bisect
from array import array
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.frames.decoding import Deadline, decode
from videoloop.media.frames.extract import NO_PICTURE, TIMEOUT
from videoloop.media.frames.thumbnails import (
    LONGEST_GAP,
    THUMBNAIL_SIZE,
    Flags,
    Rows,
    Shrinker,
    Thumbnails,
    find_blanks,
    find_cuts,
)
from videoloop.media.video.info import Picture, Video
from videoloop.media.video.packets import PacketReader, Spot
from videoloop.utils.allocator import return_freed_memory
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import Span

_ACTIVITY = "Indexing shots"
_WHOLE = "shots-v7.bin"
_SAMPLE = np.dtype(
    [("time", "<f8"), ("cut", "?"), ("blank", "?"), ("damaged", "?"), ("thumbnail", "u1", THUMBNAIL_SIZE)]
)

_SECONDS_PER_SPIKE = 20
_SPIKE_WINDOW = 8

Stamps = NDArray[np.int64]
Sizes = NDArray[np.int32]


@dataclass(frozen=True)
class Shot:
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class ShotIndex:
    shots: list[Shot]
    """They cover the whole video, in order."""
    times: NDArray[np.float64]
    """When each sample is on screen. The arrays below have one row a sample."""
    thumbnails: Thumbnails
    cuts: Flags
    blanks: Flags
    """Not worth showing: black, mid-fade or damaged."""
    damaged: Flags


def shot_index(video: Video, progress: Progress = silent, bounds: Span | None = None) -> ShotIndex:
    """With `bounds`, it has only the samples in that range, and the nearest one on each side."""
    if video.picture is None:
        raise InputError(NO_PICTURE)
    name = f"shots-v7/{bounds[0]:.3f}-{bounds[1]:.3f}.bin" if bounds else _WHOLE
    stored = video.cache.remember(name, lambda: _take_samples(video, bounds, progress))
    samples = np.frombuffer(stored, _SAMPLE)
    starts = [0.0, *samples["time"][samples["cut"]][1:].tolist()]
    shots = [Shot(start, end) for start, end in zip(starts, [*starts[1:], video.duration], strict=True)]
    return ShotIndex(
        shots, samples["time"], samples["thumbnail"], samples["cut"], samples["blank"], samples["damaged"]
    )


def bounds_to_index(video: Video, start: float, end: float) -> Span | None:
    """For a caller whose next range is unknown. The whole index serves every range, once it is paid for."""
    is_small = end - start < video.duration / 2
    return (start, end) if is_small and video.cache.get(_WHOLE) is None else None


def _take_samples(video: Video, bounds: Span | None, progress: Progress) -> bytes:
    progress(_ACTIVITY, 0.0)
    deadline, (start, end) = Deadline(TIMEOUT + video.duration), bounds or (0, video.duration)

    def reached(time: float) -> None:
        progress(_ACTIVITY, min(max(time - start, 0) / (end - start), 1.0))

    samples = np.concatenate(
        [_sample(part, part.picture, bounds, deadline, reached) for part in video.parts if part.picture]
    )
    if deadline.passed:
        raise VideoLoopError(f"Indexing shots was stopped after {deadline.seconds:.0f} s.")
    samples["cut"] = find_cuts(samples["thumbnail"], samples["time"])
    samples["blank"] = find_blanks(samples["thumbnail"]) | samples["damaged"]
    progress(_ACTIVITY, 1.0)
    return samples.tobytes()


def _sample(
    part: Video, picture: Picture, bounds: Span | None, deadline: Deadline, reached: Callable[[float], None]
) -> NDArray[np.void]:
    with PacketReader(part, picture) as reader:
        spots = _plan_samples(reader)
        spots = _covering(bounds, spots, reader) if bounds else spots
        return_freed_memory()
        samples = np.zeros(len(spots), _SAMPLE)
        samples["time"], samples["damaged"] = [reader.label(spot) for spot in spots], True
        for done, (spot, thumbnail) in enumerate(decode(reader, spots, Shrinker().thumbnail, deadline)):
            row = bisect.bisect_left(spots, spot)
            samples["thumbnail"][row], samples["damaged"][row] = np.frombuffer(thumbnail, np.uint8), False
            reached(float(samples["time"][done]))
    return samples


def _covering(bounds: Span, spots: list[Spot], reader: PacketReader) -> list[Spot]:
    first = bisect.bisect_right(spots, bounds[0], key=reader.label) - 1
    return spots[max(first, 0) : bisect.bisect_left(spots, bounds[1], key=reader.label) + 1]


def _plan_samples(reader: PacketReader) -> list[Spot]:
    """From packets alone: keyframes, which are cheap to decode; likely cuts; and whatever closes the gaps."""
    stamps, sizes, keys, hidden = _list_packets(reader)
    if not len(keys):
        return []
    duration, tick = reader.video.duration, reader.clock.tick
    keyframes = np.unique(stamps[keys])
    # Samples thin out in a very long video, so that its index stays small.
    step = round(min(LONGEST_GAP, max(2.0, duration / 4000)) / tick)
    spikes = _spikes(sizes, keys, budget=30 + int(duration / _SECONDS_PER_SPIKE))
    chosen = np.union1d(_thin(keyframes, step), stamps[spikes])

    shown = np.delete(stamps, hidden)
    shown.sort()
    shown = shown[np.searchsorted(shown, keyframes[0]) :]
    end = reader.clock.stamp_at(reader.picture.end)
    fillers = _fill(np.union1d(chosen, [shown[0], end]), step, round(LONGEST_GAP / tick))
    # At a variable rate, what is on screen at a time may have appeared long before.
    on_screen = np.searchsorted(shown, np.concatenate([shown[:1], chosen, *fillers]), side="right") - 1
    frames = np.unique(shown[on_screen.clip(min=0)])
    starts = keyframes[np.searchsorted(keyframes, frames, side="right") - 1]
    return [Spot(*pair) for pair in zip(starts.tolist(), frames.tolist(), strict=True)]


def _list_packets(reader: PacketReader) -> tuple[Stamps, Sizes, Rows, Rows]:
    """Every packet's stamp and size, then which are keyframes and which an edit list hides."""
    stamps, sizes, keys, hidden = array("q"), array("i"), array("q"), array("q")
    for position, packet in enumerate(reader.intact_packets()):
        stamps.append(reader.clock.stamp(packet))
        sizes.append(packet.size)
        if packet.is_keyframe:
            keys.append(position)
        if packet.is_discard:
            hidden.append(position)
    return np.asarray(stamps), np.asarray(sizes), np.asarray(keys), np.asarray(hidden)


def _thin(keyframes: Stamps, step: int) -> list[int]:
    """Leaves out each keyframe that can go without opening a gap longer than `step`."""
    kept = [int(keyframes[0])]
    for keyframe, following in pairwise(keyframes[1:]):
        if following - kept[-1] > step:
            kept.append(int(keyframe))
    return [*kept, int(keyframes[-1])]


def _fill(edges: Stamps, step: int, longest: int) -> list[Stamps]:
    """A frame costs more the further it is from its keyframe, so each gap's end is left open."""
    return [np.arange(end - longest, start, -step) for start, end in pairwise(edges) if end - start > longest]


def _spikes(sizes: Sizes, keys: Rows, budget: int) -> Rows:
    """Likely cuts between keyframes: nothing predicts them, so their packets are outsized."""
    predicted = sizes.copy()
    predicted[keys] = 0

    def largest_nearby(positions: Rows, direction: int) -> Sizes:
        shifts = direction * np.arange(1, _SPIKE_WINDOW + 1)
        largest: Sizes = predicted.take(positions[:, None] + shifts, mode="clip").max(axis=1)
        return largest

    found = []
    for first in range(0, len(sizes), 10_000):
        positions = np.arange(first, min(first + 10_000, len(sizes)))
        size = predicted[positions]
        # After a busy scene, a cut to a plain one is small, but as large as the plain one's keyframe.
        next_keyframe = sizes[keys.take(np.searchsorted(keys, positions), mode="clip")]
        stands_out = (size > 2 * largest_nearby(positions, -1)) | (size > next_keyframe / 2)
        found.append(positions[stands_out & (size > 1.5 * largest_nearby(positions, 1))])
    spikes = np.concatenate(found)
    return spikes[np.argsort(-predicted[spikes], kind="stable")[:budget]]
