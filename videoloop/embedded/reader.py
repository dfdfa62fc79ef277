"""The weights as a role uses them: fetched once, loaded once, metered, and never asked to repeat work."""

import functools
import hashlib
import importlib
import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from videoloop.embedded.tree import Probe
from videoloop.errors import VideoLoopError
from videoloop.index import encoders
from videoloop.index.encoders import Encoder, Vectors
from videoloop.media.video.cache import Cache
from videoloop.models.calls import Keep, ModelCall, ShownImage
from videoloop.usage import Spend
from videoloop.utils.devices import one_at_a_time
from videoloop.utils.hub import download, is_readable
from videoloop.utils.progress import Progress, silent

if TYPE_CHECKING:
    from videoloop.embedded.engine import Engine, Shown
    from videoloop.embedded.text_models import Extractor, Ranker, Writer

T = TypeVar("T")

REPOSITORY = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
FILES = ("model.safetensors", "tokenizer.json")
MEGABYTES = 2030
REPLY_TOKENS = 12
LARGEST_BATCH = 40
ROW_MARK = " / "

Jpegs = Sequence[bytes]


class Reading(NamedTuple):
    text: str
    score: float
    """An extractor's margin over "no answer", or the log probability of written words."""


def _text_model(name: str, *files: Path) -> Any:
    """Imported late, as it needs torch."""
    return getattr(importlib.import_module("videoloop.embedded.text_models"), name)(*files)


RANKER: "Encoder[Ranker]" = Encoder(
    "mmarco",
    functools.partial(_text_model, "Ranker"),
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1",
    "1427fd652930e4ba29e8149678df786c240d8825",
    megabytes=490,
)
EXTRACTOR: "Encoder[Extractor]" = Encoder(
    "tinyroberta-margin",
    functools.partial(_text_model, "Extractor"),
    "deepset/tinyroberta-squad2",
    "12b287c9df677e28b07f0a023850dba68c997dbf",
    megabytes=330,
)
WRITER: "Encoder[Writer]" = Encoder(
    "flan-t5",
    functools.partial(_text_model, "Writer"),
    "google/flan-t5-large",
    "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a",
    megabytes=3135,
    files=(*FILES, "config.json", "tokenizer_config.json", "special_tokens_map.json"),
)


class Reader:
    def __init__(
        self, report: Callable[[Spend], None], cache: Cache, progress: Progress, keep: Keep | None = None
    ) -> None:
        self._keep = keep
        self._report = report
        self._cache = cache
        self._progress = progress

    def likelihoods(self, exchanges: Sequence[Probe], batch: Sequence[Jpegs]) -> list[list[float]]:
        """For each set of equally many images, the log probability of each reply after them."""
        asked = (json.dumps([exchanges, [_name(jpeg, "f16") for jpeg in jpegs]]) for jpegs in batch)
        names = [_name(question.encode(), "json") for question in asked]
        scores = self._once(
            names, batch, lambda engine, new: map(json.dumps, engine.likelihoods(exchanges, new))
        )
        self._record(
            [" | ".join(filter(None, (one.prompt, one.opening, one.reply))) for one in exchanges],
            batch,
            scores,
        )
        return list(map(json.loads, scores))

    def reply(self, prompt: str, jpegs: Jpegs) -> str:
        name = _name(json.dumps([prompt, [_name(jpeg, "f16") for jpeg in jpegs]]).encode(), "txt")
        replies = self._once([name], [jpegs], lambda engine, new: engine.write(prompt, new, REPLY_TOKENS))
        self._record([prompt], [jpegs], replies)
        return replies[0]

    def lettering(self, jpeg: bytes) -> str:
        def read() -> bytes:
            with self._timed(encoders.OCR) as ocr:
                return ROW_MARK.join(ocr.rows(jpeg)).encode()

        return self._cache.remember(_name(jpeg, "txt", "rapidocr-v1"), read).decode()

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
        if self._keep:
            self._keep(ModelCall(model=model.repository, prompt=list(prompt), reply=reply.decode()))
        return json.loads(reply)

    @contextmanager
    def _timed(self, model: Encoder[T]) -> Iterator[T]:
        with model.loaded(self._progress) as loaded:
            started = time.perf_counter()
            yield loaded
        self._report(Spend(calls=1, seconds=time.perf_counter() - started))

    def _record(self, prompts: Sequence[str], batch: Sequence[Jpegs], replies: Sequence[str]) -> None:
        """A line for each set of images: words, or the log probability of each prompt's reply."""
        if self._keep and batch:
            images = [ShownImage(image=_name(jpeg, "jpg")) for jpegs in batch for jpeg in jpegs]
            self._keep(ModelCall(model=REPOSITORY, prompt=[*images, *prompts], reply="\n".join(replies)))

    def _once(
        self,
        names: list[str],
        batch: Sequence[Jpegs],
        compute: Callable[["Engine", list["Shown"]], Iterable[str]],
    ) -> list[str]:
        """The value under each name. Those that the cache lacks are computed together."""
        known = {name: self._cache.get(name) for name in names}
        jpegs_of = dict(zip(names, batch, strict=True))
        lacking = [name for name, value in known.items() if value is None]
        for start in range(0, len(lacking), LARGEST_BATCH):
            new = lacking[start : start + LARGEST_BATCH]
            with self._metered() as engine:
                values = compute(engine, [self._embeddings(engine, jpegs_of[name]) for name in new])
            for name, value in zip(new, values, strict=True):
                known[name] = self._cache.remember(name, value.encode)
        return [(known[name] or b"").decode() for name in names]

    def _embeddings(self, engine: "Engine", jpegs: Jpegs) -> "Shown":
        return tuple(
            self._cache.remember(_name(jpeg, "f16"), functools.partial(engine.encode, jpeg)) for jpeg in jpegs
        )

    @contextmanager
    def _metered(self) -> Iterator["Engine"]:
        with one_at_a_time():
            if not _engine.cache_info().currsize:
                _weights(self._progress)
                self._progress("Loading the embedded model", 0)
                _engine()
                self._progress("Loading the embedded model", 1)
            engine, started = _engine(), time.perf_counter()
            engine.spend = Spend(calls=1)
            yield engine
            spend = engine.spend + Spend(seconds=time.perf_counter() - started)
        self._report(spend)


def _name(content: bytes, suffix: str, model: str = "smolvlm2-v1") -> str:
    return f"{model}/{hashlib.sha256(content).hexdigest()[:32]}.{suffix}"


def _weights(progress: Progress = silent) -> list[Path]:
    if not encoders.has_encoders():
        raise VideoLoopError(
            "The embedded model needs PyTorch and other packages. Install VideoLoop with its `local` extra, "
            "or set GOOGLE_API_KEY or OPENAI_API_KEY to use a hosted model."
        )
    fetch = functools.partial(download, REPOSITORY, FILES, "set a key to use a hosted model", progress)
    paths = fetch()
    return paths if all(map(is_readable, paths)) else fetch(again=True)


@functools.cache
def _engine() -> "Engine":
    weights = _weights()
    from videoloop.embedded.engine import Engine

    return Engine(*weights)
