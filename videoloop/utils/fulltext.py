"""Finds words and phrases in some texts, and ranks the texts by BM25."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from videoloop.utils.analysis import (
    Languages,
    Words,
    differ_in_accents,
    fold,
    forms,
    forms_in_text,
    languages_of,
    normalize,
    tokenize,
)
from videoloop.utils.numerals import number_in
from videoloop.utils.terms import Term, Wanted, parse, unquoted

SATURATION, _LENGTH_WEIGHT = 1.2, 0.75
_INSIDE_A_WORD = r"""(?:[-‐]\s?|[.״"]|['’](?=t\b))"""


class Hit(NamedTuple):
    """The numbers of the texts in which one occurrence starts and ends."""

    first: int
    last: int


class TextIndex:
    """Texts numbered from 0 in the order they were added."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.lines: list[Words] = []
        self.languages: Languages = frozenset({"en"})
        self._texts: list[str] = []
        self._words: list[str] = []
        self._line_at: list[int] = []
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        self._by_form: defaultdict[str, set[str]] = defaultdict(set)
        self.extend(list(texts))

    def extend(self, texts: Sequence[str], analysed: tuple[list[Words], Languages] | None = None) -> None:
        """`analysed` is the `lines` and `languages` of an earlier index of the same texts."""
        lines, languages = analysed or ((cut := list(map(tokenize, texts))), languages_of(cut))
        known = set(self._places) if languages <= self.languages else set()
        self.languages |= languages
        self._texts += texts
        for line in lines:
            for place, word in enumerate(line, len(self._words)):
                self._places[word].append(place)
            self._words += line
            self._line_at += [len(self.lines)] * len(line)
            self.lines.append(line)
        for word in self._places.keys() - known:
            for form in forms_in_text(word, self.languages):
                self._by_form[form].add(word)

    def parse(self, query: str) -> Wanted:
        return parse(query, self.languages)

    def find(self, first: Term, *rest: Term) -> list[Hit]:
        """Each time that these terms come in a row, in order. They may run on from one text to the next."""
        spans = self._spans(first)
        for term in rest:
            following = self._spans(term) if spans else {}
            spans = {start: following[stop] for start, stop in spans.items() if stop in following}
        hits, reached = [], 0
        for start, stop in sorted(spans.items()):
            if start >= reached:
                hits.append(Hit(self._line_at[start], self._line_at[stop - 1]))
                reached = stop
        return hits

    def search(self, query: str, most: int | None = None) -> list[int]:
        """The numbers of the texts that hold any of the query's words, best first."""
        wanted, scores = self.parse(unquoted(query)), np.zeros(len(self.lines))
        lengths = np.fromiter(map(len, self.lines), float) * len(self.lines) / max(len(self._words), 1)
        halfway = SATURATION * (1 + _LENGTH_WEIGHT * (lengths - 1))
        found = [list(map(self._line_at.__getitem__, self._spans(term))) for term in wanted.terms]
        found += [[first for first, last in self.find(*one) if first == last] for one in wanted.phrases]
        for numbers in filter(None, found):
            counts = np.bincount(numbers, minlength=len(scores))
            holding = np.count_nonzero(counts)
            scores += (
                math.log(1 + (len(scores) - holding + 0.5) / (holding + 0.5)) * counts / (counts + halfway)
            )
        return list(np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)][:most].tolist())

    def _spans(self, term: Term) -> dict[int, int]:
        """From the place of each occurrence's first word to the place after its last."""
        spans = self._in_a_row(term.words, term.is_exact)
        is_number = bool(term.other_ways and number_in(term.words, self.languages))
        for way in sorted(term.other_ways if is_number or not term.is_exact else (), key=len):
            for start, stop in self._in_a_row(way, is_exact=True).items():
                if not (is_number and self._is_in_a_longer_number(start, stop)):
                    spans[start] = max(stop, spans.get(start, 0))
        for before, after in term.halves:
            if before in self._places and after in self._places:
                parted = self._in_a_row((before, after), is_exact=True)
                spans |= self._written(f"{before}{_INSIDE_A_WORD}{after}", parted)
        return self._written(term.written, spans) if term.written else spans

    def _written(self, pattern: str, spans: dict[int, int]) -> dict[int, int]:
        """Those whose texts have the pattern."""
        lines = {
            at: self._texts[self._line_at[at] : self._line_at[stop - 1] + 1] for at, stop in spans.items()
        }
        return {at: spans[at] for at in spans if re.search(pattern, normalize(" ".join(lines[at])))}

    def _in_a_row(self, words: Words, is_exact: bool) -> dict[int, int]:
        first, *rest = (self._matching(word, is_exact or len(words) > 1) for word in words)
        starts = list(chain.from_iterable(map(self._places.__getitem__, first)))
        for offset, allowed in enumerate(rest, 1):
            starts = [
                at for at in starts if not allowed.isdisjoint(self._words[at + offset : at + offset + 1])
            ]
        return dict(zip(starts, map(len(words).__add__, starts), strict=True))

    def _matching(self, typed: str, is_exact: bool) -> set[str]:
        found = {word for form in forms(typed, self.languages) for word in self._by_form.get(form, ())}
        found = {word for word in found if not differ_in_accents(word, typed)}
        return {word for word in found if not is_exact or fold(word) == fold(typed)}

    def _is_in_a_longer_number(self, start: int, stop: int) -> bool:
        """As 5 is in "twenty five"."""
        return any(
            self._line_at[first] == self._line_at[end - 1]
            and number_in(tuple(self._words[first:end]), self.languages)
            for first, end in ((start - 1, stop), (start, stop + 1))
            if first >= 0 and end <= len(self._words)
        )
