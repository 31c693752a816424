"""The proof loop is the default solver. CP-SAT finds what the warm start missed, and proves that nothing is left.

The goal divides objective space into boxes. CP-SAT looks in each for a design. The exact metrics judge that design,
it is cut off, and the solver runs again. The subproblem is finished when every box is proven empty.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import moocore
import numpy as np

from hwfront.core.arrays import Array, Indices, Mask
from hwfront.core.control import Budget, Control, OutOfBudget
from hwfront.core.goals import Goal
from hwfront.solve import enumeration
from hwfront.solve.beam_search import beam_search
from hwfront.solve.enumeration import Offer
from hwfront.solve.formulation import Formulation
from hwfront.solve.presolve import presolve
from hwfront.solve.subproblem import Subproblem

WARM_START = 600
"""The beam search holds this many designs at a time."""
BUDGET = 1.0
"""One search gets this many deterministic seconds, after which enumeration takes over."""
MOST_POINTS = 40
"""A front of three objectives or more, with more points than this, has too many boxes to prove one at a time."""
MOST_MISSES = 8
"""After so many designs in a row that the goal does not take, the cuts are too weak, and enumeration takes over."""
MOST_PAIRS = 2_000_000


def _within(inner: Array, outer: Array) -> Mask:
    """Return, with the shape (outer, inner), whether each inner column is at most each outer one in every figure."""
    step = max(1, MOST_PAIRS // max(inner.size, 1))
    pieces = (outer[:, start : start + step, None] for start in range(0, max(outer.shape[1], 1), step))
    return np.concatenate([(inner[:, None] <= piece).all(axis=0) for piece in pieces])


class OpenBoxes:
    """These are the boxes of a goal that may still hold a design. A box is an upper bound on each criterion."""

    def __init__(self, goal: Goal, empty: Array | None = None) -> None:
        """The `empty` boxes are already proven to hold nothing."""
        self.goal, self.strict = goal, False
        self.empty = np.empty((len(goal.criteria), 0)) if empty is None else empty

    def left(self) -> Array:
        """Return the boxes that do not lie within an empty one, one in each column."""
        boxes = self.goal.boxes(self.strict)
        return boxes[:, ~_within(boxes, self.empty).any(axis=0)]

    def close(self, box: Array) -> None:
        self.empty = np.column_stack([self.empty, box])

    def note(self, vector: Array, box: Array) -> None:
        """Take note of a feasible design. If it is in a box and yet unwanted it is a tie, and ties must be shut out."""
        self.strict |= bool((vector <= box).all() and not self.goal.wants(vector[:, None])[0])


class RelaxedModel(ABC):
    """A relaxed model is a CP-SAT model that admits every feasible design, and perhaps others."""

    def tighten(self, boxes: Array) -> None:
        """Prepare to look in these boxes."""
        return

    @abstractmethod
    def solve_in(self, box: Array) -> Indices | None:
        """Return a solution that may lie within a box, or None once it is proven that none does."""

    @abstractmethod
    def cut_off(self, solution: Indices, box: Array) -> bool:
        """Judge a solution exactly, offer it to the goal, and forbid it. Return False if the model must be split."""


def prove(boxes: OpenBoxes, model: RelaxedModel) -> bool:
    """Run the proof loop until every box is empty. Return False if the model must be split first."""
    while (left := boxes.left()).size:
        model.tighten(left)
        for box in left.T:
            if (solution := model.solve_in(box)) is not None:
                break
            boxes.close(box)
        else:
            return True
        if not model.cut_off(solution, box):
            return False
    return True


class SubproblemBoxes(OpenBoxes):
    """These are the open boxes that one subproblem can reach."""

    def __init__(self, problem: Subproblem, goal: Goal, empty: Array | None) -> None:
        super().__init__(goal, empty)
        self.problem = problem

    def left(self) -> Array:
        """Return only the boxes in which each slot has an option that could fit, and none that lies within another."""
        boxes, (vectors, _) = super().left(), self.problem.alone
        boxes = boxes[:, np.logical_or.reduceat(_within(vectors, boxes), self.problem.starts, axis=1).all(axis=1)]
        if boxes.shape[1] > 1:
            reach = np.minimum(boxes, self.problem.most[: len(boxes), None].clip(max=1e300))
            boxes = boxes[:, moocore.is_nondominated(-reach.T)]
        return boxes

    def close(self, box: Array) -> None:
        super().close(np.where(box >= self.problem.most[: len(box)], np.inf, box))


def prove_by_settings(
    problem: Subproblem | None, goal: Goal, prove_part: Callable[[SubproblemBoxes, list[Subproblem]], bool]
) -> None:
    """Prove a subproblem, and split it on a setting, such as the number of dies, whenever a proof needs that.

    Tangents are taken at the least settings, so they cannot cut off a design that has others. `prove_part` gets the
    boxes of one part and the parts that still wait, and returns False if its part must be split.
    """
    waiting: list[tuple[Subproblem, Array | None]] = [(problem, None)] if problem else []
    while waiting and not goal.is_met:
        whole, empty = waiting.pop()
        if part := presolve(whole, goal):
            boxes = SubproblemBoxes(part, goal, empty)
            if not prove_part(boxes, [each for each, _ in waiting]):
                waiting += [(each, boxes.empty) for each in reversed(part.split_on_settings(in_two=True))]


def _known(problem: Subproblem, kept: Sequence[Indices]) -> Indices:
    """Return the designs found so far that lie in a subproblem, translated from rows of the matrix to its entries."""
    entry = dict(zip(problem.row.tolist(), range(len(problem.row)), strict=True))
    found = dict.fromkeys(tuple(entry.get(row, -1) for row in rows.tolist()) for rows in kept)
    return np.array([picks for picks in found if -1 not in picks], dtype=np.intp).reshape(-1, len(problem.sizes)).T


class _OptionsModel(RelaxedModel):
    """This model chooses one option for each slot, with tangent cuts at the designs seen so far."""

    def __init__(self, boxes: SubproblemBoxes, control: Control, budget: Budget, offer: Offer, seen: Indices) -> None:
        self.boxes, self.control, self.budget, self.offer = boxes, control, budget, offer
        self.problem = problem = boxes.problem
        self.misses = 0
        priority = np.nan_to_num(boxes.goal.priority(problem.alone[0]), posinf=1e3)
        regret = priority - np.minimum.reduceat(priority, problem.starts)[problem.slot]
        self.formulation = Formulation(problem.with_least_settings(), budget)
        self.formulation.model.minimise(self.formulation.chosen, np.floor(np.minimum(regret, 1e3) * 1e7))
        for picks in seen.T:
            self.formulation.forbid(picks)
        self.latest = seen if seen.size else np.lexsort((regret, problem.slot))[problem.starts, None]
        """These are the designs at which the next tangents are taken."""

    def tighten(self, boxes: Array) -> None:
        if boxes.shape[1] * Budget.SET_UP > self.budget.seconds / 4:  # each design that it finds opens more boxes
            self.budget.seconds = 0
            raise OutOfBudget
        if self.misses >= MOST_MISSES:
            raise OutOfBudget
        self.formulation.cut_at(self.latest, boxes.min(axis=1))

    def solve_in(self, box: Array) -> Indices | None:
        self.formulation.bound(box)
        return self.formulation.model.solve(self.control)

    def cut_off(self, solution: Indices, box: Array) -> bool:
        problem, self.latest = self.problem, np.flatnonzero(solution)[:, None]
        self.formulation.forbid(self.latest[:, 0])
        totals = problem.evaluator.total(problem.matrix[:, self.latest])
        vectors, holds = problem.evaluator(totals, whole=True)
        self.misses = 0 if holds[0] and self.boxes.goal.wants(vectors)[0] else self.misses + 1
        if holds[0]:
            self.boxes.note(vectors[:, 0], box)
            self.offer(problem.row[self.latest], vectors)
        return problem.has_least_settings(totals)


def exhaust(
    problem: Subproblem | None, goal: Goal, control: Control, budget: Budget, offer: Offer, kept: Sequence[Indices]
) -> None:
    """Offer every design of a subproblem that the goal wants. The first cuts are taken at the designs `kept` so far."""
    is_crowded = goal.count > 2 and len(kept) > MOST_POINTS
    if problem is None or not problem.evaluator.columns.is_convex or budget.seconds <= 0 or is_crowded:
        return enumeration.exhaust(problem, goal, control, offer)

    def prove_part(boxes: SubproblemBoxes, _: list[Subproblem]) -> bool:
        part, seen = boxes.problem, _known(boxes.problem, kept)
        if not boxes.left().size:
            return True
        vectors, holds = part.evaluator(part.evaluator.total(part.matrix[:, seen]), whole=True)
        if (holds := holds & goal.wants(vectors)).any():  # they are about to be cut off, and may be new to this goal
            offer(part.row[seen[:, holds]], vectors[:, holds])
        try:
            return prove(boxes, _OptionsModel(boxes, control, budget, offer, seen))
        except OutOfBudget:
            enumeration.exhaust(presolve(part, goal), goal, control, offer)
            return True

    control.check()
    start = beam_search(problem, goal, WARM_START, whole=True)
    offer(start.rows, start.vectors)
    return prove_by_settings(problem, goal, prove_part)
