"""How a browser plays a video: the file itself if it can, or else any stretch of it as H.264 and AAC.

A piece is a whole fragmented MP4 that starts at zero, and the page puts it in its place on the clock. Pieces
are made when they are asked for and never stored, so the last hour of a video starts as soon as the first.
"""

import io
from collections.abc import Iterable, Iterator

import av
from PIL import Image

from videoloop.media.clips import Clip
from videoloop.media.encoding import Shown, even, mux, picture_packets, sound_packets
from videoloop.media.frames.decoding import Deadline, decode
from videoloop.media.frames.extract import located
from videoloop.media.frames.images import fit
from videoloop.media.frames.painting import Painter
from videoloop.media.video.container import open_container
from videoloop.media.video.info import Track, Video
from videoloop.media.video.packets import AnyPacket, format_of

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
# The minute around the playhead must fit in what a browser will hold.
_X264 = {
    "preset": "ultrafast",
    "crf": "22",
    "maxrate": "8M",
    "bufsize": "8M",
    "x264-params": "keyint=infinite",
}
_AAC = {"b": "128k", "aac_coder": "fast"}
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
        streams: list[Iterable[AnyPacket]] = []
        if picture := video.picture:
            size = even(fit(picture.width, picture.height, MAX_SIDE))
            frames = _frames(video, start, seconds, Painter(size))
            streams.append(picture_packets(output, frames, size, _TICKS_A_SECOND, seconds, _X264))
        if track:
            wider = Clip(video, track, start - _OVERLAP / _RATE, start + seconds + _OVERLAP / _RATE)
            packets = sound_packets(output, wider.sound(_RATE, []), _RATE, _AAC, first=-_OVERLAP)
            streams.append(one for one in packets if 0 <= (one.pts or 0) < round(seconds * _RATE))
        mux(output, streams)
    return content.getvalue()


def _frames(video: Video, start: float, seconds: float, painter: Painter) -> Iterator[Shown]:
    """What is on screen at each tick, with the time at which it really appears."""
    ticks = [start + tick / _TICKS_A_SECOND for tick in range(round(seconds * _TICKS_A_SECOND))]
    shown: dict[float, tuple[float, av.VideoFrame]] = {}
    for reader, spots in located(video, ticks):
        frames = dict(decode(reader, spots.values(), painter.paint, Deadline(_TIMEOUT)))
        for tick, spot in spots.items():
            if spot in frames:
                shown[tick] = reader.clock.seconds(spot.stamp), frames[spot]
    black, latest, held = painter.encodable(Image.new("RGB", painter.size)), None, 0
    for before, tick in zip([start, *ticks], ticks, strict=False):
        appears, frame = shown.get(tick, (tick, black))
        held += 1
        if frame is not latest or held == _LONGEST_HOLD:
            is_between = frame is not latest and before + 1e-4 < appears < tick
            yield (appears if is_between else tick) - start, frame
            latest, held = frame, 0
