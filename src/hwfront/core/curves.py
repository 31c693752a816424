"""This module follows one design's figures as a key of its scenario moves."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from hwfront.core import bisection
from hwfront.core.evaluation import Evaluation, evaluate_design, evaluate_given
from hwfront.core.keys import NumericKey, numeric_key
from hwfront.core.scenario import Scenario
from hwfront.inputs.fields import Data


@dataclass(frozen=True)
class Sample:
    value: float
    feasible: bool
    metrics: Data
    loads: dict[str, float]
    """This maps each slot to its load."""
    tokens_per_s_per_user: float | None
    """This is for serving: 1 / the time per token."""


def _sample(value: float, e: Evaluation) -> Sample:
    each = e.metrics.get("time_per_token_s")
    loads = {slot: part.utilisation for slot, part in e.components.items()}
    return Sample(value, e.feasible, e.metrics, loads, 1 / each if each else None)


def of_design(evaluation: Evaluation, key: NumericKey, values: Iterable[float]) -> list[Sample]:
    allowed = (value for value in values if key.kind.low <= value <= key.kind.high)
    return [
        _sample(v, evaluate_design(evaluation.scenario.changed(key.at(v)), evaluation.assessment.design))
        for v in allowed
    ]


def of_given(scenario: Scenario, key: NumericKey, values: Iterable[float]) -> list[Sample]:
    return [_sample(value, evaluate_given(scenario.changed(key.at(value)))) for value in values]


def by_block(evaluation: Evaluation) -> list[Sample]:
    """Return a stream's figures with blocks from a 64th to 64 times its own, unless a log sets their sizes."""
    if "workload.block" in evaluation.scenario.unused:
        return []
    key = numeric_key(evaluation.scenario, "workload.block", "key")
    return of_design(evaluation, key, ((key.value or 0) * 2.0**power for power in range(-6, 7)))


def most_steps(
    evaluation: Evaluation, key: NumericKey, step: float, counts: range, test: Callable[[Sample], bool]
) -> int:
    """Return the most steps of load at which a design passes a test, or one fewer than the first of `counts`."""
    return bisection.last_holding(counts, lambda count: any(map(test, of_design(evaluation, key, [count * step]))))


def most_load(evaluation: Evaluation, ceiling: float, headroom: float) -> float | None:
    """Return, to three digits, the load up to which a design passes. A part is full at `headroom` times its load.

    The ceiling usually binds first, and two evaluations show that it does. Otherwise this bisects.
    """
    key = numeric_key(evaluation.scenario, evaluation.scenario.load_key, "key")
    if not (own := key.value):
        return None
    step = 10.0 ** (math.floor(math.log10(own * ceiling * headroom)) - 2)
    guess, top = (math.floor(own * share * headroom / step + 1e-9) for share in (ceiling, 1))
    if [sample.feasible for sample in of_design(evaluation, key, [guess * step, (guess + 1) * step])] != [True, False]:
        guess = most_steps(
            evaluation, key, step, range(math.floor(own / step) + 1, top + 1), lambda each: each.feasible
        )
    return max(own, guess * step)
