"""What one cell means. Where it could mean two things, it is refused with both."""

import ast
import json
import math
import re
import unicodedata
import warnings
from typing import Any

from videoloop.errors import InputError
from videoloop.evaluation.datasets.reading import quoted
from videoloop.utils.text import Span, clock_seconds

MAX_CELL_CHARACTERS = 100_000

_PLACEHOLDERS = ("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "[]")
_DEBRIS = re.compile(r"\x1b\[[\d;]*m|[\x00\u200b]")
_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_IN_UNITS = re.compile(r"(?:(\d{1,2}) ?h ?)?(?:(\d{1,4}) ?m(?:in)? ?)?(?:([\d.,]+) ?s(?:ecs?|econds?)?)?")
_RANGE = re.compile(r"(?<=\S) ?(?:-->|->|[-–—→~]|\bto\b|\.\.) ?")


def text_of(cell: Any, column: str) -> str:
    if isinstance(cell, list | dict | bytes):
        raise InputError(f"The {column} should be one value, not {quoted(cell)}.")
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if len(text := str(cell)) > MAX_CELL_CHARACTERS:
        raise InputError(f"The {column} is over {MAX_CELL_CHARACTERS:,} characters.")
    return unicodedata.normalize("NFC", _DEBRIS.sub("", text)).replace("\xa0", " ").strip()


def id_of(cell: Any) -> str:
    """A column of whole numbers often comes back from a table as 1.0, 2.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", text_of(cell, "id"))


def is_blank(cell: Any) -> bool:
    """For columns in which `N/A` and the like cannot be a value."""
    return cell in ([], {}) or str(cell).strip().casefold() in _PLACEHOLDERS


def structure_in(cell: Any, column: str) -> Any:
    """A list or an object that was written into a cell by JSON, Python or NumPy. Anything else stays."""
    if not isinstance(cell, str) or not (text := text_of(cell, column)).startswith(("[", "{")):
        return cell
    try:
        return json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        if not re.fullmatch(rf"\[\s*(?:(?:{_STRING})[\s,]*)+\]", text):
            return cell
    try:
        # One at a time: NumPy puts no commas between them, and Python would join them into one.
        with warnings.catch_warnings(action="ignore"):
            return [ast.literal_eval(string) for string in re.findall(_STRING, text)]
    except (SyntaxError, ValueError):
        return cell


def items_of(cell: Any, column: str, separators: str) -> list[str]:
    if is_blank(cell):
        return []
    if not isinstance(items := structure_in(cell, column), list):
        items = re.split(f"[\n{separators}]", text_of(items, column))
    return [text for item in items if (text := text_of(item, column))]


def number_of(cell: Any, column: str) -> float:
    text = unicodedata.normalize("NFKC", text_of(cell, column)).replace("−", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        readings = f"{text.replace(',', '')} or {text.replace(',', '.')}0"
        raise InputError(f"The {column} {quoted(text)} could be {readings}. Write the one that you mean.")
    plain = text.replace(",", ".")
    if not re.fullmatch(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", plain) or math.isinf(float(plain)):
        raise InputError(f"The {column} {quoted(text)} is not a number such as 0.25 or 1200.")
    return float(plain)


def refuse_grouping_points(*cells: Any) -> None:
    """For sheets with semicolons, which come from places where 1.234 is over a thousand."""
    for cell in cells:
        if found := re.search(r"(?<![\d:.,])[1-9]\d{0,2}\.\d{3}(?![\d,])", str(cell)):
            raise InputError(
                f"In a sheet with semicolons, {found[0]} could be {found[0].replace('.', '')} or "
                f"{found[0]}0. Write the one that you mean."
            )


def seconds_of(cell: Any) -> float:
    if not (text := unicodedata.normalize("NFKC", text_of(cell, "time"))):
        raise InputError("Its span needs both a start and an end.")
    if re.fullmatch(r"(2[4-9]|[3-9]\d):\d\d:00", text):
        raise InputError(
            f"The time {quoted(text)} looks like minutes and seconds that a spreadsheet took for hours. "
            f"Write 0:{text[:-3]}, or seconds."
        )
    # 1:5 may be what a spreadsheet left of 1:50.
    if (time := clock_seconds(text)) is not None and not re.search(r"^-|:\d([.,]|$)", text):
        return time
    if parts := _IN_UNITS.fullmatch(text.lower()):
        hours, minutes, seconds = parts.groups("0")
        return int(hours) * 3600 + int(minutes) * 60 + number_of(seconds, "time")
    if not re.fullmatch(r"\+?[\d.,]+([eE][-+]?\d+)?", text):
        raise InputError(f"{quoted(text)} is not a time such as 75, 1:15 or 0:01:15.5.")
    return number_of(text, "time")


def spans_of(cell: Any, *, nested: bool = False) -> tuple[Span, ...]:
    match None if is_blank(cell) else structure_in(cell, "span"):
        case None:
            return ()
        case {"start": start, "end": end}:
            return (span_between(start, end),)
        case [start, end] if not (_is_whole_span(start) or _is_whole_span(end)):
            return (span_between(start, end),)
        case [*several] if not nested and all(map(_is_whole_span, several)):
            return tuple(span for one in several for span in spans_of(one, nested=True))
        case list() | dict():
            raise InputError(f"The span {quoted(cell)} is not a pair such as [65, 80], or a list of pairs.")
    return _typed_spans(text_of(cell, "span"))


def span_between(start: Any, end: Any) -> Span:
    first, last = seconds_of(start), seconds_of(end)
    if last < first:
        raise InputError(f"The span from {start} to {end} ends before it starts.")
    return first, last


def _is_whole_span(item: Any) -> bool:
    return isinstance(item, list | dict) or bool(re.search(r"[\ds] ?([-–—→~]|to)", str(item)))


def _typed_spans(text: str) -> tuple[Span, ...]:
    """`1:05-1:20; 2:00-2:10`, `65, 80` or a single moment."""
    pieces = [piece for piece in map(str.strip, re.split(r"[;|\n]|,\s", text.strip("[]()"))) if piece]
    ends = [_RANGE.split(" ".join(piece.split())) for piece in pieces]
    if all(len(pair) == 2 for pair in ends):
        return tuple(span_between(*pair) for pair in ends)
    if all(len(pair) == 1 for pair in ends):
        if len(pieces) == 2:
            return (span_between(*pieces),)
        if len(pieces) == 1 and not re.fullmatch(r"\d+,\d+", pieces[0]):
            return (span_between(pieces[0], pieces[0]),)
    raise InputError(f"The span {quoted(text)} is unclear. Write it as 65-80, or as 1:05-1:20; 2:00-2:10.")
