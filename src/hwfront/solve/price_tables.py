"""These tables hold a slot's columns under every set of tasks, so that prices can find the cheapest set at once.

A *pattern* is one option of a slot with a digit for each task. Where the patterns are too many, only the heaviest tasks
are *listed* in the table. Each of the rest adds the least that it can, so a pattern's columns are then lower bounds.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hwfront.core.arrays import Array, Indices, Mask
from hwfront.core.control import Control
from hwfront.solve.assignment import AssignmentProblem, ColumnBlock
from hwfront.solve.tangents import rooted


@dataclass(frozen=True, eq=False)
class Scope:
    """A scope is the part of an assignment problem that a branch still holds."""

    problem: AssignmentProblem
    places: Mask
    """This has the shape (tasks, places)."""
    options: Mask
    """This has the shape (slots, options)."""

    @staticmethod
    def whole(problem: AssignmentProblem) -> Scope:
        return Scope(problem, problem.is_place, np.arange(problem.options.max()) < problem.options[:, None])

    @property
    def is_empty(self) -> bool:
        return not (self.places.any(axis=1).all() and self.options.any(axis=1).all())

    def digits(self) -> Mask:
        """Return the digits that each task may still give each slot, with the shape (slots, tasks, digits)."""
        gives = self.problem.digits[..., None] == np.arange(self.problem.digits.max() + 1)
        return np.asarray((gives & self.places[..., None]).any(axis=2))

    def patterns(self) -> float:
        """Return how many patterns the slot with the most has."""
        return float((self.digits().sum(axis=2).prod(axis=1, dtype=float) * self.options.sum(axis=1)).max())

    def halves(self, gene: int, first: Mask) -> list[Scope]:
        """Return the scope with only the `first` values of one gene, and the scope with only the others."""
        found = []
        for values in (first, ~first):
            places, options = self.places.copy(), self.options.copy()
            (places[gene] if gene < len(places) else options[gene - len(places)])[~values] = False
            found.append(Scope(self.problem, places, options))
        return found


class Additions:
    """These are the least that each use of one slot adds to each of its options."""

    def __init__(self, problem: AssignmentProblem, slot: int, control: Control) -> None:
        count, most = problem.options[slot], problem.digits[slot].max(axis=1)
        shape = len(most), problem.digits.max() + 1, count
        overload, entries = np.zeros(math.prod(shape)), [np.zeros((3, 0))]
        for block in (block for block in problem.blocks if block.slot == slot and len(block.tasks)):
            every = np.indices((len(block.tasks), *shape[1:])).reshape(3, -1)
            at, digit, option = every[:, (every[1] > 0) & (every[1] <= most[block.tasks[every[0]]])]
            digits = digit * (np.arange(len(block.tasks))[:, None] == at)
            added = block.in_pieces(block.least_added, digits, option, control)
            rows = np.ravel_multi_index((block.tasks[at], digit, option), shape)
            overload[rows] = np.maximum(overload[rows], np.where(np.isfinite(added).all(axis=0), added[-1], np.inf))
            column, entry = np.nonzero(np.nan_to_num(added[:-1], posinf=0.0))
            entries.append(np.array([added[column, entry], rows[entry], block.columns[column]]))
        values, *where = np.hstack(entries)
        size = len(overload), len(problem.evaluator.names)
        self.added = sparse.csr_array((values, tuple(np.array(where, dtype=np.intp))), shape=size)
        """This has a row for each task, digit and option, in that order, and a column for each of the problem's."""
        self.barred: Array = np.where(overload <= 1, 0.0, np.inf).reshape(shape)
        self.loads: Array = np.fmin(overload.reshape(shape).min(axis=2).max(axis=1), 1.0)
        """This is each task's load on the strongest option."""


