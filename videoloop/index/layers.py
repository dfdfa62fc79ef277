"""A transformer's layers, by the names of their weights.

The encoders are written on torch alone: transformers takes seconds to import, and cannot merge tokens.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional


class Layers:
    def __init__(self, weights: Path, *, heads: int, epsilon: float) -> None:
        self.device, self.dtype = hardware()
        self._heads, self._epsilon = heads, epsilon
        # The file is mapped, so a search never reads the image tower, nor most of a vocabulary.
        self._file: Any = safe_open(weights, framework="pt")
        self._weights: dict[str, Tensor] = {}
        self._has_onednn = self.device.type == "cpu" and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]

    def weight(self, name: str) -> Tensor:
        if name not in self._weights:
            self._weights[name] = self._file.get_tensor(name).to(self.device, self.dtype)
        return self._weights[name]

    def embedding(self, name: str, tokens: Tensor) -> Tensor:
        rows: Tensor = self._file.get_tensor(f"{name}.weight")[tokens]
        return rows.to(self.device, self.dtype)

    def linear(self, name: str, state: Tensor) -> Tensor:
        weight, bias = self.weight(f"{name}.weight").flatten(1), self.weight(f"{name}.bias")
        if not self._has_onednn:
            return functional.linear(state, weight, bias)
        # Torch's default, MKL, is a fifth slower on AMD's processors.
        product: Tensor = torch.ops.mkldnn._linear_pointwise(state, weight, bias, "none", [], "")
        return product

    def norm(self, name: str, state: Tensor) -> Tensor:
        weight, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return functional.layer_norm(state, weight.shape, weight, bias, self._epsilon)

    def attention(self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None) -> Tensor:
        split = self.by_head(queries), self.by_head(keys), self.by_head(values)
        return functional.scaled_dot_product_attention(*split, bias).transpose(1, 2).flatten(2)

    def by_head(self, state: Tensor) -> Tensor:
        return torch.unflatten(state, -1, (self._heads, -1)).transpose(1, 2)


def hardware() -> tuple[torch.device, torch.dtype]:
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if native else torch.float32
    if torch.backends.mps.is_available():
        return torch.device("mps"), torch.float32
    features = torch.cpu.get_capabilities()
    native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return torch.device("cpu"), torch.bfloat16 if native else torch.float32
