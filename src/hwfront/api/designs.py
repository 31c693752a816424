"""The functions that load, judge and search designs.

Wherever a function takes a scenario, it also takes whatever `load` does.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from hwfront import loading
from hwfront.api import json_schema
from hwfront.core import objectives
from hwfront.core.control import Control
from hwfront.core.evaluation import Evaluation, evaluate_given, with_one_design
from hwfront.core.keys import numeric_key
from hwfront.core.minimum_specs import Sizing
from hwfront.core.scenario import Scenario
from hwfront.inputs import catalog as catalogs
from hwfront.inputs import files
from hwfront.inputs.errors import InputError, Mistake
from hwfront.studies import comparison, explanation, listings
from hwfront.studies import formulate as formulation
from hwfront.studies import maximise as most
from hwfront.studies import optimise as optima
from hwfront.studies.comparison import Comparison
from hwfront.studies.explanation import Explanation
from hwfront.studies.formulate import Formulated
from hwfront.studies.front import frontier as fronts
from hwfront.studies.front.frontier import Frontier
from hwfront.studies.listings import Check, Examples, Parts
from hwfront.studies.optimise import Optimum
from hwfront.studies.run.workers import Workers
from hwfront.studies.sweeps import sweep as sweeps
from hwfront.studies.sweeps import winners
from hwfront.studies.sweeps.points import journal_at
from hwfront.validation import accuracy as published
from hwfront.validation import agreement
from hwfront.validation.accuracy import Accuracy

File = str | os.PathLike[str] | Mapping[str, Any]
"""A name or a path, or the file's content as a dict."""
Source = Scenario | File
Catalogs = File | Sequence[File] | None
Quantity = float | str
Names = Sequence[str] | None


def load(
    source: Source, overrides: Mapping[str, Any] | None = None, *, catalog: Catalogs = None, keep: Names = None
) -> Scenario:
    """Read and check a scenario: a shipped name, a path, a dict, a saved result or another scenario.

    `overrides` maps dotted keys to values, and None removes a key. `catalog` adds parts or overrides figures.
    `keep` adds slots or fields to `search.keep`. Raises InputError with every problem at once.
    """
    return loading.load(source, overrides, catalog, keep)


def check(scenario: Source, *, catalog: Catalogs = None) -> Check:
    """The scenario with every default filled in."""
    loaded = load(scenario, catalog=catalog)
    if problems := loaded.design_problems():
        raise InputError(*problems)
    return Check(scenario=loaded)


def _with_design(
    scenario: Source | Evaluation, design: Mapping[str, Any] | None, catalog: Catalogs, command: str = "evaluate"
) -> Scenario:
    """Load a scenario for a command about one design. A result, saved or not, stands for the design that it found."""
    if isinstance(scenario, Evaluation):
        scenario = scenario.scenario.with_design(scenario.design)
    loaded = load(scenario, catalog=catalog)
    loaded = with_one_design(loaded if design is None else loaded.with_design(design))
    loaded.system.require(command)
    return loaded


def evaluate(
    scenario: Source | Evaluation,
    design: Mapping[str, Any] | None = None,
    *,
    all_notes: bool = False,
    catalog: Catalogs = None,
) -> Evaluation:
    """Judge the scenario's design. `design`, shaped like [design], is laid over it."""
    return evaluate_given(_with_design(scenario, design, catalog), all_notes)


def optimise(
    scenario: Source,
    objective: File | None = None,
    *,
    maximise: str | None = None,
    keep: Names = None,
    time_limit: Quantity | None = None,
    solver: str = "cp-sat",
    catalog: Catalogs = None,
) -> Optimum:
    """The best design for a metric or an objective file: by default power, or an LLM's cost.

    With `maximise`, a numeric key such as "workload.rate", that key is first raised as far as the limits allow.
    """
    loaded = load(scenario, catalog=catalog, keep=keep)
    aim, control = objectives.for_form(objective, loaded.form), Control(time_limit, solver)
    return optima.optimise(loaded, aim, control) if maximise is None else most.maximise(loaded, maximise, aim, control)


def frontier(
    scenario: Source,
    objectives: Names = None,
    resolution: Quantity = fronts.DEFAULT_RESOLUTION,
    *,
    keep: Names = None,
    time_limit: Quantity | None = None,
    solver: str = "cp-sat",
    catalog: Catalogs = None,
) -> Frontier:
    """The Pareto front over two to four metrics: by default power, area and cost.

    Every feasible design is matched by a listed one to within 1 + `resolution` on every objective.
    """
    return fronts.frontier(
        load(scenario, catalog=catalog, keep=keep), objectives, resolution, Control(time_limit, solver)
    )


