"""SigLIP2, which puts images and text in one space, and a multilingual MiniLM, for what texts mean."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from videoloop.media.frames.images import from_jpeg
from videoloop.runtime.networks import Network
from videoloop.runtime.weights import Weights
from videoloop.utils.progress import Progress

SIGLIP = Weights(
    "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2", 1505, ("tokenizer.model",)
)
MINILM = Weights(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    480,
    ("sentencepiece.bpe.model",),
)
_IMAGES = Network("siglip2-images-v2", SIGLIP, "siglip:Images", uses_gpu=True)
_TEXTS = Network("siglip2-texts-v1", SIGLIP, "siglip:Texts")
_MEANING = Network("minilm-v1", MINILM, "text:Meaning")

_SIDE, _PHRASE_TOKENS, _PASSAGE_TOKENS = 224, 64, 256
_START, _END, _UNKNOWN = 0, 2, 3


class Siglip:
    """Each tower is opened when first used, so a search by words never loads the other."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def images(self, jpegs: Sequence[bytes]) -> NDArray[np.float32]:
        tower = _IMAGES.open(self._progress)
        _TEXTS.converted(self._progress)  # So that the first search of an index waits for nothing.
        squares = (from_jpeg(jpeg).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR) for jpeg in jpegs)
        return np.stack([tower(pixels=np.asarray(square))[0] for square in squares])

    def texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        _TEXTS.open(self._progress)
        return np.stack(list(map(_phrase, texts)))


@functools.lru_cache(64)
def _phrase(text: str) -> NDArray[np.float32]:
    tower = _TEXTS.open()
    pieces = _pieces(tower.folder / SIGLIP.files[0])
    # The model was trained on lower case.
    tokens = [*pieces.encode(text.lower())[: _PHRASE_TOKENS - 1], pieces.eos_id()]
    return tower(tokens=np.array(tokens + [pieces.pad_id()] * (_PHRASE_TOKENS - len(tokens))))[0]


class MiniLM:
    def __init__(self, progress: Progress) -> None:
        self._network = _MEANING.open(progress)

    def texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.stack([self._network(tokens=np.array(self.tokens(text)))[0] for text in texts])

    def tokens(self, text: str) -> list[int]:
        """XLM-R numbers its pieces one higher than SentencePiece does."""
        pieces = _pieces(self._network.folder / MINILM.files[0]).encode(text)[: _PASSAGE_TOKENS - 2]
        return [_START, *(piece + 1 if piece else _UNKNOWN for piece in pieces), _END]


@functools.cache
def _pieces(vocabulary: Path) -> Any:
    """The same vocabulary as JSON takes several times the time and the memory."""
    from sentencepiece import SentencePieceProcessor

    return SentencePieceProcessor(model_proto=vocabulary.read_bytes())
