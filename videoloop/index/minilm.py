"""MiniLM, a small BERT. One set of weights embeds texts, and another scores a passage for a query."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn import functional

from videoloop.index.layers import Layers

_MAX_TOKENS = 256


class MiniLM(Layers):
    def __init__(self, weights: Path, tokenizer: Path, *, layers: int, prefix: str = "") -> None:
        super().__init__(weights, heads=12, epsilon=1e-12)
        self._layers, self._prefix = layers, prefix
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.encode_special_tokens = True
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.no_padding()

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One at a time, since padding costs a CPU more than batches save."""
        means = [self._read(self._tokenizer.encode(text)).mean(1) for text in texts]
        return functional.normalize(torch.cat(means).float()).cpu().numpy()

    @torch.inference_mode()
    def relevance(self, query: str, passage: str) -> float:
        """A logit, from about -11 to 11."""
        first = self._read(self._tokenizer.encode(query, passage))[:, 0]
        return self.linear("classifier", self.linear(f"{self._prefix}pooler.dense", first).tanh()).item()

    def _read(self, tokens: Encoding) -> Tensor:
        embeddings = f"{self._prefix}embeddings"
        state = self.embedding(f"{embeddings}.word_embeddings", torch.tensor([tokens.ids]))
        state += self.embedding(f"{embeddings}.token_type_embeddings", torch.tensor(tokens.type_ids))
        state += self.weight(f"{embeddings}.position_embeddings.weight")[: len(tokens.ids)]
        state = self.norm(f"{embeddings}.LayerNorm", state)
        for number in range(self._layers):
            layer = f"{self._prefix}encoder.layer.{number}"
            parts = (self.linear(f"{layer}.attention.self.{n}", state) for n in ("query", "key", "value"))
            state = self._add(f"{layer}.attention.output", self.attention(*parts), state)
            wide = functional.gelu(self.linear(f"{layer}.intermediate.dense", state))
            state = self._add(f"{layer}.output", wide, state)
        return state

    def _add(self, name: str, update: Tensor, state: Tensor) -> Tensor:
        return self.norm(f"{name}.LayerNorm", state + self.linear(f"{name}.dense", update))
