"""A walk is a branch and bound over boxes, thousands at a time. It goes depth first, the most promising first."""

import math
from functools import cached_property

import numpy as np

from hwfront.core.arrays import Array, Indices
from hwfront.core.control import Control
from hwfront.core.goals import Goal, share_reached
from hwfront.solve.archive import Coarsened
from hwfront.solve.branch_and_bound import Branch
from hwfront.systems.fleet.model.candidates import OPEN, Boxes
from hwfront.systems.fleet.search.tree import BoxBatch, Tree

FEWEST_AT_ONCE, MOST_AT_ONCE = 128, 4096
"""A step splits few boxes at first, to reach good designs soon, and then as many as suit NumPy."""
MOST_ROOTS, MOST_PUT_OFF = 65_536, 500_000

_BEGINNING, _LOOKING, _FINISHING = range(3)
FIRST_STEPS = 60
"""Each tree gets up to this many steps to find a design, before any is finished."""


class Walk(Branch):
    """A walk searches one tree. Every tree begins, then each looks for a first design, and then each is finished."""

    def __init__(
        self, tree: Tree, goal: Goal, control: Control, index: int, left: list[BoxBatch] | None = None
    ) -> None:
        """`left` are the boxes that a coarser pass over the same front `put_off`. Without them it starts afresh."""
        self.tree, self.goal, self.control, self._left = tree, goal, control, left
        self.put_off: list[BoxBatch] | None = [] if isinstance(goal, Coarsened) else None
        """These are the boxes that only a finer pass will want. It is None if there is none, or they are too many."""
        self.stack: list[BoxBatch] = []
        self.at_once, self.found, self.steps = float(FEWEST_AT_ONCE), False, 0
        if goal.count > 1 and goal.points.size:  # good designs are known already
            self.at_once *= 4 if left is None else 16
        self.rank, self.least = (_BEGINNING, 0.0, index), 0.0

    def begin(self) -> None:
        if self._left is not None:
            self.found = True
            if self._left:
                self._keep(BoxBatch.joined(self._left))
            return
        start, step = self.tree.narrowed(self.tree.start) if len(self.tree.start) else self.tree.start, 4 * MOST_AT_ONCE
        judged = []
        for first in range(0, len(start), step):
            self.control.check()
            judged.append(self.tree.bound(start.take(slice(first, first + step)), self.goal.criteria))
        if judged:
            self._keep(BoxBatch.joined(judged))

    def _keep(self, batch: BoxBatch) -> None:
        """Offer the designs, and stack the boxes with the most promising on top."""
        designs, candidates = batch.take(batch.branch == OPEN), self.tree.candidates
        if len(designs):
            self.found = True
            self.goal.offer(designs.vectors, lambda index: candidates.design(designs.boxes, index))
        if len(batch := batch.take(batch.branch != OPEN)):
            self.stack.append(batch.take(np.argsort(self.goal.priority(batch.vectors), kind="stable")))

    def _put_off(self, batch: BoxBatch, unwanted: Indices) -> None:
        if self.put_off is not None and isinstance(self.goal, Coarsened) and len(unwanted):
            self.put_off.append(batch.take(unwanted[self.goal.goal.wants(batch.vectors[:, unwanted])]))
            self.put_off = self.put_off if sum(map(len, self.put_off)) <= MOST_PUT_OFF else None

    def _next(self) -> BoxBatch:
        """Take from the top of the stack some boxes that the goal still wants."""
        taken, room = [], self.at_once
        while self.stack and room > 0:
            top = self.stack.pop()
            looked_at = int(max(4 * room, 1024))
            batch, rest = top.take(slice(looked_at)), top.take(slice(looked_at, None))
            is_wanted = self.goal.wants(batch.vectors)
            self._put_off(batch, np.flatnonzero(~is_wanted))
            batch = batch.take(is_wanted)
            effort = np.cumsum(self.tree.effort(batch))
            count = int(np.searchsorted(effort, room)) + 1
            self.stack += [left for left in (rest, batch.take(slice(count, None))) if len(left)]
            taken.append(batch.take(slice(count)))
            room -= effort[:count].max(initial=0)
        return BoxBatch.joined(taken)

    def step(self) -> None:
        self.steps += 1
        if len(batch := self._next()):
            boxes: Boxes = self.tree.split(batch)
            if len(boxes):
                self._keep(self.tree.bound(boxes, self.goal.criteria))
        self.at_once = min(self.at_once * (1.25 if self.found else 1.03), MOST_AT_ONCE)

    @cached_property
    def _root_bounds(self) -> Array:
        """These bound the boxes that it starts from, if those are few enough to judge after a search has stopped."""
        start, criteria = self.tree.start, self.goal.criteria
        if not 0 < len(start) <= MOST_ROOTS:
            return np.zeros((len(criteria), min(len(start), 1)))
        return self.tree.bound(start, criteria).vectors

    @property
    def share(self) -> float:
        if self.rank[0] == _BEGINNING:
            return share_reached(self.goal.points, self._root_bounds) if self.goal.points.size else 0.0
        return min((share_reached(self.goal.points, batch.vectors) for batch in self.stack), default=1.0)

    def explore(self) -> list[Branch]:
        if self.rank[0] == _BEGINNING:
            self.begin()
            self.rank = (_LOOKING, *self.rank[1:])
            self.least = min((float(batch.vectors[0].min()) for batch in self.stack), default=math.inf)
        else:
            self.step()
        self.rank = _FINISHING if self.found or self.steps >= FIRST_STEPS else _LOOKING, self.least, self.rank[2]
        return [self] if self.stack else []
