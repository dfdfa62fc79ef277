"""The frame on screen at a given time, or the reason why there is none."""

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import av
from av.video.codeccontext import VideoCodecContext

from videoloop.media.frames.decoding import LONGEST_RECOVERY, Deadline, Decoders, decode
from videoloop.media.frames.images import Crop, check_crop
from videoloop.media.frames.rendering import Renderer
from videoloop.media.video.info import UNNOTICED, Picture, Video
from videoloop.media.video.packets import AnyPacket, PacketReader, Spot
from videoloop.utils.text import seconds

MAX_SIDE = 768
TIMEOUT = 120.0
NO_PICTURE = "This file has sound only, so there are no frames."


@dataclass(frozen=True)
class Frame:
    time: float
    """A moment at which a player shows this frame."""
    jpeg: bytes


@dataclass(frozen=True)
class Frames:
    frames: list[Frame]
    problems: list[str]
    """Plain sentences on what was asked for and could not be given."""


def frames_at(
    video: Video,
    times: Sequence[float],
    *,
    max_side: int = MAX_SIDE,
    crop: Crop | None = None,
    slack: float = 0.0,
    timeout: float = TIMEOUT,
) -> Frames:
    """A frame for each time, in the order asked, labelled with that time.

    A keyframe within `slack` seconds may stand in, as it is far quicker to decode. It carries its
    own time, and so does the first or last frame when it stands in for a time outside the picture.
    """
    check_crop(crop)
    if video.picture is None:
        return Frames([], [NO_PICTURE])
    deadline, render = Deadline(timeout), Renderer(max_side, crop).jpeg
    frames: dict[float, Frame] = {}
    reasons: dict[float, str] = {}
    endings = []
    for part, picture, asked in _by_part(video, times):
        reasons |= {time: reason for time in asked if (reason := _why_absent(video, picture, time))}
        with PacketReader(part, picture) as reader:
            found = _find(reader, [time for time in asked if time not in reasons], slack)
            jpegs = dict(
                decode(reader, (spot for _, spot in found.values()), render, deadline, in_order=False)
            )
            frames |= {
                time: Frame(label, jpegs[spot]) for time, (label, spot) in found.items() if spot in jpegs
            }
            failed = [time for time in asked if time not in frames and time not in reasons]
            reasons |= _why_failed(reader, failed, deadline)
        if any(time > picture.end + UNNOTICED for time in asked if time in frames):
            endings.append(f"The picture ends at {seconds(picture.end)} s and only sound follows.")
    return Frames([frames[time] for time in times if time in frames], _group_by_reason(reasons) + endings)


def located(video: Video, times: Sequence[float]) -> Iterator[tuple[PacketReader, dict[float, Spot]]]:
    """Each recording's reader, for as long as it is open, with the frame at each time that has one."""
    for part, picture, asked in _by_part(video, times):
        with PacketReader(part, picture) as reader:
            found = _find(reader, [time for time in asked if not _why_absent(video, picture, time)], 0)
            yield reader, {time: spot for time, (_, spot) in found.items()}


def rounded_up(time: float) -> float:
    """To the hundredths that models are shown. Rounded down, a frame's time would give the one before."""
    return math.ceil(round(time * 100, 3)) / 100


def range_text(start: float, end: float) -> str:
    return f"from {seconds(start)} s to {seconds(end)} s"


def _by_part(video: Video, times: Sequence[float]) -> list[tuple[Video, Picture, list[float]]]:
    """Each time goes to the latest recording whose picture has started."""
    parts = [(part, part.picture, list[float]()) for part in video.parts if part.picture]
    starts = [picture.start for _, picture, _ in parts[1:]]
    for time in times:
        parts[bisect.bisect_right(starts, time)][2].append(time)
    return [part for part in parts if part[2]]


def _why_absent(video: Video, picture: Picture, time: float) -> str | None:
    if not time >= 0:
        return "the video starts at 0 s"
    if time > video.duration + 0.05:  # The duration may have been shown rounded.
        return f"that is past the end of the video, which lasts {seconds(video.duration)} s"
    for start, end in video.missing:
        if start <= time < end or time >= end >= video.duration:
            return _missing(start, end)
    if time < picture.start - UNNOTICED:
        return f"the picture only starts at {seconds(picture.start)} s"
    return None


