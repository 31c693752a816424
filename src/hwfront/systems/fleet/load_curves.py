"""This module evaluates a serving fleet at other loads than its own."""

import math

import numpy as np

from hwfront.core.arrays import exceeds
from hwfront.core.curves import Sample, most_steps, of_design
from hwfront.core.evaluation import Evaluation
from hwfront.core.keys import numeric_key
from hwfront.inputs.units import rounded


def _fits(sample: Sample) -> bool:
    return not any(exceeds(share, 1) for share in sample.loads.values())


def by_load(evaluation: Evaluation) -> list[Sample]:
    """Return a serving fleet's figures at its own load, and from a hundredth of what fills a part up to that."""
    key = numeric_key(evaluation.scenario, evaluation.scenario.load_key, "key")
    if not (evaluation.serving and evaluation.serving.users_that_fit):
        return []
    if key.kind.whole:  # users in equal shares, since the fullest replica sets the pace of all
        step = evaluation.design["parallel"]["replicas"]
        most = most_steps(evaluation, key, step, range(1, evaluation.serving.users_that_fit // step + 1), _fits)
    else:
        step, most = evaluation.metrics["max_rate"] / 1000, 1000
    shares = np.rint(most * np.concatenate([np.geomspace(0.01, 0.1, 7), np.linspace(0.15, 1, 18)]))
    return list(filter(_fits, of_design(evaluation, key, sorted({*(int(n) * step for n in shares), key.value or 0}))))


def most_served(evaluation: Evaluation) -> float:
    """Return the load up to which a design passes. A fleet knows its own capacity, unless it replays a log."""
    key = numeric_key(evaluation.scenario, evaluation.scenario.load_key, "key")
    if capacity := evaluation.serving.capacity:
        return round(capacity.load) if key.kind.whole else float(capacity.load)
    own, top = key.value or 0, evaluation.serving.users_that_fit if key.kind.whole else evaluation.metrics["max_rate"]
    step = 1 if key.kind.whole else 10.0 ** (math.floor(math.log10(own)) - 2)
    counts = range(math.floor(own / step) + 1, math.floor(top / step) + 1)
    most = max(own, most_steps(evaluation, key, step, counts, lambda sample: sample.feasible) * step)
    return most if key.kind.whole else max(own, rounded(most, 3, up=False))
