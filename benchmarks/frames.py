"""32 frames from an hour of video as 768 px JPEG, beside OpenCV, decord, moviepy and ffmpeg.

Every timing includes opening the file, and every frame is checked by the time drawn into it.
Each peer keeps its own threading. Close frames are raced twice: with OpenCV and ffmpeg seeking to
each frame, which is what the target is set against, and with both reading onward, their quickest way.
"""

import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import decord
import imageio_ffmpeg
import numpy as np
from moviepy import VideoFileClip

from benchmarks.footage import DURATION, FPS, LOOP, hour_of_video
from benchmarks.row import Row
from tests.support.videos import read_time
from videoloop.media.frames.extract import Frames, frames_at
from videoloop.media.frames.sampling import frames_spread
from videoloop.media.video.probe import open_video

COUNT = 32
SIZE = 768, 432
REPEATS = 9

Peer = Callable[[Path, list[int]], list[bytes]]
"""Takes a file and ascending frame numbers, and returns JPEGs."""


def measure(workdir: Path) -> list[Row]:
    path = hour_of_video(workdir)
    with tempfile.TemporaryDirectory() as cache:
        probing, video = _timed(lambda: open_video(path, Path(cache)))
    scattered = sorted(random.Random(0).sample(range(DURATION * FPS), COUNT))
    close = [scattered[COUNT // 2] + n * FPS // 2 for n in range(COUNT)]
    spread = [round((n + 0.5) * DURATION * FPS / COUNT) for n in range(COUNT)]

    def exact(numbers: list[int]) -> Frames:
        return frames_at(video, [number / FPS for number in numbers])

    seeking = {"OpenCV": _opencv, "decord": _decord, "moviepy": _moviepy, "ffmpeg": _ffmpeg_seeks}
    reading_on = seeking | {"OpenCV": partial(_opencv, reads_on=3 * FPS), "ffmpeg": _ffmpeg_one_pass}
    overview = partial(frames_spread, video, 0, DURATION, COUNT)
    near = "32 exact frames 0.5 s apart"
    once = f"; probing and hashing, once a video, {probing:.2f} s more"
    return [
        _race(
            "32 exact frames scattered over an hour",
            partial(exact, scattered),
            seeking,
            path,
            scattered,
            2,
            once,
        ),
        _race(f"{near}, OpenCV and ffmpeg seeking to each", partial(exact, close), seeking, path, close, 3),
        _race(f"{near}, every peer reading onward", partial(exact, close), reading_on, path, close, None),
        _race("A 32-frame overview of the hour", overview, seeking, path, spread, 10),
    ]


def _race(
    what: str,
    ours: Callable[[], Frames],
    peers: dict[str, Peer],
    path: Path,
    numbers: list[int],
    target: float | None,
    note: str = "",
) -> Row:
    """Every peer runs once. Then the fastest and ours take turns, and their medians are compared."""
    seconds = {}
    for name, peer in peers.items():
        seconds[name], jpegs = _timed(partial(peer, path, numbers))
        _check(name, jpegs, [number / FPS for number in numbers])
    fastest = min(seconds, key=seconds.__getitem__)
    frames = ours().frames
    _check("VideoLoop", [frame.jpeg for frame in frames], [frame.time for frame in frames])
    turns = [(_timed(ours)[0], _timed(partial(peers[fastest], path, numbers))[0]) for _ in range(REPEATS)]
    own, seconds[fastest] = map(statistics.median, zip(*turns, strict=True))
    ratio = min(seconds.values()) / own
    others = ", ".join(f"{name} {value:.2f} s" for name, value in seconds.items())
    measured = f"{ratio:.1f}×: {own:.2f} s against {others}{note}"
    if target is None:
        return Row(what, measured, "reported", None)
    return Row(what, measured, f"{target}× the fastest peer", ratio >= target)


def _check(name: str, jpegs: list[bytes], times: list[float]) -> None:
    wrong = [t for jpeg, t in zip(jpegs, times, strict=True) if abs(read_time(jpeg) - t % LOOP) > 0.5 / FPS]
    if wrong or len(jpegs) != COUNT:
        raise AssertionError(f"{name} gave {len(jpegs)} frames, with wrong ones at {wrong}.")


def _timed(work: Callable):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def _jpeg(bgr: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", cv2.resize(bgr, SIZE), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def _opencv(path: Path, numbers: list[int], reads_on: int = 0) -> list[bytes]:
    """Seeks to each frame that is more than `reads_on` frames ahead."""
    capture, position, jpegs = cv2.VideoCapture(str(path)), 0, []
    for number in numbers:
        if number - position > reads_on:
            capture.set(cv2.CAP_PROP_POS_FRAMES, number)
        else:
            for _ in range(number - position):
                capture.grab()
        jpegs.append(_jpeg(capture.read()[1]))
        position = number + 1
    capture.release()
    return jpegs


def _decord(path: Path, numbers: list[int]) -> list[bytes]:
    reader = decord.VideoReader(str(path), width=SIZE[0], height=SIZE[1])
    return [_jpeg(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)) for rgb in reader.get_batch(numbers).asnumpy()]


def _moviepy(path: Path, numbers: list[int]) -> list[bytes]:
    with VideoFileClip(path, audio=False, target_resolution=SIZE) as clip:
        return [_jpeg(cv2.cvtColor(clip.get_frame(number / FPS), cv2.COLOR_RGB2BGR)) for number in numbers]


def _ffmpeg_seeks(path: Path, numbers: list[int]) -> list[bytes]:
    return [jpeg for number in numbers for jpeg in _ffmpeg(path, number, every=1, count=1)]


def _ffmpeg_one_pass(path: Path, numbers: list[int]) -> list[bytes]:
    return _ffmpeg(path, numbers[0], every=numbers[1] - numbers[0], count=len(numbers))


def _ffmpeg(path: Path, first: int, every: int, count: int) -> list[bytes]:
    command = [
        imageio_ffmpeg.get_ffmpeg_exe(),
        "-v",
        "error",
        "-ss",
        str((first - 0.25) / FPS),
        "-i",
        str(path),
    ]
    command += ["-vf", f"framestep={every},scale={SIZE[0]}:{SIZE[1]}", "-fps_mode", "passthrough"]
    command += ["-frames:v", str(count), "-q:v", "4", "-f", "mjpeg", "-"]
    start_of_image = b"\xff\xd8\xff"
    output = subprocess.run(command, capture_output=True, check=True).stdout
    return [start_of_image + rest for rest in output.split(start_of_image)[1:]]
