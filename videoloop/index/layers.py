"""A transformer's layers, by the names of their weights.

The models are written on torch alone, since transformers takes seconds to import.
"""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from videoloop.index.int8 import Int8Linear, has_int8
from videoloop.utils.devices import Placement, first_line, give_up_gpu, wanted_device

P = ParamSpec("P")
T = TypeVar("T")

HEAD, PATCH = 64, 16

_SIGLIP_LAYERS = 12
_ROUNDED = re.compile(r"vision_model\.encoder\.layers\.(?!0\.mlp)")
"""The layers that bear 8 bits. An image tower's first block does not, nor does a language model."""


class Layers:
    def __init__(self, weights: Path, *, epsilon: float, head: int = HEAD) -> None:
        self._head, self._epsilon = head, epsilon
        # The file is mapped, so a search never reads the image tower, nor most of a vocabulary.
        self._file: Any = safe_open(weights, framework="pt")
        self._names = set(self._file.keys())  # type: ignore[no-untyped-call]
        placement = torch_placement()
        if placement.problem:
            give_up_gpu("PyTorch", placement.problem)
        self._move(placement.device)

    def leave_gpu(self, error: RuntimeError) -> None:
        """Raises unless the pass that failed can be tried on the CPU."""
        if self.device.type == "cpu":
            raise error
        give_up_gpu("PyTorch", error)
        self._move("cpu")

    def _move(self, device: str) -> None:
        self.device, self.dtype = torch.device(device), precision(device)
        self._weights: dict[str, Tensor] = {}
        self._rounded: dict[str, Int8Linear] = {}
        self._has_onednn = self.device.type == "cpu" and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
        self._has_int8 = self._has_onednn and has_int8()

    def weight(self, name: str) -> Tensor:
        if name not in self._weights:
            self._weights[name] = self._file.get_tensor(name).to(self.device, self.dtype)
        return self._weights[name]

    def embedding(self, name: str, tokens: Tensor) -> Tensor:
        rows: Tensor = self._file.get_tensor(f"{name}.weight")[tokens]
        return rows.to(self.device, self.dtype)

    def linear(self, name: str, state: Tensor) -> Tensor:
        bias = self.weight(f"{name}.bias") if f"{name}.bias" in self._names else None
        if self._has_int8 and _ROUNDED.search(name):
            if name not in self._rounded:
                self._rounded[name] = Int8Linear(self._file.get_tensor(f"{name}.weight"), bias)
            return self._rounded[name](state)
        weight = self.weight(f"{name}.weight").flatten(1)
        if not self._has_onednn:
            return functional.linear(state, weight, bias)
        # Torch's default, MKL, is a fifth slower on AMD's processors.
        product: Tensor = torch.ops.mkldnn._linear_pointwise(state, weight, bias, "none", [], "")
        return product

    def norm(self, name: str, state: Tensor) -> Tensor:
        weight, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return functional.layer_norm(state, weight.shape, weight, bias, self._epsilon)

    def attention(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        split = self.by_head(queries), self.by_head(keys), self.by_head(values)
        if self._has_int8 and self.dtype == torch.bfloat16:
            # Torch's own is no quicker here than in float32. Two heads at a time stay in the cache.
            pairs = zip(*(torch.split(part, 2, 1) for part in split), strict=True)
            attended = torch.cat([(q * self._head**-0.5 @ k.mT).softmax(-1) @ v for q, k, v in pairs], 1)
        else:
            attended = functional.scaled_dot_product_attention(*split)
        return attended.transpose(1, 2).flatten(2)

    def by_head(self, state: Tensor) -> Tensor:
        return torch.unflatten(state, -1, (-1, self._head)).transpose(1, 2)

    def patches(self, tower: str, pixels: Tensor) -> Tensor:
        """From square RGB images to a vector for each patch, by a SigLIP image tower."""
        scaled = (pixels.to(self.device) / 127.5 - 1).to(self.dtype)
        patches = scaled.unfold(1, PATCH, PATCH).unfold(2, PATCH, PATCH).flatten(3).flatten(1, 2)
        state = self.linear(f"{tower}.embeddings.patch_embedding", patches)
        return self.norm(f"{tower}.post_layernorm", self.encoded(tower, state))

    def encoded(self, tower: str, state: Tensor) -> Tensor:
        """Through the layers of either SigLIP tower."""
        state += self.weight(f"{tower}.embeddings.position_embedding.weight")
        for number in range(_SIGLIP_LAYERS):
            layer = f"{tower}.encoder.layers.{number}"
            normal = self.norm(f"{layer}.layer_norm1", state)
            parts = (self.linear(f"{layer}.self_attn.{part}_proj", normal) for part in "qkv")
            state += self.linear(f"{layer}.self_attn.out_proj", self.attention(*parts))
            state += self.mlp(layer, self.norm(f"{layer}.layer_norm2", state))
        return state

    def mlp(self, layer: str, state: Tensor) -> Tensor:
        # SigLIP was trained with the tanh form, which is within 0.0005 of this and four times as slow.
        return self.linear(f"{layer}.mlp.fc2", torch.ops.aten.gelu_(self.linear(f"{layer}.mlp.fc1", state)))


class _Movable(Protocol):
    def leave_gpu(self, error: RuntimeError) -> None: ...


Model = TypeVar("Model", bound=_Movable)


def inference(method: Callable[Concatenate[Model, P], T]) -> Callable[Concatenate[Model, P], T]:
    """Marks a whole pass of a model. One that fails on a GPU, which can fill up at any time, is run again."""
    run = torch.inference_mode()(method)

    @functools.wraps(method)
    def anywhere(model: Model, /, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return run(model, *args, **kwargs)
        except RuntimeError as error:
            model.leave_gpu(error)
        return run(model, *args, **kwargs)

    return anywhere


def torch_placement() -> Placement:
    wanted = wanted_device()
    present = {"cuda": torch.cuda, "mps": torch.backends.mps}
    device = next(
        (name for name in present if wanted in ("auto", name) and present[name].is_available()), None
    )
    if device is None:
        return Placement(
            "cpu", f"PyTorch {torch.__version__} finds no such GPU" if wanted in present else None
        )
    try:
        # A GPU counts as available even when it is full, or too old for this build.
        square = torch.ones(2, 2, device=device)
        (square @ square).cpu()
    except RuntimeError as error:
        return Placement("cpu", first_line(error))
    return Placement(device)


def precision(device: str) -> torch.dtype:
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        features = torch.cpu.get_capabilities()
        native = device == "cpu" and any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return torch.bfloat16 if native else torch.float32
