"""A story's sentences, spoken by Piper."""

import functools
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from videoloop.errors import VideoLoopError
from videoloop.utils.hub import download
from videoloop.utils.progress import Progress, silent

REPOSITORY = "rhasspy/piper-voices"
MODEL = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
RATE = 22_050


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
