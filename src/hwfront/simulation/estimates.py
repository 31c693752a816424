"""Means and percentiles of a run, with 95 % intervals.

Successive latencies are correlated, so the run is cut into batches long enough to be nearly independent, and the
intervals come from the scatter between those.
"""

import math
from dataclasses import dataclass

import numpy as np

from hwfront.components.table import Array

BATCHES = 20
STUDENT_T = 2.093
"""The 97.5 % point, for BATCHES − 1 degrees of freedom."""
LEAST_BEYOND = 10
"""With fewer blocks beyond a percentile, the run cannot bound it from above."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def _standard_error(values: Array) -> float:
    means = [batch.mean() for batch in np.array_split(values, BATCHES)]
    return float(np.std(means, ddof=1)) / math.sqrt(BATCHES)


def mean(values: Array) -> Estimate:
    """The mean ± t × the standard error of the batches' means."""
    value, margin = float(values.mean()), STUDENT_T * _standard_error(values)
    return Estimate(value, max(value - margin, 0.0), value + margin)


def quantile(ordered: Array, share: float) -> float:
    """Linear between the two nearest of the sorted values."""
    place = min(max(share, 0.0), 1.0) * (len(ordered) - 1)
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    return float(low + (high - low) * (place % 1))


def percentile(values: Array, ordered: Array, percent: float) -> Estimate:
    """Woodruff's interval: one for the share q of blocks beyond the estimate, mapped back through the sorted values.

    With e the standard error of q between batches, and at least a binomial's, the share lies in q ± t·e. The true
    latency is then no lower than at the share q + t·e, and no higher than at q·exp(−t·e/q), which stays above 0.
    """
    q = 1 - percent / 100
    value = quantile(ordered, 1 - q)
    error = max(_standard_error((values > value).astype(float)), math.sqrt(q * (1 - q) / len(values)))
    factor = math.exp(min(STUDENT_T * error / q, 700))
    high = quantile(ordered, 1 - q / factor) if q * len(values) >= LEAST_BEYOND else math.inf
    return Estimate(value, quantile(ordered, 1 - q * factor), high)
