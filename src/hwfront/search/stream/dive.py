"""Folding a core's designs directly, slot by slot, dropping each partial design that the goal cannot want.

After presolve most cores are so small that this finishes before a solver would have built its model. In a larger
one it keeps only the most promising partial designs, and so finds good designs but proves nothing.
"""

import math
from dataclasses import dataclass

import numpy as np

from hwfront.components.table import Array, Indices
from hwfront.search.goals import Goal
from hwfront.search.stream.core import Core


@dataclass(frozen=True, eq=False)
class Found:
    """Designs that meet the core's limits and that the goal wants."""

    rows: Indices
    """Shape (slots, designs): rows of the sheet."""
    vectors: Array
    missed: float
    """A lower bound on the first figure of the wanted designs that were not looked at; infinite if there are none."""

    @property
    def is_exhaustive(self) -> bool:
        return self.missed == math.inf


def _order(core: Core) -> list[int]:
    """The open slots, first those whose options move the totals most."""
    spread = ((core.maxima - core.minima) / np.maximum(core.judge.total(core.maxima), 1e-300)[:, None]).sum(axis=0)
    return [slot for slot in np.argsort(-spread, kind="stable").tolist() if core.sizes[slot] > 1] or [0]


def dive(core: Core, goal: Goal, effort: int, whole: bool) -> Found:
    """Folds about `effort` designs at a time. `whole` says that the core is of one layout, not a bound on several."""
    order, missed = _order(core), math.inf
    totals, picks = core.ideal, core.starts[:, None]
    vectors = np.empty((len(core.judge.figures), 0))
    for slot, following in zip(order, [*order[1:], None], strict=True):
        size = int(core.sizes[slot])
        totals = core.replacing(totals, core.minima, core.entries(slot))
        alive = np.arange(totals.shape[1])
        room = math.inf if following is None else max(1, effort // int(core.sizes[following]))
        if following is None or len(alive) > min(room, 48):
            vectors, holds = core.judge(totals, whole and following is None)
            alive = alive[holds][goal.wants(vectors[:, holds])]
            if len(alive) > room:
                ranked = alive[np.argsort(goal.priority(vectors[:, alive]), kind="stable")]
                alive, missed = ranked[: int(room)], min(missed, vectors[0, ranked[int(room) :]].min())
            totals, vectors = totals[:, alive], vectors[:, alive]
        picks = picks[:, alive // size]
        picks[slot] += alive % size
        if not len(alive):
            break
    return Found(core.row[picks], vectors, missed)
