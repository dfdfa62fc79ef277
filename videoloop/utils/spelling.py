"""Finds words under near spellings, as recognised speech has them: `Zangimou` for `Zhang Yimou`."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

_LONGEST_RUN, _SHORTEST_KEY = 3, 5
_NEAR_NAME, _NEAR_WORD = 0.7, 0.88
"""The share of a key's letters that must agree."""
_WORD = re.compile(r"[^\W\d_]+")
_SAME_SOUNDS = [
    (re.compile(letters), sound)
    for letters, sound in (
        ("ph", "f"),
        ("(?<=[^aeiou])h", ""),
        ("c(?=[eiy])|z", "s"),
        ("[cq]", "k"),
        ("x", "ks"),
        ("w", "v"),
        ("y|ee", "i"),
        ("o[ou]", "u"),
        (r"(.)\1+", r"\1"),
    )
]


@dataclass(frozen=True)
class Spellings:
    """For each way to sound, the numbers of the texts that have it."""

    names: dict[str, list[int]]
    """Of up to three words in a row, of which one is seen only with a capital."""
    words: dict[str, list[int]]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Spellings":
        lines = [_WORD.findall(text) for text in texts]
        ordinary = {word for line in lines for word in line if word.islower()} | {"i"}
        names: defaultdict[str, list[int]] = defaultdict(list)
        words: defaultdict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(lines):
            is_name = [word[0].isupper() and word.lower() not in ordinary for word in line]
            for run in _runs(len(line)) if any(is_name) else ():
                if is_name[run[0]] or (is_name[run[-1]] and len(run) == 2):
                    names[_key("".join(line[run[0] : run.stop]))].append(number)
            for word in {
                word.lower() for word in line if len(word) >= _SHORTEST_KEY and word.lower().islower()
            }:
                words[_key(word)].append(number)
        return cls(dict(names), dict(words))

    def near(self, terms: Sequence[str], exact: Sequence[Collection[int]]) -> list[set[int]]:
        """For each term, the texts that have it under another spelling, alone or run into its neighbours.

        `exact` has the texts that hold each term. One that is found is only looked for again as a name.
        """
        found: list[set[int]] = [set() for _ in terms]
        for run, is_name, key in near_sounds(terms, self.names, self.words):
            if is_name or not any(exact[at] for at in run):
                for at in run:
                    found[at] |= {*(self.names if is_name else self.words)[key]}.difference(exact[at])
        return found


def near_sounds(
    terms: Sequence[str], names: Collection[str], words: Collection[str]
) -> Iterator[tuple[range, bool, str]]:
    """Each key that is like some terms in a row: which terms, whether it is a name's, and the key."""
    for run in _runs(len(terms)):
        parts = [terms[at] for at in run]
        # In a script without capitals, a near spelling is mostly another word.
        is_alphabetic = all(part.isalpha() and part.islower() for part in parts)
        if is_alphabetic and len(key := _key("".join(parts))) >= _SHORTEST_KEY:
            # Without this, a long word that is there would vouch for a short one beside it that is not.
            apart = [_key("".join(rest)) for rest in (parts[1:], parts[:-1]) if rest]
            yield from ((run, True, other) for other in _like(key, names, _NEAR_NAME, apart))
            yield from ((run, False, other) for other in _like(key, words, _NEAR_WORD, apart))


def sounds_alike(one: str, other: str) -> float:
    """The share of their letters that agree."""
    return Levenshtein.normalized_similarity(_key(one), _key(other))


def _like(key: str, known: Collection[str], least: float, rivals: Sequence[str]) -> Iterator[str]:
    likeness = Levenshtein.normalized_similarity
    for other, score, _ in process.extract(key, list(known), scorer=likeness, score_cutoff=least, limit=None):
        if all(likeness(rival, other) < score for rival in rivals):
            yield other


def _runs(count: int) -> Iterator[range]:
    for first in range(count):
        yield from (range(first, stop) for stop in range(first + 1, min(first + _LONGEST_RUN, count) + 1))


@functools.lru_cache(maxsize=16_384)
def _key(letters: str) -> str:
    """The same for the commonest ways to write one sound in Latin letters."""
    key = "".join(filter(str.isalpha, unicodedata.normalize("NFKD", letters.casefold())))
    for pattern, sound in _SAME_SOUNDS:
        key = pattern.sub(sound, key)
    return key
