"""Turns a decoded frame into the picture that a player would show."""

import threading

import av
from av.video.reformatter import Interpolation, VideoReformatter
from PIL import ImageOps

from videoloop.media.frames.colours import to_image
from videoloop.media.frames.images import Crop, fit, to_jpeg
from videoloop.media.video.geometry import Geometry


class Renderer(threading.local):
    """Each thread gets a scaler of its own, which is costly to set up and cannot be shared."""

    def __init__(self, max_side: int, crop: Crop | None) -> None:
        self._max_side, self._crop = max_side, crop
        self._scaler = VideoReformatter()

    def jpeg(self, frame: av.VideoFrame, geometry: Geometry) -> bytes:
        # The frame's own size counts: recordings of calls change theirs midway.
        size = max(1, round(frame.width * geometry.pixel_aspect)), frame.height
        if self._crop is None:
            size = fit(*size, self._max_side)
        image = to_image(frame, size, self._scaler, Interpolation.BICUBIC)
        if geometry.rotation:
            image = image.rotate(geometry.rotation, expand=True)
        if geometry.mirrored:
            image = ImageOps.mirror(image)
        return to_jpeg(image, max_side=self._max_side, crop=self._crop)
