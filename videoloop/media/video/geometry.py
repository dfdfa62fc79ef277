"""How a stored frame is stretched and turned for display. A recording can change this at any keyframe."""

import math
import struct
from typing import NamedTuple

import av
from av.video.codeccontext import VideoCodecContext

from videoloop.media.video.info import Picture


class Geometry(NamedTuple):
    pixel_aspect: float
    rotation: int
    mirrored: bool


def coded_aspect(decoder: VideoCodecContext) -> float:
    """The shape of a pixel, as the latest header in the stream itself gives it."""
    return float(decoder.sample_aspect_ratio or 1)


def orientation(frame: av.VideoFrame) -> tuple[int, bool]:
    """Degrees counter-clockwise, and whether the frame is then mirrored."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 0, False
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    mirrored = a * d < b * c
    angle = -math.degrees(math.atan2(b, -a if mirrored else a))
    return round(angle / 90) % 4 * 90, mirrored


def geometry_from(keyframe: av.VideoFrame, aspect: float, picture: Picture) -> Geometry:
    """What the container says holds, until the stream itself says something new."""
    turn = orientation(keyframe) if keyframe.rotation else (picture.rotation, picture.mirrored)
    return Geometry(picture.pixel_aspect if aspect == picture.coded_aspect else aspect, *turn)
