"""Finds the recordings in a file that `cat` made of several, and puts them on one clock."""

import re
import struct
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path

from videoloop.media.video.container import ByteRange, blocks, open_container
from videoloop.media.video.info import UNNOTICED, Video
from videoloop.media.video.packets import readable_packets
from videoloop.media.video.restarts import program_spans, transport_spans

# How a file of each format begins. Each is too long to occur by chance.
_BEGINNINGS = {
    "matroska": rb"\x1a\x45\xdf\xa3.{1,40}\x42\x82.{1,8}(?:matroska|webm)",
    "ogg": rb"OggS\x00\x02\x00{8}",
    "avi": rb"RIFF.{4}AVI LIST",
    "wav": rb"RIFF.{4}WAVE",
    "flv": rb"FLV\x01.\x00\x00\x00\x09\x00{4}",
    "flac": rb"fLaC[\x00\x80]\x00\x00\x22",
    "aiff": rb"FORM.{4}AIF[FC]",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11\xa6\xd9\x00\xaa\x00\x62\xce\x6c",
    "mp3": rb"\xff[\xe2-\xfb]..\x00{9,32}(?:Xing|Info)",
    "nut": rb"nut/multimedia container\x00",
    "mxf": rb"\x06\x0e\x2b\x34\x02\x05\x01\x01\x0d\x01\x02\x01\x01\x02",
    "ivf": rb"DKIF\x00\x00\x20\x00",
    "yuv4mpegpipe": rb"YUV4MPEG2 W",
    "caf": rb"caff\x00\x01\x00\x00desc",
}
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"


def find_spans(path: Path, container_format: str) -> list[ByteRange]:
    """The bytes of each recording. Most files hold one."""
    size = path.stat().st_size
    if container_format == "mpegts":
        return transport_spans(path)
    if container_format == "mpeg":
        return program_spans(path)
    if container_format == "mov":
        starts = _mp4_starts(path, size)
    elif container_format == "aac":
        starts = _rate_changes(path)
    elif container_format not in _BEGINNINGS or (
        container_format == "matroska" and _is_one_segment(path, size)
    ):
        starts = []
    else:
        starts = _occurrences(path, _BEGINNINGS[container_format])
        if container_format == "ogg":
            starts = _first_of_each_group(path, starts)
    return list(pairwise([0, *starts[1:], size]))


def _occurrences(path: Path, pattern: bytes) -> list[int]:
    found = {
        offset + match.start()
        for offset, block in blocks(path)
        for match in re.finditer(pattern, block, re.S)
    }
    return sorted(found)


def _mp4_starts(path: Path, size: int) -> list[int]:
    """An MP4 is a row of boxes, each led by its size and name, and the first is `ftyp`."""
    starts, position = [0], 0
    with path.open("rb") as file:
        while position + 16 <= size:
            file.seek(position)
            length, name, long_length = struct.unpack(">I4sQ", file.read(16))
            if name == b"ftyp" and position:
                starts.append(position)
            if (length := long_length if length == 1 else length) < 8:
                break
            position += length
    return starts


def _rate_changes(path: Path) -> list[int]:
    """Raw AAC has no clock to restart, but FFmpeg times all of it by the first frame's sample rate."""
    with open_container(path) as container:
        by_rate = groupby(
            readable_packets(container), key=lambda packet: int.from_bytes(bytes(packet)[2:3]) & 0x3C
        )
        return [next(packets).pos or 0 for _, packets in by_rate]


def _is_one_segment(path: Path, size: int) -> bool:
    """Then it need not be searched, and a video among its attachments is not taken for a recording."""
    with path.open("rb") as file:
        before, found, after = file.read(256).partition(_MATROSKA_SEGMENT)
    if not after:
        return False
    width = 9 - after[0].bit_length()
    return bool(len(before + found) + width + int.from_bytes(after[:width]) % 2 ** (7 * width) == size)


def _first_of_each_group(path: Path, pages: list[int]) -> list[int]:
    """An Ogg recording opens with one such page for each of its streams."""
    ends = set()
    with path.open("rb") as file:
        for page in pages:
            file.seek(page + 26)
            lengths = file.read(int.from_bytes(file.read(1)))
            ends.add(file.tell() + sum(lengths))
    return [page for page in pages if page not in ends]


def join(recordings: list[Video | None]) -> Video:
    """Each comes on a clock of its own. None stands for one that cannot be played, and takes no time."""
    if len(recordings) == 1 and recordings[0]:
        return recordings[0]
    parts: list[Video] = []
    missing: list[tuple[float, float]] = []
    for recording in recordings:
        start = parts[-1].duration if parts else 0.0
        if recording is None:
            missing.append((start, start))
        else:
            parts.append(_moved(recording, start))
            missing += parts[-1].missing
    parts = [*map(_held_until, parts, parts[1:]), parts[-1]]
    pictures = [part.picture for part in parts if part.picture]
    return replace(
        parts[0],
        duration=parts[-1].duration,
        picture=replace(pictures[0], end=pictures[-1].end) if pictures else None,
        audio=max((part.audio for part in parts), key=len),
        subtitles=max((part.subtitles for part in parts), key=len),
        missing=tuple(dict.fromkeys(missing)),
        span=None,
        joined=tuple(parts),
    )


def _moved(video: Video, start: float) -> Video:
    def later(time: float) -> float:
        return round(time + start, 6)

    picture = video.picture
    return replace(
        video,
        start=start,
        duration=later(video.duration),
        origin=video.origin - start,
        picture=picture and replace(picture, start=later(picture.start), end=later(picture.end)),
        missing=tuple((later(first), later(last)) for first, last in video.missing),
    )


def _held_until(part: Video, following: Video) -> Video:
    """The last frame stays on screen for the moment until the next recording's first."""
    if part.picture and following.picture and following.picture.start - part.picture.end <= UNNOTICED:
        end = following.picture.start
        return replace(part, duration=end, picture=replace(part.picture, end=end))
    return part
