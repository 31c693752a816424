"""This module estimates the means and percentiles of a run, with 95 % intervals.

Successive latencies are correlated, so the run is cut into batches long enough to be nearly independent, and the
intervals come from the scatter between those.
"""

import math
from dataclasses import dataclass

import numpy as np

from hwfront.core.arrays import Array, Mask
from hwfront.inputs import fields

BATCHES = 20
STUDENT_T = 2.093
"""This is the 97.5 % point, for BATCHES − 1 degrees of freedom."""
LEAST_BEYOND = 8
"""Slow blocks come in clumps. Unless so many batches have one beyond a percentile, a run cannot bound it from above."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def _batch_means(values: Array | Mask) -> Array:
    return np.array([batch.mean() for batch in np.array_split(values, BATCHES)])


def _standard_error(means: Array) -> float:
    return float(np.std(means, ddof=1)) / math.sqrt(BATCHES)


def mean(values: Array) -> Estimate:
    """Return the mean ± t × the standard error of the batches' means."""
    value, margin = float(values.mean()), STUDENT_T * _standard_error(_batch_means(values))
    return Estimate(value, max(value - margin, 0.0), value + margin)


def quantile(ordered: Array, share: float) -> float:
    """Return a quantile, interpolated between the two nearest of the sorted values."""
    place = min(max(share, 0.0), 1.0) * (len(ordered) - 1)
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    return float(low + (high - low) * (place % 1))


def percentile(values: Array, ordered: Array, percent: float) -> Estimate:
    """Return Woodruff's interval, which maps that of the share q of blocks beyond the estimate to the sorted values.

    With e the standard error of q between batches, and at least a binomial's, the percentile lies between the
    latencies that the shares q + t·e and q − t·e exceed.
    """
    q = 1 - percent / 100
    value = quantile(ordered, 1 - q)
    beyond = _batch_means(values > value)
    margin = STUDENT_T * max(_standard_error(beyond), math.sqrt(q * (1 - q) / len(values)))
    is_bounded = margin < q and np.count_nonzero(beyond) >= LEAST_BEYOND
    high = quantile(ordered, 1 - q + margin) if is_bounded else math.inf
    return Estimate(value, quantile(ordered, 1 - q - margin), high)


def share_interval(hits: int, count: int) -> tuple[float, float]:
    """Return Wilson's interval for independent trials: (k + z²/2 ± z·√(k(n − k)/n + z²/4)) / (n + z²), z = 1.96."""
    z = 1.96
    middle, margin = hits + z * z / 2, z * math.sqrt(hits * (count - hits) / count + z * z / 4)
    return max((middle - margin) / (count + z * z), 0.0), min((middle + margin) / (count + z * z), 1.0)


SEED = fields.whole(1e15, 0)
