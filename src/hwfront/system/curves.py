"""One design's figures as a key of its scenario moves."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hwfront.inputs.keys import NumericKey, numeric_key
from hwfront.inputs.loading import load
from hwfront.inputs.scenario import Scenario
from hwfront.system.evaluation import Evaluation, evaluate_design, evaluate_given


@dataclass(frozen=True)
class Sample:
    value: float
    feasible: bool
    metrics: dict[str, Any]


def of_given(scenario: Scenario, key: NumericKey, values: Iterable[float]) -> list[Sample]:
    judged = ((value, evaluate_given(load(scenario, key.at(value)))) for value in values)
    return [Sample(value, e.feasible, e.metrics) for value, e in judged]


def by_block(evaluation: Evaluation) -> list[Sample]:
    """A stream in blocks from a 64th to 64 times its own."""
    key = numeric_key(evaluation.scenario, "workload.block", "key")
    sizes = [(key.value or 0) * 2.0**power for power in range(-6, 7)]
    judged = (
        (size, evaluate_design(load(evaluation.scenario, key.at(size)), evaluation.design))
        for size in sizes
        if key.kind.low <= size <= key.kind.high
    )
    return [Sample(size, e.feasible, e.metrics) for size, e in judged]
