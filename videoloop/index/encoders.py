"""The index's models: fetched once, loaded once a process, and used by one thread at a time."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from videoloop.utils.devices import one_at_a_time
from videoloop.utils.hub import download, is_downloaded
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
_loaded: Callable[[], dict[object, Any]] = per_process(dict)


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
    load: Callable[..., T]
    repository: str = ""
    revision: str = ""
    megabytes: int = 0
    files: tuple[str, ...] = ("model.safetensors", "tokenizer.json")

    @property
    def folder(self) -> str:
        return f"index-v1/{self.name}-{self.revision[:12]}".removesuffix("-")

    def seconds_to_download(self) -> float:
        is_here = not self.repository or is_downloaded(self.repository, self.files, self.revision)
        return 0 if is_here else self.megabytes / _DOWNLOAD_MEGABYTES_PER_SECOND

    @contextmanager
    def loaded(self, progress: Progress) -> Iterator[T]:
        with one_at_a_time():
            if self not in _loaded():
                _loaded()[self] = self.load(*self._fetch(progress))
            yield _loaded()[self]

    def _fetch(self, progress: Progress) -> list[Path]:
        if not self.repository:
            return []
        return download(self.repository, self.files, "try again later", progress, revision=self.revision)


@functools.cache
def has_encoders() -> bool:
    return all(map(find_spec, ("torch", "rapidocr", "sentencepiece")))


def _siglip(weights: Path, tokenizer: Path) -> PictureEncoder:
    from videoloop.index.siglip import Siglip

    return Siglip(weights, tokenizer)


def _minilm(weights: Path, tokenizer: Path) -> TextEncoder:
    from videoloop.index.bert import MiniLM

    return MiniLM(weights, tokenizer)


def _ocr() -> TextReader:
    from videoloop.index.ocr import Ocr

    return Ocr()


PICTURES = Encoder(
    "siglip2",
    _siglip,
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    megabytes=1505,
    files=("model.safetensors", "tokenizer.model"),
)
MEANING = Encoder(
    "minilm",
    _minilm,
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    megabytes=480,
)
OCR = Encoder("rapidocr3", _ocr)
