"""The picture source: a vector at least every two seconds, and the moments nearest to a query's."""

import bisect
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from videoloop.index import encoders
from videoloop.index.encoders import Vectors
from videoloop.index.frames import Recent, frames_every, is_blank, thumbnail
from videoloop.index.moments import Moment, Scope, peaks
from videoloop.index.store import Store
from videoloop.media.frames.extract import Frame
from videoloop.media.video.info import Video
from videoloop.utils.progress import Progress

FRAME_SIDE = 448
SAMPLE = np.dtype([("time", "<f8"), ("scale", "<f4"), ("vector", "i1", 768)])
"""A byte a dimension keeps a thousand hours in 1.4 GB."""

_ROWS_IN_CPU_CACHE = 128


@dataclass(frozen=True)
class Scale:
    """How to read the cosines of one kind of query. docs/internals/architecture.md gives the thresholds."""

    threshold: float
    spread: float


BY_TEXT, BY_IMAGE = Scale(0.09, 0.035), Scale(0.8, 0.08)


def picture_store(video: Video) -> Store:
    return Store(video, encoders.PICTURES.folder)


@dataclass(eq=False)
class _Shown:
    jpeg: bytes
    vector: Vectors | None = None


class PictureIndexer:
    def __init__(self, video: Video, progress: Progress) -> None:
        self._video, self._progress = video, progress
        self._recent: Recent[_Shown] = Recent(size=256, tolerance=20)

    def __call__(self, start: float, end: float) -> bytes:
        samples = dict(self._choose(frames_every(self._video, 1, start, end, FRAME_SIDE)))
        if new := [shown for shown in dict.fromkeys(samples.values()) if shown.vector is None]:
            with encoders.PICTURES.loaded(self._progress) as encoder:
                for shown, vector in zip(new, encoder.images([shown.jpeg for shown in new]), strict=True):
                    shown.vector = vector
        return pack(list(samples), np.array([shown.vector for shown in samples.values()]))

    def _choose(self, frames: list[Frame]) -> Iterator[tuple[float, _Shown]]:
        """One of every two frames in a row. Given the choice, it is one that needs no encoding."""
        thumbnails = [thumbnail(frame.jpeg, (32, 18), "RGB") for frame in frames]
        at = -2
        while at + 2 < len(frames):
            choices = range(at + 2, max(at, -1), -1)
            free = (n for n in choices if is_blank(thumbnails[n]) or self._recent.repeated(thumbnails[n]))
            at = next(free, at + 2)
            if not is_blank(thumbnails[at]):
                if not (shown := self._recent.repeated(thumbnails[at])):
                    self._recent.add(thumbnails[at], shown := _Shown(frames[at].jpeg))
                yield frames[at].time, shown


def pack(times: list[float], vectors: Vectors) -> bytes:
    samples = np.zeros(len(times), SAMPLE)
    if times:
        samples["time"], samples["scale"] = times, np.abs(vectors).max(axis=1) / 127
        samples["vector"] = np.rint(vectors / samples["scale"][:, None])
    return samples.tobytes()


def find_pictures(video: Video, stored: bytes, query: Vectors, scale: Scale, scope: Scope) -> list[Moment]:
    samples = np.frombuffer(stored, SAMPLE)
    first, stop = (bisect.bisect_left(samples["time"], time) for time in (scope.start, scope.end))
    samples = samples[first:stop]
    cosines = _products(samples["vector"], query) * samples["scale"]
    hits = cosines >= (scale.threshold if scope.strict else -1)
    times, levels = samples["time"][hits], (cosines[hits] - scale.threshold) / scale.spread
    scores = 1 / (1 + np.exp(-levels))
    starts, ends = np.maximum(times - 1, scope.start), np.minimum(times + 1, scope.end)
    return [
        Moment(video.path, start, end, float(scores[best]), "picture", "", float(times[best]))
        for best, start, end in islice(peaks(starts, ends, levels, margin=0.5), scope.limit)
    ]


def best_score(stored: bytes, query: Vectors, scale: Scale) -> float:
    """That of the first moment from `find_pictures`."""
    samples = np.frombuffer(stored, SAMPLE)
    cosine = (_products(samples["vector"], query) * samples["scale"]).max(initial=-1)
    return 1 / (1 + math.exp((scale.threshold - cosine) / scale.spread))


def _products(vectors: NDArray[np.int8], query: Vectors) -> Vectors:
    products = np.empty(len(vectors), np.float32)
    floats = np.empty((_ROWS_IN_CPU_CACHE, len(query)), np.float32)
    for first in range(0, len(vectors), len(floats)):
        rows = vectors[first : first + len(floats)]
        floats[: len(rows)] = rows
        np.dot(floats[: len(rows)], query, out=products[first : first + len(rows)])
    return products
