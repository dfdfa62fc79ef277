"""Short stretches of a video at a constant rate, with picture and sound on the player's clock."""

import heapq
import io
import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import av
import numpy as np
from av.container import OutputContainer
from PIL import Image, ImageOps

from videoloop.media.frames.extract import frames_at
from videoloop.media.frames.images import Crop, fit
from videoloop.media.frames.painting import BT709, Painter
from videoloop.media.languages import chosen_language
from videoloop.media.speech.audio import RATE, AudioReader, Samples
from videoloop.media.speech.tracks import audio_track
from videoloop.media.video.info import Picture, Track, Video
from videoloop.media.video.packets import AnyPacket
from videoloop.settings import Settings
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import Span

SOUND_BITS_A_SECOND = 40_000
# What an MP4 adds to each second of picture and sound, with room to spare.
_INDEX_BITS_A_SECOND = 16_000
_LEAST_PICTURE_BITS_A_SECOND = 20_000
_MOST_PICTURE_BITS_A_SECOND = 20_000_000
_FRAMES_AT_ONCE, _SOUND_SECONDS_AT_ONCE = 128, 60


@dataclass(frozen=True)
class Written:
    frames: list[float] = field(default_factory=list)
    """When each frame that could be read is on screen."""
    lost_frames: list[float] = field(default_factory=list)
    lost_sound: list[Span] = field(default_factory=list)


