"""The local search finds good designs of an assignment problem, and proves nothing.

Each walker aims at one corner of objective space. At each step it tries many neighbours, and takes the best unless
that is much worse. A broken limit costs a penalty, which rises while it stays broken, so a walk may cross designs that
fail. The random numbers are seeded, so each run is the same.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hwfront.core.arrays import Array, Indices, Mask
from hwfront.core.control import Control
from hwfront.core.goals import safe_log
from hwfront.solve.assignment import AssignmentProblem, Tried

PENALTY = 0.15
"""At first, a limit that is broken by 1 % counts as an objective that is worse by this many per cent."""
UP, DOWN = 1.8, 0.7
"""A step multiplies the penalty of each broken limit by the first, or if none is broken, all by the second."""
SHARP = 100.0
"""The penalty sets in softly, about 1 / SHARP below a limit, so that a walker likes a design with room to spare."""
OTHERS = 0.05
"""This is the weight of all the objectives, beside that of the one which is furthest from its aim."""
HEAT = 0.01
"""At the start of a walk, a step that is worse by this share is taken about one time in three."""
MOVE, EXCHANGE, EMPTY, RESIZE = range(4)
SHARES = 0.4, 0.3, 0.05, 0.25
"""These shares of the neighbours move a task, exchange two, empty a slot, and only change options."""
FOLLOW = 0.5
"""A slot that loses or gains a task changes its option this often."""
TOGETHER = 0.1
"""This share of the changes of options scale all the shared slots at once, which soon trims a wasteful design."""
DRAWN = 24
"""A new walker starts from the best of so many random designs, which are slow to judge, as all their sets are new."""
SHORTLIST = 8
"""Where exact figures are slow to work out, a walker has them for only so many of its best neighbours."""
CROWD = 3.0
"""In a random design, the tasks' common liking for some slots is on average this many times their own whim."""


def _distances(vectors: Array, aims: Array) -> Array:
    logs = safe_log(np.fmin(vectors[: len(aims)], 1e30)).clip(-50).reshape(len(aims), aims.shape[1], -1)
    return np.asarray((logs - aims[..., None]).max(axis=0) + OTHERS * logs.sum(axis=0))


def scores(seen: Tried, aims: Array, penalties: Array) -> Array:
    """Return max ln(objective / aim) + OTHERS × Σ ln(objective) + Σ penalty × strain, as (walkers, designs).

    `aims` and `penalties` have a column for each walker, and each walker has an equal run of the designs.
    """
    walkers, found = aims.shape[1], _distances(seen.vectors, aims)
    sharpened = SHARP * seen.strain.astype(np.float32).reshape(len(penalties), walkers, -1)
    strain = (sharpened.clip(0) + np.log1p(np.exp(-np.abs(sharpened)))) / SHARP
    return np.asarray(found + np.einsum("lw,lwd->wd", penalties, strain)).round(7)  # so that no last digit decides


def nearest(seen: Tried, aim: Array) -> Indices:
    """Return the indices of some designs, from the best for an aim to the worst."""
    return np.argsort(scores(seen, aim[:, None], np.full((len(seen.strain), 1), PENALTY / 3))[0], kind="stable")


