"""A caption as it is drawn on screen, and its text without the markup."""

import html
import re
import unicodedata
from dataclasses import dataclass, field, replace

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
_VOICE = re.compile(r"<v(?:\.[^<>\s]*)?\s([^<>]{1,200})>")
_LINE_BREAK = re.compile(r"<br\s*/?>|<BR\s*/?>|\[br\]|\\N|\n")
_ENTITY = re.compile(r"&#?\w{1,10};")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\u202a-\u202e\ufeff\ud800-\udfff]")


@dataclass(frozen=True)
class Caption:
    """Plain lines of text and the time for which they are shown."""

    start: float
    end: float
    lines: tuple[str, ...]
    markup: str = field(compare=False)
    """The text as the file has it, which shows where a highlight is."""
    speaker: str | None = field(default=None, compare=False)

    @classmethod
    def of(cls, start: float, end: float, marked_up: str) -> "Caption":
        voices = {_name(html.unescape(voice)) for voice in _VOICE.findall(marked_up)}
        speaker = voices.pop() if len(voices) == 1 else None
        return cls(start, end, plain_lines(marked_up), marked_up.strip(), speaker)

    def said_by(self, speaker: str) -> "Caption":
        if not ((name := _name(speaker)) and self.lines):
            return self
        first = self.lines[0] if self.lines[0].startswith(f"{name}:") else f"{name}: {self.lines[0]}"
        return replace(self, lines=(first, *self.lines[1:]), speaker=name)


def plain_lines(marked_up: str) -> tuple[str, ...]:
    text = _TAG.sub("", _VOICE.sub(lambda voice: _prefix(voice[1]), marked_up)).replace(r"\h", " ")
    lines = (_ENTITY.sub(lambda entity: html.unescape(entity[0]), line) for line in _LINE_BREAK.split(text))
    return tuple(filter(None, map(_one_line, lines)))


def _prefix(speaker: str) -> str:
    return f" {name}: " if (name := _name(speaker)) else " "


def _name(speaker: str) -> str | None:
    """Tools write "-", ">>" or "?" for a speaker whom they cannot name."""
    name = _one_line(speaker).removesuffix(":")
    return name if any(map(str.isalnum, html.unescape(name))) else None


def _one_line(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())
