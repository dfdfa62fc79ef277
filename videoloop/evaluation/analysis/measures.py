"""The groups that questions fall in, where in its video a run looked, and whether it cited the evidence."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import get_args

import numpy as np

from videoloop.evaluation.analysis.schema import Quartile
from videoloop.evaluation.outcome import Outcome
from videoloop.evaluation.sample import Sample
from videoloop.utils.text import Span

QUARTILES: tuple[Quartile, ...] = get_args(Quartile)

TENTHS = 10
MAX_STRAY_SECONDS = 60


def by_tag(samples: Sequence[Sample]) -> dict[str, dict[str, list[Sample]]]:
    tags: dict[str, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for sample in samples:
        for tag, values in sample.all_tags.items():
            for value in values:
                tags[tag][value].append(sample)
    return {
        tag: {value: groups[value] for value in sorted(groups, key=_natural)} for tag, groups in tags.items()
    }


def by_difficulty(samples: Sequence[Sample]) -> dict[Quartile, list[Sample]]:
    """Equally hard questions stay together, in the quartile of their middle rank.

    The top and bottom groups are `hardest` and `easiest` however large ties make them.
    """
    rated = [sample for sample in samples if sample.difficulty is not None]
    _, levels, counts = np.unique(
        np.array([sample.difficulty for sample in rated], float), return_inverse=True, return_counts=True
    )
    if len(counts) < 2:
        return {}
    middles = counts.cumsum() - counts / 2
    places = (4 * middles // len(rated)).astype(int)[levels]
    places = np.select([places == places.min(), places == places.max()], [0, 3], places)
    return {
        QUARTILES[place]: [sample for sample, own in zip(rated, places, strict=True) if own == place]
        for place in np.unique(places)
    }


def _natural(value: str) -> str:
    """Sorts 60 before 600 before 3600."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), value.casefold())


def frames_by_tenth(outcomes: Iterable[Outcome]) -> list[float]:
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
