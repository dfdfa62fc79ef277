"""SigLIP2's two towers, which put images and text in one space."""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from sentencepiece import SentencePieceProcessor
from torch import Tensor
from torch.nn import functional

from videoloop.index.layers import Layers, inference
from videoloop.media.frames.images import from_jpeg

_SIDE, _TEXT_TOKENS = 224, 64
_BATCH = 2
"""A larger one falls out of the processor's cache."""


class Siglip(Layers):
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        super().__init__(weights, epsilon=1e-6)
        # The same vocabulary as JSON takes fifteen times as long to load.
        self._tokenizer = SentencePieceProcessor(model_proto=tokenizer.read_bytes())
        self._remembered = functools.lru_cache(64)(self._text)

    @inference
    def images(self, jpegs: Sequence[bytes]) -> NDArray[np.float32]:
        batches = (jpegs[first : first + _BATCH] for first in range(0, len(jpegs), _BATCH))
        pixels = (torch.from_numpy(np.stack(list(map(_pixels, batch)))) for batch in batches)
        vectors = [self._pool("vision_model.head", self.patches("vision_model", batch)) for batch in pixels]
        return functional.normalize(torch.cat(vectors).float()).cpu().numpy()

    def texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.stack(list(map(self._remembered, texts)))

    @inference
    def _text(self, text: str) -> NDArray[np.float32]:
        state = self.embedding("text_model.embeddings.token_embedding", torch.tensor([self._tokens(text)]))
        last = self.norm("text_model.final_layer_norm", self.encoded("text_model", state)[:, -1])
        return functional.normalize(self.linear("text_model.head", last).float())[0].cpu().numpy()

    def _tokens(self, text: str) -> list[int]:
        # The model was trained on lower case.
        tokens = [*self._tokenizer.encode(text.lower())[: _TEXT_TOKENS - 1], self._tokenizer.eos_id()]
        return tokens + [self._tokenizer.pad_id()] * (_TEXT_TOKENS - len(tokens))

    def _pool(self, head: str, state: Tensor) -> Tensor:
        inputs = self.weight(f"{head}.probe").expand(len(state), -1, -1), state, state
        weights, biases = (self.weight(f"{head}.attention.in_proj_{n}").chunk(3) for n in ("weight", "bias"))
        attended = self.attention(*map(functional.linear, inputs, weights, biases))
        pooled = self.linear(f"{head}.attention.out_proj", attended)[:, 0]
        return pooled + self.mlp(head, self.norm(f"{head}.layernorm", pooled))


def _pixels(jpeg: bytes) -> NDArray[np.uint8]:
    image = from_jpeg(jpeg)
    return np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))
