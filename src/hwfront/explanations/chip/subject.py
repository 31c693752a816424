"""One accelerator of a design as the streaming model sees it, whatever the workload."""

import math
from dataclasses import dataclass, replace
from typing import Any

from hwfront.components.table import number
from hwfront.inputs.errors import InputError
from hwfront.model.evaluation import Evaluation
from hwfront.model.fleet import custom
from hwfront.model.fleet.assessment import FleetAssessment
from hwfront.model.fleet.serving import ServingFleet
from hwfront.model.graph_assessment import GraphAssessment
from hwfront.scenario.template import LAYOUT


@dataclass(frozen=True, eq=False)
class Subject:
    terms: GraphAssessment
    multiply: dict[str, int]
    """m, k and n."""
    value_bytes: float

    def changed(self, slot: str, **fields: Any) -> GraphAssessment:
        """With other values in one slot."""
        a = self.terms
        return GraphAssessment(a.scenario, a.design | {slot: a.design[slot] | fields})


def _tokens(a: FleetAssessment) -> int:
    """In one multiply: the sequences that decode together, or a micro-batch's tokens."""
    plan: dict[str, int] = a.design["parallel"]
    fleet = a.fleet
    if isinstance(fleet, ServingFleet):
        batch = min(number(fleet.fast.needed), number(fleet.fast.room))
        return math.ceil(batch / (plan["pipeline"] * plan["attention_data"]))
    return math.ceil(plan["micro_batch"] * int(vars(a.scenario.workload)["sequence"]) / plan["context"])


def _of_fleet(a: FleetAssessment) -> Subject:
    if not (stream := a.fleet.candidates.stream):
        fix = 'is bought whole, so its inside is not modelled; use "custom", as `hwfront chip decode-chip` does'
        raise InputError(a.scenario.problem("design.accelerator.part", fix))
    rate = min(number(a.fleet.candidates.pick(a.fleet.boxes, slot).low("rate")) for slot in custom.MEMORY_PATH)
    design = {slot: a.design.get(slot, entry) for slot, entry in stream.design.items() if slot in a.design}
    design[LAYOUT] = stream.design[LAYOUT]
    stream = replace(stream, workload=stream.workload.model_copy(update={"rate": rate}), design=design)
    multiply = custom.multiply(a.scenario, a.design["parallel"]["tensor"], _tokens(a))
    return Subject(GraphAssessment(stream, design), multiply, custom.value_bytes(a.scenario))


def of(evaluation: Evaluation) -> Subject:
    a = evaluation._terms
    if isinstance(a, FleetAssessment):
        return _of_fleet(a)
    assert isinstance(a, GraphAssessment)
    if a.bought:
        raise InputError(
            a.scenario.problem("design.accelerator.part", 'is bought, so its inside is unknown; use "custom"')
        )
    return Subject(a, a.scenario.workload.matmul, a.design.get("compute", {}).get("bits", 8) / 8)
