"""Where in the video a run looked, and whether it pointed at the evidence."""

from collections.abc import Iterable, Sequence

import numpy as np

from videoloop.evaluation.outcome import Outcome
from videoloop.utils.text import Span

TENTHS = 10
MAX_STRAY_SECONDS = 60


def looks(outcomes: Iterable[Outcome]) -> list[float]:
    """The share of all frames in each tenth of their video."""
    tenths = [
        min(TENTHS - 1, max(0, int(TENTHS * time / outcome.duration)))
        for outcome in outcomes
        if outcome.duration
        for time in outcome.frames
    ]
    return [count / len(tenths) for count in np.bincount(tenths, minlength=TENTHS).tolist()] if tenths else []


def hits(outcome: Outcome, spans: Sequence[Span]) -> bool:
    """Whether the citations touch the evidence, and cover little enough besides to be of use."""
    cited = [(evidence.start, evidence.end) for evidence in outcome.evidence]
    if not any(start <= last and end >= first for start, end in cited for first, last in spans):
        return False
    known = _covered(spans)
    allowed: float = MAX_STRAY_SECONDS
    if outcome.duration:
        # Or else citing all of a short video would count.
        allowed = min(allowed, max(0, outcome.duration - known) / 2)
    return _covered([*cited, *spans]) - known <= allowed


def _covered(spans: Iterable[Span]) -> float:
    total = reached = 0.0
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total
