"""Reads subtitles and transcripts, from a file or a video's track. The content decides the format."""

import re
from collections.abc import Iterator

import av
import pysubs2
from av.subtitles.stream import SubtitleStream
from av.subtitles.subtitle import AssSubtitle
from pydantic import TypeAdapter
from pysubs2.exceptions import FormatAutodetectionError, UnknownFPSError

from videoloop.errors import InputError
from videoloop.media.cues import Cue
from videoloop.media.subtitles.blocks import read_blocks, read_webvtt
from videoloop.media.subtitles.captions import Caption, Malformed, NotSubtitles, Reading, plain_lines
from videoloop.media.subtitles.documents import read_document, with_clock_times
from videoloop.media.subtitles.edits import without_block_bullets
from videoloop.media.subtitles.json_formats import read_json, read_table, table_delimiter
from videoloop.media.subtitles.spoken import spoken_cues
from videoloop.media.subtitles.xml_formats import read_xml
from videoloop.media.video.container import open_container
from videoloop.media.video.info import Track, Video

_ASS_EVENT = re.compile(r"^[ \t]*Dialogue: ?[^,\n]*,\s*-?\d+:.*", re.MULTILINE)

_CUES = TypeAdapter(tuple[Cue, ...])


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


def read_track(video: Video, track: Track) -> tuple[Cue, ...]:
    """Cached, because a track's captions lie scattered through the whole file."""

    def extract() -> bytes:
        number = video.subtitles.index(track)
        parts = [part for part in video.parts if number < len(part.subtitles)]
        captions = (caption for part in parts for caption in _captions(part, part.subtitles[number]))
        try:
            return _CUES.dump_json(spoken_cues(captions))
        except av.FFmpegError as error:
            raise InputError(
                f"Subtitle track {number + 1} of {video.path.name} is damaged. "
                "Choose another track, or give a subtitle file."
            ) from error

    return _CUES.validate_json(video.cache.remember(f"subtitles-{track.stream}-v5.json", extract))


def _captions(video: Video, track: Track) -> Iterator[Caption]:
    with open_container(video.path, video.span) as container:
        stream = container.streams[track.stream]
        assert isinstance(stream, SubtitleStream)
        for packet in container.demux(stream):
            if packet.pts is None or not packet.size:
                continue
            start = float(packet.pts * packet.time_base) - video.origin
            end = start + float((packet.duration or 0) * packet.time_base)
            if track.codec == "webvtt":  # FFmpeg's decoder drops the speakers.
                yield Caption.of(start, end, bytes(packet).decode(errors="replace"))
                continue
            # FFmpeg turns every format into ASS events, whose fourth field is a name and ninth the text.
            parts = [part.ass for part in stream.decode(packet) if isinstance(part, AssSubtitle)]
            events = [part.decode(errors="replace").split(",", 8) for part in parts]
            speaker = events[0][3] if events and len(events[0]) == 9 else ""
            yield ass_caption(start, end, r"\N".join(event[-1] for event in events), speaker)
