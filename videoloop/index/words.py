"""A query's words in a video's lines: each occurrence, and scores by which videos can be compared."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from videoloop.index.moments import LONGEST, Floats
from videoloop.media.cues import Cue
from videoloop.media.video.cache import Cache
from videoloop.utils.fulltext import SATURATION, Hit, TextIndex
from videoloop.utils.spelling import Spellings
from videoloop.utils.terms import Phrase, Term, Wanted, query_terms

Positions = NDArray[np.intp]

MOST = 0.6
"""A run that holds this share of the query's weight holds what was asked for."""
PLAIN_MATCH = 0.83
"""The score of a run that holds every word once."""

# They say how to search, not what for.
_ASKING = frozenset(
    "say says said talk talks talked talking discuss discussed discussing discussion mention mentions "  # noqa: SIM905
    "mentioned think thought summarize summarise describe explain tell recommend propose suggest "
    "opinion".split()
)
_IN_ORDER = 0.6
"""What a run gains by holding the query as a phrase. It is more than repeating the words apart can gain."""
_AROUND, _AROUND_SECONDS = 0.25, 120
"""What the words count for when they are said near a run, and how near. A subject outlasts a passage."""
_THEIRS = 0.01
"""A named speaker's lines are shown with a match, but none of them is the best line of its run."""
_NEAR = 0.7
"""What a near spelling counts for, beside the word itself."""
_PRIOR_PASSAGES = 20
"""A short video cannot show which words are rare, so it is taken to go on without them."""
_PAUSE_SECONDS = 4


@dataclass(frozen=True)
class Matches:
    lines: Floats
    """For each line, the share of the query's weight that it holds."""
    in_order: NDArray[np.bool_]
    """For each line, whether it holds the query as a phrase. The rest have a value for each run."""
    bm25: Floats
    around: Floats
    """What the speech before and after it adds."""
    theirs: Floats
    """How much of it is said by the speaker whom the query names."""
    share: Floats
    count: Positions
    """How many of the query's words a run holds."""
    repeats: Floats
    """In how many of its lines the commonest of them is."""
    has_quoted: NDArray[np.bool_] | None
    """Whether it holds every phrase that the query quotes. None if it quotes none."""


