"""Runs Whisper over passages of voice, and times each word that it hears."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from videoloop.errors import InputError
from videoloop.media.audio import RATE, Samples
from videoloop.media.cues import Cue
from videoloop.media.sentences import without_loops
from videoloop.media.voice import Passage, Voice

_MOST_TOKENS = 224
_SAMPLES_PER_FEATURE = 160
_SAMPLES_PER_ALIGNMENT_STEP = 320
_SHORTEST_RETRY = 10 * RATE
_SURE_OF_LANGUAGE = 0.8


class Whisper:
    """faster-whisper's model, driven a batch of passages at a time.

    Its own pipelines either decode one window after another, which is slower, or never retry one.
    """

    def __init__(self, model: Any, beams: int) -> None:
        self._model = model
        self._beams = beams

    def words(self, voice: Voice, language: str | None) -> list[Cue]:
        """One cue a word, with its leading space, in seconds from the start of the sound."""
        if language and self._model.hf_tokenizer.token_to_id(f"<|{language}|>") is None:
            raise InputError(f"Whisper does not know the language {language!r}. Give a subtitle file.")
        return list(self._hear(voice, voice.passages(), language))

    def _hear(self, voice: Voice, passages: list[Passage], language: str | None) -> Iterator[Cue]:
        encoded = self._model.encode(np.stack([self._features(p.cut_from(voice.samples)) for p in passages]))
        languages = [language] * len(passages) if language else self._languages(encoded, passages)
        tokenizers = [self._tokenizer(code) for code in languages]
        texts = self._decode(encoded, tokenizers)
        alignments = self._model.model.align(
            encoded,
            tokenizers[0].sot_sequence,
            [tokens or [tokenizers[0].eot] for tokens in texts],
            [len(passage) // _SAMPLES_PER_FEATURE for passage in passages],
        )
        for passage, tokenizer, tokens, alignment in zip(
            passages, tokenizers, texts, alignments, strict=True
        ):
            words = _timed_words(passage, tokenizer, tokens, alignment.alignments)
            kept = without_loops(words)
            # A loop, or a language that takes many tokens, uses up the room for the rest of the passage.
            unfinished = len(kept) < len(words) or len(tokens) >= _MOST_TOKENS - 1
            if unfinished and len(passage) >= _SHORTEST_RETRY:
                halves = passage.split(voice.pause(passage, len(passage) // 3, len(passage) * 2 // 3))
                yield from self._hear(voice, list(halves), tokenizer.language_code)
            else:
                yield from kept

    def _features(self, samples: Samples) -> Any:
        extract = self._model.feature_extractor
        return extract(np.pad(samples, (0, extract.n_samples - len(samples))))[:, : extract.nb_max_frames]

    def _tokenizer(self, language: str) -> Any:
        from faster_whisper.tokenizer import Tokenizer

        return Tokenizer(self._model.hf_tokenizer, multilingual=True, task="transcribe", language=language)

    def _languages(self, encoded: Any, passages: list[Passage]) -> list[str]:
        """Speakers may change language, but a doubtful passage is taken to be in that of its neighbours."""
        guesses = [ranking[0] for ranking in self._model.model.detect_language(encoded)]
        votes: Counter[str] = Counter()
        for (token, odds), passage in zip(guesses, passages, strict=True):
            votes[token] += round(odds * len(passage))
        usual = votes.most_common(1)[0][0]
        return [(token if odds >= _SURE_OF_LANGUAGE else usual).strip("<|>") for token, odds in guesses]

    def _decode(self, encoded: Any, tokenizers: list[Any]) -> list[list[int]]:
        results = self._model.model.generate(
            encoded,
            [[*tokenizer.sot_sequence, tokenizer.no_timestamps] for tokenizer in tokenizers],
            beam_size=self._beams,
            max_length=2 * _MOST_TOKENS,
            return_scores=True,
            return_no_speech_prob=True,
        )
        # Whisper's own rule for a passage that holds no speech after all.
        return [
            []
            if result.no_speech_prob > 0.6 and result.scores[0] < -1
            else [token for token in result.sequences_ids[0] if token < tokenizers[0].eot]
            for result in results
        ]


def _timed_words(
    passage: Passage, tokenizer: Any, tokens: list[int], path: list[tuple[int, int]]
) -> list[Cue]:
    """`path` pairs tokens with steps of time. A word lasts until the token after it is reached."""
    reached = {token: step * _SAMPLES_PER_ALIGNMENT_STEP for token, step in reversed(path)}
    words, position = [], 0
    for text, word_tokens in zip(*tokenizer.split_to_word_tokens(tokens), strict=True):
        after = position + len(word_tokens)
        start, end = passage.locate(reached.get(position, 0), reached.get(after, len(passage)))
        words.append(Cue(start / RATE, end / RATE, text))
        position = after
    return words
