"""The speech source: any 45 seconds of a transcript, ranked by their words and by their meaning."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from videoloop.index import encoders
from videoloop.index.encoders import Vectors
from videoloop.index.moments import LONGEST, Floats, Moment, Scope
from videoloop.index.words import MOST, Lines, as_score, digest
from videoloop.media.cues import Cue, cues_within
from videoloop.media.video.info import Video
from videoloop.utils.progress import Progress

_BLOCK_SECONDS = 10 * LONGEST
_UNRELATED, RELATED = 0.2, 0.4
"""The cosine that is usual for a query about something else, and the one that such a query seldom reaches."""
_SOME = 0.15
"""The share of a query's weight that is enough when two or more of its words meet."""
_SUBJECT, _REPEATS = 0.25, 3
"""The share that is enough for a word that a passage comes back to, and how often it must."""
_RIVAL = 0.75
"""Once one passage fits, so does any with some of the words that is this nearly as strong."""

Meaning = Callable[[], Vectors | None]
"""Gives the query's vector, if it can. It is called only if there are vectors to compare that with."""


@dataclass(frozen=True)
class Block:
    """Passages whose vectors are computed and stored together."""

    name: str
    starts: list[float]
    texts: list[str]

    def encode(self, progress: Progress) -> bytes:
        with encoders.MEANING.loaded(progress) as encoder:
            return encoder.texts(self.texts).astype("<f2").tobytes()


def blocks(cues: Sequence[Cue], start: float, end: float) -> Iterator[Block]:
    for number, block in groupby(cues, lambda cue: cue.start // _BLOCK_SECONDS):
        if start // _BLOCK_SECONDS <= number < end / _BLOCK_SECONDS:
            passages = [list(passage) for _, passage in groupby(block, lambda cue: cue.start // LONGEST)]
            texts = [" ".join(cue.words for cue in passage) for passage in passages]
            starts = [passage[0].start for passage in passages]
            yield Block(f"{encoders.MEANING.folder}/{digest(texts)}", starts, texts)


def find_speech(
    video: Video, cues: Sequence[Cue], query: str, meaning: Meaning | None, scope: Scope
) -> list[Moment]:
    if scope.every:
        return list(_every_said(video, cues, query, scope))
    everyone, cues = cues, [cue for cue in cues if not scope.speakers or cue.speaker in scope.speakers]
    starts, ends = np.array([(cue.start, cue.end) for cue in cues]).reshape(-1, 2).T
    firsts = np.flatnonzero((starts < scope.end) & ((ends > scope.start) | (starts >= scope.start)))
    if not len(firsts):
        return []
    # A window opens at each cue, and holds those that end in time.
    stops = np.maximum.accumulate(np.minimum(ends, starts + LONGEST)).searchsorted(starts + LONGEST, "right")
    stops = stops[firsts].clip(firsts + 1, firsts[-1] + 1)
    matches = Lines(video.cache, cues, spoken=True).match(firsts, stops, query)
    cosines = _cosines(video, everyone, meaning, scope, starts[firsts])
    if scope.speakers:  # A passage's meaning is theirs only if they say most of it.
        cosines *= 2 * _letters_from(cues, starts[firsts]) >= _letters_from(everyone, starts[firsts])
    strengths = (matches.bm25 + matches.around + np.maximum(cosines - _UNRELATED, 0)) * (1 + matches.theirs)
    is_quoted = matches.share >= MOST
    fits = is_quoted | ((matches.count > 1) & (matches.share >= _SOME)) | (cosines >= RELATED)
    fits |= (matches.repeats >= _REPEATS) & (matches.share >= _SUBJECT)
    is_rival = fits.any() & (strengths >= _RIVAL * strengths[fits].max(initial=0))
    fits |= is_rival & (matches.count > 0)
    if matches.has_quoted is not None:
        fits = is_quoted = matches.has_quoted
    free = fits.copy() if scope.strict else strengths > 0
    moments: list[Moment] = []
    while free.any() and len(moments) < scope.limit:
        best = np.where(free, strengths, -1).argmax()
        window = np.arange(firsts[best], stops[best])
        shown = window[matches.lines[window] > 0] if is_quoted[best] else window
        shown = shown[matches.in_order[shown]] if matches.in_order[shown].any() else shown
        # Other words that match may lie just outside it, in a window that overlaps this one.
        first, last = np.where(is_quoted, shown[0], window[0]), np.where(is_quoted, shown[-1], window[-1])
        free &= (stops <= first) | (firsts > last)
        start = max(cues[shown[0]].start, scope.start)
        end = min(float(ends[shown].max()), start + LONGEST, scope.end)
        text = _quoted(cues[shown[0] : shown[-1] + 1], has_gaps=bool(scope.speakers))
        instant = max(cues[window[matches.lines[window].argmax()]].start, start)
        moments.append(Moment(video.path, start, end, as_score(strengths[best]), "speech", text, instant))
    return moments


def _every_said(video: Video, cues: Sequence[Cue], query: str, scope: Scope) -> Iterator[Moment]:
    for first, last in Lines(video.cache, cues, spoken=True).occurrences(query):
        lines = cues[first : last + 1]
        is_theirs = not scope.speakers or lines[0].speaker in scope.speakers
        if is_theirs and cues_within(lines, scope.start, scope.end):
            start, end = max(lines[0].start, scope.start), min(max(cue.end for cue in lines), scope.end)
            yield Moment(video.path, start, end, 1, "speech", _quoted(lines, has_gaps=False), start)


def _quoted(cues: Sequence[Cue], *, has_gaps: bool) -> str:
    """With each speaker's label once a turn, and dots where others' words may have been left out."""
    parts = [cues[0].text]
    for before, cue in pairwise(cues):
        parts += ["…"] * (has_gaps and cue.start - before.end >= 1)
        parts.append(cue.words if cue.speaker == before.speaker else cue.text)
    return " ".join(parts)


def _letters_from(cues: Sequence[Cue], times: Floats) -> Floats:
    """How much is said in the window that opens at each time."""
    starts, said = np.array([cue.start for cue in cues]), np.cumsum([0.0, *(len(cue.words) for cue in cues)])
    return np.asarray(said[starts.searchsorted(times + LONGEST)] - said[starts.searchsorted(times)])


def _cosines(
    video: Video, cues: Sequence[Cue], meaning: Meaning | None, scope: Scope, times: Floats
) -> Floats:
    """A window lies across two passages, and takes a blend of theirs."""
    starts: list[float] = []
    cosines: list[float] = []
    for block in blocks(cues, scope.start, scope.end) if meaning else ():
        starts += block.starts
        if meaning and (stored := video.cache.get(block.name)) and (vector := meaning()) is not None:
            cosines += list(np.frombuffer(stored, "<f2").reshape(len(block.texts), -1) @ vector)
        else:
            cosines += [0] * len(block.texts)
    return np.interp(times, starts, cosines) if starts else np.zeros(len(times))
