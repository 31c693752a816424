"""Everything that a design review asks about a scenario, in one result."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from hwfront.explanations import assumptions, breakdown, derivations, margins, racks, roofline
from hwfront.explanations.assumptions import Assumption
from hwfront.explanations.breakdown import Breakdown
from hwfront.explanations.chip.inside import Chip, describe
from hwfront.explanations.explanation import Explanation, explain
from hwfront.explanations.margins import Headroom, Margin
from hwfront.explanations.racks import Elevation
from hwfront.explanations.roofline import DesignRoofline
from hwfront.explanations.steps import Step
from hwfront.model.evaluation import Evaluation, evaluate_design, evaluate_given
from hwfront.model.graph_assessment import GraphAssessment
from hwfront.scenario import loading
from hwfront.scenario.base import Scenario
from hwfront.scenario.keys import numeric_key
from hwfront.scenario.objectives import Objective
from hwfront.scenario.streaming import StreamScenario
from hwfront.simulation.latency import DEFAULT_BLOCKS, Simulation, has_too_short_a_log, simulate
from hwfront.solve.control import Control, Tally
from hwfront.studies import curves, sizing
from hwfront.studies.conflicts import SearchResult
from hwfront.studies.curves import Sample
from hwfront.studies.frontier import DEFAULT_RESOLUTION, Frontier, frontier
from hwfront.studies.optimise import Optimum, optimise
from hwfront.studies.sizing import Sizing
from hwfront.studies.sweep import DEFAULT_POINTS, Sweep, sweep

FLEET_RESOLUTION, FLEET_POINTS, FLEET_REACH = 0.05, 7, 10
"""A fleet's model errs by several per cent and its searches are slow, so its front is coarser and its sweep shorter."""

STREAM_PRECISION, FLEET_PRECISION = 0.02, 0.05
"""Of the sweep's breakpoints. Each halving costs a search for every one of them, and 2 % is two pixels of the chart."""

BY_PART = ("latency", "time_per_token", "first_token", "memory", "power", "area", "cost")


