"""Frames as an H.264 encoder takes them: upright, of one size, and in BT.709."""

import threading

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter
from PIL import Image, ImageOps

from videoloop.media.frames.rendering import is_ordinary, to_image
from videoloop.media.video.geometry import Geometry

BT709, _UNTAGGED = 1, 2


class Painter(threading.local):
    """Each thread gets scalers of its own, which cannot be shared."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self._direct, self._to_rgb, self._to_yuv = (VideoReformatter() for _ in range(3))

    def paint(self, frame: av.VideoFrame, geometry: Geometry) -> av.VideoFrame:
        room = self.size[::-1] if geometry.rotation % 180 else self.size
        shape = frame.width * geometry.pixel_aspect, frame.height
        scale = min(room[0] / shape[0], room[1] / shape[1])
        fitted = max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))
        is_same_shape = room[0] - fitted[0] <= 2 and room[1] - fitted[1] <= 2
        if is_same_shape and not (geometry.rotation or geometry.mirrored) and _is_bt709(frame):
            return self._direct.reformat(frame, *room, "yuv420p", dst_color_range=ColorRange.MPEG, threads=1)
        image = to_image(frame, room if is_same_shape else fitted, self._to_rgb, Interpolation.BILINEAR)
        if geometry.rotation:
            image = image.rotate(geometry.rotation, expand=True)
        if geometry.mirrored:
            image = ImageOps.mirror(image)
        return self.encodable(image if is_same_shape else ImageOps.pad(image, self.size, color=0))

    def encodable(self, image: Image.Image) -> av.VideoFrame:
        pixels = np.asarray(image)
        rgb = av.VideoFrame.from_numpy_buffer(pixels, format="rgb24" if pixels.shape[2] == 3 else "rgba")
        return self._to_yuv.reformat(
            rgb,
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )


def _is_bt709(frame: av.VideoFrame) -> bool:
    """Such a frame is spared the trip through RGB. Players take untagged HD video for one."""
    is_untagged_hd = frame.colorspace == _UNTAGGED and frame.height >= 720 and not frame.format.is_rgb
    return is_ordinary(frame) and (frame.colorspace == BT709 or is_untagged_hd)
