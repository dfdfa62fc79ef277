"""Words with the time at which they are said."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, order=True, slots=True)
class Cue:
    start: float
    end: float
    text: str


def cues_within(cues: Iterable[Cue], start: float, end: float) -> list[Cue]:
    return [cue for cue in cues if cue.start < end and (cue.end > start or cue.start >= start)]
