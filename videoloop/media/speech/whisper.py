"""Runs Whisper over passages of voice, and times each word that it hears."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from videoloop.errors import InputError, VideoLoopError
from videoloop.media.cues import Cue
from videoloop.media.languages import are_close
from videoloop.media.speech.audio import RATE, Samples
from videoloop.media.speech.sentences import without_loops
from videoloop.media.speech.stretches import Odds, by_language, likeliest, pooled
from videoloop.media.speech.voice import SampleRange, Voice, VoicedPassage
from videoloop.utils.text import one_line, well_formed

MAX_GLOSSARY_BYTES = 500
"""Whisper has room for 223 tokens, and a name takes one for every two or three bytes."""

_BEAMS = 5
_MOST_TOKENS = 224
_SAMPLES_PER_FEATURE, _MOST_FEATURES = 160, 3000
_SAMPLES_PER_STEP = 320
_LONGEST_TOKEN = 2 * RATE
_RETRIES = 2
_SHORTEST_RETRY = 4 * RATE
_SURE_OF_LANGUAGE = 0.8
_UNLIKELY = 0.03
"""The language that was asked for is doubted if its odds are under this share of the best guess's."""
_POSSIBLE = 0.6
_CATCH_ALLS, _RARITY = {"bo", "br", "cy", "haw", "jw", "la", "mi", "nn", "sa", "sn", "yi"}, 0.05
"""Whisper names these for any accent that it cannot place, far more often than they are spoken."""
_OWN_CODES = {"fil": "tl", "jv": "jw", "nb": "no"}


class Doubt(NamedTuple):
    """The language that a passage sounds like, in place of the one that was asked for."""

    language: str
    is_sure: bool
    """If so it is written in that language, since Whisper would otherwise make up a translation."""


@dataclass(frozen=True, slots=True)
class Word(Cue):
    language: str | None = None
    doubt: Doubt | None = None


def glossary_terms(glossary: Sequence[str]) -> list[str]:
    terms = list(dict.fromkeys(filter(None, (one_line(well_formed(term)) for term in glossary))))
    if (size := len(", ".join(terms).encode())) > MAX_GLOSSARY_BYTES:
        raise InputError(
            f"The glossary takes {size:,} bytes, and Whisper has room for {MAX_GLOSSARY_BYTES}, or about 40 "
            "names. Keep those that it gets wrong."
        )
    return terms


