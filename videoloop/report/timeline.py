"""Where times fall on a strip as wide as the video is long."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from videoloop.memory.legacy import parse_duration
from videoloop.report.source import ReportSource
from videoloop.utils.text import Span

CELLS = 1000
THINNEST = 3
MOST_TICKS = 6
_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 28_800)


@dataclass(frozen=True)
class TimelineView:
    duration: float
    exact: bool = True
    """False where only the latest time that the run touched is known."""

    @classmethod
    def of(cls, source: ReportSource) -> "TimelineView":
        if source.video:
            return cls(source.video.duration)
        if stored := source.record.duration or parse_duration(source.memory):
            return cls(stored)
        result, touched = source.status.result, [1.0]
        touched += [moment.end for moment in (*result.unread, *result.evidence)] if result else []
        for coverage in (step.coverage for step in source.steps):
            touched += [*coverage.frames, *(end for _, end in (*coverage.heard, *coverage.read))]
        return cls(max(touched), exact=False)

    def percent(self, time: float) -> str:
        return f"{100 * min(time / self.duration, 1):.2f}%"

    def ticks(self) -> range:
        step = next((s for s in _ROUND_SECONDS if self.duration / s <= MOST_TICKS), math.ceil(self.duration))
        # The end has a label of its own.
        return range(0, math.ceil(self.duration - 0.8 * step), step)

    def instants(self, times: Iterable[float]) -> str:
        return self.spans((time, time) for time in times)

    def spans(self, spans: Iterable[Span]) -> str:
        """An SVG path, `CELLS` wide and 1 high. Its length is bounded, however many spans there are."""
        runs: list[list[int]] = []
        for start, end in sorted(spans):
            first = min(round(CELLS * start / self.duration), CELLS - THINNEST)
            last = min(max(round(CELLS * end / self.duration), first + THINNEST), CELLS)
            if runs and first <= runs[-1][1]:
                runs[-1][1] = max(runs[-1][1], last)
            else:
                runs.append([first, last])
        return "".join(f"M{first} 0H{last}V1H{first}z" for first, last in runs)
