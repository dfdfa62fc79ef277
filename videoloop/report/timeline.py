"""Where times fall on a strip as wide as the video, or the range that was asked about, is long."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from videoloop.report.source import ReportSource
from videoloop.utils.text import Span

CELLS = 1000
THINNEST = 3
MOST_TICKS = 6
PIN_PIXELS = 32
# The narrowest strip of each layout in run.css, in pixels.
STRIP_PIXELS = {"narrow": 190, "medium": 400, "wide": 720}
_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 28_800)


@dataclass(frozen=True)
class TimelineView:
    duration: float
    exact: bool = True
    """False where only the latest time that the run touched is known."""
    bounds: Span | None = None

    @classmethod
    def of(cls, source: ReportSource) -> "TimelineView":
        if source.video:
            return cls(source.video.duration, bounds=source.record.bounds)
        if stored := source.duration:
            return cls(stored, bounds=source.record.bounds)
        result, touched = source.status.result, [1.0]
        touched += [moment.end for moment in (*result.unread, *result.evidence)] if result else []
        for coverage in (step.coverage for step in source.steps):
            touched += [*coverage.frames, *(end for _, end in (*coverage.heard, *coverage.read))]
        return cls(max(touched), exact=False)

    @property
    def ends(self) -> Span:
        return self.bounds or (0, self.duration)

    def percent(self, time: float) -> str:
        return f"{100 * self._share(time):.2f}%"

    def ticks(self) -> range:
        """Between the ends, which have labels of their own."""
        start, end = self.ends
        step = next((s for s in _ROUND_SECONDS if (end - start) / s <= MOST_TICKS), math.ceil(end - start))
        return range(step * math.ceil(start / step + 0.8), math.ceil(end - 0.8 * step), step)

    def pin_rows(self, spans: Sequence[Span]) -> list[dict[str, int]]:
        """For each span, the first row in each layout where its pin covers no other."""
        middles = [self._share((start + end) / 2) for start, end in spans]
        rows: list[dict[str, int]] = [{} for _ in spans]
        for layout, pixels in STRIP_PIXELS.items():
            taken: dict[int, float] = {}
            for place in sorted(range(len(spans)), key=middles.__getitem__):
                left = middles[place] * pixels
                row = next((row for row, right in taken.items() if right <= left), len(taken) + 1)
                rows[place][layout], taken[row] = row, left + PIN_PIXELS
        return rows

    def instants(self, times: Iterable[float]) -> str:
        """An SVG path of lines, which a stroke keeps visible and apart at any width."""
        cells = {round(CELLS * self._share(time)) for time in times if self.ends[0] <= time <= self.ends[1]}
        return "".join(f"M{cell} 0V1" for cell in sorted(cells))

    def spans(self, spans: Iterable[Span]) -> str:
        """An SVG path, `CELLS` wide and 1 high. Its length is bounded, however many spans there are."""
        runs: list[list[int]] = []
        for start, end in sorted(spans):
            if end < self.ends[0] or start > self.ends[1]:
                continue
            first = min(round(CELLS * self._share(start)), CELLS - THINNEST)
            last = max(round(CELLS * self._share(end)), first + THINNEST)
            if runs and first <= runs[-1][1]:
                runs[-1][1] = max(runs[-1][1], last)
            else:
                runs.append([first, last])
        return "".join(f"M{first} 0H{last}V1H{first}z" for first, last in runs)

    def _share(self, time: float) -> float:
        start, end = self.ends
        return min(max((time - start) / (end - start), 0), 1)
