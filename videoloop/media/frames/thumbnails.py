"""A thumbnail is a frame shrunk to a few hundred cells: enough to tell scenes, and slides, apart."""

import threading

import av
import numpy as np
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from videoloop.media.frames.rendering import is_ordinary, to_image
from videoloop.media.video.geometry import Geometry

Thumbnails = NDArray[np.uint8]
"""One thumbnail a row: brightness cells, then the two colour planes at half the width and height."""
Floats = NDArray[np.float32]
Times = NDArray[np.float64]
Rows = NDArray[np.intp]
Flags = NDArray[np.bool_]

_WIDTH, _HEIGHT = 48, 28
_BRIGHTNESS_CELLS = _WIDTH * _HEIGHT
THUMBNAIL_SIZE = _BRIGHTNESS_CELLS * 3 // 2

LONGEST_GAP = 5.0
"""A scene of this many seconds always holds a sample."""
ANOTHER_VIEW = 0.3
"""When this share of the cells has changed, the picture is of something else."""
INSET = 0.2
"""No more of a slide than this moves, such as the speaker in a corner."""

_BLACK = np.where(np.arange(THUMBNAIL_SIZE) < _BRIGHTNESS_CELLS, 16, 128).astype(np.float32)
_CODEC_NOISE, _PLAIN_CHANGE = 3, 20
_ROWS_AT_ONCE = 256
_STRETCH = 40
"""Thumbnails on either side of a possible cut that show what ordinarily changes there."""


class Shrinker(threading.local):
    def __init__(self) -> None:
        self._scaler, self._colour_scaler = VideoReformatter(), VideoReformatter()

    def thumbnail(self, frame: av.VideoFrame, geometry: Geometry) -> bytes:
        if not is_ordinary(frame):
            image = to_image(frame, (2 * _WIDTH, 2 * _HEIGHT), self._colour_scaler, Interpolation.AREA)
            frame = av.VideoFrame.from_ndarray(np.asarray(image.convert("RGB")), format="rgb24")
        small = self._scaler.reformat(
            frame,
            _WIDTH,
            _HEIGHT,
            "yuv420p",
            dst_colorspace=Colorspace.ITU601 if frame.format.is_rgb else None,
            interpolation="AREA",
            dst_color_range="MPEG",
            threads=1,
        )
        return small.to_ndarray().tobytes()