def sweep(
    scenario: Source,
    over: str | Sequence[str] | None = None,
    start: Quantity | Sequence[Quantity | None] | None = None,
    stop: Quantity | Sequence[Quantity | None] | None = None,
    points: int | Sequence[int] | None = None,
    objective: File | None = None,
    watch: Names = None,
    *,
    keep: Names = None,
    time_limit: Quantity | None = None,
    solver: str = "cp-sat",
    catalog: Catalogs = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    journal: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Any:
    """The best design at each value of a numeric key, and where the `watch` fields change.

    By default it is over the rate, from a hundredth to a hundred times the scenario's. `jobs`, `scheduler` and
    `executor` are as for `batch`. Points are saved to `journal` as they finish, and `resume` goes on from there.

    It returns a `Sweep`. Over two keys, with a pair for each of `start`, `stop` and `points`, it returns a `WinnerMap`.
    """
    loaded = load(scenario, catalog=catalog, keep=keep)
    aim = objectives.for_form(objective, loaded.form)
    how = Control(time_limit, solver), Workers(jobs, scheduler, executor)
    if isinstance(over, list | tuple):
        if resume:
            raise InputError(Mistake("resume", "applies to a sweep over one key; run the map again"))
        span = {"start": start, "stop": stop, "points": winners.DEFAULT_POINTS if points is None else points}
        return winners.winner_map(loaded, over, span, aim, watch, *how)
    usual, saving = loaded.system.study_defaults, journal_at(journal, resume)
    values = start, stop, usual.asked_points if points is None else points
    return sweeps.sweep(
        loaded, over or loaded.load_key, values, aim, watch, *how, saving, precision=usual.asked_precision
    )


def formulate(
    scenario: Source, objective: File | None = None, *, keep: Names = None, catalog: Catalogs = None
) -> Formulated:
    """The graph, each choice with its options, and each constraint under its key. `.graph` is a networkx graph."""
    loaded = load(scenario, catalog=catalog, keep=keep)
    return formulation.formulate(loaded, objectives.for_form(objective, loaded.form))


def explain(
    scenario: Source | Evaluation,
    figure: str | None = None,
    *,
    design: Mapping[str, Any] | None = None,
    catalog: Catalogs = None,
) -> Explanation:
    """The sum behind a figure of the design, its weakest links and its ledgers. By default all of them."""
    return explanation.explain(evaluate(scenario, design, catalog=catalog), figure)


def size(
    scenario: Source,
    *,
    impractical: bool = False,
    sweep: bool = False,
    start: Quantity | None = None,
    stop: Quantity | None = None,
    points: int | None = None,
    time_limit: Quantity | None = None,
    solver: str = "cp-sat",
    catalog: Catalogs = None,
) -> Sizing:
    """The least of each part that meets the requirement; for a fleet, the fewest of each accelerator.

    `sweep`, or a range for it, adds each DRAM type's power by rate.
    """
    loaded, rates = load(scenario, catalog=catalog), None
    if sweep or (start, stop, points) != (None, None, None):
        count = loaded.system.study_defaults.asked_points if points is None else points
        loaded.system.require("size --sweep")
        rates = sweeps.grid(numeric_key(loaded, loaded.load_key, "over"), start, stop, count)
    return loaded.system.size(impractical, rates, Control(time_limit, solver))


def compare(
    a: Source | Evaluation | Optimum,
    b: Source | Evaluation | Optimum,
    *,
    overrides: Mapping[str, Any] | None = None,
    catalog: Catalogs = None,
) -> Comparison:
    """Two designs side by side: of scenarios, results or saved results. `overrides` apply to both."""
    sides, remarks = [], []
    for name, side in (("a", a), ("b", b)):
        scenario = load(side.to_dict() if isinstance(side, Evaluation | Optimum) else side, overrides, catalog=catalog)
        sides.append(evaluate_given(with_one_design(scenario)))
        if scenario.saved and scenario.saved.catalog not in (None, scenario.catalog.digest):
            remarks.append(f"{name} was saved with another catalogue; its figures here are worked out anew")
    return comparison.compare(sides[0], sides[1], remarks)


def _catalog(sources: Catalogs) -> catalogs.Catalog:
    return catalogs.extended(
        [] if sources is None else catalogs.gather(files.plain_copy(sources, "catalog"), Path(), "catalog")
    )


def catalog(kind: str | None = None, *, catalog: Catalogs = None) -> Parts:
    """The catalogue with its provenance: all of it, one kind, or the parts that a name or a glob matches."""
    return listings.parts(_catalog(catalog), kind)


def examples(name: str | None = None) -> Examples:
    """The shipped scenarios; or, by name, one with its text."""
    return listings.examples(catalogs.shipped(), name)


def schema() -> dict[str, Any]:
    """The JSON Schema of a scenario."""
    return json_schema.scenario_schema()


def accuracy(*, quick: bool = False, catalog: Catalogs = None) -> Accuracy:
    """The model against published figures and, unless `quick`, the latency formula against simulation."""
    found = published.accuracy(catalog, _catalog(catalog).digest)
    return found if quick else agreement.added_to(found, catalog, optima.default_best)


optimize = optimise
