"""Tangents are linear lower bounds on convex figures, found by differentiating the metrics themselves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwfront.core.arrays import Array, Indices
from hwfront.core.goals import Criterion
from hwfront.solve.subproblem import Evaluator


@dataclass(frozen=True, eq=False)
class Tangents:
    """These are some figures' tangents at one design: figure ≥ its value + Σ over slots of what the option adds."""

    evaluator: Evaluator
    values: Array
    slopes: Array
    """This has the shape (figures, columns)."""
    at: Array
    """These are the design's own columns, with the shape (columns, slots)."""

    def linear(self) -> tuple[Array, Array]:
        """Return the constants and the weights, (figures, columns, slots), of these tangents over `rooted` columns."""
        evaluator, weights = self.evaluator, np.repeat(self.slopes[..., None], self.at.shape[1], axis=2)
        at, sums = rooted(evaluator, self.at), evaluator.sums
        weights[:, sums:] *= np.arange(at.shape[1]) == at[sums:].argmax(axis=1)[:, None]
        weights[:, evaluator.squares] *= 2 * at[evaluator.squares]
        return self.values - (weights * at).sum(axis=(1, 2)), weights

    def added(self, matrix: Array, slot: Indices) -> Array:
        """Return what each option adds to each figure when it replaces the design's own, as (figures, options)."""
        sums, own = self.evaluator.sums, self.at[:, slot]
        moves = matrix - own
        moves[sums:] *= slot == self.at[sums:].argmax(axis=1)[:, None]  # a maximum is at least any one slot's entry
        roots = np.sqrt(own[squares := self.evaluator.squares])
        moves[squares] = 2 * roots * (np.sqrt(matrix[squares]) - roots)
        return np.asarray(np.einsum("fc,co->fo", self.slopes, moves))


def rooted(evaluator: Evaluator, columns: Array, which: Indices | slice = slice(None)) -> Array:
    """Return some or all of the columns, with the root of each square."""
    found, squares = columns.copy(), evaluator.squares[which]
    found[squares] = np.sqrt(found[squares])
    return found


def tangents_at(evaluator: Evaluator, designs: Array, names: Sequence[Criterion]) -> list[Tangents]:
    """Return the tangents of some figures at each of the `designs`, whose shape is (columns, slots, designs)."""
    columns, _, count = designs.shape
    # Step off each design a little, so that no maximum is at a tie, where a one-sided slope would not be a tangent.
    totals = evaluator.total(designs) * (1 - 1e-14 * np.sqrt(np.arange(2, columns + 2)))[:, None]
    steps = 1e-30 * np.where(totals > 0, totals, 1e-30)
    stepped = totals[:, :, None] + 1j * steps[:, :, None] * np.eye(columns)[:, None]  # complex steps are exact
    values = evaluator.values(stepped.reshape(columns, -1), names).reshape(len(names), count, columns)
    return [
        Tangents(evaluator, values.real[:, i, 0], values.imag[:, i] / steps[:, i], designs[..., i])
        for i in range(count)
    ]
