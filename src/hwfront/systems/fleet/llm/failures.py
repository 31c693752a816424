"""This module says what failures, checkpoints and restarts leave of a training run's time.

Failures come at random, M = mtbf / accelerators apart. To get through τ seconds of work and a checkpoint of C, with a
restart of R after each failure, takes M·e^(R/M)·(e^((τ + C)/M) − 1) seconds on average (Daly, "A higher order estimate
of the optimum checkpoint interval for restart dumps", 2006). Goodput is τ over that.
"""

import numpy as np

from hwfront.core.arrays import Column
from hwfront.inputs.llm_keys import Training

_NEWTON_STEPS = 8


def _best_exponent(cost: Column) -> Column:
    """Return y = (τ + C)/M at the best τ, which is the root of y − 1 + e^(−y) = cost, where cost = C/M."""
    y = np.sqrt(2 * cost) + cost
    for _ in range(_NEWTON_STEPS):
        y = y - (y + np.expm1(-y) - cost) / np.maximum(-np.expm1(-y), 1e-300)
    return y


def checkpoint_interval(w: Training, accelerators: Column) -> Column:
    """Return the best seconds of work between checkpoints: τ = M(1 − e^(−y)), which is near √(2CM) while C ≪ M."""
    between = (w.mtbf or np.nan) / accelerators
    return -between * np.expm1(-_best_exponent(w.checkpoint_time / between))


def goodput(w: Training, accelerators: Column) -> Column:
    """Return the share of the time that is useful work at the best interval, e^(−y − R/M), or 1 with no `mtbf`."""
    if not w.mtbf:
        return 1.0
    between = w.mtbf / accelerators
    return np.exp(-_best_exponent(w.checkpoint_time / between) - w.restart_time / between)
