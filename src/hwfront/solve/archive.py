"""These goals keep many designs: a Pareto front, or the best on each part. `core/goals.py` says what a goal is.

Designs come as vectors, one column each: the objectives, then figures that break ties. `wants` is monotone, so a
goal that does not want a lower bound wants no design above it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Generic, TypeVar

import moocore
import numpy as np

from hwfront.core.arrays import TOLERANCE, Array, Mask
from hwfront.core.design import Design
from hwfront.core.goals import TINY, Criterion, Goal, boxes_before, comes_before, safe_log, with_tie_breakers

COARSER = (0.3, 0.1, 0.03, 0.01)
"""A large front passes through these resolutions."""
FEW_PAIRS = 4096
"""So few pairs of a point and a vector are quicker to compare directly than through an index."""


def _without(boxes: Array, corner: Array) -> Array:
    """Return boxes that hold what these do, except the designs that are at or above a corner in every figure.

    Each box that reaches past the corner is cut once along each figure. A piece that lies within another is dropped.
    """
    is_cut = (corner[:, None] < boxes[: len(corner)]).all(axis=0)
    found = [boxes[:, ~is_cut]]
    for index, value in enumerate(corner):
        pieces = boxes[:, is_cut]
        pieces[index] = value
        found.append(
            pieces[:, moocore.is_nondominated(-np.minimum(pieces[: len(corner)].T, 1e300))] if is_cut.any() else pieces
        )
    return np.hstack(found)


def corners(points: Array) -> Array:
    """Return the boxes that hold every vector which no point matches or beats."""
    return reduce(_without, points.T - TINY, np.full((len(points), 1), np.inf))


def resolution_proven(share: float, resolution: float) -> float:
    """Return the resolution that a search has proven, given the one that it aimed at and the share that it returned."""
    return max(resolution, 1 / share - 1) if share else math.inf


class _Ranks:
    """This index sorts points along each objective, and keeps a bitset of those below each rank.

    The points at or below a vector in every objective are then an AND of one bitset for each, 64 points to a word.
    """

    def __init__(self, points: Array) -> None:
        count, order = points.shape[1], np.argsort(points, axis=1)
        self.values = np.take_along_axis(points, order, axis=1)
        bits = np.zeros((len(points), count + 1, count // 64 + 1), dtype=np.uint64)
        bits[np.arange(len(points))[:, None], np.arange(1, count + 1), order // 64] = 1 << (order % 64).astype(
            np.uint64
        )
        self.below = np.bitwise_or.accumulate(bits, axis=1)

    def any_at_most(self, vectors: Array) -> Mask:
        """Return, for each vector, whether some point is no higher in any objective."""
        found = self.below[0, np.searchsorted(self.values[0], vectors[0], side="right")]
        for below, values, each in zip(self.below[1:], self.values[1:], vectors[1:], strict=True):
            found &= below[np.searchsorted(values, each, side="right")]
        return np.asarray(found.any(axis=1))


class Crowded(Exception):
    """A front has more points than it was allowed for now."""


class ParetoArchive:
    """The archive keeps undominated designs that match every other to within 1 + resolution on all objectives."""

    is_met = False

    def __init__(self, objectives: Sequence[str], resolution: float) -> None:
        self.criteria, self.count = with_tie_breakers(objectives), len(objectives)
        self.vectors: Array = np.empty((len(self.criteria), 0))
        self.designs: list[Design] = []
        self.most_points = math.inf
        self._ranks: tuple[_Ranks, _Ranks] | None = None
        self.slack = 1 + max(resolution, TOLERANCE)
        self._uncovered: Array = np.full((len(self.criteria), 1), np.inf)
        self._new_corners: list[Array] = []
        """These are the corners of what each point covers, for the points that `_uncovered` does not allow for yet."""

    @property
    def points(self) -> Array:
        return self.vectors[: self.count]

    def _beats(self, vectors: Array) -> Mask:
        """Return whether each vector beats each listed point, with the shape (points, vectors)."""
        no_worse = vectors[: self.count, None] <= self.vectors[: self.count, :, None] * (1 + TOLERANCE)
        beats: Mask = np.asarray(no_worse.all(axis=0))
        if beats.any():
            point, which = np.divmod(np.flatnonzero(beats), beats.shape[1])
            beats[point, which] = comes_before(vectors[:, which], self.vectors[:, point])
        return beats

    def wants(self, vectors: Array) -> Mask:
        """Mark the vectors that no listed point covers, and those that beat a listed point."""
        points, aims = self.vectors[: self.count], vectors[: self.count]
        if len(self.designs) * vectors.shape[1] <= FEW_PAIRS:
            wanted = np.asarray(~(aims[:, None] >= points[..., None] / self.slack).all(axis=0).any(axis=0))
            unsure = np.flatnonzero(~wanted)
        else:
            rising, falling = self._ranks = self._ranks or (_Ranks(points), _Ranks(-points))
            wanted = ~rising.any_at_most(aims * self.slack) | np.isnan(aims).any(axis=0)
            unsure = np.flatnonzero(~wanted)
            unsure = unsure[falling.any_at_most(aims.take(unsure, axis=1) / -(1 + TOLERANCE))]
            clearly = aims.take(unsure, axis=1) / (1 + TOLERANCE)
            clearly[0] = aims[0, unsure] / (1 - 2 * TOLERANCE)  # lower in the first figure, so it comes before
            wanted[unsure] = falling.any_at_most(-clearly)
            unsure = unsure[~wanted[unsure]]
        step = max(1, 300_000 // max(1, len(self.designs)))  # bounds the memory of the pairs
        for start in range(0, len(unsure), step):
            which = unsure[start : start + step]
            wanted[which] = self._beats(vectors.take(which, axis=1)).any(axis=0)
        return np.asarray(wanted)

    def priority(self, vectors: Array) -> Array:
        return np.asarray(safe_log(vectors[: self.count]).sum(axis=0))

    def add(self, vector: Array, design: Design) -> None:
        """List a design, in place of any that it beats."""
        self._new_corners.append(vector[: self.count] / self.slack)
        self._ranks = None
        stays = ~self._beats(vector[:, None])[:, 0]
        self.vectors = np.column_stack([self.vectors[:, stays], vector])
        self.designs = [*(d for d, stay in zip(self.designs, stays, strict=True) if stay), design]

    def offer(self, vectors: Array, design: Callable[[int], Design]) -> None:
        left = np.flatnonzero(self.wants(vectors))
        if len(left) > 1:
            left = left[moocore.is_nondominated(vectors[: self.count, left].T, keep_weakly=True)]
        left = left[np.lexsort((*vectors[::-1, left], self.priority(vectors[:, left])))]
        while len(left):
            if len(self.designs) >= self.most_points:
                raise Crowded
            first, left = left[0], left[1:]
            if self.wants(vectors[:, first : first + 1])[0]:
                self.add(vectors[:, first], design(first))
                reach = vectors[: self.count, first, None] / self.slack
                stays = np.asarray((vectors[: self.count, left] < reach).any(axis=0))
                stays[~stays] = self.wants(vectors[:, left[~stays]])
                left = left[stays]

    def boxes(self, strict: bool) -> Array:
        """Return the boxes that no listed point covers, and then those whose designs would beat one."""
        while self._new_corners:
            self._uncovered = _without(self._uncovered, self._new_corners.pop() - TINY)
        return np.hstack([self._uncovered, boxes_before(self.vectors, self.count, strict)])


class Coarsened:
    """This goal wants only what another does not cover to within a larger factor. The other keeps all that it can."""

    def __init__(self, goal: Goal, slack: float) -> None:
        self.goal, self.criteria, self.count, self.slack = goal, goal.criteria, goal.count, slack
        self.priority, self.offer, self.is_met = goal.priority, goal.offer, False

    @property
    def points(self) -> Array:
        return self.goal.points

    def wants(self, vectors: Array) -> Mask:
        return self.goal.wants(vectors * (self.slack / self.goal.slack))

    def boxes(self, strict: bool) -> Array:
        return self.goal.boxes(strict) / (self.slack / self.goal.slack)


PartGoal = TypeVar("PartGoal", bound=Goal)


class OnEachPart(Generic[PartGoal]):
    """This goal pursues another goal for each part. Its last criterion says which part a design has."""

    is_met = False

    def __init__(self, make: Callable[[], PartGoal], part: str, is_of_interest: Callable[[Array], Mask]) -> None:
        """`part` names the figure that numbers the parts, and `is_of_interest` must be monotone, as `wants` is."""
        self.make, self.is_of_interest, self.sample = make, is_of_interest, make()
        self.criteria: tuple[Criterion, ...] = (*self.sample.criteria, part)
        self.count, self.slack, self.least = self.sample.count, self.sample.slack, math.inf
        """`least` is the lowest first criterion of any design so far."""
        self.goals: dict[float, PartGoal] = {}

    @property
    def points(self) -> Array:
        return np.empty((self.count, 0))

    def wants(self, vectors: Array) -> Mask:
        wanted = self.is_of_interest(vectors)
        for part, goal in self.goals.items():
            if (own := wanted & (vectors[-1] == part)).any():
                wanted[own] = goal.wants(vectors[:-1, own])
        return wanted

    def priority(self, vectors: Array) -> Array:
        return self.sample.priority(vectors)

    def offer(self, vectors: Array, design: Callable[[int], Design]) -> None:
        self.least = min(self.least, float(vectors[0].min()))
        wanted = self.wants(vectors)
        for part in np.unique(vectors[-1, wanted]).tolist():
            own = np.flatnonzero(wanted & (vectors[-1] == part))
            goal = self.goals.setdefault(part, self.make())
            goal.offer(vectors[:-1, own], partial(lambda at, index: design(int(at[index])), own))

    def boxes(self, strict: bool) -> Array:
        return np.full((len(self.criteria), 1), np.inf)
