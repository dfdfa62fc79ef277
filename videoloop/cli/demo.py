"""A generated video with one short scene that matters, and a question about it."""

import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from videoloop.runs.request import Request
from videoloop.runs.store import Home
from videoloop.utils.files import private_folder
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import clock

SECONDS, FPS = 300, 5
WIDTH, HEIGHT = 640, 360
SIGN_APPEARS, SIGN_SECONDS = 197, 8
GATE = "42"
EXPECTED = (
    f"The video was made with a sign for gate {GATE}, shown for {SIGN_SECONDS} s from {clock(SIGN_APPEARS)}."
)

# Sky and ground, one pair a minute.
_SCENERY = [
    ("#f9c784", "#6a994e"),
    ("#8ecae6", "#386641"),
    ("#a2d2ff", "#e9c46a"),
    ("#e76f51", "#264653"),
    ("#22223b", "#4a4e69"),
]


def demo_request(home: Home, progress: Progress = silent) -> Request:
    video = home.uploads / "demo.mp4"  # The page's library always includes this folder.
    if not video.exists():
        progress("Making a five-minute video", 0)
        _compose(video)
    return Request(
        video=str(video), question="Which gate number is on the sign?", options=["17", GATE, "68", "93"]
    )


def _compose(path: Path) -> None:
    from moviepy import VideoClip, concatenate_videoclips

    journey = VideoClip(_landscape, duration=SECONDS)
    sign = VideoClip(lambda time: _sign(), duration=SIGN_SECONDS)
    clips = [journey.subclipped(0, SIGN_APPEARS), sign, journey.subclipped(SIGN_APPEARS + SIGN_SECONDS)]
    private_folder(path.parent)
    partial = path.with_suffix(".partial.mp4")
    concatenate_videoclips(clips).write_videofile(
        str(partial), fps=FPS, preset="veryfast", ffmpeg_params=["-g", str(5 * FPS)], logger=None
    )
    partial.replace(path)


def _landscape(time: float) -> NDArray[Any]:
    sky, ground = _SCENERY[int(time // 60) % len(_SCENERY)]
    image = Image.new("RGB", (WIDTH, HEIGHT), sky)
    draw = ImageDraw.Draw(image)
    draw.circle((WIDTH * time / SECONDS, 150 - 100 * math.sin(math.pi * time / SECONDS)), 28, "#fff3b0")
    hills = [(x, 240 + 30 * math.sin((x + 12 * time) / 90)) for x in range(0, WIDTH + 1, 8)]
    draw.polygon([*hills, (WIDTH, HEIGHT), (0, HEIGHT)], ground)
    return np.asarray(image)


@functools.cache
def _sign() -> NDArray[Any]:
    image = Image.new("RGB", (WIDTH, HEIGHT), "#adb5bd")
    draw = ImageDraw.Draw(image)
    draw.rounded_rectangle((90, 80, 550, 280), 16, "#ffd60a", "black", 6)
    draw.text((WIDTH / 2, HEIGHT / 2), f"GATE {GATE}", "black", ImageFont.load_default(96), anchor="mm")
    return np.asarray(image)
