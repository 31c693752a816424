"""The CP-SAT model of a subproblem has one Boolean for each option, of which exactly one is true in each slot.

The figures are convex in the options' columns, so their tangents are valid cuts. Each cut is rounded down, which
makes the integer model a relaxation: what it rules out, the exact model rules out too. A box of objective space is
asked about by moving the cuts' bounds.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from hwfront.core.arrays import TOLERANCE, Array, Indices
from hwfront.core.control import Budget
from hwfront.core.goals import Criterion
from hwfront.solve.subproblem import Subproblem
from hwfront.solve.tangents import tangents_at

FULL_SCALE = 2.0**42
"""This integer stands for a figure's typical value. It is fine enough for TOLERANCE, and far from overflow."""
MOST_COEFFICIENT = 2.0**47
ROUNDING = 16
"""Each cut is lowered by so much, to cover the rounding of floats."""


@dataclass(frozen=True)
class Cut:
    """A cut says: figure × its scale ≥ constant + the left side of one constraint of the model."""

    figure: int
    constraint: int
    constant: float


class Formulation:
    def __init__(self, problem: Subproblem, budget: Budget, is_hard: bool = False) -> None:
        from hwfront.solve.cpsat import Model  # importing OR-Tools takes longer than most searches

        self.problem, self.model, evaluator = problem, Model(budget, is_hard), problem.evaluator
        self.names: list[Criterion] = [*evaluator.figures, *(name for name, _ in evaluator.ceilings)]
        self.ceilings = np.array([bound * (1 + TOLERANCE) for _, bound in evaluator.ceilings])
        least, self.most = evaluator.values(problem.ideal, self.names)[:, 0], problem.most
        self.scale = FULL_SCALE / np.where(least > 0, np.minimum(self.most, 8 * least), np.clip(self.most, 1e-30, 1e30))
        self.chosen = self.model.variables(len(problem.slot))
        for slot in range(len(problem.sizes)):
            self.model.exactly_one(self.chosen[problem.entries(slot)].tolist())
        self.total: int | None = None
        self.cuts: list[Cut] = []
        self._posted: set[Hashable] = set()

    def minimised(self) -> int:
        """Make the first figure the objective, and return the variable that its cuts then bound from below."""
        variable = self.model.variables(1, 2**52)
        self.model.minimise(variable, np.ones(1), 1 / float(self.scale[0]))
        self.total = int(variable[0])
        return self.total

    def whole_numbers(self, added: Array, figure: int) -> Array:
        """Return coefficients scaled and rounded down. One that is too steep is lowered, which only relaxes."""
        return np.floor(np.minimum(added * float(self.scale[figure]), MOST_COEFFICIENT))

    def post(self, figure: int, value: float, added: Array, extra: Sequence[int] = ()) -> None:
        """Add the cut: figure ≥ value + what the chosen options have `added` + the scaled `extra` variables."""
        problem = self.problem
        least = np.minimum.reduceat(added, problem.starts)
        constant = (value + least.sum()) * self.scale[figure]
        coefficients = self.whole_numbers(added - least[problem.slot], figure)
        key = figure, np.round(coefficients / 2**10).tobytes(), tuple(extra)
        if abs(constant) < 2**52 and np.isfinite(coefficients).all() and key not in self._posted:
            self._posted.add(key)
            terms = dict.fromkeys(extra, 1.0) | ({self.total: -1.0} if self.total is not None and figure == 0 else {})
            variables = np.concatenate([self.chosen, np.array(list(terms), dtype=np.intp)])
            index = self.model.at_most(variables, np.concatenate([coefficients, list(terms.values())]), math.inf)
            self.cuts.append(Cut(figure, index, math.floor(constant) - ROUNDING))

    def cut_at(self, picks: Indices, bounds: Array) -> None:
        """Add the tangents at some designs, (slots, designs), of each figure that could pass its bound."""
        problem, wanted = self.problem, np.flatnonzero(np.concatenate([bounds, self.ceilings]) < self.most).tolist()
        for found in tangents_at(problem.evaluator, problem.matrix[:, picks], [self.names[i] for i in wanted]):
            for figure, value, added in zip(
                wanted, found.values, found.added(problem.matrix, problem.slot), strict=True
            ):
                self.post(figure, value, added)

    def forbid(self, picks: Indices, *more: int) -> None:
        """Add a no-good cut, so that the solver cannot return this design again."""
        self.model.any_of([-int(literal) - 1 for literal in (*picks, *more)])

    def bound(self, box: Array) -> None:
        """Move the bound of every cut, so that the model asks for a design within this box."""
        limits = (np.concatenate([box, self.ceilings]) * self.scale).tolist()
        for cut in self.cuts:
            self.model.move(cut.constraint, limits[cut.figure] - cut.constant)
