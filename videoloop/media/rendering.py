"""Turns a decoded frame into the picture that a player would show."""

import threading

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, VideoReformatter
from PIL import Image, ImageOps

from videoloop.media.images import Crop, fit, to_jpeg
from videoloop.media.video import Picture

_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)


class Renderer(threading.local):
    """Each thread gets a scaler of its own, which is costly to set up and cannot be shared."""

    def __init__(self, picture: Picture, max_side: int, crop: Crop | None) -> None:
        self._picture, self._max_side, self._crop = picture, max_side, crop
        self._scaler = VideoReformatter()

    def jpeg(self, frame: av.VideoFrame) -> bytes:
        # The frame's own size counts: recordings of calls change theirs midway.
        size = max(1, round(frame.width * self._picture.pixel_aspect)), frame.height
        if self._crop is None:
            size = fit(*size, self._max_side)
        is_hdr = frame.color_trc in _HDR
        plane = self._scaler.reformat(
            frame,
            *size,
            "rgb0",
            interpolation="BICUBIC",
            dst_color_trc=ColorTrc.BT709 if is_hdr else None,
            dst_color_primaries=ColorPrimaries.BT709 if is_hdr else None,
            threads=1,
        ).planes[0]
        pixels = np.frombuffer(memoryview(plane), np.uint8)
        image = Image.frombuffer("RGBX", size, pixels, "raw", "RGBX", plane.line_size, 1)
        if self._picture.rotation:
            image = image.rotate(self._picture.rotation, expand=True)
        if self._picture.mirrored:
            image = ImageOps.mirror(image)
        return to_jpeg(image, max_side=self._max_side, crop=self._crop)
