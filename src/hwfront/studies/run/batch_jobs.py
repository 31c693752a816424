"""The jobs of a batch are each scenario at each point of a grid of overrides."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from hwfront.core.scenario import Scenario
from hwfront.inputs import files, layers
from hwfront.inputs.errors import InputError, Mistake, suggest
from hwfront.inputs.fields import Data
from hwfront.loading import TOP_KEYS, load

MOST_JOBS = 100_000
Grid = dict[str, list[Any]]


@dataclass(frozen=True, eq=False)
class BatchJob:
    source: str
    """This is the name or path as it was given or, for anything else, its place in the list, such as `#2`."""
    point: Data
    """This has one value for each key of the grid."""
    _loader: Callable[[Data], Scenario]

    def load(self) -> Scenario:
        """Load the job's scenario anew each time, since a large batch cannot hold all its scenarios."""
        return self._loader(self.point)


def read_grid(grid: object) -> Grid:
    if grid is None:
        return {}
    if not isinstance(grid, Mapping):
        raise InputError(Mistake("grid", 'must be a dict such as {"workload.rate": ["8 GB/s", "16 GB/s"]}', grid))
    result: Grid = files.plain_copy(grid, "grid")
    problems = []
    for key, values in result.items():
        if not isinstance(values, list) or not values:
            problems.append(Mistake(key, "needs a list of one or more values", values, "grid"))
        if (first := key.partition(".")[0]) not in TOP_KEYS:
            problems.append(Mistake(key, f"is not a key of a scenario; {suggest(first, TOP_KEYS)}", file="grid"))
    if problems:
        raise InputError(*problems)
    layers.from_overrides(dict.fromkeys(result, 0) | {"catalog": []}, "grid")
    return result


def _loader(source: object, overrides: Data, catalog: object, keep: object) -> Callable[[Data], Scenario]:
    try:
        if isinstance(source, str) and source == "-":
            source = files.read_standard_input()
        return partial(load, load(source, overrides, catalog, keep))
    except InputError as error:
        if source == "-":
            return partial(_refuse, error)
        return lambda point: load(source, overrides | point, catalog, keep)  # the grid may supply what it lacks


def _refuse(error: InputError, _point: Data) -> Scenario:
    raise InputError(*error.problems)


def jobs(sources: object, grid: Grid, overrides: Any, catalog: object, keep: object) -> Iterator[BatchJob]:
    """List the jobs in order of scenario, and then of the grid with its last key changing fastest."""
    listed = list(sources) if isinstance(sources, list | tuple | Iterator) else [sources]
    if not listed:
        raise InputError(Mistake("scenarios", "needs at least one name, path or dict", listed))
    if (count := len(listed) * math.prod(map(len, grid.values()))) > MOST_JOBS:
        raise InputError(Mistake("grid", f"gives {count:,} jobs, and a batch may have {MOST_JOBS:,}; split it"))
    layers.from_overrides({} if overrides is None else overrides, "override")  # a slip here would fail every job
    for number, source in enumerate(listed, 1):
        source = source if isinstance(source, Scenario) else files.plain_copy(source, "scenario")
        loader = _loader(source, dict(overrides or {}), catalog, keep)
        for values in itertools.product(*grid.values()):
            yield BatchJob(
                source if isinstance(source, str) else f"#{number}", dict(zip(grid, values, strict=True)), loader
            )