class SlotTable:
    def __init__(
        self, scope: Scope, slot: int, additions: Additions, order: Indices, size: float, control: Control
    ) -> None:
        """The table has at most about `size` patterns. Its axes are in the `order` of the tasks."""
        self.problem, self.slot, self.additions, allowed = scope.problem, slot, additions, scope.digits()[slot]
        self.options: Indices = np.flatnonzero(scope.options[slot])
        radix, heaviest = allowed.sum(axis=1), np.argsort(-additions.loads, kind="stable")
        fits = np.cumprod(radix[heaviest], dtype=float) * len(self.options) <= size
        is_listed = np.isin(np.arange(len(radix)), heaviest[fits]) | (radix == 1)
        self.listed: list[int] = [task for task in order.tolist() if is_listed[task] and allowed[task, 1:].any()]
        self.rest: Indices = np.flatnonzero(~is_listed)
        self.shape: list[int] = radix[self.listed].tolist()
        self.rank: Indices = allowed.cumsum(axis=1) - 1
        """This is the index of each task's digits along its axis of the table."""
        self.digits: Indices = np.zeros((len(radix), math.prod(self.shape)), dtype=np.intp)
        """These are the digits of each set, with the shape (tasks, sets). The last listed task changes fastest."""
        sets, stride = np.arange(self.digits.shape[1]), self.digits.shape[1]
        for task in self.listed:
            stride //= radix[task]
            self.digits[task] = np.flatnonzero(allowed[task])[sets // stride % radix[task]]
        self.barred = np.zeros((len(sets), len(self.options)))
        """This is infinite for each pattern that cannot be part of a feasible design."""
        self.parts = [self._tabulated(block, control) for block in self.problem.blocks if block.slot == slot]

    def _tabulated(self, block: ColumnBlock, control: Control) -> tuple[Indices, Indices, Array]:
        """Return a block's columns that are not zero, the index of each set among its own, and its `rooted` values."""
        _, first, sets = np.unique(block.keys(self.digits[block.tasks]), return_index=True, return_inverse=True)
        digits, count = self.digits[block.tasks][:, first], len(self.options)
        values = block.values(digits.repeat(count, axis=1), np.tile(self.options, len(first)), control)
        fits = (values[-1] <= 1) & np.isfinite(values).all(axis=0) & self.problem.may_hold(block, values[:-1])
        self.barred += np.where(fits, 0.0, np.inf).reshape(-1, count)[sets]
        values = np.ascontiguousarray(np.where(fits, values[:-1], 0.0))
        used = np.flatnonzero(values.any(axis=1))
        return block.columns[used], sets, rooted(self.problem.evaluator, values[used], block.columns[used])

    def prices(self, weights: Array, fees: Array) -> tuple[Array, Array]:
        """Price the patterns, given a weight for each column and a fee for each digit of each task.

        Returns the least price of each listed set on each option, and the price of each digit of each of the rest.
        """
        rest = self.additions.barred + (self.additions.added @ weights).reshape(self.additions.barred.shape)
        rest = rest[self.rest][..., self.options] + fees[self.rest, :, None]
        of_sets = fees[np.array(self.listed, dtype=np.intp)[:, None], self.digits[self.listed]].sum(axis=0)
        found = self.barred + of_sets[:, None]
        found += rest.min(axis=1).sum(axis=0)
        for columns, sets, values in self.parts:
            if len(used := np.flatnonzero(weights[columns])):
                total = np.zeros(values.shape[1])
                for row in used.tolist():
                    total += weights[columns[row]] * values[row]
                found += total.reshape(-1, len(self.options)).take(sets, axis=0)
        return found, rest

    def columns(self, digits: Indices, options: Indices) -> tuple[Array, Mask]:
        """Return the `rooted` columns of some patterns of the scope, and whether each may be feasible."""
        ranks = self.rank[np.array(self.listed, dtype=np.intp)[:, None], digits[self.listed]]
        sets = (self.digits.shape[1] // np.cumprod(self.shape, dtype=np.intp)) @ ranks
        at, found = self.options.searchsorted(options), np.zeros((len(self.problem.evaluator.names), len(options)))
        for columns, own, values in self.parts:
            found[columns] += values.take(own[sets] * len(self.options) + at, axis=1)
        if not len(self.rest):
            return found, self.barred[sets, at] == 0
        rows = np.ravel_multi_index((self.rest[:, None], digits[self.rest], options), self.additions.barred.shape)
        found += self.additions.added[rows.ravel()].toarray().reshape(*rows.shape, len(found)).sum(axis=0).T
        return found, self.barred[sets, at] + self.additions.barred.take(rows).sum(axis=0) == 0
