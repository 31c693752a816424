"""These functions search for designs. Each takes, as its scenario, whatever `load` does."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from typing import Any

from hwfront.api.designs import Catalogs, File, Names, Quantity, Source, catalog_of, load, with_design
from hwfront.core import objectives
from hwfront.core.control import Control
from hwfront.core.keys import numeric_key
from hwfront.core.minimum_specs import Sizing
from hwfront.core.scenario import Scenario
from hwfront.inputs import files
from hwfront.inputs.errors import InputError, Mistake
from hwfront.inputs.fields import read_options
from hwfront.studies import batch as batches
from hwfront.studies import formulate as formulation
from hwfront.studies import maximise as most
from hwfront.studies import optimise as optima
from hwfront.studies import questions, recommendation
from hwfront.studies import sensitivity as sensitivities
from hwfront.studies import tolerances as uncertain
from hwfront.studies.batch import Batch, Store
from hwfront.studies.formulate import Formulated
from hwfront.studies.front import frontier as fronts
from hwfront.studies.front.frontier import Frontier
from hwfront.studies.optimise import Optimum
from hwfront.studies.run import batch_jobs as plans
from hwfront.studies.run import journal
from hwfront.studies.run.workers import Workers
from hwfront.studies.sensitivity import Sensitivity
from hwfront.studies.sweeps import sweep as sweeps
from hwfront.studies.sweeps import winners
from hwfront.studies.sweeps.points import journal_at
from hwfront.studies.tolerances import Tolerances
from hwfront.views import table_file


def optimise(
    scenario: Source,
    objective: File | None = None,
    *,
    maximise: str | None = None,
    within: Quantity = recommendation.WITHIN,
    keep: Names = None,
    time_limit: Quantity | None = None,
    solver: str = "cp-sat",
    workers: int | None = None,
    catalog: Catalogs = None,
) -> Optimum:
    """Find the best design for a metric or an objective file. The default is power, or an LLM's cost.

    With `maximise`, a numeric key such as "workload.rate", that key is first raised as far as the limits allow.
    The result also recommends the most conventional design that is worse by at most the share `within`.
    """
    (margin,) = read_options(within=(recommendation.MARGIN, within))
    loaded = load(scenario, catalog=catalog, keep=keep)
    aim = objectives.for_form(objective, loaded.form)
    with Control(time_limit, solver, workers) as control:
        if maximise is None:
            return optima.optimise(loaded, aim, control, within=margin)
        return most.maximise(loaded, maximise, aim, control, margin)


def frontier(
    scenario: Source,
    objectives: Names = None,
    resolution: Quantity | None = None,
    *,
    keep: Names = None,
    time_limit: Quantity | None = None,
    solver: str = "cp-sat",
    workers: int | None = None,
    catalog: Catalogs = None,
) -> Frontier:
    """Find the Pareto front over two to four metrics, which by default are power, area and cost.

    Every feasible design is matched by a listed one to within 1 + `resolution` on every objective. By default that
    is 0.5 %, or 5 % for four objectives, whose front would otherwise have thousands of points.
    """
    loaded = load(scenario, catalog=catalog, keep=keep)
    with Control(time_limit, solver, workers) as control:
        return fronts.frontier(loaded, objectives, resolution, control, recommends=True)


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
    workers: int | None = None,
    catalog: Catalogs = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    journal: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Any:
    """Find the best design at each value of a numeric key, and where the `watch` fields change.

    By default it is over the rate, from a hundredth to a hundred times the scenario's. `jobs`, `scheduler` and
    `executor` are as for `batch`. Points are saved to `journal` as they finish, and `resume` goes on from there.

    It returns a `Sweep`. Over two keys, with a pair for each of `start`, `stop` and `points`, it returns a `WinnerMap`.
    """
    loaded = load(scenario, catalog=catalog, keep=keep)
    aim = objectives.for_form(objective, loaded.form)
    with Control(time_limit, solver, workers) as control:
        how = control, Workers(jobs, scheduler, executor)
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
    """Return the graph, each choice with its options, and each constraint. `.graph` is a networkx graph."""
    loaded = load(scenario, catalog=catalog, keep=keep)
    return formulation.formulate(loaded, objectives.for_form(objective, loaded.form))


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
    workers: int | None = None,
    catalog: Catalogs = None,
) -> Sizing:
    """Find the least of each part that meets the requirement or, for a fleet, the fewest of each accelerator.

    `sweep`, or a range for it, adds each DRAM type's power by rate.
    """
    loaded, rates = load(scenario, catalog=catalog), None
    if sweep or (start, stop, points) != (None, None, None):
        count = loaded.system.study_defaults.asked_points if points is None else points
        loaded.system.require("size --sweep")
        rates = sweeps.grid(numeric_key(loaded, loaded.load_key, "over"), start, stop, count)
    with Control(time_limit, solver, workers) as control:
        return loaded.system.size(impractical, rates, control)


optimize = optimise


def sensitivity(
    scenario: Source,
    objective: File | None = None,
    *,
    keep: Names = None,
    time_limit: Quantity | None = None,
    solver: str = "cp-sat",
    workers: int | None = None,
    catalog: Catalogs = None,
) -> Sensitivity:
    """Rank the scenario's inputs and the assumed figures by their effect on the best design, at 20 % down and up."""
    loaded = load(scenario, catalog=catalog, keep=keep)
    aim = objectives.for_form(objective, loaded.form)
    with Control(time_limit, solver, workers) as control:
        return sensitivities.sensitivity(loaded, aim, control)


