"""A transcript whose speakers are told from the audio. A sentence that two people share is divided."""

import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter

from videoloop.media.cues import Cue, Speaker, cues_within, speakers_of
from videoloop.media.partial import CompletedTranscript
from videoloop.media.speakers.voices import Turn, Voices
from videoloop.media.speech.recognise import Heard, Speech
from videoloop.media.speech.sentences import joined
from videoloop.media.subtitles.speakers import is_sound
from videoloop.media.transcript import SubtitleTranscript
from videoloop.utils.progress import Progress, silent

_CHANGE, _CHANGE_AT_A_BREAK = 0.9, 0.4
"""A change of speaker inside a sentence must put this many seconds right. Turns' edges are rough."""
_PAUSE = 0.3
_DOUBT = 0.5
"""A second of an unknown voice counts for this much against a second of a speaker's."""


@dataclass(frozen=True)
class LabelledTranscript:
    words: SubtitleTranscript | CompletedTranscript | Speech
    voices: Voices

    @property
    def source(self) -> str:
        return f"{self.words.source}, with speakers told apart by voice"

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.words.warnings

    @property
    def language(self) -> str | None:
        return self.words.language

    def transcribe(self, start: float, end: float, progress: Progress = silent) -> Iterator[Heard]:
        turns = self.voices.turns(progress)
        for heard in self.words.transcribe(start, end, progress):
            yield replace(heard, cues=self._labelled(heard.cues, turns, heard.start, heard.end))

    def known(self, start: float, end: float) -> list[Cue]:
        return self._labelled(self.words.known(start, end), self.voices.known() or [], start, end)

    def pending(self, start: float, end: float) -> float:
        unheard = self.voices.end - self.voices.start if self.voices.known() is None else 0
        return self.words.pending(start, end) or unheard

    def is_damaged(self, start: float, end: float) -> bool:
        return self.words.is_damaged(start, end)

    def speakers(self, progress: Progress = silent) -> list[Speaker]:
        turns = self.voices.turns(progress)
        if isinstance(self.words, SubtitleTranscript):
            return speakers_of(self.known(self.voices.start, self.voices.end))
        by_voice = speakers_of(Cue(start, end, "", speaker) for start, end, speaker in turns)
        everyone = {speaker.label: speaker for speaker in (*self.words.speakers(), *by_voice)}
        return sorted(everyone.values(), key=lambda speaker: speaker.first)

    def _labelled(self, cues: list[Cue], turns: Sequence[Turn], start: float, end: float) -> list[Cue]:
        words = {} if isinstance(self.words, SubtitleTranscript) else self.words.timed_words(start, end)
        return cues_within(labelled(cues, turns, words), start, end)


def labelled(cues: Iterable[Cue], turns: Sequence[Turn], words: Mapping[Cue, Sequence[Cue]]) -> list[Cue]:
    """`words` has the timed words of the cues that can be divided. A name from subtitles stays."""
    result = []
    for cue in cues:
        if cue.speaker or is_sound(cue.text):
            result.append(cue)
            continue
        own = words.get(cue) or [cue]
        runs = groupby(zip(_speakers(own, turns), own, strict=True), itemgetter(0))
        parts = [(speaker, [word for _, word in run]) for speaker, run in runs]
        result += [(joined(said) if parts[1:] else cue).said_by(speaker) for speaker, said in parts]
    return result


def _speakers(words: Sequence[Cue], turns: Sequence[Turn]) -> list[str | None]:
    """The speaker of each word, on the path that agrees longest with the turns (Viterbi's algorithm)."""
    heard = [_seconds_heard(word, turns) for word in words]
    candidates = list(dict.fromkeys(speaker for seconds in heard for speaker in seconds)) or [None]
    paths = {speaker: (heard[0].get(speaker, 0.0), [speaker]) for speaker in candidates}
    for (before, word), seconds in zip(pairwise(words), heard[1:], strict=True):
        cost = _cost_of_change(before, word)
        best, leader = max(paths.values(), key=itemgetter(0))
        for speaker, (score, path) in paths.items():
            score, path = (best - cost, leader) if best - cost > score else (score, path)
            paths[speaker] = (score + seconds.get(speaker, 0.0), [*path, speaker])
    return max(paths.values(), key=itemgetter(0))[1]


def _cost_of_change(before: Cue, word: Cue) -> float:
    if not word.text.startswith(" ") and (word.text.isascii() or not word.text[:1].isalnum()):
        return float("inf")  # It is punctuation, or the rest of a word.
    is_break = word.start - before.end >= _PAUSE or not before.text[-1:].isalnum()
    return _CHANGE_AT_A_BREAK if is_break else _CHANGE


def _seconds_heard(word: Cue, turns: Sequence[Turn]) -> dict[str | None, float]:
    seconds: dict[str | None, float] = {}
    first = bisect.bisect_left(turns, word.start, key=attrgetter("end"))
    for turn in turns[first : bisect.bisect_right(turns, word.end, key=attrgetter("start"))]:
        shared = min(turn.end, word.end) - max(turn.start, word.start)
        seconds[turn.speaker] = seconds.get(turn.speaker, 0.0) + shared * (1 if turn.speaker else _DOUBT)
    return seconds
