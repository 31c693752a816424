"""This module compares the latency formula with simulation, on the shipped streams and their optimised designs."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from hwfront.core import estimates
from hwfront.core.arrays import finite
from hwfront.core.design import Design
from hwfront.core.documents.blocks import BAD, GOOD, QUIET, Document, Words
from hwfront.core.estimates import Estimate
from hwfront.core.evaluation import evaluate_design
from hwfront.core.results import Row
from hwfront.inputs import files
from hwfront.inputs.errors import listing
from hwfront.inputs.units import percent, show
from hwfront.loading import load
from hwfront.systems.graph.scenario import GraphScenario
from hwfront.systems.graph.simulation import one_stream as blocks
from hwfront.systems.graph.simulation.simulate import Interval, formula_at
from hwfront.validation.accuracy import Accuracy

ARRIVAL_CVS = (0.0, 0.3, 1.0, 2.0)
RUNS = (20_000, 250_000, 2_000_000)
NEAR, LOW = 0.10, 0.05
"""The formula should be within NEAR of the simulation, and its percentile never more than LOW below."""


@dataclass(frozen=True)
class SimulatedCase:
    """A case is one design, by formula and by simulation. Each error is formula / simulated − 1."""

    name: str
    design: str
    arrival_cv: float
    percentile: float
    blocks: int
    mean_latency_s: float
    mean_error: float
    latency_s: float
    latency_interval_s: Interval
    error: float
    """This is the error of the formula's estimate of the percentile, which is its figure for a soft deadline."""
    hard_s: float | None
    """This is the formula's figure, if the scenario has a hard deadline."""


@dataclass(frozen=True)
class Target:
    claim: str
    cases: int
    holding: int
    least_share: float | None
    """This is None for a figure that is only reported."""
    met: bool | None


@dataclass(frozen=True)
class Agreement:
    targets: list[Target]
    errors: dict[str, tuple[float, float]]
    """These are the lowest and highest errors of the `percentile`, the `mean` and any `hard` figure."""
    cases: list[SimulatedCase] = field(repr=False)

    @property
    def passed(self) -> bool:
        return all(target.met is not False for target in self.targets)


@dataclass(frozen=True, eq=False, kw_only=True)
class SimulatedAccuracy(Accuracy):
    latency: Agreement

    def compose(self, page: Document) -> None:
        super().compose(page)
        page.heading("The latency formula against simulation")
        table: list[list[Words]] = [
            [
                target.claim,
                f"{target.holding} of {target.cases}",
                show(target.least_share, "share") if target.least_share else "",
                "" if target.met is None else ("ok", GOOD) if target.met else ("MISS", BAD),
            ]
            for target in self.latency.targets
        ]
        page.table("wrrl", table, ["", "cases", "needed", ""])
        page.gap()
        spans = [f"{percent(low)} to {percent(high)} on {_NAMES[n]}" for n, (low, high) in self.latency.errors.items()]
        page.say(f"Errors: {listing(spans)}.")
        spreads = listing(f"{c:g}" for c in ARRIVAL_CVS)
        cases = f"the shipped streaming designs and their optima, at arrival CVs of {spreads}"
        page.say((f"The cases are {cases}. The formula's constants were calibrated on these scenarios.", QUIET))

    def to_rows(self) -> list[Row]:
        return super().to_rows() + [
            {
                "figure": f"latency: {t.claim}",
                "role": "simulation",
                "within": t.met,
                "cases": t.cases,
                "holding": t.holding,
            }
            for t in self.latency.targets
        ]


def _is_decided(formula: float, found: Estimate, edges: Sequence[float]) -> bool:
    """Return whether the formula's error is on one side of each edge, wherever in its interval the truth lies."""
    return found.high < math.inf and not any(found.low <= formula / (1 + edge) <= found.high for edge in edges)


