"""Small conventions shared by everything that writes for a model or a person."""

import json
import re
from collections.abc import Sequence
from typing import TypeVar

Span = tuple[float, float]
"""A start and an end, in seconds."""
Value = TypeVar("Value")

# Far past the end of any video, and small enough for any arithmetic or format.
LATEST_TIME = 10**9

CLOCK = re.compile(r"(-)?(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]?\d)(?:[.,](\d+)|:(\d{3}))?")
"""`7:13`, `90:00`, `1:07:13.5`, and as subtitles also write them, `01:07:13,500` and `01:07:13:500`."""


def seconds(value: float) -> str:
    """A time as models read and write it: `433`, `433.5`, `12.04`."""
    return f"{round(value, 2):.12g}"


def span(start: float, end: float | None = None) -> str:
    if end is None or seconds(end) == seconds(start):
        return f"{seconds(start)} s"
    return f"{seconds(start)}-{seconds(end)} s"


def clock(value: float) -> str:
    """A time as a player shows it: `7:13`, `1:07:13`."""
    minutes, second = divmod(int(value), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def clock_seconds(text: str) -> float | None:
    """None unless the text is a `CLOCK`."""
    if not (time := CLOCK.fullmatch(text.strip())):
        return None
    sign, hours, minutes, second, fraction, milliseconds = time.groups("")
    whole = int(hours or 0) * 3600 + int(minutes) * 60 + int(second)
    return float(f"{sign}{whole}.{fraction or milliseconds}")


def from_clock(given: object) -> object:
    """For a validator: a clock's seconds. Anything else is left as it is."""
    return time if isinstance(given, str) and (time := clock_seconds(given)) is not None else given


def clock_span(start: float, end: float, dash: str = "-") -> str:
    return dash.join(dict.fromkeys([clock(start), clock(end)]))


def one_line(text: str) -> str:
    """Without line breaks, text cannot pass for another entry or heading."""
    return " ".join(text.split())


def excerpt(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 1].rstrip() + "…"


def well_formed(value: Value) -> Value:
    """Without what a store cannot hold: half of a surrogate pair (any file), or NUL (Postgres)."""
    text = json.dumps(value, ensure_ascii=False)
    if r"\u0000" in text:  # An escaped backslash is matched too, so that it cannot start an escape.
        text = re.sub(r"(\\\\)|\\u0000", r"\1", text)
    cleaned: Value = json.loads(text.encode(errors="replace"))
    return cleaned


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def option_letter(index: int) -> str:
    """A to Z, then AA, AB and so on."""
    rest, last = divmod(index, 26)
    return (option_letter(rest - 1) if rest else "") + chr(ord("A") + last)


def without_letters(options: Sequence[str]) -> Sequence[str]:
    """For showing options after their letters. `A. Red`, `B. Green` then read just as they were given."""
    bare = [option.removeprefix(f"{option_letter(index)}. ") for index, option in enumerate(options)]
    return options if any(map(str.__eq__, bare, options)) else bare


def lettered(choice: str | None, answer: str) -> str:
    """An answer after its letter, unless it begins with that already."""
    return f"{choice}. {answer.removeprefix(f'{choice}. ')}" if choice else answer
