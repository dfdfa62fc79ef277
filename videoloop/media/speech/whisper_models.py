"""Chooses a Whisper model and the device for it, and keeps it loaded."""

import ctypes
import functools
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.speech.whisper import Whisper
from videoloop.media.speech.whisper_weights import model_folder
from videoloop.utils.progress import Progress, silent
from videoloop.utils.threads import per_process, shared_pool

MODELS = ("auto", "tiny", "base", "small", "medium", "large-v3-turbo", "large-v3")

_loading = per_process(threading.Lock)
_loaded: Callable[[], dict[tuple[str, Path], Whisper]] = per_process(dict)
"""Only the last one used, since each takes up to gigabytes."""


@functools.cache
def gpu_is_usable() -> bool:
    try:
        # CTranslate2 counts any GPU that has a driver, and misses cuBLAS only once it computes.
        ctypes.CDLL("cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12")
    except OSError:
        return False
    import ctranslate2

    return bool(ctranslate2.get_cuda_device_count())


def chosen_model(name: str) -> str:
    if name not in MODELS:
        raise InputError(f"There is no speech model {name!r}. Choose one of {', '.join(MODELS)}.")
    if name == "auto":
        return "large-v3-turbo" if gpu_is_usable() else "small"
    return name


def load_whisper(name: str, models_cache: Path, progress: Progress = silent) -> Whisper:
    if whisper := _loaded().get((name, models_cache)):
        return whisper
    activity = f"Loading Whisper {name}"
    progress(activity, 0.0)  # This also covers a wait for another thread's or process's download.
    with _loading():
        if not (whisper := _loaded().get((name, models_cache))):
            _loaded().clear()
            folder = model_folder(name, models_cache, progress)
            # Loading uses OpenMP, whose threads a forked child would wait for if this thread had used them.
            whisper = _loaded()[name, models_cache] = shared_pool("whisper", 1).submit(_load, folder).result()
    progress(activity, 1.0)
    return whisper


def _load(folder: Path) -> Whisper:
    from faster_whisper import WhisperModel

    if gpu_is_usable():
        with suppress(RuntimeError):  # It is full, or too old.
            return Whisper(WhisperModel(str(folder), device="cuda"))
    try:
        return Whisper(WhisperModel(str(folder), device="cpu", compute_type="int8"))
    except RuntimeError as error:
        raise VideoLoopError(f"Cannot load Whisper ({error}). Choose a smaller speech model.") from error
