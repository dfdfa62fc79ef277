"""Reads subtitles and transcripts. The content decides the format, not the file's name."""

import re

import pysubs2
from pysubs2.exceptions import FormatAutodetectionError, UnknownFPSError

from videoloop.media.subtitles.blocks import read_blocks, read_webvtt
from videoloop.media.subtitles.captions import Caption, plain_lines
from videoloop.media.subtitles.documents import read_document, with_clock_times
from videoloop.media.subtitles.edits import without_block_bullets
from videoloop.media.subtitles.json_formats import read_json, read_table, table_delimiter
from videoloop.media.subtitles.reading import Malformed, NotSubtitles, Reading
from videoloop.media.subtitles.xml_formats import read_xml

_ASS_EVENT = re.compile(r"^[ \t]*Dialogue: ?[^,\n]*,\s*-?\d+:.*", re.MULTILINE)


def parse_captions(text: str) -> Reading:
    """Bad captions are left out, unless they are most of the file."""
    reading = _read(text)
    if len(reading.faults) > len(reading.captions):
        raise Malformed(reading.faults[0])
    return reading


def ass_caption(start: float, end: float, marked_up: str, name: str) -> Caption:
    event = pysubs2.SSAEvent(text=marked_up)
    lines = () if event.is_drawing else plain_lines(event.plaintext)
    return Caption(start, end, lines, marked_up).said_by(name)


def _read(text: str) -> Reading:
    text = without_block_bullets(text)
    if not (opening := text.lstrip()):
        return Reading()
    if opening.startswith("WEBVTT"):
        return read_webvtt(text)
    if re.match(r'\{\s*["}]|\[\s*[{\]]', opening):
        return read_json(text)
    if opening[:5].upper() == "<SAMI":
        return _read_with_pysubs2(text, "sami")
    if re.match(r"<[?!]|<(\w+:)?(tt|timedtext|transcript)\b", opening):
        return read_xml(text)
    if _ASS_EVENT.search(text) or opening.startswith("[Script Info]"):
        return _read_ass(text)
    if opening.startswith(("Scenarist_SCC", "File Format=MacCaption")):  # Codes, which would pass for text.
        raise NotSubtitles
    if delimiter := table_delimiter(opening):
        return read_table(with_clock_times(opening), delimiter)
    if (blocks := read_blocks(text)).captions:
        return blocks
    clocked = with_clock_times(text)
    readings = (read_blocks(clocked), read_document(clocked))
    found = [one for one in readings if one.captions] or [one for one in readings if one.faults]
    return found[0] if found else _read_with_pysubs2(text, None)


def _read_ass(text: str) -> Reading:
    """pysubs2 reads the events; it takes their fields to be in the usual order, as players do."""
    reading = Reading()
    for number, line in enumerate(text.split("\n"), 1):
        if not line.lstrip().startswith("Dialogue:"):
            continue
        try:
            if line.count(",") < 9:
                raise ValueError
            (event,) = pysubs2.SSAFile.from_string(line, format_="ass")
            reading.captions.append(_from_event(event))
        except ValueError:
            reading.faults.append(f"line {number} is not a whole Dialogue event: {line.strip()[:60]!r}")
    return reading


def _read_with_pysubs2(text: str, format_: str | None) -> Reading:
    """SAMI, MicroDVD, MPL2 and TMP."""
    try:
        events = pysubs2.SSAFile.from_string(text, format_=format_)
    except FormatAutodetectionError:
        raise NotSubtitles from None
    except UnknownFPSError:
        raise Malformed(
            "it counts frames, and has no first line such as {1}{1}25 to give their rate"
        ) from None
    except Exception as error:  # pysubs2 lets through whatever bad input happens to raise.
        raise Malformed(f"it is damaged ({type(error).__name__}: {error})") from None
    return Reading([_from_event(event) for event in events])


def _from_event(event: pysubs2.SSAEvent) -> Caption:
    return ass_caption(event.start / 1000, max(event.start, event.end) / 1000, event.text, event.name)
