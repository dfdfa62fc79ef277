"""As many lines of a transcript as one model call should hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from videoloop.media.cues import Cue
from videoloop.media.transcript import write_cues
from videoloop.memory.coverage import Span, merge
from videoloop.memory.tokens import count_tokens
from videoloop.sizes import UNLIMITED

# An hour of fast speech, timestamps not counted.
PAGE_CHARACTERS = 64_000


@dataclass
class Page:
    tokens_left: int
    characters_left: int = PAGE_CHARACTERS
    _cues: set[Cue] = field(default_factory=set)

    def filled(self, cues: Iterable[Cue]) -> list[Cue]:
        """The first of these that fit, in time order."""
        for cue in cues:
            if self.has_room():
                self.add(cue)
        return sorted(self._cues)

    def has_room(self) -> bool:
        return self.characters_left > 0 and self.tokens_left > 0

    def add(self, cue: Cue) -> None:
        if cue not in self._cues:
            self._cues.add(cue)
            self.characters_left -= len(cue.text)
            if self.tokens_left < UNLIMITED:
                self.tokens_left -= count_tokens(write_cues([cue]))

    def lines(self) -> list[str]:
        return write_cues(sorted(self._cues)).splitlines()

    def heard(self) -> list[Span]:
        return merge((cue.start, cue.end) for cue in self._cues)