class Moves:
    """This makes random designs and random neighbours."""

    def __init__(self, problem: AssignmentProblem, seed: int) -> None:
        self.problem, self.tasks, self.random = problem, len(problem.places), np.random.default_rng(seed)
        self.uses: Mask = problem.digits.transpose(1, 2, 0) > 0
        """This says which slots each place uses, with the shape (tasks, places, slots)."""
        self.is_place, self.is_shared = problem.is_place, np.asarray(self.uses.any(axis=(0, 1)))[:, None]
        self.weakest = np.array([each.argmin() for each in problem.is_idle])[:, None]
        """This is each slot's first option that can carry a task."""

    def _pick(self, among: Mask) -> Indices:
        """Return a random true index along the last axis."""
        return np.asarray((self.random.random(among.shape, dtype=np.float32) + among).argmax(axis=-1))

    def _used(self, genes: Indices) -> Mask:
        """Return the slots that each task of each design uses, with the shape (designs, tasks, slots)."""
        return np.asarray(self.uses[np.arange(self.tasks), genes[: self.tasks].T])

    def scattered(self, count: int) -> Indices:
        """Return random designs on strong options. In some, the tasks crowd onto a few slots and leave the rest."""
        random, counts = self.random, self.problem.options[:, None]
        dislike = self.uses @ (random.random((len(counts), count)) * random.exponential(CROWD, count))
        places = np.where(self.is_place[..., None], dislike + random.random(dislike.shape), np.inf).argmin(axis=1)
        places = self.problem.tied(places)
        options = counts * (1 - random.random(count) * random.uniform(0.5, 1, (len(counts), count)))
        is_used = self._used(places).any(axis=1).T | ~self.is_shared
        return np.vstack([places, np.clip(options.astype(np.intp), self.weakest, counts - 1) * is_used])

    def neighbours(self, designs: Indices, tries: int) -> Indices:
        """Return so many random neighbours of each design."""
        random, genes, used = self.random, designs.repeat(tries, axis=1), self._used(designs)
        each, found, places = np.arange(genes.shape[1]), genes.copy(), self.problem.places
        kind, of = np.searchsorted(np.cumsum(SHARES), random.random(len(each))), each // tries
        task = random.integers(0, self.tasks, len(each))
        place = (genes[task, each] + random.integers(1, places[task])) % places[task]
        left, joined = used[of, task] & ~self.uses[task, place], self.uses[task, place] & ~used[of, task]
        found[task, each] = np.where(kind == RESIZE, genes[task, each], place)

        at = each[kind == EXCHANGE]  # a task of the slot that was joined makes way, often to the slot that was left
        other = self._pick(used[of[at], :, self._pick(joined[at])])
        may_go = self.is_place[other] & (np.arange(self.uses.shape[1]) != genes[other, at, None])
        goes_back = may_go & self.uses[other, :, self._pick(left[at])] & (random.random((len(at), 1)) < 0.5)
        found[other, at] = self._pick(np.where(goes_back.any(axis=1, keepdims=True), goes_back, may_go))

        at, counts = each[kind == EMPTY], used.sum(axis=1)  # the tasks of the slot go, if they can, to slots in use
        slot = self._pick(left[at])
        which, rest = used[of[at], :, slot].nonzero()
        elsewhere = self.is_place[rest] & ~self.uses[rest, :, slot[which]]
        in_use = elsewhere & (self.uses[rest] <= counts[of[at[which]], None]).all(axis=2)
        choice = self._pick(np.where(in_use.any(axis=1, keepdims=True), in_use, elsewhere))
        found[rest, at[which]] = np.where(elsewhere.any(axis=1), choice, genes[rest, at[which]])

        moved, at = (self.problem.tied(found) != genes).nonzero()
        change, gained = np.zeros_like(counts[of]), self.uses[moved, found[moved, at]] * 1
        np.add.at(change, at, gained - self.uses[moved, genes[moved, at]])
        touched = (left | joined) & (kind != RESIZE)[:, None] | (change != 0)
        self._resize(found[self.tasks :], counts[of].T, change.T, touched.T, kind == RESIZE)
        return found

    def _resize(self, options: Indices, tasks: Indices, change: Indices, touched: Mask, at_random: Mask) -> None:
        """Change some options: down on a slot that lost tasks, up on one that gained, and either way on others."""
        random, counts, is_used = self.random, self.problem.options[:, None], tasks + change > 0
        changes, is_free = touched & (random.random(options.shape) < FOLLOW), (is_used | ~self.is_shared) & (counts > 1)
        for chosen in (at_random, random.random(len(at_random)) < np.where(at_random, 0.6, 0.15)):
            changes[self._pick(is_free.T[chosen]), chosen] = True
        slot, at = changes.nonzero()
        way = np.sign(change[slot, at] + random.uniform(-0.5, 0.5, len(at))).astype(np.intp)
        far = counts[slot, 0] ** np.where(random.random(len(at)) < 0.8, 0.5, 1)
        options[slot, at] += way * (1 + far * random.random(len(at)) ** 2).astype(np.intp)
        at = np.flatnonzero(at_random & (random.random(len(at_random)) < TOGETHER))
        options[:, at] = np.where(
            self.is_shared, options[:, at] * random.uniform(0.3, 1.2, len(at)) + 0.5, options[:, at]
        )
        slot, at = (is_used & (tasks == 0)).nonzero()
        options[slot, at] = counts[slot, 0] * random.random(len(at)) ** 2
        options[:] = np.clip(options, self.weakest * is_used, counts - 1) * (is_used | (change == 0))


