"""SmolVLM2's forward pass: a SigLIP image tower that feeds a Llama decoder."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from videoloop.index.layers import HEAD, PATCH, Layers

IMAGE_SIDE = 512
IMAGE_TOKENS = 64
WIDTH = 960

_MERGED = 4
_TEXT_LAYERS = 32
_ROPE_BASE = 100_000


@dataclass
class Past:
    """Each layer's keys and values for the tokens read so far."""

    layers: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    @property
    def length(self) -> int:
        return self.layers[0][0].shape[2] if self.layers else 0

    def extend(self, layer: int, keys: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
        if earlier := self.layers.get(layer):
            keys, values = torch.cat([earlier[0], keys], 2), torch.cat([earlier[1], values], 2)
        self.layers[layer] = keys, values
        return keys, values

    def row(self, place: int) -> "Past":
        """One sequence of a batch, copied so that it does not keep the others alive."""
        return Past({layer: (k[[place]], v[[place]]) for layer, (k, v) in self.layers.items()})

    @staticmethod
    def stacked(rows: Sequence["Past"]) -> "Past":
        def joined(layer: int, part: int) -> Tensor:
            return torch.cat([row.layers[layer][part] for row in rows])

        return Past({layer: (joined(layer, 0), joined(layer, 1)) for layer in rows[0].layers})


class Network(Layers):
    def __init__(self, weights: Path) -> None:
        super().__init__(weights, epsilon=1e-6)

    def see(self, pixels: Tensor) -> Tensor:
        """From RGB bytes, IMAGE_SIDE square, to IMAGE_TOKENS embeddings."""
        side = IMAGE_SIDE // PATCH // _MERGED
        blocks = (
            self.patches("model.vision_model", pixels[None]).view(side, _MERGED, side, -1).transpose(1, 2)
        )
        return self.linear("model.connector.modality_projection.proj", blocks.reshape(IMAGE_TOKENS, -1))

    def embed(self, tokens: Tensor) -> Tensor:
        return self.embedding("model.text_model.embed_tokens", tokens)

    def read(self, state: Tensor, past: Past, ancestry: Tensor | None = None) -> Tensor:
        """The final state of each token, which is added to `past`.

        Token i follows all of `past` and each token j where `ancestry[i, j]`: by default, those up to itself.
        """
        if ancestry is None:
            ancestry = torch.ones(state.shape[1], state.shape[1], dtype=torch.bool).tril()
        visible = functional.pad(ancestry, (past.length, 0), value=True)
        angles = (visible.sum(1, keepdim=True) - 1) * _ROPE_BASE ** (-torch.arange(0, HEAD, 2) / HEAD)
        cos = torch.cat([angles.cos(), angles.cos()], -1).to(state)
        sin = torch.cat([-angles.sin(), angles.sin()], -1).to(state)
        mask = torch.where(visible, 0, -torch.inf).to(state)
        for number in range(_TEXT_LAYERS):
            layer = f"model.text_model.layers.{number}"
            queries, keys, values = self._heads(layer, self._rms_norm(f"{layer}.input_layernorm", state))
            queries, keys = (part * cos + part.roll(HEAD // 2, -1) * sin for part in (queries, keys))
            attended = functional.scaled_dot_product_attention(
                queries, *past.extend(number, keys, values), attn_mask=mask, enable_gqa=True
            )
            state = state + self.linear(f"{layer}.self_attn.o_proj", attended.transpose(1, 2).flatten(2))
            normal = self._rms_norm(f"{layer}.post_attention_layernorm", state)
            gate = functional.silu(self.linear(f"{layer}.mlp.gate_proj", normal))
            state += self.linear(f"{layer}.mlp.down_proj", gate * self.linear(f"{layer}.mlp.up_proj", normal))
        return self._rms_norm("model.text_model.norm", state)

    def predict(self, state: Tensor) -> Tensor:
        """Log probabilities of the next token."""
        return self.linear("lm_head", state).float().log_softmax(-1)

    def _heads(self, layer: str, state: Tensor) -> list[Tensor]:
        return [self.by_head(self.linear(f"{layer}.self_attn.{part}_proj", state)) for part in "qkv"]

    def _rms_norm(self, name: str, state: Tensor) -> Tensor:
        return functional.rms_norm(state, [WIDTH], self.weight(f"{name}.weight"), eps=1e-5)
