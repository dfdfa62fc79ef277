"""Gets and runs the speaker model, which turns speech into a vector that is alike for one voice."""

import hashlib
import importlib.util
import os
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.speech.audio import RATE, Samples
from videoloop.media.speech.voice import SampleRange
from videoloop.media.video.cache import Cache
from videoloop.runtime.networks import open_session
from videoloop.utils.progress import Progress
from videoloop.utils.threads import per_process

Vectors = NDArray[np.float32]

DIMENSIONS = 192
WINDOW = int(1.5 * RATE)
_BANDS, _STEP, _BATCH = 80, RATE // 100, 4

_loaded: Callable[[], dict[Path, "SpeakerModel"]] = per_process(dict)

FOLDER_VARIABLE = "VIDEOLOOP_SPEAKER_MODEL"
FILE = "campplus_cn_en_common.pt"
URL = f"https://modelscope.cn/models/iic/speech_campplus_sv_zh_en_16k-common_advanced/resolve/v1.0.0/{FILE}"
SHA256 = "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199"
"""The thresholds that tell voices apart hold for these weights alone."""
_BYTES = 28_044_640
_SILENCE_SECONDS = 30
_BY_HAND = f"Save {URL} in a folder, and set {FOLDER_VARIABLE} to that folder."


class SpeakerModel:
    def __init__(self, file: Path) -> None:
        self._session = open_session(file)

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


def model_file(models_cache: Path, progress: Progress) -> Path:
    """The converted model, made on first use and again if it is damaged."""
    from videoloop.media.speakers.network import read_checkpoint, to_onnx

    def build(folder: Path) -> None:
        checkpoint = _owners_file() or _download(folder / FILE, progress)
        (folder / "model.onnx").write_bytes(to_onnx(read_checkpoint(checkpoint)))
        (folder / FILE).unlink(missing_ok=True)

    try:
        return Cache(models_cache).remember_folder("campplus-v1", build) / "model.onnx"
    except OSError as error:
        raise VideoLoopError(
            f"Cannot set up the speaker model in {models_cache}: {error}. "
            "Check that the folder is writable and its disk has room."
        ) from error


def _owners_file() -> Path | None:
    if not (named := os.environ.get(FOLDER_VARIABLE)):
        return None
    path = Path(named).expanduser()
    if not (path := path if path.is_file() else path / FILE).is_file():
        raise InputError(f"{FOLDER_VARIABLE} is {named}, which has no {FILE}. Save {URL} there.")
    if not _is_published(path):
        raise InputError(f"{path} is not the published speaker model, or is incomplete. Get it from {URL}.")
    return path


def _download(path: Path, progress: Progress) -> Path:
    import httpx

    progress(activity := "Downloading the speaker model", 0.0)
    try:
        with httpx.stream("GET", URL, follow_redirects=True, timeout=_SILENCE_SECONDS) as reply:
            reply.raise_for_status()
            with path.open("wb") as file:
                for block in reply.iter_bytes(2**20):
                    file.write(block)
                    if file.tell() > _BYTES:
                        break
                    progress(activity, file.tell() / _BYTES)
    except httpx.HTTPError as error:
        raise VideoLoopError(
            f"Cannot download the speaker model ({type(error).__name__}). {_BY_HAND}"
        ) from error
    if not _is_published(path):
        raise VideoLoopError(f"What was downloaded is not the published speaker model. {_BY_HAND}")
    return path


def _is_published(path: Path) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == SHA256
