"""SigLIP2's two towers, which put images and text in one space."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import SiglipTextModel, SiglipVisionModel

from videoloop.runtime.export import Definition


class Images(Definition):
    coarse, exact = r"layers\.[1-9]", r"layers\.0\.mlp"

    def __init__(self, source: Path) -> None:
        super().__init__()
        self.tower = SiglipVisionModel.from_pretrained(source)

    def example(self) -> dict[str, Tensor]:
        return {"pixels": torch.zeros(224, 224, 3, dtype=torch.uint8)}

    def forward(self, pixels: Tensor) -> Tensor:
        return normalize(self.tower(pixels.permute(2, 0, 1)[None] / 127.5 - 1).pooler_output)[0]


class Texts(Definition):
    def __init__(self, source: Path) -> None:
        super().__init__()
        self.tower = SiglipTextModel.from_pretrained(source)

    def example(self) -> dict[str, Tensor]:
        return {"tokens": torch.zeros(64, dtype=torch.long)}

    def forward(self, tokens: Tensor) -> Tensor:
        return normalize(self.tower(tokens[None]).pooler_output)[0]