class Ruler:
    """Measures how much thumbnails differ, by the standard of one stretch of video.

    Two things count: a change across much of the picture, and a change in cells that seldom change,
    such as a slide's text. A speaker or a clock, which keeps changing a small part, counts for little.
    No cell counts for more than one, so that a new scene outweighs a bright thing that moves.
    """

    def __init__(self, thumbnails: Thumbnails, times: Times, rows: Rows) -> None:
        rows = rows[:: 1 + len(rows) // _ROWS_AT_ONCE]
        before = np.maximum(rows - 1, 0)
        change = difference(thumbnails[rows], thumbnails[before])
        # A frame that stays on screen for long stands for many chances to change.
        chances = np.maximum((times[rows] - times[before]) / LONGEST_GAP, 1).sum()
        busy = spread_to_neighbours((change > 2 * _CODEC_NOISE).sum(axis=0) / chances)
        self._thumbnails = thumbnails
        self._ceiling = np.minimum(24 + 2 * np.median(change, axis=0), 255).astype(np.uint8)
        seldom = 1 / (1 + (busy / 0.15) ** 6)
        self._weights = (np.stack([seldom, np.ones(THUMBNAIL_SIZE)]) / self._ceiling).astype(np.float32)

    def distances(self, rows: Rows, others: Rows | int) -> Floats:
        """From each of `rows` to its counterpart, or to one thumbnail."""
        distances = np.empty(len(rows), np.float32)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            other = self._thumbnails[others if isinstance(others, int) else others[part]]
            change = np.maximum(
                np.minimum(difference(self._thumbnails[rows[part]], other), self._ceiling), _CODEC_NOISE
            )
            in_still_cells, anywhere = np.einsum(
                "ij,kj->ki", (change - _CODEC_NOISE).astype(np.float32), self._weights
            )
            distances[part] = in_still_cells + THUMBNAIL_SIZE * (anywhere / THUMBNAIL_SIZE) ** 3
        return distances

    def steps(self, rows: Rows) -> Floats:
        """From each of `rows` to the thumbnail before it."""
        return self.distances(rows, np.maximum(rows - 1, 0))


def typical_nearby(steps: Floats) -> Floats:
    """How much the picture ordinarily changes around each step."""
    typical: Floats = np.median(sliding_window_view(np.pad(steps, 4, "symmetric"), 9), axis=1)
    return typical


def find_cuts(thumbnails: Thumbnails, times: Times) -> Flags:
    """Whether each thumbnail opens a shot: most of the picture changed, or far more than is usual there."""
    cuts = np.zeros(len(thumbnails), bool)
    for first in range(0, len(thumbnails), _STRETCH):
        rows = np.arange(max(0, first - _STRETCH), min(len(thumbnails), first + 2 * _STRETCH))
        steps = Ruler(thumbnails, times, rows).steps(rows)
        changed = changed_cells(thumbnails[rows], thumbnails[np.maximum(rows - 1, 0)]).mean(axis=1)
        is_cut = (changed > ANOTHER_VIEW) | (steps > 0.1 + 4 * typical_nearby(steps))
        cuts[first : first + _STRETCH] = is_cut[first - rows[0] :][:_STRETCH]
    cuts[:1] = True
    return cuts


def find_blanks(thumbnails: Thumbnails) -> Flags:
    """Whether each thumbnail is black, or caught in a fade or dissolve."""
    blanks = np.zeros(len(thumbnails), bool)
    for position in range(len(thumbnails)):
        thumbnail = _levels(thumbnails[position])
        neighbours = [p for p in (position - 1, position + 1) if 0 <= p < len(thumbnails)]
        blanks[position] = np.abs(thumbnail).max() < 12 or _is_blend(
            thumbnail, _levels(thumbnails[neighbours])
        )
    return blanks


def changed_cells(these: Thumbnails, those: Thumbnails) -> Flags:
    return difference(these, those) > _PLAIN_CHANGE


def shares_changed(
    thumbnails: Thumbnails, rows: Rows, other: int, cells: Flags | slice = slice(None)
) -> Floats:
    """For each of `rows`, the share of these cells that differ from one thumbnail's."""
    parts = np.array_split(rows, 1 + len(rows) // _ROWS_AT_ONCE)
    shares = [changed_cells(thumbnails[part], thumbnails[other])[:, cells].mean(axis=1) for part in parts]
    return np.concatenate(shares, dtype=np.float32)


def difference(these: Thumbnails, those: Thumbnails) -> Thumbnails:
    apart: Thumbnails = np.maximum(these, those) - np.minimum(these, those)
    return apart


def spread_to_neighbours(cells: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each cell takes the highest value around it, since what moves has no sharp edge."""
    planes = [plane.reshape(_HEIGHT, -1) for plane in np.split(cells, [_BRIGHTNESS_CELLS])]
    return np.concatenate(
        [sliding_window_view(np.pad(p, 1), (3, 3)).max(axis=(2, 3)).ravel() for p in planes]
    )


def _levels(thumbnails: Thumbnails) -> Floats:
    """Cells counted from black, so that fading a picture multiplies them."""
    return thumbnails.astype(np.float32) - _BLACK


def _is_blend(thumbnail: Floats, neighbours: Floats) -> bool:
    """Whether a thumbnail is far from each neighbour, yet close to a mix of them and black."""
    if not len(neighbours):
        return False
    nearest = np.sqrt(np.square(neighbours - thumbnail).mean(axis=1)).min()
    if nearest < 8:
        return False
    shares = np.linalg.lstsq(neighbours.T, thumbnail)[0].clip(0, 1)
    mix = shares @ neighbours / max(1.0, shares.sum())
    return bool(np.sqrt(np.square(mix - thumbnail).mean()) < 0.4 * nearest)
