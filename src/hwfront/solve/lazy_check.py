"""A search under a log bounds the replayed times from below, and replays each design before its goal takes it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import numpy as np

from hwfront.core.arrays import Array, Mask
from hwfront.core.control import Control, Stopped
from hwfront.core.design import Design
from hwfront.core.goals import Goal, share_reached
from hwfront.core.space import UNLIMITED_SECONDS

Check = Callable[[Design], Mapping[str, float] | None]
"""A check returns None if a design's replay fails, and otherwise each replayed metric over its bound."""


class _Checked:
    """This goal passes a design on to another goal only after the design's replay has passed."""

    def __init__(self, goal: Goal, check: Check, control: Control) -> None:
        self.goal, self.check, self.control, self.criteria = goal, check, control, goal.criteria
        self.count, self.slack, self.unseen = goal.count, goal.slack, list[Array]()
        """`unseen` has the figures of the designs that a stop left without a replay."""

    @property
    def points(self) -> Array:
        return self.goal.points

    @property
    def is_met(self) -> bool:
        return self.goal.is_met

    def wants(self, vectors: Array) -> Mask:
        return self.goal.wants(vectors)

    def priority(self, vectors: Array) -> Array:
        return self.goal.priority(vectors)

    def boxes(self, strict: bool) -> Array:
        return self.goal.boxes(strict)

    def _exact(self, vector: Array, ratios: Mapping[str, float]) -> Array:
        weighted = [((figure, 1.0),) if isinstance(figure, str) else figure for figure in self.criteria]
        return np.asarray(vector * [math.prod(ratios.get(name, 1.0) ** w for name, w in each) for each in weighted])

    def offer(self, vectors: Array, design: Callable[[int], Design]) -> None:
        left = np.argsort(self.priority(vectors), kind="stable")
        while len(left := left[self.wants(vectors[:, left])]):
            self.control.report("replaying the log")
            try:
                self.control.check()
                ratios = self.check(found := design(left[0]))
            except Stopped:
                self.unseen.append(vectors[:, left])
                return
            vector, left = vectors[:, left[0]], left[1:]
            if ratios is not None:
                self.goal.offer(self._exact(vector, ratios)[:, None], lambda _: found)


def search(run: Callable[[Goal], float], goal: Goal, check: Check, control: Control) -> float:
    """Run a search as `Space.search` does, with replays. Those are slow, so it has a time limit by default."""
    control.limit_if_unlimited(UNLIMITED_SECONDS)
    checked = _Checked(goal, check, control)
    with control.during_replays():
        return min([run(checked), *(share_reached(goal.points, vectors) for vectors in checked.unseen)])
