"""A clip to keep: every frame of a stretch at its own size and time, with stereo sound."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from videoloop.media.clips import Clip
from videoloop.media.encoding import Shown, even, mux, open_mp4, picture_packets, sound_packets
from videoloop.media.frames.decoding import Deadline, decode
from videoloop.media.frames.extract import TIMEOUT, located
from videoloop.media.frames.painting import Painter
from videoloop.utils.progress import Progress
from videoloop.utils.text import Span

_SOUND_RATE, _AAC = 48_000, {"b": "192k"}
# Without reordered frames, a player needs no edit list to keep the sound in step.
_X264 = {"preset": "veryfast", "crf": "18", "bf": "0"}
_SHORTEST_FRAME, _LONGEST_FRAME, _EDGE = 0.002, 0.1, 0.001
_PIXELS_AT_ONCE, _SECONDS_AT_ONCE = 250_000_000, 60


def cut(clip: Clip, path: Path, progress: Progress) -> bool:
    """Writes an MP4, unless all of it is lost. Returns whether it is whole. A gap shows the frame before."""
    lost = [(start, end) for start, end in clip.video.missing if start < clip.end and clip.start < end]
    if any(start <= clip.start and clip.end <= end for start, end in lost):
        return False
    with open_mp4(path) as output:
        streams = []
        if picture := clip.video.picture:
            clip, size = _in_whole_frames(clip), even((picture.width, picture.height))
            frames = _frames(clip, Painter(size), lost, progress)
            streams.append(picture_packets(output, frames, size, picture.fps or 30, clip.seconds, _X264))
        if clip.track:
            sound = clip.sound(_SOUND_RATE, lost, sides=(0, 1))
            streams.append(sound_packets(output, sound, _SOUND_RATE, _AAC, "stereo"))
        mux(output, streams)
    return not lost


def _in_whole_frames(clip: Clip) -> Clip:
    """From when its first frame appears until its last goes, unless those are held for long."""
    times = [clip.start, *_instants(clip.end - _EDGE, clip.end + _LONGEST_FRAME)]
    found = located(clip.video, times)
    edges = [reader.clock.seconds(spot.stamp) for reader, spots in found for spot in spots.values()]
    start = max((time for time in edges if -_EDGE < clip.start - time <= _LONGEST_FRAME), default=clip.start)
    ends = (time for time in edges if -_EDGE < time - clip.end <= _LONGEST_FRAME and time > start)
    return replace(clip, start=start, end=min(ends, default=clip.end))


def _instants(start: float, end: float) -> list[float]:
    """So close together that no frame comes and goes between two."""
    return [*np.arange(start, end, _SHORTEST_FRAME).tolist(), end]


def _frames(clip: Clip, painter: Painter, lost: list[Span], progress: Progress) -> Iterator[Shown]:
    """They are found and decoded a stretch at a time, which bounds the memory that they take."""
    at_once, latest = max(1, _PIXELS_AT_ONCE // math.prod(painter.size)), -math.inf
    for start in np.arange(clip.start, clip.end, _SECONDS_AT_ONCE).tolist():
        times = _instants(start, min(start + _SECONDS_AT_ONCE, clip.end - _EDGE))
        for reader, found in located(clip.video, clip.in_picture(times)):
            spots = sorted(spot for spot in set(found.values()) if reader.clock.seconds(spot.stamp) > latest)
            for done in range(0, len(spots), at_once):
                progress("Cutting", max(0, latest - clip.start) / clip.seconds)
                wanted = spots[done : done + at_once]
                frames = dict(decode(reader, wanted, painter.paint, Deadline(TIMEOUT)))
                for spot in wanted:
                    time = reader.clock.seconds(spot.stamp)
                    if spot in frames:
                        yield time - clip.start if latest > -math.inf else 0, frames[spot]
                        latest = time
                    else:
                        lost.append((time, time))
    if latest == -math.inf:
        lost.append((clip.start, clip.end))
