"""Whether an answer is right, by the rules that docs/reference/datasets.md states."""

import re
import unicodedata
from decimal import Decimal

from videoloop.evaluation.sample import Benchmark, Sample

Word = str | Decimal


def is_correct(sample: Sample, answer: str, choice: str | None, benchmark: Benchmark | None) -> bool | None:
    """None where the sample has no right answer."""
    if sample.answer is None:
        return None
    if sample.options:
        return choice == sample.answer
    if benchmark == "videommmu":
        return _matches_for_videommmu(sample.answer, answer)
    return _states(sample.answer, answer, sample.question)


_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_PUNCTUATION = r"\s!-/:-@\[-`{-~¡-¿।\u2000-\u206f\u3000-\u303f"
_LETTER = f"[^{_PUNCTUATION}{_UNSPACED}]"
_WORD = re.compile(
    r"\d+(?:[:/]\d+|[.,]\d+(?=[.:/]\d))+(?:\.\d+)?"  # A time, date or fraction is not the numbers in it.
    rf"|(?P<number>(?:(?<!\w)-)?(?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+|(?<![\w.])(?=\.\d))(?:[.,]\d+)?)"
    rf"|{_LETTER}+(?:'t\b|[+#]+(?!\w))?|[{_UNSPACED}]"
)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+([.,]\d+)?")
_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
_SPELLED = {word: Decimal(value) for value, word in enumerate(_NUMBER_WORDS.split())}
_MAGNITUDES = re.compile(r"(thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion|dozen|half")
_ARTICLES = ("a", "an", "the")
_DENIALS = ("not", "no", "never", "neither", "nor", "cannot", "without", "than", "不", "没")
_YES_OR_NO = dict.fromkeys(["yes", "true"], "yes|true") | dict.fromkeys(["no", "false"], "no|false")
_SUBJECTS = "i|it|he|she|we|they|there|the|that|this"
_SECONDS = ("s", "sec", "second", "seconds")


def _states(right: str, answer: str, question: str) -> bool:
    """Errs towards wrong: a judge model can find the right answers that this misses."""
    wanted, said = _words(right), _words(answer)
    if len(wanted) > 1 and wanted[0] in _ARTICLES:
        wanted = wanted[1:]
    if not wanted:
        return right.strip() == answer.strip()
    if wanted == said:
        return True
    if len(wanted) == 1 and (opening := _YES_OR_NO.get(str(wanted[0]))):
        # "No one can tell" and "yes or no" answer neither.
        return bool(
            re.match(rf"\W*({opening})\s*($|[.,;:!(–—*\n]|- |\b({_SUBJECTS})\b)", answer, re.IGNORECASE)
        )
    if (
        len(wanted) == 1
        and isinstance(wanted[0], Decimal)
        and _other_amounts(said) - {*wanted, *_words(question)}
    ):
        return False
    # Elsewhere than at the end, a lone letter may be "a" or "I".
    is_letter = re.fullmatch("[a-z]", str(wanted[0])) and len(wanted) == 1
    starts = [len(said) - 1] if is_letter else range(len(said))
    places = [start for start in starts if said[start : start + len(wanted)] == wanted]
    return bool(places) and all(_is_asserted(said, start, start + len(wanted)) for start in places)


def _words(text: str) -> list[Word]:
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("−", "-")
    return [
        _value(match[0]) if match["number"] else _SPELLED.get(match[0], match[0])
        for match in _WORD.finditer(text)
    ]


def _value(number: str) -> Word:
    plain = number.replace(",", "" if _THOUSANDS.fullmatch(number) else ".")
    return Decimal(plain) if plain.count(".") <= 1 else number


def _other_amounts(said: list[Word]) -> set[Word]:
    """Without those that say when, as in "at 433 s"."""
    return {
        word
        for word, following in zip(said, [*said[1:], ""], strict=False)
        if (isinstance(word, Decimal) or _MAGNITUDES.fullmatch(word)) and following not in _SECONDS
    }


def _is_asserted(said: list[Word], start: int, end: int) -> bool:
    before = [word for word in said[max(0, start - 4) : start] if word not in _ARTICLES][-2:]
    if "or" in (*before[-1:], *said[end : end + 1]):
        return False
    # An opening "No," answers the question, and denies nothing that follows.
    opens_with_no = said[0] == "no" and start == 2
    return opens_with_no or not any(word in _DENIALS or str(word).endswith("n't") for word in before)


_CONCLUDING = (
    "adds up to,answer,are,calculated as,concluded as,could be,counted as,determined to be,equals,final,"
    "found to be,has,have,identify,is,measured as,number of,observed as,recognize,result,so,therefore,"
    "thus,total"
)
_FIGURES = (
    r"-?\b\d{1,3}(?:,\d{3})+\b",
    r"-?\d+(?:\.\d+)?e[-+]?\d+",
    r"-?(?:\d*\.\d+|\d+\b)(?![,\d]|e[-+]?\d)",
)


def _matches_for_videommmu(right: str, answer: str) -> bool:
    """As lenient as the benchmark's scorer, so that the figures can be compared with published ones."""
    text = answer.strip().strip(".").lower()
    lines = text.split("\n")
    tails = [_conclusion(line, last=number == len(lines)) for number, line in enumerate(lines, 1)]
    conclusions = [tail for tail in tails if tail not in ("", *":,.!?;'")] or [text.strip()]
    if (amount := _to_two_decimals(right)) is not None:
        figures = [found for tail in conclusions for form in _FIGURES for found in re.findall(form, tail)]
        return amount in map(_to_two_decimals, conclusions + figures)
    prose = [tail for tail in conclusions if _to_two_decimals(tail) is None]
    return any(
        wanted in said for wanted in _padded(right.strip().lower()) for t in prose for said in _padded(t)
    )


def _conclusion(line: str, *, last: bool) -> str:
    """What follows the line's last concluding phrase."""
    marks = [f"{phrase} " for phrase in _CONCLUDING.split(",")] + ["="] * last
    tails = [line.rpartition(mark)[2].strip() for mark in marks if mark in line]
    return min(filter(None, tails), key=len, default="")


def _to_two_decimals(text: str) -> float | None:
    try:
        return round(float(text.replace(",", "")), 2)
    except ValueError:
        return None


def _padded(text: str) -> list[str]:
    """A single character has to stand beside a space."""
    return [f" {text}", f"{text} "] if len(text) == 1 else [text]
