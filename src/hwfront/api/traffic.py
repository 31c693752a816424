"""The functions that ask how a design fares off its averages."""

import os
from collections.abc import Mapping
from typing import Any, cast

from hwfront.api import designs
from hwfront.api.designs import Catalogs, File, Names, Quantity, Source
from hwfront.core import objectives
from hwfront.core.control import Control
from hwfront.inputs import logs
from hwfront.studies import log_summary
from hwfront.studies import tolerances as uncertain
from hwfront.studies.log_summary import Traffic
from hwfront.studies.tolerances import Tolerances
from hwfront.systems.graph.simulation import simulate as latency
from hwfront.systems.graph.simulation.simulate import Simulation


def simulate(
    scenario: Source,
    blocks: int = latency.DEFAULT_BLOCKS,
    seed: int = 1,
    *,
    design: Mapping[str, Any] | None = None,
    catalog: Catalogs = None,
) -> Simulation:
    """Pass random blocks through a streaming design, and set their latency beside the formula's.

    The same `seed` gives the same result. `design`, shaped like [design], is laid over the scenario's.
    """
    return cast(Simulation, designs._with_design(scenario, design, catalog, "simulate").system.simulate(blocks, seed))


def trace(
    file: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    date_order: str | None = None,
) -> Traffic:
    """A request log's rate, burstiness and sizes. Raises InputError with the line of a row that cannot be read.

    The options settle what a log leaves unclear: `columns` names the column of a role (`time`, `bytes`, `prompt` or
    `reply`), `time_unit` is that of times written as numbers, and `date_order` is `dmy` or `mdy`.
    """
    return log_summary.describe(logs.read(file, columns, time_unit, date_order))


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
    catalog: Catalogs = None,
) -> Tolerances:
    """How often a design stays under its ceiling if capacities are uncertain, and its weakest part.

    The design is the given one, or else the best for `objective`. Each of `samples` searches, with prices and energies
    uncertain too, shows whether the best DRAM type or accelerator stays the best. There are 100 by default, or
    20 for a fleet, and 0 leaves them out.
    """
    loaded = designs.load(designs._with_design(scenario, design, catalog), keep=keep)
    return uncertain.tolerances(
        loaded, objectives.for_form(objective, loaded.form), samples, seed, Control(time_limit, solver)
    )
