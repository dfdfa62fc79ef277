"""A video's speech, recognised chunk by chunk and cached."""

import functools
import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from statistics import mode

from pydantic import TypeAdapter

from videoloop.media.cues import Cue, Speaker, cues_within
from videoloop.media.languages import chosen_language, language_name
from videoloop.media.speech.audio import RATE, AudioReader, Gap, Sound, tracks_in
from videoloop.media.speech.recognisers import Recogniser
from videoloop.media.speech.sentences import by_sentence, interleaved, joined
from videoloop.media.speech.tracks import audio_track, describe_tracks
from videoloop.media.speech.voice import Voice, VoicedPassage
from videoloop.media.speech.whisper import Word, glossary_terms
from videoloop.media.video.info import Video
from videoloop.utils.progress import Progress, silent
from videoloop.utils.threads import cached_property

CHUNK_SECONDS = 120
_ACTIVITY = "Recognising speech"
_SEAM_SECONDS = 8
"""Two chunks meet at the best pause in this many seconds before the round time between them."""
_ENOUGH, _AROUND = 6 * RATE, 60
"""Less voice does not show its language, and is heard with as much of what is said before and after."""
_EARLIER_DEFAULTS = ("large-v3-turbo", "small", "base")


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
    language: str | None = None


_CHUNK = TypeAdapter(_Chunk)


