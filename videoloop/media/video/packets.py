"""Finds frames among a file's compressed packets, without decoding any.

A stamp is a time in the stream's own ticks, which is exact. Seconds are the player's.
"""

import bisect
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, islice
from typing import Any, NamedTuple, Self, TypeAlias, cast

import av
from av.container import Container, InputContainer
from av.packet import PacketSideData, packet_sidedata_type_from_literal
from av.stream import Discard, Stream
from av.video.stream import VideoStream

from videoloop.errors import VideoLoopError
from videoloop.media.video.container import open_container
from videoloop.media.video.info import Picture, Video
from videoloop.utils.allocator import return_freed_memory

HeaderChange = tuple[int, str]
"""From this decoding stamp on, this header holds. It is in hexadecimal."""

AnyPacket: TypeAlias = "av.Packet[Any]"

MAX_REORDER = 32
"""How far, in packets, the order of decoding can stray from the order of display."""


def new_header(packet: AnyPacket) -> bytes | None:
    announces = packet.is_keyframe and packet.has_sidedata("new_extradata")
    return bytes(packet.get_sidedata("new_extradata")) if announces else None


class Headers:
    """Codec headers that an MP4 or FLV file replaces midway, as when a live stream changes its size.

    FFmpeg hands the new header over once, with one packet. Here every keyframe needs it, since decoding
    may start at any. An MP4 announces it again after a seek. Other files do not, so `changes` lists theirs.
    """

    def __init__(self, first: bytes | None, changes: Sequence[HeaderChange]) -> None:
        self._stamps = [stamp for stamp, _ in changes]
        self._listed = [first, *(bytes.fromhex(header) for _, header in changes)]
        self._announced: bytes | None = None

    def attached(self, packets: Iterator[AnyPacket]) -> Iterator[AnyPacket]:
        for packet in packets:
            if packet.is_keyframe and (header := self._header_of(packet)):
                kind = packet_sidedata_type_from_literal("new_extradata")
                data = PacketSideData(kind, len(header))  # type: ignore[call-arg, unused-ignore]
                data.update(header)
                packet.set_sidedata(data)
            yield packet

    def _header_of(self, keyframe: AnyPacket) -> bytes | None:
        if self._stamps:
            return self._listed[bisect.bisect_right(self._stamps, keyframe.dts or 0)]
        self._announced = new_header(keyframe) or self._announced
        return self._announced


class Spot(NamedTuple):
    """One frame, and the keyframe from which it is decoded, by their stamps."""

    keyframe: int
    stamp: int


class Clock:
    """Converts between one stream's stamps and the player's seconds."""

    def __init__(self, stream: Stream, origin: float) -> None:
        self.tick = float(stream.time_base or 0)
        self._origin = origin
        # AVI stores no display times, and FFmpeg's guess for these codecs is wrong. There the
        # n-th frame to leave the decoder is shown at the time of the n-th packet.
        self.counts_frames = (
            format_of(stream.container) == "avi"
            and stream.codec_context is not None
            and stream.codec_context.name in ("h264", "hevc")
        )

    def stamp(self, packet: AnyPacket) -> int:
        return (packet.dts if self.counts_frames or packet.pts is None else packet.pts) or 0

    def seconds(self, stamp: int) -> float:
        return stamp * self.tick - self._origin

    def stamp_at(self, seconds: float) -> int:
        # Matroska rounds to milliseconds, so a frame may be stamped just after its true start.
        return math.floor((seconds + self._origin + 0.0006) / self.tick)


def format_of(container: Container) -> str:
    return container.format.name.split(",")[0]


def demux(container: InputContainer, *streams: Stream) -> Iterator[AnyPacket]:
    """MPEG-TS gives up on a long run of rubbish with "try again", and then does go on."""
    while True:
        with suppress(av.BlockingIOError):
            yield from container.demux(*streams)
            return


def readable_packets(container: InputContainer, *streams: Stream) -> Iterator[AnyPacket]:
    """Packets with content, until the file ends or is too damaged to go on."""
    latest: dict[int, int | None] = {}
    try:
        for packet in demux(container, *streams):
            if packet.pts is None and packet.dts is None:  # It continues the frame before it.
                packet.pts = latest.get(packet.stream_index)
            latest[packet.stream_index] = packet.pts
            if packet.size:
                yield packet
    except av.ExitError as error:
        raise VideoLoopError("Reading the video stalled. Copy it to a local disk.") from error
    except av.FFmpegError:
        return


