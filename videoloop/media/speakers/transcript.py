"""A transcript whose speakers are told from the audio."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from videoloop.media.cues import Cue, Speaker, cues_within, speakers_of
from videoloop.media.partial import CompletedTranscript
from videoloop.media.speakers.labelling import labelled
from videoloop.media.speakers.voices import Turn, Voices
from videoloop.media.speech.recognise import Heard, Speech
from videoloop.media.transcript import SubtitleTranscript
from videoloop.utils.progress import Progress, silent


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

    def transcribe(self, start: float, end: float, progress: Progress = silent) -> Iterator[Heard]:
        turns = self.voices.turns(progress)
        for heard in self.words.transcribe(start, end, progress):
            yield replace(heard, cues=self._labelled(heard.cues, turns, heard.start, heard.end))

    def known(self, start: float, end: float) -> list[Cue]:
        return self._labelled(self.words.known(start, end), self.voices.known() or [], start, end)

    def pending(self, start: float, end: float) -> float:
        unheard = self.voices.end - self.voices.start if self.voices.known() is None else 0
        return self.words.pending(start, end) or unheard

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
