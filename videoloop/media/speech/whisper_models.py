"""Chooses a Whisper model and the device for it, and keeps it loaded."""

import ctypes
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, files
from pathlib import Path
from typing import Any

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.cues import Cue
from videoloop.media.speech.voice import Voice, VoicedPassage
from videoloop.media.speech.whisper import Whisper
from videoloop.media.speech.whisper_weights import PUBLISHED, model_folder
from videoloop.utils.devices import Placement, give_up_gpu, wanted_device
from videoloop.utils.progress import Progress, silent
from videoloop.utils.threads import per_process, shared_pool

MODELS = ("auto", *PUBLISHED)

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"

_loading = per_process(threading.Lock)
_loaded: Callable[[], dict[tuple[str, Path], Whisper]] = per_process(dict)
"""Only the last two used, one to tell languages and one to hear them, since each takes up to gigabytes."""


def whisper_placement() -> Placement:
    """CTranslate2 calls its support for Apple's GPU experimental, so that is used only when it is named."""
    wanted = wanted_device()
    if wanted == "cpu" or (wanted == "auto" and not _loads(_DRIVER)):
        return Placement("cpu")
    import ctranslate2

    device = "cuda" if wanted == "auto" else wanted
    if not getattr(ctranslate2, f"get_{device}_device_count", int)():
        return Placement("cpu", None if wanted == "auto" else "CTranslate2 finds no such GPU")
    # It counts any GPU that has a driver, and misses cuBLAS only once it computes.
    if device == "cuda" and not any(map(_loads, _cublas_files())):
        return Placement("cpu", 'cuBLAS 12 is missing, which `pip install ".[cuda]"` brings')
    return Placement(device)


def _cublas_files() -> Iterator[str]:
    """The `cuda` extra's copy, then where CTranslate2 looks. It takes a copy that is already loaded."""
    name = "cublas64_12.dll" if sys.platform == "win32" else "libcublas.so.12"
    with suppress(PackageNotFoundError):
        yield from (str(file.locate()) for file in files("nvidia-cublas-cu12") or [] if file.name == name)
    if sys.platform != "win32":
        yield name
        return
    # Python searches neither of these for a library.
    for folder in (Path(os.environ.get("CUDA_PATH", ""), "bin"), *map(Path, os.get_exec_path())):
        if folder.is_absolute():
            yield str(folder / name)


@functools.cache
def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def chosen_model(name: str) -> str:
    if name not in MODELS:
        raise InputError(f"There is no speech model {name!r}. Choose one of {', '.join(MODELS)}.")
    if name == "auto":
        return "large-v3-turbo" if whisper_placement().device == "cuda" else "small"
    return name


def load_whisper(name: str, models_cache: Path, progress: Progress = silent) -> Whisper:
    if whisper := _loaded().get((name, models_cache)):
        return whisper
    activity = f"Loading Whisper {name}"
    progress(activity, 0.0)  # This also covers a wait for another thread's or process's download.
    with _loading():
        if not (whisper := _loaded().get((name, models_cache))):
            for unused in list(_loaded())[:-1]:
                del _loaded()[unused]
            folder = model_folder(name, models_cache, progress)
            # Loading uses OpenMP, whose threads a forked child would wait for if this thread had used them.
            whisper = _loaded()[name, models_cache] = shared_pool("whisper", 1).submit(_load, folder).result()
    progress(activity, 1.0)
    return whisper


def _load(folder: Path) -> Whisper:
    from faster_whisper import WhisperModel

    placement = whisper_placement()
    if placement.problem:
        give_up_gpu("Whisper", placement.problem)
    elif placement.device != "cpu":
        try:
            return _GpuWhisper(WhisperModel(str(folder), device=placement.device), folder)
        except (RuntimeError, ValueError) as error:  # It is full, or too old.
            give_up_gpu("Whisper", error)
    return Whisper(_on_cpu(folder))


def _on_cpu(folder: Path) -> Any:
    from faster_whisper import WhisperModel

    try:
        return WhisperModel(str(folder), device="cpu", compute_type="int8")
    except RuntimeError as error:
        raise VideoLoopError(f"Cannot load Whisper ({error}). Choose a smaller speech model.") from error


class _GpuWhisper(Whisper):
    """An old GPU fails only once it computes, and any can fill up. The CPU then takes over for good."""

    def __init__(self, model: Any, folder: Path) -> None:
        super().__init__(model)
        self._on_cpu = functools.cache(lambda: Whisper(_on_cpu(folder)))
        self._has_failed = False

    def words(
        self, voice: Voice, voiced: VoicedPassage, language: str | None, terms: Sequence[str] = ()
    ) -> list[Cue]:
        if not self._has_failed:
            try:
                return super().words(voice, voiced, language, terms)
            except VideoLoopError as error:
                if not isinstance(error.__cause__, RuntimeError):
                    raise
                give_up_gpu("Whisper", error.__cause__)
                self._has_failed = True
        return self._on_cpu().words(voice, voiced, language, terms)
