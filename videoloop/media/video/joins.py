"""Finds the recordings in a file that `cat` made of several, and puts them on one clock."""

import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from videoloop.media.video.container import BLOCK_BYTES, ByteRange, blocks, open_container
from videoloop.media.video.info import UNNOTICED, Video
from videoloop.media.video.packets import readable_packets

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

_TICKS_A_SECOND, _WRAP = 90_000, 2**33
_OVERLAP = 0.25
"""Seconds by which segments of one recording can overlap."""
_STEP, _LEAP = 1.0, 3600.0
"""A longer step forward is a restart if a new file begins there. A leap always is."""
_PACKET_SIZES = (188, 192, 204)
_TABLE = 0
"""The stream that lists a transport stream's programs. A recording opens with it, and then repeats it."""
_LOOK_BACK = 4 << 20
_PACK = re.compile(rb"\x00\x00\x01\xba(?:([\x21-\x2f].{7})|([\x44-\x7f].{9})\xff{0,7})\x00\x00\x01", re.S)


def find_spans(path: Path, container_format: str) -> list[ByteRange]:
    """The bytes of each recording. Most files hold one."""
    size = path.stat().st_size
    if container_format == "mpegts":
        return _transport_spans(path)
    if container_format == "mpeg":
        return _program_spans(path)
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


class _Reading(NamedTuple):
    """A packet that starts a frame, and when that frame is decoded."""

    position: int
    stream: int
    ticks: int
    counter: int
    """It counts a stream's packets, from zero and in sixteens."""


def _transport_spans(path: Path) -> list[ByteRange]:
    """An MPEG stream has no header to mark a beginning, so this finds where its clock starts again.

    The bytes are read directly, since FFmpeg hides a restart, and the streams that begin with it.
    """
    spans: list[ByteRange] = []
    previous = 0
    for extents, (earliest, end) in _on_one_clock(path, _readings(path)):
        for first, last in _with_the_same_streams(extents):
            start = 0
            if spans:
                tables = _packets(path, _TABLE, max(previous, earliest), first)
                start = next((at for at, counter in reversed(tables) if counter == 0), first)
                spans[-1] = (spans[-1][0], min(start, spans[-1][1]))
            spans.append((start, end))
            previous = last
    return spans


def _program_spans(path: Path) -> list[ByteRange]:
    """Each pack of a program stream states the time at which it is due."""
    starts, latest = [0], None
    for offset, block in blocks(path):
        for pack in _PACK.finditer(block):
            if pack.start() >= BLOCK_BYTES:
                break
            bits = int.from_bytes(pack[1][:5]) if pack[1] else int.from_bytes(pack[2][:6]) >> 10
            ticks = (bits >> 33 & 7) << 30 | (bits >> 17 & 0x7FFF) << 15 | bits >> 1 & 0x7FFF
            if latest is not None and not -_OVERLAP < _seconds(latest, ticks) < _LEAP:
                starts.append(offset + pack.start())
            latest = ticks
    return list(pairwise([*starts, path.stat().st_size]))


