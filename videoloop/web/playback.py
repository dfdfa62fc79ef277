"""How a browser plays a video: the file itself if it can, or else any stretch of it as H.264 and AAC.

A piece is a whole fragmented MP4 that starts at zero, and the page puts it in its place on the clock. Pieces
are made when they are asked for and never stored, so the last hour of a video starts as soon as the first.
"""

import io
from collections.abc import Iterator
from fractions import Fraction

import av
from av.container import OutputContainer
from av.video.frame import PictureType
from PIL import Image

from videoloop.media.clips import even
from videoloop.media.frames.decoding import Deadline, decode
from videoloop.media.frames.images import fit
from videoloop.media.frames.painting import BT709, Painter
from videoloop.media.speech.audio import AudioReader
from videoloop.media.video.container import open_container
from videoloop.media.video.info import UNNOTICED, Picture, Track, Video
from videoloop.media.video.packets import AnyPacket, PacketReader, Spot, format_of

# Browsers seek in bare MP3 and AAC by estimate, and so land seconds away from the time that they show.
_MEDIA_TYPES = {"mov": "video/mp4", "matroska": "video/webm", "flac": "audio/flac", "wav": "audio/wav"}
_PICTURE_CODECS = ("h264", "hevc", "vp8", "vp9", "av1")
# With any other, a browser plays the picture in silence and reports nothing.
_SOUND_CODECS = ("aac", "mp3", "opus", "vorbis", "flac", "pcm_s16le")
_AT_ONCE = 0.1
UNIT_SECONDS = 1.6
"""Pieces start and end on multiples of this. It is a whole number of AAC frames, so sound has no seams."""
MOST_UNITS = 4
MAX_SIDE = 1280

_RATE, _AAC_FRAME = 48_000, 1024
_OVERLAP = 4 * _AAC_FRAME
"""An AAC frame is blended with its neighbours, so the encoder is also given some sound on either side."""
_TICKS_A_SECOND = 30
_LONGEST_HOLD = 6
"""Ticks after which a frame is sent again. Browsers take a long wait between frames for a hole."""
_TIME_BASE = Fraction(1, 90_000)
_MOST_KILOBITS = 8000
"""A second. The minute around the playhead must fit in what a browser will hold."""
_TIMEOUT = 60.0


def direct_type(video: Video) -> str | None:
    """The media type to send the file as. None where a browser's clock, picture or sound may not be ours."""
    picture = video.picture
    if video.origin or video.joined or video.missing or len(video.audio) > 1:
        return None
    if any(track.codec not in _SOUND_CODECS for track in video.audio):
        return None
    with open_container(video.path) as container:
        kind = format_of(container)
        if picture is None:
            return _MEDIA_TYPES.get(kind)
        codec = container.streams[picture.stream].codec_context.codec.canonical_name
        is_first = container.streams.video[0].index == picture.stream
    is_turned = picture.mirrored or (picture.rotation and kind != "mov")
    if codec not in _PICTURE_CODECS or not is_first or is_turned or picture.start > _AT_ONCE:
        return None
    return "video/x-matroska" if kind == "matroska" and codec in ("h264", "hevc") else _MEDIA_TYPES.get(kind)


def piece_type(video: Video) -> str:
    codecs = ["avc1.42E028"] * bool(video.picture) + ["mp4a.40.2"] * bool(video.audio)
    return f'{"video" if video.picture else "audio"}/mp4; codecs="{", ".join(codecs)}"'


def piece(video: Video, track: Track | None, first_unit: int, units: int) -> bytes:
    """Where the file is damaged, the picture is black and the sound is silent."""
    start, seconds = first_unit * UNIT_SECONDS, units * UNIT_SECONDS
    seconds = max(min(seconds, video.duration - start), 1 / _TICKS_A_SECOND)
    content = io.BytesIO()
    flags = {"movflags": "frag_custom+empty_moov+default_base_moof+skip_trailer"}
    with av.open(content, "w", format="mp4", container_options=flags) as output:
        packets = _picture_packets(output, video, video.picture, start, seconds) if video.picture else []
        packets += _sound_packets(output, video, track, start, seconds) if track else []
        output.mux(sorted(packets, key=lambda packet: (packet.pts or 0) * packet.time_base))
    return content.getvalue()


