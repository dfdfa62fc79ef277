"""A model's published weights, and the copies that are converted from them once for all homes."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from videoloop.errors import VideoLoopError
from videoloop.media.video.cache import Cache
from videoloop.utils.hub import download, is_downloaded, is_readable
from videoloop.utils.progress import Progress

GRAPH = "model.onnx"
"""The file of a converted copy that ONNX Runtime opens."""
_TENSORS = "model.safetensors"
_TYPICAL_SECONDS = 15
"""A converter does not say how far it is, so progress goes by the clock."""


def converted_models() -> Path:
    """Beside the weights, in Hugging Face's folder for what libraries make of them."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    return Path(HF_ASSETS_CACHE, "videoloop")


@dataclass(frozen=True)
class Weights:
    repository: str
    revision: str
    megabytes: int
    files: tuple[str, ...] = ("tokenizer.json",)
    """Those besides the tensors and config.json. Each converted folder has a copy."""
    otherwise: str = "try again later"

    def is_downloaded(self) -> bool:
        return is_downloaded(self.repository, [_TENSORS], self.revision)

    def downloaded(self, progress: Progress) -> Path:
        def report(activity: str, fraction: float) -> None:
            progress(f"{activity} ({self.megabytes / 1000:.1f} GB, once)", fraction)

        files = [_TENSORS, "config.json", *self.files]
        fetch = functools.partial(
            download, self.repository, files, self.otherwise, report, revision=self.revision
        )
        tensors, *_ = fetch()
        return (tensors if is_readable(tensors) else fetch(again=True)[0]).parent

    def converted(self, name: str, definition: str, progress: Progress) -> Path:
        """The folder that `definition` exports, which is made again if it is unfinished or damaged."""
        root = converted_models()
        try:
            fill = functools.partial(self._convert, definition, progress)
            return Cache(root).remember_folder(f"{self.revision[:12]}-{name}", fill)
        except OSError as error:
            raise VideoLoopError(
                f"Cannot store the converted {self.repository} in {root}: {error.strerror}. "
                "Make room there, or set HF_ASSETS_CACHE to a folder that is writable."
            ) from error

    def _convert(self, definition: str, progress: Progress, into: Path) -> None:
        """In a process of its own, which takes torch, the full-size weights and the chatter with it."""
        source, activity = self.downloaded(progress), f"Converting {self.repository}"
        progress(activity, 0)
        for file in self.files:
            shutil.copyfile(source / file, into / file)
        command = [sys.executable, "-P", "-m", "videoloop.runtime.export", definition, source, into]
        environment, began = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, time.monotonic()
        with tempfile.TemporaryFile(dir=into) as log:
            with subprocess.Popen(
                list(map(str, command)), stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment
            ) as converter:
                while converter.returncode is None:
                    progress(activity, 1 - 1 / (1 + (time.monotonic() - began) / _TYPICAL_SECONDS))
                    with suppress(subprocess.TimeoutExpired):
                        converter.wait(0.5)
            if converter.returncode:
                log.seek(0)
                said = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise VideoLoopError(
                    f"Cannot convert {self.repository} ({said if converter.returncode > 0 else 'killed'}). "
                    f"It needs the `local` extra, up to 6 GB of memory and 3 GB of disk in {into.parent}."
                )
        progress(activity, 1)
