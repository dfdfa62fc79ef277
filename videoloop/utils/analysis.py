"""Cuts text in any language into words, and gives the forms under which two words count as the same."""

import functools
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import regex
import Stemmer
from anyascii import anyascii

Words = tuple[str, ...]
Languages = frozenset[str]

# Chinese, Japanese and Korean are kept as single characters, so a word is found wherever a line wraps it.
_CHARACTER = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー]"
_UNSPACED = r"\p{Line_Break=Complex_Context}"
"""Thai, Lao, Khmer and Burmese, whose words only a dictionary can tell apart."""
_WORD = regex.compile(
    rf"{_CHARACTER}|({_UNSPACED}+(?:\s+{_UNSPACED}+)*)|(?<=\d)\.\d+|\d+(?:\.\d+)?"
    rf"|[[\p{{L}}\p{{M}}]--{_CHARACTER}--{_UNSPACED}]+(?:\+\+|[+#](?!\w))?",
    regex.VERSION1,
)
_OPTIONAL_MARKS = regex.compile(
    r"[\p{Default_Ignorable_Code_Point}\u0300-\u036f\u0640\u064b-\u0652\u0670[\p{Hebrew}&&\p{M}]]",
    regex.VERSION1,
)
_ACCENTS = regex.compile("[\u0300-\u036f\u0653-\u0655\u093c]")
_SAME_LETTERS = str.maketrans("ةىیکँךםןףץ", "هييكंכמנפצ")
_NASAL = regex.compile("[ङञणनम]्(?=[क-भ])")
"""Hindi may write it as a dot over the letter before."""
_INITIALS = regex.compile(r"(?<![\w.])[a-z](?:[._][a-z])+(?![^\W_])")
_NUMBER = regex.compile(r"\d+(?:[.,'’٬٫]\d+)*")
_THOUSANDS = regex.compile(r"([1-9]\d{0,2}(?:,\d\d)*([.,'’٬])\d{3}(?:\2\d{3})*)(?!\2)([.,٫]\d\d?)?")
# Articles and prepositions that are written as part of the word.
_ATTACHED = regex.compile("^[وف]?(?:[بك]?ال|لل)(?=..)|^و(?=...)")
_AFTER_HEBREW_PREFIX = regex.compile("(?<=^ו?(?:כ?ש)?[בכלמ]?ה?).{3,}")
_HEBREW_ENDING = regex.compile("(?<=...)(?:ים|ות|ה)$")
_SCRIPTS = {"CYRILLIC": "ru", "GREEK": "el", "ARABIC": "ar", "ARMENIAN": "hy", "TAMIL": "ta"}
_STEMMED_AS = {"sk": "cs", "hr": "sr", "bs": "sr", "sl": "sr", "ms": "id"}
"""A close relative's stemmer serves where Snowball has none, or where a short text is taken for another."""
_ENGLISH = frozenset({"the", "and", "that", "this", "you", "it", "with", "have", "what", "there", "our"})
_WIDESPREAD = ("de", "es", "fr", "it", "nl", "pt")
_WORDS_JUDGED, _PARTS_JUDGED, _WORDS_TO_BE_SURE = 100, 20, 40


def normalize(text: str) -> str:
    """In lower case, without vowel points or invisible marks, and with one way to write U.S. or 1,500."""
    text = unicodedata.normalize("NFKC", text).casefold()
    if not text.isascii():
        # NFKC takes a Thai and a Lao vowel apart, and the dictionaries have them whole.
        text = _OPTIONAL_MARKS.sub("", text).replace("\u0e4d\u0e32", "ำ").replace("\u0ecd\u0eb2", "ຳ")
    text = _INITIALS.sub(lambda found: found[0][::2], text)
    return str(_NUMBER.sub(_plain_number, text))


def tokenize(text: str) -> Words:
    """`C++` and `3.11` are one word each, and `mp4` is two."""
    found: list[str] = []
    for word in _WORD.finditer(normalize(text)):
        found += segment("".join(word[1].split())) if word[1] else [word[0]]
    return tuple(found)


