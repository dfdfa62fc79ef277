"""Prompts in, likelihoods or words out."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor

from videoloop.models.embedded.network import IMAGE_SIDE, IMAGE_TOKENS, WIDTH, Network, Past
from videoloop.models.embedded.reader import Exchange
from videoloop.models.embedded.tree import TokenTree
from videoloop.usage import Spend

_MARKS = ("<|im_start|>", "<fake_token_around_image>", "<global-img>", "<image>", "<end_of_utterance>")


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

    @torch.inference_mode()
    def encode(self, jpeg: bytes) -> bytes:
        """An image's embeddings, as float16."""
        image = Image.open(io.BytesIO(jpeg), formats=["JPEG"]).convert("RGB")
        pixels = np.array(image.resize((IMAGE_SIDE, IMAGE_SIDE), Image.Resampling.LANCZOS))
        self.spend += Spend(images=1)
        return self._network.see(torch.from_numpy(pixels)).half().cpu().numpy().tobytes()

    @torch.inference_mode()
    def likelihoods(self, exchanges: Sequence[Exchange], images: Sequence[bytes]) -> list[float]:
        """All in one pass, in which what the exchanges have in common is read once."""
        tree = TokenTree()
        replies = []
        for exchange in exchanges:
            prompt = self._prompt(exchange.prompt, len(images)) + self._tokens(exchange.opening)
            reply = self._tokens(f" {exchange.reply}")
            replies.append((tree.add(prompt + reply[:-1])[-len(reply) :], reply))
        embedded = self._embed(tree.tokens, images)[None]
        visible = torch.from_numpy(tree.ancestry())
        states = self._network.read(embedded, torch.tensor(tree.depths), visible, Past())[0]
        needed = sorted({node for nodes, _ in replies for node in nodes})
        predicted = self._network.predict(states[needed]).cpu()
        row = {node: place for place, node in enumerate(needed)}
        self.spend += Spend(input_tokens=len(tree.tokens))
        return [predicted[[row[node] for node in nodes], reply].sum().item() for nodes, reply in replies]

    @torch.inference_mode()
    def write(self, prompt: str, batch: Sequence[Sequence[bytes]], max_tokens: int) -> list[str]:
        """The likeliest words, token by token, for each set of equally many images."""
        tokens, past = self._prompt(prompt, len(batch[0])), Past()
        embedded = torch.stack([self._embed(tokens, images) for images in batch])
        causal = torch.ones(len(tokens), len(tokens), dtype=torch.bool).tril()
        states = self._network.read(embedded, torch.arange(len(tokens)), causal, past)
        written = torch.empty(len(batch), 0, dtype=torch.long)
        while True:
            latest = self._network.predict(states[:, -1:]).argmax(-1).cpu()
            written = torch.cat([written, latest], 1)
            if written.shape[1] == max_tokens or written.eq(self._end).any(1).all():
                break
            position = torch.tensor([len(tokens) + written.shape[1] - 1])
            states = self._network.read(self._network.embed(latest), position, None, past)
        self.spend += Spend(input_tokens=len(batch) * len(tokens), output_tokens=written.numel())
        return [self._text(row) for row in written.tolist()]

    def _prompt(self, text: str, images: int) -> list[int]:
        asked = self._image * images + self._tokens(text if images else f" {text}")
        return [self._start, *self._tokens("User:"), *asked, self._end, *self._tokens("\nAssistant:")]

    def _embed(self, tokens: list[int], images: Sequence[bytes]) -> Tensor:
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
