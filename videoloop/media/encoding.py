"""H.264 and AAC in an MP4, for every clip that we make and every piece that the page plays."""

import heapq
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal

import av
from av.container import OutputContainer
from av.video.frame import PictureType

from videoloop.media.frames.painting import BT709
from videoloop.media.speech.audio import Samples
from videoloop.media.video.packets import AnyPacket

Shown = tuple[float, av.VideoFrame]
"""A painted frame, after the seconds from the start at which it appears."""

_TICK = Fraction(1, 90_000)


def even(size: tuple[int, int]) -> tuple[int, int]:
    """H.264 as browsers play it has no odd sides."""
    return size[0] + size[0] % 2, size[1] + size[1] % 2


def open_mp4(path: Path) -> OutputContainer:
    """Its index goes to the front, where browsers want it. That takes a file with a name."""
    return av.open(f"file:{path}", "w", format="mp4", container_options={"movflags": "+faststart"})


def mux(output: OutputContainer, streams: Iterable[Iterable[AnyPacket]]) -> None:
    for packet in heapq.merge(*streams, key=lambda packet: (packet.dts or 0) * (packet.time_base or 0)):
        output.mux(packet)


def picture_packets(
    output: OutputContainer,
    frames: Iterable[Shown],
    size: tuple[int, int],
    rate: float,
    seconds: float,
    options: dict[str, str],
) -> Iterator[AnyPacket]:
    """Each frame lasts until the next, and the last until `seconds`. `options` are x264's."""
    stream = output.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
    encoder = stream.codec_context
    encoder.width, encoder.height = size
    encoder.time_base, encoder.thread_type = _TICK, "AUTO"
    encoder.colorspace = encoder.color_primaries = encoder.color_trc = BT709
    lasts: dict[int | None, int] = {}
    for (time, frame), (until, _) in pairwise(chain(frames, [(seconds, None)] * 2)):
        if frame:  # None flushes the encoder.
            frame.time_base, frame.pts = _TICK, round(time / _TICK)
            frame.pict_type = PictureType.NONE  # Or the encoder would copy the source's choice.
            lasts[frame.pts] = max(1, round(until / _TICK) - frame.pts)
        for packet in stream.encode(frame):
            packet.duration = lasts[packet.pts]
            yield packet


def sound_packets(
    output: OutputContainer,
    pieces: Iterable[Samples],
    rate: int,
    options: dict[str, str],
    layout: Literal["mono", "stereo"] = "mono",
    codec: Literal["aac", "flac"] = "aac",
    first: int = 0,
) -> Iterator[AnyPacket]:
    """A piece has a row for each channel. `first` is the number of the first sample."""
    stream = output.add_stream(codec, rate, options, layout=layout)
    for samples in pieces:
        frame = av.AudioFrame.from_ndarray(samples, "fltp", layout)
        frame.sample_rate, frame.pts = rate, first
        first += frame.samples
        yield from stream.encode(frame)
    yield from stream.encode()
