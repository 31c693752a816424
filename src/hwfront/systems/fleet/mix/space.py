"""This is the search space of a mix. The fleet's own search proposes pools, and the proof loop chooses among them."""

from __future__ import annotations

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import networkx as nx
import numpy as np

from hwfront.core.arrays import TOLERANCE, Array, Indices
from hwfront.core.assessment import Assessment
from hwfront.core.choices import Span
from hwfront.core.control import Control, Stopped
from hwfront.core.design import ACCELERATOR, Design, Entry
from hwfront.core.goals import Criterion, Goal
from hwfront.core.space import UNLIMITED_SECONDS, Space
from hwfront.inputs.fields import Data
from hwfront.solve.archive import ParetoArchive
from hwfront.solve.proof import OpenBoxes, RelaxedModel, prove
from hwfront.systems.fleet.mix.allocation import Allocation
from hwfront.systems.fleet.mix.assessment import MixAssessment
from hwfront.systems.fleet.mix.candidates import (
    ADDITIVE,
    CAPPED,
    FEW_PARTS,
    MOST_IN_ANY_GROUPING,
    REACH,
    SLICES,
    Candidate,
    Stocks,
    at_peak,
    few_plans,
    propose,
    sharers,
)
from hwfront.systems.fleet.mix.scenario import MixScenario, Pool
from hwfront.systems.fleet.mix.shifts import holdings_of, shift_of, uses_of
from hwfront.systems.fleet.search.space import FleetSpace

_IN_PROPORTION = {"unit_cost": "cost", "unit_energy": "power"}
"""At given rates of requests, each of these metrics is a fixed multiple of another."""


def _vector(a: MixAssessment, criteria: Sequence[Criterion]) -> Array:
    """Return the criteria of a design. One that is not known comes last, and of ties the fewest pools come first."""
    ties = {"logic": a["accelerators"], "size": float(len(a.design))}
    return np.nan_to_num(
        [[ties[each] if isinstance(each, str) and each in ties else a.score(each)] for each in criteria],
        nan=math.inf,
        posinf=math.inf,
    )


class _PoolsModel(RelaxedModel):
    """This is the choice among candidate pools. It is built anew for each solve, since replicas follow the box."""

    def __init__(
        self, space: MixSpace, boxes: OpenBoxes, candidates: list[Candidate], usual: MixAssessment, control: Control
    ) -> None:
        self.space, self.boxes, self.candidates, self.control = space, boxes, candidates, control
        mix, goal = space.scenario, boxes.goal
        self.names = [str(each) for each in goal.criteria]
        self.limits = {name: span.max for name, span in mix.limits.bounds.items() if span.max and name != "max_rate"}
        if least := mix.limits.bounds.get("max_rate", Span()).min:
            self.limits["max_rate"] = 1 / least
        by_rate = not any(member.workload.users for member in mix.members.values())
        self.ratios = {name: usual[other] / usual[name] for name, other in _IN_PROPORTION.items() if by_rate}
        leading = [_IN_PROPORTION.get(name, name) for name in self.names[: goal.count]]
        self.weights = np.nan_to_num(
            [(1.0 if name in leading else 1e-3 if name == "cost" else 0.0) / (usual[name] or 1) for name in ADDITIVE]
        )
        self.pools: list[Pool] = []
        self.seen: list[list[tuple[Candidate, tuple[int, ...]]]] = []

    def _most(self, box: Array) -> defaultdict[str, float]:
        most = defaultdict[str, float](lambda: math.inf, zip(self.names, box.tolist(), strict=True))
        for name, bound in self.limits.items():
            most[name] = min(most[name], bound * (1 + TOLERANCE))
        for name, ratio in self.ratios.items():
            most[_IN_PROPORTION[name]] = min(most[_IN_PROPORTION[name]], most[name] * ratio)
        return most

    def _choose(self, offered: Mapping[Candidate, tuple[Pool, bool]], most: Mapping[str, float]) -> Indices | None:
        demands = [candidate.demand(*state) for candidate, state in offered.items()]
        if {name for demand in demands for name in demand.slices} != self.space.scenario.members.keys():
            return None
        allocation = Allocation(demands, self.space.stocks, SLICES)
        for index in (index for index, name in enumerate(ADDITIVE) if most[name] < math.inf):
            allocation.limit(index, most[ADDITIVE[index]])
        if most["racks"] < math.inf:
            allocation.limit_racks(most["racks"])
        places = {(candidate, pool.replicas): index for index, (candidate, (pool, _)) in enumerate(offered.items())}
        for choice in (choice for choice in self.seen if all(each in places for each in choice)):
            allocation.forbid([places[each] for each in choice])
        found = allocation.solve(self.weights, self.control)
        return None if found is None else found[0]

    def solve_in(self, box: Array) -> Indices | None:
        """Choose again and again, and work out the replicas of the chosen pools, until all of those are exact."""
        most = self._most(box)
        caps = np.array([most[name] for name in CAPPED])
        while True:
            self.control.report("choosing among the pools")
            offered = {each: state for each in self.candidates if (state := each.under(caps))}
            if (found := self._choose(offered, most)) is None:
                return None
            chosen = [list(offered)[index] for index in found]
            if not (inexact := [each for each in chosen if not offered[each][1]]):
                self.pools = [offered[each][0] for each in chosen]
                self.seen.append([(each, offered[each][0].replicas) for each in chosen])
                return found
            for each in inexact:
                each.make_exact(caps, self.control)

    def cut_off(self, solution: Indices, box: Array) -> bool:
        a = self.space.assessed(self.pools)
        if not a.violations():
            self.boxes.note((vector := _vector(a, self.boxes.goal.criteria))[:, 0], box)
            self.boxes.goal.offer(vector, lambda _: a.design)
        return True


