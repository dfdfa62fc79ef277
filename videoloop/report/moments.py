"""Each cited moment with its frame, its words, and the stretch of video worth playing."""

import math
from dataclasses import dataclass
from pathlib import Path

from videoloop.media.clips import Clip
from videoloop.media.cues import Cue
from videoloop.media.frames.extract import frames_at
from videoloop.memory.coverage import SLACK_SECONDS
from videoloop.report.source import ReportSource
from videoloop.result import Evidence
from videoloop.utils.threads import cached_property

SHORTEST_CLIP_SECONDS = 4
STILL_SIDE = 960
# Frames are filed under their time to two decimals.
_ROUNDING = 0.01


@dataclass(frozen=True)
class CitedMoment:
    source: ReportSource
    number: int
    cited: Evidence
    time: float
    """The instant that stands for the whole span."""
    filed: Path | None
    """The frame at that instant, if the run looked at it."""
    pinned: bool = False

    @property
    def in_video(self) -> bool:
        """A model can cite a time past the end."""
        return self.source.video is not None and self.cited.start <= self.source.video.duration

    @cached_property
    def words(self) -> list[Cue]:
        return self.source.words(self.cited.start, max(self.cited.end, self.cited.start + _ROUNDING))

    @cached_property
    def steps(self) -> list[int]:
        """Those that saw or heard it."""
        start, end = self.cited.start, self.cited.end
        return [step.number for step in self.source.steps if step.coverage.supports(start, end)]

    def frame(self) -> Path | bytes | None:
        if self.filed or not (self.source.video and self.in_video):
            return self.filed
        found = frames_at(self.source.video, [self.time], max_side=STILL_SIDE).frames
        return found[0].jpeg if found else None

    def clip(self, longest: int) -> Clip:
        """Whole seconds. A short span is padded. A long one is cut at its start, or around a pinned frame."""
        assert self.source.video is not None
        start, end, duration = self.cited.start, self.cited.end, self.source.video.duration
        length = min(max(math.ceil(end - start), SHORTEST_CLIP_SECONDS), longest, duration)
        if end - start <= length:
            first = (start + end - length) / 2
        else:
            first = min(max(self.time - length / 2, start), end - length) if self.pinned else start
        first = max(0, min(first, duration - length))
        return self.source.clip(first, first + length)


def moments(source: ReportSource, evidence: list[Evidence]) -> list[CitedMoment]:
    pinned = {source.run.path / path for path in source.memory.keyframes()}
    filed = [*source.inherited.frames, *(frame for step in source.steps for frame in step.frames)]
    # Of two looks at one instant the later is kept, since it is usually the closer.
    frames = [(frame.time, frame.path) for frame in reversed(filed) if frame.time is not None]
    return [_moment(source, number, cited, frames, pinned) for number, cited in enumerate(evidence, 1)]


def _moment(
    source: ReportSource, number: int, cited: Evidence, frames: list[tuple[float, Path]], pinned: set[Path]
) -> CitedMoment:
    """Prefers the frame that memory pinned, then the one nearest the middle."""
    # A frame just outside the span may show another scene, so it serves only when the video is gone.
    slack = _ROUNDING if source.video else SLACK_SECONDS
    middle = (cited.start + cited.end) / 2
    inside = [frame for frame in frames if cited.start - slack <= frame[0] <= cited.end + slack]
    if inside:
        time, path = min(inside, key=lambda frame: (frame[1] not in pinned, abs(frame[0] - middle)))
        return CitedMoment(source, number, cited, time, path, path in pinned)
    return CitedMoment(source, number, cited, min(middle, cited.start + SHORTEST_CLIP_SECONDS / 2), None)
