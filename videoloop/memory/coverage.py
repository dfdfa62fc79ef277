"""What a run has really seen and heard. Only code writes this."""

import bisect
import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel

from videoloop.outcome import Basis, Receipt
from videoloop.utils.text import Span, span
from videoloop.wording import CLOSE_SECONDS

# Citations are usually rounded to whole seconds.
SLACK_SECONDS = 1.0
SPANS_SHOWN = 12


class Coverage(BaseModel):
    frames: list[float] = []
    """The times of frames that a model was shown, thinned where they lie close together."""
    heard: list[Span] = []
    """Where the words that a model was shown are said."""
    read: list[Span] = []
    """Ranges whose transcript was shown in full, silence included."""

    def __or__(self, other: "Coverage") -> "Coverage":
        return Coverage(
            frames=_thinned(sorted([*self.frames, *other.frames])),
            heard=merge([*self.heard, *other.heard]),
            read=merge([*self.read, *other.read]),
        )

    def basis(self, start: float, end: float) -> list[Basis]:
        """Whether a frame from this span was seen, and whether words from it were read."""
        start, end = start - SLACK_SECONDS, end + SLACK_SECONDS
        covered: dict[Basis, bool] = {
            "picture": bisect.bisect_left(self.frames, start) < bisect.bisect_right(self.frames, end),
            "speech": any(first < end and start < last for first, last in self.heard),
        }
        return [basis for basis in covered if covered[basis]]

    def unread(self, bounds: Span) -> list[Span]:
        return uncovered(bounds, self.read, longer_than=SLACK_SECONDS)

    def describe_frames(self, bounds: Span) -> str:
        if not self.frames:
            return "No frame has been looked at."
        times = np.array(self.frames)
        breaks = np.flatnonzero(np.diff(times) > CLOSE_SECONDS)
        runs = list(zip(times[[0, *(breaks + 1)]].tolist(), times[[*breaks, -1]].tolist(), strict=True))
        close = [(first, last) for first, last in runs if first < last]
        gaps = uncovered(bounds, runs, longer_than=CLOSE_SECONDS)
        return (
            f"Seen at least every {span(CLOSE_SECONDS)}: {_longest(close, SPANS_SHOWN)}. "
            f"Widest stretches with no frame: {_longest(gaps, 4)}."
        )

    def describe_words(self, bounds: Span) -> str:
        unread = _longest(self.unread(bounds), SPANS_SHOWN)
        return f"Transcript read: {_longest(self.read, SPANS_SHOWN)}. Unread: {unread}."


def receipt(frames: Iterable[float], bounds: Span) -> Receipt:
    first, last = bounds
    times = sorted({round(time, 2) for time in frames})
    edges = [first, *(time for time in times if first < time < last), last]
    gap = max(end - start for start, end in itertools.pairwise(edges))
    return Receipt(frames=len(times), longest_gap=round(gap, 2))


def _thinned(times: list[float]) -> list[float]:
    """Drops the times that `basis` could never miss, so the list is bounded by the video's length."""
    kept: list[float] = []
    for time in times:
        if len(kept) > 1 and time - kept[-2] <= 2 * SLACK_SECONDS:
            kept.pop()
        if time not in kept[-1:]:
            kept.append(time)
    return kept


def merge(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1] + SLACK_SECONDS:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def uncovered(whole: Span, covered: Sequence[Span], longer_than: float = 0) -> list[Span]:
    """The parts of `whole` between spans that are in order."""
    first, last = whole
    edges = [first, *(min(max(edge, first), last) for edge in itertools.chain.from_iterable(covered)), last]
    between = zip(edges[::2], edges[1::2], strict=True)
    return [(start, end) for start, end in between if end - start > longer_than]


def _longest(spans: Sequence[Span], count: int) -> str:
    shown = sorted(sorted(spans, key=lambda pair: pair[0] - pair[1])[:count])
    rest = f" and {len(spans) - count} shorter" if len(spans) > count else ""
    return (", ".join(span(round(start), round(end)) for start, end in shown) or "none") + rest
