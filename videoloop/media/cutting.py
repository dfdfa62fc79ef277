"""A clip to keep: every frame of a stretch at its own size and time, with stereo sound."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType

from videoloop.media.clips import Clip, even, interleaved, open_mp4
from videoloop.media.frames.decoding import Deadline, decode
from videoloop.media.frames.extract import TIMEOUT
from videoloop.media.frames.painting import BT709, Painter
from videoloop.media.speech.audio import AudioReader
from videoloop.media.video.info import Picture, Track
from videoloop.media.video.packets import AnyPacket, PacketReader, Spot
from videoloop.utils.progress import Progress
from videoloop.utils.text import Span

_TICK, _SOUND_RATE, _SOUND_BITS = Fraction(1, 90_000), 48_000, 192_000
# Without reordered frames, a player needs no edit list to keep the sound in step.
_X264 = {"preset": "veryfast", "crf": "18", "bf": "0"}
_SHORTEST_FRAME, _LONGEST_FRAME, _EDGE = 0.002, 0.1, 0.001
_PIXELS_AT_ONCE, _SECONDS_AT_ONCE = 250_000_000, 60


def cut(clip: Clip, path: Path, progress: Progress) -> bool:
    """Writes an MP4, unless all of it is lost. Returns whether it is whole. A gap shows the frame before."""
    gaps = [(start, end) for start, end in clip.video.missing if start < clip.end and clip.start < end]
    if any(start <= clip.start and clip.end <= end for start, end in gaps):
        return False
    cutter = _Cutter(clip, progress, *_whole_frames(clip), damaged=bool(gaps))
    with open_mp4(path) as output:
        streams = [cutter.picture(output, clip.video.picture)] if clip.video.picture else []
        for packet in interleaved([*streams, *([cutter.sound(output, clip.track)] if clip.track else [])]):
            output.mux(packet)
    return not cutter.damaged


def _readers(clip: Clip) -> Iterator[tuple[PacketReader, float, float]]:
    """Each recording that the clip touches, with the first and last instant of it that the clip shows."""
    for part in clip.video.parts:
        start, end = max(clip.start, part.start), min(clip.end, part.duration)
        if (picture := part.picture) and start < end:
            first, last = (min(max(one, picture.start), picture.end - _EDGE) for one in (start, end - _EDGE))
            with PacketReader(part, picture) as reader:
                yield reader, first, max(first, last)


def _spots(reader: PacketReader, first: float, last: float) -> list[Spot]:
    """Every frame that is on screen from one instant to another."""
    return sorted(set(reader.locate([*np.arange(first, last, _SHORTEST_FRAME).tolist(), last]).values()))


def _whole_frames(clip: Clip) -> Span:
    """From when its first frame appears until its last goes, unless those are held for long."""
    edges = [
        reader.clock.seconds(spot.stamp)
        for reader, first, last in _readers(clip)
        for spot in (*_spots(reader, first, first), *_spots(reader, last, last + _LONGEST_FRAME))
    ]
    start = max((time for time in edges if -_EDGE < clip.start - time <= _LONGEST_FRAME), default=clip.start)
    return start, min(
        (time for time in edges if -_EDGE < time - clip.end <= _LONGEST_FRAME), default=clip.end
    )


@dataclass
class _Cutter:
    clip: Clip
    progress: Progress
    start: float
    end: float
    damaged: bool = False

    def picture(self, output: OutputContainer, picture: Picture) -> Iterator[AnyPacket]:
        stream = output.add_stream("libx264", Fraction(picture.fps or 30).limit_denominator(1001), _X264)
        encoder = stream.codec_context
        encoder.width, encoder.height = size = even((picture.width, picture.height))
        encoder.time_base, encoder.thread_type = _TICK, "AUTO"
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = BT709

        def packets() -> Iterator["AnyPacket | None"]:
            for number, (time, frame) in enumerate(self._frames(Painter(size))):
                frame.pts = round((time - self.start) / _TICK) if number else 0
                frame.time_base, frame.pict_type = _TICK, PictureType.NONE
                yield from stream.encode(frame)
            self.damaged |= not encoder.is_open
            yield from [*stream.encode(), None]

        for packet, following in pairwise(packets()):
            assert packet
            until = (following.pts or 0) if following else round((self.end - self.start) / _TICK)
            packet.duration = max(1, until - (packet.pts or 0))
            yield packet

    def _frames(self, painter: Painter) -> Iterator[tuple[float, av.VideoFrame]]:
        """They are decoded a stretch at a time, which bounds the memory that they take."""
        at_once = max(1, _PIXELS_AT_ONCE // math.prod(painter.size))
        for reader, first, last in _readers(self.clip):
            spots: list[Spot] = []
            for start in np.arange(first, last + _EDGE, _SECONDS_AT_ONCE).tolist():
                spots += _spots(reader, start, min(start + _SECONDS_AT_ONCE, max(start, last)))
            spots = sorted(set(spots))
            for done in range(0, len(spots), at_once):
                self.progress("Cutting", done / len(spots))
                wanted = spots[done : done + at_once]
                frames = dict(decode(reader, wanted, painter.paint, Deadline(TIMEOUT)))
                self.damaged |= len(frames) < len(wanted)
                yield from ((reader.clock.seconds(spot.stamp), frames[spot]) for spot in sorted(frames))

    def sound(self, output: OutputContainer, track: Track) -> Iterator[AnyPacket]:
        stream = output.add_stream("aac", rate=_SOUND_RATE, layout="stereo", bit_rate=_SOUND_BITS)
        with AudioReader(self.clip.video, track, 0) as left, AudioReader(self.clip.video, track, 1) as right:
            for start in np.arange(self.start, self.end - _EDGE, _SECONDS_AT_ONCE).tolist():
                end = min(start + _SECONDS_AT_ONCE, self.end)
                sides = [reader.read(start, end, _SOUND_RATE) for reader in (left, right)]
                self.damaged |= any(gap.damaged for gap in sides[0].gaps)
                samples = np.array([side.samples for side in sides])
                frame = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
                frame.sample_rate, frame.pts = _SOUND_RATE, round((start - self.start) * _SOUND_RATE)
                yield from stream.encode(frame)
        yield from stream.encode()
