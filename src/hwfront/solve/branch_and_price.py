"""Branch and price proves an assignment problem. It always works on the box with the loosest bound.

A node is a scope with the cuts that are known of it. A cut is a row of weights and a least value, and says that every
design of the scope that is not yet judged has weights · figures ≥ least. One cut bounds every box at once.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np

from hwfront.core.arrays import Array, Indices, Mask
from hwfront.solve.branch_and_bound import Branch
from hwfront.solve.price_tables import Additions, Scope, SlotTable
from hwfront.solve.pricing import Basis, Linking, Priced, Program
from hwfront.solve.ranking import cheapest_designs
from hwfront.solve.scout import Scout

SIZES = 24_000, 96_000
"""The tables of all the slots have about this many patterns: the first at once, and the next if that is not enough."""
WIDTH = 1000
"""After each program, this many of its cheapest designs are judged."""
ROUNDINGS = 48
PATIENCE = 0.3
"""A node is divided, and not priced again, unless a program could close this share of a box's gap."""
FAR = 1e150
"""This stands for a box's infinite side, so that a weight of 0 cancels it."""


class BranchAndPrice:
    """This holds what the nodes of one problem share."""

    def __init__(self, scout: Scout, settle: Callable[[Indices], None]) -> None:
        """`settle` gives the goal every design that it wants with the tasks in certain places."""
        self.scout, self.problem, self.goal, self.control = scout, scout.problem, scout.goal, scout.control
        self.settle, self.links, self.tables = settle, Linking(self.problem), lru_cache(maxsize=8)(self._tables)
        self.sizes = [size / self.problem.digits.any(axis=(1, 2)).sum() / self.problem.bulk for size in SIZES]

    @cached_property
    def additions(self) -> list[Additions]:
        return [Additions(self.problem, slot, self.control) for slot in range(len(self.problem.options))]

    @cached_property
    def order(self) -> Indices:
        """These are the tasks, from the heaviest."""
        return np.argsort(-sum(each.loads for each in self.additions), kind="stable")

    def _tables(self, scope: Scope, level: int) -> list[SlotTable]:
        size, control = self.sizes[level], self.control
        tables = [SlotTable(scope, slot, own, self.order, size, control) for slot, own in enumerate(self.additions)]
        self.scout.keep_pace(sum(table.barred.size for table in tables) / 1000)
        return tables

    def root(self) -> PricedNode:
        scope, basis = Scope.whole(self.problem), Basis.of(self.problem, self.links, self.problem.kept[-20:])
        return PricedNode(self, scope, (scope, 0), basis, np.zeros((0, len(self.goal.criteria) + 1)))


@dataclass(frozen=True, eq=False)
class _Solution:
    """This is what a node remembers of a program."""

    point: Array
    """No program can put a bound beyond these figures."""
    basis: Basis
    division: tuple[int, Mask] | None


