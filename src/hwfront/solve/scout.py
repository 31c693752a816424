"""The scout decides when the local search walks, from where and towards what. A worker walks while the proof goes on.

A walk is planned at one point of the proof, and its designs are taken at the next. Those points are set by the work
done and not by the clock, so the search is the same whether a worker makes the walk or this process does.
"""

from __future__ import annotations

import contextlib
import math
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait

import numpy as np

from hwfront.core.arrays import Array, Indices
from hwfront.core.control import Control
from hwfront.core.goals import Goal, safe_log
from hwfront.solve import archive
from hwfront.solve.assignment import AssignmentProblem, Tried
from hwfront.solve.local_search import WalkPlan, nearest

FIRST = 6, 256, 12
USUAL = 32, 128, 18
"""These are the walkers, the tries of each at a step, and the steps. The first walk is narrow, so as to end soon."""
FROM_KEPT, FROM_LEADS = 0.4, 0.3
"""These shares of the walkers start from designs that the goal took, and from the proof's leads. The rest are new."""
AT_LOOSEST = 0.6
"""This share of the new walkers aims where the proof's bound is loosest."""
PAUSE = 110.0
"""The proof does this much work, in rounds of pricing, beside a walk. After one that finds nothing it does more."""
SLOWING = 1.3

Rebuild = Callable[[], AssignmentProblem]
_IN_A_WORKER: dict[str, AssignmentProblem] = {}


def _walked(problem: AssignmentProblem, walk: WalkPlan, control: Control) -> Tried:
    return Tried.joined([tried.best(len(walk.aims)) for tried in walk.designs(problem, control)]).best(len(walk.aims))


def _in_a_worker(name: str, rebuild: Rebuild, walk: WalkPlan) -> Tried:
    """Make a walk. The problem stays for the next, with all that its blocks remember."""
    with np.errstate(all="ignore"):
        if name not in _IN_A_WORKER:
            _IN_A_WORKER.clear()
            _IN_A_WORKER[name] = rebuild()
        return _walked(_IN_A_WORKER[name], walk, Control())


class Scout:
    def __init__(
        self, problem: AssignmentProblem, goal: Goal, control: Control, hints: Sequence[Indices], rebuild: Rebuild
    ) -> None:
        """`rebuild` can be pickled, and makes the same problem in another process."""
        self.problem, self.goal, self.control, self.hints, self.rebuild = problem, goal, control, hints, rebuild
        self.leads: list[tuple[Indices, Array]] = []
        self.random, self.name = np.random.default_rng(0), uuid.uuid4().hex
        self.pause, self.work_left = PAUSE, PAUSE / 4
        self._under_way: tuple[WalkPlan, Future[Tried] | None] | None = None
        self._corners: tuple[bytes, Array] = b"", np.empty((goal.count, 0))

    def corners(self) -> Array:
        """Return the boxes that no kept design covers."""
        if (key := self.goal.points.tobytes()) != self._corners[0]:
            self._corners = key, archive.corners(self.goal.points)
        return self._corners[1]

    def take_lead(self, tried: Tried, box: Array) -> None:
        """Note the best of some designs for a box, feasible or not, as a start for the next walk."""
        aim = self._aims(box[: self.goal.count, None])[:, 0]
        self.leads.append((tried.genes[:, nearest(tried, aim)[0]], aim))

    def _aims(self, boxes: Array) -> Array:
        return np.where(np.isfinite(boxes).any(axis=0), safe_log(boxes), 0.0)

    def _planned(self, walkers: int, tries: int, steps: int) -> WalkPlan:
        problem, random, count = self.problem, self.random, self.goal.count
        walkers, steps = math.ceil(walkers / problem.bulk), math.ceil(steps / math.sqrt(problem.bulk))
        axes = np.where(np.eye(count, dtype=bool), 0.0, np.inf)
        corners = self._aims(self.corners()) if self.corners().size else axes
        corners = corners[:, random.permutation(max(walkers, corners.shape[1]))[:walkers] % corners.shape[1]]
        plans: list[tuple[Indices, Array]] = []
        if known := [*self.hints, *problem.kept[-300:]]:
            problem.offer(tried := problem.judge(np.column_stack(known), self.control), self.goal, self.control)
            for aim in corners.T[: round(walkers * FROM_KEPT + 0.2)]:
                plans.append((tried.genes[:, nearest(tried, aim)[: random.geometric(0.5)][-1]], aim))
        leads, self.leads = self.leads, []
        plans += [leads[at] for at in random.permutation(len(leads))[: int(walkers * FROM_LEADS)]]
        for at in range(walkers):
            if at < len(plans):
                corners[:, at] = plans[at][1]
            elif leads and random.random() < AT_LOOSEST:
                corners[:, at] = leads[random.integers(len(leads))][1]
        starts = [genes for genes, _ in plans]
        return WalkPlan(starts, corners, tries, steps, int(random.integers(2**31)), self.goal.points)

    def begin(self) -> None:
        """Make the first walk, here and now. A front will need more, so a worker sets out at once."""
        if self.goal.count > 1 and self.problem.bulk == 1:
            self._send(self._planned(*USUAL))
        for tried in self._planned(*FIRST).designs(self.problem, self.control):
            self.problem.offer(tried.best(self.goal.count), self.goal, self.control)
            if self.goal.is_met:
                break

    def _send(self, walk: WalkPlan) -> None:
        pool = self.control.pool
        self._under_way = walk, pool.submit(_in_a_worker, self.name, self.rebuild, walk) if pool else None
        self.work_left = self.pause

    def _finished(self, walk: WalkPlan, future: Future[Tried] | None) -> Tried:
        while future and not wait([future], 0.02).done:
            self.control.check()
        with contextlib.suppress(OSError):  # the worker could not start, or has died
            if future:
                return future.result()
        return _walked(self.problem, walk, self.control)

    def keep_pace(self, work: float) -> None:
        """Count some work of the proof. When that has had its turn, take one walk's designs and plan the next."""
        self.work_left -= work
        if self.work_left > 0 or self.goal.is_met:
            return
        if self._under_way:
            before = len(self.problem.kept)
            self.problem.offer(self._finished(*self._under_way), self.goal, self.control)
            is_fruitful = len(self.problem.kept) > before or not before
            self.pause = max(self.pause / 2, PAUSE) if is_fruitful else self.pause * SLOWING
        self._send(self._planned(*USUAL))
