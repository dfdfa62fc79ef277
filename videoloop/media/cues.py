"""Words with the time at which they are said."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True, order=True, slots=True)
class Cue:
    start: float
    end: float
    text: str
    """Where subtitles name the speaker, a model reads the name here, as in `Ana: I object.`"""
    speaker: str | None = field(default=None, compare=False)

    @property
    def words(self) -> str:
        return self.text.removeprefix(f"{self.speaker}: ") if self.speaker else self.text


def cues_within(cues: Iterable[Cue], start: float, end: float) -> list[Cue]:
    return [cue for cue in cues if cue.start < end and (cue.end > start or cue.start >= start)]