@dataclass(frozen=True, eq=False, kw_only=True)
class Subject:
    """The design that a report is about. What does not apply to its workload is None or empty."""

    origin: Literal["given", "best"]
    evaluation: Evaluation
    explanation: Explanation
    by_part: dict[str, Breakdown]
    margins: list[Margin]
    racks: list[Elevation]
    assumptions: list[Assumption]
    most_load: float | None
    """For serving: the load up to which it meets its requirements. Its `max_rate` heeds no budget."""
    headroom: list[Headroom] = field(default_factory=list)
    by_block: list[Sample] = field(default_factory=list)
    simulation: Simulation | None = None
    by_load: list[Sample] = field(default_factory=list)
    roofline: DesignRoofline | None = None
    sizing: Sizing | None = None
    chip: Chip | None = None
    nearest_its_budget: str | None = None
    """Of several workloads: the one whose latency the report leads with."""
    _latency: list[Step] = field(default_factory=list)
    """The sum behind the latency that the report leads with."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Report(SearchResult):
    status: Literal["complete", "partial", "infeasible"]
    feasible: bool
    """Whether the subject meets the requirements."""
    sheet: bool
    """Whether it holds only what the spec sheet needs."""
    subject: Subject | None = field(repr=False)
    optimum: Optimum | None = field(repr=False)
    frontier: Frontier | None = field(repr=False)
    sweep: Sweep | None = field(repr=False)


def given_along(result: Sweep) -> list[list[Sample]]:
    """The given design over each stretch of a sweep where it holds: at both ends, and at the points between."""
    values = [point.value for point in result.points]
    stretches = [sorted({s.low, s.high, *(v for v in values if s.low < v < s.high)}) for s in result.given_holds or ()]
    return [curves.of_given(result.scenario, result._key, stretch) for stretch in stretches]


def _subject(origin: Literal["given", "best"], evaluation: Evaluation, is_brief: bool = False) -> Subject:
    """A brief one replays no log at other loads."""
    explanation = explain(evaluation, None)
    names = [name for name in BY_PART if not (name == "latency" and evaluation.serving)]  # that sum is a product
    sums, nearest, a = dict(explanation.sums), None, evaluation._terms
    if isinstance(a, GraphAssessment) and len(a.scenario.workloads) > 1:
        index = a.nearest_its_budget()
        sums["latency"], nearest = list(derivations.latency(a, index)), a.scenario.workloads[index].name
    parts = {name: breakdown.of(sums[name]) for name in names if name in sums}
    return Subject(
        origin=origin,
        evaluation=evaluation,
        explanation=explanation,
        by_part={name: each for name, each in parts.items() if each},
        margins=margins.of(evaluation),
        racks=racks.of(evaluation),
        assumptions=assumptions.of(evaluation),
        most_load=curves.most_load(evaluation) if evaluation.serving and not (is_brief and evaluation.replay) else None,
        nearest_its_budget=nearest,
        _latency=sums.get("latency", []),
    )


def _in_detail(subject: Subject, control: Control) -> Subject:
    evaluation, scenario = subject.evaluation, subject.evaluation.scenario
    if subject.origin == "best":
        scenario = loading.with_design(scenario, evaluation.design)
    if scenario.is_array and "compute" in evaluation.design:
        subject = replace(subject, chip=describe(evaluation))
    if not isinstance(scenario, StreamScenario):
        return replace(subject, by_load=curves.by_load(evaluation)) if evaluation.serving else subject
    return replace(
        subject,
        headroom=margins.headroom(subject.explanation),
        by_block=[] if scenario.has_workloads else curves.by_block(evaluation),
        simulation=None
        if has_too_short_a_log(scenario)
        else simulate(scenario, DEFAULT_BLOCKS // (5 if scenario.has_workloads else 1), 1),
        roofline=None
        if scenario.has_workloads or "accelerator" in evaluation.design
        else roofline.of_design(evaluation),
        sizing=sizing.size(scenario, True, None, control),
    )


def on_front(result: Report) -> list[Subject]:
    """Each design of the front, for its own spec sheet."""
    return [_subject("best", point, is_brief=True) for point in result.frontier.points] if result.frontier else []


def at_a_glance(scenario: Scenario, optimum: Optimum | None = None) -> Report:
    """The top of a report, which takes no search: of the given design, or of the best one of `optimum`."""
    best = optimum and optimum.best
    subject = _subject("best" if best else "given", best or evaluate_given(scenario), is_brief=True)
    return Report(
        scenario=scenario,
        status="complete",
        proof=optimum.proof if optimum else Tally().proof(1),
        feasible=subject.evaluation.feasible,
        sheet=False,
        subject=replace(subject, headroom=margins.headroom(subject.explanation)),
        optimum=optimum,
        frontier=None,
        sweep=None,
        stopped=optimum.stopped if optimum else None,
    )


def usual_resolution(scenario: Scenario) -> float:
    return DEFAULT_RESOLUTION if scenario.load_key == "workload.rate" else FLEET_RESOLUTION


def sweep_around(
    scenario: Scenario, subject: Subject | None, objective: Objective, control: Control, over: str | None = None
) -> Sweep | None:
    """Around a key's value, by default the load. Training with no deadline is swept around the subject's time."""
    over = over or scenario.load_key
    swept = partial(sweep, scenario, over, objective=objective, watch=None, control=control, with_fewest=False)
    if isinstance(scenario, StreamScenario) and over == scenario.load_key:
        return swept((None, None, FLEET_POINTS if scenario.has_tasks else DEFAULT_POINTS), precision=STREAM_PRECISION)
    key = numeric_key(scenario, over, "over")
    middle = key.value or (subject and over == scenario.load_key and subject.evaluation.metrics["days"])
    if not middle:
        return None
    ends = (min(max(float(f"{middle * FLEET_REACH**n:.4g}"), key.kind.low), key.kind.high) for n in (-1, 1))
    start, stop = (round(end) if key.kind.whole else end for end in ends)
    return swept((start, stop, FLEET_POINTS), precision=FLEET_PRECISION)


def report(
    scenario: Scenario, sheet: bool, objective: Objective, objectives: object, resolution: object, control: Control
) -> Report:
    """The subject is the given design, or without one the best. The sweep takes longest, and so comes last."""
    subject = _subject("given", evaluate_given(scenario, True)) if scenario.has_design else None
    feasible, optimum, front, swept = bool(subject and subject.evaluation.feasible), None, None, None
    if subject is None or (sheet and not feasible):
        optimum = optimise(scenario, objective, control, with_binding=False)
    if subject is None and optimum and optimum.best:
        subject, feasible = _subject("best", evaluate_design(scenario, optimum.best.design, True)), True
    if not sheet:
        if optimum is None or optimum.status != "infeasible":
            usual = usual_resolution(scenario)
            front = frontier(scenario, objectives, usual if resolution is None else resolution, control)
        subject = subject and _in_detail(subject, control)
        swept = sweep_around(scenario, subject, objective, control)
    why = next((search for search in (optimum, front) if search and search.status == "infeasible"), None)
    return Report(
        scenario=scenario,
        status="infeasible" if why and not feasible else "partial" if control.stopped else "complete",
        proof=control.tally.proof(max((s.proof.designs for s in (optimum, front, swept) if s), default=1)),
        feasible=feasible,
        sheet=sheet,
        subject=subject,
        optimum=optimum,
        frontier=front,
        sweep=swept,
        stopped=control.stopped,
        reason=why.reason if why else None,
        conflict=why.conflict if why else [],
        relaxations=why.relaxations if why else [],
    )