def segment(text: str) -> list[str]:
    """The words of text that is written without spaces."""
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(text, "und"))


@functools.lru_cache(maxsize=65_536)
def fold(word: str) -> str:
    """As it is typed in a hurry: without accents, and in Simplified Chinese."""
    if word.isascii():
        return word
    if (script := _script(word)) == "LATIN":
        return anyascii(word).lower() or word
    if script == "CJK":
        return str(_to_simplified().convert(word))
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", _NASAL.sub("ं", word))) or word
    return unicodedata.normalize("NFC", bare).translate(_SAME_LETTERS).replace("〇", "零")


def differ_in_accents(one: str, other: str) -> bool:
    """`pho` may stand for either of `phở` and `phố`, but neither stands for the other."""
    if one == other or fold(one) != fold(other) or _script(one) != "LATIN":
        return False
    # Romanian's comma below is often written as a cedilla.
    marks = [
        set(_ACCENTS.findall(unicodedata.normalize("NFD", word).replace("\u0326", "\u0327")))
        for word in (one, other)
    ]
    return not (marks[0] <= marks[1] or marks[1] <= marks[0])


@functools.lru_cache(maxsize=65_536)
def forms(word: str, languages: Languages) -> frozenset[str]:
    """The word and its stems. Two words match if they share a form."""
    script, found = _script(word), {word, _HEBREW_ENDING.sub("", word)}
    if script == "DEVANAGARI":
        # A short word with another last vowel is another word, unless that is a plural's nasal.
        stem = _stemmer("hi").stemWord(word)
        return frozenset(map(fold, [word, stem if len(stem) > 3 or fold(word).endswith("ं") else word]))
    for language in {*languages, _SCRIPTS.get(script, "en")}:
        with suppress(KeyError):  # Snowball has some 30 languages.
            found.add(_stemmer(_STEMMED_AS.get(language, language)).stemWord(word) or word)
    return frozenset(map(fold, found))


@functools.lru_cache(maxsize=65_536)
def forms_in_text(word: str, languages: Languages) -> frozenset[str]:
    """Also without what is attached to it: `Disney` finds `Disney+`, though `C` does not find `C++`."""
    bare = [_ATTACHED.sub("", word).rstrip("+#"), *_AFTER_HEBREW_PREFIX.findall(word, overlapped=True)]
    return forms(word, languages).union(*(forms(one, languages) for one in bare if len(one) > 1))


def languages_of(lines: Sequence[Words]) -> Languages:
    """English, whose words turn up anywhere, and a guess for each part of the text that is not English."""
    others = [word for line in lines if _ENGLISH.isdisjoint(line) for word in line]
    total = sum(map(len, lines))
    if len(others) < 3 or (len(others) < total / 3 and all(map(str.isascii, others))):
        return frozenset({"en"})
    import chardet

    step = max(_WORDS_JUDGED, len(others) // _PARTS_JUDGED)
    parts = (
        others[at : at + _WORDS_JUDGED] for at in range(0, max(len(others) - _WORDS_TO_BE_SURE, 1), step)
    )
    guesses = {chardet.detect(" ".join(part).encode())["language"] or "en" for part in parts}
    is_unsure = guesses != {"en"} and len(others) == total < _WORDS_TO_BE_SURE
    return frozenset({"en", *guesses, *(_WIDESPREAD if is_unsure else ())})


def _plain_number(found: Any) -> str:
    """`1,500.00` and `1.500` are `1500`, and `3,5` is `3.5`."""
    number = "".join(str(unicodedata.decimal(char, char)) for char in found[0])
    if grouped := _THOUSANDS.fullmatch(number):
        number = grouped[1].replace(grouped[2], "") + regex.sub("^.00$", "", grouped[3] or "")
    return str(regex.sub(r"^(\d+)[,٫](\d+)$", r"\1.\2", number))


def _script(word: str) -> str:
    letter = next((char for char in word if not char.isascii()), "a")
    return unicodedata.name(letter, "").partition(" ")[0]


@functools.cache
def _stemmer(language: str) -> Any:
    return Stemmer.Stemmer(language, 0)


@functools.cache
def _to_simplified() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")