class PacketReader:
    """A video's picture stream. Each call moves the one read position."""

    def __init__(self, video: Video, picture: Picture) -> None:
        self.video, self.picture = video, picture
        self._open()
        self.clock = Clock(self.stream, video.origin)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._container.close()
        return_freed_memory()

    def packets_from(self, stamp: int) -> Iterator[AnyPacket]:
        """Packets from a keyframe at or before `stamp`, or else from the first keyframe."""
        # Without an index, or with reordered frames, a seek can land late. Then go further back.
        step_back, earliest = 0, self.clock.stamp_at(self.picture.start - 1)
        while True:
            with suppress(av.FFmpegError):
                self._container.seek(max(stamp - step_back, earliest), stream=self.stream)
                packets = self._read()
                if format_of(self._container) == "mpeg":
                    _skip_torn_packets(packets)
                first = next((p for p in packets if p.is_keyframe or _is_past(p, stamp)), None)
                if first is not None and first.is_keyframe and self.clock.stamp(first) <= stamp:
                    return chain([first], packets)
            if stamp - step_back <= earliest:
                return self._packets_from_start()
            step_back = 4 * step_back or math.ceil(1 / self.clock.tick)

    def intact_packets(self) -> Iterator[AnyPacket]:
        """Every packet outside the video's missing ranges."""
        start = self.picture.start
        for gap_start, gap_end in self.video.missing:
            last = self.clock.stamp_at(gap_start)
            for packet in self.packets_from(self.clock.stamp_at(start)):
                if _is_past(packet, last):
                    break
                if self.clock.stamp(packet) < last:
                    yield packet
            start = gap_end
        if start < self.video.duration:
            yield from self.packets_from(self.clock.stamp_at(start))

    def locate(self, times: Iterable[float]) -> dict[float, Spot]:
        """The frame on screen at each time that has one."""
        found: dict[float, Spot] = {}
        pending = deque((self.clock.stamp_at(time), time) for time in sorted(set(times)))
        while pending:
            found.update(self._locate_next(pending))
        return found

    def keyframe_near(self, time: float, slack: float) -> Spot | None:
        earliest, latest = self.clock.stamp_at(time - slack), self.clock.stamp_at(time + slack)
        for packet in self.packets_from(self.clock.stamp_at(time)):
            stamp = self.clock.stamp(packet)
            if packet.is_keyframe and not packet.is_discard and earliest < stamp <= latest:
                return Spot(stamp, stamp)
            if _is_past(packet, latest):
                break
        return None

    def keyframe_before(self, keyframe: int) -> int | None:
        """An earlier keyframe from which decoding reaches this one without crossing a missing range."""
        packet = next(self.packets_from(keyframe - 1), None)
        if packet is None or (earlier := self.clock.stamp(packet)) >= keyframe:
            return None
        first, last = self.clock.seconds(earlier), self.clock.seconds(keyframe)
        crosses = any(start < last and first < end - 1e-3 for start, end in self.video.missing)
        return None if crosses else earlier

    def label(self, spot: Spot) -> float:
        """When a frame appears, rounded up so that asking for this time gives the same frame."""
        return max(0, math.ceil(self.clock.seconds(spot.stamp) * 1000 - 0.01)) / 1000

    def _locate_next(self, pending: deque[tuple[int, float]]) -> Iterator[tuple[float, Spot]]:
        """Seeks once, and settles pending times for as long as reading on beats seeking again."""
        keyframes: deque[int] = deque(maxlen=MAX_REORDER)
        frames: deque[int] = deque(maxlen=2 * MAX_REORDER)
        before = len(pending)
        for packet in chain(self.packets_from(pending[0][0]), [None]):
            while pending and (packet is None or _is_past(packet, pending[0][0])):
                wanted, time = pending.popleft()
                with suppress(ValueError):  # Nothing is on screen yet.
                    stamp = max(frame for frame in frames if frame <= wanted)
                    yield time, Spot(max(key for key in keyframes if key <= stamp), stamp)
            if packet is None or not pending:
                return
            stamp = self.clock.stamp(packet)
            if packet.is_keyframe:
                keyframes.append(stamp)
            if not packet.is_discard:
                frames.append(stamp)
            if len(pending) < before and pending[0][0] - stamp > max(
                stamp - keyframes[-1], 2 / self.clock.tick
            ):
                return

    def _packets_from_start(self) -> Iterator[AnyPacket]:
        self._container.close()
        self._open()
        return dropwhile(lambda packet: not packet.is_keyframe, self._read())

    def _read(self) -> Iterator[AnyPacket]:
        return self._headers.attached(readable_packets(self._container, self.stream))

    def _open(self) -> None:
        self._container = open_container(self.video.path, self.video.span, follow_edits=self.picture.edited)
        self.stream = cast(VideoStream, self._container.streams[self.picture.stream])
        self._headers = Headers(self.stream.codec_context.extradata, self.picture.headers)
        for stream in self._container.streams:
            if stream is not self.stream:
                stream.discard = Discard.all


def _skip_torn_packets(packets: Iterator[AnyPacket]) -> None:
    """A seek in a program stream lands inside a frame, and times are off until a later chunk states one."""
    next(islice((packet for packet in packets if packet.pos is not None), 2, None), None)


def _is_past(packet: AnyPacket, stamp: int) -> bool:
    """Whether neither this packet nor any after it can be on screen at `stamp`."""
    return packet.dts is not None and packet.dts > stamp
