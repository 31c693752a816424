"""The search space of a serving or training scenario."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from hwfront.inputs.errors import listing
from hwfront.inputs.llm.scenario import FleetScenario
from hwfront.inputs.llm.slots import CHIP_SLOTS, CUSTOM
from hwfront.inputs.loading import load
from hwfront.inputs.slots import Design
from hwfront.inputs.units import show
from hwfront.search import vetting
from hwfront.search.control import Control
from hwfront.search.fleet import engine, roots
from hwfront.search.fleet.ranges import FleetRanges
from hwfront.search.fleet.tree import Tree
from hwfront.search.goals import Goal
from hwfront.search.space import UNLIMITED_SECONDS, Space
from hwfront.search.stream.ranges import Ranges
from hwfront.system import checks
from hwfront.system.assess import number
from hwfront.system.fleet import evaluation
from hwfront.system.fleet.bursts import ReplayedFleet
from hwfront.system.fleet.stock import span


class FleetSpace(Space):
    scenario: FleetScenario

    def __init__(self, scenario: FleetScenario, metrics: Iterable[str]) -> None:
        self.scenario, self.ranges = scenario, FleetRanges(scenario, metrics)
        self.stocks: roots.CustomStocks = {}

    @cached_property
    def trees(self) -> list[Tree]:
        with np.errstate(all="ignore"):
            return [Tree(self.ranges, stock, boxes) for stock, boxes in roots.starts(self.ranges, self.stocks)]

    @property
    def left_out(self) -> dict[str, str]:
        return self.ranges.left_out

    def changed(self, overrides: Mapping[str, Any]) -> "FleetSpace":
        """A part that is left out here stays out, so that answers can be compared."""
        scenario = load(self.scenario, overrides)
        assert isinstance(scenario, FleetScenario)
        space = FleetSpace(scenario, self.ranges.needs)
        if set(overrides) == {self.scenario.load_key}:
            space.stocks = self.stocks
        return space

    def search(self, goal: Goal, control: Control, hints: Iterable[Design] = ()) -> float:
        metrics, limits = self.scenario.form.metrics, self.scenario.limits.bounds
        if "rack_power" in goal.figures or any(
            s.max if metrics[n].more_is_better else s.min for n, s in limits.items()
        ):
            control.limit_if_unlimited(UNLIMITED_SECONDS)
        if self.scenario.log:
            return vetting.search(lambda vetted: engine.search(self.trees, vetted, control), goal, self._vet, control)
        return engine.search(self.trees, goal, control)

    def _vet(self, design: Design) -> dict[str, float] | None:
        a = evaluation.assess(self.scenario, design)
        assert isinstance(a.fleet, ReplayedFleet)
        if not a.fleet.may_meet_budgets() or checks.of_fleet(a):
            return None
        return {name: a[name] / (number(least) or math.inf) for name, least in a.fleet.least_times.items()}

    @cached_property
    def _chip_ranges(self) -> Ranges:
        return roots.chip_ranges(self.ranges)

    def edges(self, design: Design) -> Iterator[str]:
        yield from self.ranges.edges(design)
        if design["accelerator"]["part"] == CUSTOM:
            yield from self._chip_ranges.edges({s: design[s] for s in CHIP_SLOTS if s in design})

    def shortfalls(self) -> Iterator[str]:
        if not self.ranges.accelerators():
            lacking = [f"{name} has {reason}" for name, reason in self.left_out.items()]
            yield "no accelerator is left to choose from" + (f" ({listing(lacking[:3])})" if lacking else "")
        elif not any(len(tree.start) for tree in self.trees):
            yield "no plan that divides the model is left to choose from"
        elif (nearest := min(_memory(tree) for tree in self.trees))[1]:
            yield nearest[1]


def _memory(tree: Tree) -> tuple[float, str]:
    """needed / usable for the plan and part that come nearest to holding the model; and if that is over 1, in words."""
    boxes = tree.start.take(span(tree.start) <= tree.stock.scenario.limits.most("accelerators"))
    if not len(boxes):
        return math.inf, ""
    with np.errstate(all="ignore"):
        bound = next(evaluation.fleet_of(tree.stock, boxes).own_bounds())
    needed, usable = np.broadcast_arrays(bound.value, bound.most)
    at, shelf = int((needed / usable).argmin()), tree.stock.shelves["accelerator"]
    part, share = shelf.rows[shelf.first[boxes["accelerator"][at]]]["part"], float(needed[at] / usable[at])
    sizes = f"needs {show(needed[at], 'bytes')} on each {part}, where {show(usable[at], 'bytes')} is usable"
    return share, f"the model fits nowhere; the nearest plan on offer {sizes}" * (share > 1)
