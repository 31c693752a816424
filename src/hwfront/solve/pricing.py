"""Column generation bounds the designs of an assignment problem from below.

A linear program mixes the patterns of each slot, so that every task is placed once and the tangents of every figure
stay within a box. Its duals put a price on each pattern, and the tables give the cheapest, which join the program.
Any prices give a true bound, the Lagrangian one, so no proof rests on the program's own accuracy:

    weights · figures ≥ constant + Σ over slots of the least price of a pattern.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from hwfront.core.arrays import TOLERANCE, Array, Indices, Mask
from hwfront.solve import glop
from hwfront.solve.assignment import AssignmentProblem
from hwfront.solve.price_tables import Scope, SlotTable
from hwfront.solve.tangents import tangents_at

MOST_ROUNDS = 40
NEW = 10
"""Each round adds the cheapest pattern of so many options of each slot, and half as many more of the best option."""
POOL = 8
"""Between two rounds the program keeps this many patterns for each of its equations, the cheapest."""
LEAST_ROOM = 0.5
"""Another box's prices are scaled to this one only if it keeps this share of their weight on the objectives.

Where that weight was on a side that is infinite here, scaling would put them further off than all the rounds can reach.
"""
REACH = 0.01
"""At first a task's price may move by this share of the box in a round. It may move further while that pays."""
ACCURACY, OF_THE_GAP = 3e-4, 0.02
"""A program is solved once it promises less than this share of the box, or this share of the gap that is left."""
ROUNDING = 1e-11
"""A bound is lowered by this share of its terms, to cover the rounding of floats."""


class Linking:
    """These equations hold if each task has one place. Most say that just one of the task's uses is made."""

    def __init__(self, problem: AssignmentProblem) -> None:
        tasks, rows, values, digits = [], [], [], np.arange(problem.digits.max() + 1)
        for task, count in enumerate(problem.places.tolist()):
            made = (problem.digits[:, task, :count].T[..., None] == digits) & (digits > 0)
            uses = made[:, made.any(axis=0)] * 1.0
            _, sizes, axes = np.linalg.svd(uses - uses[0])
            for normal in axes[np.count_nonzero(sizes > 1e-9) :]:  # each is square to every change of place
                tasks.append(task)
                rows.append(np.zeros(made.shape[1:]))
                rows[-1][made.any(axis=0)] = normal / np.abs(normal).max()
                values.append((rows[-1] * made[0]).sum())
        self.shape = len(problem.places), len(problem.options), len(digits)
        self.tasks, self.values = np.array(tasks, dtype=np.intp), np.array(values)
        self.terms: Array = np.array(rows).reshape(-1, *self.shape[1:])
        """This is what each digit of an equation's task counts on each slot."""

    def fees(self, prices: Array) -> Array:
        """Return what prices on the equations charge each digit of each task, as (slots, tasks, digits)."""
        found = np.zeros(self.shape)
        np.subtract.at(found, self.tasks, prices[:, None, None] * self.terms)
        return found.transpose(1, 0, 2)


@dataclass(frozen=True, eq=False)
class Basis:
    """A basis is the patterns, the tangents and the prices of a linear program. A similar program can start from it."""

    patterns: Indices
    """Each column is a pattern's slot, its option, and its digit for each task."""
    figures: Indices
    """This says which figure each tangent bounds. The goal's come first, and then those under a ceiling."""
    constants: Array
    weights: sparse.csr_array
    """This has a row for each tangent, and a column for each column of each slot."""
    on_tangents: Array
    on_links: Array

    @staticmethod
    def of(problem: AssignmentProblem, links: Linking, designs: Sequence[Indices]) -> Basis:
        """Return a basis with the patterns of some designs, and no prices."""
        tasks, slots = np.arange(len(problem.places)), np.arange(len(problem.options))
        patterns = [
            np.vstack([slots, genes[len(tasks) :], problem.digits[:, tasks, genes[tasks]].T]) for genes in designs
        ]
        weights, none = sparse.csr_array((0, len(problem.evaluator.names) * len(slots))), np.zeros(0)
        patterns.append(np.zeros((2 + len(tasks), 0), dtype=np.intp))
        return Basis(np.hstack(patterns), tasks[:0], none, weights, none, 0 * links.values)


@dataclass(frozen=True, eq=False)
class Priced:
    """This says that each feasible design has: weights · figures ≥ least + Σ of its patterns' reduced prices."""

    weights: Array
    least: float
    reduced: list[Array]
    """These are the prices of each slot's listed sets on each option, less the least of them."""
    rest: list[Array]
    """These are the prices of the digits of each slot's other tasks on each option, less the least of each task's."""


