"""The subject of a report is one design, with everything that the report shows of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from hwfront.core.curves import Sample
from hwfront.core.documents.pictures import Elevation
from hwfront.core.evaluation import Evaluation
from hwfront.core.minimum_specs import Sizing
from hwfront.core.results import Judgement, Result
from hwfront.core.steps import Breakdown, breakdown_of
from hwfront.studies import assumptions
from hwfront.studies.assumptions import Assumption
from hwfront.studies.explanation import Explanation, explain
from hwfront.studies.review import margins, racks
from hwfront.studies.review.margins import Headroom, Margin


@dataclass(frozen=True, eq=False, kw_only=True)
class Subject:
    """The subject is the design that a report is about. What does not apply to its workload is None or empty."""

    origin: Literal["given", "best"]
    evaluation: Evaluation
    explanation: Explanation
    by_part: dict[str, Breakdown]
    margins: list[Margin]
    racks: list[Elevation]
    assumptions: list[Assumption]
    most_load: float | None = None
    """For serving, this is the load up to which it meets its requirements. Its `max_rate` heeds no budget."""
    headroom: list[Headroom] = field(default_factory=list)
    by_block: list[Sample] = field(default_factory=list)
    simulation: Judgement | None = None
    by_load: list[Sample] = field(default_factory=list)
    roofline: Result | None = None
    sizing: Sizing | None = None
    chip: Result | None = None
    nearest_its_budget: str | None = None
    """Of several workloads, this is the one whose latency the report leads with."""


def subject_of(origin: Literal["given", "best"], evaluation: Evaluation) -> Subject:
    explanation, a = explain(evaluation, None), evaluation.assessment
    sums, nearest = dict(explanation.sums), a.leading_latency.workload
    if nearest:
        sums["latency"] = list(a.derivation(a.leading_latency))
    parts = {name: breakdown_of(sums[name]) for name in a.by_part if name in sums}
    return Subject(
        origin=origin,
        evaluation=evaluation,
        explanation=explanation,
        by_part={name: each for name, each in parts.items() if each},
        margins=margins.of(evaluation),
        racks=racks.of(evaluation),
        assumptions=assumptions.of(evaluation),
        nearest_its_budget=nearest,
        **a.system.details(evaluation, None),
    )
