"""Reads transcripts in plain text: ours, Whisper's log, and those of video editors and note takers."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from videoloop.media.subtitles.captions import Caption, Malformed, Reading, time_range
from videoloop.media.subtitles.edits import spoken_lines, without_list_marks
from videoloop.media.subtitles.speakers import looks_like_name

# Our plain text, what Whisper and whisper.cpp print as they work, and LRC, which gives no end.
_BRACKETED = re.compile(
    r"^(?:[^\S\n]|\x1b\[[\d;]*m)*\[ ?(?P<start>\d+:[^]\s–—-]+)"
    r"(?: *(?:--?>|(?P<dash>[-–—])) *(?P<end>[^]\s]+))? ?\](?P<text>.*)",
    re.MULTILINE,
)
_MEANT_AS_TIME = re.compile(r"\s*(?:\[ ?\d+[:.;]\d|\d+:[-\d:]+\])")

_CLOCK = r"\d{1,3}(?::\d\d){1,2}(?:[.,]\d+)?"
_TIMES = rf"[\[(]?(?P<start>{_CLOCK})(?:(?: *(?:--?>|[-–—,]) *|[ \t]+)(?P<end>{_CLOCK}))?[\])]?"
_TIMES_FIRST = re.compile(rf"\s*{_TIMES}(?:[\s:,|–—-]*\s(?P<rest>.*)|:?)")
_NAME_FIRST = re.compile(
    rf"\s*(?P<name>[^\s:][^:]{{0,59}}?)[ \t:|•·–—-]+{_TIMES}(?:(?<=[\])]):?(?P<rest>.*)|:?\s*)"
)
_BROKEN_END = re.compile(r".*-->|\d+:\w+[:;]\S*$")
_TIMECODE = re.compile(r"(?<![\d:])(\d\d)[:;](\d\d)[:;](\d\d)[:;](\d\d)(?![\d:])")
_TIMECODE_LINE = re.compile(f"{_TIMECODE.pattern}.*")
_OPENS_WITH_CLOCK = re.compile(r"^\[?\d+(?::\d\d){1,2}(?![\d:;])", re.MULTILINE)
_FRAME_RATES = (25, 30, 50, 60, 100)
_LATEST_FIRST_TURN = 900
"""Seconds. A log whose first turn is later than this gives the time of day."""


def with_clock_times(text: str) -> str:
    """An editor's timecodes count frames at a rate that is not stated, so it is the lowest that fits."""
    codes = [tuple(map(int, code)) for code in _TIMECODE.findall(text)]
    if not codes or re.search(r"^\d+:\d\d:\d\d:(?!\d\d\b)", text, re.MULTILINE):  # That is TMP.
        return text
    if len(_OPENS_WITH_CLOCK.findall(text)) >= len(_TIMECODE_LINE.findall(text)):  # Somebody said them.
        return text
    rate = next(rate for rate in _FRAME_RATES if rate > max(code[3] for code in codes))
    # A timeline commonly starts at hour 1 or hour 10.
    first_hour = min(codes)[0] if min(codes)[0] in (1, 10) else 0

    def clock(code: re.Match[str]) -> str:
        return f"{int(code[1]) - first_hour}:{code[2]}:{code[3]}.{int(code[4]) * 1000 // rate:03}"

    return _TIMECODE.sub(clock, text)


def is_timed_text(opening: str) -> bool:
    """Whether a text file starts as a transcript does. Notes, chats and chapters put a start first."""
    text = without_list_marks(opening)
    if (match := _BRACKETED.search(text)) and match["end"]:
        return True
    lines = with_clock_times(text).split("\n")
    turns = _read_turns("\n".join(lines)).captions
    names = [turn.speaker for turn in turns if turn.speaker]
    if not names or turns[0].start > _LATEST_FIRST_TURN:
        return False
    heads = [head for _, head in _turn_heads(lines)]
    if _TIMECODE.search(text) and all(head["end"] for head in heads):
        return True
    return heads[0].re is _NAME_FIRST and len(set(names)) <= len(names) * 2 / 3  # Speakers come back.


def read_document(text: str) -> Reading:
    """It has no captions if the text is of another kind."""
    text = without_list_marks(text)
    turns = _read_turns(text)
    is_named = 2 * sum(bool(caption.speaker) for caption in turns.captions) > len(turns.captions)
    return _read_bracketed(text) if _BRACKETED.search(text) and not is_named else turns


def _read_bracketed(text: str) -> Reading:
    """In our plain text, a line without a time was wrapped by an editor. Elsewhere it is a log or a tag."""
    reading, lines = Reading(), text.split("\n")
    heads = [at for at, line in enumerate(lines) if _BRACKETED.match(line) or _MEANT_AS_TIME.match(line)]
    is_wrapped = any(line[:1].islower() for at in heads for line in lines[at + 1 : at + 2])
    for at, following in pairwise([*heads, len(lines)]):
        with reading.one_caption():
            if not (match := _BRACKETED.match(lines[at])):
                raise _bad_times(lines, at)
            is_whole = match["dash"] or not match["text"].strip()
            cue = [match["text"], *(lines[at + 1 : following] if is_whole else ())]
            said = spoken_lines(cue, at + 1, reading, is_wrapped=is_wrapped)
            reading.captions.append(
                Caption.of(*time_range(match["start"], match["end"], f"line {at + 1}"), "\n".join(said))
            )
    return reading


def _read_turns(text: str) -> Reading:
    """Each turn has its time on its first line, and may have a name beside that or under it."""
    lines = text.split("\n")
    heads = _turn_heads(lines)
    ends = [*(at for at, _ in heads[1:]), len(lines)]
    turns = [
        list(
            filter(str.strip, [head.groupdict().get("name") or "", head["rest"] or "", *lines[at + 1 : end]])
        )
        for (at, head), end in zip(heads, ends, strict=False)
    ]
    named = [len(turn) > 1 and _is_name(turn[0]) for turn in turns]
    has_names = sum(named) >= 0.8 * sum(map(bool, turns))
    reading = Reading()
    for (at, head), turn, is_named in zip(heads, turns, named, strict=True):
        speaker = turn.pop(0) if head.re is _NAME_FIRST or (has_names and is_named) else ""
        with reading.one_caption():
            if _BROKEN_END.match(head["rest"] or ""):
                raise _bad_times(lines, at)
            times = time_range(head["start"], head["end"], f"line {at + 1}")
            reading.captions += [Caption.of(*times, "\n".join(turn)).said_by(speaker)] * bool(turn)
    return reading


def _bad_times(lines: Sequence[str], at: int) -> Malformed:
    return Malformed(f"line {at + 1} has {lines[at].strip()[:60]!r} where times such as [1:02-1:04] belong")


def _turn_heads(lines: Sequence[str]) -> list[tuple[int, re.Match[str]]]:
    return max(list(_heads(lines, _TIMES_FIRST)), list(_heads(lines, _NAME_FIRST)), key=len)


def _heads(lines: Sequence[str], form: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
    for at, line in enumerate(lines):
        if (
            ":" in line
            and (head := form.fullmatch(line))
            and (form is _TIMES_FIRST or _is_name(head["name"]))
        ):
            yield at, head


def _is_name(text: str) -> bool:
    return looks_like_name(text.strip()) and not re.search(r"[a-z]{3}[.!]$|[,。！？]$|: ", text.strip())
