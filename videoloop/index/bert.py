"""BERT's forward pass, and a multilingual MiniLM whose vectors are close for texts that mean the same."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from videoloop.index.layers import Layers, inference


class Bert(Layers):
    def read(self, tokens: Sequence[int], layers: int, prefix: str = "", first_position: int = 0) -> Tensor:
        """The final state of each token."""
        embeddings = f"{prefix}embeddings"
        state = self.embedding(f"{embeddings}.word_embeddings", torch.tensor([tokens]))
        state += self.weight(f"{embeddings}.token_type_embeddings.weight")[0]
        state += self.weight(f"{embeddings}.position_embeddings.weight")[first_position:][: len(tokens)]
        state = self.norm(f"{embeddings}.LayerNorm", state)
        for number in range(layers):
            layer = f"{prefix}encoder.layer.{number}"
            parts = (self.linear(f"{layer}.attention.self.{n}", state) for n in ("query", "key", "value"))
            state = self._add(f"{layer}.attention.output", self.attention(*parts), state)
            wide = functional.gelu(self.linear(f"{layer}.intermediate.dense", state))
            state = self._add(f"{layer}.output", wide, state)
        return state[0]

    def _add(self, name: str, update: Tensor, state: Tensor) -> Tensor:
        return self.norm(f"{name}.LayerNorm", state + self.linear(f"{name}.dense", update))


def read_tokenizer(path: Path, most_tokens: int) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.encode_special_tokens = True  # So that "<s>" in a transcript is text.
    tokenizer.enable_truncation(most_tokens)
    tokenizer.no_padding()
    return tokenizer


class MiniLM(Bert):
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        super().__init__(weights, epsilon=1e-12, head=32)
        self._tokenizer = read_tokenizer(tokenizer, 256)

    @inference
    def texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One at a time, since padding costs a CPU more than batches save."""
        means = [self.read(self._tokenizer.encode(text).ids, layers=12).mean(0) for text in texts]
        return functional.normalize(torch.stack(means).float()).cpu().numpy()
