"""SigLIP2's two towers, which put images and text in one space."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from videoloop.index.layers import Layers

MERGED_PER_LAYER = 14
"""Of an image's 196 tokens. It halves the work, and changes the vectors: see `encoders.PICTURES`."""

_SIDE, _PATCH, _LAYERS, _TEXT_TOKENS = 224, 16, 12, 64
_BATCH = 8


class Siglip(Layers):
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        super().__init__(weights, heads=12, epsilon=1e-6)
        self._tokenizer_file = tokenizer
        self._tokenizer: Tokenizer | None = None

    @torch.inference_mode()
    def images(self, jpegs: Sequence[bytes]) -> NDArray[np.float32]:
        batches = (jpegs[first : first + _BATCH] for first in range(0, len(jpegs), _BATCH))
        vectors = [self._see(torch.from_numpy(np.stack(list(map(_pixels, batch))))) for batch in batches]
        return functional.normalize(torch.cat(vectors).float()).cpu().numpy()

    @torch.inference_mode()
    def texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        state = self.embedding("text_model.embeddings.token_embedding", self._tokens(texts))
        state += self.weight("text_model.embeddings.position_embedding.weight")
        for number in range(_LAYERS):
            layer = f"text_model.encoder.layers.{number}"
            self._attend(layer, state, None)
            state += self._mlp(layer, self.norm(f"{layer}.layer_norm2", state))
        vectors = self.linear("text_model.head", self.norm("text_model.final_layer_norm", state[:, -1]))
        return functional.normalize(vectors.float()).cpu().numpy()

    def _tokens(self, texts: Sequence[str]) -> Tensor:
        if self._tokenizer is None:  # It takes a second to load, and indexing never needs it.
            self._tokenizer = Tokenizer.from_file(str(self._tokenizer_file))
            self._tokenizer.encode_special_tokens = True
            self._tokenizer.enable_truncation(_TEXT_TOKENS)
            self._tokenizer.enable_padding(length=_TEXT_TOKENS)
        # The model was trained on lower case.
        return torch.tensor([self._tokenizer.encode(text.lower()).ids for text in texts])

    def _see(self, pixels: Tensor) -> Tensor:
        scaled = (pixels.to(self.device) / 127.5 - 1).to(self.dtype)
        patches = scaled.unfold(1, _PATCH, _PATCH).unfold(2, _PATCH, _PATCH).flatten(3).flatten(1, 2)
        state = self.linear("vision_model.embeddings.patch_embedding", patches)
        state += self.weight("vision_model.embeddings.position_embedding.weight")
        sizes = torch.ones_like(state[..., :1])
        for number in range(_LAYERS):
            layer = f"vision_model.encoder.layers.{number}"
            keys = self._attend(layer, state, sizes.log().mT[:, None])
            state, sizes = _merge(state, sizes, self.by_head(keys).mean(1), MERGED_PER_LAYER)
            state += self._mlp(layer, self.norm(f"{layer}.layer_norm2", state))
        return self._pool("vision_model.head", self.norm("vision_model.post_layernorm", state), sizes)

    def _attend(self, layer: str, state: Tensor, bias: Tensor | None) -> Tensor:
        """Adds self-attention to `state`, and returns the keys."""
        normal = self.norm(f"{layer}.layer_norm1", state)
        queries, keys, values = (self.linear(f"{layer}.self_attn.{part}_proj", normal) for part in "qkv")
        state += self.linear(f"{layer}.self_attn.out_proj", self.attention(queries, keys, values, bias))
        return keys

    def _pool(self, head: str, state: Tensor, sizes: Tensor) -> Tensor:
        inputs = self.weight(f"{head}.probe").expand(len(state), -1, -1), state, state
        weights, biases = (self.weight(f"{head}.attention.in_proj_{n}").chunk(3) for n in ("weight", "bias"))
        queries, keys, values = map(functional.linear, inputs, weights, biases)
        attended = self.attention(queries, keys, values, sizes.log().mT[:, None])
        pooled = self.linear(f"{head}.attention.out_proj", attended)[:, 0]
        return pooled + self._mlp(head, self.norm(f"{head}.layernorm", pooled))

    def _mlp(self, layer: str, state: Tensor) -> Tensor:
        wide = self.linear(f"{layer}.mlp.fc1", state)
        return self.linear(f"{layer}.mlp.fc2", torch.ops.aten.gelu_(wide, approximate="tanh"))


def _pixels(jpeg: bytes) -> NDArray[np.uint8]:
    image = Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB")
    return np.asarray(image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))


def _merge(state: Tensor, sizes: Tensor, keys: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Token merging (Bolya et al., 2023): the `count` even tokens most like an odd one are averaged into it.

    `sizes` counts the patches behind each token, which weigh in the average and in later attention.
    """
    keys = functional.normalize(keys, dim=-1)
    likeness, partners = (keys[:, ::2] @ keys[:, 1::2].mT).max(-1)
    order = likeness.argsort(descending=True)
    sums = torch.cat([state * sizes, sizes], -1)
    even = sums[:, ::2].gather(1, order[..., None].expand(-1, -1, sums.shape[-1]))
    targets = partners.gather(1, order[:, :count])[..., None].expand(-1, -1, sums.shape[-1])
    sums = torch.cat([even[:, count:], sums[:, 1::2].scatter_add(1, targets, even[:, :count])], 1)
    return sums[..., :-1] / sums[..., -1:], sums[..., -1:]
