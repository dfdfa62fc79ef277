"""The shot index: what a video looks like every few seconds, and where that changes."""

import bisect
from array import array
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.decoding import Deadline, decode
from videoloop.media.frames import NO_PICTURE, TIMEOUT
from videoloop.media.looks import LOOK_SIZE, Flags, Looks, Shrinker, find_blanks, find_cuts
from videoloop.media.packets import PacketReader, Spot
from videoloop.media.video import Picture, Video
from videoloop.progress import Progress, silent

LONGEST_GAP = 5.0
"""A scene of this many seconds always holds a sample."""

_ACTIVITY = "Indexing shots"
_SAMPLE = np.dtype([("time", "<f8"), ("cut", "?"), ("blank", "?"), ("look", "u1", LOOK_SIZE)])
_SECONDS_PER_SPIKE = 10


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
    looks: Looks
    cuts: Flags
    blanks: Flags

    def shot_at(self, time: float) -> Shot:
        return self.shots[max(0, bisect.bisect_right(self.shots, time, key=lambda shot: shot.start) - 1)]


def shot_index(video: Video, progress: Progress = silent) -> ShotIndex:
    if (picture := video.picture) is None:
        raise InputError(NO_PICTURE)
    stored = video.cache.remember("shots-v1.bin", lambda: _take_samples(video, picture, progress))
    samples = np.frombuffer(stored, _SAMPLE)
    starts = [0.0, *samples["time"][samples["cut"]][1:].tolist()]
    shots = [Shot(start, end) for start, end in zip(starts, [*starts[1:], video.duration], strict=True)]
    return ShotIndex(shots, samples["time"], samples["look"], samples["cut"], samples["blank"])


def _take_samples(video: Video, picture: Picture, progress: Progress) -> bytes:
    progress(_ACTIVITY, 0.0)
    deadline = Deadline(TIMEOUT + video.duration)
    with PacketReader(video, picture) as reader:
        spots = _choose_spots(reader)
        samples, taken = np.zeros(len(spots), _SAMPLE), 0
        for spot, look in decode(reader, spots, Shrinker().look, deadline):
            samples[taken] = reader.label(spot), False, False, np.frombuffer(look, np.uint8)
            taken += 1
            progress(_ACTIVITY, taken / (len(spots) + 1))
    if deadline.passed:
        raise VideoLoopError(f"Indexing shots was stopped after {deadline.seconds:.0f} s.")
    samples = samples[:taken]
    samples["cut"], samples["blank"] = find_cuts(samples["look"]), find_blanks(samples["look"])
    progress(_ACTIVITY, 1.0)
    return samples.tobytes()


def _choose_spots(reader: PacketReader) -> list[Spot]:
    """Keyframes, which are cheap to decode; likely cuts; and whatever else closes the gaps."""
    stamps, sizes, keyframes = _list_packets(reader)
    if not len(keyframes):
        return []
    # Samples thin out in a very long video, so that its index stays small.
    step = min(LONGEST_GAP, max(2.0, reader.video.duration / 4000)) / reader.clock.tick
    budget = 10 + int(reader.video.duration / _SECONDS_PER_SPIKE)
    chosen = np.union1d(_thin(keyframes, step), stamps[_spikes(sizes, budget)])
    stamps.sort()
    edges = np.unique([stamps[0], *chosen, stamps[-1] + 1])
    longest = round(LONGEST_GAP / reader.clock.tick)
    # A frame costs more the further it is from its keyframe, so the end of a gap is left open.
    fillers = [
        np.arange(end - longest, start, -step) for start, end in pairwise(edges) if end - start > longest
    ]
    wanted = np.concatenate([stamps[:1], chosen, *fillers])
    frames = np.unique(stamps[np.searchsorted(stamps, wanted).clip(max=len(stamps) - 1)])
    frames = frames[frames >= keyframes[0]]
    starts = keyframes[np.searchsorted(keyframes, frames, side="right") - 1]
    return [Spot(*pair) for pair in zip(starts.tolist(), frames.tolist(), strict=True)]


def _list_packets(reader: PacketReader) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int64]]:
    """The stamp and size of every frame in the order of decoding, and the stamps of the keyframes."""
    stamps, sizes, keyframes = array("q"), array("i"), array("q")
    for packet in reader.packets_from(reader.clock.stamp_at(reader.picture.start)):
        stamp = reader.clock.stamp(packet)
        if packet.is_keyframe:
            keyframes.append(stamp)
        if not packet.is_discard:
            stamps.append(stamp)
            sizes.append(0 if packet.is_keyframe else packet.size)
    return np.asarray(stamps), np.asarray(sizes), np.unique(keyframes)


def _thin(keyframes: NDArray[np.int64], step: float) -> list[int]:
    """Leaves out each keyframe that can go without opening a gap longer than `step`."""
    kept = [int(keyframes[0])]
    for keyframe, following in pairwise(keyframes[1:]):
        if following - kept[-1] > step:
            kept.append(int(keyframe))
    return [*kept, int(keyframes[-1])]


def _spikes(sizes: NDArray[np.int32], budget: int) -> NDArray[np.intp]:
    """A cut between keyframes cannot be predicted from the past, so its packet dwarfs the next ones."""
    following = np.ones_like(sizes)
    for shift in range(1, 9):
        np.maximum(following[:-shift], sizes[shift:], out=following[:-shift])
    spikes = np.flatnonzero(sizes > 2 * following)
    return spikes[np.argsort(following[spikes] - sizes[spikes], kind="stable")[:budget]]
