"""Prompts in, likelihoods or words out."""

from collections import OrderedDict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor

from videoloop.embedded.network import IMAGE_SIDE, IMAGE_TOKENS, WIDTH, Network, Past
from videoloop.embedded.tree import Probe, TokenTree
from videoloop.index.layers import inference
from videoloop.media.frames.images import from_jpeg
from videoloop.usage import Spend

_MARKS = ("<|im_start|>", "<fake_token_around_image>", "<global-img>", "<image>", "<end_of_utterance>")
# Each takes 6 MB. This holds a question's frames in every mode of an ablation.
_REMEMBERED_IMAGES = 96

Shown = tuple[bytes, ...]
"""The embeddings of the images that open one prompt."""


class Engine:
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        self.spend = Spend()
        self._network = Network(weights)
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        # A subtitle that spells out a control token stays text.
        self._tokenizer.encode_special_tokens = True
        marks = {mark.content: token for token, mark in self._tokenizer.get_added_tokens_decoder().items()}
        self._start, edge, whole, self._slot, self._end = (marks[mark] for mark in _MARKS)
        self._image = [edge, whole, *[self._slot] * IMAGE_TOKENS, edge]
        self._openings: OrderedDict[Shown, Past] = OrderedDict()

    @inference
    def encode(self, jpeg: bytes) -> bytes:
        """An image's embeddings, as float16."""
        image = from_jpeg(jpeg)
        pixels = np.array(image.resize((IMAGE_SIDE, IMAGE_SIDE), Image.Resampling.LANCZOS))
        self.spend += Spend(images=1)
        return self._network.see(torch.from_numpy(pixels)).half().cpu().numpy().tobytes()

    @inference
    def likelihoods(self, exchanges: Sequence[Probe], batch: Sequence[Shown]) -> list[list[float]]:
        """For each set of equally many images. What the exchanges have in common is read once."""
        tree = TokenTree()
        replies = []
        for exchange in exchanges:
            prompt = self._prompt(exchange.prompt, batch[0]) + self._tokens(exchange.opening)
            reply = self._tokens(f" {exchange.reply}")
            replies.append((tree.add(prompt + reply[:-1])[-len(reply) :], reply))
        states = self._read(tree.tokens, len(batch), self._after(batch), torch.from_numpy(tree.ancestry()))
        needed = sorted({node for nodes, _ in replies for node in nodes})
        row = {node: place for place, node in enumerate(needed)}
        return [
            [predicted[[row[node] for node in nodes], reply].sum().item() for nodes, reply in replies]
            for predicted in self._network.predict(states[:, needed]).cpu()
        ]

    @inference
    def write(self, prompt: str, batch: Sequence[Shown], max_tokens: int) -> list[str]:
        """The likeliest words, token by token, for each set of equally many images."""
        past = self._after(batch)
        states = self._read(self._prompt(prompt, batch[0]), len(batch), past)
        written = torch.empty(len(batch), 0, dtype=torch.long)
        while True:
            latest = self._network.predict(states[:, -1:]).argmax(-1).cpu()
            written = torch.cat([written, latest], 1)
            if written.shape[1] == max_tokens or written.eq(self._end).any(1).all():
                break
            states = self._network.read(self._network.embed(latest), past)
        self.spend += Spend(output_tokens=written.numel())
        return [self._text(row) for row in written.tolist()]

    def leave_gpu(self, error: RuntimeError) -> None:
        self._network.leave_gpu(error)
        self._openings.clear()  # They are on the GPU.

    def _after(self, batch: Sequence[Shown]) -> Past:
        """Images open a prompt and are most of it, so the decoder reads them once for all that follows."""
        if new := [images for images in batch if images not in self._openings]:
            tokens, past = [self._start, *self._tokens("User:"), *self._image * len(new[0])], Past()
            self._network.read(torch.stack([self._embed(tokens, images) for images in new]), past)
            self.spend += Spend(input_tokens=len(new) * len(tokens))
            self._openings |= {images: past.row(place) for place, images in enumerate(new)}
        for images in batch:
            self._openings.move_to_end(images)
        opened = Past.stacked([self._openings[images] for images in batch])
        while sum(map(len, self._openings)) > _REMEMBERED_IMAGES:
            self._openings.popitem(last=False)
        return opened

    def _read(self, tokens: list[int], copies: int, past: Past, ancestry: Tensor | None = None) -> Tensor:
        self.spend += Spend(input_tokens=copies * len(tokens))
        return self._network.read(self._network.embed(torch.tensor([tokens] * copies)), past, ancestry)

    def _prompt(self, text: str, images: Shown) -> list[int]:
        """What follows the images."""
        return [*self._tokens(text if images else f" {text}"), self._end, *self._tokens("\nAssistant:")]

    def _embed(self, tokens: list[int], images: Shown) -> Tensor:
        ids = torch.tensor(tokens)
        embedded = self._network.embed(ids)
        seen = np.frombuffer(bytearray().join(images), np.float16).reshape(-1, WIDTH)
        embedded[ids == self._slot] = torch.from_numpy(seen).to(embedded)
        return embedded

    def _tokens(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return tokens

    def _text(self, tokens: list[int]) -> str:
        if self._end in tokens:
            return str(self._tokenizer.decode(tokens[: tokens.index(self._end)])).strip()
        return str(self._tokenizer.decode(tokens)).strip() + "…"
