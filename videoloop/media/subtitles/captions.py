"""What the readers of all formats share: a caption without its markup, times, and a record of faults."""

import html
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from videoloop.utils.text import clock_seconds

# Only tags that subtitles use are markup, so that "x<y and y>z" and "List<int>" survive.
_TAG = re.compile(
    r"</?(?:[biusc]|em|strong|mark|ruby)(?:\.[^<>\s]*)?\s*>"
    r"|</?(?:font|span|lang|v)\b[^<>]{0,200}>|<[biu] +\w+=[^<>]{0,200}>"
    r"|<r[tp]>[^<]*(?:</r[tp]>)?"
    r"|<[\d:]+[.,]\d+>"
    r"|\{\\[^{}]*\}|\{/?[biu]\}"
    r"|\x1b\[[\d;]*m",
    re.IGNORECASE,
)
_VOICE = re.compile(r"<v(?:\.[^<>\s]*)?\s([^<>]{0,200})>")
_LINE_BREAK = re.compile(r"<br\s*/?>|<BR\s*/?>|\[br\]|\\N|\n")
_ENTITY = re.compile(r"&#?\w{1,10};")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\u202a-\u202e\ufeff\ud800-\udfff]")


class Line(NamedTuple):
    text: str
    voice: str | None = None
    """The name in a voice tag that opens the line. It is empty for a tag that names nobody."""


@dataclass(frozen=True)
class Caption:
    """Plain lines of text and the time for which they are shown."""

    start: float
    end: float
    lines: tuple[Line, ...]
    markup: str = field(compare=False)
    """The text as the file has it, which shows where a highlight is."""
    speaker: str | None = None
    """From a format that has a field for it, which holds for this caption alone."""

    @classmethod
    def of(cls, start: float, end: float, marked_up: str) -> "Caption":
        return cls(start, end, plain_lines(marked_up), marked_up.strip())

    def said_by(self, speaker: str) -> "Caption":
        return replace(self, speaker=_name(speaker))


def plain_lines(marked_up: str) -> tuple[Line, ...]:
    """Each voice tag starts a line."""
    before, *tagged = _VOICE.split(marked_up)
    lines = [Line(text) for text in _texts(before)]
    for voice, said in zip(tagged[::2], tagged[1::2], strict=True):
        name = _name(_unescaped(voice)) or ""
        lines += [Line(text, None if number else name) for number, text in enumerate(_texts(said))]
    return tuple(lines)


def _texts(marked_up: str) -> list[str]:
    lines = _LINE_BREAK.split(_TAG.sub("", marked_up).replace(r"\h", " "))
    return list(filter(None, (_one_line(_unescaped(line)) for line in lines)))


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _name(speaker: str) -> str | None:
    """Tools write "-", ">>" or "?" for a speaker whom they cannot name."""
    name = _one_line(speaker).removesuffix(":")
    return name if any(map(str.isalnum, html.unescape(name))) else None


def _one_line(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


class Malformed(ValueError):
    """Says what is wrong and where, as a clause that follows the file's name."""


class NotSubtitles(Malformed):
    """The text is something else altogether."""

    def __init__(self) -> None:
        super().__init__(
            "it is not in a known subtitle format, such as SRT, WebVTT, ASS, TTML or Whisper's JSON"
        )


@dataclass
class Reading:
    captions: list[Caption] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Why each caption that was left out could not be read."""

    @contextmanager
    def one_caption(self) -> Iterator[None]:
        """A fault inside costs only this caption."""
        try:
            yield
        except Malformed as fault:
            self.faults.append(str(fault))


def time_range(start: object, end: object, where: str) -> tuple[float, float]:
    """An `end` of None is open, which is infinite."""
    first = to_seconds(start, where)
    # A caption that ends before it starts still says when its words began.
    return first, math.inf if end is None else max(first, to_seconds(end, where))


def to_seconds(value: object, where: str) -> float:
    if (time := clock_seconds(str(value))) is not None:
        return time
    if re.fullmatch(r"-?\d{1,9}(\.\d+)?(e-\d+)?", str(value).strip()):
        return float(str(value))
    raise Malformed(f"{where} has {str(value)[:40]!r} where seconds or a time such as 00:01:02.500 belong")
