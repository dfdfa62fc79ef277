"""How much of the player's clock a file really holds. Headers omit this, or overstate it."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Stream

from videoloop.media.packets import Clock, readable_packets

_FORMATS_THAT_STATE_DURATION = ("mov", "matroska", "avi", "flv", "flac")
_ROUNDING = 1.0
"""Seconds by which an honest header may differ from its packets."""
_CONTAINER_OVERHEAD = 256
"""Bytes between two packets that need no explanation."""


@dataclass
class Timeline:
    duration: float = 0.0
    picture_start: float = math.inf
    picture_end: float = 0.0
    missing: list[tuple[float, float]] = field(default_factory=list)


def find_origin(container: InputContainer) -> float:
    start = (container.start_time or 0) / av.time_base
    # A start just before zero is an audio encoder's warm-up, which players leave out.
    return 0.0 if -0.1 < start < 0 else start


def stated_duration(container: InputContainer) -> float:
    """What the header promises, or zero where FFmpeg would only estimate."""
    kind = _kind(container)
    if kind not in _FORMATS_THAT_STATE_DURATION:
        return 0.0
    if kind == "avi":  # FFmpeg shortens a truncated file's duration, but not its frame count.
        return max((float(s.frames * (s.time_base or 0)) for s in container.streams.video), default=0.0)
    # Writers disagree on whether a duration counts from zero or from the first packet.
    return max(0.0, (container.duration or 0) / av.time_base - max(0.0, find_origin(container)))


def read_timeline(path: Path, container: InputContainer, picture: Stream | None) -> Timeline:
    if picture is not None and _lists_every_packet(container):
        return _from_header(container, picture)
    timeline = _scan(path, container, picture)
    stated = stated_duration(container)
    if stated > timeline.duration + _ROUNDING:
        # Streams are interleaved in blocks, so a cut takes a little more of one than of another.
        cut_with_picture = timeline.duration - timeline.picture_end < 2 * _ROUNDING and picture is not None
        timeline.missing.append((timeline.picture_end if cut_with_picture else timeline.duration, stated))
        timeline.duration = timeline.picture_end = stated
    return timeline


def _kind(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _lists_every_packet(container: InputContainer) -> bool:
    """A whole MP4 says where each packet lies, so none has to be read. A fragmented one counts no frames."""
    return _kind(container) == "mov" and all(
        stream.frames
        and stream.duration
        and len(entries := stream.index_entries)
        and entries[-1].pos + entries[-1].size <= (container.size or 0)
        for stream in (*container.streams.video, *container.streams.audio)
        if not stream.disposition & stream.disposition.attached_pic
    )


def _from_header(container: InputContainer, picture: Stream) -> Timeline:
    origin = find_origin(container)

    def span(stream: Stream) -> tuple[float, float]:
        clock, start = Clock(stream, origin), stream.start_time or 0
        return clock.seconds(start), clock.seconds(start + (stream.duration or 0))

    return Timeline(max(span(stream)[1] for stream in (picture, *container.streams.audio)), *span(picture))


def _scan(path: Path, container: InputContainer, picture: Stream | None) -> Timeline:
    """One pass over all packets, decoding none."""
    origin = find_origin(container)
    clocks = {stream.index: Clock(stream, origin) for stream in container.streams}
    timeline = Timeline()
    for packet in readable_packets(container):
        clock = clocks[packet.stream_index]
        start = clock.seconds(clock.stamp(packet))
        end = start + (packet.duration or 0) * clock.tick
        timeline.duration = max(timeline.duration, end)
        if packet.stream is picture:
            if packet.is_keyframe:
                timeline.picture_start = min(timeline.picture_start, max(0.0, start))
            timeline.picture_end = max(timeline.picture_end, end)
    return timeline
