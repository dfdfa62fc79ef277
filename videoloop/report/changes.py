"""What each step did to working memory, entry by entry."""

import re
from dataclasses import dataclass
from typing import Literal

from videoloop.memory.document import Entry, Memory
from videoloop.runs.reader import RunReader
from videoloop.utils.text import clock_span

_WORD = re.compile(r"\S+\s*")


@dataclass(frozen=True)
class EntryView:
    """An entry, as a reader sees it."""

    section: str
    id: str
    text: str
    keyframe: str | None

    @property
    def by_code(self) -> bool:
        """Code's own entries have names for ids, and a model's a capital and a number."""
        return self.id[0].islower()


@dataclass(frozen=True)
class Change:
    kind: Literal["added", "changed", "removed"]
    entry: EntryView
    parts: tuple[str, str, str, str]
    """The start that stayed, what went, what came, and the end that stayed."""

    @property
    def text(self) -> str:
        return "".join(self.parts)


@dataclass(frozen=True)
class Version:
    changes: list[Change]
    tokens: int


def versions(source: RunReader) -> dict[int, Version]:
    """Memory after each step that rewrote it."""
    found: dict[int, Version] = {}
    before = lines_of(source.inherited.memory)
    for step in source.steps:
        if step.memory:
            after = lines_of(step.memory)
            found[step.number] = Version(_changes(before, after), step.memory.tokens())
            before = after
    return found


def lines_of(memory: Memory | None) -> list[EntryView]:
    return [
        EntryView(
            section=section.replace("_", " "),
            id=entry.id,
            text=_when(entry) + entry.words,
            keyframe=entry.frame,
        )
        for section, entry in (memory.entries() if memory else ())
    ]


def _when(entry: Entry) -> str:
    """Models count in seconds, and a reader goes by the player's clock."""
    return "" if entry.start is None else f"{clock_span(entry.start, entry.end or entry.start, '–')}: "


def _changes(before: list[EntryView], after: list[EntryView]) -> list[Change]:
    """The orchestrator's edits first, then code's bookkeeping."""
    earlier, changes = {entry.id: entry for entry in before}, []
    for entry in after:
        if (old := earlier.pop(entry.id, None)) is None:
            changes.append(Change("added", entry, ("", "", entry.text, "")))
        elif old != entry:
            changes.append(Change("changed", entry, _difference(old.text, entry.text)))
    changes += [Change("removed", entry, ("", entry.text, "", "")) for entry in earlier.values()]
    return sorted(changes, key=lambda change: change.entry.by_code)


def _difference(old_text: str, new_text: str) -> tuple[str, str, str, str]:
    old, new = _WORD.findall(old_text), _WORD.findall(new_text)
    start = _alike(old, new)
    end = _alike(old[start:][::-1], new[start:][::-1])
    parts = old[:start], old[start : len(old) - end], new[start : len(new) - end], old[len(old) - end :]
    head, went, came, tail = map("".join, parts)
    return head, went, came, tail


def _alike(old: list[str], new: list[str]) -> int:
    """How many words both begin with."""
    pairs = enumerate(zip(old, new, strict=False))
    return next((place for place, (one, other) in pairs if one != other), min(len(old), len(new)))
