"""Finds the speech that subtitles leave out, and puts recognised words in its place."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from videoloop.errors import VideoLoopError
from videoloop.media.cues import Cue, Speaker, cues_within
from videoloop.media.speech.audio import RATE, AudioReader
from videoloop.media.speech.recognise import Heard, Speech
from videoloop.media.speech.sentences import joined
from videoloop.media.speech.voice import Voice, levelled
from videoloop.media.subtitles.speakers import is_sound
from videoloop.media.transcript import SubtitleTranscript
from videoloop.media.video.info import Track, Video
from videoloop.utils.left_out import some_of
from videoloop.utils.progress import Progress, silent
from videoloop.utils.text import Span, clock_span

_ACTIVITY = "Listening where there are no subtitles"
_LONG_HOLE, _SHORT_HOLE = 30.0, 8.0
_LINGERING, _SLOWEST = 30.0, 0.2
"""A caption accounts for at most so many seconds, and so many more for each character."""
_OUT_OF_STEP = 1.5
"""Seconds by which a caption's words may run past its times."""
_SHORTEST_REMARK, _LEAST_SPEECH = 1.2, 2.0
"""Seconds of voice. Less is a cry or a laugh."""
_LISTENED_AT_ONCE = 60


def holes(cues: Sequence[Cue], duration: float) -> list[Span]:
    """The long stretches without a caption. Short ones count too in a clip, or among few captions."""
    found, reached = [], 0.0
    for cue in [*cues, Cue(duration, duration, "")]:
        if (start := min(cue.start, duration)) > reached:
            found.append((reached, start))
        longest = math.inf if is_sound(cue.text) else _LINGERING + _SLOWEST * len(cue.text)
        reached = max(reached, min(cue.end, cue.start + longest))
    are_few = sum(end - start for start, end in found) > duration * 3 / 4
    least = _SHORT_HOLE if are_few else min(_LONG_HOLE, max(duration / 4, _SHORT_HOLE))
    return [(start, end) for start, end in found if end - start >= least]


def with_speech(
    video: Video, track: Track, stretches: Sequence[Span], progress: Progress
) -> tuple[Span, ...]:
    """Those in which somebody speaks. This needs no recogniser, and listens to each only until it knows."""

    def has_speech(start: float, end: float) -> bytes:
        first, last = start + _OUT_OF_STEP * (start > 0), end - _OUT_OF_STEP * (end < video.duration)
        seconds = 0.0
        while first < last and seconds < _LEAST_SPEECH:
            progress(_ACTIVITY, first / video.duration)
            voice = Voice(levelled(audio.read(first, min(first + _LISTENED_AT_ONCE, last)).samples))
            lengths = [(until - since) / RATE for since, until in voice.spans()]
            seconds += sum(length for length in lengths if length >= _SHORTEST_REMARK)
            first += _LISTENED_AT_ONCE
        return b"%d" % (seconds >= _LEAST_SPEECH)

    with AudioReader(video, track) as audio:
        name = f"has-speech-v2/stream-{track.stream}/{{:.3f}}-{{:.3f}}".format
        remember = video.cache.remember
        found = tuple(s for s in stretches if int(remember(name(*s), functools.partial(has_speech, *s))))
    progress(_ACTIVITY, 1.0)
    return found


def describe_left_out(subtitles: SubtitleTranscript) -> str:
    ranges = some_of([clock_span(*stretch) for stretch in subtitles.left_out])
    return f"The {subtitles.source} leaves out speech in {ranges}."


class CompletedTranscript:
    """Subtitles, and recognised speech in the stretches that they leave out."""

    def __init__(self, subtitles: SubtitleTranscript, speech: Speech) -> None:
        self._subtitles, self._speech = subtitles, speech
        self.source = f"{subtitles.source} and, where it has no words, {speech.source}"
        self._failure: str | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        left_out = f"{describe_left_out(self._subtitles)} It is recognised from the sound."
        return (*self._subtitles.warnings, left_out, *self._speech.warnings)

    @property
    def language(self) -> str | None:
        return self._subtitles.language or self._speech.language

    def transcribe(self, start: float, end: float, progress: Progress = silent) -> Iterator[Heard]:
        reached = start

        def captioned(until: float) -> list[Cue]:
            """A caption that lingers into the next part belongs to the first."""
            cues = self._subtitles.known(reached, until)
            return [cue for cue in cues if cue.start >= reached or reached == start]

        for hole, first, last in self._holes(start, end):
            if reached < first:
                yield Heard(reached, first, captioned(first), None)
                reached = first
            for heard in self._recognised(first, last, progress):
                words = self.timed_words(heard.start, heard.end)
                said = cues_within(_inside(hole, heard.cues, words), heard.start, heard.end)
                yield replace(heard, cues=captioned(heard.end) + said)
                reached = heard.end
        if reached < end:
            yield Heard(reached, end, captioned(end), None)

    def known(self, start: float, end: float) -> list[Cue]:
        cues = self._subtitles.known(start, end)
        for hole, first, last in self._holes(start, end):
            said = _inside(hole, self._speech.known(first, last), self.timed_words(first, last))
            cues += cues_within(said, start, end)
        return sorted(cues, key=lambda cue: cue.start)

    def timed_words(self, start: float, end: float) -> dict[Cue, list[Cue]]:
        return self._speech.timed_words(start, end)

    def pending(self, start: float, end: float) -> float:
        unheard = sum(self._speech.pending(first, last) for _, first, last in self._holes(start, end))
        return min(unheard, self._speech.pending(start, end))  # Holes may share a chunk.

    def is_damaged(self, start: float, end: float) -> bool:
        return any(self._speech.is_damaged(first, last) for _, first, last in self._holes(start, end))

    def speakers(self, progress: Progress = silent) -> list[Speaker]:
        return self._subtitles.speakers()

    def _holes(self, start: float, end: float) -> list[tuple[Span, float, float]]:
        """Each with the part of it that lies in the range."""
        parts = [(hole, max(hole[0], start), min(hole[1], end)) for hole in self._subtitles.left_out]
        return [(hole, first, last) for hole, first, last in parts if first < last]

    def _recognised(self, start: float, end: float, progress: Progress) -> Iterator[Heard]:
        """Without a recogniser, as when offline, the subtitles are still read and the rest stays unread."""
        try:
            for heard in () if self._failure else self._speech.transcribe(start, end, progress):
                yield heard
                start = heard.end
        except VideoLoopError as error:
            self._failure = str(error)
        if self._failure:
            problem = (
                f"The speech from {start:.1f} s to {end:.1f} s could not be transcribed. {self._failure}"
            )
            yield Heard(start, end, [], problem, ((start, end),))


def _inside(hole: Span, cues: Sequence[Cue], timed: Mapping[Cue, Sequence[Cue]]) -> list[Cue]:
    """A sentence that begins or ends under a caption loses those words, so that none is read twice."""
    kept = []
    for cue in cues:
        words = timed.get(cue) or [cue]
        own = [word for word in words if hole[0] <= (word.start + word.end) / 2 <= hole[1]]
        if len(own) == len(words):
            kept.append(cue)
        elif own and (part := joined(own)).end - part.start > _OUT_OF_STEP:
            kept.append(part)
    return kept
