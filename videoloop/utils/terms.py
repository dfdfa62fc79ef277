"""Reads a query: its words, numbers and names, and the phrases that it quotes."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import regex

from videoloop.utils.analysis import Languages, Words, normalize, segment, tokenize
from videoloop.utils.numerals import number_in, ordinals, ways_to_write

MAX_QUERY_TERMS = 64
QUOTED = regex.compile(r'(?<![a-z\d])["“”„«»「『]([^"“”«»「」『』]*\w[^"“”«»「」『』]*)["”“«»」』]')

_STOP_WORDS = (
    "a about an and are as at be by did do does for from has have how i in is it its of on or s that the "
    "there this to was we were what when where which who whom why will with you 的 了 是 の は が を に"
)
_COMMON = frozenset(_STOP_WORDS.split())
# What is typed as one word, such as `.NET`, `GPT-4`, `R&D` or `10:30`.
_TYPED = regex.compile(r"(?:(?<!\S)\.(?=\p{L}))?[\w+#\p{Han}]+(?:(?:(?<=\d)[-.:]|[-.](?=\d)|&)[\w+#]+)*")
_LINKED = regex.compile(r"[a-z]+(?:[-.][a-z]+)+")
_SYMBOLS = {"percent": "%", "dollar": "$", "euro": "€", "pound": "£", "yen": "¥", "rupee": "₹", "degree": "°"}
_KOREAN = regex.compile(r"\p{Hangul}{2}")
_CLITIC = regex.compile(r"\b\p{L}(?=['’]\p{L}{2})|(?<=\p{L}['’])\p{L}{1,2}\b")
_LETTER_A = regex.compile(r"\p{Ll} A\b")
"""As in "plan A", where it is no article."""
_ENDING = regex.compile(
    r"(?<=\p{Han}.)\p{Hiragana}$|(?<=\p{Hangul}{2})(?:[은는을를의에]|에서|으로|하다|되다)$"
)
_KANA = (
    "うわいえおっ",
    "くかきけこいっ",
    "ぐがぎげごい",
    "すさしせそ",
    "つたちてとっ",
    "ぶばびべぼん",
    "むまみめもん",
    "るらりれろっまたて",
    "いくかけ",
)
"""The last letter of a Japanese verb or adjective, and what it can turn into."""
_NEEDS_SEGMENTING = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}]")
_LONGEST_COMPOUND, _LONGEST_NUMBER, _LONGEST_PHRASE, _LONGEST_WORD = 3, 8, 16, 40


@dataclass(frozen=True)
class Term:
    """One thing to look for, which may be several words in a row."""

    text: str
    words: Words
    other_ways: frozenset[Words] = frozenset()
    is_exact: bool = False
    """Other inflections do not count."""
    is_common: bool = False
    written: str = ""
    """A pattern that its line must have, since words are kept without symbols and spaces."""

    @property
    def halves(self) -> list[Words]:
        """Wherever a hyphen could part it, as in `e-mail` or at the end of a line."""
        is_word = self.text.isalpha() and len(self.words) == 1 and len(self.text) <= _LONGEST_WORD
        cuts = range(1, len(self.text)) if is_word and not (self.is_exact or self.is_common) else ()
        return [(self.text[:at], self.text[at:]) for at in cuts]


Phrase = tuple[Term, ...]


@dataclass(frozen=True)
class Wanted:
    terms: Phrase
    """Each once, and the commonest only if there are no others."""
    whole: Phrase
    phrases: tuple[Phrase, ...]
    """The whole, and the part from the first of `terms` to the last, if they have a few terms."""
    quoted: tuple[Phrase, ...]


@functools.lru_cache(maxsize=256)
def parse(query: str, languages: Languages) -> Wanted:
    """`languages` are those of the text that will be searched."""
    parts = [
        tuple(replace(term, is_exact=bool(number % 2)) for term in _terms(part, languages))
        for number, part in enumerate(QUOTED.split(query))
    ]
    every = tuple(term for part in parts for term in part)
    telling = [at for at, term in enumerate(every) if not term.is_common] or range(len(every))
    terms = tuple(dict.fromkeys(every[at] for at in telling))[:MAX_QUERY_TERMS]
    phrases = dict.fromkeys([every, every[telling[0] : telling[-1] + 1]] if every else [])
    return Wanted(
        terms,
        every,
        tuple(one for one in phrases if 1 < len(one) <= _LONGEST_PHRASE),
        tuple(filter(None, parts[1::2])),
    )


def unquoted(question: str) -> str:
    """What a question quotes may have been heard or remembered otherwise."""
    return str(QUOTED.sub(r" \1 ", question))


def query_terms(query: str) -> list[str]:
    """Each word once, and the commonest only if there are no others."""
    terms = list(_typed(query))
    telling = [term for term in terms if not term.is_common] or terms
    return list(dict.fromkeys(term.text for term in telling))[:MAX_QUERY_TERMS]


def _terms(text: str, languages: Languages) -> Iterator[Term]:
    """The words of a number are one term, with the name of a symbol that follows them."""
    left = list(_typed(text))
    while left:
        for count in range(min(len(left), _LONGEST_NUMBER), 0, -1):
            words = tuple(word for term in left[:count] for word in term.words)
            typed = " ".join(term.text for term in left[:count])
            if number := number_in(words, languages):
                ways, unit = ways_to_write(number, languages), left[count].text if left[count:] else ""
                if symbol := _SYMBOLS.get(name := unit.removesuffix("s")):
                    count, ways = (
                        count + 1,
                        ways | {(*way, one) for way in ways for one in (name, f"{name}s")},
                    )
                yield Term(typed, words, ways - {words}, written=f"[{symbol}]|{name}" if symbol else "")
                break
            if words[-1].endswith(("st", "nd", "rd", "th")) and words in ordinals():
                yield Term(typed, words, frozenset([ordinals()[words]]))
                break
        else:
            yield left[0]
        del left[:count]


def _typed(text: str) -> Iterator[Term]:
    common = _COMMON - {"a"} if _LETTER_A.search(text) else _COMMON
    text = normalize(text).replace("_", " ")
    clitics = {found.span() for found in _CLITIC.finditer(text)}
    linked = [tokenize(found) for found in _LINKED.findall(text)]
    joined = {part: "".join(parts) for parts in linked for part in parts}
    for found in _TYPED.finditer(text):
        is_sentence = _NEEDS_SEGMENTING.search(found[0]) and len(tokenize(found[0])) > _LONGEST_COMPOUND
        for typed in segment(found[0]) if is_sentence else [found[0]]:
            if words := tokenize(typed):
                ways = {*map(tokenize, _spellings(typed)), tokenize(joined.get(typed, typed))}
                # .NET is not a net, and Korean has spaces between its words.
                written = (
                    regex.escape(typed) if typed[0] == "." else typed[:2] if _KOREAN.match(typed) else ""
                )
                is_common = typed in common or found.span() in clitics
                yield Term(typed, words, frozenset(ways - {words}), is_common=is_common, written=written)


def _spellings(typed: str) -> Iterator[str]:
    """With `and` for `&`, and with another ending where no stemmer can tell one."""
    yield _ENDING.sub("", typed).replace("&", " and ")
    if regex.fullmatch(r"\p{Han}.", typed):
        yield from (typed[0] + kana for row in _KANA if row[0] == typed[1] for kana in row)
