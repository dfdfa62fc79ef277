"""Short stretches of a video at a constant rate, with picture and sound on the player's clock."""

import functools
import io
import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from videoloop.media.encoding import Shown, even, mux, open_mp4, picture_packets, sound_packets
from videoloop.media.frames.extract import frames_at
from videoloop.media.frames.images import Crop, fit
from videoloop.media.frames.painting import Painter
from videoloop.media.languages import chosen_language
from videoloop.media.speech.audio import RATE, AudioReader, Samples
from videoloop.media.speech.tracks import audio_track
from videoloop.media.video.info import Picture, Track, Video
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
        picture = self.video.picture
        return self._jpegs_at(self._ticks(frame_rate(picture)), max_side) if picture else []

    def sound(self, rate: int, lost: list[Span], sides: Sequence[int | None] = (None,)) -> Iterator[Samples]:
        """Piece by piece, with a row for each side or else one mix. What is damaged is added to `lost`."""
        if self.track is None:
            return
        with ExitStack() as stack:
            readers = [stack.enter_context(AudioReader(self.video, self.track, side)) for side in sides]
            for start in np.arange(self.start, self.end - 1 / rate, _SOUND_SECONDS_AT_ONCE).tolist():
                end = min(start + _SOUND_SECONDS_AT_ONCE, self.end)
                read = [reader.read(start, end, rate) for reader in readers]
                lost.extend((gap.start, gap.end) for gap in read[0].gaps if gap.damaged)
                yield np.array([side.samples for side in read]).clip(-1, 1)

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

        def frames(ticks: list[float], painter: Painter) -> Iterator[Shown]:
            painted = functools.lru_cache(1)(lambda jpeg: painter.encodable(letterboxed(jpeg, painter.size)))
            for first in range(0, len(ticks), _FRAMES_AT_ONCE):
                progress("Converting the video", first / len(ticks))
                times = ticks[first : first + _FRAMES_AT_ONCE]
                for tick, jpeg in enumerate(self._jpegs_at(times, max_side, crop), first):
                    (written.frames if jpeg else written.lost_frames).append(ticks[tick])
                    yield tick / rate, painted(jpeg)
            progress("Converting the video", 1)

        is_mp4 = picture or path.suffix == ".mp4"
        with open_mp4(path) if is_mp4 else av.open(f"file:{path}", "w", format="flac") as output:
            streams = []
            if picture:
                left, top, right, bottom = crop or (0, 0, 1, 1)
                size = even(fit(picture.width * (right - left), picture.height * (bottom - top), max_side))
                bits, ticks = str(self._picture_bits(max_bytes)), self._ticks(rate)
                options = {"preset": "veryfast", "crf": "25", "maxrate": bits, "bufsize": bits}
                shown = frames(ticks, Painter(size))
                streams.append(picture_packets(output, shown, size, rate, len(ticks) / rate, options))
            if self.track:
                sound, options = self.sound(RATE, written.lost_sound), {"b": str(SOUND_BITS_A_SECOND)}
                streams.append(sound_packets(output, sound, RATE, options, codec="aac" if is_mp4 else "flac"))
            mux(output, streams)
        return written

    def in_picture(self, times: Iterable[float]) -> list[float]:
        """Its first frame stands in before the picture starts, and its last after it ends."""
        picture = self.video.picture
        assert picture
        last = math.nextafter(min(picture.end, self.video.duration), 0)
        return [min(max(time, picture.start), last) for time in times]

    def _ticks(self, rate: int) -> list[float]:
        return self.in_picture(self.start + tick / rate for tick in range(max(1, round(self.seconds * rate))))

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


def letterboxed(jpeg: bytes | None, size: tuple[int, int]) -> Image.Image:
    """The frame in the middle of a black picture of this size. A recording may change shape midway."""
    return (
        ImageOps.pad(Image.open(io.BytesIO(jpeg), formats=["JPEG"]), size) if jpeg else Image.new("RGB", size)
    )
