"""As many lines of a transcript as one model call should hold."""

import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from videoloop.media.cues import Cue
from videoloop.media.transcript import write_cues
from videoloop.memory.budget import UNLIMITED
from videoloop.memory.coverage import merge
from videoloop.memory.steps import PAGE_CHARACTERS
from videoloop.memory.tokens import count_tokens
from videoloop.utils.text import Span

LONGEST_LINE = 400
# Shorter lines count as this long, so that their timestamps cannot more than double a page.
SHORTEST_LINE = 16


def as_lines(cues: Iterable[Cue], tokens: int) -> Iterator[Cue]:
    """Cues without repeats. A long one becomes several lines with its times, so that a page can end in it."""
    width = min(LONGEST_LINE, tokens // 6)
    seen = set()
    for cue in cues:
        if cue not in seen:
            seen.add(cue)
            texts = textwrap.wrap(cue.words, width) if len(cue.words) > width else ()
            yield from [replace(cue, text=text).said_by(cue.speaker) for text in texts] or [cue]


@dataclass
class Page:
    tokens_left: int
    characters_left: int = PAGE_CHARACTERS
    _cues: list[Cue] = field(default_factory=list)

    def filled(self, cues: Iterable[Cue]) -> list[Cue]:
        """The first of these that fit, in time order."""
        for line in as_lines(cues, self.tokens_left):
            if not self.has_room():
                break
            self.add(line)
        return self.cues()

    def has_room(self) -> bool:
        return self.characters_left > 0 and self.tokens_left > 0

    def add(self, line: Cue) -> None:
        self._cues.append(line)
        self.characters_left -= max(len(line.text), SHORTEST_LINE)
        if self.tokens_left < UNLIMITED:
            self.tokens_left -= count_tokens(write_cues([line])) + 1

    def cues(self) -> list[Cue]:
        return sorted(self._cues, key=lambda cue: (cue.start, cue.end))

    def lines(self) -> list[str]:
        return write_cues(self.cues()).splitlines()

    def heard(self) -> list[Span]:
        return merge((cue.start, cue.end) for cue in self._cues)