def _missing(start: float, end: float) -> str:
    return f"the file is damaged or incomplete {range_text(start, end)}"


def _find(reader: PacketReader, times: list[float], slack: float) -> dict[float, tuple[float, Spot]]:
    """The label and the frame for each time."""
    picture = reader.picture
    near = {time: reader.keyframe_near(time, slack) for time in times} if slack else {}
    found = {time: (reader.label(spot), spot) for time, spot in near.items() if spot}
    exact = {time: min(max(time, picture.start), picture.end) for time in times if time not in found}
    spots = reader.locate(exact.values())
    for time, inside in exact.items():
        if spot := spots.get(inside):
            found[time] = (time if picture.start <= time < picture.end else reader.label(spot), spot)
    return found


def _why_failed(reader: PacketReader, times: list[float], deadline: Deadline) -> dict[float, str]:
    too_slow = f"decoding was stopped after {deadline.seconds:g} s; ask for fewer frames"
    reasons = {}
    damaged: tuple[float, float] | None = None
    for time in sorted(times):
        if damaged is None or time >= damaged[1]:
            damaged = _damage_around(reader, time, deadline)
        reasons[time] = _missing(*damaged) if damaged else too_slow
    return reasons


def _group_by_reason(reasons: dict[float, str]) -> list[str]:
    times: dict[str, list[str]] = {}
    for time, reason in reasons.items():
        times.setdefault(reason, []).append(seconds(time))
    return [f"No frame at {', '.join(texts)} s: {reason}." for reason, texts in times.items()]


def _damage_around(reader: PacketReader, time: float, deadline: Deadline) -> tuple[float, float] | None:
    """From the first frame that fails to the next that can be trusted, unless time runs out."""
    clock, decoders = reader.clock, Decoders(reader)
    decoder, spare = decoders.take(), decoders.take()
    start, broken, fresh = time, False, True
    for packet in reader.packets_from(_before_damage(reader, clock.stamp_at(time), spare, deadline)):
        if deadline.passed:
            return None
        shown = clock.seconds(clock.stamp(packet))
        if packet.is_keyframe and shown > time and _frames_alone(spare, packet):
            return start, shown
        if packet.is_keyframe and broken:
            decoder.flush_buffers()
            broken, fresh = False, True
        if broken:
            continue
        frames = _frames(decoder, packet)
        if frames is None:
            broken = True
            start = max(0.0, min(start, shown if packet.dts is None else clock.seconds(packet.dts)))
        elif frames and fresh:  # A decoder that starts at a recovery point is silent until it has recovered.
            if shown > time:
                return start, shown
            start, fresh = time, False
    return start, reader.video.duration


def _before_damage(reader: PacketReader, stamp: int, decoder: VideoCodecContext, deadline: Deadline) -> int:
    """Steps back over keyframes that fail, and over recovery points that the frame may depend on."""
    recovery_points = 0
    while not deadline.passed and recovery_points < LONGEST_RECOVERY:
        keyframe = next(reader.packets_from(stamp), None)
        if keyframe is None or (frames := _frames_alone(decoder, keyframe)):
            break
        recovery_points += frames == 0
        if (earlier := reader.keyframe_before(reader.clock.stamp(keyframe))) is None:
            break
        stamp = earlier
    return stamp


def _frames_alone(decoder: VideoCodecContext, keyframe: AnyPacket) -> int | None:
    decoder.flush_buffers()
    return _frames(decoder, keyframe, None)


def _frames(decoder: VideoCodecContext, *packets: "AnyPacket | None") -> int | None:
    """How many frames the packets give, or None if they are damaged."""
    try:
        frames = [frame for packet in packets for frame in decoder.decode(packet)]
    except av.FFmpegError:
        return None
    return None if any(frame.is_corrupt for frame in frames) else len(frames)
