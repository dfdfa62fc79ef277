"""Search and paged reads over the filesystem."""

import itertools
import threading
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from videoloop.memory.filesystem import OBSERVATION, REMOVED, SCRIPT, Filesystem
from videoloop.utils.files import DamagedFile
from videoloop.utils.fulltext import TextIndex

PASSAGE_CHARACTERS = 700
PAGE_CHARACTERS = 12_000
SEARCH_RESULTS = 8


@dataclass(frozen=True)
class Passage:
    folder: str
    path: str
    offset: int
    text: str

    def render(self) -> str:
        return f"From {self.path}, offset {self.offset}:\n{self.text}"


class PassageIndex:
    """Grows with a run. Folders never change, so each is read once however many steps and forks ask."""

    def __init__(self) -> None:
        self._index = TextIndex()
        self._passages: list[Passage] = []
        self._folders: set[str] = set()
        self._lock = threading.Lock()

    def search(self, filesystem: Filesystem, query: str) -> Iterator[Passage]:
        with self._lock:
            for folder in filesystem.folders:
                if folder not in self._folders:
                    self._add(filesystem, folder)
            found = map(self._passages.__getitem__, self._index.search(query))
        return (passage for passage in found if passage.folder in filesystem.folders)

    def _add(self, filesystem: Filesystem, folder: str) -> None:
        if not (filesystem.root / folder).is_dir():
            raise filesystem.missing(folder)
        for name in (OBSERVATION, SCRIPT, REMOVED):
            if (path := f"{folder}/{name}") in filesystem:
                passages = [Passage(folder, path, *part) for part in _split(filesystem.read_text(path))]
                self._passages += passages
                self._index.extend([passage.text for passage in passages])
        self._folders.add(folder)


@dataclass(frozen=True)
class Retrieval:
    filesystem: Filesystem
    index: PassageIndex
    page_characters: int = PAGE_CHARACTERS

    def matches(self, queries: Iterable[str], each: int, *, skip: Collection[str] = ()) -> str:
        """The best passages for each query, without repeats and within one page."""
        found: dict[str, Passage] = {}
        for query in queries:
            passages = self.index.search(self.filesystem, query)
            fresh = (one for one in passages if one.path not in skip and one.text not in found)
            for passage in itertools.islice(fresh, each):
                found[passage.text] = passage
        room = max(1, self.page_characters // PASSAGE_CHARACTERS)
        return "\n\n".join(passage.render() for passage in list(found.values())[:room])

    def search(self, query: str) -> str:
        return self.matches([query], SEARCH_RESULTS) or "Nothing matches."

    def read(self, path: str, offset: int) -> str:
        if path not in self.filesystem:
            return "There is no such artifact. The manifest and search results give paths."
        try:
            text = self.filesystem.read_text(path)
        except DamagedFile:
            return "That artifact is not text."
        end = offset + self.page_characters
        more = (
            f"\n[{len(text) - end:,} more characters. Continue from offset {end}.]" if end < len(text) else ""
        )
        return text[offset:end] + more or f"The artifact ends at offset {len(text)}."


def _split(text: str) -> Iterator[tuple[int, str]]:
    """Passages end at a line break where they can, else at a space."""
    start = 0
    while start < len(text):
        end = start + PASSAGE_CHARACTERS
        if end < len(text):
            breaks = (text.rfind(mark, start + PASSAGE_CHARACTERS // 2, end) + 1 for mark in "\n ")
            end = next(filter(None, breaks), end)
        if passage := text[start:end].strip():
            yield start, passage
        start = end