def _seconds(earlier: int, later: int) -> float:
    return ((later - earlier + _WRAP // 2) % _WRAP - _WRAP // 2) / _TICKS_A_SECOND


def _readings(path: Path) -> Iterator[_Reading]:
    """Of picture and sound. Packets are found by their headers, so damage does not throw the search off."""
    found = [np.empty((0, 5), np.int64)]
    for offset, block in blocks(path):
        data = np.frombuffer(block + b"\x47" * 512, np.uint8)
        at = np.flatnonzero(data[: min(len(block), BLOCK_BYTES)] == 0x47)
        at = at[data[at + 1] & 0xC0 == 0x40]
        at = at[np.any([data[at + size] == 0x47 for size in _PACKET_SIZES], axis=0)]
        payload = at + 4 + np.where(data[at + 3] & 0x20, data[at + 4].astype(np.intp) + 1, 0)
        header = data[payload[:, None] + np.arange(19)].astype(np.int64)
        time = np.where(header[:, 7:8] & 0x40, header[:, 14:19], header[:, 9:14])
        is_timed = (
            (header[:, :3] == (0, 0, 1)).all(axis=1) & (header[:, 7] >= 0x80) & (payload - at <= 188 - 19)
        )
        ticks = (time >> (1, 0, 1, 0, 1) & (7, 255, 127, 255, 127)) @ (1 << np.array([30, 22, 15, 7, 0]))
        stream = (data[at + 1].astype(np.int64) & 0x1F) << 8 | data[at + 2]
        found.append(np.column_stack([offset + at, stream, ticks, data[at + 3] & 15, header[:, 3]])[is_timed])
    rows = np.concatenate(found)
    # Other kinds may be subtitles, whose times are loose. They count only where there is nothing else.
    is_media = (rows[:, 4] >= 0xC0) & (rows[:, 4] <= 0xEF)
    return (_Reading(*row[:4].tolist()) for row in (rows[is_media] if is_media.any() else rows))


def _on_one_clock(
    path: Path, readings: Iterator[_Reading]
) -> Iterator[tuple[dict[int, ByteRange], ByteRange]]:
    """For each stretch between restarts: its first and last frames by stream, and its limits."""
    extents: dict[int, ByteRange] = {}
    latest: dict[int, _Reading] = {}
    lagging: dict[int, _Reading] = {}
    restart = earliest = 0
    for reading in readings:
        # At a splice in a broadcast, one stream can stay on the old clock a little longer than another.
        old = lagging.pop(reading.stream, None)
        if old and 0 < _seconds(old.ticks, reading.ticks) < _STEP < abs(_seconds(restart, reading.ticks)):
            lagging[reading.stream], extents, earliest = reading, {}, reading.position
            continue
        before = latest.pop(reading.stream, None)
        if before and _restarts(path, before, reading):
            yield extents, (earliest, reading.position)
            extents, latest, lagging, restart = {}, {}, latest, reading.ticks
        extents[reading.stream] = (extents.get(reading.stream, reading)[0], reading.position)
        latest[reading.stream] = reading
    yield extents, (earliest, path.stat().st_size)


def _restarts(path: Path, before: _Reading, reading: _Reading) -> bool:
    step = _seconds(before.ticks, reading.ticks)
    if not -_STEP < step < _LEAP:
        return True
    if -_OVERLAP < step < _STEP or reading.counter:
        return False
    # A dropout leaves counters anywhere, and a still picture leaves them in order. A new file zeroes them.
    tables, own = (
        [counter for _, counter in _packets(path, stream, 0, reading.position)]
        for stream in (_TABLE, reading.stream)
    )
    return tables[-1:] == [0] and any(counter != 15 for counter in tables[-2:-1] + own[-1:])


def _with_the_same_streams(extents: dict[int, ByteRange]) -> list[ByteRange]:
    """Streams that begin after all others have ended belong to another recording."""
    merged: list[ByteRange] = []
    for first, last in sorted(extents.values()):
        if merged and first < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
        else:
            merged.append((first, last))
    return merged


def _packets(path: Path, stream: int, start: int, end: int) -> list[tuple[int, int]]:
    """The position and counter of each of a stream's packets in this range, or in its last megabytes."""
    start, (high, low) = max(start, end - _LOOK_BACK), divmod(stream, 256)
    # A table always starts a packet, which keeps runs of zeros from passing for one.
    first = (0x40 if stream == _TABLE else high, 0x40 | high)
    header = re.compile(rb"\x47[\x%02x\x%02x]\x%02x([\x10-\x1f\x30-\x3f])" % (*first, low))
    with path.open("rb") as file:
        file.seek(start)
        return [
            (start + found.start(), found[1][0] & 15) for found in header.finditer(file.read(end - start))
        ]
