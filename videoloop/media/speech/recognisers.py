"""The default recogniser: Parakeet for the speech that it knows, and Whisper for the rest."""

import math
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

from videoloop.errors import VideoLoopError
from videoloop.media.cues import Cue
from videoloop.media.languages import language_code
from videoloop.media.speech.audio import RATE, Samples
from videoloop.media.speech.parakeet import LANGUAGES, WEIGHTS, Token, load_parakeet, words_of
from videoloop.media.speech.stretches import Odds, by_language, likeliest
from videoloop.media.speech.voice import Voice, VoicedPassage
from videoloop.media.speech.whisper import Whisper, Word, doubt_of, weighed
from videoloop.media.speech.whisper_models import chosen_model, load_whisper
from videoloop.media.speech.whisper_weights import PUBLISHED
from videoloop.runtime.weights import Weights
from videoloop.utils.progress import Progress

CONVERTERS = ("torch", "transformers", "onnxscript")
"""The `local` extra brings them."""
JUDGE = "tiny"
"""The Whisper that tells which language is spoken."""
_LONGEST = 20 * RATE
"""Longer passages take more time for each second, and are heard no better."""
_UNSURE = -0.2
"""The mean score of tokens is above this in a language that it knows, and far below in others."""
_LIKELY = 0.5
_GAP, _SENTENCE = int(1.8 * RATE), int(2.5 * RATE)


def uses_parakeet(model: str, language: str | None) -> bool:
    return model == "auto" and (language is None or language in LANGUAGES) and all(map(find_spec, CONVERTERS))


def first_needed(model: str, language: str | None) -> list[Weights]:
    if uses_parakeet(model, language_code(language)):
        return [PUBLISHED[JUDGE], WEIGHTS]
    return [PUBLISHED[chosen_model(model)]]


class Recogniser:
    """Loads each model when some speech first needs it."""

    def __init__(self, model: str, language: str | None, terms: Sequence[str], models_cache: Path) -> None:
        self._model, self._language, self._terms = chosen_model(model), language, terms
        self._models_cache = models_cache
        self._uses_parakeet = uses_parakeet(model, language)
        self.name = "Parakeet or Whisper" if self._uses_parakeet else f"Whisper {self._model}"
        self.warnings: list[str] = []

    def words(self, voice: Voice, voiced: VoicedPassage, progress: Progress) -> list[Cue]:
        """One cue a word, with its leading space, in seconds from the start of the sound."""
        words: list[Cue] = []
        left = [voiced]
        if self._uses_parakeet:
            try:
                heard = list(self._by_parakeet(voice, voiced, progress))
                words = [word for _, said in heard for word in said or []]
                left = [passage for passage, said in heard if said is None]
            except VideoLoopError as error:
                self._uses_parakeet = False
                self.warnings.append(f"Whisper is used in place of Parakeet. {error}")
        if left:
            whisper = load_whisper(self._model, self._models_cache, progress)
            words += whisper.words(voice, VoicedPassage.of(left), self._language, self._terms)
        return sorted(words, key=lambda word: word.start)

    def _by_parakeet(
        self, voice: Voice, voiced: VoicedPassage, progress: Progress
    ) -> Iterator[tuple[VoicedPassage, list[Cue] | None]]:
        """Each passage with its words, or with None if it is left to Whisper."""
        judge = load_whisper(JUDGE, self._models_cache, progress)
        for stretch, guess in by_language(voice, voiced, judge.odds):
            odds = weighed(guess)
            if sum(odds[language] for language in LANGUAGES) < _LIKELY:
                yield stretch, None
                continue
            parakeet, waiting = load_parakeet(progress), voice.passages(stretch, _LONGEST, leeway=_LONGEST)
            while waiting:
                samples = (passage := waiting.pop()).cut_from(voice.samples)
                tokens = list(parakeet.tokens(samples))
                score = fmean(token.score for token in tokens) if tokens else -math.inf
                # In a long passage it can hear nothing for noise, or drift into English.
                drifts = score < _UNSURE / 2 and odds["en"] < _LIKELY
                if (drifts or not tokens) and len(passage) > 3 * _SENTENCE:
                    waiting += passage.split(voice.pause(passage, len(passage) // 4, len(passage) * 3 // 4))
                elif (
                    score < _UNSURE
                    and _has_a_sentence(passage)
                    and not (tokens and _is_english(judge, samples))
                ):
                    yield passage, None
                elif tokens:
                    yield passage, self._timed(passage, tokens, odds)
                    waiting += _passed_over(passage, tokens)

    def _timed(self, passage: VoicedPassage, tokens: list[Token], odds: Odds) -> list[Cue]:
        language = likeliest(odds) if max(odds.values()) >= _LIKELY else None
        doubt = doubt_of(odds, self._language) if self._language else None
        doubt = doubt if doubt and doubt.is_sure else None
        words: list[Cue] = []
        for word in words_of(tokens, self._terms):
            # Punctuation and endings such as 's can come seconds late.
            if not words or word.text.startswith(" "):
                start, end = passage.locate(word.start, word.end)
            words.append(Word(start / RATE, end / RATE, word.text, None, language, doubt))
        return words


def _is_english(judge: Whisper, samples: Samples) -> bool:
    """English in a noisy room leaves Parakeet unsure too, but Whisper does no better there."""
    return judge.odds(samples)["en"] >= _LIKELY


def _has_a_sentence(passage: VoicedPassage) -> bool:
    """Of a few mumbled words, Whisper would make up both the language and the meaning."""
    return len(passage) > 3 * _SENTENCE or any(end - start > _SENTENCE for start, end in passage.spans)


def _passed_over(passage: VoicedPassage, tokens: list[Token]) -> list[VoicedPassage]:
    """Parakeet can leave out a sentence, above all one in another language. Alone, it is heard."""
    spoken = [token for token in tokens if any(map(str.isalnum, token.text))] or tokens
    ends, starts = [0, *(token.end for token in spoken)], [*(token.start for token in spoken), len(passage)]
    gaps = [(start, end) for start, end in zip(ends, starts, strict=True) if end - start > _GAP]
    return [passage.split(end)[0].split(start)[1] for start, end in gaps]
