"""Divides speech where its language changes. A recogniser hears only one language in a passage."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter

import numpy as np

from videoloop.media.speech.audio import RATE, Samples
from videoloop.media.speech.voice import Voice, VoicedPassage

Odds = dict[str, float]
"""Of each language, by Whisper's code."""
Stretch = tuple[VoicedPassage, Odds]

_PIECE = 6 * RATE
_MARGINS = 0.5
"""Seconds of each piece that say nothing."""
_FLOOR = 0.005
"""Lower odds say no more against a language."""
_CHANGE = 5.0
"""What a change of language must gain, in seconds times the logarithm of the odds."""


def by_language(voice: Voice, voiced: VoicedPassage, judge: Callable[[Samples], Odds]) -> list[Stretch]:
    """Each few seconds are judged alone, and the likeliest course is taken (Viterbi's algorithm)."""
    pieces = [piece for span in voiced.spans for piece in voice.passages(VoicedPassage((span,)), _PIECE)]
    judged = [(piece, judge(piece.cut_from(voice.samples))) for piece in pieces]
    weights = [[max(len(piece) / RATE - _MARGINS, 0)] for piece in pieces]
    evidence = np.log(np.array([list(odds.values()) for _, odds in judged]) + _FLOOR) * weights
    # The usual language is taken to come before and after, so that a remark at an end needs no less proof.
    ends = np.where(np.arange(evidence.shape[1]) == evidence.sum(axis=0).argmax(), 0, -_CHANGE)
    scores = [ends + evidence[0]]
    for row in evidence[1:]:
        scores.append(np.maximum(scores[-1], scores[-1].max() - _CHANGE) + row)
    course = [(scores.pop() + ends).argmax()]
    for row in reversed(scores):
        course.append(course[-1] if row[course[-1]] >= row.max() - _CHANGE else row.argmax())
    runs = groupby(zip(reversed(course), judged, strict=True), itemgetter(0))
    parts = ([part for _, part in run] for _, run in runs)
    return [(VoicedPassage.of(piece for piece, _ in run), pooled(run)) for run in parts]


def pooled(stretches: Iterable[Stretch]) -> Odds:
    """The mean odds, by length."""
    sums: Counter[str] = Counter()
    for passage, odds in stretches:
        sums.update({language: value * len(passage) for language, value in odds.items()})
    return {language: value / sums.total() for language, value in sums.items()}


def likeliest(odds: Odds) -> str:
    return max(odds, key=odds.__getitem__)
