"""The ways to write one number: `1500`, `1 500`, `fifteen hundred`, `mille cinq cents`."""

import functools
from contextlib import suppress
from decimal import Decimal
from typing import Any

from text_to_num import text2num

from videoloop.utils.analysis import Languages, Words, tokenize

_PARSED = frozenset({"da", "de", "en", "es", "fr", "it", "nl", "pt"})
_LOOKED_UP = (*range(2100), *range(2100, 10_000, 100), *range(10_000, 100_001, 1000), 10**6)
"""The numbers whose words are known in a language that text2num cannot parse."""
_STYLES = ("", ",%spellout-numbering-verbose", ",%spellout-numbering-year")
_MOST_DIGITS = 12
_SCALES = (10**6, 10**9)


def number_in(words: Words, languages: Languages) -> str | None:
    """In digits, if all the words together are one number."""
    first, *rest = words
    if first.replace(".", "", 1).isdecimal():
        if scale := _scales(languages).get(tuple(rest)):
            return str(int(Decimal(first) * scale)) if len(first) <= _MOST_DIGITS else None
        is_grouped = first.isdecimal() and len(first) <= 3 and all(len(one) == 3 for one in rest)
        return "".join(words) if not rest or (is_grouped and "".join(rest).isdecimal()) else None
    for language in sorted(languages) if rest or len(first) > 1 else ():
        if language in _PARSED:
            with suppress(ValueError):
                return str(text2num(" ".join(words), language))
        elif number := _known(language).get(words):
            return number
    if first != "point" and "point" in words[:-1]:
        whole, decimals = words[: words.index("point")], words[words.index("point") + 1 :]
        digits = [number_in(part, languages) for part in (whole, *zip(decimals))]
        return f"{digits[0]}.{''.join(map(str, digits[1:]))}" if all(digits) else None
    is_year = first in ("nineteen", "twenty") and rest and (end := number_in(tuple(rest), languages))
    return f"{number_in((first,), languages)}{end}" if is_year and len(end or "") == 2 else None


@functools.lru_cache(maxsize=1024)
def ways_to_write(number: str, languages: Languages) -> frozenset[Words]:
    if len(number) > _MOST_DIGITS or str(value := (float if "." in number else int)(number)) != number:
        return frozenset()  # A code or a version, such as 007 or 3.10.
    ways = {tokenize(f"{value:,}".replace(",", " "))}
    ways |= {(f"{value / scale:.12g}", *name) for name, scale in _scales(languages).items() if value >= scale}
    for language in languages:
        # Only English and German say a year in hundreds. Others' rules for years give ordinals.
        for style in _STYLES if language in ("en", "de", "zh") else _STYLES[:1]:
            ways.add(words := _spelled(value, language, style))
            if value >= 100 and words[:1] == _spelled(1, language, "") and words[1:]:
                ways.add(words[1:])  # "A hundred"
    # One character that stands for a digit is part of too many other words.
    return frozenset({(number,), *(way for way in ways if len("".join(way)) > 1)})


@functools.cache
def ordinals() -> dict[Words, Words]:
    """Each of `21st` and `twenty first` gives the other."""
    short, long = _speller("en", "ordinal"), _speller("en", "spellout,%spellout-ordinal")
    pairs = {tokenize(short.format({"n": n})): tokenize(long.format({"n": n})) for n in range(1, 101)}
    return pairs | {words: digits for digits, words in pairs.items()}


@functools.cache
def _scales(languages: Languages) -> dict[Words, int]:
    """The words that follow digits in `2.5 million`."""
    names = {_spelled(2 * scale, language, "")[1:]: scale for language in languages for scale in _SCALES}
    return {name: scale for name, scale in names.items() if name}


@functools.cache
def _known(language: str) -> dict[Words, str]:
    return {_spelled(number, language, ""): str(number) for number in _LOOKED_UP}


def _spelled(number: float, language: str, style: str) -> Words:
    return tokenize(_speller(language, f"spellout{style}").format({"n": number}))


@functools.cache
def _speller(language: str, style: str) -> Any:
    from icu4py.messageformat import MessageFormat

    return MessageFormat(f"{{n,{style}}}", language)
