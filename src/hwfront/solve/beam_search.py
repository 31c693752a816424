"""The beam search builds designs slot by slot, and drops each partial design that the goal cannot want.

Where too many are left it keeps only the most promising, which gives CP-SAT its warm start. If it never has to drop
one, it has enumerated the subproblem.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from hwfront.core.arrays import Array, Indices
from hwfront.core.goals import Goal
from hwfront.solve.subproblem import Subproblem

PIECE = 4096
"""This many designs are evaluated at once: enough to hide NumPy's overhead, and few enough to stay in cache."""
FEW = 48
"""So few partial designs are cheaper to carry on than to judge."""


@dataclass(frozen=True, eq=False)
class Found:
    """These are the designs of a beam search that meet the subproblem's limits and that the goal wants."""

    rows: Indices
    """These are rows of the option matrix, with the shape (slots, designs)."""
    vectors: Array
    missed: float
    """This bounds the first figure of the wanted designs that were not looked at. It is infinite if there are none."""

    @property
    def is_exhaustive(self) -> bool:
        return self.missed == math.inf


def _column_range(problem: Subproblem) -> Array:
    """Return, for each slot, how far its options can move the totals, as a sum of shares."""
    most = np.maximum(problem.evaluator.total(problem.maxima), 1e-300)
    return np.asarray(((problem.maxima - problem.minima) / most[:, None]).sum(axis=0))


def _order(problem: Subproblem) -> list[int]:
    """Return the slots that still have a choice, first those whose choice matters most."""
    weight = _column_range(problem)
    return [slot for slot in np.argsort(-weight, kind="stable").tolist() if problem.sizes[slot] > 1] or [0]


def extended(
    problem: Subproblem, goal: Goal, totals: Array, slot: int, whole: bool
) -> tuple[Indices, Array, Array, Array]:
    """Extend each partial design with each option of a slot, and keep those that the goal may still want.

    The result is their indices, totals and vectors, and their strain, which is the summed share of each limit used.
    """
    size, evaluator, pieces = int(problem.sizes[slot]), problem.evaluator, []
    step = max(1, PIECE // size)
    for start in range(0, totals.shape[1], step):
        grown = problem.replacing(totals[:, start : start + step], problem.minima, problem.entries(slot))
        vectors, limited, holds = (evaluator.quick or evaluator).weigh(grown, whole)
        alive = np.flatnonzero(holds & goal.wants(vectors))
        if evaluator.quick and len(alive):
            vectors[:, alive], limited[:, alive], holds = evaluator.weigh(grown[:, alive], whole)
            alive = alive[holds & goal.wants(vectors[:, alive])]
        strain = (limited.take(alive, axis=1) / evaluator.bounds[: len(limited)]).sum(axis=0)
        pieces.append((alive + start * size, grown.take(alive, axis=1), vectors.take(alive, axis=1), strain))
    index, totals, vectors, strain = (np.concatenate(part, axis=-1) for part in zip(*pieces, strict=True))
    return index, totals, vectors, strain


def _ranked(priority: Array, strain: Array, room: int) -> Indices:
    """Order partial designs by promise, but give half the room to some that trade promise for slack.

    The cheapest partial designs use up a latency budget, and then can be finished only with dear parts, or not at
    all.
    """
    order = np.argsort(priority, kind="stable")
    least = np.minimum.accumulate(strain[order])
    steps = np.flatnonzero(least[1:] < least[:-1]) + 1
    later = np.ones(len(order), dtype=bool)
    later[steps[np.linspace(0, len(steps) - 1, min(len(steps), room // 2)).astype(np.intp)]] = False
    return np.concatenate([order[~later], order[later]])


def beam_search(problem: Subproblem, goal: Goal, effort: int, whole: bool) -> Found:
    """Search with about `effort` designs in hand. `whole` is false if the subproblem only bounds several layouts."""
    order, missed = _order(problem), math.inf
    totals, picks = problem.ideal, problem.starts[:, None]
    vectors = np.empty((len(problem.evaluator.figures), 0))
    for slot, following in zip(order, [*order[1:], None], strict=True):
        size = int(problem.sizes[slot])
        room = math.inf if following is None else max(1, effort // int(problem.sizes[following]))
        if following is not None and totals.shape[1] * size <= min(room, FEW):
            totals = problem.replacing(totals, problem.minima, problem.entries(slot))
            alive = np.arange(totals.shape[1])
        else:
            alive, totals, vectors, strain = extended(problem, goal, totals, slot, whole and following is None)
            if len(alive) > room:
                kept, dropped = np.split(_ranked(goal.priority(vectors), strain, int(room)), [int(room)])
                missed = min(missed, vectors[0, dropped].min())
                alive, totals, vectors = alive[kept], totals.take(kept, axis=1), vectors.take(kept, axis=1)
        picks = picks.take(alive // size, axis=1)
        picks[slot] += alive % size
        if not len(alive):
            break
    return Found(problem.row[picks], vectors, missed)
