"""The last resort that makes both caps hold, whatever the orchestrator returned."""

from videoloop.memory.document import MAX_KEYFRAMES, Entry, Memory, Section, line_tokens

FIRST_TO_GO: tuple[Section, ...] = (
    "activity",
    "narrative",
    "coverage",
    "evidence",
    "open_questions",
    "metadata",
)


def excess(memory: Memory, max_tokens: int) -> str:
    """Which caps are passed and by how much; empty when both hold."""
    passed = []
    if (tokens := memory.tokens()) > max_tokens:
        passed.append(f"{tokens:,} tokens against a cap of {max_tokens:,}")
    if (keyframes := len(memory.keyframes())) > MAX_KEYFRAMES:
        passed.append(f"{keyframes} keyframes against a cap of {MAX_KEYFRAMES}")
    return " and ".join(passed)


def evict(memory: Memory, max_tokens: int) -> Memory:
    """Unpin the oldest keyframes, then drop entries in `_eviction_order` until memory fits."""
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
