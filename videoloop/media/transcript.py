"""One interface over subtitles and recognised speech."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from videoloop.media.cues import Cue, cues_within
from videoloop.media.speech import Heard
from videoloop.progress import Progress, silent
from videoloop.text import one_line


class Transcript(Protocol):
    @property
    def source(self) -> str: ...

    def transcribe(self, start: float, end: float, progress: Progress = silent) -> Iterator[Heard]: ...

    def known(self, start: float, end: float) -> list[Cue]:
        """The words that cost nothing to get."""
        ...


@dataclass(frozen=True)
class SubtitleTranscript:
    source: str
    cues: tuple[Cue, ...]

    def transcribe(self, start: float, end: float, progress: Progress = silent) -> Iterator[Heard]:
        yield Heard(start, end, self.known(start, end), None)

    def known(self, start: float, end: float) -> list[Cue]:
        return cues_within(self.cues, start, end)


def cue_line(cue: Cue) -> str:
    return f"[{math.floor(cue.start)}-{math.ceil(cue.end)}] {one_line(cue.text)}"
