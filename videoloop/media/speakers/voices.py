"""Finds the speakers' turns in a range of an audio track, two minutes at a time, and caches them."""

import functools
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from videoloop.media.speakers.model import DIMENSIONS, WINDOW, Vectors, load_model
from videoloop.media.speech.audio import RATE, AudioReader
from videoloop.media.speech.voice import SampleRange, Voice, levelled
from videoloop.media.video.info import Track, Video
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import Span

_SAME_VOICE = 0.28
"""Two groups are one speaker if a vector of one has this cosine with a vector of the other, on average."""
_AS_ALIKE = 0.75
"""They also need this share of the cosine within each, since a telephone or a room makes all voices alike."""
_SAME_CENTRE = 0.8
"""Or else their means have this cosine. Noise lowers the other measures, and hardly this one."""
_MOST_GROUPS = 400
_FEWEST, _ENOUGH, _SHARE = 2, 10, 0.005
"""A speaker needs this share of all vectors, within these bounds. Smaller groups are mostly noises."""

PART_SECONDS = 120
_ACTIVITY = "Telling voices apart"
_HOP, _SHORTEST = RATE, RATE // 4
_CLEAR_SECONDS = 1.0
"""A shorter window is given to a speaker, but does not help to define one."""
_RESEMBLES, _KNOWN = 0.25, 0.6
"""The cosine with a speaker's vector that a window needs, and that the same speaker in another range has."""
_HEARD = np.dtype([("start", "<f8"), ("end", "<f8"), ("vector", "<f2", DIMENSIONS)])


class Clusters:
    """Groups voice vectors by speaker as they come, in memory that does not grow with their number.

    This is agglomerative clustering with average linkage, for which a group's sum and size are enough.
    """

    def __init__(self) -> None:
        self._sums = np.zeros((0, DIMENSIONS), np.float32)
        self._sizes = np.zeros(0, np.float32)

    def add(self, vectors: Vectors) -> None:
        sums = np.concatenate([self._sums, vectors])
        sizes = np.concatenate([self._sizes, np.ones(len(vectors), np.float32)])
        products, alive = sums @ sums.T, np.ones(len(sums), bool)

        def likeness(row: int) -> Vectors:
            """The average cosine with each group that this one may join, and 0 for the rest."""
            squares, pairs = products.diagonal(), sizes[row] * sizes
            # A small group was picked for being alike, so its own average is marked down by n / (n + 1).
            within = np.maximum(squares - sizes, 0) / np.maximum(sizes**2 - 1, 1)
            needed = np.maximum(_SAME_VOICE, _AS_ALIKE * np.sqrt(within[row] * within)) * pairs
            needed = np.minimum(needed, _SAME_CENTRE * np.sqrt(squares[row] * squares))
            may_join = alive & (np.arange(len(sums)) != row) & (products[row] >= needed)
            return np.where(may_join, products[row] / pairs, 0)

        table = np.array(list(map(likeness, range(len(sums)))))
        while table.max(initial=0) > 0:
            kept, joined = sorted(divmod(int(table.argmax()), len(sums)))
            sums[kept] += sums[joined]
            sizes[kept] += sizes[joined]
            alive[joined] = False
            products[kept] = products[:, kept] = sums @ sums[kept]
            table[kept] = table[:, kept] = likeness(kept)
            table[joined] = table[:, joined] = 0
        # Of equally small groups the oldest go, so that a newcomer can still gather.
        largest = np.sort(np.argsort(sizes * alive, kind="stable")[-min(alive.sum(), _MOST_GROUPS) :])
        self._sums, self._sizes = sums[largest], sizes[largest]

    def speakers(self) -> Vectors:
        """A unit vector for each."""
        least = min(np.clip(_SHARE * self._sizes.sum(), _FEWEST, _ENOUGH), self._sizes.max(initial=0))
        sums = self._sums[self._sizes >= least]
        centres: Vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return centres


class Turn(NamedTuple):
    start: float
    end: float
    speaker: str | None
    """None for a voice that is like none of the speakers."""


_TURNS = TypeAdapter(list[Turn])


