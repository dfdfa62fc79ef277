"""Chooses, from the packets' times and sizes alone, the frames that the shot index looks at."""

from array import array
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from videoloop.media.video.packets import PacketReader, Spot

LONGEST_GAP = 5.0
"""A scene of this many seconds always holds a sample."""

_SECONDS_PER_SPIKE = 20
_SPIKE_WINDOW = 8

Stamps = NDArray[np.int64]
Sizes = NDArray[np.int32]
Positions = NDArray[np.intp]


def plan_samples(reader: PacketReader) -> list[Spot]:
    """Keyframes, which are cheap to decode; likely cuts; and whatever else closes the gaps."""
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


def _list_packets(reader: PacketReader) -> tuple[Stamps, Sizes, Positions, Positions]:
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


def _spikes(sizes: Sizes, keys: Positions, budget: int) -> Positions:
    """Likely cuts between keyframes: nothing predicts them, so their packets are outsized."""
    predicted = sizes.copy()
    predicted[keys] = 0

    def largest_nearby(positions: Positions, direction: int) -> Sizes:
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
