"""A look is a frame shrunk to a few hundred cells: enough to tell scenes, and slides, apart."""

import threading

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

Looks = NDArray[np.uint8]
"""One look a row: brightness cells, then the two colour planes at half the width and height."""
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

_WIDTH, _HEIGHT = 48, 28
_BRIGHTNESS_CELLS = _WIDTH * _HEIGHT
LOOK_SIZE = _BRIGHTNESS_CELLS * 3 // 2

_BLACK = np.where(np.arange(LOOK_SIZE) < _BRIGHTNESS_CELLS, 16, 128).astype(np.float32)
_CODEC_NOISE = 2.0
_NEIGHBOURHOOD = 24
"""Looks on either side that show what ordinary motion is."""


class Shrinker(threading.local):
    def __init__(self) -> None:
        self._scaler = VideoReformatter()

    def look(self, frame: av.VideoFrame) -> bytes:
        small = self._scaler.reformat(
            frame,
            _WIDTH,
            _HEIGHT,
            "yuv420p",
            dst_colorspace="ITU601" if frame.format.is_rgb else None,
            interpolation="AREA",
            dst_color_range="MPEG",
            threads=1,
        )
        return small.to_ndarray().tobytes()


def levels(looks: Looks) -> Floats:
    """Cells counted from black, so that fading a picture multiplies them."""
    return looks.astype(np.float32) - _BLACK


def usual_change(looks: Looks, positions: NDArray[np.intp]) -> Floats:
    """How much each cell commonly changes after the looks at `positions`: a lot for a clock or a speaker."""
    following = np.minimum(positions + 1, len(looks) - 1)
    change = np.abs(looks[following].astype(np.int16) - looks[positions])
    usual: Floats = np.quantile(change, 0.75, axis=0).astype(np.float32) + _CODEC_NOISE
    return usual


def find_cuts(looks: Looks) -> Flags:
    """Whether each look opens a shot: most of the picture changed, or a part that usually keeps still."""
    cuts = np.ones(len(looks), bool)
    for first in range(1, len(looks), _NEIGHBOURHOOD):
        last = min(first + _NEIGHBOURHOOD, len(looks))
        around = np.arange(max(0, first - _NEIGHBOURHOOD), min(len(looks), last + _NEIGHBOURHOOD))
        change = np.abs(levels(looks[around]) - levels(looks[np.maximum(around - 1, 0)]))
        unusual = np.maximum(change - 2 * usual_change(looks, around), 0).sum(axis=1)
        is_cut = ((change > 20).mean(axis=1) > 0.3) | (unusual > 10 + 8 * np.median(unusual))
        cuts[first:last] = is_cut[first - around[0] : last - around[0]]
    return cuts


def find_blanks(looks: Looks) -> Flags:
    """Whether each look is black, or caught in a fade or dissolve."""
    blanks = np.zeros(len(looks), bool)
    for position in range(len(looks)):
        look = levels(looks[position])
        neighbours = [p for p in (position - 1, position + 1) if 0 <= p < len(looks)]
        blanks[position] = np.abs(look).max() < 12 or _is_blend(look, levels(looks[neighbours]))
    return blanks


def _is_blend(look: Floats, neighbours: Floats) -> bool:
    """Whether a look is far from each neighbour, yet close to a mix of them and black."""
    if not len(neighbours):
        return False
    nearest = np.sqrt(np.square(neighbours - look).mean(axis=1)).min()
    if nearest < 8:
        return False
    shares = np.linalg.lstsq(neighbours.T, look)[0].clip(0, 1)
    mix = shares @ neighbours / max(1.0, shares.sum())
    return bool(np.sqrt(np.square(mix - look).mean()) < 0.4 * nearest)
