"""Each cited moment with its frame, its words, and the stretch of video worth playing."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from videoloop import wording
from videoloop.media.clips import Clip
from videoloop.media.cues import Cue
from videoloop.media.frames.extract import frames_at
from videoloop.media.video.info import Video
from videoloop.memory.coverage import SLACK_SECONDS
from videoloop.outcome import Evidence
from videoloop.report.source import ReportSource
from videoloop.runs.reader import StoredStep
from videoloop.utils.text import Span
from videoloop.utils.threads import cached_property

SHORTEST_CLIP_SECONDS = 4
STILL_SIDE = 960
CLOSE_LOOK_FRAMES = 8
# How long a clip goes on after the frame that it must show.
HELD_SECONDS = 0.5
# Frames are filed under their time to two decimals.
_ROUNDING = 0.01


@dataclass(frozen=True)
class Excerpt:
    """A moment to show or to cut, from a run or from a list."""

    number: int
    cited: Evidence
    video: Video | None
    time: float
    """The instant that stands for the whole span."""
    filed: Path | None = None
    """The frame at that instant, if a run looked at it."""
    label: str = ""
    name: str = ""
    """Its video's, as the user knows it."""
    doubt: str = ""
    """The label, if it is one that must go wherever the moment is exported to."""

    @property
    def in_video(self) -> bool:
        """A run of an earlier release may cite a time past the end."""
        return self.video is not None and self.cited.start <= self.video.duration

    def frame(self, side: int = 0) -> Path | bytes | None:
        """With a `side` it is taken anew, since a run's own may be too small to read a slide from."""
        if not (self.video and self.in_video) or (self.filed and not side):
            return self.filed
        found = frames_at(self.video, [self.time], max_side=side or STILL_SIDE).frames
        return found[0].jpeg if found else self.filed


@dataclass(frozen=True, kw_only=True)
class CitedMoment(Excerpt):
    source: ReportSource
    """The run that looked at its video. It is a folder's run only if that one is gone."""

    @cached_property
    def words(self) -> list[Cue]:
        if self.source.record.is_folder:
            return []
        return self.source.words(self.cited.start, max(self.cited.end, self.cited.start + _ROUNDING))

    @cached_property
    def seen_in(self) -> list[int]:
        return self._steps(self.source.steps, lambda step: [(time, time) for time in step.coverage.frames])

    @cached_property
    def heard_in(self) -> list[int]:
        """A look is also given the words said near its frames, which counts only if no step sought them."""
        listening = [step for step in self.source.steps if step.listens]
        return self._steps(listening, _heard) or self._steps(self.source.steps, _heard)

    @property
    def heard_seconds(self) -> float:
        start, end = self.cited.start, self.cited.end
        return sum(
            max(0, min(end, last) - max(start, first)) for first, last in self.source.status.coverage.heard
        )

    def _steps(self, steps: Sequence[StoredStep], spans_of: Callable[[StoredStep], list[Span]]) -> list[int]:
        """A step that only came within a second counts if none came closer."""
        gaps = {step.number: min(map(self._gap, spans_of(step)), default=math.inf) for step in steps}
        reach = 0 if 0 in gaps.values() else SLACK_SECONDS
        return [number for number, gap in gaps.items() if gap <= reach]

    def _gap(self, span: Span) -> float:
        """0 if they share an instant, other than by words that end just as it starts or start as it ends."""
        gap = max(span[0] - self.cited.end, self.cited.start - span[1])
        is_instant = span[0] == span[1] or self.cited.start == self.cited.end
        return 0 if gap < (_ROUNDING if is_instant else 0) else max(gap, _ROUNDING)

    def clip(self, longest: int) -> Clip:
        """Whole seconds. A short span is padded. A long one is cut around what the run saw or heard of it."""
        assert self.source.video is not None
        start, end, duration = self.cited.start, self.cited.end, self.source.video.duration
        length = min(max(math.ceil(end - start), SHORTEST_CLIP_SECONDS), longest, duration)
        seen = self._seen_at()
        if end - start <= length:
            first = (start + end - length) / 2
        else:
            wanted = self.time - SHORTEST_CLIP_SECONDS / 2 if seen is None else seen - length / 2
            first = min(max(wanted, start), end - length)
        if seen is not None:
            first = min(max(first, seen + HELD_SECONDS - length), seen)
        first = max(0, min(first, duration - length))
        return self.source.clip(first, first + length)

    def _seen_at(self) -> float | None:
        """The frame that it rests on, which may lie just outside it."""
        if self.filed:
            return self.time
        gap, time = min(
            ((self._gap((t, t)), t) for t in self.source.status.coverage.frames), default=(math.inf, 0)
        )
        return time if gap <= SLACK_SECONDS else None


