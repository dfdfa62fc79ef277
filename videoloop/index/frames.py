"""The frames of a part, and thumbnails that tell which of them are blank or repeat an earlier one."""

import io
import math
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from videoloop.errors import VideoLoopError
from videoloop.media.frames.decoding import Deadline
from videoloop.media.frames.extract import Frame, frames_at
from videoloop.media.frames.thumbnails import difference
from videoloop.media.video.info import Video

T = TypeVar("T")
Thumbnail = NDArray[np.uint8]

_TIMEOUT = 1200
_BLANK_CONTRAST = 12


def frames_every(video: Video, step: int, start: float, end: float, max_side: int) -> list[Frame]:
    """Damaged frames are left out."""
    assert video.picture is not None
    first, last = video.picture.start, video.picture.end
    grid = range(int(start), math.ceil(min(end, last)), step)
    times = [max(time, first) for time in grid if time + step > first]
    deadline = Deadline(_TIMEOUT)
    frames = frames_at(video, times, max_side=max_side, timeout=_TIMEOUT).frames
    if deadline.passed:  # What was decoded by then must not be stored as the whole part.
        raise VideoLoopError(f"Decoding {video.path} was stopped after {_TIMEOUT} s. Try again.")
    return frames


def thumbnail(jpeg: bytes, size: tuple[int, int], mode: str) -> Thumbnail:
    image = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
    image.draft(mode, size)
    return np.asarray(image.convert(mode).resize(size, Image.Resampling.BOX))


def is_blank(small: Thumbnail) -> bool:
    return bool(np.ptp(small, axis=(0, 1)).max() < _BLANK_CONTRAST)


class Recent(Generic[T]):
    """What was made of the latest frames. A frame repeats one if no cell differs by more than `tolerance`."""

    def __init__(self, size: int, tolerance: int) -> None:
        self._size, self._tolerance = size, tolerance
        self._thumbnails: Thumbnail | None = None
        self._values: list[T] = []

    def add(self, small: Thumbnail, value: T) -> None:
        earlier = [] if self._thumbnails is None else [self._thumbnails[: self._size - 1]]
        self._thumbnails = np.concatenate([small.reshape(1, -1), *earlier])
        self._values = [value, *self._values[: self._size - 1]]

    def repeated(self, small: Thumbnail) -> T | None:
        if self._thumbnails is None:
            return None
        distances = difference(self._thumbnails, small.ravel()).max(axis=1)
        return self._values[distances.argmin()] if distances.min() <= self._tolerance else None
