"""Decodes any range of an audio track, with every sample at its time on the player's clock."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from videoloop.media.video.container import open_container
from videoloop.media.video.info import Track, Video
from videoloop.media.video.packets import AnyPacket, demux, format_of
from videoloop.utils.text import Span
from videoloop.utils.threads import cached_property

RATE = 16_000

Samples = NDArray[np.float32]

_RUN_UP = 0.5
"""Decoders need some sound before the range to get its first samples right."""
_SEEK_LEADS = (2.0, 30.0, math.inf)
_JITTER = 0.05
_BLOCK = 1.0
"""Seconds of sound whose channels are weighed and mixed together."""
_SHORTEST_DAMAGE, _SHORTEST_ABSENCE = 0.25, 2.0

_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
_OPPOSED = -0.3
"""The correlation below which one channel is taken for another's inverse."""
_FADE = 256
"""Samples over which one block's weights give way to the next's, since a jump would click."""
_TINY = 1e-12


@dataclass(frozen=True)
class Gap:
    """A range without sound: undecodable if `damaged`, else never recorded or lost without trace."""

    start: float
    end: float
    damaged: bool


@dataclass(frozen=True)
class Sound:
    start: float
    samples: Samples
    """Mono, at the rate that was asked for, and zero in the gaps."""
    gaps: list[Gap]


@dataclass(frozen=True)
class Sides(Track):
    """Tracks that make one sound together, as when each side of a call has its own."""

    tracks: tuple[Track, ...]

    @classmethod
    def of(cls, tracks: Sequence[Track]) -> "Sides":
        # Cached work is named after a stream, so each set of tracks has a number that no stream has.
        stream = -sum(1 << track.stream for track in tracks)
        return cls(stream, tracks[0].codec, tracks[0].language, None, False, False, tuple(tracks))


def tracks_in(track: Track) -> tuple[Track, ...]:
    return track.tracks if isinstance(track, Sides) else (track,)


class AudioReader(ExitStack):
    """Opens the file at the first read, and keeps it open for the next. For one thread."""

    def __init__(self, video: Video, track: Track, channel: int | None = None) -> None:
        """`channel` is 0 or 1 for one side of a stereo track. Any other track is still mixed."""
        super().__init__()
        self._readers = [self.enter_context(_TrackReader(video, one, channel)) for one in tracks_in(track)]

    def read(self, start: float, end: float, rate: int = RATE) -> Sound:
        first, *others = self.read_apart(start, end, rate)
        if not others:
            return first
        samples = sum((sound.samples for sound in others), first.samples).clip(-1, 1)
        return Sound(start, samples, [gap for sound in (first, *others) for gap in sound.gaps])

    def read_apart(self, start: float, end: float, rate: int = RATE) -> list[Sound]:
        """A sound for each side. One that joins late or leaves early is no gap."""
        sounds = [reader.read(start, end, rate) for reader in self._readers]
        if len(sounds) == 1:
            return sounds
        return [replace(sound, gaps=[gap for gap in sound.gaps if gap.damaged]) for sound in sounds]


class _TrackReader(ExitStack):
    def __init__(self, video: Video, track: Track, channel: int | None) -> None:
        super().__init__()
        self._video, self._number, self._channel = video, video.audio.index(track), channel
        self._current: _PartReader | None = None

    def read(self, start: float, end: float, rate: int) -> Sound:
        canvas = _Canvas(start, end, rate, self._channel)
        failures = list(self._video.missing)
        for part in self._video.parts:
            if part.audio and part.start < end and (start < part.duration or part is self._video.parts[-1]):
                failures += self._reader_of(part).paint(canvas, max(start, part.start), end)
        canvas.flush()
        return Sound(start, canvas.samples, _gaps(start, end, canvas.filled, failures))

    def _reader_of(self, part: Video) -> "_PartReader":
        """One recording of a joined file is open at a time. One with fewer tracks gives its first."""
        if self._current is None or self._current.video is not part:
            self.close()
            track = part.audio[self._number if self._number < len(part.audio) else 0]
            self._current = self.enter_context(_PartReader(part, track))
        return self._current