def _heard(step: StoredStep) -> list[Span]:
    return step.coverage.heard


class _Candidate(NamedTuple):
    rank: tuple[bool, bool]
    time: float
    path: Path


def moments(source: ReportSource, evidence: list[Evidence]) -> list[CitedMoment]:
    parts = [_part_citing(source, cited) for cited in evidence]
    frames = {run: _candidates(part) for run, part in {part.run: part for part in parts}.items()}
    return [
        _moment(part, number, cited, frames[part.run])
        for number, (part, cited) in enumerate(zip(parts, evidence, strict=True), 1)
    ]


def mentioned(source: ReportSource, cited: Sequence[Excerpt], time: float) -> CitedMoment | None:
    """What a time in an answer's text means. In a folder, exactly one video's citations must hold it."""
    if source.record.is_folder:
        spans = (one.cited for one in cited)
        holding = {one.video: one for one in spans if int(one.start) <= time <= one.end + 1}
        if len(holding) != 1:
            return None
        source = _part_citing(source, *holding.values())
    if time > (source.video.duration if source.video else source.duration or 0):
        return None
    # 7:13 is how a frame that was seen at 433.6 s is written, and the slide may have changed in between.
    seen = [one for one in source.status.coverage.frames if one == time or int(one) == time]
    time = min(seen, default=time)
    return _moment(source, 0, Evidence(start=time, end=time, note="", seen=bool(seen)), _candidates(source))


def _part_citing(source: ReportSource, cited: Evidence) -> ReportSource:
    """A folder's run may have opened a video twice. The one that cited this span is preferred."""

    def cites_it(part: ReportSource) -> bool:
        own = (result.evidence or result.leads) if (result := part.status.result) else []
        return any((one.start, one.end) == (cited.start, cited.end) for one in own)

    opened = {one.run_id for one in source.status.videos if one.video == cited.video}
    return max((part for part in source.parts if part.run.id in opened), key=cites_it, default=source)


def _candidates(source: ReportSource) -> list[_Candidate]:
    pinned = {source.run.path / path for path in source.memory.keyframes()} if source.memory else set()
    # A look at a few chosen frames is likelier to show the proof than a scan, whose frame may be a cutaway.
    ranked = [
        (frame, (frame.path not in pinned, len(look) > CLOSE_LOOK_FRAMES))
        for look in source.looks
        for frame in look
    ]
    # Of two looks at one instant the later is kept, since it is usually the closer.
    return [_Candidate(rank, one.time, one.path) for one, rank in reversed(ranked) if one.time is not None]


def _moment(source: ReportSource, number: int, cited: Evidence, frames: list[_Candidate]) -> CitedMoment:
    """Of the best frames inside it, the one nearest the middle. Without any, where words were read."""
    # A frame just outside the span may show another scene, so it serves only when the video is gone.
    slack = _ROUNDING if source.video else SLACK_SECONDS
    middle = (cited.start + cited.end) / 2
    inside = [frame for frame in frames if cited.start - slack <= frame.time <= cited.end + slack]
    heard = (
        first for first, last in source.status.coverage.heard if first < cited.end and cited.start < last
    )
    start = max(cited.start, next(heard, 0))
    best = min(inside, key=lambda frame: (frame.rank, abs(frame.time - middle)), default=None)
    time = best.time if best else min((start + cited.end) / 2, start + SHORTEST_CLIP_SECONDS / 2)
    label = wording.label(cited, not source.video or source.video.picture is not None)
    return CitedMoment(number, cited, source.video, time, best.path if best else None, label, source=source)
