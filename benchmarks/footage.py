"""An hour of 720p H.264 with known content, made in a few minutes.

Three panning cameras with moving objects and sensor noise fill one minute, which repeats. Scenes
from other cameras are planted in it. Each five seconds is encoded once and copied wherever it
recurs, so the time drawn into a frame is its time within the minute.
"""

import io
import math
from fractions import Fraction
from functools import cache
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from PIL import Image

from tests.support.videos import draw_time

DURATION = 3600
FPS = 30
LOOP = 60
SCENES = [
    (start, start + length)
    for start, length in [
        (201.3, 5), (487.1, 1), (742.7, 15), (1090.2, 2), (1384.9, 5), (1725.6, 3),
        (2071.4, 8), (2390.5, 4), (2648.8, 6), (2951.2, 0.5), (3187.6, 10), (3485.1, 5),
    ]
]  # fmt: skip

_WIDTH, _HEIGHT, _PAN = 1280, 720, 160
_KEYFRAME_SECONDS = 5
_CUTS = (17.3, 41.6)
_BITRATE = 2_500_000


def hour_of_video(workdir: Path) -> Path:
    path = workdir / "hour-720p.mp4"
    if not path.exists():
        workdir.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.mp4")
        _join_pieces(partial)
        partial.replace(path)
    return path


def _join_pieces(path: Path) -> None:
    frames = _KEYFRAME_SECONDS * FPS
    with av.open(path, "w") as output:
        stream = None
        for first in range(0, DURATION * FPS, frames):
            cameras = tuple(_camera_at(number / FPS) for number in range(first, first + frames))
            with av.open(io.BytesIO(_encode_piece(first % (LOOP * FPS), cameras))) as piece:
                source = piece.streams.video[0]
                stream = stream or output.add_stream_from_template(source)
                shift = round(Fraction(first, FPS) / source.time_base)
                for packet in piece.demux(source):
                    if packet.size:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        output.mux(packet)


def true_cuts() -> list[float]:
    times = [number / FPS for number in range(DURATION * FPS)]
    return [later for earlier, later in pairwise(times) if _camera_at(earlier) != _camera_at(later)]


def _camera_at(time: float) -> int:
    for number, (start, end) in enumerate(SCENES):
        if start <= time + 1e-6 < end:
            return 100 + number
    return sum(time % LOOP + 1e-6 >= cut for cut in _CUTS)


@cache
def _encode_piece(first: int, cameras: tuple[int, ...]) -> bytes:
    """A keyframe comes first and nowhere else, so that no cut is given away by one."""
    content = io.BytesIO()
    with av.open(content, "w", format="mp4") as output:
        stream = output.add_stream("libx264", rate=FPS, options={"preset": "faster", "sc_threshold": "0"})
        stream.width, stream.height, stream.bit_rate = _WIDTH, _HEIGHT, _BITRATE
        stream.thread_type = "FRAME"  # PyAV's default would cut each frame into slices.
        for number, camera in enumerate(cameras):
            frame = _film(camera, first + number)
            frame.pts = number
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return content.getvalue()


def _film(camera: int, number: int) -> av.VideoFrame:
    time = number / FPS
    world = _world(camera)
    left = round(_PAN / 2 * (1 + math.sin(time * 0.4 + camera)))
    top = round(_PAN / 2 * (1 + math.cos(time * 0.23 + camera)))
    planes = world[:, top : top + _HEIGHT, left : left + _WIDTH].copy()
    for thing in range(4):
        x = round(540 * (1 + math.sin(time * (0.3 + 0.17 * thing) + camera + thing)))
        y = round(260 * (1 + math.cos(time * (0.2 + 0.11 * thing) + 2 * thing)))
        planes[:, y : y + 180, x : x + 140] = world[:, 200 * thing : 200 * thing + 180, :140]
    offset = number * 37 % _PAN
    planes[0] += _sensor_noise()[offset : offset + _HEIGHT]
    draw_time(planes[0], time)
    planes[1:, : _HEIGHT // 12] = 128
    packed = np.concatenate([planes[0].ravel(), planes[1:, ::2, ::2].ravel()]).reshape(-1, _WIDTH)
    return av.VideoFrame.from_ndarray(packed, format="yuv420p")


@cache
def _world(camera: int) -> np.ndarray:
    """Y, U and V planes with detail at every scale, weaker the finer it is, as in a photograph."""
    random = np.random.default_rng(camera)
    size = _WIDTH + _PAN, _HEIGHT + _PAN

    def plane(strength: float, cells: tuple[int, ...]) -> np.ndarray:
        layers = (random.standard_normal((n * 2 // 3, n), np.float32) * strength / n**0.4 for n in cells)
        return 128 + sum(np.asarray(Image.fromarray(layer).resize(size, Image.BICUBIC)) for layer in layers)

    planes = [plane(55, (6, 16, 48, 160, 480)), plane(22, (6, 32)), plane(22, (6, 32))]
    return np.clip(planes, 16, 228).astype(np.uint8)


@cache
def _sensor_noise() -> np.ndarray:
    return np.random.default_rng(0).integers(0, 6, (_HEIGHT + _PAN, _WIDTH), np.uint8)
