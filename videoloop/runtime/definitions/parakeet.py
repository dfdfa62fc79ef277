"""Parakeet: an encoder of sound, and a decoder that writes a token at a time."""

from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers import ParakeetForTDT

from videoloop.runtime.export import Definition


class _Pointwise(nn.Module):
    """A convolution of width 1 as the linear layer that it is, since only those are rounded to 8 bits."""

    def __init__(self, convolution: nn.Conv1d) -> None:
        super().__init__()
        self.linear = nn.Linear(convolution.in_channels, convolution.out_channels, bias=False, device="meta")
        self.linear.weight = nn.Parameter(convolution.weight[:, :, 0])

    def forward(self, state: Tensor) -> Any:
        return self.linear(state.mT).mT


class Encoder(Definition):
    dynamic: ClassVar = {"bands": {0: "frames"}}
    coarse = r"encoder\.layers"

    def __init__(self, source: Path) -> None:
        super().__init__()
        whole = ParakeetForTDT.from_pretrained(source, attn_implementation="eager")
        self.encoder, self.projector = whole.encoder, whole.encoder_projector
        for name, layer in list(self.named_modules()):
            if "pointwise" in name:
                self.set_submodule(name, _Pointwise(layer))

    def example(self) -> dict[str, Tensor]:
        return {"bands": torch.zeros(100, self.encoder.config.num_mel_bins)}

    def forward(self, bands: Tensor) -> Any:
        return self.projector(self.encoder(bands[None]).last_hidden_state)[0]


class Decoder(Definition):
    def __init__(self, source: Path) -> None:
        super().__init__()
        whole = ParakeetForTDT.from_pretrained(source)
        self.decoder, self.joint = whole.decoder, whole.joint

    def example(self) -> dict[str, Tensor]:
        layers, size = self.decoder.lstm.num_layers, self.decoder.lstm.hidden_size
        return {
            "step": torch.zeros(size),
            "token": torch.tensor([0]),
            "state": torch.zeros(2, layers, 1, size),
        }

    def forward(self, step: Tensor, token: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The scores of what follows `token` at this step of sound, and the state after `token`."""
        said, after = self.decoder.lstm(self.decoder.embedding(token)[None], (state[0], state[1]))
        return self.joint(self.decoder.decoder_projector(said[0]), step)[0], torch.stack(after)
