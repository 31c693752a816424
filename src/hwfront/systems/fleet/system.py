"""The scenario of one serving or training workload compiles to this system."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

from hwfront.core import bisection
from hwfront.core.arrays import number
from hwfront.core.control import Control
from hwfront.core.design import ACCELERATOR, COMPUTE, LAYOUT, Design
from hwfront.core.evaluation import Evaluation
from hwfront.core.findings import Burden
from hwfront.core.keys import NumericKey
from hwfront.core.metrics import Figure
from hwfront.core.minimum_specs import Sizing
from hwfront.core.results import Result
from hwfront.core.steps import Fix
from hwfront.core.system import StudyDefaults, System
from hwfront.inputs.errors import InputError
from hwfront.inputs.fields import Data
from hwfront.inputs.parts import CUSTOM
from hwfront.systems.fleet import load_curves, plans, sizing
from hwfront.systems.fleet.assessment import FleetAssessment
from hwfront.systems.fleet.constraints import CONSTRAINTS
from hwfront.systems.fleet.description import FleetDescription, ServingDescription, TrainingDescription
from hwfront.systems.fleet.model import custom
from hwfront.systems.fleet.model.serving import ServingFleet
from hwfront.systems.fleet.scenario import FleetScenario

if TYPE_CHECKING:
    from hwfront.systems.fleet.search.space import FleetSpace


BURDENS = {
    "sequence": Burden("sequences of {} tokens", 1),
    "reply": Burden("replies of {} tokens", 1),
    "prompt": Burden("prompts of {} tokens", 1),
    "requests_per_s": Burden("{} requests a second", 1e-6),
    "users": Burden("{} users", 1),
}
WHY_NOT = {
    "simulate": "it follows the items of a stream, and `evaluate` gives a model's times, replayed or not",
    "roofline": "a language model's work has no one intensity; give --part and a kernel such as --matmul",
    "size --sweep": "it sweeps the DRAM of a stream",
    "chip": 'the accelerator is bought, so its inside is not modelled; `hwfront chip decode-chip` has a "custom" one',
}
_DIVIDED = ("workload.global_batch", "workload.sequence")
_DEGREES = ("design.parallel.", "design.prefill.")


class FleetSystem(System):
    """This is one pool of like replicas, and perhaps a second that prefills for it. A mix is made of such fleets."""

    scenario: FleetScenario
    count_field = "parallel", "replicas"
    study_defaults = StudyDefaults(useful_within=10)

    def __init__(self, scenario: FleetScenario) -> None:
        self.scenario = scenario
        self.constraints = tuple(constraint for rule in CONSTRAINTS for constraint in rule(scenario))

    def assess(self, design: Design) -> FleetAssessment:
        return FleetAssessment(self, design)

    def space(self, metrics: Iterable[str] = ()) -> FleetSpace:
        from hwfront.systems.fleet.search.space import FleetSpace

        return FleetSpace(self.scenario, metrics)

    def description(self, evaluation: Evaluation) -> FleetDescription:
        return ServingDescription(evaluation) if evaluation.serving else TrainingDescription(evaluation)

    def burdens(self) -> dict[str, Burden]:
        idle = {"workload.users", "workload.requests_per_s"} - {self.scenario.load_key}
        found = {f"workload.{name}": burden for name, burden in BURDENS.items() if f"workload.{name}" not in idle}
        found["workload.prompt"] = BURDENS["prompt"]._replace(
            least=max(1, dict(self.scenario.workload).get("prefix", 0))
        )
        return {"design.sram.mb": Burden("{} MB of SRAM", 0.001)} | found

    def has_gaps(self, key: NumericKey) -> bool:
        is_degree = key.name.startswith(_DEGREES) and not key.name.endswith(".replicas")
        return is_degree or key.name in _DIVIDED or super().has_gaps(key)

    def possible_values(self, key: NumericKey, metrics: Sequence[str], control: Control) -> Sequence[int] | None:
        from hwfront.systems.fleet.search.space import FleetSpace

        if key.name.startswith(_DEGREES):
            return plans.every_value(self.scenario.workload, key.name.rpartition(".")[2])
        if key.name not in _DIVIDED:
            return None
        relaxed = FleetSpace(self.scenario, metrics, undivided=key.name)  # which has no gaps, so bisection bounds it
        try:
            _, bad = bisection.highest(
                key.kind, key.value or 1, lambda value: bool(relaxed.changed({key.name: value}).find_any(control))
            )
        except InputError:  # it has too many plans
            return None
        return None if bad is None else range(1, int(bad))

    def size(self, impractical: bool, rates: Sequence[float] | None, control: Control) -> Sizing:
        given = self.given[ACCELERATOR]["part"] if self.scenario.has_design else None
        return sizing.size(self.scenario, self.space().domains.accelerators(), given, control)

    def most_load(self, evaluation: Evaluation) -> float | None:
        return load_curves.most_served(evaluation) if evaluation.serving else None

    def details(self, evaluation: Evaluation, control: Control | None) -> Data:
        """The quick details replay no log at other loads."""
        found: Data = {"most_load": evaluation.most_load if control or not self.scenario.log else None}
        if control and self.scenario.is_array and COMPUTE in evaluation.design:
            found["chip"] = self.chip(evaluation)
        return found | ({"by_load": load_curves.by_load(evaluation)} if control and evaluation.serving else {})

    def fixes(self, evaluation: Evaluation, figure: Figure) -> list[Fix]:
        from hwfront.systems.fleet import profit

        if figure.metric != "profit":
            return []
        sold = cast(FleetAssessment, evaluation.assessment).sold()
        of_prices = profit.of_prices(evaluation, self.scenario.economics, sold, {"economics.list_prices": {}})
        return profit.fixes(evaluation, itertools.chain(of_prices, profit.of_designs(evaluation, Control())))

    def why_not(self, command: str) -> str | None:
        return None if command == "chip" and self.given[ACCELERATOR]["part"] == CUSTOM else WHY_NOT.get(command)

    def launch(self, evaluation: Evaluation) -> Result:
        from hwfront.systems.fleet.engines.launch import launch

        return launch(evaluation, {"": cast(FleetAssessment, evaluation.assessment)})

    def chip(self, evaluation: Evaluation) -> Result:
        """Describe the custom accelerator as a graph that streams from its memory as fast as it can."""
        from hwfront.systems.graph.explain.array_figures import ChipUnderStudy
        from hwfront.systems.graph.explain.chip import describe

        a = cast(FleetAssessment, evaluation.assessment)
        fleet, stream, plan = a.fleet, a.fleet.candidates.stream, a.design["parallel"]
        assert stream
        rate = min(number(fleet.candidates.pick(fleet.boxes, slot).low("rate")) for slot in custom.MEMORY_PATH)
        design = Design({slot: a.design[slot] for slot in stream.design if slot in a.design}) | {
            LAYOUT: stream.design[LAYOUT]
        }
        stream = replace(stream, workload=stream.workload.model_copy(update={"rate": rate}), design=design)
        if isinstance(fleet, ServingFleet):  # one multiply takes the sequences that decode together
            tokens = min(number(fleet.fast.needed), number(fleet.fast.room)) / (
                plan["pipeline"] * plan["attention_data"]
            )
        else:
            tokens = plan["micro_batch"] * dict(self.scenario.workload)["sequence"] / plan["context"]
        multiply = custom.multiply(self.scenario, plan["tensor"], math.ceil(tokens))
        return describe(
            evaluation, ChipUnderStudy(stream.system.assess(design), multiply, custom.value_bytes(self.scenario))
        )