@dataclass(frozen=True, eq=False)
class WalkPlan:
    """A walk is one run of some walkers. It depends on nothing else, so any process can make it."""

    starts: Sequence[Indices]
    """These are the genes of the first walkers. The others start from the best of some random designs."""
    aims: Array
    """This is the logarithm of each walker's corner, which is infinite for an objective that it does not heed."""
    tries: int
    steps: int
    seed: int
    kept: Array
    """These are the objectives of the designs that the goal has already."""

    def _is_of_use(self, most: Array, vectors: Array, overload: Array) -> Mask:
        """Mark the designs that may score under their walker's `most`, or that may be feasible and beat the kept."""
        may_be_taken = _distances(vectors, self.aims) + overload.reshape(len(most), -1) <= most[:, None]
        is_covered = (vectors[: len(self.aims), None] >= self.kept[..., None]).all(axis=0).any(axis=0)
        return np.asarray(may_be_taken.ravel() | ~(is_covered | (overload > 0)))

    def designs(self, problem: AssignmentProblem, control: Control) -> Iterator[Tried]:
        """Yield the designs that are tried at each step."""
        moves, walkers, tries = Moves(problem, self.seed), self.aims.shape[1], self.tries
        each, drawn = np.arange(walkers), math.ceil(DRAWN / problem.bulk)
        tried = moves.scattered(walkers * drawn).reshape(-1, walkers, drawn)[..., np.arange(tries) % drawn]
        for walker, genes in enumerate(self.starts):
            tried[:, walker] = genes[:, None]
        penalties = np.full((len(problem.evaluator.ceilings) + 1, walkers), PENALTY)
        penalties[-1], here = 1.0, None
        for step in range(self.steps):
            now = scores(here, self.aims, penalties)[:, 0] if here else np.full(walkers, np.inf)
            most = now + HEAT * (1 - step / self.steps) * moves.random.exponential(size=walkers)
            seen = problem.judge(tried.reshape(len(tried), -1), control, partial(self._is_of_use, most))
            stays = np.where((tried == here.genes[..., None]).all(axis=0), np.inf, 0.0) if here else 0.0
            found = scores(seen, self.aims, penalties) + stays
            if problem.refine:
                at = (each[:, None] * tries + found.argsort(axis=1, kind="stable")[:, :SHORTLIST]).ravel()
                at = at[found.ravel()[at] <= most[at // tries]]
                (seen := problem.failed(seen.genes)).put(at, problem.refined(seen.genes[:, at], control))
                found = scores(seen, self.aims, penalties) + stays
            yield seen
            order = found.argsort(axis=1, kind="stable")[:, : 1 + min(tries // 8, 8)]
            best, tried = np.take_along_axis(found, order, axis=1), tried[:, each[:, None], order]
            is_gain = (tried != (here.genes[..., None] if here else tried)) & (best < now[:, None])
            goes = best[:, 0] <= most
            there = seen.take(each * tries + order[:, 0])
            here = Tried.joined([there, here or there]).take(each + walkers * ~goes)
            penalties[:-1] *= np.where(here.strain[:-1] > 0, UP, np.where(here.holds, DOWN, 1.0))
            gains, together = tried, here.genes
            tried = moves.neighbours(here.genes, tries).reshape(-1, walkers, tries)
            for rank in range(1, order.shape[1]):  # the step's other improvements are tried on top of the best
                tried[..., rank] = together = np.where(is_gain[..., rank], gains[..., rank], together)
