"""A video's speech, recognised chunk by chunk and cached."""

import functools
import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from videoloop.media.cues import Cue, Speaker, cues_within
from videoloop.media.languages import chosen_language, language_name
from videoloop.media.speech.audio import RATE, AudioReader, Gap, Sound, tracks_in
from videoloop.media.speech.sentences import by_sentence, interleaved, joined
from videoloop.media.speech.tracks import audio_track, describe_tracks
from videoloop.media.speech.voice import Voice
from videoloop.media.speech.whisper import Whisper, Word, glossary_prompt
from videoloop.media.speech.whisper_models import chosen_model, load_whisper
from videoloop.media.video.info import Video
from videoloop.utils.progress import Progress, silent

CHUNK_SECONDS = 120
_ACTIVITY = "Recognising speech"
_SEAM_SECONDS = 8
"""Two chunks meet at the best pause in this many seconds before the round time between them."""


@dataclass(frozen=True)
class Heard:
    start: float
    end: float
    cues: list[Cue]
    problem: str | None
    """A sentence about audio that is damaged or missing here. Silence is no problem."""
    damaged: tuple[tuple[float, float], ...] = ()


@dataclass(frozen=True)
class _Chunk:
    cues: list[Cue]
    gaps: list[Gap]
    words: list[list[tuple[float, float, str]]] = field(default_factory=list)
    """Each cue's, with their times."""
    notices: list[str] = field(default_factory=list)


_CHUNK = TypeAdapter(_Chunk)


class _Damaged(Exception):
    """Carries what could be heard past the cache, which must not keep it."""

    def __init__(self, chunk: _Chunk) -> None:
        self.chunk = chunk