class _PartReader(ExitStack):
    def __init__(self, video: Video, track: Track) -> None:
        super().__init__()
        self.video = video
        self._track = track
        self._empty = (math.inf, math.inf)

    @cached_property
    def _container(self) -> InputContainer:
        return self.enter_context(open_container(self.video.path, self.video.span))

    def paint(self, canvas: "_Canvas", start: float, end: float) -> list[Span]:
        """Returns where decoding failed."""
        failures = []
        for earliest, latest in self._stretches():
            if earliest < end and latest > start:
                failures += self._decode(canvas, max(start, earliest), min(end, latest), earliest)
        return failures

    def _stretches(self) -> list[Span]:
        """What can be read in one go. AVI times sound by counting it, so reading across a loss shifts it."""
        holes = self.video.missing if format_of(self._container) == "avi" else ()
        edges = [-math.inf, *chain.from_iterable(holes), math.inf]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def _decode(self, canvas: "_Canvas", start: float, end: float, earliest: float) -> list[Span]:
        if self._container.streams[self._track.stream].codec_context is None:
            return [(start, end)]
        if self._empty[0] <= start and end <= self._empty[1]:
            return []
        failures, reached, resumes = [], start, math.inf
        try:
            for packet, time in self._packets_from(start - _RUN_UP, earliest):
                if time >= end + _RUN_UP:
                    resumes = time
                    break
                if time + float((packet.duration or 0) * packet.time_base) < start - _RUN_UP:
                    continue
                try:
                    for frame in packet.decode():
                        assert isinstance(frame, av.AudioFrame)
                        # A decoder that drops its warm-up moves the frame's time on from the packet's.
                        time = time if frame.time is None else frame.time - self.video.origin
                        reached = time = canvas.add(frame, time)
                except av.FFmpegError:
                    failures.append((reached, max(reached, time)))
        except av.FFmpegError:
            return [*failures, (reached, end)]
        # Without this, each chunk after a track's end would search the rest of the file for it.
        self._empty = (math.inf, math.inf) if failures else (reached, resumes)
        return failures

    def _packets_from(self, start: float, earliest: float) -> Iterator[tuple[AnyPacket, float]]:
        for lead in _SEEK_LEADS:
            packets = self._packets_after_seek(max(start - lead, earliest))
            first = next(packets, None)
            # Some containers seek by estimate, and can land late.
            if start - lead <= self.video.start or (first and first[1] <= start):
                break
        if first:
            yield first
            yield from packets

    def _packets_after_seek(self, time: float) -> Iterator[tuple[AnyPacket, float]]:
        if time > self.video.start:
            try:
                self._container.seek(math.ceil((time + self.video.origin) * av.time_base))
            except av.FFmpegError:
                return
        else:
            # Only a fresh start is sure to give the first packet.
            self.close()
            del self._container
        for packet in demux(self._container, self._container.streams[self._track.stream]):
            if packet.pts is not None:
                time = float(packet.pts * packet.time_base) - self.video.origin
            if packet.size:
                yield packet, time


class _Canvas:
    """Resamples unbroken runs of frames into place. A jump in time or a change of format starts a run."""

    def __init__(self, start: float, end: float, rate: int, channel: int | None) -> None:
        self.samples: Samples = np.zeros(round((end - start) * rate), np.float32)
        self.filled: list[Span] = []
        self._start, self._rate, self._channel = start, rate, channel
        self._mixer, self._resampler = Mixer(), av.AudioResampler()
        self._format: tuple[str, int, int] | None = None
        self._position = 0
        self._block: list[av.AudioFrame] = []
        self._block_start = 0.0

    def add(self, frame: av.AudioFrame, time: float) -> float:
        """Returns the time at which the frame ends."""
        shape = (frame.format.name, frame.layout.nb_channels, frame.sample_rate)
        if shape != self._format or abs(time - self.filled[-1][1]) > _JITTER:
            self.flush()
            self._mixer = Mixer(self._channel)
            self._resampler = av.AudioResampler("fltp", "mono", self._rate, frame_size=self._rate)
            self._format, self._position = shape, round((time - self._start) * self._rate)
            self._block_start = time
            self.filled.append((time, time))
        first, last = self.filled[-1]
        self.filled[-1] = (first, last + frame.samples / frame.sample_rate)
        self._block.append(frame)
        if self.filled[-1][1] - self._block_start >= _BLOCK:
            self._paint_block()
        return self.filled[-1][1]

    def flush(self) -> None:
        if self._block:
            self._paint_block()
        self._paint(self._resampler.resample(None))

    def _paint_block(self) -> None:
        self._paint(self._resampler.resample(self._mixer.mix(self._block)))
        self._block, self._block_start = [], self.filled[-1][1]

    def _paint(self, frames: list[av.AudioFrame]) -> None:
        for frame in frames:
            block = frame.to_ndarray()[0, max(-self._position, 0) :]
            room = self.samples[max(self._position, 0) :][: len(block)]
            room[:] = block[: len(room)]
            self._position += frame.samples


