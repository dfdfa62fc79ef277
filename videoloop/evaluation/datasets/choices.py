"""A user's options and right answer, however they were laid out."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from videoloop.errors import InputError
from videoloop.evaluation.datasets.cells import is_blank, structure_in, text_of
from videoloop.evaluation.datasets.reading import quoted
from videoloop.utils.text import one_line, option_letter

_OPTION_COLUMN = re.compile(r"(?:(?:answer_)?(?:option|choice)|opt|answer)_?([a-z]|\d{1,2})|([a-z])")
_LETTER = re.compile(r"(?:option |choice )?\(?([a-z]{1,2})(?:(?:[.):]+| [-–]) ?(.*))?", re.IGNORECASE)
_BEFORE_INITIAL = re.compile(r"[,;]\s+(?=[A-Z]\. )")
PLACEHOLDERS = ("n/a", "#n/a", "nan", "null", "-")
"""What a sheet may have in place of an empty cell, though each can be a real option too."""


def option_columns(columns: Sequence[str]) -> list[str]:
    """A, B, C or option_1, option_2 and the like, in their own order."""
    labelled = [
        (match[1] or match[2], name)
        for name in columns
        if not name.endswith(("options", "choices", "answers", "opts"))
        and (match := _OPTION_COLUMN.fullmatch(name))
    ]
    ranked = sorted(
        (int(label) if label.isdigit() else ord(label) - ord("a"), name) for label, name in labelled
    )
    # A column named x or n, far from A and B, is something else.
    ranked = [(rank, name) for rank, name in ranked if len(name) > 1 or rank <= len(ranked)]
    if len(ranked) < 2:
        return []
    first = 1 if ranked[0][1].endswith("1") else 0
    if [rank for rank, _ in ranked] != list(range(first, first + len(ranked))):
        raise InputError(f"The option columns {', '.join(name for _, name in ranked)} skip or repeat one.")
    return [name for _, name in ranked]


def options_of(cell: Any, spread: Sequence[Any]) -> list[str]:
    """From one cell, or from a cell each."""
    options = _filled([text_of(option, "option") for option in spread])
    if not is_blank(cell):
        if options:
            raise InputError("It has options both in one cell and in a column each. Keep one kind.")
        options = [text_of(option, "option") for option in _listed(structure_in(cell, "options"))]
    if len(options) == 1:
        raise InputError(f"It has one option, {quoted(options[0])}. Put | between options.")
    return options


def _filled(cells: Sequence[str]) -> list[str]:
    """A placeholder is an option, unless it follows an empty cell or is all that the row holds."""
    options, unpadded = without_padding(cells), without_padding(cells, PLACEHOLDERS)
    is_alone = not unpadded and len(set(map(str.casefold, options))) == 1
    return unpadded if is_alone or "" in options else options


def without_padding(options: Sequence[str], padding: Sequence[str] = ()) -> list[str]:
    """Without the cells at the end that are empty, or hold what the file's format pads with."""
    kept = list(options)
    while kept and kept[-1].casefold() in ("", *padding):
        kept.pop()
    return kept


def unlabelled(options: Sequence[str]) -> list[str]:
    """The words after `A.`, `(b)` or `C:`, if every option begins with its own letter."""
    labelled = [
        re.fullmatch(rf"\(?{option_letter(index)}[.):] (.+)", option, re.IGNORECASE)
        for index, option in enumerate(options)
    ]
    return [match[1] for match in labelled if match] if all(labelled) else list(options)


def _listed(cell: Any) -> Sequence[Any]:
    if isinstance(cell, list):
        return cell
    if isinstance(cell, Mapping):
        by_letter = {key.strip(" .)").upper(): option for key, option in cell.items()}
        letters = [option_letter(index) for index in range(len(cell))]
        if set(by_letter) != set(letters):
            raise InputError("The options should be a list, or an object with the keys A, B and so on.")
        return [by_letter[letter] for letter in letters]
    return _parted(text_of(cell, "options"))


def _parted(text: str) -> list[str]:
    if text.startswith("[") and text.endswith("]") and "|" not in text:
        raise InputError(f'The options {quoted(text)} are not a list such as ["Red", "Green"].')
    for separator in "\n|":
        if separator in text:
            return [option for option in text.split(separator) if option.strip()]
    if len(lettered := _lettered(text)) > 1:
        # Where punctuation parts them too, the letters may be initials: `A. Lincoln, B. Franklin`.
        named = [option.strip(" ,;") for option in _BEFORE_INITIAL.split(text)]
        return named if len(named) >= len(lettered) else lettered
    if ";" in text:
        return text.removesuffix(";").split(";")
    # Commas and slashes occur inside options too, so they only part single words. N/A is one.
    for separator in (", ", " / ", ",", "/"):
        words = re.split(r"(?i)(?<!\bn)/|/(?!a\b)", text) if separator == "/" else text.split(separator)
        if len(words) > 1 and all(len(word.split()) == 1 for word in words):
            return [text] if len(separator) == 1 and re.search(rf"\d{separator}\d", text) else words
    return [text]


def _lettered(text: str) -> list[str]:
    """`A. Red B. Green`, on one line."""
    if not (first := re.match(r"(\(?)([Aa])([.):]) ", text)):
        return []
    options: list[str] = []
    rest = text[first.end() :]
    while True:
        label = f"{first[1]}{chr(ord(first[2]) + len(options) + 1)}{first[3]} "
        option, *after = re.split(rf"[\s,;]{re.escape(label)}", rest, maxsplit=1)
        options.append(option.strip(" ,;"))
        if not after:
            return options
        rest = after[0]


def could_be_position(answer: str, options: Sequence[str]) -> bool:
    return bool(re.fullmatch(r"\d{1,3}(\.0)?", answer)) and float(answer) <= len(options)


def letter_of(answer: str, options: Sequence[str], *, positions_possible: bool = False) -> str:
    """The answer is a letter, an option's text, or both."""
    answer = one_line(answer)
    letters = [option_letter(index) for index in range(len(options))]
    wordings = dict(zip(letters, zip(options, unlabelled(options), strict=True), strict=True))
    by_text = [letter for letter, texts in wordings.items() if answer in texts] or [
        letter for letter, texts in wordings.items() if _plain(answer) in map(_plain, texts)
    ]
    by_letter = []
    if (match := _LETTER.fullmatch(answer)) and (letter := match[1].upper()) in letters:
        agrees = not match[2] or _plain(match[2]) in map(_plain, wordings[letter])
        by_letter = [letter] if agrees else []
    readings = list(dict.fromkeys(by_letter + by_text))
    if could_be_position(answer, options) and (positions_possible or not readings):
        also = f"the text of option {readings[0]}, or " if readings else ""
        raise InputError(
            f"The answer {quoted(answer)} could be {also}a position counted from 0 or 1. Give the letter."
        )
    if not readings:
        raise InputError(
            f"The answer {quoted(answer)} is no option. Give one letter from A to {letters[-1]}, or its text."
        )
    if len(readings) > 1:
        example = quoted(f"{readings[0]}. {options[letters.index(readings[0])]}")
        raise InputError(
            f"The answer {quoted(answer)} could be option {' or '.join(readings[:4])}. "
            f"Give letter and text, as in {example}."
        )
    return readings[0]


def _plain(text: str) -> str:
    text = text.casefold().replace("’", "'").rstrip(". ")
    return text.rstrip("0").rstrip(".") if re.fullmatch(r"-?\d+\.\d+", text) else text
