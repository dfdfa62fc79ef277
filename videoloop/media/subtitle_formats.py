"""Reads SRT, WebVTT, ASS and JSON transcripts. The content decides the format, not the file's name."""

import json
import math
import re
from typing import Any

import pysubs2

from videoloop.media.captions import Caption, plain_lines

_CLOCK = re.compile(r"(-)?(?:(\d{1,4}):)?([0-5]?\d):([0-5]?\d)(?:[.,](\d+)|:(\d{3}))?")
_TIMING = re.compile(r"\s*(?:\d+\s+)?(\S+?)\s*(?:-{1,3} ?>|[–—]>|→)\s*([-\d:.,]+)(?:\s.*)?")
_MEANT_AS_TIMING = re.compile(
    r"\s*-?\d+:\d.{0,30}-->|\s*\d+:\d+:\d+[.,]\d+(?:\W*$|\W+\d+:\d+:)|.{0,30}-->\s*\d+:\d"
)
_WEBVTT_ASIDE = re.compile(r"\n\n(?:NOTE|STYLE|REGION)(?=\s|\Z)(?s:.*?)(?=\n\n|\Z)")
_ASS_EVENT = re.compile(r"^[ \t]*Dialogue: ?[^,\n]*,\s*-?\d+:.*", re.MULTILINE)


class Malformed(ValueError):
    """Says what is wrong and where, as a clause that follows the file's name."""


class NotSubtitles(Malformed):
    """The text is something else altogether."""

    def __init__(self) -> None:
        super().__init__("it is not SRT, WebVTT, ASS or a JSON transcript")


def parse_captions(text: str) -> list[Caption]:
    text = re.sub(r"\r*\n|\r", "\n", text.replace("\ufeff", "")).rstrip("\x00\x1a")
    if not text.strip():
        return []
    if re.match(r'\s*(\{\s*["}]|\[\s*[{\]])', text):
        return _parse_json(text)
    if _ASS_EVENT.search(text) or text.lstrip().startswith("[Script Info]"):
        return _parse_ass(text)
    return _parse_timed_blocks(text)


def ass_lines(marked_up: str) -> tuple[str, ...]:
    event = pysubs2.SSAEvent(text=marked_up)
    return () if event.is_drawing else plain_lines(event.plaintext)


def _parse_timed_blocks(text: str) -> list[Caption]:
    """SRT and WebVTT. pysubs2 would read cue names and notes as speech, and pass over broken times."""
    webvtt = text.lstrip().startswith("WEBVTT")
    if webvtt:
        text = _WEBVTT_ASIDE.sub(lambda aside: "\n" * aside[0].count("\n"), text)
    lines = text.split("\n")
    timings = [(index, span) for index, line in enumerate(lines) if (span := _timing(line, index + 1))]
    if not timings:
        if webvtt:
            return []
        raise NotSubtitles
    numbered = "".join(lines[: timings[0][0]]).rstrip()[-1:].isdigit() and not webvtt
    captions = []
    for (index, (start, end)), following in zip(timings, [i for i, _ in timings[1:]] + [None], strict=True):
        body = lines[index + 1 : following]
        if following is not None:
            body = _without_next_label(body, numbered=numbered, named=webvtt)
        captions.append(Caption(start, end, plain_lines("\n".join(body))))
    return captions


def _timing(line: str, number: int) -> tuple[float, float] | None:
    match = _TIMING.fullmatch(line[:200])
    if match and _CLOCK.fullmatch(match[1]) and _CLOCK.fullmatch(match[2]):
        return _span(match[1], match[2], f"line {number}")
    if _MEANT_AS_TIMING.match(line[:200]):
        raise Malformed(
            f"line {number} has {line.strip()[:60]!r} where a time range such as "
            "00:01:02,500 --> 00:01:04,000 belongs"
        )
    return None


def _without_next_label(body: list[str], *, numbered: bool, named: bool) -> list[str]:
    """Drops the number or name that stands above the next caption's times."""
    written = [index for index, line in enumerate(body) if line.strip()]
    if not written:
        return []
    last = written[-1]
    opens_block = last == len(body) - 1 and last > 0 and not body[last - 1].strip()
    is_number = body[last].strip().isdigit()
    return body[:last] if (named and opens_block) or (is_number and (numbered or opens_block)) else body


def _parse_ass(text: str) -> list[Caption]:
    """pysubs2 reads the events; it takes their fields to be in the usual order, as players do."""
    captions = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.lstrip().startswith("Dialogue:"):
            continue
        try:
            if line.count(",") < 9:
                raise ValueError
            (event,) = pysubs2.SSAFile.from_string(line, format_="ass")
        except ValueError:
            raise Malformed(f"line {number} is not a whole Dialogue event: {line.strip()[:60]!r}") from None
        start, end = _span(event.start / 1000, event.end / 1000, f"line {number}")
        captions.append(Caption(start, end, ass_lines(event.text)))
    return captions


def _parse_json(text: str) -> list[Caption]:
    """Whisper's segments, the chunks of its Hugging Face pipeline, and both LongVideoBench shapes."""
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Malformed(f"its JSON is broken ({error})") from None
    entries = document.get("segments", document.get("chunks")) if isinstance(document, dict) else document
    if not isinstance(entries, list) or (entries and not any(map(_json_fields, entries))):
        raise NotSubtitles
    captions: list[Caption] = []
    for number, entry in reversed(list(enumerate(entries, 1))):
        where = f"entry {number}"
        if (fields := _json_fields(entry)) is None:
            raise Malformed(f"{where} lacks its start, its end or its text")
        start, end, words = fields
        if end is None:
            start = _seconds(start, where)
            end = max(start, captions[-1].start) if captions else math.inf
        captions.append(Caption(*_span(start, end, where), plain_lines(words)))
    return captions[::-1]


def _json_fields(entry: Any) -> tuple[Any, Any, str] | None:
    match entry:
        case {"start": start, "end": end} | {"timestamp": [start, end]}:
            words = entry.get("text", entry.get("line"))
            return (start, end, words) if isinstance(words, str) else None
    return None


def _span(start: object, end: object, where: str) -> tuple[float, float]:
    first = _seconds(start, where)
    # A caption that ends before it starts still says when its words began.
    return first, math.inf if end is math.inf else max(first, _seconds(end, where))


def _seconds(value: object, where: str) -> float:
    if isinstance(value, str) and (clock := _CLOCK.fullmatch(value.strip())):
        sign, hours, minutes, seconds, fraction, milliseconds = clock.groups("")
        whole = int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)
        return float(f"{sign}{whole}.{fraction or milliseconds}")
    if re.fullmatch(r"-?\d{1,9}(\.\d+)?(e-\d+)?", str(value).strip()):
        return float(str(value))
    raise Malformed(f"{where} has {str(value)[:40]!r} where seconds or a time such as 00:01:02.500 belong")
