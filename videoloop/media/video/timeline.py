"""How much of the player's clock a file really holds. Headers omit this, or overstate it."""

import bisect
import math
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from videoloop.errors import InputError
from videoloop.media.video.container import ByteRange, open_container
from videoloop.media.video.packets import (
    MAX_REORDER,
    AnyPacket,
    Clock,
    HeaderChange,
    format_of,
    new_header,
    readable_packets,
)

_JUMP = 0.5
_OVERHEAD = 256
"""Bytes between two packets that need no explanation."""
_TRANSPORT_OVERHEAD = 2048

_FORMATS_THAT_STATE_DURATION = ("mov", "matroska", "avi", "flv", "flac")
_WARM_UP = 0.101
_ROUNDING = 1.0
"""Seconds by which an honest header may differ from its packets."""


@dataclass
class _Gap:
    start: float
    resumes: float
    next_keyframe: float = math.inf


class HoleFinder:
    """Notices, from packets alone, where part of a file is lost.

    A jump in the picture's time proves nothing by itself, since a slide may simply stay on screen.
    It is a hole when there is a sign of loss beside it: bytes that the demuxer had to skip, a break in
    a transport stream's sequence, or a jump in its sound.
    """

    def __init__(
        self, path: Path, container: InputContainer, picture: Stream | None, clocks: list[Clock]
    ) -> None:
        self.complete_until = 0.0
        """No frame before this time is still to come."""
        self._path, self._container, self._picture, self._clocks = path, container, picture, clocks
        self._format = format_of(container)
        self._is_transport = self._format in ("mpegts", "mpeg")
        self._position = self._next_byte = 0
        self._reach: dict[int, float] = {}
        self._due: dict[int, float] = {}
        self._gaps: list[_Gap] = []
        self._signs_of_loss: set[float] = set()

    def admits(self, packet: AnyPacket, start: float, end: float) -> bool:
        """Takes each packet in turn, and says whether its time can be believed."""
        is_picture = packet.stream is self._picture
        reach = self._reach.get(packet.stream_index, start)
        if self._is_transport and packet.dts is not None and packet.stream.type in ("video", "audio"):
            self._refuse_restart(packet)
        jumped = start - reach > _JUMP
        sound_jumped = jumped and self._is_transport and packet.stream.type == "audio"
        if self._follows_skipped_bytes(packet) or packet.is_corrupt or sound_jumped:
            self._signs_of_loss.add(self.complete_until)
        if is_picture and self._is_misnumbered(packet):
            self._open(self.complete_until)
            self._resume_from_index(packet)
            return False
        if is_picture:
            self._follow(packet, start, jumped)
        self._reach[packet.stream_index] = max(reach, end)
        return True

    def holes(self) -> list[tuple[float, float]]:
        """Each lasts until the next keyframe, or for ever."""
        signs = [*sorted(self._signs_of_loss), math.inf]
        return [
            (gap.start, gap.next_keyframe)
            for gap in self._gaps
            if signs[bisect.bisect_left(signs, gap.start - _JUMP)] <= gap.resumes + 2 * _JUMP
        ]

    def _open(self, resumes: float) -> None:
        self._gaps.append(_Gap(max(0.0, self.complete_until), resumes))

    def _follow(self, packet: AnyPacket, time: float, jumped: bool) -> None:
        if jumped:
            self._open(time)
        if packet.is_keyframe:
            for gap in takewhile(lambda gap: math.isinf(gap.next_keyframe), reversed(self._gaps)):
                gap.next_keyframe = time
        if packet.dts is not None:
            self.complete_until = self._clocks[packet.stream_index].seconds(packet.dts)

    def _refuse_restart(self, packet: AnyPacket) -> None:
        due = self._clocks[packet.stream_index].seconds(packet.dts or 0)
        reach = self._due.get(packet.stream_index, due)
        self._due[packet.stream_index] = due
        # FFmpeg takes a clock that goes far back to have wrapped round, so that it leaps forward.
        if not reach - 1 < due < reach + 3600:
            raise InputError(
                f"The clock of {self._path} jumps after {reach:.0f} s, but not in all its streams at once. "
                "Give it one clock with: ffmpeg -i FILE -c copy fixed.mkv"
            )

    def _follows_skipped_bytes(self, packet: AnyPacket) -> bool:
        if packet.pos is None or self._format not in ("matroska", "avi", "flv", "mpegts"):
            return False
        allowed = _OVERHEAD
        if self._is_transport:
            if len(self._clocks) > 1:  # Its streams' bytes are shuffled together.
                return False
            allowed = _TRANSPORT_OVERHEAD + (self._next_byte - self._position) // 20
        skipped = 0 < self._next_byte < packet.pos - allowed
        # Packets that were laced into one block share its position.
        self._next_byte = (self._next_byte if packet.pos == self._position else packet.pos) + packet.size
        self._position = packet.pos
        return skipped

    def _is_misnumbered(self, packet: AnyPacket) -> bool:
        """AVI times frames by counting them, so after a loss every time is too early. Its index knows."""
        if self._format != "avi" or self.complete_until not in self._signs_of_loss:
            return False
        entries = packet.stream.index_entries
        number = entries.search_timestamp(packet.dts, any_frame=True)
        return number >= 0 and bool(entries[number].pos + _OVERHEAD < packet.pos)

    def _resume_from_index(self, packet: AnyPacket) -> None:
        for entry in packet.stream.index_entries:
            if entry.is_keyframe and entry.pos > packet.pos:
                self._container.seek(entry.timestamp, stream=packet.stream)
                return


