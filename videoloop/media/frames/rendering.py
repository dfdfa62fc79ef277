"""Turns a decoded frame into the picture that a player would show, in the colours of an ordinary screen.

FFmpeg's own tone mapping spends seconds on its tables for each scaler and size. The table here takes
milliseconds, and is made once.
"""

import functools
import threading

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, Interpolation, VideoReformatter
from numpy.typing import NDArray
from PIL import Image, ImageFilter, ImageOps

from videoloop.media.frames.images import Crop, fit, to_jpeg
from videoloop.media.video.geometry import Geometry

Colours = NDArray[np.float64]
"""One colour a row."""

# The matrices, as ITU-T H.273 numbers them, that turn a frame's three planes into red, green and blue.
_RGB, _BT709, _UNSPECIFIED, _YCGCO, _BT2020, _ICTCP = 0, 1, 2, 8, 9, 14
_KNOWN_TO_SCALER = (_RGB, _BT709, _UNSPECIFIED, 4, 5, 6, 7, _BT2020)
_PQ, _HLG = ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67

_FROM_YCGCO = np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]])
# ICtCp holds the eye's three responses, L, M and S. These figures are from ITU-R BT.2100.
_FROM_ICTCP = {
    _PQ: np.linalg.inv(np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096),
    _HLG: np.linalg.inv(np.array([[2048, 2048, 0], [3625, -7465, 3840], [9500, -9212, -288]]) / 4096),
}
_LMS_TO_BT2020 = np.linalg.inv(np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0729], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1188]]
)
_P3_TO_BT709 = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]])
_TO_BT709 = {
    ColorPrimaries.BT709: np.eye(3),
    ColorPrimaries.SMPTE431: _P3_TO_BT709,
    ColorPrimaries.SMPTE432: _P3_TO_BT709,
}

_WHITE_NITS = 203
"""How bright a sheet of paper is in HDR, by ITU-R BT.2408."""
_KNEE = 0.5
"""Light below this share of white is kept as it is. All that is brighter shares the room above."""
_TABLE_SIDE = 33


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


def is_ordinary(frame: av.VideoFrame) -> bool:
    """Whether the scaler gets this frame's colours right by itself."""
    return frame.colorspace in _KNOWN_TO_SCALER and frame.color_trc not in (_PQ, _HLG)


def to_image(
    frame: av.VideoFrame, size: tuple[int, int], scaler: VideoReformatter, method: int
) -> Image.Image:
    """An RGB or RGBX image. `method` is one of the scaler's interpolations."""
    matrix, transfer = frame.colorspace, frame.color_trc
    is_hdr = transfer in (_PQ, _HLG)
    is_lms = is_hdr and matrix == _ICTCP
    if is_hdr:  # Tone mapping would magnify the quick conversion's errors.
        method |= Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
    if matrix not in _KNOWN_TO_SCALER:
        frame.colorspace = _nearest_matrix(frame)
    try:
        if is_lms or (matrix == _YCGCO and not frame.format.is_rgb):
            small = scaler.reformat(
                frame, *size, "yuv444p", interpolation=method, dst_color_range="JPEG", threads=1
            )
            image = _mixed(small, _FROM_ICTCP[ColorTrc(transfer)] if is_lms else _FROM_YCGCO)
        else:
            plane = scaler.reformat(frame, *size, "rgb0", interpolation=method, threads=1).planes[0]
            pixels = np.frombuffer(memoryview(plane), np.uint8)
            image = Image.frombuffer("RGBX", size, pixels, "raw", "RGBX", plane.line_size, 1)
    finally:
        frame.colorspace = matrix  # One frame can be on screen at two of the times asked.
    return image.filter(_tone_table(transfer, frame.color_primaries, is_lms)) if is_hdr else image


def _nearest_matrix(frame: av.VideoFrame) -> int:
    """The other tags are reserved, mistaken, or variants that differ from these only in vivid colours."""
    if frame.format.is_rgb:
        return _RGB
    if frame.color_primaries == ColorPrimaries.BT2020 or frame.colorspace == _BT2020 + 1:
        return _BT2020
    return _BT709 if frame.color_primaries == ColorPrimaries.BT709 else _UNSPECIFIED


def _mixed(frame: av.VideoFrame, matrix: NDArray[np.number]) -> Image.Image:
    """The second and third planes count from 128."""
    planes = Image.merge("RGB", [Image.fromarray(plane) for plane in frame.to_ndarray()])
    return planes.convert("RGB", tuple(np.column_stack([matrix, matrix @ [0, -128, -128]]).ravel().tolist()))


@functools.lru_cache(maxsize=8)
def _tone_table(transfer: int, primaries: int, is_lms: bool) -> ImageFilter.Color3DLUT:
    signal = np.indices((_TABLE_SIDE,) * 3).reshape(3, -1).T[:, ::-1] / (_TABLE_SIDE - 1)
    light = _pq_nits(signal) if transfer == _PQ else _hlg_scene_light(signal)
    if is_lms:
        light = (light @ _LMS_TO_BT2020.T).clip(min=0)
    if transfer == _HLG:  # As a screen of 1,000 nits shows it.
        light *= 1000 * (light @ [0.2627, 0.6780, 0.0593])[:, None] ** 0.2
    to_bt709 = next((matrix for tag, matrix in _TO_BT709.items() if tag == primaries), _BT2020_TO_BT709)
    light = (light @ to_bt709.T).clip(min=0) / _WHITE_NITS
    excess = (light - _KNEE).clip(min=0)
    light += (1 - _KNEE) * excess / (excess + 1 - _KNEE) - excess
    return ImageFilter.Color3DLUT(_TABLE_SIDE, (light ** (1 / 2.2)).astype(np.float32))


def _pq_nits(signal: Colours) -> Colours:
    power = signal ** (1 / 78.84375)
    ratio: Colours = (power - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * power)
    return 10_000 * ratio ** (1 / 0.1593017578125)


def _hlg_scene_light(signal: Colours) -> Colours:
    return np.where(
        signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    )
