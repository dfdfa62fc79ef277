"""Runs NVIDIA's Parakeet over a passage of voice, and times each word that it hears."""

import math
import re
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from videoloop.media.speech.audio import RATE, Samples
from videoloop.runtime.networks import Network
from videoloop.runtime.weights import Weights
from videoloop.utils.devices import one_at_a_time
from videoloop.utils.progress import Progress
from videoloop.utils.spelling import sounds_alike
from videoloop.utils.threads import per_process

LANGUAGES = frozenset("bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split())  # noqa: SIM905
WEIGHTS = Weights("nvidia/parakeet-tdt-0.6b-v3", "541d1f99c6b0c3cd0b11a95167540bb8edefd82b", 2510)
ENCODER = Network("parakeet-encoder-v1", WEIGHTS, "parakeet:Encoder", uses_gpu=True)
DECODER = Network("parakeet-decoder-v1", WEIGHTS, "parakeet:Decoder")

_BANDS, _WINDOW, _HOP, _FFT = 128, 400, 160, 512
_STEP = 8 * _HOP
_BLANK = 8192
"""The last token, which says nothing. The scores after it are for the number of steps to go on by."""
_STATE = (2, 2, 1, 640)
_MOST_AT_A_STEP = 10
_NEAR_TERM, _DOUBTFUL = 0.7, -0.4
"""Words that are only this near a term are taken for it if their score is this low."""

_loading = per_process(threading.Lock)
_loaded: Callable[[], list["Parakeet"]] = per_process(list)


class Token(NamedTuple):
    start: int
    end: int
    text: str
    score: float
    """The logarithm of its odds."""


def _as_one(tokens: Sequence[Token]) -> Token:
    text = "".join(token.text for token in tokens)
    return Token(tokens[0].start, tokens[-1].end, text, sum(token.score for token in tokens))


def words_of(tokens: Sequence[Token], terms: Sequence[str]) -> list[Token]:
    """Punctuation is a word of its own. What sounds like one of the terms is spelled as that term."""
    starts = [at for at, token in enumerate(tokens) if not (at and token.text[:1].isalnum())]
    words = [_as_one(tokens[first:last]) for first, last in pairwise([*starts, len(tokens)])]
    runs = {
        (at, at + n): _as_one(words[at : at + n]) for n in range(1, 6) for at in range(len(words) - n + 1)
    }
    found = (
        (sounds_alike(run.text, term), first, last, term)
        for (first, last), run in runs.items()
        if re.fullmatch(r" \w.+\w", run.text) and (run.score < _DOUBTFUL or run.text[1].isupper())
        for term in terms
        if re.findall(r"\d+", run.text) == re.findall(r"\d+", term)
    )
    spelled, taken = dict(enumerate(words)), set[int]()
    for likeness, first, last, term in sorted(found, reverse=True):
        least = _NEAR_TERM if runs[first, last].score < _DOUBTFUL else 1
        if likeness >= least and taken.isdisjoint(range(first, last)):
            taken.update(range(first, last))
            spelled[first] = runs[first, last]._replace(text=f" {term}")
            for at in range(first + 1, last):
                del spelled[at]
    return list(spelled.values())


class Parakeet:
    def __init__(self, progress: Progress) -> None:
        from faster_whisper.feature_extractor import FeatureExtractor
        from tokenizers import Tokenizer

        self._encode, self._decode = ENCODER.open(progress), DECODER.open(progress)
        vocabulary = Tokenizer.from_file(str(self._decode.folder / "tokenizer.json")).get_vocab()
        self._texts = {token: text.replace("▁", " ") for text, token in vocabulary.items() if text[0] != "<"}
        self._filters = FeatureExtractor.get_mel_filters(RATE, _FFT, _BANDS).astype(np.float32)

    def tokens(self, samples: Samples) -> Iterator[Token]:
        """The likeliest token at each step, and then as many steps on as it lasts."""
        with one_at_a_time():
            (steps,) = self._encode(bands=self._bands(samples))
        last, state, position = _BLANK, np.zeros(_STATE, np.float32), 0.0
        while (step := int(position)) < len(steps):
            scores, after = self._decode(step=steps[step], token=np.array([last]), state=state)
            token, length = int(scores[: _BLANK + 1].argmax()), int(scores[_BLANK + 1 :].argmax())
            if token == _BLANK:
                position = step + max(length, 1)
                continue
            score = -math.log(np.exp(scores[: _BLANK + 1] - scores[token]).sum())
            yield Token(step * _STEP, (step + max(length, 1)) * _STEP, self._texts.get(token, ""), score)
            last, state = token, after
            position = step + length if length else position + 1 / _MOST_AT_A_STEP

    def _bands(self, samples: Samples) -> NDArray[Any]:
        """The log-mel spectrogram that it was trained on. That of transformers would import torch."""
        emphasised = np.pad(samples[1:] - 0.97 * samples[:-1], _WINDOW // 2 + _HOP)
        frames = sliding_window_view(emphasised, _WINDOW)[_HOP::_HOP] * np.hanning(_WINDOW).astype(np.float32)
        bands = np.log(np.abs(np.fft.rfft(frames, _FFT)) ** 2 @ self._filters.T + 2**-24)
        return np.asarray((bands - bands.mean(axis=0)) / (bands.std(axis=0) + 1e-5))


def load_parakeet(progress: Progress) -> Parakeet:
    with _loading():
        if not _loaded():
            _loaded().append(Parakeet(progress))
    return _loaded()[0]
