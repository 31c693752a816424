"""The function behind `hwfront batch`."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from hwfront.api.designs import File
from hwfront.core.scenario import Scenario
from hwfront.inputs import catalog as catalogs
from hwfront.inputs import files
from hwfront.inputs.errors import InputError, Mistake
from hwfront.studies import batch as batches
from hwfront.studies import questions
from hwfront.studies.batch import Batch, Store
from hwfront.studies.run import jobs as plans
from hwfront.studies.run import journal
from hwfront.studies.run.workers import Workers
from hwfront.views import table_file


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
    own = [] if catalog is None else catalogs.gather(files.plain_copy(catalog, "catalog"), Path(), "catalog")
    planned = plans.jobs(scenarios, axes, overrides, catalog, keep)
    return batches.batch(planned, axes, question, workers, store, resume, catalogs.extended(own).digest)
