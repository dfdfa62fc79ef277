"""Ranked full-text search that also works for scripts written without spaces."""

import re
import sqlite3
import threading
import unicodedata
import weakref
from collections.abc import Iterable, Iterator

MAX_QUERY_TERMS = 64
FIRST_FEW = 32

# Thai, Lao, kana, Han and Hangul, which are indexed as single characters and overlapping pairs.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]+")
_STOP_WORDS = (
    "a about an and are as at be by did do does for from has have how i in is it its of on or s that the "
    "there this to was we were what when where which who whom why will with you"
)
_COMMON = frozenset(_STOP_WORDS.split())


class TextIndex:
    """Texts numbered from 0 in the order they were added, ranked by BM25."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.execute(
            "CREATE VIRTUAL TABLE texts USING fts5(terms, content='', tokenize='porter unicode61')"
        )
        self._lock = threading.Lock()
        self._count = 0
        for text in texts:
            self.add(text)

    def dump(self) -> bytes:
        self._database.commit()
        return self._database.serialize()

    @classmethod
    def load(cls, dumped: bytes) -> "TextIndex":
        """For searching only."""
        index = cls()
        index._database.deserialize(dumped)
        return index

    def add(self, text: str) -> None:
        terms = _UNSPACED.sub(lambda run: f" {' '.join([*run[0], *_pairs(run[0])])} ", _normal(text))
        with self._lock:
            self._database.execute("INSERT INTO texts(rowid, terms) VALUES (?, ?)", (self._count, terms))
            self._count += 1

    def ranking(self, query: str) -> Iterator[int]:
        """As `search`, for a caller that mostly stops early. Sorting every match grows dear in a long run."""
        best = self.search(query, FIRST_FEW)
        yield from best
        if len(best) == FIRST_FEW:
            yield from (number for number in self.search(query) if number not in best)

    def search(self, query: str, most: int = -1) -> list[int]:
        """The numbers of the texts that hold any of the query's words, best first."""
        if not (terms := query_terms(query)):
            return []
        # Quoted, no word can act as query syntax.
        match = " OR ".join(f'"{term}"' for term in terms)
        with self._lock:
            rows = self._database.execute(
                "SELECT rowid FROM texts WHERE texts MATCH ? ORDER BY bm25(texts), rowid LIMIT ?",
                (match, most),
            )
            return [number for (number,) in rows]


def query_terms(query: str) -> list[str]:
    """Each word once, and the commonest only if there are no others."""
    spaced = _UNSPACED.sub(lambda run: f" {' '.join(_pairs(run[0]) or run[0])} ", _normal(query))
    # Marks such as Hindi vowel signs belong to their word, which `\w` would split.
    words = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in spaced).split()
    return list(dict.fromkeys([word for word in words if word not in _COMMON] or words))[:MAX_QUERY_TERMS]


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]
