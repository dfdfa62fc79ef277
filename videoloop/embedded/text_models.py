"""Three models of text: one ranks passages, and two read an answer from one, each in its own way."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from videoloop.runtime.networks import Network
from videoloop.runtime.weights import Weights
from videoloop.utils.progress import Progress
from videoloop.utils.threads import per_process

MMARCO = Weights(
    "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1", "1427fd652930e4ba29e8149678df786c240d8825", 490
)
TINYROBERTA = Weights("deepset/tinyroberta-squad2", "12b287c9df677e28b07f0a023850dba68c997dbf", 330)
FLAN = Weights(
    "google/flan-t5-large",
    "0613663d0d48ea86ba8cb3d7a44f0f65dc596a2a",
    3135,
    ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"),
)

_LONGEST_PAIR, _LONGEST_SPAN, _LONGEST_PROMPT, _LONGEST_REPLY = 384, 20, 1536, 32
_translators: Callable[[], dict[Path, Any]] = per_process(dict)


@functools.cache
def read_tokenizer(folder: Path, most_tokens: int) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True  # So that "<s>" in a transcript is text.
    tokenizer.enable_truncation(most_tokens)
    tokenizer.no_padding()
    return tokenizer


class Ranker:
    """A multilingual cross-encoder."""

    def __init__(self, progress: Progress) -> None:
        self._network = Network("mmarco-v1", MMARCO, "text:Relevance").open(progress)
        self._tokenizer = read_tokenizer(self._network.folder, _LONGEST_PAIR)

    def relevance(self, question: str, passage: str) -> float:
        return float(self._network(tokens=np.array(self._tokenizer.encode(question, passage).ids))[0])


class Extractor:
    """A RoBERTa trained on SQuAD 2.0, which points to the words that answer."""

    def __init__(self, progress: Progress) -> None:
        self._network = Network("tinyroberta-v1", TINYROBERTA, "text:Spans").open(progress)
        self._tokenizer = read_tokenizer(self._network.folder, _LONGEST_PAIR)

    def extract(self, question: str, passage: str) -> tuple[str, float]:
        """The likeliest span, and its margin in logits over "no answer"."""
        tokens = self._tokenizer.encode(question, passage)
        starts, ends = self._network(tokens=np.array(tokens.ids))
        inside = [sequence == 1 for sequence in tokens.sequence_ids]
        allowed = np.tril(np.triu(np.outer(inside, inside)), _LONGEST_SPAN - 1)
        first, last = divmod(int(np.where(allowed, starts[:, None] + ends, -np.inf).argmax()), len(ends))
        margin = starts[first] + ends[last] - starts[0] - ends[0]
        # A token may be part of a word.
        start, end = (tokens.word_to_chars(tokens.word_ids[at] or 0, 1) or (0, 0) for at in (first, last))
        return passage[start[0] : end[1]], float(margin)


class Writer:
    """Flan-T5 in 8 bits, which words an answer or says that there is none."""

    def __init__(self, progress: Progress) -> None:
        import ctranslate2

        folder = FLAN.converted("flan-t5-v1", "text:Translator", progress)
        if folder not in _translators():
            _translators()[folder] = ctranslate2.Translator(str(folder / "model"), compute_type="int8")
        self._model, self._tokenizer = _translators()[folder], read_tokenizer(folder, _LONGEST_PROMPT)

    def write(self, prompt: str) -> tuple[str, float]:
        """The likeliest words, and their log probability."""
        (written,) = self._model.translate_batch(
            [self._tokenizer.encode(prompt).tokens],
            beam_size=1,
            length_penalty=0,
            max_input_length=0,
            max_decoding_length=_LONGEST_REPLY,
            return_scores=True,
        )
        ids = [self._tokenizer.token_to_id(token) or 0 for token in written.hypotheses[0]]
        return self._tokenizer.decode(ids), written.scores[0]