def compare(scenario: GraphScenario, design: Design, label: str, runs: Sequence[int] = RUNS) -> SimulatedCase | None:
    """Compare the formula with simulation for one design, or return None if it is overloaded.

    Runs grow until their intervals decide the case. One past the second is only made to confirm a miss.
    """
    a, needs = scenario.system.assess(design), scenario.requirements
    if a["latency"] == math.inf:
        return None
    formula, stations = formula_at(a, needs.percentile, "soft"), blocks.stations(a)
    for count in runs:
        run = blocks.run(stations, blocks.mean_gap(a), needs.arrival_cv, needs.correlation, count, seed=1)
        mean = estimates.mean(run.latency)
        tail = estimates.percentile(run.latency, np.sort(run.latency), needs.percentile)
        if _is_decided(a["mean_latency"], mean, (-NEAR, NEAR)) and _is_decided(formula, tail, (-LOW, NEAR)):
            break
        if count > runs[0] and -LOW <= formula / tail.value - 1 <= NEAR:
            break
    return SimulatedCase(
        name=scenario.name,
        design=label,
        arrival_cv=needs.arrival_cv,
        percentile=needs.percentile,
        blocks=count,
        mean_latency_s=mean.value,
        mean_error=a["mean_latency"] / mean.value - 1,
        latency_s=tail.value,
        latency_interval_s=(tail.low, finite(tail.high)),
        error=formula / tail.value - 1,
        hard_s=a["latency"] if needs.deadline == "hard" else None,
    )


def _target(claim: str, holds: list[bool], least: float | None) -> Target:
    return Target(claim, len(holds), sum(holds), least, None if least is None else sum(holds) >= least * len(holds))


def summary(cases: list[SimulatedCase]) -> Agreement:
    errors = {
        "percentile": [case.error for case in cases],
        "mean": [case.mean_error for case in cases],
        "hard": [case.hard_s / case.latency_s - 1 for case in cases if case.hard_s],
    }
    safe = [case.hard_s >= (case.latency_interval_s[0] or 0) for case in cases if case.hard_s]
    targets = [
        _target("the percentile is within 10 %", [abs(error) <= NEAR for error in errors["percentile"]], 0.95),
        _target("it is no more than 5 % low", [error >= -LOW for error in errors["percentile"]], 1.0),
        _target("the mean is within 10 %", [abs(error) <= NEAR for error in errors["mean"]], 0.9),
        _target("a hard deadline's figure is not below the interval", safe, 1.0),
        _target("that figure, a bound, is within 10 %", [abs(error) <= NEAR for error in errors["hard"]], None),
    ]
    return Agreement(targets, {name: (min(found), max(found)) for name, found in errors.items() if found}, cases)


Optimiser = Callable[[GraphScenario], Design | None]


def _cases(shipped: GraphScenario, optimise: Optimiser) -> Iterator[SimulatedCase | None]:
    best: Design | None = None
    for arrival_cv in ARRIVAL_CVS:
        scenario = shipped.changed({"requirements.arrival_cv": arrival_cv})
        assert isinstance(scenario, GraphScenario)
        # Burstier arrivals only rule designs out, so the best stays the best for as long as it passes.
        if arrival_cv == ARRIVAL_CVS[0] or (best and not evaluate_design(scenario, best).feasible):
            best = optimise(scenario)
        if scenario.has_design:
            yield compare(scenario, scenario.design, "given")
        if best:
            yield compare(scenario, best, "optimised")


def added_to(published: Accuracy, catalog: object, optimise: Optimiser) -> SimulatedAccuracy:
    loaded = (load(str(path), None, catalog) for path in files.shipped("scenarios").values())
    streams = [scenario for scenario in loaded if isinstance(scenario, GraphScenario) and not scenario.has_workloads]
    found = summary([case for scenario in streams for case in _cases(scenario, optimise) if case])
    return replace(SimulatedAccuracy(**vars(published), latency=found), passed=published.passed and found.passed)


_NAMES = {"percentile": "the percentile", "mean": "the mean", "hard": "a hard deadline's figure"}
