"""Small videos in which every frame carries its own time, so that tests can check values."""

import io
from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw

STRIP = 1 / 12
"""The share of the height, at the top, that holds the time as 32 black or white cells."""

# Multiplying scrambles the milliseconds. So every cell flickers alike, and a misread is
# almost never a possible time.
_SCRAMBLE = 0x9E3779B1
_LONGEST = 2**26
_RATE = 16_000
_ENCODER_OPTIONS = {
    "libx264": {"preset": "veryfast", "sc_threshold": "0", "b_strategy": "0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none:scenecut=0:min-keyint=1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    "libsvtav1": {"preset": "12"},
}


def draw_time(pixels, time):
    """Draws into an RGB or greyscale array in place."""
    height, width = pixels.shape[:2]
    code = round(time * 1000) * _SCRAMBLE % 2**32
    cells = np.array([255 * (code >> bit & 1) for bit in range(32)], np.uint8)[np.arange(width) * 32 // width]
    pixels[: round(height * STRIP)] = cells[:, None] if pixels.ndim == 3 else cells


def read_time(jpeg):
    """The time drawn into a frame. Fails on one that is turned, mirrored, cropped or smeared."""
    pixels = np.asarray(Image.open(io.BytesIO(jpeg)).convert("L"))
    height, width = pixels.shape
    cells = pixels[int(height * STRIP / 2), ((np.arange(32) + 0.5) * width / 32).astype(int)]
    code = sum(1 << bit for bit in range(32) if cells[bit] > 127)
    milliseconds = code * pow(_SCRAMBLE, -1, 2**32) % 2**32
    if milliseconds >= _LONGEST or np.any(np.abs(cells - 127.5) < 40):
        raise ValueError("This picture shows no time.")
    return milliseconds / 1000


def plain(image, time):
    ImageDraw.Draw(image).text((8, image.height // 2), f"{time:.1f} s", fill="white")


def scenery(image, seed):
    """Fills an image with blurred colours that depend only on the seed."""
    colours = np.random.default_rng(seed).integers(0, 256, (9, 16, 3), np.uint8)
    image.paste(Image.fromarray(colours).resize(image.size, Image.Resampling.BILINEAR))


def make_video(
    path,
    seconds,
    *,
    fps=10,
    times=None,
    size=(192, 108),
    paint=plain,
    timed=True,
    codec="libx264",
    pix_fmt="yuv420p",
    gop=20,
    b_frames=2,
    codec_options=None,
    start=0,
    rotation=0,
    mirrored=False,
    pixel_aspect=1,
    audio=0,
    audio_codec=None,
    format=None,
    format_options=None,
):
    """Writes a video and returns its path. The suffix chooses the container.

    `times` lists when each frame appears, for a variable rate. `paint(image, time)` draws on a grey
    Pillow image of the displayed `size`. `start` is the stream time of the player's zero. `audio`
    is the length in seconds of a tone.
    """
    time_base = 1 / Fraction(fps) if times is None else Fraction(1, 1000)
    times = [float(n / Fraction(fps)) for n in range(round(seconds * fps))] if times is None else times
    width, height = size[::-1] if rotation % 180 else size
    with av.open(f"file:{path}", "w", format=format, container_options=format_options) as container:
        options = _ENCODER_OPTIONS.get(codec, {}) | (codec_options or {})
        stream = container.add_stream(codec, rate=fps, options=options)
        encoder = stream.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = round(width / pixel_aspect), height, pix_fmt
        encoder.time_base, encoder.gop_size, encoder.thread_count = time_base, gop, 1
        encoder.sample_aspect_ratio = Fraction(pixel_aspect)
        if codec in ("libx264", "mpeg4", "mpeg2video"):
            encoder.max_b_frames = b_frames
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        sound = _tone(container, audio_codec, audio, start) if audio else []
        packets = []
        for time in times:
            frame = _stored_frame(size, paint, time, timed, rotation, mirrored)
            frame.pts, frame.time_base = round((start + time) / time_base), time_base
            packets += stream.encode(frame)
        packets += stream.encode()
        last = max(packets, key=lambda packet: packet.pts)
        last.duration = max(1, round((start + seconds) / last.time_base) - last.pts)
        container.mux(sorted(packets + sound, key=lambda packet: packet.dts * packet.time_base))
    return path


def flat_video(path, planes, *, codec="libx264", pix_fmt="yuv444p", **tags):
    """A second of one colour. `planes` are its three stored values out of 255, and `tags` the encoder's."""
    with av.open(path, "w") as container:
        stream = container.add_stream(
            codec, 10, _ENCODER_OPTIONS.get(codec), width=64, height=64, pix_fmt=pix_fmt
        )
        for name, value in tags.items():
            setattr(stream.codec_context, name, value)
        pixels = np.full((64, 64, 3), planes, np.uint8).transpose(2, 0, 1).copy()
        for _ in range(10):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="yuv444p")))
        container.mux(stream.encode())
    return path


def remuxed(source, target, bitstream_filter=None, skip=0):
    """Copies the picture's packets, but for the first `skip`, through one of FFmpeg's bitstream filters."""
    with av.open(source) as old, av.open(target, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        rewriter = bitstream_filter and av.BitStreamFilterContext(
            bitstream_filter, old.streams.video[0], stream
        )
        for packet in [packet for packet in old.demux(video=0) if packet.size][skip:]:
            time_base = packet.time_base
            for rewritten in rewriter.filter(packet) if rewriter else [packet]:
                rewritten.stream, rewritten.time_base = stream, time_base
                new.mux(rewritten)
    return target


def _stored_frame(size, paint, time, timed, rotation, mirrored):
    image = Image.new("RGB", size, (90, 90, 90))
    paint(image, time)
    pixels = np.array(image)
    if timed:
        draw_time(pixels, time)
    pixels = np.rot90(pixels[:, ::-1] if mirrored else pixels, -rotation // 90)
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")


def _tone(container, codec, seconds, start):
    codec = codec or {"webm": "libopus", "avi": "pcm_s16le", "mpeg": "mp2"}.get(container.format.name, "aac")
    stream = container.add_stream(codec, rate=_RATE, layout="mono")
    samples = (8000 * np.sin(np.arange(round(seconds * _RATE)) * 0.17)).astype(np.int16)
    packets = []
    for first in range(0, len(samples), 1600):
        frame = av.AudioFrame.from_ndarray(samples[None, first : first + 1600], format="s16", layout="mono")
        frame.sample_rate, frame.pts, frame.time_base = (
            _RATE,
            round(start * _RATE) + first,
            Fraction(1, _RATE),
        )
        packets += stream.encode(frame)
    return packets + stream.encode()
