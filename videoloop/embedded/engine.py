"""SmolVLM2: prompts in, likelihoods or words out."""

from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from videoloop.embedded.text_models import read_tokenizer
from videoloop.embedded.tree import Probe, TokenTree
from videoloop.media.frames.images import from_jpeg
from videoloop.runtime.networks import Arrays, Network
from videoloop.runtime.weights import Weights
from videoloop.usage import Spend
from videoloop.utils.progress import Progress

SMOLVLM = Weights(
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
    "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    2030,
    otherwise="set a key to use a hosted model",
)
_TOWER = Network("smolvlm2-tower-v2", SMOLVLM, "smolvlm:Tower", uses_gpu=True)
_DECODER = Network("smolvlm2-decoder-v2", SMOLVLM, "smolvlm:Decoder", uses_gpu=True)

_IMAGE_SIDE, _IMAGE_TOKENS, _WIDTH, _CONTEXT = 512, 64, 960, 8192
_MARKS = ("<|im_start|>", "<fake_token_around_image>", "<global-img>", "<image>", "<end_of_utterance>")
# Each takes 6 MB. This holds a question's frames in every mode of an ablation.
_REMEMBERED_IMAGES = 96

Shown = tuple[bytes, ...]
"""The embeddings of the images that open one prompt."""
Past = NDArray[np.float32]
"""What the decoder keeps of one sequence's tokens: by layer, key or value, sequence, head and token."""

_NOTHING: Past = np.zeros((32, 2, 1, 5, 0, 64), np.float32)
_TOKEN = 4
_openings: OrderedDict[Shown, Past] = OrderedDict()


class Engine:
    def __init__(self, progress: Progress) -> None:
        self.spend = Spend()
        self._tower, self._decoder = _TOWER.open(progress), _DECODER.open(progress)
        self._tokenizer = read_tokenizer(self._decoder.folder, _CONTEXT)
        self._start, edge, whole, self._slot, self._end = (
            self._tokenizer.token_to_id(m) or 0 for m in _MARKS
        )
        self._image = [edge, whole, *[self._slot] * _IMAGE_TOKENS, edge]

    def encode(self, jpeg: bytes) -> bytes:
        """An image's embeddings, as float16."""
        square = from_jpeg(jpeg).resize((_IMAGE_SIDE, _IMAGE_SIDE), Image.Resampling.LANCZOS)
        self.spend += Spend(images=1)
        return self._tower(pixels=np.asarray(square))[0].astype(np.float16).tobytes()

    def likelihoods(self, exchanges: Sequence[Probe], images: Shown) -> list[float]:
        """What the exchanges have in common is read once."""
        tree = TokenTree()
        replies = []
        for exchange in exchanges:
            prompt = self._prompt(exchange.prompt, images) + self._tokens(exchange.opening)
            reply = self._tokens(f" {exchange.reply}")
            replies.append((tree.add(prompt + reply[:-1])[-len(reply) :], reply))
        needed = sorted({node for nodes, _ in replies for node in nodes})
        self.spend += Spend(input_tokens=len(tree.tokens))
        predicted, _ = self._read(tree.tokens, self._after(images), tree.ancestry(), needed)
        return [float(predicted[np.searchsorted(needed, nodes), reply].sum()) for nodes, reply in replies]

    def write(self, prompt: str, images: Shown, max_tokens: int) -> str:
        """The likeliest words, token by token."""
        past, unread = self._after(images), self._prompt(prompt, images)
        self.spend += Spend(input_tokens=len(unread))
        written: list[int] = []
        while len(written) < max_tokens and self._end not in written:
            predicted, added = self._read(unread, past)
            past, unread = np.concatenate([past, added], _TOKEN), [int(predicted.argmax())]
            written += unread
        self.spend += Spend(output_tokens=len(written))
        return self._text(written)

    def _after(self, images: Shown) -> Past:
        """Images open a prompt and are most of it, so the decoder reads them once for all that follows."""
        if images not in _openings:
            tokens = [self._start, *self._tokens("User:"), *self._image * len(images)]
            _, _openings[images] = self._read(tokens, _NOTHING, images=images)
            self.spend += Spend(input_tokens=len(tokens))
        _openings.move_to_end(images)
        opened = _openings[images]
        while sum(map(len, _openings)) > _REMEMBERED_IMAGES:
            _openings.popitem(last=False)
        return opened

    def _read(
        self,
        tokens: list[int],
        past: Past,
        ancestry: NDArray[np.bool_] | None = None,
        wanted: Sequence[int] = (),
        images: Shown = (),
    ) -> Arrays:
        """Token i follows `past` and each j where `ancestry[i, j]`: by default, those up to itself."""
        seen = np.zeros((len(tokens), _WIDTH), np.float32)
        seen[np.equal(tokens, self._slot)] = np.frombuffer(b"".join(images), np.float16).reshape(-1, _WIDTH)
        visible = np.tri(len(tokens), dtype=np.bool_) if ancestry is None else ancestry
        return self._decoder(
            tokens=np.array(tokens),
            images=seen,
            visible=np.pad(visible, [(0, 0), (past.shape[_TOKEN], 0)], constant_values=True),
            past=past,
            wanted=np.array(wanted or [len(tokens) - 1]),
        )

    def _prompt(self, text: str, images: Shown) -> list[int]:
        """What follows the images."""
        return [*self._tokens(text if images else f" {text}"), self._end, *self._tokens("\nAssistant:")]

    def _tokens(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return tokens

    def _text(self, tokens: list[int]) -> str:
        if self._end in tokens:
            return str(self._tokenizer.decode(tokens[: tokens.index(self._end)])).strip()
        return str(self._tokenizer.decode(tokens)).strip() + "…"
