"""Sees past what people add to a transcript as they correct it: bullets, emphasis, headings and notes."""

import re
from collections.abc import Sequence

from videoloop.media.subtitles.captions import Reading
from videoloop.media.subtitles.speakers import SENTENCE_END, could_name, leading_label, without_emphasis

_BULLETS = r"[^\S\n]*(?:(?:[-+•◦▪●○■·‣–—☐]|[*>#]+(?=\s)|\d+[.)]|\[[ xX]\])[^\S\n]*){0,3}"
_BEFORE_TIMES = re.compile(rf"^{_BULLETS}(?=[*_`\\]*[\[(]? ?\d+:\d\d)(?P<line>.*)", re.MULTILINE)
_OTHER_BRACKETS = re.compile(r"^(?:\\\[|\()([\d:]+ ?[-–—] ?[\d:]+)(?:\\?\]|\))")
_LISTED_BLOCK = re.compile(r"^[^\S\n]*([-*+•◦▪●·])[^\S\n]+\d+:[\d:.,]+ ?-->", re.MULTILINE)
_MARKED_HEADING = re.compile(r"#{2,}.*|([-=*_~—])\1{2,}.*|(\*\*|__|==).*\2:?|<!--.*-->")
_SENTENCE_APART = re.compile(r"\n\n[^\W\d_].*[.,?!。？！]$", re.MULTILINE)
_LONGEST_HEADING, _SURELY_A_HEADING = 10, 2
"""Words."""


def without_list_marks(text: str) -> str:
    """Only from the lines that start with a time."""
    return _BEFORE_TIMES.sub(
        lambda found: _OTHER_BRACKETS.sub(r"[\1]", without_emphasis(found["line"])), text
    )


def without_block_bullets(text: str) -> str:
    """For SRT or WebVTT that was made into a list, line by line."""
    listed = _LISTED_BLOCK.search(text)
    return re.sub(rf"(?m)^[^\S\n]*{re.escape(listed[1])}(?:[^\S\n]+|$)", "", text) if listed else text


def spoken_lines(lines: Sequence[str], first_line: int, reading: Reading, *, is_wrapped: bool) -> list[str]:
    """The lines of a cue in plain text. What may be a note, or may have been said, is reported.

    In a file whose lines are wrapped, only a blank line or a mark sets a heading apart.
    """
    said: list[str] = []
    apart = in_note = False
    for number, line in enumerate(map(str.strip, lines)):
        if not line:
            apart, in_note = True, False
            continue
        closed = bool(said and SENTENCE_END.search(said[-1]))
        is_marked = line.startswith("# ") or _MARKED_HEADING.fullmatch(line)
        is_title = (apart or (closed and not is_wrapped)) and _is_title(lines, number)
        is_sure = is_marked or (is_title and (apart or len(line.split()) <= _SURELY_A_HEADING))
        if in_note or (said and is_sure):
            if not (in_note or is_marked):
                reading.faults.append(_guessed_heading(line))
            continue
        if in_note := closed and (is_title or (apart and not _names_speaker(line))):
            reading.faults.append(
                f"line {first_line + number} has {line[:60]!r} without a time such as [1:02-1:04]"
            )
        else:
            said.append(line)
            apart = False
    return said


def has_spaced_captions(text: str) -> bool:
    """Whether blank lines stand inside an SRT or WebVTT file's captions, and so set no heading apart."""
    return len(_SENTENCE_APART.findall(text)) > 1


def without_headings(lines: Sequence[str], reading: Reading, *, is_spaced: bool) -> list[str]:
    """The lines of an SRT or WebVTT caption. Some files have `#` for singing."""
    said: list[str] = []
    apart = False
    for at, line in enumerate(lines):
        text = line.strip()
        if not text:
            apart = bool(said and lines[0].strip())
            continue
        closed = bool(said and not is_spaced and re.search(r"\W$", said[-1].strip()))
        is_sung = text.endswith(" #") or "".join(said).startswith("#")
        is_marked = _MARKED_HEADING.fullmatch(text) or (text.startswith("# ") and not is_sung)
        is_heading = (
            is_marked or (closed and _is_title(lines, at)) if apart else said and text.startswith("## ")
        )
        if not is_heading:
            said.append(line)
            apart = False
        elif not is_marked:
            reading.faults.append(_guessed_heading(text))
    return said


def _guessed_heading(line: str) -> str:
    return f"{line!r} looks like a heading. If it was said, end it with a full stop"


def _is_title(lines: Sequence[str], at: int) -> bool:
    """A few words without a full stop, which the next line does not go on with."""
    line, following = lines[at].strip(), "".join(lines[at + 1 : at + 2]).strip()
    if following and not _MARKED_HEADING.fullmatch(following):
        return False
    is_short = len(line.split()) <= _LONGEST_HEADING and len(line) <= 80
    is_finished = re.search(r"[.,?!。，？！…♪>][\"'”’」]*$", line)
    opens = re.match(r"\[?(?:\d+[.)] )?([^\W_])", line)
    return bool(
        is_short and opens and not opens[1].islower() and not is_finished and not _names_speaker(line)
    )


def _names_speaker(line: str) -> bool:
    label = leading_label(line, "")
    return bool(
        label and label.has_colon and label.words and could_name(label.name) and SENTENCE_END.search(line)
    )