class Whisper:
    """faster-whisper's model, driven a batch of passages at a time.

    Its own pipelines either decode one window after another, which is slower, or never retry one.
    """

    def __init__(self, model: Any) -> None:
        self._model = model

    def words(
        self, voice: Voice, voiced: VoicedPassage, language: str | None, terms: Sequence[str] = ()
    ) -> list[Cue]:
        """One cue a word, with its leading space, in seconds from the start of the sound."""
        language = _OWN_CODES.get(language, language) if language else None
        if language and self._model.hf_tokenizer.token_to_id(f"<|{language}|>") is None:
            raise InputError(f"Whisper does not know the language {language!r}. Give a subtitle file.")
        # Whisper takes the terms for what was said just before, and spells the same sounds the same way.
        prompt = f" {', '.join(terms)}." if terms else ""
        earlier = self._model.hf_tokenizer.encode(prompt, add_special_tokens=False).ids[: _MOST_TOKENS - 5]
        try:
            stretches = by_language(voice, voiced, self.odds)
            passages = {part: likeliest(odds) for whole, odds in stretches for part in voice.passages(whole)}
            return list(self._hear(voice, passages, language, earlier, _RETRIES))
        except RuntimeError as error:
            raise VideoLoopError(f"Whisper failed ({error}). Choose a smaller speech model.") from error

    def odds(self, samples: Samples) -> Odds:
        """Unpadded, a few seconds cost only their share of half a minute, and are judged nearly as well."""
        features = self._model.feature_extractor(np.pad(samples, (0, max(RATE - len(samples), 0))))
        return self._odds(self._model.encode(features[:, :_MOST_FEATURES]))[0]

    def _odds(self, encoded: Any) -> list[Odds]:
        rankings = self._model.model.detect_language(encoded)
        return [{token.strip("<|>"): odds for token, odds in sorted(ranking)} for ranking in rankings]

    def _hear(
        self,
        voice: Voice,
        passages: dict[VoicedPassage, str],
        language: str | None,
        earlier: list[int],
        retries: int,
        inherited: Doubt | None = None,
    ) -> Iterator[Cue]:
        """`passages` has the language that each sounded like in pieces."""
        encoded = self._model.encode(np.stack([self._features(p.cut_from(voice.samples)) for p in passages]))
        doubts = [inherited] * len(passages)
        guesses = [weighed(odds, language) for odds in self._odds(encoded)] if retries == _RETRIES else []
        if language and guesses:
            doubts = [doubt_of(odds, language) for odds in guesses]
        if language:
            languages = [doubt.language if doubt and doubt.is_sure else language for doubt in doubts]
        else:
            languages = _languages(guesses, passages)
        tokenizers = [self._tokenizer(code) for code in languages]
        texts = self._decode(encoded, tokenizers, earlier)
        timings = self._align(encoded, tokenizers[0], texts, list(passages))
        heard = zip(passages, tokenizers, texts, timings, doubts, strict=True)
        for passage, tokenizer, tokens, starts, doubt in heard:
            words = _timed_words(passage, tokenizer, tokens, starts)
            kept = without_loops(words)
            # Whisper can get stuck, run out of room, or pass over a sentence. Halves are easier.
            stuck = len(kept) < len(words) or len(tokens) >= _MOST_TOKENS - 1
            skipped = bool(tokens) and np.diff([*starts, len(passage)]).max() > _LONGEST_TOKEN
            if (stuck or skipped) and retries and len(passage) >= _SHORTEST_RETRY:
                halves = passage.split(voice.pause(passage, *_where_to_divide(len(passage), starts, stuck)))
                yield from self._hear(
                    voice,
                    dict.fromkeys(halves, tokenizer.language_code),
                    tokenizer.language_code,
                    earlier,
                    retries - 1,
                    doubt,
                )
            else:
                yield from (
                    Word(word.start, word.end, word.text, None, tokenizer.language_code, doubt)
                    for word in kept
                )

    def _features(self, samples: Samples) -> Any:
        extract = self._model.feature_extractor
        return extract(np.pad(samples, (0, extract.n_samples - len(samples))))[:, : extract.nb_max_frames]

    def _tokenizer(self, language: str) -> Any:
        from faster_whisper.tokenizer import Tokenizer

        return Tokenizer(self._model.hf_tokenizer, multilingual=True, task="transcribe", language=language)

    def _decode(self, encoded: Any, tokenizers: list[Any], earlier: list[int]) -> list[list[int]]:
        context = [tokenizers[0].sot_prev, *earlier] if earlier else []
        results = self._model.model.generate(
            encoded,
            [[*context, *tokenizer.sot_sequence, tokenizer.no_timestamps] for tokenizer in tokenizers],
            beam_size=_BEAMS,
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

    def _align(
        self, encoded: Any, tokenizer: Any, texts: list[list[int]], passages: list[VoicedPassage]
    ) -> list[list[int]]:
        """For each passage, the sample at which each token starts, and last where the text ends."""
        results = self._model.model.align(
            encoded,
            tokenizer.sot_sequence,
            [tokens or [tokenizer.eot] for tokens in texts],
            [len(passage) // _SAMPLES_PER_FEATURE for passage in passages],
        )
        # An alignment is a path of (token, step of time) that visits every token.
        return [
            [next(steps)[1] * _SAMPLES_PER_STEP for _, steps in groupby(result.alignments, itemgetter(0))]
            for result in results
        ]


def _where_to_divide(length: int, starts: list[int], stuck: bool) -> SampleRange:
    """About the end of what was passed over, which would be passed over again before the same words."""
    end = 0 if stuck else [*starts, length][np.diff([*starts, length]).argmax() + 1]
    return (end - RATE, end + RATE) if 2 * RATE < end < length - 2 * RATE else (length // 4, length * 3 // 4)


def weighed(odds: Odds, asked: str | None = None) -> Odds:
    odds = {code: value * (_RARITY if code in _CATCH_ALLS - {asked} else 1) for code, value in odds.items()}
    total = sum(odds.values())
    return {code: value / total for code, value in odds.items()}


def _languages(guesses: list[Odds], passages: dict[VoicedPassage, str]) -> list[str]:
    """Speakers may change language, but a passage that could be in the usual one is taken to be."""
    usual, languages = likeliest(pooled(zip(passages, guesses, strict=True))), []
    for odds, in_pieces in zip(guesses, passages.values(), strict=True):
        best = likeliest(odds)
        least = _UNLIKELY if are_close(best, usual) or are_close(in_pieces, usual) else _POSSIBLE
        languages.append(usual if odds[usual] >= least * odds[best] else best)
    return languages


def doubt_of(odds: Odds, asked: str) -> Doubt | None:
    best = likeliest(odds)
    if are_close(best, asked) or odds.get(asked, 1) >= _UNLIKELY * odds[best]:
        return None
    return Doubt(best, odds[best] >= _SURE_OF_LANGUAGE)


def _timed_words(passage: VoicedPassage, tokenizer: Any, tokens: list[int], starts: list[int]) -> list[Cue]:
    words, position = [], 0
    for text, word_tokens in zip(*tokenizer.split_to_word_tokens(tokens), strict=True):
        start, end = passage.locate(starts[position], starts[position + len(word_tokens)])
        words.append(Cue(start / RATE, end / RATE, text))
        position += len(word_tokens)
    return words
