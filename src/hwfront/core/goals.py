"""A goal keeps what a search has found, and says which other designs it still wants."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from hwfront.core.arrays import TOLERANCE, Array, Mask
from hwfront.core.design import Design

Criterion = str | tuple[tuple[str, float], ...]
"""A criterion is what to minimise: a metric or a tie-breaker, or metrics and weights for their geometric mean."""

HANDICAP = 1e-7
"""This is the share by which a hint counts as worse than it is."""

TINY = 1e-300
"""A box that ends below a figure ends lower by this much too, so that one which ends below 0 is seen to be empty."""

TIE_BREAKERS = ("cost", "power", "area", "logic", "size")


class Goal(Protocol):
    criteria: tuple[Criterion, ...]
    count: int
    """So many of the first figures can rule a design out. The others only break ties."""
    slack: float
    """A kept design stands in for any that it matches to within this factor."""

    @property
    def is_met(self) -> bool:
        """This says whether it wants nothing more, whatever is left."""

    @property
    def points(self) -> Array:
        """These are the first `count` figures of the designs that it keeps, with a column for each."""

    def wants(self, vectors: Array) -> Mask: ...

    def priority(self, vectors: Array) -> Array:
        """Return a rank for each design, which is lower for the more promising."""

    def offer(self, vectors: Array, design: Callable[[int], Design]) -> None:
        """Take note of feasible designs. `design` builds the one at an index."""

    def boxes(self, strict: bool) -> Array:
        """Return upper bounds on the figures for a solver, a column a box. Each wanted design lies in some box.

        Unless they are `strict`, the boxes are fewer, and also hold the designs that tie with one already kept.
        """


def with_tie_breakers(objectives: Sequence[Criterion]) -> tuple[Criterion, ...]:
    return tuple(dict.fromkeys((*objectives, *TIE_BREAKERS)))


def safe_log(values: Array) -> Array:
    return np.log(np.maximum(values, 1e-300))


def comes_before(vectors: Array, others: Array) -> Mask:
    """Return whether each vector is lower than its counterpart in the first figure in which they differ."""
    lower = vectors < others * (1 - TOLERANCE)
    differs = lower | (vectors > others * (1 + TOLERANCE))
    return np.asarray(lower[differs.argmax(axis=0), np.arange(lower.shape[1])])


def boxes_before(points: Array, count: int, strict: bool) -> Array:
    """Return boxes around the designs that come before a point, and are no worse in the first `count` figures."""
    level = np.where(np.arange(len(points))[:, None] < count, points * (1 + TOLERANCE), np.inf)
    if not strict:
        return level
    boxes = []
    for index, values in enumerate(points):
        level[:index] = points[:index] * (1 + TOLERANCE)
        boxes.append(level.copy())
        boxes[-1][index] = values * (1 - TOLERANCE) - TINY
    return np.hstack(boxes)


def share_reached(points: Array, bounds: Array) -> float:
    """Return the largest share s ≤ 1 for which each lower bound is at least s times some point, in every figure."""
    least, step = 1.0, max(1, 1_000_000 // max(points.size, 1))
    for first in range(0, bounds.shape[1], step):
        with np.errstate(all="ignore"):
            shares = np.nan_to_num(bounds[: len(points), first : first + step, None]) / points[:, None]
        least = min(least, float(np.fmin.reduce(shares, axis=0, initial=1).max(axis=1, initial=0).min()))
    return least


class Incumbent:
    """This goal keeps the design that comes first by the figures in order, or with `any_will_do` the first found."""

    count, slack = 1, 1.0

    def __init__(self, objectives: Sequence[Criterion], any_will_do: bool = False) -> None:
        self.criteria, self.any_will_do = with_tie_breakers(objectives), any_will_do
        self.vector: Array | None = None
        self.design: Design | None = None

    @property
    def is_met(self) -> bool:
        return self.any_will_do and self.design is not None

    @property
    def designs(self) -> list[Design]:
        return [self.design] if self.design else []

    @property
    def points(self) -> Array:
        return np.empty((1, 0)) if self.vector is None else self.vector[:1, None]

    def wants(self, vectors: Array) -> Mask:
        if self.vector is None or self.any_will_do:
            return np.full(vectors.shape[1], self.vector is None)
        wanted = vectors[0] < self.vector[0] * (1 - TOLERANCE)
        ties = np.flatnonzero(~(wanted | (vectors[0] > self.vector[0] * (1 + TOLERANCE))))
        if len(ties):
            wanted[ties] = comes_before(vectors.take(ties, axis=1), self.vector[:, None])
        return np.asarray(wanted)

    def priority(self, vectors: Array) -> Array:
        return safe_log(vectors[0]) + 1e-7 * safe_log(vectors[1])

    def offer(self, vectors: Array, design: Callable[[int], Design]) -> None:
        left = np.flatnonzero(self.wants(vectors))
        if len(left):
            for values in vectors:
                left = left[values[left] <= values[left].min() * (1 + TOLERANCE)]
            self.vector, self.design = vectors[:, left[0]].copy(), design(left[0])

    def boxes(self, strict: bool) -> Array:
        if self.vector is None or self.any_will_do:
            return np.full((len(self.criteria), int(self.vector is None)), np.inf)
        return boxes_before(self.vector[:, None], 1, strict)
