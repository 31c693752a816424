"""These functions take a design to real hardware, and bring measurements back."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from hwfront.api.designs import Catalogs, Source, with_design
from hwfront.core.evaluation import Evaluation, evaluate_given
from hwfront.inputs import catalog as catalogs
from hwfront.inputs import files as documents
from hwfront.inputs import measurements
from hwfront.inputs.errors import InputError, Mistake
from hwfront.inputs.fields import as_list
from hwfront.studies.optimise import Optimum, default_best
from hwfront.systems.fleet.engines.launch import Launch
from hwfront.validation import calibration
from hwfront.validation.calibration import Calibration

FilePath = str | os.PathLike[str]


def launch(
    scenario: Source | Evaluation | Optimum, *, design: Mapping[str, Any] | None = None, catalog: Catalogs = None
) -> Launch:
    """Return the command lines that start a serving or training design: the given one, or the best if none is given.

    They are for `workload.engine`, or else the first engine that runs the plan. Raises InputError if none does.
    """
    if isinstance(scenario, Optimum):
        if scenario.best is None:
            raise InputError("this search found no design, so there is nothing to launch")
        scenario = scenario.best
    loaded = with_design(scenario, design, catalog, "launch")
    if not loaded.has_design:
        if (best := default_best(loaded)) is None:
            raise InputError(loaded.problem("design", "is missing, and none is possible; `hwfront optimise` says why"))
        loaded = loaded.with_design(loaded.system.written(best))
    return cast(Launch, loaded.system.launch(evaluate_given(loaded)))


def calibrate(
    files: FilePath | Sequence[FilePath], *, defaults: Mapping[str, Any] | None = None, catalog: Catalogs = None
) -> Calibration:
    """Set measured runs beside the models' predictions, and fit a catalogue, `corrections`, to the difference.

    A file is a CSV of serving, training, network or kernel runs, or the JSON of `vllm bench serve`.
    `defaults` give the columns that it lacks, such as {"part": "h100-sxm", "tensor": 2}.
    """
    paths = documents.plain_copy(files, "files")
    paths = as_list(paths)
    if not paths or not all(isinstance(path, str) for path in paths):
        raise InputError(Mistake("files", "must be a path, or a list of paths", paths))
    rows = [row for path in paths for row in measurements.read(Path(path), defaults or {})]
    own = [] if catalog is None else catalogs.gather(documents.plain_copy(catalog, "catalog"), Path(), "catalog")
    return calibration.calibrate(rows, own)
