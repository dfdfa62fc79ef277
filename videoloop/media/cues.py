"""Words with the time at which they are said, and who says them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from videoloop.utils.text import excerpt


@dataclass(frozen=True, order=True, slots=True)
class Cue:
    start: float
    end: float
    text: str
    """Where the speaker is known, a model reads the name here, as in `Ana: I object.`"""
    speaker: str | None = field(default=None, compare=False)

    @property
    def words(self) -> str:
        return self.text.removeprefix(f"{self.speaker}: ") if self.speaker else self.text

    def said_by(self, speaker: str | None) -> "Cue":
        return Cue(self.start, self.end, f"{speaker}: {self.words}" if speaker else self.words, speaker)


class Speaker(NamedTuple):
    label: str
    first: float
    """When they first speak."""
    seconds: float
    """How long they speak in all."""


def speakers_of(cues: Iterable[Cue]) -> list[Speaker]:
    """From cues in order of time."""
    found: dict[str, Speaker] = {}
    for cue in cues:
        if cue.speaker:
            label, first, seconds = found.get(cue.speaker) or (cue.speaker, cue.start, 0.0)
            found[label] = Speaker(label, first, seconds + cue.end - cue.start)
    return list(found.values())


def labels_meant(asked: str, speakers: Sequence[Speaker]) -> list[str]:
    """Those that are `asked` in any case or, failing that, have all its words: `ana` finds `Ana Díaz`."""
    wanted, labels = _name_words(asked), [speaker.label for speaker in speakers]
    same = [label for label in labels if _name_words(label) == wanted]
    return same or [label for label in labels if wanted and set(wanted) <= set(_name_words(label))]


def listed(speakers: Sequence[Speaker]) -> str:
    return excerpt("; ".join(dict.fromkeys(speaker.label for speaker in speakers)), 600)


def _name_words(name: str) -> list[str]:
    plain = (
        char for char in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(char)
    )
    return re.findall(r"\d+|[^\W\d_]+", "".join(plain))


def cues_within(cues: Iterable[Cue], start: float, end: float) -> list[Cue]:
    return [cue for cue in cues if cue.start < end and (cue.end > start or cue.start >= start)]