def _picture_packets(
    output: OutputContainer, video: Video, picture: Picture, start: float, seconds: float
) -> list[AnyPacket]:
    limits = f"keyint=infinite:vbv-maxrate={_MOST_KILOBITS}:vbv-bufsize={_MOST_KILOBITS}"
    options = {"preset": "ultrafast", "crf": "22", "x264-params": limits}
    stream = output.add_stream("libx264", rate=_TICKS_A_SECOND, options=options)
    encoder = stream.codec_context
    size = encoder.width, encoder.height = even(fit(picture.width, picture.height, MAX_SIDE))
    encoder.pix_fmt, encoder.time_base = "yuv420p", _TIME_BASE
    encoder.colorspace = encoder.color_primaries = encoder.color_trc = BT709
    packets: list[AnyPacket] = []
    for time, frame in _frames(video, start, seconds, Painter(size)):
        frame.pts, frame.time_base = round((time - start) / _TIME_BASE), _TIME_BASE
        frame.pict_type = PictureType.NONE  # Or the encoder would copy the source's choice.
        packets += stream.encode(frame)
    packets += stream.encode()
    ends = [*(packet.pts or 0 for packet in packets[1:]), round(seconds / _TIME_BASE)]
    for packet, end in zip(packets, ends, strict=True):
        packet.duration = max(1, end - (packet.pts or 0))
    return packets


def _frames(
    video: Video, start: float, seconds: float, painter: Painter
) -> Iterator[tuple[float, av.VideoFrame]]:
    """What is on screen at each tick, with the time at which it really appears."""
    ticks = [start + tick / _TICKS_A_SECOND for tick in range(round(seconds * _TICKS_A_SECOND))]
    shown: dict[float, tuple[float, av.VideoFrame]] = {}
    for part in video.parts:
        if part.picture and (own := [tick for tick in ticks if part.start <= tick < part.duration]):
            shown |= _decoded(part, part.picture, own, painter)
    black, latest, held = painter.encodable(Image.new("RGB", painter.size)), None, 0
    for before, tick in zip([start, *ticks], ticks, strict=False):
        appears, frame = shown.get(tick, (tick, black))
        held += 1
        if frame is not latest or held == _LONGEST_HOLD:
            yield appears if frame is not latest and before + 1e-4 < appears < tick else tick, frame
            latest, held = frame, 0


def _decoded(
    part: Video, picture: Picture, ticks: list[float], painter: Painter
) -> dict[float, tuple[float, av.VideoFrame]]:
    inside = {
        tick: min(max(tick, picture.start), picture.end)
        for tick in ticks
        if tick >= picture.start - UNNOTICED and not any(first <= tick < last for first, last in part.missing)
    }
    with PacketReader(part, picture) as reader:
        spots = reader.locate(inside.values())
        frames: dict[Spot, av.VideoFrame] = dict(
            decode(reader, set(spots.values()), painter.paint, Deadline(_TIMEOUT))
        )
        return {
            tick: (reader.clock.seconds(spot.stamp), frames[spot])
            for tick, time in inside.items()
            if (spot := spots.get(time)) and spot in frames
        }


def _sound_packets(
    output: OutputContainer, video: Video, track: Track, start: float, seconds: float
) -> list[AnyPacket]:
    stream = output.add_stream("aac", rate=_RATE, layout="mono", options={"aac_coder": "fast"})
    stream.codec_context.bit_rate = 128_000
    with AudioReader(video, track) as reader:
        sound = reader.read(start - _OVERLAP / _RATE, start + seconds + _OVERLAP / _RATE, _RATE)
    frame = av.AudioFrame.from_ndarray(sound.samples.clip(-1, 1)[None], format="fltp", layout="mono")
    frame.sample_rate, frame.pts = _RATE, -_OVERLAP
    packets = [*stream.encode(frame), *stream.encode()]
    return [packet for packet in packets if 0 <= (packet.pts or 0) < round(seconds * _RATE)]