class Voices:
    def __init__(self, video: Video, track: Track, within: Span, models_cache: Path) -> None:
        self._video, self._track, self._models_cache = video, track, models_cache
        self.start, self.end = max(within[0], 0.0), min(within[1], video.duration)
        self._folder = f"speakers-v1/stream-{track.stream}"
        self._name = f"{self._folder}/turns/{self.start:.3f}-{self.end:.3f}.json"

    def turns(self, progress: Progress) -> list[Turn]:
        """In order of time. The whole range is heard first, so that a label never changes afterwards."""
        stored = self._video.cache.remember(self._name, lambda: _TURNS.dump_json(self._find(progress)))
        return _TURNS.validate_json(stored)

    def known(self) -> list[Turn] | None:
        """None until the range has been heard."""
        stored = self._video.cache.get(self._name)
        return None if stored is None else _TURNS.validate_json(stored)

    def _find(self, progress: Progress) -> list[Turn]:
        clusters = Clusters()
        for heard in self._parts(progress):
            clear = heard[heard["end"] - heard["start"] >= _CLEAR_SECONDS]
            clusters.add(clear["vector"].astype(np.float32))
        progress(_ACTIVITY, 1.0)
        if not len(speakers := clusters.speakers()):
            return []
        found = [turn for heard in self._parts(silent) for turn in _nearest(heard, speakers)]
        present = list(dict.fromkeys(index for *_, index in found if index is not None))
        labels = dict(zip(present, self._labels(speakers[present]), strict=True))
        return [Turn(start, end, None if index is None else labels[index]) for start, end, index in found]

    def _parts(self, progress: Progress) -> Iterator[NDArray[np.void]]:
        numbers = range(int(self.start // PART_SECONDS), math.ceil(self.end / PART_SECONDS))
        with AudioReader(self._video, self._track) as audio:
            for done, number in enumerate(numbers):
                progress(_ACTIVITY, done / len(numbers))
                start, end = (
                    max(number * PART_SECONDS, self.start),
                    min((number + 1) * PART_SECONDS, self.end),
                )
                hear = functools.partial(self._hear, audio, start, end, progress)
                stored = self._video.cache.remember(f"{self._folder}/vectors/{start:.3f}-{end:.3f}", hear)
                yield np.frombuffer(stored, _HEARD)

    def _hear(self, audio: AudioReader, start: float, end: float, progress: Progress) -> bytes:
        samples = audio.read(start, end).samples
        windows = [window for span in Voice(levelled(samples)).spans() for window in _windows(*span)]
        heard = np.zeros(len(windows), _HEARD)
        if windows:
            heard["start"], heard["end"] = start + np.transpose(windows) / RATE
            heard["vector"] = load_model(self._models_cache, progress).vectors(samples, windows)
        return heard.tobytes()

    def _labels(self, speakers: Vectors) -> list[str]:
        """A voice keeps the number that it got in another range. New voices take the next ones."""
        cache, name = self._video.cache, f"{self._folder}/voices/{{}}".format
        stored = itertools.takewhile(bool, (cache.get(name(number)) for number in itertools.count(1)))
        known = np.frombuffer(b"".join(filter(None, stored)), np.float32).reshape(-1, DIMENSIONS)
        cosines, numbers = speakers @ known.T, {}
        while cosines.max(initial=0) >= _KNOWN:
            index, place = divmod(int(cosines.argmax()), len(known))
            numbers[index] = place + 1
            cosines[index] = cosines[:, place] = 0
        free = itertools.count(len(known) + 1)
        for index, vector in enumerate(speakers):
            while index not in numbers:  # Another process may take a number first.
                if cache.remember(name(number := next(free)), vector.tobytes) == vector.tobytes():
                    numbers[index] = number
        return [f"Speaker {numbers[index]}" for index in range(len(speakers))]


def _windows(start: int, end: int) -> list[SampleRange]:
    """Spread evenly over a stretch of voice."""
    spare = max(end - start - WINDOW, 0)
    firsts = np.linspace(start, start + spare, 1 + math.ceil(spare / _HOP), dtype=int).tolist()
    return [(first, min(first + WINDOW, end)) for first in firsts if end - start >= _SHORTEST]


def _nearest(heard: NDArray[np.void], speakers: Vectors) -> list[tuple[float, float, int | None]]:
    """Runs of windows with the same nearest speaker. Two windows that overlap meet halfway."""
    runs: list[tuple[float, float, int | None]] = []
    for start, end, cosines in zip(heard["start"], heard["end"], heard["vector"] @ speakers.T, strict=True):
        index = int(cosines.argmax()) if cosines.max() >= _RESEMBLES else None
        if runs and start <= runs[-1][1]:
            since, until, before = runs.pop()
            if before == index:
                start = since
            else:
                runs.append((since, start := round(float(start + until) / 2, 2), before))
        runs.append((round(float(start), 2), round(float(end), 2), index))
    return runs
