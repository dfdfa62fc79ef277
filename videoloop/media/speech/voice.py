"""Finds where in a stretch of sound somebody speaks. Positions count samples."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from videoloop.media.speech.audio import RATE, Samples

SampleRange = tuple[int, int]

_FRAME = 512
"""The voice detector scores frames of this many samples."""
_INAUDIBLE = 1e-4
_SURELY_VOICE, _MAYBE_VOICE = 0.5, 0.25
_MARGIN = int(0.3 * RATE)
_LONGEST = 30 * RATE
"""Whisper hears this much at a time, and takes as long over less."""
_AFRESH, _RUN_UP = 125, 30
"""In frames: four seconds, and one."""
_LEVEL, _FAINTEST = 0.1, 0.002


@dataclass(frozen=True)
class VoicedPassage:
    """Voiced spans played one after another, without the silences between them."""

    spans: tuple[SampleRange, ...]

    @classmethod
    def of(cls, parts: Iterable["VoicedPassage"]) -> "VoicedPassage":
        spans: list[SampleRange] = []
        for start, end in sorted(span for part in parts for span in part.spans):
            spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
        return cls(tuple(spans))

    def __len__(self) -> int:
        return sum(end - start for start, end in self.spans)

    def cut_from(self, samples: Samples) -> Samples:
        return np.concatenate([samples[start:end] for start, end in self.spans])

    def split(self, at: int) -> tuple["VoicedPassage", "VoicedPassage"]:
        head, tail = [], []
        for start, end in self.spans:
            middle = min(max(start + at, start), end)
            head += [(start, middle)] * (middle > start)
            tail += [(middle, end)] * (end > middle)
            at -= end - start
        return VoicedPassage(tuple(head)), VoicedPassage(tuple(tail))

    def locate(self, start: int, end: int) -> SampleRange:
        """Where a word of the passage lies in the sound: in one span, never across a silence."""
        # Alignment gives a pause to the word after it, so a word is where it ends.
        anchor = max((start + end) // 2, end - _MARGIN // 2)
        played = 0
        for first, last in self.spans:
            shift, played = first - played, played + last - first
            if anchor < played:
                break
        return min(max(start + shift, first), last), min(end + shift, last)


class Voice:
    """How likely a voice is at each moment of some sound."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self._frames = np.pad(samples, (0, -len(samples) % _FRAME)).reshape(-1, _FRAME)
        self._odds = _voice_odds(self._frames)

    @classmethod
    def keenly(cls, samples: Samples) -> "Voice":
        """For recognition. The detector settles on one voice and then misses others, unless it starts afresh.

        Afresh it also takes music for a voice, so that counts only where somebody is talking anyway.
        """
        voice = cls(levelled(samples))
        speaking = voice.speaking()
        for first in range(_AFRESH, len(speaking), _AFRESH):
            part = slice(first, first + _AFRESH)
            if speaking[first - _AFRESH : first + 2 * _AFRESH].any():
                afresh = _voice_odds(voice._frames[first - _RUN_UP : part.stop])[_RUN_UP:]
                voice._odds[part] = np.maximum(voice._odds[part], afresh)
        return voice

    def passages(
        self, rest: VoicedPassage, longest: int = _LONGEST, leeway: int = 6 * RATE
    ) -> list[VoicedPassage]:
        """In few parts, divided at pauses. None is very short, since that is easily misheard."""
        passages = []
        while len(rest) > longest:
            latest = min(longest, len(rest) - longest // 3)
            passage, rest = rest.split(self.pause(rest, max(latest - leeway, longest // 4), latest))
            passages.append(passage)
        return [*passages, rest] if rest.spans else passages

    def speaking(self) -> NDArray[np.bool_]:
        """Whether there is surely a voice, in each of some thirty frames a second."""
        return self._odds >= _SURELY_VOICE

    def best_end(self) -> int:
        """Where to end this sound so that no word is cut."""
        size = len(self.samples)
        return self.pause(VoicedPassage(((0, size),)), 0, size) if self.spans() else size

    def pause(self, passage: VoicedPassage, earliest: int, latest: int) -> int:
        """The best place to divide a passage: the least voiced and, among equals, the quietest and latest."""
        positions = np.concatenate([np.arange(*span) for span in passage.spans])[earliest:latest:_FRAME]
        frames = positions // _FRAME
        loudness = self._frames[frames].std(axis=1)
        activity = self._odds[frames] + loudness / max(loudness.max(), _INAUDIBLE)
        width = min(7, len(frames))
        smoothed = np.convolve(activity, np.hanning(width + 2)[1:-1], "valid").round(1)
        return earliest + (len(smoothed) - 1 - int(smoothed[::-1].argmin()) + width // 2) * _FRAME

    def spans(self) -> tuple[SampleRange, ...]:
        edges = np.flatnonzero(np.diff(self._odds > _MAYBE_VOICE, prepend=False, append=False))
        runs = (
            run for run in edges.reshape(-1, 2).tolist() if self._odds[slice(*run)].max() >= _SURELY_VOICE
        )
        size = len(self.samples)
        spans = (
            (max(first * _FRAME - _MARGIN, 0), min(last * _FRAME + _MARGIN, size)) for first, last in runs
        )
        return VoicedPassage.of([VoicedPassage(tuple(spans))]).spans


def levelled(samples: Samples) -> Samples:
    """Every voice equally loud. The detector and both recognisers pass over a quiet one after a loud one."""
    if not samples.any():
        return samples
    loudness = np.pad(samples, (0, -len(samples) % _FRAME)).reshape(-1, _FRAME).std(axis=1)
    # The peaks bridge the pauses between words. Taking their least then puts each step back in its place.
    for reach, pick in ((24, np.max), (20, np.min), (2, np.mean)):
        loudness = pick(sliding_window_view(np.pad(loudness, reach, "edge"), 2 * reach + 1), axis=1)
    gains = _LEVEL / np.maximum(loudness, _FAINTEST)
    return np.asarray(samples * np.repeat(gains, _FRAME)[: len(samples)], np.float32)


def _voice_odds(frames: Samples) -> NDArray[np.float32]:
    odds = np.zeros(len(frames), np.float32)
    audible = np.abs(frames).max(axis=1, initial=0) > _INAUDIBLE
    if audible.any():
        from faster_whisper.vad import get_vad_model

        # A second either side lets the detector settle. The rest of a dead silence needs no look.
        reach = RATE // _FRAME
        near = np.convolve(audible, np.ones(2 * reach + 1))[reach:-reach] > 0
        odds[near] = get_vad_model()(frames[near].ravel()).ravel()
    return odds
