"""The models of text alone. Each takes one text, since padding costs a CPU more than batches save."""

from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoModelForSequenceClassification

from videoloop.runtime.export import Definition


class _Text(Definition):
    kind: ClassVar[Any]
    dynamic: ClassVar = {"tokens": {0: "length"}}

    def __init__(self, source: Path) -> None:
        super().__init__()
        self.model = self.kind.from_pretrained(source)

    def example(self) -> dict[str, Tensor]:
        return {"tokens": torch.arange(8)}


class Meaning(_Text):
    kind = AutoModel

    def forward(self, tokens: Tensor) -> Tensor:
        return normalize(self.model(tokens[None]).last_hidden_state.mean(1))[0]


class Relevance(_Text):
    kind = AutoModelForSequenceClassification

    def forward(self, tokens: Tensor) -> Any:
        return self.model(tokens[None]).logits[0, 0]


class Spans(_Text):
    kind = AutoModelForQuestionAnswering

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        found = self.model(tokens[None])
        return found.start_logits[0], found.end_logits[0]


class Translator(Definition):
    """For CTranslate2, which has a decoding loop of its own."""

    def __init__(self, source: Path) -> None:
        super().__init__()
        self.source = source

    def export(self, into: Path) -> None:
        from ctranslate2.converters import TransformersConverter

        TransformersConverter(str(self.source)).convert(str(into / "model"), quantization="int8")
