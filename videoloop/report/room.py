"""How much text a page may hold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

# A line's markup, counted as so many characters.
LINE_CHARACTERS = 50


class _Worded(Protocol):
    @property
    def text(self) -> str: ...


Line = TypeVar("Line", bound=_Worded | str)


@dataclass
class Room:
    """The templates pass all text that has no bound of its own through it."""

    characters: int
    """For one text, or one list."""
    steps: int
    shortened: bool = False

    def text(self, text: str) -> str:
        if len(text) <= self.characters:
            return text
        self.shortened = True
        return f"{text[: self.characters]}… [{len(text) - self.characters:,} more characters]"

    def lines(self, lines: Iterable[Line]) -> list[Line]:
        """The first ones. The last may overflow, for `text` to cut."""
        kept: list[Line] = []
        used = 0
        for line in lines:
            if used >= self.characters:
                self.shortened = True
                break
            kept.append(line)
            used += LINE_CHARACTERS + len(line if isinstance(line, str) else line.text)
        return kept
