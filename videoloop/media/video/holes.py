"""Notices, from packets alone, where part of a file is lost.

A jump in the picture's time proves nothing by itself, since a slide may simply stay on screen.
It is a hole when there is a sign of loss beside it: bytes that the demuxer had to skip, a break in
a transport stream's sequence, or a jump in its sound.
"""

import bisect
import math
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from av.container import InputContainer
from av.stream import Stream

from videoloop.errors import InputError
from videoloop.media.video.packets import AnyPacket, Clock, format_of

_JUMP = 0.5
_OVERHEAD = 256
"""Bytes between two packets that need no explanation."""
_TRANSPORT_OVERHEAD = 2048


@dataclass
class _Gap:
    start: float
    resumes: float
    next_keyframe: float = math.inf


class HoleFinder:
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