class Lines:
    """What is said, or else the rows of text on screen, each with the times of its screen."""

    def __init__(self, cache: Cache, cues: Sequence[Cue], *, spoken: bool) -> None:
        self.cues, self._spoken, texts = cues, spoken, [cue.words for cue in cues]

        def analyse() -> bytes:
            index, spellings = TextIndex(texts), Spellings.of(texts if spoken else ())
            lines = list(map(" ".join, index.lines))
            return json.dumps([lines, sorted(index.languages), vars(spellings)]).encode()

        name = f"index-v1/{'said' if spoken else 'shown'}-v1/{digest(texts)}"
        lines, languages, spellings = json.loads(cache.remember(name, analyse) if texts else analyse())
        self.index, self.spellings = TextIndex(), Spellings(**spellings)
        self.index.extend(texts, ([tuple(line.split()) for line in lines], frozenset(languages)))

    def find(self, *phrase: Term) -> list[Hit]:
        """A phrase may run on into the next line, but not across a pause, a speaker or a screen."""
        return [hit for hit in self.index.find(*phrase) if all(map(self._runs_on, range(*hit)))]

    def occurrences(self, query: str) -> list[Hit]:
        """Wherever the query stands as a phrase, and each other line or screen that holds all its parts."""
        wanted = self.index.parse(query)
        if not (parts := [*wanted.quoted, *((term,) for term in wanted.whole if not term.is_exact)]):
            return []
        in_order = self.find(*wanted.whole)
        firsts = {cue.start: number for number, cue in reversed(list(enumerate(self.cues)))}
        units = [number if self._spoken else firsts[cue.start] for number, cue in enumerate(self.cues)]
        holding = set.intersection(*({units[hit.first] for hit in self.find(*part)} for part in parts))
        holding -= {units[line] for first, last in in_order for line in range(first, last + 1)}
        return sorted([*in_order, *(Hit(line, line) for line in holding)])

    def match(self, firsts: Positions, stops: Positions, query: str) -> Matches:
        """Each run is `cues[first:stop]`. Spoken words may have been written down otherwise."""
        wanted = self.index.parse(query)
        terms = subject_of(wanted)
        holds = np.array([self._holding((term,)) for term in terms]).reshape(-1, len(self.cues))
        exact = [np.flatnonzero(row).tolist() for row in holds]
        near = self.spellings.near(["" if term.is_exact else term.text for term in terms], exact)
        for row, like in zip(holds, near, strict=True):
            row[list(like)] = _NEAR
        theirs = self._said_by(terms)
        passages = (starts := np.array([cue.start for cue in self.cues])) // LONGEST
        total = len(set(passages)) + _PRIOR_PASSAGES
        holding = np.array([len(set(passages[row])) for row in theirs | (holds > 0)])
        weights = np.log(1 + (total - holding + 0.5) / (holding + 0.5))
        weights /= weights.sum()

        def in_runs(values: Floats, firsts: Positions = firsts, stops: Positions = stops) -> Floats:
            running = np.zeros((*values.shape[:-1], len(self.cues) + 1))
            values.cumsum(axis=-1, out=running[..., 1:])
            return running[..., stops] - running[..., firsts]

        # A label is no word, and finds nothing. Among runs that match, naming a speaker favours theirs.
        said = in_runs(holds)
        counts = said + in_runs(theirs * 1.0) * said[~theirs.any(axis=1)].any(axis=0)
        reach = starts.searchsorted(starts[firsts] + [[-_AROUND_SECONDS], [LONGEST + _AROUND_SECONDS]])
        around = (in_runs(holds, reach[0], reach[1]) - said).clip(0)
        is_named = theirs.sum(axis=0) >= theirs.sum(axis=0).max(initial=1)
        lengths = np.array([len(cue.words) + 1.0 for cue in self.cues])
        in_order = sum(map(self._holding, wanted.phrases), np.zeros(len(self.cues))) > 0
        lines, has_quoted = weights @ np.maximum(holds, theirs * _THEIRS) + in_order, None
        if quoted := list(map(self._holding, wanted.quoted)):
            lines, has_quoted = np.sum(quoted, axis=0), in_runs(np.array(quoted)).min(axis=0) > 0
        return Matches(
            lines,
            in_order,
            weights @ (counts / (counts + SATURATION)) + _IN_ORDER * (in_runs(in_order * 1.0) > 0),
            _AROUND * weights @ (around / (around + 2 * SATURATION)) * said.any(axis=0),
            in_runs(lengths * is_named) / in_runs(lengths),
            weights @ (counts > 0),
            (counts > 0).sum(0),
            said.max(axis=0, initial=0),
            has_quoted,
        )

    def _holding(self, phrase: Phrase) -> Floats:
        """1 for each line that holds the phrase, or a part of an occurrence."""
        row = np.zeros(len(self.cues))
        row[[line for hit in self.find(*phrase) for line in hit]] = 1
        return row

    def _runs_on(self, number: int) -> bool:
        line, following = self.cues[number : number + 2]
        if not self._spoken:
            return line.start == following.start
        return line.speaker == following.speaker and following.start - line.end <= _PAUSE_SECONDS

    def _said_by(self, terms: Sequence[Term]) -> NDArray[np.bool_]:
        """For each term, the lines that have it in their speaker's label."""
        theirs = np.zeros((len(terms), len(self.cues)), bool)
        for label in {cue.speaker for cue in self.cues if cue.speaker}:
            name = query_terms(label)
            if any(named := [term.text in name and not term.is_exact for term in terms]):
                theirs[np.outer(named, [cue.speaker == label for cue in self.cues])] = True
        return theirs


def subject_of(wanted: Wanted) -> Phrase:
    return tuple(term for term in wanted.terms if term.is_exact or term.text not in _ASKING) or wanted.terms


def digest(values: Sequence[object]) -> str:
    """Words are stored under their content, since one video can have several transcripts."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


def as_score(strength: float) -> float:
    """Puts a run that holds every word once level with a clear picture."""
    return float(1 - np.exp(-4 * strength))
