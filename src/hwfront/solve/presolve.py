"""Presolve drops the options that cannot be part of a design that the goal wants."""

from __future__ import annotations

import moocore
import numpy as np

from hwfront.core.arrays import Array, Mask
from hwfront.core.goals import Goal
from hwfront.solve.subproblem import Subproblem


def undominated(problem: Subproblem) -> Mask:
    """Mark the options for which no other of their slot is as good in every column. Of equals, the smallest stays."""
    keep = np.ones(len(problem.slot), dtype=bool)
    row, column = (
        problem.evaluator.columns.signs.nonzero()
    )  # not a matrix product, for which BLAS would wake its threads
    columns = problem.evaluator.columns.signs[row, column, None] * problem.matrix[column]
    varies = np.maximum.reduceat(columns, problem.starts, axis=1) > np.minimum.reduceat(columns, problem.starts, axis=1)
    for slot in np.flatnonzero(problem.sizes > 1).tolist():
        entries = problem.entries(slot)
        block = columns[varies[:, slot], entries]
        if (block >= block[:, :1]).all():
            keep[entries.start + 1 : entries.stop] = False
        elif len(block) == 1:
            keep[entries] = np.arange(block.shape[1]) == block.argmin()
        else:
            keep[entries] = is_nondominated(block.T)
    return keep


def tightened(problem: Subproblem | None, before: int, goal: Goal) -> Subproblem | None:
    """Drop hopeless options again while that pays, since each drop raises the bounds of the other slots."""
    while problem and len(problem.slot) <= 0.9 * before and problem.sizes.prod(dtype=float) > 256:
        before, (vectors, holds) = len(problem.slot), problem.alone
        problem = problem.only(holds & goal.wants(vectors))
    return problem


def presolve(problem: Subproblem | None, goal: Goal) -> Subproblem | None:
    """Return a subproblem without the options that fail or lose with the best of every other slot, or None."""
    if problem is None:
        return None
    vectors, holds = problem.alone
    return tightened(problem.only(holds & goal.wants(vectors)), len(problem.slot), goal)


MOST_COLUMNS = 255
"""moocore refuses points with more coordinates than this. Each pair of a workload and a mode adds about seven."""


def is_nondominated(points: Array) -> Mask:
    """Mark each row that no other row matches or beats in every column. Of equal rows, the first is marked."""
    if points.shape[1] <= MOST_COLUMNS:
        return np.asarray(moocore.is_nondominated(points))
    kept: list[int] = []
    for row in np.lexsort(points.T).tolist():  # a row can be dominated only by one that sorts before it
        if not (points[kept] <= points[row]).all(axis=1).any():
            kept.append(row)
    return np.isin(np.arange(len(points)), kept)
