"""This is the one driver of branch and bound. Its branches are a graph's ranges of layouts and a fleet's trees."""

from __future__ import annotations

import heapq
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from hwfront.core.control import Control, Stopped
from hwfront.core.goals import Goal


class Branch(ABC):
    """A branch is a part of a search space that has not been ruled out yet."""

    rank: tuple[float, ...]
    """Branches are explored in order of rank, and those of equal rank in the order in which they arose."""

    @property
    @abstractmethod
    def share(self) -> float:
        """Each design that the branch may still hold is at least this share of a kept one, in every objective."""

    @abstractmethod
    def explore(self) -> Iterable[Branch]:
        """Do one step of work: offer the goal some designs, and return the branches that are left of this one."""


def branch_and_bound(roots: Iterable[Branch], goal: Goal, control: Control) -> float:
    """Explore branches until none is left, and return infinity. If stopped, return the least share of those left."""
    queue: list[tuple[tuple[float, ...], int, Branch]] = []
    ticket, current, arisen = itertools.count(), None, roots

    def share() -> float:
        return min([current.share if current else 0.0, *(branch.share for *_, branch in queue), 1.0])

    with np.errstate(all="ignore"), control.pursuing(goal, share):
        try:
            while True:
                for branch in arisen:
                    heapq.heappush(queue, (branch.rank, next(ticket), branch))
                if not queue or goal.is_met:
                    return math.inf
                current = heapq.heappop(queue)[2]
                control.check()
                arisen = current.explore()
        except Stopped:
            return share()
