"""Three models of text: one ranks passages, and two read an answer from one, each in its own way."""

import subprocess
import sys
from pathlib import Path

import torch

from videoloop.errors import VideoLoopError
from videoloop.index.bert import Bert, read_tokenizer
from videoloop.index.layers import inference
from videoloop.media.video.cache import Cache

_LONGEST_SPAN, _LONGEST_REPLY = 20, 32


class Ranker(Bert):
    """A multilingual cross-encoder."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        super().__init__(weights, epsilon=1e-5, head=32)
        self._tokenizer = read_tokenizer(tokenizer, 384)

    @inference
    def relevance(self, question: str, passage: str) -> float:
        tokens = self._tokenizer.encode(question, passage).ids
        first = self.read(tokens, layers=12, prefix="roberta.", first_position=2)[:1]
        return float(self.linear("classifier.out_proj", self.linear("classifier.dense", first).tanh()))


class Extractor(Bert):
    """A RoBERTa trained on SQuAD 2.0, which points to the words that answer."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        super().__init__(weights, epsilon=1e-5)
        self._tokenizer = read_tokenizer(tokenizer, 384)

    @inference
    def extract(self, question: str, passage: str) -> tuple[str, float]:
        """The likeliest span, and its margin in logits over "no answer"."""
        tokens = self._tokenizer.encode(question, passage)
        state = self.read(tokens.ids, layers=6, prefix="roberta.", first_position=2)
        starts, ends = self.linear("qa_outputs", state).float().cpu().T
        inside = torch.tensor([sequence == 1 for sequence in tokens.sequence_ids])
        allowed = torch.outer(inside, inside).triu().tril(_LONGEST_SPAN - 1)
        best = int(torch.where(allowed, starts[:, None] + ends, -torch.inf).argmax())
        first, last = divmod(best, len(ends))
        margin = starts[first] + ends[last] - starts[0] - ends[0]
        # A token may be part of a word.
        start, end = (tokens.word_to_chars(tokens.word_ids[at] or 0, 1) or (0, 0) for at in (first, last))
        return passage[start[0] : end[1]], float(margin)


class Writer:
    """Flan-T5 in 8 bits, which words an answer or says that there is none."""

    def __init__(self, weights: Path, tokenizer: Path, *settings: Path) -> None:
        import ctranslate2
        from huggingface_hub import cached_assets_path

        source = weights.parent
        converted = Cache(cached_assets_path("videoloop", "flan-t5")).remember_folder(
            source.name, lambda into: _convert(source, into)
        )
        self._model = ctranslate2.Translator(str(converted), compute_type="int8")
        self._tokenizer = read_tokenizer(tokenizer, 1536)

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


def _convert(source: Path, into: Path) -> None:
    """In a process of its own, which takes the full-size weights and the converter's chatter with it."""
    command = [sys.executable, "-P", "-m", "ctranslate2.converters.transformers", "--force"]
    command += [f"--model={source}", f"--output_dir={into}", "--quantization=int8"]
    if (ran := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        cause = ran.stderr.strip().rpartition("\n")[2]
        raise VideoLoopError(
            f"Cannot convert Flan-T5 ({cause}). It needs the `local` extra, 5 GB of memory and 1 GB of disk."
        )