@dataclass
class Timeline:
    duration: float = 0.0
    picture_start: float = math.inf
    picture_end: float = 0.0
    missing: list[tuple[float, float]] = field(default_factory=list)
    headers: list[HeaderChange] = field(default_factory=list)


def find_origin(container: InputContainer) -> float:
    start = (container.start_time or 0) / av.time_base
    pictures = [
        float(s.start_time * s.time_base)
        for s in container.streams.video
        if s.start_time is not None and s.time_base
    ]
    # Encoders put a moment of warm-up before the first frame, or before zero. That is no content.
    return next((time for time in [*pictures, 0.0] if start - 1e-6 <= time <= start + _WARM_UP), start)


def stated_duration(container: InputContainer) -> float:
    """What the header promises, or zero where FFmpeg would only estimate."""
    if format_of(container) not in _FORMATS_THAT_STATE_DURATION:
        return 0.0
    if format_of(container) == "avi":  # FFmpeg shortens a truncated file's duration, not its frame count.
        counted = [s for s in container.streams.video if s.frames < 2**30]  # That many means "unknown".
        return max((float(s.frames * (s.time_base or 0)) for s in counted), default=0.0)
    rates = [stream.codec_context.bit_rate or 0 for stream in container.streams if stream.codec_context]
    if format_of(container) != "mov" and container.bit_rate == sum(rates) > 0:
        return 0.0  # The header has none, and FFmpeg divided the file's size by these.
    # Writers disagree on whether a duration counts from zero or from the first packet.
    return max(0.0, (container.duration or 0) / av.time_base - max(0.0, find_origin(container)))


def is_edited(path: Path, span: ByteRange | None, picture: int) -> bool:
    """Whether following an MP4's edit list changes the picture. Most only make up for the encoder's delay."""

    def outline(follow_edits: bool) -> object:
        """A cut alters the number of packets, or how those at either end are timed or hidden."""
        with open_container(path, span, follow_edits=follow_edits) as container:
            stream = container.streams[picture]
            if not _lists_every_packet(container):
                return None
            entries = stream.index_entries
            first = islice(readable_packets(container, stream), MAX_REORDER)
            return (
                len(entries),
                [(entry.pos, entry.timestamp, entry.flags) for entry in entries[-MAX_REORDER:]],
                [(packet.pos, packet.pts, packet.is_discard) for packet in first],
            )

    unedited = outline(follow_edits=False)
    return unedited is None or unedited != outline(follow_edits=True)


def read_timeline(path: Path, container: InputContainer, picture: Stream | None) -> Timeline:
    if picture is not None and _lists_every_packet(container):
        return _from_header(container, picture)
    return _from_packets(path, container, picture)


def _lists_every_packet(container: InputContainer) -> bool:
    """A whole MP4 says where each packet lies, so they need not be read. A fragmented one counts none."""
    return format_of(container) == "mov" and all(
        stream.frames
        and len(entries := stream.index_entries)
        and entries[-1].pos + entries[-1].size <= (container.size or 0)
        for stream in (*container.streams.video, *container.streams.audio)
        if not stream.disposition & Disposition.attached_pic
    )


def _from_header(container: InputContainer, picture: Stream) -> Timeline:
    origin = find_origin(container)

    def end_of(stream: Stream) -> float:
        return Clock(stream, origin).seconds((stream.start_time or 0) + (stream.duration or 0))

    clock, end = Clock(picture, origin), end_of(picture)
    # At a variable rate, reordered frames can be shown after the end that the header states.
    container.seek(clock.stamp_at(end), stream=picture)
    for packet in readable_packets(container, picture):
        if not packet.is_discard and (shown := clock.seconds(clock.stamp(packet))) >= end:
            end = shown + (packet.duration or 1) * clock.tick
    duration = max([end, *map(end_of, container.streams.audio)])
    return Timeline(duration, clock.seconds(picture.start_time or 0), end)


def _from_packets(path: Path, container: InputContainer, picture: Stream | None) -> Timeline:
    origin = find_origin(container)
    clocks = [Clock(stream, origin) for stream in container.streams]
    finder = HoleFinder(path, container, picture, clocks)
    timeline, latest_header = Timeline(), b""
    for packet in readable_packets(container):
        clock = clocks[packet.stream_index]
        start = clock.seconds(clock.stamp(packet))
        end = start + (packet.duration or 0) * clock.tick
        if not finder.admits(packet, start, end) or packet.is_discard:
            continue
        timeline.duration = max(timeline.duration, end)
        if packet.stream is picture:
            timeline.picture_end = max(timeline.picture_end, end)
            if (header := new_header(packet)) and header != latest_header:
                timeline.headers.append((packet.dts or 0, (latest_header := header).hex()))
            if math.isinf(timeline.picture_start) and packet.is_keyframe:
                timeline.picture_start = max(0.0, start)

    holes, stated = finder.holes(), stated_duration(container)
    if stated > timeline.duration + _ROUNDING:
        # Streams are interleaved in blocks, so a cut takes a little more of one than of another.
        cuts_picture = picture is not None and timeline.duration - timeline.picture_end < 3 * _ROUNDING
        holes.append((max(0.0, finder.complete_until) if cuts_picture else timeline.duration, stated))
        timeline.duration = timeline.picture_end = stated
    for start, end in holes:
        if timeline.missing and start <= timeline.missing[-1][1]:
            start = timeline.missing.pop()[0]
        timeline.missing.append((round(start, 6), round(min(end, timeline.duration), 6)))
    return timeline
