"""Short stretches of a video at a constant rate, with picture and sound on the player's clock."""

import io
import math
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace
from PIL import Image

from videoloop.media.frames.extract import frames_at
from videoloop.media.frames.images import fit
from videoloop.media.speech.audio import RATE, AudioReader, Samples
from videoloop.media.video.info import Picture, Track, Video
from videoloop.media.video.packets import AnyPacket

SOUND_BITS_A_SECOND = 40_000
# What an MP4 adds to each second of picture and sound, with room to spare.
_INDEX_BITS_A_SECOND = 16_000
_LEAST_PICTURE_BITS_A_SECOND = 20_000
_BT709 = 1


@dataclass(frozen=True)
class Clip:
    video: Video
    track: Track | None
    start: float
    end: float

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def jpegs(self, max_side: int) -> list[bytes | None]:
        """What is on screen at each tick of `frame_rate`. None where the file has no frame."""
        if (picture := self.video.picture) is None:
            return []
        rate, last = frame_rate(picture), math.nextafter(min(picture.end, self.video.duration), 0)
        ticks = (self.start + tick / rate for tick in range(max(1, round(self.seconds * rate))))
        times = [min(max(time, picture.start), last) for time in ticks]
        found = {frame.time: frame.jpeg for frame in frames_at(self.video, times, max_side=max_side).frames}
        return [found.get(time) for time in times]

    def samples(self) -> Samples:
        """Mono at `RATE`, and silent where the file has no sound."""
        if self.track is None:
            return np.zeros(round(self.seconds * RATE), np.float32)
        with AudioReader(self.video, self.track) as reader:
            return reader.read(self.start, self.end).samples.clip(-1, 1)

    def mp4(self, max_side: int, max_bytes: int) -> bytes | None:
        """H.264 and AAC, which all browsers play. None if nothing can be read here, or nothing fits."""
        jpegs = self.jpegs(max_side)
        if not (any(jpegs) or self.track):
            return None
        # The encoder may overshoot its rate by one buffer, which holds a second.
        bits = 8 * max_bytes / (self.seconds + 1) - SOUND_BITS_A_SECOND - _INDEX_BITS_A_SECOND
        for share in (1, 0.5):
            content = self._encode(jpegs, max_side, round(max(share * bits, _LEAST_PICTURE_BITS_A_SECOND)))
            if len(content) <= max_bytes:
                return content
        return None

    def _encode(self, jpegs: list[bytes | None], max_side: int, picture_bits: int) -> bytes:
        # Moving the index to the front, where browsers want it, needs a real file.
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "clip.mp4")
            with av.open(str(path), "w", container_options={"movflags": "+faststart"}) as output:
                packets: list[AnyPacket] = _sound_packets(output, self.samples()) if self.track else []
                if picture := self.video.picture:
                    packets += _picture_packets(output, picture, jpegs, max_side, picture_bits)
                output.mux(packets)
            return path.read_bytes()


def frame_rate(picture: Picture | None) -> int:
    """A common rate that divides the source's where one does, so that motion stays even."""
    source = round(picture.fps) if picture else 0
    return next((rate for rate in (30, 25, 24) if source % rate == 0), 30)


def even(size: tuple[int, int]) -> tuple[int, int]:
    """H.264 as browsers play it has no odd sides."""
    return size[0] + size[0] % 2, size[1] + size[1] % 2


def letterboxed(jpeg: bytes | None, size: tuple[int, int]) -> Image.Image:
    """The frame in the middle of a black picture of this size. A recording may change shape midway."""
    canvas = Image.new("RGB", size)
    if jpeg:
        image = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
        scale = min(size[0] / image.width, size[1] / image.height)
        scaled = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
        canvas.paste(scaled, ((size[0] - scaled.width) // 2, (size[1] - scaled.height) // 2))
    return canvas


def _picture_packets(
    output: OutputContainer, picture: Picture, jpegs: list[bytes | None], max_side: int, bits: int
) -> Iterator[AnyPacket]:
    options = {"preset": "veryfast", "crf": "25", "maxrate": str(bits), "bufsize": str(bits)}
    stream = output.add_stream("libx264", rate=frame_rate(picture), options=options)
    encoder = stream.codec_context
    size = encoder.width, encoder.height = even(fit(picture.width, picture.height, max_side))
    encoder.pix_fmt = "yuv420p"
    encoder.colorspace = encoder.color_primaries = encoder.color_trc = _BT709
    for tick, jpeg in enumerate(jpegs):
        if tick == 0 or jpeg != jpegs[tick - 1]:
            frame = av.VideoFrame.from_ndarray(np.asarray(letterboxed(jpeg, size)), format="rgb24").reformat(
                format="yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
            )
        frame.pts = tick
        yield from stream.encode(frame)
    yield from stream.encode()


def _sound_packets(output: OutputContainer, samples: Samples) -> list[AnyPacket]:
    stream = output.add_stream("aac", rate=RATE, layout="mono")
    stream.codec_context.bit_rate = SOUND_BITS_A_SECOND
    frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
    frame.sample_rate, frame.pts = RATE, 0
    return [*stream.encode(frame), *stream.encode()]
