"""The weights as a role uses them: fetched once, loaded once, metered, and never asked to repeat work."""

import functools
import hashlib
import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, Protocol

from videoloop.errors import VideoLoopError
from videoloop.media.cache import Cache
from videoloop.models.embedded.hub import download
from videoloop.progress import Progress
from videoloop.usage import Spend

if TYPE_CHECKING:
    from videoloop.models.embedded.engine import Engine
    from videoloop.models.embedded.ocr import Ocr

REPOSITORY = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
FILES = ("model.safetensors", "tokenizer.json")
CAPTION_PROMPT = "Describe this image in one short sentence."
CAPTION_TOKENS = 24
REPLY_TOKENS = 32

# One pass already uses every core, and two at once would double the memory.
_ONE_AT_A_TIME = threading.Lock()


class Exchange(NamedTuple):
    """The model is asked `prompt` and has begun with `opening`. How likely is `reply` to follow?"""

    prompt: str
    reply: str
    opening: str = ""


class Reader(Protocol):
    def likelihoods(self, exchanges: Sequence[Exchange], jpegs: Sequence[bytes]) -> list[float]:
        """The log probability of each reply, with these images before every prompt."""
        ...

    def reply(self, prompt: str, jpegs: Sequence[bytes]) -> str: ...

    def captions(self, jpegs: Sequence[bytes]) -> list[str]: ...

    def lettering(self, jpeg: bytes) -> str: ...


class LocalReader:
    def __init__(self, report: Callable[[Spend], None], cache: Cache, progress: Progress) -> None:
        self._report = report
        self._cache = cache
        self._progress = progress

    def likelihoods(self, exchanges: Sequence[Exchange], jpegs: Sequence[bytes]) -> list[float]:
        def score() -> bytes:
            with self._metered() as engine:
                images = [self._embedding(engine, jpeg) for jpeg in jpegs]
                return json.dumps(engine.likelihoods(exchanges, images)).encode()

        # A resumed step, and an ablation's other modes, ask the same things again.
        asked = json.dumps([exchanges, [_name(jpeg, "f16") for jpeg in jpegs]]).encode()
        scores: list[float] = json.loads(self._cache.remember(_name(asked, "json"), score))
        return scores

    def reply(self, prompt: str, jpegs: Sequence[bytes]) -> str:
        with self._metered() as engine:
            return engine.write(prompt, [[self._embedding(engine, jpeg) for jpeg in jpegs]], REPLY_TOKENS)[0]

    def captions(self, jpegs: Sequence[bytes]) -> list[str]:
        known = {jpeg: self._cache.get(_name(jpeg, "txt")) for jpeg in jpegs}
        if new := [jpeg for jpeg, caption in known.items() if caption is None]:
            with self._metered() as engine:
                images = [[self._embedding(engine, jpeg)] for jpeg in new]
                written = engine.write(CAPTION_PROMPT, images, CAPTION_TOKENS)
            for jpeg, caption in zip(new, written, strict=True):
                known[jpeg] = self._cache.remember(_name(jpeg, "txt"), caption.encode)
        return [(known[jpeg] or b"").decode() for jpeg in jpegs]

    def lettering(self, jpeg: bytes) -> str:
        def read() -> bytes:
            with self._metered():
                return _ocr().read(jpeg).encode()

        return self._cache.remember(_name(jpeg, "txt", "rapidocr-v1"), read).decode()

    def _embedding(self, engine: "Engine", jpeg: bytes) -> bytes:
        return self._cache.remember(_name(jpeg, "f16"), lambda: engine.encode(jpeg))

    @contextmanager
    def _metered(self) -> Iterator["Engine"]:
        with _ONE_AT_A_TIME:
            if not _engine.cache_info().currsize:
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


@functools.cache
def _engine() -> "Engine":
    if not all(map(find_spec, ("torch", "rapidocr"))):
        raise VideoLoopError(
            "The embedded model needs PyTorch and RapidOCR. Install VideoLoop with its `local` extra, "
            "or set GOOGLE_API_KEY or OPENAI_API_KEY to use a hosted model."
        )
    from videoloop.models.embedded.engine import Engine

    return Engine(*(download(REPOSITORY, file, "the embedded model (2 GB)") for file in FILES))


@functools.cache
def _ocr() -> "Ocr":
    from videoloop.models.embedded.ocr import Ocr

    return Ocr()
