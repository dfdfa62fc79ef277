"""Words with the time at which they are said."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class Cue:
    start: float
    end: float
    text: str
