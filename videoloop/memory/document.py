"""Working memory: six sections of entries with stable ids, and the eviction that keeps it within its caps."""

import functools
from collections.abc import Iterator
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, JsonValue

from videoloop.memory.budget import count_tokens
from videoloop.utils.text import span

Section = Literal["metadata", "narrative", "evidence", "coverage", "activity", "open_questions"]
SECTIONS: tuple[Section, ...] = get_args(Section)
MAX_KEYFRAMES = 6

Meta = dict[str, JsonValue]
"""What a role tells its later self and the other roles. The core stores it and never looks inside."""
FIRST_TO_GO: tuple[Section, ...] = (
    "activity",
    "narrative",
    "coverage",
    "evidence",
    "open_questions",
    "metadata",
)


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    text: str
    start: float | None = None
    end: float | None = None
    source: str | None = None
    """The artifact that the entry came from."""
    frame: str | None = None
    """The artifact that the entry pins as a keyframe."""
    question: int | None = None
    """In a follow-up, the earlier question that the entry was written for, counted from 1."""
    meta: Meta | None = None

    @property
    def body(self) -> str:
        """As models are shown it."""
        return ("" if self.start is None else f"{span(self.start, self.end)}: ") + self.words

    @property
    def words(self) -> str:
        """What follows the time."""
        asked = f"(Q{self.question}) " if self.question else ""
        return asked + self.text

    def render(self) -> str:
        source = f" (from {self.source})" if self.source else ""
        frame = f" (keyframe {self.frame})" if self.frame else ""
        return f"[{self.id}] {self.body}{source}{frame}"


class Memory(BaseModel):
    metadata: list[Entry] = []
    narrative: list[Entry] = []
    evidence: list[Entry] = []
    coverage: list[Entry] = []
    activity: list[Entry] = []
    open_questions: list[Entry] = []
    last_number: int = 0
    """Ids are never reused, so a stale one cannot address a newer entry."""

    def section(self, name: Section) -> list[Entry]:
        entries: list[Entry] = getattr(self, name)
        return entries

    def entries(self) -> Iterator[tuple[Section, Entry]]:
        return ((name, entry) for name in SECTIONS for entry in self.section(name))

    def editable_copy(self) -> "Memory":
        return self.model_copy(update={name: list(self.section(name)) for name in SECTIONS})

    def new_id(self, section: Section) -> str:
        self.last_number += 1
        return f"{section[0].upper()}{self.last_number}"

    def put(self, section: Section, entry: Entry) -> None:
        """Replace the entry that has this id, or add it."""
        entries = self.section(section)
        place = next((place for place, old in enumerate(entries) if old.id == entry.id), len(entries))
        entries[place : place + 1] = [entry]

    def keyframes(self) -> list[str]:
        return list(dict.fromkeys(entry.frame for entry in self.evidence if entry.frame))

    def lacking_in(self, later: "Memory") -> list[Entry]:
        """Entries whose words a later version no longer has."""
        kept = {(entry.id, entry.text) for _, entry in later.entries()}
        return [entry for _, entry in self.entries() if (entry.id, entry.text) not in kept]

    def stored(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    def render(self) -> str:
        return "\n".join(self._lines())

    def tokens(self) -> int:
        return sum(map(line_tokens, self._lines()))

    def _lines(self) -> Iterator[str]:
        for name in SECTIONS:
            yield f"## {name}"
            yield from (entry.render() for entry in self.section(name))


@functools.lru_cache(maxsize=16_384)
def line_tokens(line: str) -> int:
    """Counted line by line, memory costs a step only what that step changed."""
    return count_tokens(line) + 1


def excess(memory: Memory, max_tokens: int) -> str:
    """Which caps are passed and by how much; empty when both hold."""
    passed = []
    if (tokens := memory.tokens()) > max_tokens:
        passed.append(f"{tokens:,} tokens against a cap of {max_tokens:,}")
    if (keyframes := len(memory.keyframes())) > MAX_KEYFRAMES:
        passed.append(f"{keyframes} keyframes against a cap of {MAX_KEYFRAMES}")
    return " and ".join(passed)


def evict(memory: Memory, max_tokens: int) -> Memory:
    """The last resort that makes both caps hold, whatever the orchestrator returned.

    It unpins the oldest keyframes, then drops entries in `_eviction_order` until memory fits.
    """
    memory = memory.editable_copy()
    unpinned = set(memory.keyframes()[:-MAX_KEYFRAMES])
    memory.evidence = [
        entry.model_copy(update={"frame": None}) if entry.frame in unpinned else entry
        for entry in memory.evidence
    ]
    over = memory.tokens() - max_tokens
    for section, entry, size in _eviction_order(memory, max_tokens) if over > 0 else ():
        memory.section(section).remove(entry)
        if (over := over - size) <= 0:
            break
    return memory


def _eviction_order(memory: Memory, max_tokens: int) -> list[tuple[Section, Entry, int]]:
    """An entry over a quarter of the cap goes first, so that it cannot push out everything else.

    Then sections go in `FIRST_TO_GO` order. Within one, entries with no time go before those with one,
    pinned entries go last, and older go before newer.
    """

    def worth(item: tuple[Section, Entry, int]) -> tuple[bool, int, bool, bool]:
        section, entry, size = item
        return size <= max_tokens / 4, FIRST_TO_GO.index(section), bool(entry.frame), entry.start is not None

    sized = [(section, entry, line_tokens(entry.render())) for section, entry in memory.entries()]
    return sorted(sized, key=worth)