class Speech:
    """`track` counts the audio tracks from 1. Without it, `audio_track` chooses, and tells `progress`."""

    def __init__(
        self,
        video: Video,
        *,
        model: str,
        language: str | None,
        track: int | None,
        models_cache: Path,
        glossary: Sequence[str] = (),
        progress: Progress = silent,
    ) -> None:
        self._video = video
        self._model = chosen_model(model)
        self._language = chosen_language(language)
        self._prompt = glossary_prompt(glossary)
        self._track = audio_track(video, self._language, track, progress)
        self._models_cache = models_cache
        self.source = f"speech recognised by Whisper {self._model}"
        self._warnings: list[str] = []
        if self._track and len(video.audio) > 1:
            heard = describe_tracks(video, tracks_in(self._track))
            self.source += f" from audio {heard}"
            if others := [other for other in video.audio if other not in tracks_in(self._track)]:
                self._warnings.append(
                    f"Audio {describe_tracks(video, others)} {'are' if others[1:] else 'is'} not "
                    f"transcribed, only {heard}. Choose another with --audio-track."
                )

    @property
    def warnings(self) -> tuple[str, ...]:
        chunks = self._stored(0, self._video.duration) if self._language else ()
        return (*self._warnings, *dict.fromkeys(notice for chunk in chunks for notice in chunk.notices))

    def transcribe(self, start: float, end: float, progress: Progress = silent) -> Iterator[Heard]:
        """Consecutive parts of the range, each recognised only when it is asked for."""
        start, end = max(start, 0.0), min(end, self._video.duration)
        if self._track is None or start >= end:
            return
        with AudioReader(self._video, self._track) as audio:
            reached = start
            for index in self._indices(start, end):
                if reached >= end or (until := min(self._seam(audio, index + 1), end)) <= reached:
                    continue
                progress(_ACTIVITY, fraction := (reached - start) / (end - start))
                whisper = functools.partial(self._whisper, progress, fraction)
                yield _heard(self._chunk(audio, index, whisper), reached, until)
                reached = until
        progress(_ACTIVITY, 1.0)

    def known(self, start: float, end: float) -> list[Cue]:
        """What has been recognised already, by this run or another."""
        return cues_within((cue for chunk in self._stored(start, end) for cue in chunk.cues), start, end)

    def timed_words(self, start: float, end: float) -> dict[Cue, list[Cue]]:
        """For the cues that are `known`."""
        pairs = (
            pair for chunk in self._stored(start, end) for pair in zip(chunk.cues, chunk.words, strict=False)
        )
        return {cue: [Cue(*word) for word in words] for cue, words in pairs}

    def speakers(self, progress: Progress = silent) -> list[Speaker]:
        return []

    def pending(self, start: float, end: float) -> float:
        lacking = (n for n in self._indices(start, end) if self._video.cache.get(self._chunk_name(n)) is None)
        needed = (n for n in lacking if self._may_overlap(n, start, end))
        return sum(min(CHUNK_SECONDS, self._video.duration - n * CHUNK_SECONDS) for n in needed)

    def _may_overlap(self, index: int, start: float, end: float) -> bool:
        """False once its seams show that the chunk lies just outside the range."""
        first, last = (self._video.cache.get(f"{self._folder()}/seams/{n}") for n in (index, index + 1))
        return float(first or -math.inf) < end and float(last or math.inf) > start

    def _stored(self, start: float, end: float) -> Iterator[_Chunk]:
        stored = (self._video.cache.get(self._chunk_name(index)) for index in self._indices(start, end))
        return map(_CHUNK.validate_json, filter(None, stored))

    def _indices(self, start: float, end: float) -> range:
        last = min(end + _SEAM_SECONDS, self._video.duration)
        return range(int(max(start, 0) // CHUNK_SECONDS), math.ceil(last / CHUNK_SECONDS))

    def _folder(self) -> str:
        return f"speech-v2/stream-{self._track.stream if self._track else None}"

    def _chunk_name(self, index: int) -> str:
        prompted = f"-{hashlib.sha256(self._prompt.encode()).hexdigest()[:16]}" if self._prompt else ""
        language = f"expecting-{self._language}" if self._language else "any"
        return f"{self._folder()}/{self._model}-{language}{prompted}/{index}.json"

    def _seam(self, audio: AudioReader, index: int) -> float:
        """Where a chunk starts. It is stored, so that both neighbours agree on it whenever they are heard."""
        border = index * CHUNK_SECONDS
        if index == 0 or border >= self._video.duration:
            return min(border, self._video.duration)

        def find_pause() -> bytes:
            voice = Voice(audio.read(border - _SEAM_SECONDS, border).samples)
            return f"{border - _SEAM_SECONDS + voice.best_end() / RATE:.3f}".encode()

        return float(self._video.cache.remember(f"{self._folder()}/seams/{index}", find_pause))

    def _chunk(self, audio: AudioReader, index: int, whisper: Callable[[], Whisper]) -> _Chunk:
        def recognise() -> bytes:
            sounds = audio.read_apart(self._seam(audio, index), self._seam(audio, index + 1))
            said = interleaved([self._sentences(sound, whisper) for sound in sounds])
            words = [[(word.start, word.end, word.text) for word in sentence] for sentence in said]
            gaps = [gap for sound in sounds for gap in sound.gaps]
            chunk = _Chunk(list(map(joined, said)), gaps, words, self._notices(said))
            if any(gap.damaged for gap in gaps):
                raise _Damaged(chunk)
            return _CHUNK.dump_json(chunk)

        try:
            return _CHUNK.validate_json(self._video.cache.remember(self._chunk_name(index), recognise))
        except _Damaged as damaged:
            return damaged.chunk

    def _notices(self, said: list[list[Cue]]) -> list[str]:
        doubts = dict.fromkeys(w.doubt for words in said for w in words if isinstance(w, Word) and w.doubt)
        asked = language_name(self._language) if self._language and doubts else ""
        return [
            f"There is speech in {language_name(language)}, though {asked} was asked for. "
            "It is written as it was spoken, not translated."
            if is_sure
            else f"Some speech sounds more like {language_name(language)} than {asked}, which it is "
            "written in. If its words make no sense, leave out --language."
            for language, is_sure in doubts
        ]

    def _whisper(self, progress: Progress, fraction: float) -> Whisper:
        whisper = load_whisper(self._model, self._models_cache, progress)
        progress(_ACTIVITY, fraction)  # Loading has shown progress of its own.
        return whisper

    def _sentences(self, sound: Sound, whisper: Callable[[], Whisper]) -> list[list[Cue]]:
        voice = Voice(sound.samples)
        if not voice.passages():
            return []
        words = whisper().words(voice, self._language, self._prompt)
        return by_sentence(
            [
                replace(w, start=round(sound.start + w.start, 2), end=round(sound.start + w.end, 2))
                for w in words
            ]
        )


def _heard(chunk: _Chunk, start: float, end: float) -> Heard:
    gaps = [
        Gap(max(gap.start, start), min(gap.end, end), gap.damaged)
        for gap in chunk.gaps
        if gap.start < end and gap.end > start
    ]
    problem = " ".join(
        f"The audio {'is damaged' if gap.damaged else 'track holds nothing'} "
        f"from {gap.start:.1f} s to {gap.end:.1f} s."
        for gap in gaps
    )
    damaged = tuple((gap.start, gap.end) for gap in gaps if gap.damaged)
    return Heard(start, end, cues_within(chunk.cues, start, end), problem or None, damaged)