class MixSpace(Space):
    scenario: MixScenario
    is_exhaustive = False

    def __init__(self, scenario: MixScenario, metrics: Iterable[str], sizes: set[int] | None = None) -> None:
        self._sizes = sizes or {1}
        """These are the numbers of candidates that this space, and those changed from it, have proposed."""
        self.scenario, self.metrics, self.stocks = scenario, tuple(metrics), Stocks(scenario)
        self.alone = {
            name: at_peak(scenario, [name]).system.space(["cost", *self.metrics]) for name in scenario.members
        }
        self.has_many_parts = any(len(space.domains.accelerators()) > FEW_PARTS for space in self.alone.values())
        self._best_alone: dict[str, Design | None] = {}
        self._candidates: dict[tuple[str, ...], list[Candidate]] = {}

    def changed(self, overrides: Mapping[str, object]) -> MixSpace:
        return MixSpace(self.scenario.changed(overrides), self.metrics, self._sizes)

    def assessed(self, pools: Sequence[Pool]) -> MixAssessment:
        return self.scenario.system.assess(self.scenario.design_of(pools))

    def _apart(self, control: Control) -> list[Pool] | None:
        """Return the cheapest pool for each workload by itself at its peak, or None if one cannot be served at all."""
        pools = []
        for name, space in self.alone.items():
            if name not in self._best_alone:
                control.report(f"{name} by itself")
                self._best_alone[name] = space.find_best(["cost"], control).design
            if not (design := self._best_alone[name]):
                return None
            pools.append(Pool({name: 1.0}, design, (design["parallel"]["replicas"],) * len(self.scenario.modes)))
        return pools

    def search(self, goal: Goal, control: Control, hints: Iterable[Design] = ()) -> float:
        """A stopped search has no bound, so it returns 0."""
        control.limit_if_unlimited(
            UNLIMITED_SECONDS if any(name not in ADDITIVE for name in self.metrics) else math.inf
        )
        with contextlib.suppress(Stopped), np.errstate(all="ignore"):
            if apart := self._apart(control):
                self._search_from(apart, goal, control)
            return math.inf
        return 0.0

    def _search_from(self, apart: list[Pool], goal: Goal, control: Control) -> None:
        mix, usual = self.scenario, self.assessed(apart)

        def offer(a: MixAssessment) -> None:
            if not a.violations():
                goal.offer(_vector(a, goal.criteria), lambda _: a.design)

        offer(usual)
        if mix.pools and self.holds(mix.system.given):
            offer(self.assessed(mix.pools))
        if weights := next((each for each in goal.criteria if not isinstance(each, str)), None):
            front = ParetoArchive([name for name, _ in weights], 0)  # the best of any weighted mean is on the front
            try:
                self._search_from(apart, front, control)
            finally:
                for design in front.designs:
                    offer(mix.system.assess(design))
        elif not goal.is_met:
            metrics = tuple(sorted({*map(str, goal.criteria[: goal.count]), *self.metrics, *mix.limits.bounds}))
            if metrics not in self._candidates:
                reach = 1 + REACH if self.has_many_parts else math.inf
                self._candidates[metrics] = propose(self.stocks, apart, metrics, reach, control)
                self._sizes.add(len(self._candidates[metrics]))
            boxes = OpenBoxes(goal)
            prove(boxes, _PoolsModel(self, boxes, self._candidates[metrics], usual, control))

    def beside(self, best: Assessment, criteria: Sequence[Criterion], control: Control) -> Data:
        """Price the workloads on fleets of their own. Owned hardware cannot be shared out among those."""
        apart = [] if self.scenario.first.economics.owned else self._apart(control) or []
        return {"apart_usd_per_year": sum(self._cost_alone(pool) for pool in apart) if apart else None}

    def _cost_alone(self, pool: Pool) -> float:
        shifts = [shift_of(self.scenario, pool, mode) for mode in range(len(self.scenario.modes))]
        return sum(holding.cost for holding in holdings_of(self.scenario, uses_of(pool, shifts)))

    @property
    def size(self) -> int:
        """This is the number of candidate pools, which is known only after a search."""
        return max(self._sizes)

    @property
    def left_out(self) -> dict[str, str]:
        return {part: reason for space in self.alone.values() for part, reason in space.left_out.items()}

    def _in_their_spaces(self, design: Design) -> Iterator[tuple[FleetSpace, Design]]:
        """Yield each pool's design, with what it left out filled in, and the space of its first workload."""
        for pool in map(self.scenario.pool_of, design.values()):
            space = self.alone[next(iter(pool.shares))]
            yield space, space.scenario.system.assess(pool.design).design

    def holds(self, design: Design) -> bool:
        return all(space.holds(own) for space, own in self._in_their_spaces(design))

    def edges(self, design: Design) -> Iterator[str]:
        yield from dict.fromkeys(key for space, own in self._in_their_spaces(design) for key in space.edges(own))

    def shortfalls(self) -> Iterator[str]:
        for name, space in self.alone.items():
            if not (self._best_alone[name] if name in self._best_alone else space.find_any(Control())):
                why = next(space.shortfalls(), "no design meets its budgets")
                yield f"even alone, {name} cannot be served at its peak ({why})"
                return

    def not_searched(self) -> Iterator[str]:
        if any(few_plans(space) is None for space in self.alone.values()):
            yield "a plan other than each part's best at a pool's peak, for cost, power or a metric that is asked"
        yield f"a workload split on one part, or into more than {SLICES} shares, or split and also sharing replicas"
        yield "more replicas in a mode than the budgets, the limits and the objectives call for"
        if self.has_many_parts:
            yield f"parts {100 * REACH:.0f} % dearer than a pool's cheapest, unless owned or a workload's own best"
        if any(len(names) > MOST_IN_ANY_GROUPING for names in sharers(self.scenario)):
            yield f"replicas shared by only some of more than {MOST_IN_ANY_GROUPING} workloads of one model"

    def graph(self) -> nx.Graph[str]:
        """Each workload is served by pools of accelerators, as a single fleet is."""
        graph = nx.compose_all([space.graph() for space in self.alone.values()])
        graph.add_nodes_from((f"workloads.{name}" for name in self.alone), kind="workload", group="fleet")
        graph.add_edges_from((f"workloads.{name}", ACCELERATOR) for name in self.alone)
        return graph

    def choices(self) -> dict[str, list[Entry]]:
        found: dict[str, list[Entry]] = defaultdict(list)
        for slot, entries in (item for space in self.alone.values() for item in space.choices().items()):
            found[slot] += [entry for entry in entries if entry not in found[slot]]
        return dict(found)
