"""BM25 over runs of lines, scaled by the query's own weight so that videos can be compared."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from videoloop.index.moments import LONGEST, Floats
from videoloop.media.cues import Cue
from videoloop.media.video.cache import Cache
from videoloop.utils.fulltext import TextIndex, query_terms

Positions = NDArray[np.intp]

MOST = 0.6
"""A run that holds this share of the query's weight holds what was asked for."""

# They say how to search, not what for.
_ASKING = frozenset(
    "say says said talk talks talked talking discuss discussed discussing discussion mention mentions "  # noqa: SIM905
    "mentioned think thought summarize summarise describe explain tell".split()
)
_SATURATION = 1.2
_PRIOR_PASSAGES = 20
"""A short video cannot show which words are rare, so it is taken to go on without them."""


@dataclass(frozen=True)
class Matches:
    lines: Floats
    """For each line, the share of the query's weight that it holds. The rest have a value for each run."""
    bm25: Floats
    share: Floats
    count: Positions
    """How many of the query's words a run holds."""


def match_words(
    cache: Cache, lines: Sequence[Cue], firsts: Positions, stops: Positions, query: str
) -> Matches:
    """Each run is `lines[first:stop]`."""
    terms = query_terms(query)
    terms = [term for term in terms if term not in _ASKING] or terms
    index = text_index(cache, lines)
    holds = np.zeros((len(terms), len(lines)))
    for row, term in zip(holds, terms, strict=True):
        row[index.search(term)] = 1
    passages = np.array([line.start for line in lines]) // LONGEST
    total = len(np.unique(passages)) + _PRIOR_PASSAGES
    holding = np.array([len(np.unique(passages[row > 0])) for row in holds])
    weights = np.log(1 + (total - holding + 0.5) / (holding + 0.5))
    weights /= weights.sum()
    running = np.pad(holds.cumsum(axis=1), ((0, 0), (1, 0)))
    counts = running[:, stops] - running[:, firsts]
    return Matches(
        weights @ holds,
        weights @ (counts / (counts + _SATURATION)),
        weights @ (counts > 0),
        (counts > 0).sum(0),
    )


def text_index(cache: Cache, lines: Sequence[Cue]) -> TextIndex:
    texts = [line.text for line in lines]
    return TextIndex.load(cache.remember(f"index-v1/words/{digest(texts)}", lambda: TextIndex(texts).dump()))


def digest(texts: Sequence[str]) -> str:
    """Words are stored under their content, since one video can have several transcripts."""
    return hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:32]


def as_score(strength: float) -> float:
    """Puts a run that holds every word once level with a clear picture."""
    return float(1 - np.exp(-4 * strength))
