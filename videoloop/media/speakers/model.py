"""Runs the speaker model, which turns a moment of speech into a vector that is alike for one voice."""

import importlib.util
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from videoloop.errors import InputError
from videoloop.media.speakers.weights import model_file
from videoloop.media.speech.audio import RATE, Samples
from videoloop.media.speech.voice import SampleRange
from videoloop.utils.progress import Progress
from videoloop.utils.threads import per_process

Vectors = NDArray[np.float32]

DIMENSIONS = 192
WINDOW = int(1.5 * RATE)
_BANDS, _STEP, _BATCH = 80, RATE // 100, 4

_loaded: Callable[[], dict[Path, "SpeakerModel"]] = per_process(dict)


class SpeakerModel:
    def __init__(self, file: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # Its idle threads would spin, and take the cores from other runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])

    def vectors(self, samples: Samples, windows: Sequence[SampleRange]) -> Vectors:
        """A unit vector for each window of the sound."""
        bands = _mel_bands(samples)
        batches = (windows[first : first + _BATCH] for first in range(0, len(windows), _BATCH))
        inputs = ({"features": np.stack([_features(bands, each) for each in batch])} for batch in batches)
        vectors: Vectors = np.concatenate([self._session.run(None, given)[0] for given in inputs])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors


def require_extra() -> None:
    if not all(map(importlib.util.find_spec, ("onnx", "kaldi_native_fbank"))):
        raise InputError('Telling voices apart needs the `speakers` extra: pip install ".[speakers]"')


def load_model(models_cache: Path, progress: Progress) -> SpeakerModel:
    if models_cache not in _loaded():
        require_extra()
        _loaded()[models_cache] = SpeakerModel(model_file(models_cache, progress))
    return _loaded()[models_cache]


def _mel_bands(samples: Samples) -> NDArray[np.float32]:
    """Kaldi's, which the model was trained on."""
    import kaldi_native_fbank as kaldi

    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, _BANDS
    bands = kaldi.OnlineFbank(options)
    for first in range(0, len(samples), RATE):
        bands.accept_waveform(RATE, samples[first : first + RATE].tolist())
    return np.array([bands.get_frame(number) for number in range(bands.num_frames_ready)], np.float32)


def _features(bands: NDArray[np.float32], window: SampleRange) -> NDArray[np.float32]:
    """A short window is repeated to the full length."""
    frames = np.resize(bands[window[0] // _STEP : window[1] // _STEP], (WINDOW // _STEP, _BANDS))
    return np.transpose(frames - frames.mean(axis=0))
