"""What a search finds, and how neighbouring hits become one moment."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

Source = Literal["picture", "speech", "text"]
SOURCES: tuple[Source, ...] = get_args(Source)
Floats = NDArray[np.floating]

LONGEST = 45.0
_NEIGHBOURING = 4.0
"""Hits this many seconds apart are one moment, so that a brief cutaway does not split it."""


@dataclass(frozen=True)
class Moment:
    video: Path
    start: float
    end: float
    score: float
    """From 0 to 1. It ranks moments, and is no probability."""
    source: Source
    text: str
    """The words said or written. Empty for a picture."""
    instant: float
    """The frame that matched best, or where the best words begin."""


class Scope(NamedTuple):
    start: float
    end: float
    limit: int
    strict: bool
    """Leaves out what matches too weakly to be there."""
    speakers: Collection[str] = ()
    """If there are any, only their words are searched."""
    every: bool = False
    """Each occurrence of the words, in place of the best moments."""


class Peak(NamedTuple):
    best: int
    start: float
    end: float


def peaks(starts: Floats, ends: Floats, scores: Floats, margin: float) -> Iterator[Peak]:
    """From hits in order of time, the best first, each joined by neighbours within `margin` of its score."""
    free = np.ones(len(scores), bool)
    for best in map(int, np.argsort(-scores, kind="stable")):
        if not free[best]:
            continue
        free[best] = False
        start, end = starts[best], min(ends[best], starts[best] + LONGEST)
        for step in (-1, 1):
            at = best + step
            while (
                0 <= at < len(scores)
                and free[at]
                and max(starts[at] - end, start - ends[at]) <= _NEIGHBOURING
            ):
                if scores[at] >= scores[best] - margin:
                    if max(end, starts[at] + 1) - min(start, starts[at]) > LONGEST:
                        break
                    start = min(start, starts[at])
                    end = min(max(end, ends[at]), start + LONGEST)
                free[at] = False  # A weaker neighbour is this moment's edge, not another moment.
                at += step
        yield Peak(best, float(start), float(end))
