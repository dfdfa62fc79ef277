"""Sorting questions into the groups that accuracy is broken down by."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import get_args

import numpy as np

from videoloop.evaluation.analysis.schema import Quartile
from videoloop.evaluation.sample import Sample

QUARTILES: tuple[Quartile, ...] = get_args(Quartile)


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
