"""From Whisper's timed words to cues that can be read and cited."""

import re
from collections.abc import Sequence
from itertools import chain

from rapidfuzz import fuzz

from videoloop.media.cues import Cue, cues_within

_LONG_PAUSE = 1.0
_LONG_CUE, _LONGEST_CUE = 8.0, 15.0
_SENTENCE_END = re.compile(r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bMrs)[.?!。？！؟।][\"'”’」)]*$")
_CLAUSE_END = re.compile(r"[,;:，、；،]$")
_LONGEST_PHRASE = 40
_ALIKE = 85


def without_loops(words: Sequence[Cue]) -> list[Cue]:
    """Keeps the first turn of a phrase that Whisper got stuck on. People's own repeats are shorter."""
    said = [(index, key) for index, word in enumerate(words) if (key := re.sub(r"\W", "", word.text.lower()))]
    keys = [key for _, key in said]
    for first in range(len(keys)):
        for length in range(1, min(_LONGEST_PHRASE, (len(keys) - first) // 4) + 1):
            end = first + length
            while end < len(keys) and keys[end] == keys[end - length]:
                end += 1
            if end - first >= max(4 * length, 12):
                rest = words[said[end][0] :] if end < len(said) else []
                return [*words[: said[first + length][0]], *without_loops(rest)]
    return list(words)


def sentences(words: Sequence[Cue]) -> list[Cue]:
    return list(map(joined, by_sentence(words)))


def by_sentence(words: Sequence[Cue]) -> list[list[Cue]]:
    groups: list[list[Cue]] = []
    for word in words:
        if not groups or _starts_cue(word, groups[-1]):
            groups.append([])
        groups[-1].append(word)
    return [group for group in groups if any(map(_is_spoken, group))]


def interleaved(sides: Sequence[Sequence[list[Cue]]]) -> list[list[Cue]]:
    """The sentences of several tracks, in order of time. One that two microphones caught comes once."""
    if len(sides) == 1:
        return list(sides[0])
    kept: dict[Cue, list[Cue]] = {}
    for words in sorted(chain.from_iterable(sides), key=len, reverse=True):
        cue = joined(words)
        at_once = cues_within(kept, cue.start, cue.end) if len(words) > 2 else []
        if not any(fuzz.partial_ratio(cue.text.lower(), other.text.lower()) > _ALIKE for other in at_once):
            kept[cue] = words
    return [kept[cue] for cue in sorted(kept)]


def joined(words: Sequence[Cue]) -> Cue:
    return Cue(words[0].start, _end(words), " ".join("".join(word.text for word in words).split()))


def _end(group: Sequence[Cue]) -> float:
    """Punctuation is timed too, and would stretch a cue into the silence after it."""
    return next((word for word in reversed(group) if _is_spoken(word)), group[0]).end


def _is_spoken(word: Cue) -> bool:
    return any(map(str.isalnum, word.text))


def _starts_cue(word: Cue, group: Sequence[Cue]) -> bool:
    if not _is_spoken(word) and not word.text.startswith(" "):
        return False
    said, length = "".join(earlier.text for earlier in group[-3:]), word.end - group[0].start
    if word.start - _end(group) > _LONG_PAUSE or length > _LONGEST_CUE:
        return True
    # "3" "." "5" is one number.
    if word.text[:1].isascii() and not word.text.startswith(" "):
        return False
    return bool(_SENTENCE_END.search(said) or (length > _LONG_CUE and _CLAUSE_END.search(said)))
