"""A story as an MP4 file, spoken by Piper, which carries a mark of what it was made from."""

import functools
import hashlib
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from videoloop.errors import InputError, VideoLoopError
from videoloop.evaluation.suite.drawing import HEIGHT, WIDTH, frame_at
from videoloop.evaluation.suite.story import Story
from videoloop.media.video.container import open_container
from videoloop.utils.hub import download
from videoloop.utils.progress import Progress, silent

FPS = 2
KEYFRAME_SECONDS = 2

REPOSITORY = "rhasspy/piper-voices"
MODEL = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
RATE = 22_050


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


@functools.cache
def speak(sentence: str) -> NDArray[np.float32]:
    voice = _voice()
    from piper import SynthesisConfig

    # Without noise, a sentence is the same every time.
    chunks = voice.synthesize(sentence, SynthesisConfig(noise_scale=0, noise_w_scale=0, volume=0.7))
    return np.concatenate([chunk.audio_float_array for chunk in chunks], dtype=np.float32)


def fetch_voice(progress: Progress = silent) -> list[Path]:
    if find_spec("piper") is None:
        raise VideoLoopError(
            'Speech needs the `suite` extra: pip install ".[suite]". With --subtitles, nothing is needed.'
        )
    return download(REPOSITORY, [MODEL, f"{MODEL}.json"], "use --subtitles", progress)


@functools.cache
def _voice() -> Any:
    model, config = fetch_voice()
    from piper import PiperVoice

    return PiperVoice.load(model, config)
