"""Enumeration looks at every design that presolve and bounds leave. It needs no convexity, and checks CP-SAT."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from hwfront.core.arrays import Array, Indices
from hwfront.core.control import Control
from hwfront.core.goals import Goal
from hwfront.solve.beam_search import beam_search, extended
from hwfront.solve.presolve import presolve
from hwfront.solve.subproblem import Subproblem

EFFORTS = (600, 6000)
"""Two beam searches come first, to find good designs that tighten presolve."""
SAMPLE, BATCH = 8, 25_000
"""After those, so many partial designs choose the next slot, and about so many are extended at a time."""
Offer = Callable[[Indices, Array], None]
"""An offer takes feasible designs, as (slots, designs) rows of the option matrix, and their vectors."""


def _next_slot(problem: Subproblem, goal: Goal, totals: Array, slots: list[int]) -> int:
    """Return the slot whose options leave the least share of a sample of the partial designs alive."""
    sample = totals[:, :: -(-totals.shape[1] // SAMPLE)]
    alive = [len(extended(problem, goal, sample, slot, whole=False)[0]) for slot in slots]
    return slots[int(np.argmin(np.array(alive) / problem.sizes[slots]))]


def _depth_first(
    problem: Subproblem, goal: Goal, control: Control, offer: Offer, totals: Array, picks: Indices, slots: list[int]
) -> None:
    """Finish some partial designs in every way, a batch at a time, and the most promising first."""
    slot = slots[0] if len(slots) == 1 else _next_slot(problem, goal, totals, slots)
    rest, size = [each for each in slots if each != slot], int(problem.sizes[slot])
    for first in range(0, totals.shape[1], step := max(BATCH // size, 1)):
        control.check()
        if goal.is_met:
            return
        alive, grown, vectors, _ = extended(problem, goal, totals[:, first : first + step], slot, whole=not rest)
        chosen = picks.take(first + alive // size, axis=1)
        chosen[slot] += alive % size
        if not rest:
            offer(problem.row[chosen], vectors)
        elif len(alive):
            order = np.argsort(goal.priority(vectors), kind="stable")
            _depth_first(problem, goal, control, offer, grown[:, order], chosen[:, order], rest)


def exhaust(problem: Subproblem | None, goal: Goal, control: Control, offer: Offer) -> None:
    """Offer every design that the goal wants."""
    for effort in EFFORTS:
        control.check()
        if problem is None:
            return
        control.tally.enumerations += 1
        found = beam_search(problem, goal, effort, whole=True)
        offer(found.rows, found.vectors)
        if found.is_exhaustive:
            return
        problem = presolve(problem, goal)
    if problem and problem.evaluator.floors:  # only presolve bounds a figure from above, so it runs on each half
        for part in problem.split_on_settings() or problem.halves():
            exhaust(presolve(part, goal), goal, control, offer)
    elif problem:
        slots = np.flatnonzero(problem.sizes > 1).tolist() or [0]
        _depth_first(problem, goal, control, offer, problem.ideal, problem.starts[:, None], slots)
