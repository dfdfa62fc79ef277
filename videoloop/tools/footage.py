"""For a model that takes video: a clip for `analyze`, or the whole video for native mode."""

import math
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from videoloop.errors import InputError
from videoloop.media.clips import Clip
from videoloop.media.frames.images import Crop
from videoloop.media.languages import language_code
from videoloop.media.speech.tracks import audio_track
from videoloop.media.video.container import open_container
from videoloop.media.video.info import Video
from videoloop.media.video.packets import format_of
from videoloop.memory.coverage import Coverage, merge, uncovered
from videoloop.settings import Detail
from videoloop.tools.base import Footage, ToolContext, ToolError, VideoLimits
from videoloop.utils.text import Span, clock, span

LONGEST_CLIP = 60
CLIP_FRAMES = 128
"""They cost as much as the 32 stills of a full look."""
MOST_FPS = 24
LEAST_FPS = 0.1
_FOOTAGE_SHARE_OF_CONTEXT = 0.85
_SAME_CLOCK_SECONDS = 0.1
_EXPLORED = (
    "The model chose which parts of the video to look at, and VideoLoop cannot tell which, "
    "so none counts as seen. With --no-agentic-video it is shown all of it."
)

Shown = tuple[Footage, Coverage, list[str]]
"""With what it lets a model see and hear, and sentences on what it lacks."""


def short_clip(context: ToolContext, asked: Span, max_side: int, crop: Crop | None) -> Shown:
    """Files a clip among the step's artifacts. The shorter it is, the more frames it has a second."""
    clip, picture, limits = _clip(context, asked), context.video.picture, context.video_limits
    assert limits is not None
    if not 0 < round(clip.seconds, 2) <= LONGEST_CLIP:
        raise ToolError(
            f"A clip needs a start and an end up to {LONGEST_CLIP} s apart, and this is {span(*asked)}."
        )
    rate = max(1, int(min(MOST_FPS, round(picture.fps), CLIP_FRAMES / clip.seconds))) if picture else 1
    with tempfile.TemporaryDirectory() as scratch:
        written = clip.write(made := Path(scratch, _file_name(clip)), max_side, limits.clip_bytes, rate, crop)
        path = context.folder.copy(made.name, made)
    heard = uncovered(asked, merge(written.lost_sound)) if clip.track else []
    if not (written.frames or heard):
        raise ToolError(f"There is nothing to play: the file is damaged at {span(*asked)}.")
    lost = merge([*written.lost_sound, *((time, time + 1 / rate) for time in written.lost_frames)])
    notes = [f"The file is damaged at {span(*gap)}, so the clip is black or silent there." for gap in lost]
    seen = Coverage(frames=[round(time, 2) for time in written.frames], heard=heard)
    return _footage(clip, context.folder.root / path, path, rate, limits), Coverage() | seen, notes


def whole_video(context: ToolContext, detail: Detail, max_side: int) -> Shown:
    """What is to be uploaded: the user's own file where that will do, or else a copy of the asked range."""
    video, clip, limits = context.video, _clip(context, context.bounds), context.video_limits
    assert limits is not None
    room = context.settings.context_tokens
    # Only a fixed frame rate can keep to a context size, or to the quota that takes its place.
    explores = limits.is_agentic and context.settings.agentic_video and video.picture and not room
    fps = 1 if explores else _fitting_fps(clip, detail, room or limits.context_tokens, limits)
    if not context.question.bounds and (mime_type := _type_as_it_is(video, limits)):
        own = _footage(clip, video.path, str(video.path), fps, limits)
        footage = replace(own, mime_type=mime_type, upload_as="whole")
    else:
        name = f"{clip.start}-{clip.end}-{clip.track and clip.track.stream}-{max_side}"

        def convert(folder: Path) -> None:
            clip.write(folder / _file_name(clip), max_side, limits.upload_bytes, 1, progress=context.progress)

        file = video.cache.remember_folder(f"copies-v1/{name}", convert) / _file_name(clip)
        footage = replace(_footage(clip, file, str(file), fps, limits), upload_as=name)
    if explores:
        return replace(footage, is_agentic=True), Coverage(), [_EXPLORED]
    readable = uncovered(context.bounds, video.missing)
    coverage = Coverage(
        frames=_ticks(readable, fps) if video.picture else [], heard=readable * bool(clip.track)
    )
    slowed = f"To fit in one request, the model is shown {fps:g} frames a second and not 1."
    return footage, Coverage() | coverage, [slowed] if fps < 1 else []


def _clip(context: ToolContext, asked: Span) -> Clip:
    video, settings = context.video, context.settings
    language = language_code(settings.language)
    return Clip(video, audio_track(video, language, settings.audio_track, context.progress), *asked)


def _file_name(clip: Clip) -> str:
    return "clip.mp4" if clip.video.picture else "clip.flac"


def _footage(clip: Clip, file: Path, path: str, fps: float, limits: VideoLimits) -> Footage:
    mime_type, rate = ("video/mp4", fps) if clip.video.picture else ("audio/flac", None)
    return Footage(file, path, mime_type, clip.start, clip.end, rate, clip.track is not None, limits)


def _fitting_fps(clip: Clip, detail: Detail, context_tokens: int, limits: VideoLimits) -> float:
    """A frame a second, or as many as fit."""
    room = _FOOTAGE_SHARE_OF_CONTEXT * context_tokens
    sound = limits.sound_tokens_a_second if clip.track else 0
    frame = limits.frame_tokens[detail] if clip.video.picture else 0
    if clip.seconds > (longest := room / (sound + LEAST_FPS * frame)):
        raise InputError(
            f"Within the model's context and the key's quota, one request holds {clock(longest)} of this "
            f"video, which is less than {clock(clip.seconds)}. "
            "Give a range with --start and --end, or leave out --native-video."
        )
    frames = min((room - sound * clip.seconds) / frame, limits.frames) if frame else clip.seconds
    return min(1, math.floor(100 * frames / clip.seconds) / 100)


def _type_as_it_is(video: Video, limits: VideoLimits) -> str | None:
    """None for a file that the model may not read, or in which it could take another track or clock."""
    is_plain = not (video.joined or video.missing) and abs(video.origin) < _SAME_CLOCK_SECONDS
    if not (video.picture and is_plain) or video.path.stat().st_size > limits.upload_bytes:
        return None
    with open_container(video.path) as container:
        if len(container.streams.video) > 1 or len(video.audio) > 1:
            return None
        format, codec = format_of(container), container.streams.video[0].codec_context.codec.canonical_name
    sounds = {track.codec for track in video.audio}
    return next(
        (
            mime_type
            for mime_type, (name, pictures, known_sounds) in limits.formats.items()
            if format == name and codec in pictures and sounds <= known_sounds
        ),
        None,
    )


def _ticks(spans: Sequence[Span], fps: float) -> list[float]:
    return [time for start, end in spans for time in np.arange(start, end, 1 / fps).round(2).tolist()]
