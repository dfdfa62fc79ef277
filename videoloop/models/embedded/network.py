"""SmolVLM2's forward pass: a SigLIP encoder that feeds a Llama decoder.

Written on torch alone because importing and loading through transformers adds seconds to every question.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from videoloop.index.layers import hardware

IMAGE_SIDE = 512
IMAGE_TOKENS = 64
WIDTH = 960

_PATCH = 16
_MERGED = 4
_HEAD = 64
_VISION_LAYERS = 12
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


class Network:
    def __init__(self, weights: Path) -> None:
        self.device, self.dtype = hardware()
        with safe_open(weights, framework="pt") as file:
            names = file.keys()
            self._weights: dict[str, Tensor] = {
                name.removeprefix("model."): file.get_tensor(name).to(self.device, self.dtype)
                for name in names
            }

    def see(self, pixels: Tensor) -> Tensor:
        """From RGB bytes, IMAGE_SIDE square, to IMAGE_TOKENS embeddings."""
        side = IMAGE_SIDE // _PATCH
        scaled = (pixels.to(self.device) / 127.5 - 1).to(self.dtype)
        patches = scaled.view(side, _PATCH, side, _PATCH, 3).permute(0, 2, 4, 1, 3).reshape(1, side**2, -1)
        state = self._linear("vision_model.embeddings.patch_embedding", patches)
        state += self._weights["vision_model.embeddings.position_embedding.weight"]
        for number in range(_VISION_LAYERS):
            layer = f"vision_model.encoder.layers.{number}"
            heads = self._heads(layer, self._layer_norm(f"{layer}.layer_norm1", state))
            attended = functional.scaled_dot_product_attention(*heads)
            state += self._linear(f"{layer}.self_attn.out_proj", attended.transpose(1, 2).flatten(2))
            wide = self._linear(f"{layer}.mlp.fc1", self._layer_norm(f"{layer}.layer_norm2", state))
            state += self._linear(f"{layer}.mlp.fc2", torch.ops.aten.gelu_(wide, approximate="tanh"))
        state = self._layer_norm("vision_model.post_layernorm", state)
        blocks = state.view(side // _MERGED, _MERGED, side // _MERGED, -1).transpose(1, 2)
        return self._linear("connector.modality_projection.proj", blocks.reshape(IMAGE_TOKENS, -1))

    def embed(self, tokens: Tensor) -> Tensor:
        return self._weights["text_model.embed_tokens.weight"][tokens.to(self.device)]

    def read(self, state: Tensor, past: Past, ancestry: Tensor | None = None) -> Tensor:
        """The final state of each token, which is added to `past`.

        Token i follows all of `past` and each token j where `ancestry[i, j]`: by default, those up to itself.
        """
        if ancestry is None:
            ancestry = torch.ones(state.shape[1], state.shape[1], dtype=torch.bool).tril()
        visible = functional.pad(ancestry, (past.length, 0), value=True)
        angles = (visible.sum(1, keepdim=True) - 1) * _ROPE_BASE ** (-torch.arange(0, _HEAD, 2) / _HEAD)
        cos = torch.cat([angles.cos(), angles.cos()], -1).to(state)
        sin = torch.cat([-angles.sin(), angles.sin()], -1).to(state)
        mask = torch.where(visible, 0, -torch.inf).to(state)
        for number in range(_TEXT_LAYERS):
            layer = f"text_model.layers.{number}"
            queries, keys, values = self._heads(layer, self._rms_norm(f"{layer}.input_layernorm", state))
            queries, keys = (part * cos + part.roll(_HEAD // 2, -1) * sin for part in (queries, keys))
            attended = functional.scaled_dot_product_attention(
                queries, *past.extend(number, keys, values), attn_mask=mask, enable_gqa=True
            )
            state = state + self._linear(f"{layer}.self_attn.o_proj", attended.transpose(1, 2).flatten(2))
            normal = self._rms_norm(f"{layer}.post_attention_layernorm", state)
            gate = functional.silu(self._linear(f"{layer}.mlp.gate_proj", normal))
            state += self._linear(
                f"{layer}.mlp.down_proj", gate * self._linear(f"{layer}.mlp.up_proj", normal)
            )
        return self._rms_norm("text_model.norm", state)

    def predict(self, state: Tensor) -> Tensor:
        """Log probabilities of the next token."""
        return self._linear("lm_head", state).float().log_softmax(-1)

    def _heads(self, layer: str, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        queries, keys, values = (
            self._linear(f"{layer}.self_attn.{part}_proj", state)
            .view(*state.shape[:2], -1, _HEAD)
            .transpose(1, 2)
            for part in "qkv"
        )
        return queries, keys, values

    def _linear(self, name: str, state: Tensor) -> Tensor:
        weight = self._weights[f"{name}.weight"].flatten(1)
        return functional.linear(state, weight, self._weights.get(f"{name}.bias"))

    def _layer_norm(self, name: str, state: Tensor) -> Tensor:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return functional.layer_norm(state, weight.shape, weight, bias, eps=1e-6)

    def _rms_norm(self, name: str, state: Tensor) -> Tensor:
        return functional.rms_norm(state, [WIDTH], self._weights[f"{name}.weight"], eps=1e-5)
