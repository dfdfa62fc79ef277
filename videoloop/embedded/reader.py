"""The weights as a role uses them: fetched once, loaded once, metered, and never asked to repeat work."""

import functools
import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import numpy as np

from videoloop.embedded.engine import SMOLVLM, Engine, Shown
from videoloop.embedded.text_models import FLAN, MMARCO, TINYROBERTA, Extractor, Ranker, Writer
from videoloop.embedded.tree import Probe
from videoloop.errors import VideoLoopError
from videoloop.index import encoders
from videoloop.index.encoders import Encoder, Vectors
from videoloop.media.video.cache import Cache
from videoloop.models.calls import Keep, ModelCall, ShownImage
from videoloop.usage import Spend
from videoloop.utils.progress import Progress

T = TypeVar("T")

REPLY_TOKENS = 12
ROW_MARK = " / "
_NEEDS_LOCAL = (
    "The embedded model needs PyTorch and other packages. Install VideoLoop with its `local` extra, "
    "or set GOOGLE_API_KEY or OPENAI_API_KEY to use a hosted model."
)

Jpegs = Sequence[bytes]


class Reading(NamedTuple):
    text: str
    score: float
    """An extractor's margin over "no answer", or the log probability of written words."""


WEIGHTS = MMARCO, TINYROBERTA, FLAN, SMOLVLM
VISION = Encoder("smolvlm2", Engine, SMOLVLM)
RANKER = Encoder("mmarco", Ranker, MMARCO)
EXTRACTOR = Encoder("tinyroberta-margin", Extractor, TINYROBERTA)
WRITER = Encoder("flan-t5", Writer, FLAN)


class Reader:
    def __init__(
        self, report: Callable[[Spend], None], cache: Cache, progress: Progress, keep: Keep | None = None
    ) -> None:
        self._keep = keep
        self._report = report
        self._cache = cache
        self._progress = progress

    def likelihoods(self, exchanges: Sequence[Probe], batch: Sequence[Jpegs]) -> list[list[float]]:
        """For each set of images, the log probability of each reply after them."""
        scores = [
            self._once(
                exchanges, jpegs, "json", lambda engine, seen: json.dumps(engine.likelihoods(exchanges, seen))
            )
            for jpegs in batch
        ]
        self._record(
            [" | ".join(filter(None, (one.prompt, one.opening, one.reply))) for one in exchanges],
            batch,
            scores,
        )
        return list(map(json.loads, scores))

    def reply(self, prompt: str, jpegs: Jpegs) -> str:
        words = self._once(
            prompt, jpegs, "txt", lambda engine, seen: engine.write(prompt, seen, REPLY_TOKENS)
        )
        self._record([prompt], [jpegs], [words])
        return words

    def lettering(self, jpeg: bytes) -> str:
        def read() -> bytes:
            with self._timed(encoders.OCR) as ocr:
                return ROW_MARK.join(ocr.rows(jpeg)).encode()

        return self._cache.remember(_name(jpeg, "txt", f"{encoders.OCR.folder}-lettering"), read).decode()

    def relevance(self, question: str, passage: str) -> float:
        return float(self._asked(RANKER, lambda model: model.relevance, question, passage))

    def extract(self, question: str, passage: str) -> Reading:
        return Reading(*self._asked(EXTRACTOR, lambda model: model.extract, question, passage))

    def write(self, prompt: str) -> Reading:
        return Reading(*self._asked(WRITER, lambda model: model.write, prompt))

    def vector(self, material: bytes | str) -> Vectors:
        """A frame or a phrase, as the index's picture encoder places it."""

        def encode() -> bytes:
            with encoders.PICTURES.loaded(self._progress) as encoder:
                made = encoder.texts([material]) if isinstance(material, str) else encoder.images([material])
            return made.astype("<f4").tobytes()

        content = json.dumps(material).encode() if isinstance(material, str) else material
        name = _name(content, "f32", f"{encoders.PICTURES.folder}-vectors")
        return np.frombuffer(self._cache.remember(name, encode), "<f4")

    def _asked(self, model: Encoder[T], method: Callable[[T], Callable[..., object]], *prompt: str) -> Any:
        def compute() -> bytes:
            with self._timed(model) as loaded:
                return json.dumps(method(loaded)(*prompt)).encode()

        reply = self._cache.remember(_name(json.dumps(prompt).encode(), "json", model.folder), compute)
        if self._keep and model.weights:
            self._keep(ModelCall(model=model.weights.repository, prompt=list(prompt), reply=reply.decode()))
        return json.loads(reply)

    @contextmanager
    def _timed(self, model: Encoder[T]) -> Iterator[T]:
        if not encoders.has_encoders():
            raise VideoLoopError(_NEEDS_LOCAL)
        with model.loaded(self._progress) as loaded:
            started = time.perf_counter()
            yield loaded
        tokens = loaded.spend if isinstance(loaded, Engine) else Spend()
        self._report(tokens + Spend(calls=1, seconds=time.perf_counter() - started))

    def _record(self, prompts: Sequence[str], batch: Sequence[Jpegs], replies: Sequence[str]) -> None:
        """A line for each set of images: words, or the log probability of each prompt's reply."""
        if self._keep and batch:
            images = [ShownImage(image=_name(jpeg, "jpg")) for jpegs in batch for jpeg in jpegs]
            self._keep(
                ModelCall(model=SMOLVLM.repository, prompt=[*images, *prompts], reply="\n".join(replies))
            )

    def _once(self, asked: object, jpegs: Jpegs, suffix: str, ask: Callable[[Engine, Shown], str]) -> str:
        names = {jpeg: _name(jpeg, "f16") for jpeg in jpegs}

        def compute() -> bytes:
            with self._timed(VISION) as engine:
                seen = (self._cache.remember(names[j], functools.partial(engine.encode, j)) for j in jpegs)
                return ask(engine, tuple(seen)).encode()

        name = _name(json.dumps([asked, [names[jpeg] for jpeg in jpegs]]).encode(), suffix)
        return self._cache.remember(name, compute).decode()


def _name(content: bytes, suffix: str, model: str = "smolvlm2-v1") -> str:
    return f"{model}/{hashlib.sha256(content).hexdigest()[:32]}.{suffix}"