def _gaps(start: float, end: float, filled: list[Span], failures: list[Span]) -> list[Gap]:
    holes: list[Span] = []
    reached = start
    for first, last in [*sorted(filled), (end, end)]:
        if min(first, end) - reached > _JITTER:
            # Scraps that happen to decode in the middle of damage are noise.
            joined = holes and reached - holes[-1][1] < _SHORTEST_DAMAGE
            holes.append((holes.pop()[0] if joined else reached, min(first, end)))
        reached = max(reached, last)
    gaps = [Gap(a, b, any(a - _JITTER <= last and first <= b for first, last in failures)) for a, b in holes]
    return [g for g in gaps if g.end - g.start >= (_SHORTEST_DAMAGE if g.damaged else _SHORTEST_ABSENCE)]


class Mixer:
    """Mixes consecutive blocks of frames that share a format, so that a voice on any channel is heard.

    FFmpeg's own mix goes by the layout: it refuses some, drops channels of others, and lets opposite
    ones cancel.
    """

    def __init__(self, channel: int | None = None) -> None:
        self._channel = channel
        self._weights: NDArray[np.float32] | None = None

    def mix(self, frames: Sequence[av.AudioFrame]) -> av.AudioFrame:
        channels = _channels(frames)
        if self._channel is not None and len(channels) == 2:
            channels = channels[[self._channel]]
        weights = _weights(channels)
        mono = weights @ channels
        if self._weights is not None:
            head = channels[:, :_FADE]
            mono[:_FADE] += (self._weights - weights) @ head * np.linspace(1, 0, head.shape[1])
        self._weights = weights
        mixed = av.AudioFrame.from_ndarray(mono[None], format="fltp", layout="mono")
        mixed.sample_rate = frames[0].sample_rate
        return mixed


def _channels(frames: Sequence[av.AudioFrame]) -> NDArray[np.float32]:
    """A row for each channel, with full scale at 1."""
    form, count = frames[0].format, frames[0].layout.nb_channels
    kind = np.dtype(_SAMPLE_TYPES[form.packed.name])
    width = 1 if form.is_planar else count
    pieces = [[_stored(plane, kind, f.samples * width) for plane in f.planes] for f in frames]
    planes = np.array([np.concatenate(plane) for plane in zip(*pieces, strict=True)])
    stored = planes if form.is_planar else planes.reshape(-1, count).T
    if kind.kind == "f":
        stored = stored.clip(-2, 2)
        stored[np.isnan(stored)] = 0
        return np.asarray(stored, np.float32)
    scaled = stored.astype(np.float32) / np.float32(2 ** (form.bits - 1))
    return scaled - np.float32(kind.kind == "u")


def _stored(plane: Any, kind: np.dtype[Any], count: int) -> NDArray[Any]:
    """`AudioFrame.to_ndarray` refuses 64-bit integers."""
    return np.frombuffer(plane, kind, count)


def _weights(channels: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each channel counts alike, and the mix is as loud as the loudest, however many are silent."""
    products = channels @ channels.T
    levels = np.sqrt(products.diagonal() + _TINY)
    correlations = products / np.outer(levels, levels)
    signs = np.ones(len(channels), np.float32)
    order = np.argsort(-levels, kind="stable")
    # A microphone wired the wrong way puts opposite signals on two channels, whose sum is silence.
    for rank, channel in enumerate(order[1:], 1):
        nearest = order[np.abs(correlations[channel, order[:rank]]).argmax()]
        signs[channel] = signs[nearest] * (-1 if correlations[channel, nearest] < _OPPOSED else 1)
    level = np.sqrt(max(float(signs @ products @ signs), _TINY))
    return np.asarray(signs * signs[0] * min(1, levels.max() / level), np.float32)
