"""Decodes chosen frames on all cores, doing only the work that they depend on.

One thread reads the file, since each open container holds an index that grows with the video.
Each run of packets from a keyframe goes to a decoder of its own.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from itertools import dropwhile, groupby
from operator import itemgetter
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

import av
from av.codec.context import Flags
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

from videoloop.errors import InputError
from videoloop.media.video.geometry import Geometry, coded_aspect, geometry_from
from videoloop.media.video.packets import MAX_REORDER, AnyPacket, PacketReader, Spot
from videoloop.utils.threads import CORES, shared_pool

T = TypeVar("T")
Convert = Callable[[av.VideoFrame, Geometry], T]
PacketBatch = list[tuple[AnyPacket, Spot | None]]
"""Packets in the order of decoding, each with its spot if its frame is wanted."""

LONGEST_RECOVERY = 3
"""How many keyframes back a frame's decoding may have to start."""

_BATCH_BYTES = 8 << 20
_BATCH_PACKETS = 1000
_COLOUR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")
_STREAM_PARAMETERS = (
    "extradata", "codec_tag", "width", "height", "pix_fmt", "bits_per_coded_sample", "reorder_depth",
    "sample_aspect_ratio", *_COLOUR_TAGS,
)  # fmt: skip


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._start = time.monotonic()

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._start + self.seconds


def decode(
    reader: PacketReader,
    spots: Iterable[Spot],
    convert: Convert[T],
    deadline: Deadline,
    *,
    in_order: bool = True,
) -> Iterator[tuple[Spot, T]]:
    """Converted frames. Those that are damaged, or not reached in time, are left out.

    Live encoders often write keyframes that are only recovery points: the picture is renewed strip by strip
    over the frames that follow. So a frame that does not come is tried again from the keyframe before.
    """
    decoders, pending, steps_back = Decoders(reader), {spot: spot for spot in spots}, 0
    while True:
        primed = decoders.primes
        for tried, value in _decode_runs(reader, decoders, list(pending), convert, deadline, in_order):
            yield pending.pop(tried), value
        if not pending or steps_back == LONGEST_RECOVERY or deadline.passed:
            return
        if decoders.primes != primed:
            continue
        steps_back += 1
        before = {key: reader.keyframe_before(key) for key in {tried.keyframe for tried in pending}}
        pending = {
            Spot(earlier, spot.stamp): spot
            for tried, spot in pending.items()
            if (earlier := before[tried.keyframe]) is not None
        }


def _decode_runs(
    reader: PacketReader,
    decoders: "Decoders",
    spots: list[Spot],
    convert: Convert[T],
    deadline: Deadline,
    in_order: bool,
) -> Iterator[tuple[Spot, T]]:
    by_keyframe = groupby(sorted(spots), key=lambda spot: spot.keyframe)
    groups: Iterable[list[Spot]] = (list(group) for _, group in by_keyframe)
    if not in_order:
        # Longest first, because a long run that starts last leaves the other cores idle.
        groups = sorted(groups, key=lambda group: group[-1].stamp - group[-1].keyframe, reverse=True)
    decoders.closed = False
    running: deque[Future[list[tuple[Spot, T]]]] = deque()
    pool = shared_pool("decode", CORES)
    try:
        for group in groups:
            run, previous = _Run(decoders, convert, deadline), None
            for batch, is_last in _batches(reader, group, decoders.lookahead):
                if deadline.passed:
                    break
                previous = pool.submit(run.feed, batch, is_last, after=previous)
                running.append(previous)
                if len(running) > 3 * CORES:
                    yield from running.popleft().result()
            if deadline.passed:
                break
        for future in running:
            yield from future.result()
    finally:
        decoders.closed = True
        wait([future for future in running if not future.cancel()])


def _batches(reader: PacketReader, spots: list[Spot], lookahead: int) -> Iterator[tuple[PacketBatch, bool]]:
    """The packets from the spots' keyframe to the last that they need, in pieces of bounded size."""
    keyframe, stamp_of = spots[0].keyframe, reader.clock.stamp
    wanted = {spot.stamp: spot for spot in spots}
    batch: PacketBatch = []
    size = overshoot = 0
    for packet in dropwhile(lambda p: stamp_of(p) < keyframe, reader.packets_from(keyframe)):
        stamp = stamp_of(packet)
        lookahead -= not wanted
        overshoot += stamp > spots[-1].stamp
        batch.append((packet, wanted.pop(stamp, None)))
        size += packet.size
        if (not wanted and lookahead <= 0) or overshoot > 2 * MAX_REORDER:
            break
        if size > _BATCH_BYTES or len(batch) >= _BATCH_PACKETS:
            yield batch, False
            batch, size = [], 0
    yield batch, True


