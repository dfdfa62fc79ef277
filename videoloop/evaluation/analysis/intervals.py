"""95% intervals for questions that come in clusters, since those about one video succeed or fail together."""

import functools
import math
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from videoloop.evaluation.analysis.schema import Estimate

CONFIDENCE = 0.95


def proportion(scores: Sequence[float], videos: Sequence[Hashable]) -> Estimate:
    """The mean of one score from 0 to 1 a question, in Wilson's interval on the effective sample size."""
    values, clusters = np.asarray(scores, float), _clusters(videos)
    mean, variance = float(values.mean()), _variance(values, clusters)
    # Clustering and repeats never count for more than as many independent questions.
    size = min(len(values), mean * (1 - mean) / variance) if variance else len(values)
    pull = _critical(clusters) ** 2 / size
    centre = (mean + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    return _estimate(mean, centre - reach, centre + reach, variance, videos)


def difference(gains: Sequence[float], videos: Sequence[Hashable]) -> Estimate:
    """The mean of one paired difference from -1 to 1 a question."""
    values, clusters = np.asarray(gains, float), _clusters(videos)
    # An imagined win and loss keep the interval open where two modes happen never to disagree.
    padded = np.append(values, [1, -1])
    variance = max(
        _variance(padded, np.append(clusters, [clusters.max() + 1, clusters.max() + 2])),
        _variance(padded, np.arange(len(padded))),
    )
    centre, reach = float(padded.mean()), _critical(clusters) * math.sqrt(variance)
    low, high = max(-1, centre - reach), min(1, centre + reach)
    return _estimate(float(values.mean()), low, high, _variance(values, clusters), videos)


@functools.cache
def t_quantile(freedom: float) -> float:
    """Student's two-sided critical value.

    With t = sqrt(freedom) tan(angle), the density of the angle is cos(angle)^(freedom - 1).
    """
    edges = np.linspace(0, math.pi / 2, 20_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (freedom - 1))
    return math.sqrt(freedom) * math.tan(np.interp(CONFIDENCE, mass / mass[-1], edges[1:]))


def _clusters(videos: Sequence[Hashable]) -> NDArray[np.intp]:
    """Numbered from 0. One video shows nothing of how videos vary, so its questions stand in."""
    numbers = {video: number for number, video in enumerate(dict.fromkeys(videos))}
    return np.array([numbers[video] for video in videos]) if len(numbers) > 1 else np.arange(len(videos))


def _variance(values: NDArray[np.float64], clusters: NDArray[np.intp]) -> float:
    """Of the mean. Each cluster is scaled up for its own pull on that mean (the CR2 estimator)."""
    if np.ptp(values) == 0:
        return 0
    residuals = np.bincount(clusters, values - values.mean())
    shares = np.bincount(clusters) / len(values)
    return float((residuals**2 / (1 - shares)).sum()) / len(values) ** 2


def _critical(clusters: NDArray[np.intp]) -> float:
    """Clusters of unequal size count as fewer equal ones."""
    effective = len(clusters) ** 2 / int((np.bincount(clusters) ** 2).sum())
    return t_quantile(max(1, effective - 1))


def _estimate(mean: float, low: float, high: float, variance: float, videos: Sequence[Hashable]) -> Estimate:
    return Estimate(
        value=mean,
        low=min(mean, round(low, 6)),
        high=max(mean, round(high, 6)),
        standard_error=round(math.sqrt(variance), 6) if len(videos) > 1 else None,
        questions=len(videos),
        videos=len(set(videos)),
    )
