"""What each step did to working memory, entry by entry."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from videoloop.memory.document import line_tokens
from videoloop.report.steps import Step

_ENTRY = re.compile(r"\[(\w+)\] (.*?)((?: \((?:from|keyframe) (?:steps|memory|inputs)/[^()]*\))*)")
_WORD = re.compile(r"\S+\s*")


@dataclass(frozen=True)
class Entry:
    section: str
    id: str
    text: str
    pinned: bool

    @property
    def by_code(self) -> bool:
        """Code's own entries have names for ids, and a model's a capital and a number."""
        return self.id[0].islower()


@dataclass(frozen=True)
class Change:
    kind: Literal["added", "changed", "removed"]
    entry: Entry
    parts: tuple[str, str, str, str]
    """The start that stayed, what went, what came, and the end that stayed."""

    @property
    def text(self) -> str:
        return "".join(self.parts)


@dataclass(frozen=True)
class Version:
    entries: list[Entry]
    changes: list[Change]
    tokens: int


def versions(steps: Iterable[Step]) -> dict[int, Version]:
    """Memory after each step that rewrote it."""
    found: dict[int, Version] = {}
    before: list[Entry] = []
    for step in steps:
        if step.memory is not None:
            lines = step.memory.split("\n")
            entries = _entries(lines)
            found[step.number] = Version(entries, _changes(before, entries), sum(map(line_tokens, lines)))
            before = entries
    return found


def _entries(lines: list[str]) -> list[Entry]:
    entries, section = [], ""
    for line in lines:
        if line.startswith("## "):
            section = line.removeprefix("## ").replace("_", " ")
        elif entry := _ENTRY.fullmatch(line):
            entries.append(Entry(section, entry[1], entry[2], "(keyframe " in entry[3]))
    return entries


def _changes(before: list[Entry], after: list[Entry]) -> list[Change]:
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
