"""Frames for a person or for another agent, chosen as the policy's own `analyze` chooses them."""

from collections.abc import Sequence

from videoloop.errors import InputError
from videoloop.media.frames.extract import NO_PICTURE, Frames, frames_at
from videoloop.media.frames.sampling import Sampling, frames_in
from videoloop.media.frames.shots import bounds_to_index
from videoloop.media.video.info import Video
from videoloop.utils.progress import Progress
from videoloop.utils.text import Span, span

DEFAULT_FRAMES, DEFAULT_TILES = 8, 24
TILE_SIDE = 768


def part_of(video: Video, start: float | None, end: float | None) -> Span:
    first, last = max(start or 0.0, 0.0), video.duration if end is None else min(end, video.duration)
    if first >= video.duration:
        raise InputError(f"{span(first)} is past the end: the video is {span(video.duration)} long.")
    if last < first:
        raise InputError("The range ends before it starts.")
    return first, last


def frames_of(
    video: Video,
    times: Sequence[float],
    asked: tuple[float | None, float | None],
    count: int,
    *,
    sampling: Sampling,
    crop: Sequence[float],
    side: int,
    progress: Progress,
) -> Frames:
    """Those at `times`, or else `count` of the `asked` range. There is at least one."""
    if video.picture is None:
        raise InputError(NO_PICTURE)
    if times and any(asked):
        raise InputError("Give times or a range, not both.")
    if len(crop) not in (0, 4):
        raise InputError("A crop is four numbers: left, top, right and bottom, each from 0 to 1.")
    box, part = (crop[0], crop[1], crop[2], crop[3]) if crop else None, part_of(video, *asked)
    if times:
        found = frames_at(video, times, max_side=side, crop=box)
    else:
        bounds = bounds_to_index(video, *part)
        found = frames_in(
            video, part, count, sampling, bounds=bounds, max_side=side, crop=box, progress=progress
        )
    if not found.frames:
        raise InputError(" ".join(["There is nothing to look at.", *found.problems]))
    return found