class Program:
    """This program finds the least t for which a mix of patterns has its figures within t times a box."""

    def __init__(self, scope: Scope, tables: Sequence[SlotTable], links: Linking, box: Array, start: Basis) -> None:
        self.scope, self.tables, self.links, self.count = scope, tables, links, len(box)
        self.evaluator, self.allowed = scope.problem.evaluator, scope.digits()
        self.names = [*self.evaluator.figures, *(name for name, _ in self.evaluator.ceilings)]
        self.limits = np.concatenate([box, [bound * (1 + TOLERANCE) for _, bound in self.evaluator.ceilings]])
        self.scales = np.where(self.limits > 0, self.limits, 1.0)
        useful, shape = np.isfinite(self.limits[start.figures]), (-1, len(self.evaluator.names), len(tables))
        self.figures, self.constants = start.figures[useful], start.constants[useful]
        self.weights: Array = start.weights.toarray().reshape(shape)[useful]
        """These are the tangents' weights, with the shape (tangents, columns, slots)."""
        room = float(start.on_tangents[useful] @ (self.limits[self.figures] * (self.figures < self.count)))
        room = room if room >= LEAST_ROOM else 0.0
        self.on_tangents, self.on_links = start.on_tangents[useful] / (room or 1), start.on_links / (room or 1)
        """These are the best prices so far."""
        self.patterns: Indices = start.patterns[:, :0]
        self.columns, self.mix = np.empty((shape[1], 0)), np.zeros(0)
        """`mix` is the share of each pattern in the last solution."""
        self.point: Array = np.zeros(self.count)
        """These are the goal's figures at the last solution."""
        self._salt = np.random.default_rng(0).integers(1, 2**63, len(start.patterns))
        self._settings = np.array([name in self.evaluator.columns.settings for name in self.evaluator.names])
        settings, pairs = (
            scope.problem.base.matrix[self._settings],
            zip(scope.problem.entries, scope.options, strict=True),
        )
        self._least_settings = np.array([settings[:, at[allowed[: len(at)]]].min(axis=1) for at, allowed in pairs]).T
        """Tangents are valid cuts only with the settings fixed, so they are taken at the least of each slot's."""
        self._add(start.patterns.astype(np.intp))
        self.best = self._priced(self.on_tangents, self.on_links)
        self._value = self.best.least if room else -math.inf

    @property
    def basis(self) -> Basis:
        used = self.on_tangents * self.scales[self.figures] > 1e-4
        weights = sparse.csr_array(self.weights[used].reshape(-1, math.prod(self.weights.shape[1:])))
        patterns = self.patterns[:, : self.patterns.shape[1] // 2]
        patterns = patterns.astype(np.min_scalar_type(patterns.max(initial=0)))  # a long search keeps very many
        return Basis(patterns, self.figures[used], self.constants[used], weights, self.on_tangents[used], self.on_links)

    @property
    def share(self) -> float:
        """This is the best bound on t. Above 1, the box is empty."""
        weights, least = self.best.weights, self.best.least
        room = float(weights @ np.where(weights > 0, self.limits[: self.count], 0.0))
        return least / room if room > 0 else math.inf if least > 0 else 0.0

    def _add(self, patterns: Indices) -> None:
        """Add the patterns that are new, are in the scope and may be feasible."""
        known, tasks = self.patterns.shape[1], np.arange(len(patterns) - 2)[:, None]
        first = np.unique(self._salt @ np.hstack([self.patterns, patterns]), return_index=True)[1]
        patterns = patterns[:, first[first >= known] - known]
        is_inside = self.allowed[patterns[0], tasks, patterns[2:]].all(axis=0) & self.scope.options[*patterns[:2]]
        found = [(self.patterns, self.columns)]
        for slot in np.unique(patterns[0, is_inside]).tolist():
            own = patterns[:, is_inside & (patterns[0] == slot)]
            columns, fits = self.tables[slot].columns(own[2:], own[1])
            found.append((own[:, fits], columns[:, fits]))
        self.patterns, self.columns = (np.hstack(each) for each in zip(*found, strict=True))
        self.mix = np.append(self.mix, np.zeros(self.patterns.shape[1] - known))

    def _priced(self, on_tangents: Array, on_links: Array) -> Priced:
        """Return the bound that some prices give, and add the patterns that they make cheapest."""
        weights = np.einsum("f,fcs->sc", on_tangents, self.weights)
        fees = np.where(self.allowed, self.links.fees(on_links), np.inf)
        on_figures = np.bincount(self.figures, on_tangents, len(self.limits))
        terms = [
            *on_tangents * self.constants,
            *on_links * self.links.values,
            *-(on_figures * self.limits)[self.count :],
        ]
        reduced, rests, cheapest = [], [], []
        for slot, table in enumerate(self.tables):
            prices, rest = table.prices(weights[slot], fees[slot])
            prices[:, ~self.scope.options[slot, table.options]] = np.inf
            sets = prices.argmin(axis=0)
            at = np.argsort(prices[sets, np.arange(len(sets))], kind="stable")[:NEW]
            terms.append(prices[sets[at[0]], at[0]])
            others = np.argsort(prices[:, at[0]], kind="stable")[1 : NEW // 2]
            digits, at = table.digits[:, np.append(sets[at], others)], np.append(at, np.full(len(others), at[0]))
            digits[table.rest] = rest[..., at].argmin(axis=1)
            cheapest.append(np.vstack([np.full(len(at), slot), table.options[at], digits]))
            reduced.append(np.subtract(prices, terms[-1], out=prices))
            rests.append(np.fmin(rest - rest.min(axis=1, keepdims=True), np.inf))
        self._add(np.hstack(cheapest))
        least = math.inf if math.inf in terms else sum(terms) - ROUNDING * sum(map(abs, terms))
        return Priced(on_figures[: self.count].astype(np.float64), float(least), reduced, rests)

    def _solved(self, reach: float) -> tuple[Array, Array, Array, float] | None:
        """Solve the program. Return its two kinds of price, t and what each limit gave, and its value.

        Free prices would swing from one extreme to another. So a task may be misplaced at its best price ± `reach`,
        and a limit may be broken at a little over twice its best price.
        """
        slots, digits, links = self.patterns[0], self.patterns[2:], self.links
        tangents, scales = np.empty((len(self.figures), len(slots))), self.scales[self.figures]
        for slot in range(len(self.tables)):
            tangents[:, slots == slot] = np.einsum("fc,cp->fp", self.weights[..., slot], self.columns[:, slots == slot])
        placed = links.terms[np.arange(len(links.tasks))[:, None], slots, digits[links.tasks]]
        equations = np.vstack([placed, slots == np.arange(len(self.tables))[:, None]])
        on_limits = (np.bincount(self.figures, self.on_tangents, len(self.limits)) * self.scales)[self.count :]
        gives = np.maximum(self.figures - self.count + 1, 0)[:, None] == np.arange(len(on_limits) + 1)
        misplaced = np.eye(len(equations))[:, : len(placed)]
        matrix = np.block(
            [
                [tangents / scales[:, None], -1.0 * gives, np.zeros((len(scales), 2 * len(placed)))],
                [equations, np.zeros((len(equations), gives.shape[1])), misplaced, -misplaced],
            ]
        )
        costs: Array = np.concatenate(
            [0 * slots, [1], 2 * on_limits + 5 * reach, reach + self.on_links, reach - self.on_links]
        )
        most = (self.limits[self.figures] * (self.figures >= self.count) - self.constants) / scales
        sides = np.append(links.values, np.ones(len(self.tables)))
        if not (solved := glop.minimise(costs, matrix, np.append(most - np.inf, sides), np.append(most, sides))):
            return None
        (mix, given, _), duals = np.split(solved[0], [len(slots), len(slots) + gives.shape[1]]), solved[1]
        kept = np.argsort(-(duals @ matrix[:, : len(slots)]) - mix, kind="stable")[: POOL * len(equations)]
        self.patterns, self.columns, self.mix = self.patterns[:, kept], self.columns[:, kept], mix[kept]
        on_tangents, on_links, _ = np.split(duals, [len(scales), len(scales) + len(placed)])
        return np.maximum(-on_tangents, 0.0) / scales, on_links, given, float(costs @ solved[0])

    def _cut_at_the_mix(self, given: Array) -> float:
        """Add a tangent of each figure that the last solution understates. Return by how much it does at most."""
        evaluator, settings = self.evaluator, self._settings
        at = self.columns @ (self.mix[:, None] * (self.patterns[0, :, None] == np.arange(len(self.tables))))
        at = np.maximum(at, 0.0) ** np.where(evaluator.squares, 2, 1)[:, None]
        at[settings] = self._least_settings
        values = evaluator.values(evaluator.total(at)[:, None], self.names)[:, 0]
        admitted = np.append(np.full(self.count, given[0]), (self.limits / self.scales)[self.count :] + given[1:])
        self.point, excess = values[: self.count], np.nan_to_num(values / self.scales - admitted)
        if len(wanted := np.flatnonzero((excess > ACCURACY) & np.isfinite(self.limits))):
            constants, weights = tangents_at(evaluator, at[..., None], [self.names[i] for i in wanted])[0].linear()
            constants += (weights[:, settings] * self._least_settings).sum(axis=(1, 2))
            weights[:, settings] = 0.0
            is_sound = np.isfinite(constants) & np.isfinite(weights).all(axis=(1, 2))
            self.figures = np.append(self.figures, wanted[is_sound])
            self.constants = np.append(self.constants, constants[is_sound])
            self.weights = np.concatenate([self.weights, weights[is_sound]])
            self.on_tangents = np.append(self.on_tangents, np.zeros(is_sound.sum()))
        return float(excess[wanted].max(initial=0))

    def rounds(self) -> Iterator[None]:
        """Raise the `best` bound, and yield after each round."""
        reach, has_aim = REACH, np.isfinite(self.limits[: self.count]).any()
        for _ in range(MOST_ROUNDS):
            if self.share > 1 or not (solved := self._solved(reach)):
                return
            on_tangents, on_links, given, upper = solved
            priced, promise = self._priced(on_tangents, on_links), upper - self._value
            if priced.least > self._value and len(self.figures):
                reach *= 1.5 if priced.least - self._value > promise / 4 else 1
                self.best, self._value, self.on_tangents, self.on_links = priced, priced.least, on_tangents, on_links
            else:
                reach = max(0.8 * reach, REACH / 4)
            understated, enough = self._cut_at_the_mix(given), max(ACCURACY, OF_THE_GAP * (1 - self._value))
            yield
            if understated < 3 * min(enough, OF_THE_GAP) and (promise < enough if has_aim else upper < 1e-9):
                return

    def rounded(self, count: int) -> Indices:
        """Return designs near the last solution. Each draws its places by their shares, on ever stronger options."""
        problem, (slots, options), random = self.scope.problem, self.patterns[:2], np.random.default_rng(0)
        tasks, made, strongest = np.arange(len(problem.places)), np.zeros(self.allowed.shape), 0 * problem.options
        np.add.at(made, (slots, tasks[:, None], self.patterns[2:]), self.mix)
        np.maximum.at(strongest, slots, options * (self.mix > 0.05))
        shares = np.where(self.scope.places, np.take_along_axis(made, problem.digits, axis=2).min(axis=0), -1.0)
        places = (shares[..., None] + 1e-9) / random.exponential(size=(*shares.shape, count))
        is_shared = problem.digits.any(axis=(1, 2))
        rise = np.outer((problem.options - strongest) * is_shared, np.linspace(0, 0.999, count) ** 3)
        return np.vstack([places.argmax(axis=1), strongest[:, None] + rise.astype(np.intp)])

    def dividing_gene(self) -> tuple[int, Mask] | None:
        """Return the gene, and the half of its values, for which the last solution mixes the most unlike costs."""
        problem, slots, options, mix = self.scope.problem, self.patterns[0], self.patterns[1], self.mix
        weights = np.einsum("f,fcs->sc", self.on_tangents * (self.figures < self.count), self.weights)
        costs, fees = (weights[slots] * self.columns.T).sum(axis=1), np.abs(self.links.fees(self.on_links)).max(axis=2)
        found, values = [], np.arange(self.scope.options.shape[1])
        for slot in range(len(self.tables)):
            own = (slots == slot) & (mix > 1e-6)
            used = np.unique(options[own])
            settings = (
                problem.base.matrix[self._settings][:, problem.entries[slot]] > self._least_settings[:, slot, None]
            )
            for is_above in settings[settings[:, used].any(axis=1)]:  # the program took these for nothing
                return len(problem.places) + slot, np.isin(values, np.flatnonzero(is_above))
            for low, high in pairwise(used):
                weak = own & (options <= low)
                spread = abs(mix[weak] @ costs[weak] - mix[weak].sum() * (mix[own] @ costs[own]))
                found.append((spread, len(problem.places) + slot, values <= (low + high) // 2))
            shares = (self.patterns[2:, own] > 0) @ mix[own]
            for task in np.flatnonzero(shares * (1 - shares) > 1e-5).tolist():
                spread = shares[task] * (1 - shares[task]) * (fees[slot, task] + 1e-3)
                found.append((spread, task, problem.digits[slot, task] > 0))
        return max(found, key=lambda each: each[0])[1:] if found else None
