"""Puts the recordings of a joined file on one clock, each starting where the one before ends."""

from dataclasses import replace

from videoloop.media.video.info import UNNOTICED, Video


def join(recordings: list[Video | None]) -> Video:
    """Each comes on a clock of its own. None stands for one that cannot be played, and takes no time."""
    if len(recordings) == 1 and recordings[0]:
        return recordings[0]
    parts: list[Video] = []
    missing: list[tuple[float, float]] = []
    for recording in recordings:
        start = parts[-1].duration if parts else 0.0
        if recording is None:
            missing.append((start, start))
        else:
            parts.append(_moved(recording, start))
            missing += parts[-1].missing
    parts = [*map(_held_until, parts, parts[1:]), parts[-1]]
    pictures = [part.picture for part in parts if part.picture]
    return replace(
        parts[0],
        duration=parts[-1].duration,
        picture=replace(pictures[0], end=pictures[-1].end) if pictures else None,
        audio=max((part.audio for part in parts), key=len),
        subtitles=max((part.subtitles for part in parts), key=len),
        missing=tuple(dict.fromkeys(missing)),
        span=None,
        joined=tuple(parts),
    )


def _moved(video: Video, start: float) -> Video:
    def later(time: float) -> float:
        return round(time + start, 6)

    picture = video.picture
    return replace(
        video,
        start=start,
        duration=later(video.duration),
        origin=video.origin - start,
        picture=picture and replace(picture, start=later(picture.start), end=later(picture.end)),
        missing=tuple((later(first), later(last)) for first, last in video.missing),
    )


def _held_until(part: Video, following: Video) -> Video:
    """The last frame stays on screen for the moment until the next recording's first."""
    if part.picture and following.picture and following.picture.start - part.picture.end <= UNNOTICED:
        end = following.picture.start
        return replace(part, duration=end, picture=replace(part.picture, end=end))
    return part
