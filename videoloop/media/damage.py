"""How far the damage reaches around a frame that would not decode."""

import av
from av.video.codeccontext import VideoCodecContext

from videoloop.media.decoding import Deadline, Decoders
from videoloop.media.packets import AnyPacket, PacketReader


def damage_around(reader: PacketReader, time: float, deadline: Deadline) -> tuple[float, float] | None:
    """From the first frame that fails to the next keyframe that works, unless time runs out."""
    clock, decoder = reader.clock, Decoders(reader).take()
    stamp = clock.stamp_at(time)
    while not deadline.passed:
        keyframe = next(reader.packets_from(stamp), None)
        if keyframe is None or clock.stamp(keyframe) > stamp or _decodes_alone(decoder, keyframe):
            break
        stamp = clock.stamp(keyframe) - 1

    start = time
    for packet in reader.packets_from(stamp):
        if deadline.passed:
            return None
        shown = clock.seconds(clock.stamp(packet))
        if packet.is_keyframe and shown > time and _decodes_alone(decoder, packet):
            return start, shown
        if start == time and _fails(decoder, packet):
            start = max(0.0, min(time, shown if packet.dts is None else clock.seconds(packet.dts)))
    return start, reader.video.duration


def _decodes_alone(decoder: VideoCodecContext, keyframe: AnyPacket) -> bool:
    decoder.flush_buffers()
    try:
        frames = decoder.decode(keyframe) + decoder.decode(None)
    except av.FFmpegError:
        return False
    finally:
        decoder.flush_buffers()
    return bool(frames) and not frames[0].is_corrupt


def _fails(decoder: VideoCodecContext, packet: AnyPacket) -> bool:
    try:
        return any(frame.is_corrupt for frame in decoder.decode(packet))
    except av.FFmpegError:
        return True
