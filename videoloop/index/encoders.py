"""The index's models: fetched once, loaded once a process, and used by one thread at a time."""

import functools
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from videoloop.index import scripts
from videoloop.index.vectors import MINILM, SIGLIP, MiniLM, Siglip
from videoloop.runtime.weights import Weights
from videoloop.utils.devices import one_at_a_time
from videoloop.utils.progress import Progress
from videoloop.utils.threads import per_process

T = TypeVar("T")
Vectors = NDArray[np.float32]
"""One of unit length a row."""

NEEDS_LOCAL = (
    "Only the exact words of speech can be searched. Pictures, text on screen and meaning need the "
    '`local` extra: pip install ".[local]"'
)

_DOWNLOAD_MEGABYTES_PER_SECOND = 20


class TextEncoder(Protocol):
    def texts(self, texts: Sequence[str]) -> Vectors: ...


class PictureEncoder(TextEncoder, Protocol):
    def images(self, jpegs: Sequence[bytes]) -> Vectors: ...


class TextReader(Protocol):
    def boxes(self, jpeg: bytes) -> NDArray[np.float32]: ...

    def rows(self, jpeg: bytes) -> list[str]: ...


@dataclass(frozen=True)
class Encoder(Generic[T]):
    name: str
    """What it makes is stored under this and the revision, so a change to either rebuilds the index."""
    load: Callable[[Progress], T]
    """Called at each use, so it keeps whatever is slow to load."""
    weights: Weights | None = None

    @property
    def folder(self) -> str:
        return f"index-v1/{self.name}" + (f"-{self.weights.revision[:12]}" if self.weights else "")

    def seconds_to_download(self) -> float:
        if not self.weights or self.weights.is_downloaded():
            return 0
        return self.weights.megabytes / _DOWNLOAD_MEGABYTES_PER_SECOND

    @contextmanager
    def loaded(self, progress: Progress) -> Iterator[T]:
        with one_at_a_time():
            yield self.load(progress)


class _Ocr(Encoder[TextReader]):
    @property
    def folder(self) -> str:
        """Text is read again once Tesseract has other models."""
        models = " ".join(scripts.installed().values())
        return super().folder + (f"-{zlib.crc32(models.encode()):08x}" if models else "")


@functools.cache
def has_encoders() -> bool:
    return all(map(find_spec, ("torch", "transformers", "onnxscript", "rapidocr", "sentencepiece")))


@per_process
def _ocr() -> TextReader:
    from videoloop.index.ocr import Ocr

    return Ocr()


PICTURES: Encoder[PictureEncoder] = Encoder("siglip2", Siglip, SIGLIP)
MEANING: Encoder[TextEncoder] = Encoder("minilm", MiniLM, MINILM)
OCR = _Ocr("rapidocr4", lambda progress: _ocr())