def tolerances(
    scenario: Source,
    objective: File | None = None,
    *,
    samples: int | None = None,
    seed: int = 1,
    design: Mapping[str, Any] | None = None,
    keep: Names = None,
    time_limit: Quantity | None = None,
    solver: str = "cp-sat",
    workers: int | None = None,
    catalog: Catalogs = None,
) -> Tolerances:
    """Find how often a design stays under its ceiling if capacities are uncertain, and its weakest part.

    The design is the given one, or else the best for `objective`. Each of `samples` searches, with prices and energies
    uncertain too, shows whether the best DRAM type or accelerator stays the best. There are 100 by default, or
    20 for a fleet, and 0 leaves them out.
    """
    loaded = load(with_design(scenario, design, catalog), keep=keep)
    aim = objectives.for_form(objective, loaded.form)
    with Control(time_limit, solver, workers) as control:
        return uncertain.tolerances(loaded, aim, samples, seed, control)


def _store(output: object, resume: bool) -> Store | None:
    if output is None:
        if resume:
            raise InputError(Mistake("resume", "needs the table to go on with: -o FILE.csv or -o FILE.jsonl"))
        return None
    path = journal.path_of(output, "output")
    if path.suffix.lower() not in table_file.BY_ENDING:
        raise InputError(Mistake("output", "must end in .csv or .jsonl", str(path)))
    if reason := files.why_unwritable(path):
        raise InputError(Mistake("output", reason, str(path)))
    return table_file.BY_ENDING[path.suffix.lower()](path)


def batch(
    scenarios: Scenario | File | Sequence[Scenario | File],
    grid: Mapping[str, Sequence[Any]] | None = None,
    *,
    run: str = "optimise",
    objective: File | None = None,
    objectives: Sequence[str] | None = None,
    resolution: float | str | None = None,
    overrides: Mapping[str, Any] | None = None,
    keep: Sequence[str] | None = None,
    time_limit: float | str | None = None,
    solver: str = "cp-sat",
    catalog: File | Sequence[File] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
    output: str | os.PathLike[str] | None = None,
    resume: bool = False,
) -> Batch:
    """Run `optimise`, `frontier` or `evaluate` on each scenario, at each combination of the grid's values.

    `jobs` local processes, a Dask `scheduler` or any `executor` give the same rows. They are saved to `output`, a .csv
    or .jsonl file, as they finish, and `resume` goes on from there. A scenario that fails gives a row that says why.
    `time_limit` is for each job.
    """
    question = questions.read(run, objective, objectives, resolution, time_limit, solver)
    workers, store, axes = Workers(jobs, scheduler, executor), _store(output, resume), plans.read_grid(grid)
    digest = catalog_of(catalog).digest
    planned = plans.jobs(scenarios, axes, overrides, catalog, keep)
    return batches.batch(planned, axes, question, workers, store, resume, digest)
