"""From captions as they are drawn on screen to the words that were said, each once."""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from videoloop.media.cues import Cue

# Only tags that subtitles use are markup, so that "x<y and y>z" and "List<int>" survive.
_TAG = re.compile(
    r"</?(?:[biusc]|em|strong|ruby)(?:\.[^<>\s]*)?\s*>"
    r"|</?(?:font|span|lang|v)\b[^<>]{0,200}>"
    r"|<r[tp]>[^<]*(?:</r[tp]>)?"
    r"|<[\d:]+[.,]\d+>"
    r"|\{\\[^{}]*\}|\{/?[biu]\}"
    r"|\x1b\[[\d;]*m",
    re.IGNORECASE,
)
_VOICE = re.compile(r"<v(?:\.[^<>\s]*)?\s([^<>]{1,200})>")
_LINE_BREAK = re.compile(r"<br\s*/?>|<BR\s*/?>|\\N|\n")
_ENTITY = re.compile(r"&#?\w{1,10};")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\u202a-\u202e\ufeff\ud800-\udfff]")
_TOUCHING_SECONDS = 0.1


@dataclass(frozen=True)
class Caption:
    """Plain lines of text and the time for which they are shown."""

    start: float
    end: float
    lines: tuple[str, ...]


def plain_lines(marked_up: str) -> tuple[str, ...]:
    text = _TAG.sub("", _VOICE.sub(r"\1: ", marked_up)).replace(r"\h", " ")
    lines = (_ENTITY.sub(lambda entity: html.unescape(entity[0]), line) for line in _LINE_BREAK.split(text))
    return tuple(filter(None, map(_one_line, lines)))


def _one_line(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def spoken_cues(captions: Iterable[Caption]) -> tuple[Cue, ...]:
    # Styled subtitles draw one caption several times over, for its outline and its shadow.
    ordered = sorted(dict.fromkeys(captions), key=lambda caption: caption.start)
    carried = [0, *(_carried_lines(before, after) for before, after in pairwise(ordered))]
    rolling = _is_rolling(ordered, carried)
    return tuple(
        Cue(round(max(caption.start, 0.0), 3), round(caption.end, 3), text)
        for caption, count in zip(ordered, carried, strict=False)
        if caption.end >= 0 and (text := " ".join(caption.lines[count if rolling else 0 :]))
    )


def _carried_lines(before: Caption, after: Caption) -> int:
    """How many lines at the top of a caption have only scrolled up from the one before."""
    if after.start - before.end > _TOUCHING_SECONDS:
        return 0
    # The bottom line of several is new, even when it says the same again.
    most = len(after.lines) if _is_flash(after) else max(len(after.lines) - 1, 1)
    counts = range(min(most, len(after.lines), 4), 0, -1)
    return next((count for count in counts if before.lines[-count:] == after.lines[:count]), 0)


def _is_rolling(captions: Sequence[Caption], carried: Sequence[int]) -> bool:
    """Rolling captions carry lines over as a rule. In any other file a repeat was really said twice."""
    scrolled = [
        count > 0
        for caption, count in zip(captions[1:], carried[1:], strict=True)
        if len(caption.lines) > 1 or (_is_flash(caption) and caption.lines)
    ]
    return sum(scrolled) >= max(2, len(scrolled) / 2)


def _is_flash(caption: Caption) -> bool:
    """Too brief to read: YouTube shows such a caption while a line scrolls."""
    return caption.end - caption.start < 0.05