@dataclass(frozen=True)
class Clip:
    video: Video
    track: Track | None
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def holds(self, time: float) -> bool:
        """With a second of it left to play, unless the video ends there."""
        return self.start <= time <= self.end - (self.end < self.video.duration)

    def jpegs(self, max_side: int) -> list[bytes | None]:
        """What is on screen at each tick of `frame_rate`. None where the file has no frame."""
        if (picture := self.video.picture) is None:
            return []
        return self._jpegs_at(self._ticks(picture, frame_rate(picture)), max_side)

    def samples(self) -> Samples:
        """Mono at `RATE`, and silent where the file has no sound."""
        if self.track is None:
            return np.zeros(round(self.seconds * RATE), np.float32)
        with AudioReader(self.video, self.track) as reader:
            return reader.read(self.start, self.end).samples.clip(-1, 1)

    def mp4(self, max_side: int, max_bytes: int) -> bytes | None:
        """H.264 and AAC, which all browsers play. None if nothing can be read here, or nothing fits."""
        with tempfile.TemporaryDirectory() as scratch:
            path, rate = Path(scratch, "clip.mp4"), frame_rate(self.video.picture)
            for room in (max_bytes, max_bytes // 2):
                is_read = self.write(path, max_side, room, rate).frames or self.track
                if is_read and path.stat().st_size <= max_bytes:
                    return path.read_bytes()
        return None

    def write(
        self,
        path: Path,
        max_side: int,
        max_bytes: int,
        rate: int,
        crop: Crop | None = None,
        progress: Progress = silent,
    ) -> Written:
        """An MP4 of `rate` frames a second. Sound alone is FLAC, unless the name ends in .mp4.

        It is made piece by piece, so it may be hours long.
        """
        written, picture = Written(), self.video.picture

        def jpegs(ticks: list[float]) -> Iterator[bytes | None]:
            for first in range(0, len(ticks), _FRAMES_AT_ONCE):
                progress("Converting the video", first / len(ticks))
                times = ticks[first : first + _FRAMES_AT_ONCE]
                for time, jpeg in zip(times, self._jpegs_at(times, max_side, crop), strict=True):
                    (written.frames if jpeg else written.lost_frames).append(time)
                    yield jpeg
            progress("Converting the video", 1)

        def sound(track: Track) -> Iterator[Samples]:
            with AudioReader(self.video, track) as reader:
                for start in np.arange(self.start, self.end, _SOUND_SECONDS_AT_ONCE).tolist():
                    read = reader.read(start, min(start + _SOUND_SECONDS_AT_ONCE, self.end))
                    written.lost_sound.extend((gap.start, gap.end) for gap in read.gaps if gap.damaged)
                    yield read.samples.clip(-1, 1)

        is_mp4 = picture or path.suffix == ".mp4"
        with open_mp4(path) if is_mp4 else av.open(f"file:{path}", "w", format="flac") as output:
            streams = []
            if picture:
                left, top, right, bottom = crop or (0, 0, 1, 1)
                size = fit(picture.width * (right - left), picture.height * (bottom - top), max_side)
                bits = self._picture_bits(max_bytes)
                streams.append(_picture_packets(output, jpegs(self._ticks(picture, rate)), size, rate, bits))
            if self.track:
                streams.append(_sound_packets(output, sound(self.track), "aac" if is_mp4 else "flac"))
            for packet in interleaved(streams):
                output.mux(packet)
        return written

    def _ticks(self, picture: Picture, rate: int) -> list[float]:
        last = math.nextafter(min(picture.end, self.video.duration), 0)
        ticks = (self.start + tick / rate for tick in range(max(1, round(self.seconds * rate))))
        return [min(max(time, picture.start), last) for time in ticks]

    def _jpegs_at(self, times: list[float], max_side: int, crop: Crop | None = None) -> list[bytes | None]:
        frames = frames_at(self.video, times, max_side=max_side, crop=crop).frames
        found = {frame.time: frame.jpeg for frame in frames}
        return [found.get(time) for time in times]

    def _picture_bits(self, max_bytes: int) -> int:
        """The encoder may overshoot its rate by one buffer, which holds a second."""
        bits = 8 * max_bytes / (self.seconds + 1) - SOUND_BITS_A_SECOND - _INDEX_BITS_A_SECOND
        return round(min(max(bits, _LEAST_PICTURE_BITS_A_SECOND), _MOST_PICTURE_BITS_A_SECOND))


def played_track(video: Video, settings: Settings) -> Track | None:
    """The one that is transcribed. With subtitles to read, nothing has checked that a chosen one exists."""
    number = settings.audio_track if (settings.audio_track or 0) <= len(video.audio) else None
    return audio_track(video, chosen_language(settings.language), number)


def frame_rate(picture: Picture | None) -> int:
    """A common rate that divides the source's where one does, so that motion stays even."""
    source = round(picture.fps) if picture else 0
    return next((rate for rate in (30, 25, 24) if source % rate == 0), 30)


def even(size: tuple[int, int]) -> tuple[int, int]:
    """H.264 as browsers play it has no odd sides."""
    return size[0] + size[0] % 2, size[1] + size[1] % 2


def letterboxed(jpeg: bytes | None, size: tuple[int, int]) -> Image.Image:
    """The frame in the middle of a black picture of this size. A recording may change shape midway."""
    return (
        ImageOps.pad(Image.open(io.BytesIO(jpeg), formats=["JPEG"]), size) if jpeg else Image.new("RGB", size)
    )


def open_mp4(path: Path) -> OutputContainer:
    """Its index goes to the front, where browsers want it. That takes a file with a name."""
    return av.open(f"file:{path}", "w", format="mp4", container_options={"movflags": "+faststart"})


def interleaved(streams: Iterable[Iterator[AnyPacket]]) -> Iterator[AnyPacket]:
    return heapq.merge(*streams, key=lambda packet: (packet.dts or 0) * (packet.time_base or 0))


def _picture_packets(
    output: OutputContainer, jpegs: Iterable[bytes | None], size: tuple[int, int], rate: int, bits: int
) -> Iterator[AnyPacket]:
    options = {"preset": "veryfast", "crf": "25", "maxrate": str(bits), "bufsize": str(bits)}
    stream = output.add_stream("libx264", rate=rate, options=options)
    encoder = stream.codec_context
    size = encoder.width, encoder.height = even(size)
    encoder.pix_fmt = "yuv420p"
    encoder.colorspace = encoder.color_primaries = encoder.color_trc = BT709
    painter, before = Painter(size), None
    for tick, jpeg in enumerate(jpegs):
        if tick == 0 or jpeg != before:
            frame = painter.encodable(letterboxed(jpeg, size))
        frame.pts, before = tick, jpeg
        yield from stream.encode(frame)
    yield from stream.encode()


def _sound_packets(
    output: OutputContainer, pieces: Iterable[Samples], codec: Literal["aac", "flac"]
) -> Iterator[AnyPacket]:
    stream = output.add_stream(codec, rate=RATE, layout="mono")
    stream.codec_context.bit_rate = SOUND_BITS_A_SECOND
    done = 0
    for samples in filter(len, pieces):
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = RATE, done
        done += len(samples)
        yield from stream.encode(frame)
    yield from stream.encode()
