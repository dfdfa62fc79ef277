"""Frames at a regular interval, each with the later ones that only repeat it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageChops

from videoloop.media.frames.extract import Frame, frames_at
from videoloop.media.frames.images import from_jpeg
from videoloop.media.video.info import Video

_DECODED_AT_ONCE = 36
# For squares of so many pixels a side, the most that a codec's noise changes their colour. The small ones
# notice a small thing, and the large ones a faint one.
_NOISE = {3: 20, 24: 6}


@dataclass(frozen=True)
class Still:
    frame: Frame
    times: list[float]
    """Its own, and those of its repeats."""


def stills_at(video: Video, times: Sequence[float], decoded: Callable[[int], None]) -> Iterator[Still]:
    """Times that have no frame are left out. `decoded` is told how many have been tried so far."""
    last: tuple[Still, Image.Image] | None = None
    for first in range(0, len(times), _DECODED_AT_ONCE):
        decoded(first)
        for frame in frames_at(video, times[first : first + _DECODED_AT_ONCE]).frames:
            picture = from_jpeg(frame.jpeg)
            # It is compared with the frame that is kept, so that a slow change adds up.
            if last and _looks_the_same(last[1], picture):
                last[0].times.append(frame.time)
                continue
            if last:
                yield last[0]
            last = Still(frame, [frame.time]), picture
    decoded(len(times))
    if last:
        yield last[0]


def _looks_the_same(one: Image.Image, other: Image.Image) -> bool:
    return one.size == other.size and all(
        np.asarray(ImageChops.difference(one.reduce(side), other.reduce(side))).max() <= noise
        for side, noise in _NOISE.items()
    )
