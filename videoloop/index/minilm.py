"""A multilingual MiniLM: a small BERT whose vectors are close for texts that mean the same."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn import functional

from videoloop.index.layers import Layers

_LAYERS, _MAX_TOKENS = 12, 256


class MiniLM(Layers):
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        super().__init__(weights, heads=12, epsilon=1e-12)
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.no_padding()

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One at a time, since padding costs a CPU more than batches save."""
        means = [self._read(self._tokenizer.encode(text)).mean(1) for text in texts]
        return functional.normalize(torch.cat(means).float()).cpu().numpy()

    def _read(self, tokens: Encoding) -> Tensor:
        state = self.embedding("embeddings.word_embeddings", torch.tensor([tokens.ids]))
        state += self.embedding("embeddings.token_type_embeddings", torch.tensor(tokens.type_ids))
        state += self.weight("embeddings.position_embeddings.weight")[: len(tokens.ids)]
        state = self.norm("embeddings.LayerNorm", state)
        for number in range(_LAYERS):
            layer = f"encoder.layer.{number}"
            parts = (self.linear(f"{layer}.attention.self.{n}", state) for n in ("query", "key", "value"))
            state = self._add(f"{layer}.attention.output", self.attention(*parts), state)
            wide = functional.gelu(self.linear(f"{layer}.intermediate.dense", state))
            state = self._add(f"{layer}.output", wide, state)
        return state

    def _add(self, name: str, update: Tensor, state: Tensor) -> Tensor:
        return self.norm(f"{name}.LayerNorm", state + self.linear(f"{name}.dense", update))
