"""Enumeration looks at every design that presolve and bounds leave. It needs no convexity, and checks CP-SAT."""

from __future__ import annotations

from collections.abc import Callable

from hwfront.core.arrays import Array, Indices
from hwfront.core.control import Control
from hwfront.core.goals import Goal
from hwfront.solve.beam_search import beam_search
from hwfront.solve.presolve import presolve
from hwfront.solve.subproblem import Subproblem

EFFORTS = (600, 6000, 100_000)
"""Few designs are held at first, to find good ones that tighten presolve, and at last enough to finish."""
Offer = Callable[[Indices, Array], None]
"""An offer takes feasible designs, as (slots, designs) rows of the option matrix, and their vectors."""


def exhaust(problem: Subproblem | None, goal: Goal, control: Control, offer: Offer, is_part: bool = False) -> None:
    """Offer every design that the goal wants. A subproblem that is too large to hold is split."""
    for effort in EFFORTS:
        control.check()
        if problem is None:
            return
        control.tally.enumerations += 1
        found = beam_search(problem, goal, effort, whole=True, reorder_slots=is_part and effort == EFFORTS[-1])
        offer(found.rows, found.vectors)
        if found.is_exhaustive:
            return
        problem = presolve(problem, goal)
    for part in (problem.split_on_settings() or problem.halves()) if problem else ():
        exhaust(presolve(part, goal), goal, control, offer, is_part=True)