class Decoders:
    """Makes decoders for one stream, and keeps idle ones for the next run."""

    def __init__(self, reader: PacketReader) -> None:
        self._model = model = reader.stream.codec_context
        self.video, self.picture = reader.video, reader.picture
        self._idle: SimpleQueue[VideoCodecContext] = SimpleQueue()
        self.closed = False
        """Tells runs that nobody waits for them any more."""
        self.primes = False
        """Set once a run has met a recovery point. From then on each run sends its first packet twice:
        with no earlier picture, the H.264 decoder may skip it and then pass off garbage as recovered."""
        self.is_h264 = model.name == "h264"
        self.counts_frames = reader.clock.counts_frames and model.has_b_frames
        interlaced = model.field_order > 1
        # Counting needs the frames that overtake a wanted one, and a field needs its other half.
        self.lookahead = MAX_REORDER // 2 if self.counts_frames else int(interlaced)
        # In HEVC a frame marked as no reference may still be one for a higher temporal layer.
        self.may_skip = self.is_h264 and not self.lookahead

    def take(self, threads: int = 1) -> VideoCodecContext:
        if threads == 1:
            try:
                return self._idle.get_nowait()
            except Empty:
                pass
        decoder = av.CodecContext.create(self._model.codec)
        assert isinstance(decoder, VideoCodecContext)
        for name in _STREAM_PARAMETERS:
            if value := getattr(self._model, name):
                setattr(decoder, name, value)
        if self.counts_frames:  # The frames before a recovery must be counted too.
            decoder.flags |= Flags.output_corrupt
        decoder.thread_count = threads
        decoder.thread_type = "AUTO"
        return decoder

    def give_back(self, decoder: VideoCodecContext) -> None:
        # One that has met another shape of picture would keep that picture's headers.
        if decoder.thread_count == 1 and _shape(decoder) == _shape(self._model):
            decoder.flush_buffers()
            # In a spliced file, one clip's tags would tint whichever frames this decoder gets next.
            for name in _COLOUR_TAGS:
                setattr(decoder, name, getattr(self._model, name))
            self._idle.put(decoder)


def _shape(decoder: VideoCodecContext) -> tuple[int, int, float]:
    return decoder.width, decoder.height, coded_aspect(decoder)


class _Run(Generic[T]):
    """Decodes onward from one keyframe. Packets are numbered, and a frame keeps its packet's number."""

    def __init__(self, decoders: Decoders, convert: Convert[T], deadline: Deadline) -> None:
        self._decoders, self._converter, self._deadline = decoders, convert, deadline
        self._decoder: VideoCodecContext | None = None
        self._wanted: dict[int, Spot] = {}
        self._stand_ins: dict[int, av.VideoFrame] = {}
        self._packets = self._frames = 0
        self._first_damaged = float("inf")
        self._primed = decoders.primes
        self._aspect: float | None = None
        self._geometry: Geometry | None = None

    def feed(
        self, batch: PacketBatch, is_last: bool, after: Future[list[tuple[Spot, T]]] | None
    ) -> list[tuple[Spot, T]]:
        if after is not None:
            after.result()
        # A run of several batches keeps the other workers waiting, so its decoder takes their cores.
        decoder = self._decoder = self._decoder or self._decoders.take(1 if is_last else CORES)
        self._wanted |= {number: spot for number, (_, spot) in enumerate(batch, self._packets) if spot}
        done: list[tuple[int, Spot, T]] = []
        for packet, spot in batch:
            if self._deadline.passed or self._decoders.closed or self._packets > self._first_damaged:
                break
            decoder.skip_frame = "NONREF" if spot is None and self._decoders.may_skip else "DEFAULT"
            if self._primed and not self._packets:
                packet.pts = packet.dts = -1
                done += self._send(decoder, packet)
            packet.pts = packet.dts = self._packets
            self._packets += 1
            done += self._send(decoder, packet)
        if is_last:
            done += self._send(decoder, None)
            done += [(n, self._wanted[n], self._convert(frame)) for n, frame in self._stand_ins.items()]
            self._decoders.give_back(decoder)
        # A decoder paints over damage with older pictures, so nothing after it can be trusted.
        trusted = min(self._first_damaged, self._packets)
        return sorted(((spot, value) for number, spot, value in done if number < trusted), key=itemgetter(0))

    def _send(self, decoder: VideoCodecContext, packet: "AnyPacket | None") -> Iterator[tuple[int, Spot, T]]:
        try:
            frames = decoder.decode(packet)
        except av.FFmpegError:
            self._first_damaged = min(self._first_damaged, self._packets - decoder.thread_count)
            return
        # A decoder with threads tells of a header only when it gives a frame.
        if self._aspect is None and (frames or decoder.thread_count == 1):
            self._aspect = coded_aspect(decoder)
        for frame in frames:
            if (number := frame.pts or 0) < 0:
                continue
            place = self._frames if self._decoders.counts_frames else number
            self._frames += 1
            if frame.is_corrupt:
                recovering = self._decoders.counts_frames and not self._geometry
                if not recovering or frame.pict_type == PictureType.I:
                    self._first_damaged = min(self._first_damaged, number)
                continue
            if number and not self._geometry and not self._primed and self._decoders.is_h264:
                self._decoders.primes, self._first_damaged = True, -1
            self._geometry = self._geometry or geometry_from(frame, self._aspect or 1, self._decoders.picture)
            if spot := self._wanted.pop(place, None):
                self._stand_ins.pop(place, None)
                yield number, spot, self._convert(frame)
            # A packet may bring no frame of its own: a second field, or "the same again".
            if place + 1 in self._wanted and not self._decoders.may_skip:
                self._stand_ins[place + 1] = frame

    def _convert(self, frame: av.VideoFrame) -> T:
        assert self._geometry is not None
        try:
            return self._converter(frame, self._geometry)
        except av.FFmpegError as error:  # It is an OSError, which would be blamed on the disk.
            kind = f"{frame.format.name}, {frame.width}×{frame.height}"
            raise InputError(
                f"The frames of {self._decoders.video.path} ({kind}) "
                f"cannot be turned into pictures: {error.strerror}. Convert the video to H.264."
            ) from error
