"""An evaluation gives a design's verdict and figures."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from hwfront.core.arrays import finite
from hwfront.core.assessment import Assessment
from hwfront.core.design import Design
from hwfront.core.documents.blocks import QUIET, Document, Verdict, paragraph, pass_or_fail, reasons_of
from hwfront.core.documents.description import Description
from hwfront.core.findings import WORST_CASE, Component, Note, Violation
from hwfront.core.metrics import by_key
from hwfront.core.results import Judgement, Row, internal, where_it_applies
from hwfront.core.scenario import Scenario
from hwfront.core.scenario_file import as_toml
from hwfront.inputs.errors import InputError
from hwfront.inputs.fields import Data


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation(Judgement):
    violations: list[Violation]
    design: Data
    metrics: Data
    """This is each metric in base units, or None where it is unbounded or not known."""
    bottleneck: str
    components: dict[str, Component] = field(repr=False)
    notes: list[Note] = field(repr=False)
    fleet: Any = where_it_applies()
    serving: Any = where_it_applies()
    training: Any = where_it_applies()
    replay: Any = where_it_applies()
    workloads: Any = where_it_applies()
    modes: Any = where_it_applies()
    assemblies: Any = where_it_applies()
    networks: Any = where_it_applies()
    """These eight hold the figures that only some systems have. They are for users: our code reads the assessment."""
    assessment: Assessment = internal()

    @cached_property
    def most_load(self) -> float | None:
        """This is the value of the scenario's load key up to which the design goes on passing, if it passes now."""
        return self.scenario.system.most_load(self) if self.feasible else None

    def is_unknown(self, key: str) -> bool:
        """Return whether a metric that JSON gives as null is not known, as against unbounded."""
        return self.metrics[key] is None and not math.isinf(
            self.assessment[by_key(self.scenario.form.metrics, key).name]
        )

    def shown(self, name: str, digits: int = 3) -> str:
        metric = self.scenario.form.metrics[name]
        if (value := self.metrics[metric.key]) is None:
            return "unknown" if self.is_unknown(metric.key) else "unbounded"
        is_in_items = name == "max_rate" and self.scenario.in_items
        return self.scenario.show_rate(value, digits) if is_in_items else metric.show(value, digits)

    def to_dict(self) -> Data:
        document = super().to_dict()
        document["warnings"] += [n.message for n in self.notes if (n.topic, n.level) == (WORST_CASE, "problem")]
        if not self.scenario.is_given(self.assessment.design):
            document["scenario"]["design"] = document["design"]  # a search's answer: record the design that was judged
        return document

    @cached_property
    def words(self) -> Description:
        return self.scenario.system.description(self)

    def compose(self, page: Document) -> None:
        meets = "meets" if self.feasible else "does not meet"
        sentence = f"{self.scenario.name} {meets} {self.words.request}"
        page.append(Verdict(*pass_or_fail(self.feasible), sentence, reasons_of(self.violations)))
        page += map(paragraph, self.words.expected_error())
        self.words.compose(page)
        self.words.compose_notes(page)
        page.gap()
        page.say((f"{len(self.scenario.defaults)} inputs took their defaults: `hwfront check` shows them.", QUIET))

    def cells(self) -> Row:
        """Return the design's cells with each load, each workload's latency and each mode's power."""
        row = self.words.cells() | {f"{slot}.utilisation": part.utilisation for slot, part in self.components.items()}
        row |= {f"workloads.{name}.latency_s": own.latency_s for name, own in (self.workloads or {}).items()}
        return row | {f"modes.{name}.power_w": own.power_w for name, own in (self.modes or {}).items()}

    def to_rows(self) -> list[Row]:
        violations = "; ".join(violation.message for violation in self.violations)
        return [{"scenario": self.scenario.name, "feasible": self.feasible, **self.cells(), "violations": violations}]

    def as_file(self, form: str) -> str | None:
        return as_toml(self.to_dict()["scenario"], self.scenario.form)


def evaluate_design(scenario: Scenario, design: Design, all_notes: bool = False) -> Evaluation:
    system = scenario.system
    with np.errstate(all="ignore"):
        a = system.given_assessment if design is system.given else system.assess(design)
        violations, own = a.violations(), a.attributes()
        metrics: Data = {metric.key: finite(a[name]) for name, metric in scenario.form.metrics.items()}
        metrics |= {name: None if metrics[name] is None else int(metrics[name]) for name in ("accelerators", "racks")}
        return Evaluation(
            scenario=scenario,
            feasible=not violations,
            violations=violations,
            design=system.written(a.design),
            metrics=metrics | {"mean_latency_s": finite(a["mean_latency"])} | own.pop("metrics", {}),
            bottleneck=a.bottleneck,
            components=a.parts(),
            notes=[note for note in a.notes() if all_notes or note.level == "problem"],
            assessment=a,
            **own,
        )


def with_one_design(scenario: Scenario) -> Scenario:
    """Return the scenario, unless it was read from a saved search that found several designs or none."""
    if mistake := scenario.no_one_design():
        raise InputError(mistake)
    return scenario


def evaluate_given(scenario: Scenario, all_notes: bool = False) -> Evaluation:
    if not scenario.has_design:
        fix = f"add {scenario.design_table}, or let `hwfront optimise` find one"
        raise InputError(scenario.problem("design", f"is missing, so there is nothing to evaluate; {fix}"))
    if problems := scenario.design_problems():
        raise InputError(*problems)
    return evaluate_design(scenario, scenario.system.given, all_notes)


def verified(scenario: Scenario, design: Design) -> Evaluation:
    """Evaluate a search's answer afresh. Every figure that a search reports comes from here."""
    evaluation = evaluate_design(scenario, design)
    if not evaluation.feasible:
        raise RuntimeError(f"the search returned a design that fails: {evaluation.violations[0].message}")
    return evaluation
