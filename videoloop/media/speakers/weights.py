"""Gets the speaker model from its makers' hub, or from the folder that the machine's owner names."""

import hashlib
import os
from pathlib import Path

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.video.cache import Cache
from videoloop.utils.progress import Progress

FOLDER_VARIABLE = "VIDEOLOOP_SPEAKER_MODEL"
FILE = "campplus_cn_en_common.pt"
URL = f"https://modelscope.cn/models/iic/speech_campplus_sv_zh_en_16k-common_advanced/resolve/v1.0.0/{FILE}"
SHA256 = "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199"
"""The thresholds that tell voices apart hold for these weights alone."""
_BYTES = 28_044_640
_SILENCE_SECONDS = 30
_BY_HAND = f"Save {URL} in a folder, and set {FOLDER_VARIABLE} to that folder."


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
