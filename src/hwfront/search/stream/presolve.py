"""Dropping the options that cannot be part of a design that the goal wants."""

import moocore
import numpy as np

from hwfront.components.table import Mask
from hwfront.search.goals import Goal
from hwfront.search.stream.core import Core

EVERY = slice(None)


def _promising(core: Core, goal: Goal) -> Mask:
    """The options that meet the limits, and that the goal wants, given the best of every other slot."""
    vectors, keep = core.judge(core.replacing(core.ideal, core.minima, EVERY), whole=False)
    keep[keep] = goal.wants(vectors[:, keep])
    if core.judge.floors:
        keep &= core.judge.may_reach_floors(core.replacing(core.judge.total(core.maxima)[:, None], core.maxima, EVERY))
    return keep


def _undominated(core: Core) -> Mask:
    """An option goes if another of its slot is no worse in any column that matters. Of equals, the smallest stays."""
    keep = np.ones(len(core.slot), dtype=bool)
    columns = core.judge.signs @ core.matrix
    varies = np.maximum.reduceat(columns, core.starts, axis=1) > np.minimum.reduceat(columns, core.starts, axis=1)
    for slot in np.flatnonzero(core.sizes > 1).tolist():
        entries = core.entries(slot)
        block = columns[varies[:, slot], entries]
        if (block >= block[:, :1]).all():
            keep[entries.start + 1 : entries.stop] = False
        elif len(block) == 1:
            keep[entries] = np.arange(block.shape[1]) == block.argmin()
        else:
            keep[entries] = moocore.is_nondominated(block.T)
    return keep


def presolve(core: Core | None, goal: Goal, dominance: bool = True) -> Core | None:
    """None if nothing wanted is left. Each drop raises the other slots' bounds, so this repeats while it pays."""
    while core:
        before = len(core.slot)
        core = core.only(_promising(core, goal))
        if core and dominance:
            core, dominance = core.only(_undominated(core)), False
        if core and (len(core.slot) > 0.9 * before or core.sizes.prod(dtype=float) <= 256):
            break
    return core
