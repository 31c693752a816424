"""A design's verdict and figures."""

from dataclasses import dataclass, field
from typing import Any

from hwfront.inputs import streaming
from hwfront.inputs.errors import InputError
from hwfront.inputs.fields import Document
from hwfront.inputs.metrics import METRICS
from hwfront.inputs.scenario import Scenario
from hwfront.inputs.slots import Design
from hwfront.system import checks, notes
from hwfront.system.assess import Assessment, assess, number
from hwfront.system.checks import Violation
from hwfront.system.notes import Note
from hwfront.system.results import Result, finite


@dataclass(frozen=True)
class Component:
    """One slot of an evaluated design."""

    utilisation: float
    demand: float
    """At peak, on the fullest channel of one accelerator's or one host's part, in `unit`; `capacity` likewise."""
    capacity: float
    unit: str
    power_w: float
    """Average, of all the system's parts in this slot, before fans and conversion."""
    area_mm2: float
    """On one accelerator, before the floorplan's overhead."""
    availability: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation(Result):
    feasible: bool
    violations: list[Violation]
    design: Design
    metrics: dict[str, Any]
    """Numbers in base units; None where a figure is unbounded."""
    bottleneck: str
    components: dict[str, Component] = field(repr=False)
    notes: list[Note] = field(repr=False)
    _terms: Assessment = field(repr=False)

    def to_dict(self) -> Document:
        document = super().to_dict()
        if self.design != self.scenario.design | {"package": self.design["package"]} or not self.scenario.has_design:
            document["scenario"]["design"] = document["design"]  # a search's answer: record the design that was judged
        return document


def _component(a: Assessment, slot: str) -> Component:
    channel, part = a.fullest(slot), a.design[slot].get("part")
    return Component(
        utilisation=a.loads[slot],
        demand=a.peak_demand(slot, channel),
        capacity=number(channel.capacity),
        unit=channel.unit,
        power_w=a.column("watts", slot),
        area_mm2=a.column("one_area", slot),
        availability=a.scenario.parts[slot][part].availability if part else "shipping",
    )


def evaluate_design(scenario: Scenario, design: Design, all_notes: bool = False) -> Evaluation:
    a = assess(streaming.only(scenario, "this"), design)
    metrics: dict[str, Any] = {metric.key: finite(a[name]) for name, metric in METRICS.items()}
    metrics |= {"accelerators": a.layout.accelerators, "racks": int(a["racks"])}
    metrics["mean_latency_s"] = finite(a["mean_latency"])
    violations = checks.violations(a)
    return Evaluation(
        scenario=scenario,
        feasible=not violations,
        violations=violations,
        design={slot: dict(values) for slot, values in a.design.items()},
        metrics=metrics,
        bottleneck=a.bottleneck,
        components={slot: _component(a, slot) for slot in a.loads},
        notes=[note for note in notes.review(a) if all_notes or note.level == "problem"],
        _terms=a,
    )


def evaluate_given(scenario: Scenario, all_notes: bool = False) -> Evaluation:
    if not scenario.has_design:
        fix = "is missing, so there is nothing to evaluate; add a [design], or let `hwfront optimise` find one"
        raise InputError(scenario.problem("design", fix))
    return evaluate_design(scenario, scenario.design, all_notes)
