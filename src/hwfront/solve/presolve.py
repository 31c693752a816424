"""Dropping the options that cannot be part of a design that the goal wants."""

from dataclasses import replace

import numpy as np

from hwfront.components.table import Mask
from hwfront.solve.archive import Goal
from hwfront.solve.dominance import is_nondominated
from hwfront.solve.instance import RegionRelaxation, Terms
from hwfront.solve.subproblem import Subproblem


def undominated(problem: Subproblem) -> Mask:
    """An option goes if another of its slot is no worse in any column that matters. Of equals, the smallest stays."""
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


def _tightened(problem: Subproblem | None, before: int, goal: Goal) -> Subproblem | None:
    """Each drop raises the other slots' bounds, so this repeats while it pays."""
    while problem and len(problem.slot) <= 0.9 * before and problem.sizes.prod(dtype=float) > 256:
        before, (vectors, holds) = len(problem.slot), problem.alone
        problem = problem.only(holds & goal.wants(vectors))
    return problem


def presolve(problem: Subproblem | None, goal: Goal) -> Subproblem | None:
    """Again, for a goal that has found more or a part of a subproblem. None if nothing wanted is left."""
    if problem is None:
        return None
    vectors, holds = problem.alone
    return _tightened(problem.only(holds & goal.wants(vectors)), len(problem.slot), goal)


def _is_hopeless(relaxed: RegionRelaxation, goal: Goal) -> bool:
    """Whether even the best of every slot loses. Most regions end here, at a fifth of the cost of a subproblem."""
    bounds = np.zeros((len(goal.figures), 1))
    for index, figure in enumerate(goal.figures[: goal.count]):
        if figure in ("power", "area", "cost"):
            bounds[index] = max(0.0, float(relaxed.ideal[figure])) * (1 - 1e-12)  # 0 for a NaN
    return not goal.wants(bounds)[0]


def opening(relaxed: RegionRelaxation, terms: Terms, goal: Goal) -> Subproblem | None:
    """A region's subproblem, without the options that fail, lose or are dominated. None if nothing wanted is left."""
    key = frozenset(terms.figures), terms.ceilings, terms.floors
    if key not in relaxed.built:
        if _is_hopeless(relaxed, goal):
            return None
        relaxed.built[key] = relaxed.subproblem(terms)
    if not (whole := relaxed.built[key]):
        return None
    vectors, holds = whole.alone
    order = [whole.evaluator.figures.index(figure) for figure in terms.figures]
    if (problem := whole.only(holds & goal.wants(vectors[order]))) is None:
        return None
    problem = replace(problem, evaluator=replace(problem.evaluator, figures=terms.figures))
    return _tightened(problem.only(undominated(problem)), len(whole.slot), goal)
