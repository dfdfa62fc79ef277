"""How far the damage reaches around a frame that would not decode."""

import av
from av.video.codeccontext import VideoCodecContext

from videoloop.media.frames.decoding import LONGEST_RECOVERY, Deadline, Decoders
from videoloop.media.video.packets import AnyPacket, PacketReader


def damage_around(reader: PacketReader, time: float, deadline: Deadline) -> tuple[float, float] | None:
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
