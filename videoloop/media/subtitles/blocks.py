"""Reads SRT, WebVTT and SBV, in which a line of times stands above each caption.

pysubs2 would read cue names and notes as speech, and pass over broken times.
"""

import re
from dataclasses import replace

from videoloop.media.subtitles.captions import Caption, Reading, time_range, to_seconds
from videoloop.media.subtitles.edits import has_spaced_captions, without_headings
from videoloop.utils.text import CLOCK

_TIMING = re.compile(r"\s*(?:\d+\s+)?(\S+?)\s*(?:-{1,3} ?>|[–—]>|→)\s*([-\d:.,]+)(?:\s.*)?")
_SBV_TIMING = re.compile(r"\s*(\d[\d:]+\.\d+) ?, ?(\d[\d:]+\.\d+)\s*")
_MEANT_AS_TIMING = re.compile(
    r"\s*-?\d+:\d.{0,30}-->|\s*\d+:\d+:\d+[.,]\d+(?:\W*$|\W+\d+:\d+:|,\S+\s*$)|.{0,30}-->\s*\d+:\d"
    r"|\S{1,15},\d+:\d\d:\d\d\.\d+\s*$"
)
_ASIDE = re.compile(r"\n\n(?:NOTE|STYLE|REGION)(?=\s|\Z)(?s:.*?)(?=\n\n|\Z)")
# The header can follow a segment's last word directly, where that segment had no final line break.
_HEADER = re.compile(r"((?:^[^\S\n]*WEBVTT.*|(?<=\S)WEBVTT$)(?:\n(?!.*-->)[\w-]+[:=].*)*)", re.MULTILINE)
_MPEG_CLOCK, _MPEG_WRAP = 90_000, 2**33 / 90_000


def read_blocks(text: str) -> Reading:
    reading = Reading()
    _read_segment(text, 1, reading, webvtt=False)
    return reading


def read_webvtt(text: str) -> Reading:
    """One file, or the segments of an HLS stream joined end to end, each with a header of its own."""
    before, *parts = _HEADER.split(text)
    reading, line, origin = Reading(), 1 + before.count("\n"), None
    for header, body in zip(parts[::2], parts[1::2], strict=True):
        segment = Reading(faults=reading.faults)
        line += header.count("\n")
        spoken = _ASIDE.sub(lambda aside: "\n" * aside[0].count("\n"), body)
        _read_segment(spoken, line, segment, webvtt=True)
        line += body.count("\n")
        shift = 0.0
        if (zero := _stream_time(header)) is not None:
            origin = zero if origin is None else origin
            shift = (zero - origin + _MPEG_WRAP / 2) % _MPEG_WRAP - _MPEG_WRAP / 2
        _join(
            reading.captions, [replace(c, start=c.start + shift, end=c.end + shift) for c in segment.captions]
        )
    return reading


def _stream_time(header: str) -> float | None:
    """Where the segment's zero lies on the clock of the stream."""
    ticks = re.search(r"MPEGTS:(\d{1,20})", header)
    local = re.search(rf"LOCAL:({CLOCK.pattern})", header)
    return int(ticks[1]) / _MPEG_CLOCK - to_seconds(local[1], "a header") if ticks and local else None


def _join(captions: list[Caption], segment: list[Caption]) -> None:
    """A caption that spans two segments is in both, whole or cut at the border."""
    if captions and segment:
        last, first = captions[-1], segment[0]
        if last.lines == first.lines and last.start <= first.start <= last.end + 0.002:
            segment[0] = replace(captions.pop(), end=max(last.end, first.end))
    captions += segment


def _read_segment(text: str, first_line: int, reading: Reading, *, webvtt: bool) -> None:
    lines = text.split("\n")
    heads = [index for index in range(len(lines)) if _is_head(lines, index)]
    if not heads:
        return
    numbered = "".join(lines[: heads[0]]).rstrip()[-1:].isdigit() and not webvtt
    is_spaced = has_spaced_captions(text)
    for index, following in zip(heads, [*heads[1:], None], strict=True):
        where = f"line {first_line + index}"
        if not (times := _times(lines[index])):
            reading.faults.append(
                f"{where} has {lines[index].strip()[:60]!r} where a time range such as "
                "00:01:02,500 --> 00:01:04,000 belongs"
            )
            continue
        body = lines[index + 1 : following]
        if following is not None:
            body = _without_next_label(body, numbered=numbered, named=webvtt)
        said = "\n".join(without_headings(body, reading, is_spaced=is_spaced))
        reading.captions.append(Caption.of(*time_range(*times, where), said))


def _times(line: str) -> tuple[str, str] | None:
    match = _TIMING.fullmatch(line[:200]) or _SBV_TIMING.fullmatch(line[:200])
    return (match[1], match[2]) if match and all(map(CLOCK.fullmatch, match.groups())) else None


def _is_head(lines: list[str], index: int) -> bool:
    """Whether the line gives a caption's times, or was meant to."""
    line = lines[index]
    if _times(line) or _MEANT_AS_TIMING.match(line[:200]):
        return True
    under_number = index > 0 and lines[index - 1].strip().isdigit()
    return "-->" in line and under_number and (index < 2 or not lines[index - 2].strip())


def _without_next_label(body: list[str], *, numbered: bool, named: bool) -> list[str]:
    """Drops the number or name that stands above the next caption's times."""
    written = [index for index, line in enumerate(body) if line.strip()]
    if not written:
        return []
    last = written[-1]
    opens_block = last == len(body) - 1 and last > 0 and not body[last - 1].strip()
    is_number = body[last].strip().isdigit()
    return body[:last] if (named and opens_block) or (is_number and (numbered or opens_block)) else body
