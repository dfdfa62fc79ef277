"""SmolVLM2: an image tower that feeds a Llama decoder."""

from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor
from transformers import AutoModelForImageTextToText, DynamicCache

from videoloop.runtime.export import Definition


class Tower(Definition):
    coarse, exact = r"layers\.[1-9]", r"layers\.0\.mlp"

    def __init__(self, source: Path) -> None:
        super().__init__()
        model = AutoModelForImageTextToText.from_pretrained(source, dtype=torch.float32).model
        self.tower, self.connector = model.vision_model, model.connector

    def example(self) -> dict[str, Tensor]:
        return {"pixels": torch.zeros(512, 512, 3, dtype=torch.uint8)}

    def forward(self, pixels: Tensor) -> Any:
        # The tower's own `forward` places the patches of padded images, which cannot be exported.
        embeddings = self.tower.embeddings
        patches = embeddings.patch_embedding(pixels.permute(2, 0, 1)[None] / 127.5 - 1).flatten(2).mT
        state = self.tower.encoder(patches + embeddings.position_embedding.weight).last_hidden_state
        return self.connector(self.tower.post_layernorm(state))[0]


class Decoder(Definition):
    exact = (
        ""  # All of it: 8 bits move its log odds by about 0.3, and answers are stated by thresholds on them.
    )
    dynamic: ClassVar = {
        "tokens": {0: "new"},
        "images": {0: "new"},
        "visible": {0: "new", 1: "all"},
        "past": {4: "old"},
        "wanted": {0: "wanted"},
    }

    def __init__(self, source: Path) -> None:
        super().__init__()
        whole = AutoModelForImageTextToText.from_pretrained(source, dtype=torch.float32)
        self.model, self.head, self.slot = whole.model.text_model, whole.lm_head, whole.config.image_token_id

    def example(self) -> dict[str, Tensor]:
        config = self.model.config
        return {
            "tokens": torch.zeros(3, dtype=torch.long),
            "images": torch.zeros(3, config.hidden_size),
            "visible": torch.ones(3, 7, dtype=torch.bool),
            "past": torch.zeros(
                config.num_hidden_layers, 2, 1, config.num_key_value_heads, 4, config.head_dim
            ),
            "wanted": torch.arange(2),
        }

    def forward(
        self, tokens: Tensor, images: Tensor, visible: Tensor, past: Tensor, wanted: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The log probabilities of what follows each `wanted` token, and the new tokens' keys and values.

        `images` stands in for the tokens that are slots. Each token follows those that are `visible` to it.
        """
        state = torch.where((tokens == self.slot)[:, None], images, self.model.embed_tokens(tokens))
        cache = DynamicCache([(layer[0], layer[1]) for layer in past])
        state = self.model(
            inputs_embeds=state[None],
            attention_mask=torch.where(visible, 0, -torch.inf)[None, None],
            position_ids=visible.sum(1)[None] - 1,
            past_key_values=cache,
        ).last_hidden_state
        old = past.shape[4]
        added = [torch.stack([layer.keys[:, :, old:], layer.values[:, :, old:]]) for layer in cache.layers]
        return self.head(state[0, wanted]).log_softmax(-1), torch.stack(added)
