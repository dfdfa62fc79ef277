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
from videoloop.media.video.packets import AnyPacket, PacketReader
from videoloop.utils.progress import Progress
from videoloop.utils.text import Span

_TICK, _SOUND_RATE, _SOUND_BITS = Fraction(1, 90_000), 48_000, 192_000
# Without reordered frames, a player needs no edit list to keep the sound in step.
_X264 = {"preset": "veryfast", "crf": "18", "bf": "0"}
_FASTEST_FPS, _LONGEST_FRAME = 500, 0.1
_PIXELS_AT_ONCE, _SOUND_SECONDS_AT_ONCE = 250_000_000, 60


def cut(clip: Clip, path: Path, progress: Progress) -> bool:
    """Writes an MP4. Returns whether the file held all of it: a damaged part shows the frame before."""
    cutter = _Cutter(clip, progress, *_whole_frames(clip))
    with open_mp4(path) as output:
        streams = [cutter.picture(output, clip.video.picture)] if clip.video.picture else []
        for packet in interleaved([*streams, *([cutter.sound(output, clip.track)] if clip.track else [])]):
            output.mux(packet)
    return not cutter.damaged


def _readers(clip: Clip) -> Iterator[tuple[PacketReader, list[float]]]:
    """Each recording that the clip touches, with times so close that every frame is on screen at one."""
    for part in clip.video.parts:
        first, last = max(clip.start, part.start), min(clip.end, part.duration)
        if part.picture and first < last:
            times = np.arange(first, max(last - 0.001, first + 0.001), 1 / _FASTEST_FPS)
            with PacketReader(part, part.picture) as reader:
                yield reader, times.clip(part.picture.start, part.picture.end - 0.001).tolist()


def _whole_frames(clip: Clip) -> Span:
    """From when its first frame appears until its last goes, unless those are held for long."""
    start, end = clip.start, clip.end
    for reader, times in _readers(clip):
        after = np.arange(times[-1], times[-1] + _LONGEST_FRAME, 1 / _FASTEST_FPS).tolist()
        shown = [reader.clock.seconds(spot.stamp) for spot in reader.locate([times[0], *after]).values()]
        start = min([start, *(time for time in shown[:1] if time >= clip.start - _LONGEST_FRAME)])
        end = min((time for time in shown if time >= clip.end - 0.001), default=clip.end)
    return start, end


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
        at_once = max(1, _PIXELS_AT_ONCE // math.prod(painter.size))
        for reader, times in _readers(self.clip):
            spots = sorted(set(reader.locate(times).values()))
            for first in range(0, len(spots), at_once):
                self.progress("Cutting", first / len(spots))
                wanted = spots[first : first + at_once]
                frames = dict(decode(reader, wanted, painter.paint, Deadline(TIMEOUT)))
                self.damaged |= len(frames) < len(wanted)
                yield from ((reader.clock.seconds(spot.stamp), frames[spot]) for spot in sorted(frames))

    def sound(self, output: OutputContainer, track: Track) -> Iterator[AnyPacket]:
        stream = output.add_stream("aac", rate=_SOUND_RATE, layout="stereo", bit_rate=_SOUND_BITS)
        with AudioReader(self.clip.video, track, 0) as left, AudioReader(self.clip.video, track, 1) as right:
            for start in np.arange(self.start, self.end - 0.001, _SOUND_SECONDS_AT_ONCE).tolist():
                end = min(start + _SOUND_SECONDS_AT_ONCE, self.end)
                sides = [reader.read(start, end, _SOUND_RATE) for reader in (left, right)]
                self.damaged |= any(gap.damaged for gap in sides[0].gaps)
                frame = av.AudioFrame.from_ndarray(
                    np.array([side.samples for side in sides]), "fltp", "stereo"
                )
                frame.sample_rate, frame.pts = _SOUND_RATE, round((start - self.start) * _SOUND_RATE)
                yield from stream.encode(frame)
        yield from stream.encode()