class _Damaged(Exception):
    """Carries what could be heard past the cache. It is kept apart, so that it is tried again."""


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
        self._model, self._language = model, chosen_language(language)
        self._terms = glossary_terms(glossary)
        self._recogniser = Recogniser(model, self._language, self._terms, models_cache)
        self._track = audio_track(video, self._language, track, progress)
        self.source = f"speech recognised by {self._recogniser.name}"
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
        notices = (notice for chunk in self._stored(0, self._video.duration) for notice in chunk.notices)
        return (*self._warnings, *self._recogniser.warnings, *dict.fromkeys(notices))

    @property
    def language(self) -> str | None:
        heard = [chunk.language for chunk in self._stored(0, self._video.duration) if chunk.language]
        return mode(heard) if heard else self._language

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
                fraction = (reached - start) / (end - start)
                progress(_ACTIVITY, fraction)
                loading = functools.partial(_while_loading, progress, fraction)
                yield _heard(self._chunk(audio, index, loading), reached, until)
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
        lacking = (n for n in self._indices(start, end) if self._kept(n, or_damaged=True) is None)
        needed = (n for n in lacking if self._may_overlap(n, start, end))
        seconds = sum(min(CHUNK_SECONDS, self._video.duration - n * CHUNK_SECONDS) for n in needed)
        audible = f"{self._folder()}/audible"
        return seconds if seconds and int(self._video.cache.remember(audible, self._is_audible)) else 0

    def is_damaged(self, start: float, end: float) -> bool:
        return any(_heard(chunk, start, end).damaged for chunk in self._stored(start, end))

    def _is_audible(self) -> bytes:
        """False of a track that is digital silence throughout. Of any other, little is read."""
        if self._track is None:
            return b"0"
        edges = [0, *range(1, math.ceil(self._video.duration), CHUNK_SECONDS), self._video.duration]
        with AudioReader(self._video, self._track) as audio:
            sounds = (audio.read(start, end) for start, end in pairwise(edges))
            return b"%d" % any(s.samples.any() or any(gap.damaged for gap in s.gaps) for s in sounds)

    def _may_overlap(self, index: int, start: float, end: float) -> bool:
        """False once its seams show that the chunk lies just outside the range."""
        first, last = (self._video.cache.get(f"{self._folder()}/seams/{n}") for n in (index, index + 1))
        return float(first or -math.inf) < end and float(last or math.inf) > start

    def _stored(self, start: float, end: float) -> Iterator[_Chunk]:
        stored = (self._kept(index, or_damaged=True) for index in self._indices(start, end))
        return map(_CHUNK.validate_json, filter(None, stored))

    def _kept(self, index: int, *, or_damaged: bool = False) -> bytes | None:
        names = [f"{folder}/{index}.json" for folder in self._chunk_folders]
        names += [f"{names[0]}.damaged"] * or_damaged
        return next(filter(None, map(self._video.cache.get, names)), None)

    def _indices(self, start: float, end: float) -> range:
        last = min(end + _SEAM_SECONDS, self._video.duration)
        return range(int(max(start, 0) // CHUNK_SECONDS), math.ceil(last / CHUNK_SECONDS))

    def _folder(self) -> str:
        return f"speech-v2/stream-{self._track.stream if self._track else None}"

    @cached_property
    def _chunk_folders(self) -> list[str]:
        """Where chunks are stored, and then where earlier releases left any, which may have taken hours."""
        prompt = f" {', '.join(self._terms)}.".encode()
        prompted = f"-{hashlib.sha256(prompt).hexdigest()[:16]}" if self._terms else ""
        models = _EARLIER_DEFAULTS if self._model == "auto" else [self._model]
        own, *earlier = (
            f"{self._folder()}/{model}-{self._language or 'any'}{prompted}"
            for model in (f"{self._model}-v3", *models)
        )
        return [own, *(folder for folder in earlier if (self._video.cache.folder / folder).is_dir())]

    def _seam(self, audio: AudioReader, index: int) -> float:
        """Where a chunk starts. It is stored, so that both neighbours agree on it whenever they are heard."""
        border = index * CHUNK_SECONDS
        if index == 0 or border >= self._video.duration:
            return min(border, self._video.duration)

        def find_pause() -> bytes:
            voice = Voice.keenly(audio.read(border - _SEAM_SECONDS, border).samples)
            return f"{border - _SEAM_SECONDS + voice.best_end() / RATE:.3f}".encode()

        return float(self._video.cache.remember(f"{self._folder()}/seams/{index}", find_pause))

    def _chunk(self, audio: AudioReader, index: int, progress: Progress) -> _Chunk:
        def recognise() -> bytes:
            start, end = self._seam(audio, index), self._seam(audio, index + 1)
            sounds = audio.read_apart(start, end)
            said = interleaved([self._sentences(audio, *each, progress) for each in enumerate(sounds)])
            words = [[(word.start, word.end, word.text) for word in sentence] for sentence in said]
            gaps = [gap for sound in sounds for gap in sound.gaps]
            heard = [word for sentence in said for word in sentence if isinstance(word, Word)]
            notices = self._notices(heard) + [_describe(gap) for gap in gaps if gap.damaged]
            language = mode([word.language for word in heard if word.language] or [None])
            chunk = _CHUNK.dump_json(_Chunk(list(map(joined, said)), gaps, words, notices, language))
            if any(gap.damaged for gap in gaps):
                raise _Damaged(chunk)
            return chunk

        name = f"{self._chunk_folders[0]}/{index}.json"
        try:
            stored = self._kept(index) or self._video.cache.remember(name, recognise)
        except _Damaged as damaged:
            self._video.cache.put(f"{name}.damaged", stored := damaged.args[0])
        return _CHUNK.validate_json(stored)

    def _notices(self, words: list[Word]) -> list[str]:
        doubts = dict.fromkeys(word.doubt for word in words if word.doubt)
        asked = language_name(self._language) if self._language and doubts else ""
        return [
            f"There is speech in {language_name(language)}, though {asked} was asked for. "
            "It is written as it was spoken, not translated."
            if is_sure
            else f"Some speech sounds more like {language_name(language)} than {asked}, which it is "
            "written in. If its words make no sense, leave out --language."
            for language, is_sure in doubts
        ]

    def _sentences(self, audio: AudioReader, side: int, sound: Sound, progress: Progress) -> list[list[Cue]]:
        voice, length = Voice.keenly(sound.samples), len(sound.samples) / RATE
        voiced, origin = VoicedPassage(voice.spans()), sound.start
        if 0 < len(voiced) < _ENOUGH:
            origin, until = max(origin - _AROUND, 0), min(origin + length + _AROUND, self._video.duration)
            voice = Voice.keenly(audio.read_apart(origin, until)[side].samples)
            voiced, border = VoicedPassage(voice.spans()), round((sound.start - origin) * RATE)
            before = sum(min(end, border) - start for start, end in voiced.spans if start < border)
            voiced = voiced.split(max(before - _ENOUGH, 0))[1].split(3 * _ENOUGH)[0]
        heard = self._recogniser.words(voice, voiced, progress) if voiced else []
        words = (replace(w, start=round(origin + w.start, 2), end=round(origin + w.end, 2)) for w in heard)
        return by_sentence([w for w in words if 0 <= (w.start + w.end) / 2 - sound.start <= length])


def _while_loading(progress: Progress, reached: float, activity: str, fraction: float) -> None:
    progress(activity, fraction)
    if fraction >= 1:
        progress(_ACTIVITY, reached)


def _describe(gap: Gap) -> str:
    what = "is damaged" if gap.damaged else "track holds nothing"
    return f"The audio {what} from {gap.start:.1f} s to {gap.end:.1f} s."


def _heard(chunk: _Chunk, start: float, end: float) -> Heard:
    gaps = [
        Gap(max(gap.start, start), min(gap.end, end), gap.damaged)
        for gap in chunk.gaps
        if gap.start < end and gap.end > start
    ]
    problem = " ".join(map(_describe, gaps))
    damaged = tuple((gap.start, gap.end) for gap in gaps if gap.damaged)
    return Heard(start, end, cues_within(chunk.cues, start, end), problem or None, damaged)
