"""Turns a path into a `Video`, or says why it cannot be one."""

import functools
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.stream import VideoStream
from pydantic import TypeAdapter

from videoloop.errors import InputError
from videoloop.media.video.cache import Cache, Place, fingerprint, has_fingerprint
from videoloop.media.video.container import ByteRange, UnplayableError, open_container, tag
from videoloop.media.video.geometry import coded_aspect, orientation
from videoloop.media.video.info import Facts, Picture, Track, Video
from videoloop.media.video.joins import find_spans, join
from videoloop.media.video.packets import AnyPacket, format_of, readable_packets
from videoloop.media.video.timeline import Timeline, find_origin, is_edited, read_timeline, stated_duration

MAX_HOURS = 48
MAX_PIXELS = 8192 * 8192

_NOT_MOVING = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
_PACKETS_TO_FIRST_FRAME = 2000
_STORED = TypeAdapter(list[Facts | None])


def open_video(path: Path, cache_root: Path) -> Video:
    path = path.absolute()
    if not has_fingerprint(path, cache_root):  # Hashing is slow, so what can be refused is refused first.
        with open_container(path) as container:
            _check_header(path, container)
    content = fingerprint(path, cache_root)
    cache = Cache(cache_root / "videos" / content)
    Place.of(path).note(cache)
    probed = _STORED.validate_json(
        cache.remember("probe-v7.json", lambda: _STORED.dump_json(_probe_all(path)))
    )
    file = functools.partial(Video, path=path, fingerprint=content, cache=cache)
    video = join([file(**vars(facts)) if facts else None for facts in probed])
    _check_duration(path, video.duration)
    return video


def _picture_stream(container: InputContainer) -> VideoStream | None:
    def rank(stream: VideoStream) -> tuple[bool, bool, int]:
        # Some writers store cover art as an ordinary stream of one JPEG or PNG.
        codec = stream.codec_context
        if codec is None:
            return False, False, 0
        is_default = bool(stream.disposition & Disposition.default)
        return codec.name not in ("mjpeg", "png"), is_default, codec.width * codec.height

    return max(
        (s for s in container.streams.video if not s.disposition & _NOT_MOVING), key=rank, default=None
    )


def _check_header(path: Path, container: InputContainer) -> None:
    """Everything that can be refused without reading the whole file."""
    stream = _picture_stream(container)
    _check_duration(path, stated_duration(container))
    if stream is None:
        if not container.streams.audio:
            raise UnplayableError(f"{path} holds neither a moving picture nor sound. Give a video file.")
    elif stream.codec_context is None:
        raise InputError(f"{path} uses a video codec that cannot be decoded. Convert it to H.264.")
    elif stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
        size = f"{stream.codec_context.width}×{stream.codec_context.height}"
        raise InputError(
            f"{path} is {size}, past the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down."
        )


def _check_duration(path: Path, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"{path} lasts {seconds / 3600:.1f} hours, past the limit of {MAX_HOURS}. Split it.")


def _probe_all(path: Path) -> list[Facts | None]:
    """The facts of each recording in the file, or None for one that cannot be played."""
    with open_container(path) as container:
        spans = find_spans(path, format_of(container))
    if len(spans) > 1:
        probed = [_probe_if_playable(path, span) for span in spans]
        if any(probed):
            return probed
    return [_probe(path, None)]


def _probe_if_playable(path: Path, span: ByteRange) -> Facts | None:
    with suppress(UnplayableError):
        return _probe(path, span)
    return None


def _probe(path: Path, span: ByteRange | None) -> Facts:
    with open_container(path, span) as container:
        _check_header(path, container)
        timeline = read_timeline(path, container, _picture_stream(container))
    _check_duration(path, timeline.duration)
    if timeline.duration <= 0:
        raise UnplayableError(f"{path} holds nothing that can be played. Copy or download it again.")
    with open_container(path, span) as container:  # Again, since not every file can seek back to its start.
        picture = _describe_picture(path, container, timeline)
        text = [s for s in container.streams.subtitles if s.codec_context and s.codec_context.codec.text_sub]
        audio = tuple(map(_describe_track, container.streams.audio))
        subtitles = tuple(map(_describe_track, text))
        origin, has_edit_list = find_origin(container), format_of(container) == "mov"
    if picture and has_edit_list:
        picture = replace(picture, edited=is_edited(path, span, picture.stream))
    return Facts(
        round(timeline.duration, 6), origin, picture, audio, subtitles, tuple(timeline.missing), span
    )


def _describe_picture(path: Path, container: InputContainer, timeline: Timeline) -> Picture | None:
    stream = _picture_stream(container)
    if stream is None or not stream.codec_context.width or math.isinf(timeline.picture_start):
        if container.streams.audio:
            return None
        raise UnplayableError(f"{path} holds no frame that can be decoded. Copy or download it again.")
    packets = islice(readable_packets(container, stream), _PACKETS_TO_FIRST_FRAME)
    first_two = list(islice(packets, 2))
    if len(first_two) < 2 and not container.streams.audio and not timeline.missing:
        raise UnplayableError(f"{path} is a still image. Give a video file.")
    if any(packet.has_sidedata("encryption_info") for packet in first_two):
        raise InputError(f"{path} is encrypted (DRM), so it cannot be decoded. Give an unprotected copy.")
    frame = _first_frame(stream, chain(first_two, packets))
    rotation, mirrored = orientation(frame) if frame else (0, False)
    pixel_aspect = float(stream.sample_aspect_ratio or 1)
    width, height = round(stream.codec_context.width * pixel_aspect), stream.codec_context.height
    if rotation % 180:
        width, height = height, width
    return Picture(
        stream=stream.index,
        width=width,
        height=height,
        fps=float(stream.average_rate or stream.guessed_rate or 0),
        start=round(timeline.picture_start, 6),
        end=round(timeline.picture_end, 6),
        pixel_aspect=pixel_aspect,
        coded_aspect=coded_aspect(stream.codec_context),
        rotation=rotation,
        mirrored=mirrored,
        headers=tuple(timeline.headers),
    )


def _first_frame(stream: VideoStream, packets: Iterable[AnyPacket]) -> av.VideoFrame | None:
    for packet in chain(packets, [None]):
        with suppress(av.FFmpegError):
            for frame in stream.decode(packet):
                return frame
    return None


def _describe_track(stream: Stream) -> Track:
    return Track(
        stream=stream.index,
        codec=stream.codec_context.codec.canonical_name if stream.codec_context else "unknown",
        language=None if stream.language == "und" else tag(stream, "language"),
        title=tag(stream, "title"),
        default=bool(stream.disposition & Disposition.default),
        forced=bool(stream.disposition & Disposition.forced),
    )
