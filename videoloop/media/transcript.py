"""One interface over subtitles and recognised speech."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from videoloop.media.cues import Cue, Speaker, cues_within, speakers_of
from videoloop.media.speech.recognise import Heard
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import Span, one_line


class Transcript(Protocol):
    @property
    def source(self) -> str: ...

    @property
    def warnings(self) -> tuple[str, ...]:
        """Sentences about words that the transcript may lack. Transcribing can add to them."""
        ...

    @property
    def language(self) -> str | None:
        """The code of the subtitles' tag, or of most of what has been recognised."""
        ...

    def transcribe(self, start: float, end: float, progress: Progress = silent) -> Iterator[Heard]: ...

    def known(self, start: float, end: float) -> list[Cue]:
        """The words that cost nothing to get."""
        ...

    def pending(self, start: float, end: float) -> float:
        """How many seconds of sound are still to be recognised for this range."""
        ...

    def is_damaged(self, start: float, end: float) -> bool:
        """Whether recognition has met damaged sound in this range, so that words may be lost."""
        ...

    def speakers(self, progress: Progress = silent) -> list[Speaker]:
        """In the order in which they first speak. Telling them by voice takes time, once."""
        ...


@dataclass(frozen=True)
class SubtitleTranscript:
    source: str
    cues: tuple[Cue, ...]
    warnings: tuple[str, ...] = ()
    left_out: tuple[Span, ...] = ()
    """The stretches with speech and no captions. A run stores them, so its pages never change."""
    language: str | None = None

    def warned(self, warning: str) -> "SubtitleTranscript":
        return replace(self, warnings=(*self.warnings, warning))

    def transcribe(self, start: float, end: float, progress: Progress = silent) -> Iterator[Heard]:
        yield Heard(start, end, self.known(start, end), None)

    def known(self, start: float, end: float) -> list[Cue]:
        return cues_within(self.cues, start, end)

    def pending(self, start: float, end: float) -> float:
        return 0

    def is_damaged(self, start: float, end: float) -> bool:
        return False

    def speakers(self, progress: Progress = silent) -> list[Speaker]:
        return speakers_of(self.cues)


@dataclass(frozen=True)
class BoundedTranscript:
    """A range of a transcript. Nothing outside it is recognised or shown."""

    whole: Transcript
    bounds: Span

    @property
    def source(self) -> str:
        return self.whole.source

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.whole.warnings

    @property
    def language(self) -> str | None:
        return self.whole.language

    def transcribe(self, start: float, end: float, progress: Progress = silent) -> Iterator[Heard]:
        if inside := self._inside(start, end):
            yield from self.whole.transcribe(*inside, progress)

    def known(self, start: float, end: float) -> list[Cue]:
        return self.whole.known(*inside) if (inside := self._inside(start, end)) else []

    def pending(self, start: float, end: float) -> float:
        return self.whole.pending(*inside) if (inside := self._inside(start, end)) else 0

    def is_damaged(self, start: float, end: float) -> bool:
        return self.whole.is_damaged(*inside) if (inside := self._inside(start, end)) else False

    def speakers(self, progress: Progress = silent) -> list[Speaker]:
        if isinstance(self.whole, SubtitleTranscript):
            return speakers_of(self.known(*self.bounds))
        return self.whole.speakers(progress)  # It was made for the range.

    def _inside(self, start: float, end: float) -> Span | None:
        first, last = max(start, self.bounds[0]), min(end, self.bounds[1])
        return (first, last) if first <= last else None


def write_cues(cues: Sequence[Cue]) -> str:
    """A line a cue, as `[12-15] words`. Where the next line takes over at once, `[12] words` says as much."""
    lines = []
    for cue, following in itertools.zip_longest(cues, cues[1:]):
        runs_on = following is not None and 0 <= math.ceil(cue.end) - math.floor(following.start) <= 1
        end = "" if runs_on else f"-{math.ceil(cue.end)}"
        lines.append(f"[{math.floor(cue.start)}{end}] {one_line(cue.text)}")
    return "\n".join(lines)
