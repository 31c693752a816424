"""Waits and percentiles of one stage. All functions work on arrays, element by element."""

from statistics import NormalDist

import numpy as np

from hwfront.components.table import Array


def lognormal_excess(cv: Array, percentile: float) -> Array:
    """(percentile − mean) / mean of a lognormal time: exp(zσ − σ²/2) − 1 with σ² = ln(1 + cv²), and at least 0."""
    variance = np.log1p(cv * cv)
    z = NormalDist().inv_cdf(percentile / 100)
    return np.maximum(np.expm1(z * np.sqrt(variance) - variance / 2), 0.0)


def mean_wait(load: Array, arrival_cv: float, cv: Array) -> Array:
    """Kingman's mean wait in service times, for 0 < ρ < 1: ρ/(1 − ρ) × (c² + s²)/2.

    For c < 1 it takes Krämer and Langenbach-Belz's factor, exp(−2(1 − ρ)(1 − c²)² / (3ρ(c² + s²))).
    """
    c2 = arrival_cv**2
    spread, odds = c2 + cv * cv, load / (1 - load)
    wait = odds * spread / 2
    return wait * np.exp(-2 * (1 - c2) ** 2 / (3 * odds * spread)) if c2 < 1 else wait


def tail_decay(load: Array, arrival_cv: float, cv: Array) -> Array:
    """ηS, where η solves E[exp(η(S − gap))] = 1 for gamma-distributed service times and gaps.

    With u = ηS and v = ln E[exp(ηS)], u = (1 − exp(−v s²))/s², and v solves v = ln(1 + u c²/ρ)/c². The right side is
    concave in v, so Newton's method falls to the root from any start above it.
    """
    s2, c2 = cv * cv, max(arrival_cv**2, 1e-12)
    ratio = c2 / load
    v = np.log1p(ratio / s2) / c2
    for _ in range(60):
        lost = np.expm1(-v * s2)
        inner = -lost / s2 * ratio
        step = (np.log1p(inner) / c2 - v) / ((1 + lost) / (load * (1 + inner)) - 1)
        v = v - step
        if not (step > 1e-9 * v).any():
            break
    return -np.expm1(-v * s2) / s2


def wait_excess(load: Array, arrival_cv: float, cv: Array, wait: Array, percentile: float) -> Array:
    """Percentile less mean of the wait, in service times, from P(wait > t) = min(1, ηw)·exp(−ηt)."""
    decay = tail_decay(load, arrival_cv, cv)
    waiting = np.minimum(decay * wait, 1.0) / (1 - percentile / 100)
    return np.maximum(np.log(np.maximum(waiting, 1.0)) / decay - wait, 0.0)