@dataclass(eq=False)
class PricedNode(Branch):
    search: BranchAndPrice
    scope: Scope
    tabulated: tuple[Scope, int]
    """Its tables are of this scope, which holds its own, and at this level of size."""
    basis: Basis
    cuts: Array
    depth: int = 0
    solutions: list[_Solution] = field(default_factory=list)
    rank: tuple[float, ...] = (math.inf, 0.0, 0)

    def _shares(self, boxes: Array) -> Array:
        """Return, for each box, the largest share of it that the cuts put beyond the designs. Above 1, it is empty."""
        cuts = self.cuts[~self.cuts[:, len(boxes) : -1].any(axis=1)]
        shares = np.nan_to_num(cuts[:, -1:] / (cuts[:, : len(boxes)] @ np.minimum(boxes, FAR)), posinf=np.inf)
        return np.where((boxes < 0).any(axis=0), np.inf, shares.max(axis=0, initial=0.0))

    @property
    def share(self) -> float:
        share = float(self._shares(self.search.scout.corners()).min(initial=1)) if self.search.goal.points.size else 0.0
        return share if share > FAR**-0.5 else 0.0  # a box's infinite side has no bound yet

    def rules_out(self, box: Array) -> bool:
        return self.scope.is_empty or bool(self._shares(box[:, None])[0] > 1)

    def _loosest(self) -> tuple[Array, float, _Solution | None] | None:
        """Return the box with the least share, that share, and the solution that shows pricing it to be in vain."""
        boxes = self.search.goal.boxes(strict=True)
        shares = self._shares(boxes)
        if self.scope.is_empty or (share := shares.min(initial=math.inf)) > 1:
            return None
        box = boxes[:, shares.argmin()]
        if not self.solutions:
            return box, share, None
        reaches = [np.nan_to_num(each.point / box).max() for each in self.solutions]
        nearest = self.solutions[int(np.argmin(reaches))]
        self.basis = nearest.basis
        return box, share, nearest if min(reaches) <= share + PATIENCE * (1 - share) + 1e-9 else None

    def tighten(self) -> None:
        """Price the loosest box if that can help, and never divide."""
        if (loosest := self._loosest()) and not loosest[2]:
            self._price(loosest[0])

    def explore(self) -> Iterator[Branch]:
        if not (loosest := self._loosest()):
            return
        (box, share, solution), stale = loosest, self.rank[1]
        self.rank = math.inf, share, -self.depth
        if share > stale + 1e-4:  # another node may be looser by now
            yield self
        elif self.scope.places.sum() == len(self.scope.places):
            self.search.settle(self.scope.places.argmax(axis=1))
        elif solution:
            yield from self._divided(solution.division)
        else:
            self._price(box)
            yield self

    def _price(self, box: Array) -> None:
        """Add the cut of one box, judge the cheapest designs, and narrow the scope."""
        search, scout, problem = self.search, self.search.scout, self.search.problem
        tables = search.tables(*self.tabulated)
        program, known, rounds = Program(self.scope, tables, search.links, box, self.basis), self.cuts, 3
        search.control.tally.bounds += 1
        for _ in chain([None], program.rounds()):
            self.cuts, rounds = np.vstack([known, np.append(program.best.weights, program.best.least)]), rounds + 1
            search.control.check()
        if program.share <= 1:
            width, most = math.ceil(WIDTH / problem.bulk), self._most_price(program.best)
            genes, missed = cheapest_designs(self.scope, tables, program.best, search.order, width, most)
            genes = np.hstack([genes, program.rounded(math.ceil(ROUNDINGS / problem.bulk))])
            problem.offer(tried := problem.judge(genes, search.control), search.goal, search.control)
            scout.take_lead(tried, box)
            self.cuts[-1, -1] += missed
        point = np.where(np.isfinite(box), np.fmin(program.point, min(program.share, 1e9) * box), program.point)
        if program.mix.any() or not self.rules_out(box):  # the last prices alone may do, and then nothing was solved
            self.solutions.append(_Solution(point, program.basis, program.dividing_gene()))
        scout.keep_pace(rounds)
        self.scope = self._narrowed(tables, program.best)

    def _most_price(self, priced: Priced) -> float:
        """Return the most reduced price that a wanted design can have."""
        boxes = self.search.goal.boxes(strict=True)
        boxes = np.minimum(boxes[:, self._shares(boxes) <= 1], FAR)
        return float((priced.weights @ boxes).max(initial=-math.inf) - priced.least)

    def _narrowed(self, tables: list[SlotTable], priced: Priced) -> Scope:
        """Return the scope without the places and the options that no wanted design can afford."""
        problem, most = self.search.problem, self._most_price(priced)
        of_places, of_options = np.zeros(self.scope.places.shape), np.full(self.scope.options.shape, np.inf)
        for table, reduced, rest in zip(tables, priced.reduced, priced.rest, strict=True):
            of_options[table.slot, table.options], digits = reduced.min(axis=0), problem.digits[table.slot]
            of_sets = reduced.min(axis=1)
            for task in table.listed:
                least = np.full(table.rank.shape[1], np.inf)
                np.minimum.at(least, table.digits[task], of_sets)
                of_places[task] += least[digits[task]]
            for task, prices in zip(table.rest, rest, strict=True):
                of_places[task] += (prices + reduced.min(axis=0)).min(axis=1)[digits[task]]
        return Scope(problem, self.scope.places & (of_places <= most), self.scope.options & (of_options <= most))

    def _divided(self, division: tuple[int, Mask] | None) -> Iterator[Branch]:
        """Yield the node with better tables, if those are worth building, and otherwise its halves."""
        scope, (tabulated, level), sizes = self.scope, self.tabulated, self.search.sizes
        is_small = scope.patterns() <= sizes[0]
        if tabulated.patterns() > sizes[level] and (is_small or (not self.depth and level + 1 < len(sizes))):
            self.tabulated, self.solutions = (scope, 0 if is_small else level + 1), []
            yield self
            return
        halves = scope.halves(*division) if division else []
        if not halves or any(half.is_empty for half in halves):
            task = next(task for task in self.search.order if scope.places[task].sum() > 1)
            halves = scope.halves(task, np.arange(scope.places.shape[1]) == scope.places[task].argmax())
        yield from (replace(self, scope=half, depth=self.depth + 1, solutions=[]) for half in halves)
