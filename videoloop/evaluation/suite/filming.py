"""A story as an MP4 file, which carries a mark of what it was made from."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from videoloop.errors import InputError
from videoloop.evaluation.suite.drawing import HEIGHT, WIDTH, frame_at
from videoloop.evaluation.suite.story import Story
from videoloop.evaluation.suite.voice import RATE, speak
from videoloop.media.video.container import open_container

FPS = 2
KEYFRAME_SECONDS = 2


def film(story: Story, file: BinaryIO, voiced: bool, report: Callable[[float], None]) -> None:
    with av.open(file, "w", "mp4") as container:
        container.metadata["comment"] = _mark(story, voiced)
        options = {"preset": "superfast", "crf": "28", "g": str(KEYFRAME_SECONDS * FPS), "sc_threshold": "0"}
        picture = container.add_stream("libx264", FPS, options, width=WIDTH, height=HEIGHT)
        assert isinstance(picture, av.VideoStream)
        sound = container.add_stream("aac", RATE, layout="mono", bit_rate=48_000) if voiced else None
        for second in range(story.seconds):
            report(second / story.seconds)
            for number in range(second * FPS, (second + 1) * FPS):
                frame = av.VideoFrame.from_ndarray(np.asarray(frame_at(story, number / FPS)), "rgb24")
                frame.pts = number
                container.mux(picture.encode(frame))
            if sound:
                samples = av.AudioFrame.from_ndarray(_sound(story, second)[None], "fltp", "mono")
                samples.rate, samples.pts = RATE, second * RATE
                container.mux(sound.encode(samples))
        container.mux(picture.encode())
        if sound:
            container.mux(sound.encode())
    report(1)


def is_film_of(story: Story, path: Path, voiced: bool) -> bool:
    try:
        with open_container(path) as container:
            return container.metadata.get("comment") == _mark(story, voiced)
    except InputError:
        return False


def _mark(story: Story, voiced: bool) -> str:
    return f"VideoLoop suite {hashlib.sha256(repr((story, voiced)).encode()).hexdigest()[:32]}"


def _sound(story: Story, second: int) -> NDArray[np.float32]:
    samples = np.zeros(RATE, np.float32)
    for line in story.lines:
        if line.start <= second < line.end:
            part = speak(line.text)[round((second - line.start) * RATE) :][:RATE]
            samples[: len(part)] = part
    return samples
