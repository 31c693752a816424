"""One design's figures as a key of its scenario moves."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwfront.inputs.keys import NumericKey, numeric_key
from hwfront.inputs.loading import load
from hwfront.inputs.scenario import Scenario
from hwfront.system.checks import exceeds
from hwfront.system.evaluation import Evaluation, evaluate_design, evaluate_given


@dataclass(frozen=True)
class Sample:
    value: float
    feasible: bool
    metrics: dict[str, Any]
    loads: dict[str, float]
    """By slot."""
    tokens_per_s_per_user: float | None
    """For serving: 1 / the time per token."""


def _sample(value: float, e: Evaluation) -> Sample:
    each = e.metrics.get("time_per_token_s")
    loads = {slot: part.utilisation for slot, part in e.components.items()}
    return Sample(value, e.feasible, e.metrics, loads, 1 / each if each else None)


def _of_design(evaluation: Evaluation, key: NumericKey, values: Iterable[float]) -> list[Sample]:
    allowed = (value for value in values if key.kind.low <= value <= key.kind.high)
    return [_sample(v, evaluate_design(load(evaluation.scenario, key.at(v)), evaluation.design)) for v in allowed]


def of_given(scenario: Scenario, key: NumericKey, values: Iterable[float]) -> list[Sample]:
    return [_sample(value, evaluate_given(load(scenario, key.at(value)))) for value in values]


def by_block(evaluation: Evaluation) -> list[Sample]:
    """A stream in blocks from a 64th to 64 times its own."""
    key = numeric_key(evaluation.scenario, "workload.block", "key")
    return _of_design(evaluation, key, ((key.value or 0) * 2.0**power for power in range(-6, 7)))


def by_load(evaluation: Evaluation) -> list[Sample]:
    """A serving fleet at its own load, and from a hundredth of its maximum until a part is full."""
    key, most = numeric_key(evaluation.scenario, evaluation.scenario.load_key, "key"), evaluation.metrics["max_rate"]
    if not most:
        return []
    values = [float(value) for value in np.geomspace(most / 100, most, 19)]
    if key.kind.whole:  # users in equal shares, since the fullest replica sets the pace of all
        replicas = evaluation.design["parallel"]["replicas"]
        values = [max(round(value) // replicas, 1) * replicas for value in values]
    samples = _of_design(evaluation, key, sorted({*values, key.value or most}))
    return [sample for sample in samples if not any(exceeds(share, 1) for share in sample.loads.values())]
