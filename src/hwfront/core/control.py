"""This module controls a running search: its time limit, its interruption and the tally of its proof."""

import contextlib
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from hwfront.core.processes import Processes
from hwfront.inputs import fields
from hwfront.inputs.errors import InputError, Mistake

if TYPE_CHECKING:
    from hwfront.core.documents.blocks import Document
    from hwfront.core.goals import Goal

CHECK: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)
"""This function raises if the replay of a log should stop."""


def check() -> None:
    CHECK.get()()


Stop = Literal["time limit", "interrupted", "worker lost"]
TIME_LIMIT = fields.Number("seconds", 1e-9, 1e9)

WORKERS = fields.whole(1024)
SOLVER = fields.Word(("cp-sat", "enumeration"))


@dataclass(frozen=True)
class Proof:
    """This is what a search's verdict rests on."""

    solver: str
    """This is `cp-sat`, `enumeration`, `branch-and-bound`, or `presolve` where that left nothing to solve."""
    solves: int
    """This says how often CP-SAT ran."""
    designs: int
    """This counts the designs in the search space, before any is ruled out."""


@dataclass
class Tally:
    """A tally counts how often each way of ruling designs out has been used."""

    solves: int = 0
    enumerations: int = 0
    bounds: int = 0
    """This counts the ranges of layouts or boxes of fleets that were dropped or split on their bounds."""

    def add(self, other: "Tally") -> None:
        self.solves += other.solves
        self.enumerations += other.enumerations
        self.bounds += other.bounds

    def proof(self, designs: int) -> Proof:
        """Return the proof. It names enumeration if that took over any part, and `solves` shows what CP-SAT did."""
        used = {"enumeration": self.enumerations, "cp-sat": self.solves, "branch-and-bound": self.bounds}
        return Proof(next((name for name, count in used.items() if count), "presolve"), self.solves, designs)


@dataclass
class Budget:
    """A budget is what CP-SAT may still spend on a search, in deterministic seconds, which no machine changes."""

    SET_UP: ClassVar[float] = 1e-3
    """Each run costs this much beyond the work that the solver counts."""
    seconds: float


class OutOfBudget(Exception):
    """CP-SAT has spent the deterministic time that it was given."""


class Stopped(Exception):
    """This exception unwinds a search. What it has found so far stays in its goal."""


@dataclass
class Operator:
    """An operator watches a search. The command line shows progress, and asks the search to stop on Ctrl-C."""

    on_progress: Callable[[str, float | None], None]
    on_found: "Callable[[Document], None] | None" = None
    """This is given the designs and the bound so far, and an empty document once they are out of date."""
    searching: bool = False
    interrupted: bool = False


OPERATOR: ContextVar[Operator | None] = ContextVar("operator", default=None)


def cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Control:
    """Each request has one control, which all the searches that it makes share."""

    def __init__(self, time_limit: object = None, solver: object = None, workers: object = 1) -> None:
        """None for `workers` is every core. A control with more than one is used in a `with`, which ends them."""
        self.operator = OPERATOR.get()
        if self.operator:
            self.operator.searching = True
        self.stopped: Stop | None = None
        self.tally = Tally()
        self.keeps_placement = False
        """This says whether searches leave each task where their first hint has it."""
        self.shares: dict[Goal, Callable[[], float]] = {}
        """For each goal that is being pursued, this gives the share that its search would return if stopped now."""
        self.while_searching: Callable[[], None] | None = None
        problems: list[Mistake] = []
        self.solver: str = fields.read_value(SOLVER, "cp-sat" if solver is None else solver, "solver", problems)
        seconds = math.inf if time_limit is None else fields.read_value(TIME_LIMIT, time_limit, "time_limit", problems)
        self.workers: int = fields.read_value(WORKERS, cores() if workers is None else workers, "workers", problems)
        if problems:
            raise InputError(*problems)
        self.deadline = time.monotonic() + seconds
        self._is_early_end = False
        self._early_ends: list[Callable[[], bool]] = []

    @cached_property
    def pool(self) -> Processes | None:
        """This process works beside the main one. It starts when it is first given work."""
        return Processes(1) if self.workers > 1 else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.pool:
            self.pool.shutdown()

    def limit_if_unlimited(self, seconds: float) -> None:
        if self.deadline == math.inf:
            self.deadline = time.monotonic() + seconds

    @property
    def on_found(self) -> "Callable[[Document], None] | None":
        """This is given the designs so far, if anyone is watching for them."""
        return self.operator.on_found if self.operator else None

    @contextlib.contextmanager
    def pursuing(self, goal: "Goal", share: Callable[[], float]) -> Iterator[None]:
        """Within this, `shares` has the goal. The outermost search of it counts, as an inner one covers only a part."""
        self.shares.setdefault(goal, share)
        try:
            yield
        finally:
            if self.shares[goal] is share:
                del self.shares[goal]

    @contextlib.contextmanager
    def leaving(self, share: float, unless: Callable[[], object] = lambda: False) -> Iterator[None]:
        """Stop the work within early, when this share of its time is left, `unless` that says otherwise."""
        start = time.monotonic()

        def is_due() -> bool:
            return time.monotonic() > start + (self.deadline - start) * (1 - share) and not unless()

        self._early_ends.append(is_due)
        try:
            yield
        finally:
            self._early_ends.pop()

    def resume(self) -> bool:
        """Go on if the work was only stopped early, by `leaving`. Return whether it was."""
        was_early, self._is_early_end = self._is_early_end and self.stopped == "time limit", False
        self.stopped = None if was_early else self.stopped
        return was_early

    def is_over(self) -> bool:
        if self.while_searching:
            self.while_searching()
        if self.operator and self.operator.interrupted:
            self.stopped = "interrupted"
        elif self.stopped is None and time.monotonic() > self.deadline:
            self.stopped = "time limit"
        elif self.stopped is None and any(ends() for ends in self._early_ends):
            self.stopped, self._is_early_end = "time limit", True
        return self.stopped is not None

    def check(self) -> None:
        if self.is_over():
            raise Stopped

    @contextlib.contextmanager
    def during_replays(self) -> Iterator[None]:
        """Within this, the replay of a log raises Stopped too."""
        token = CHECK.set(self.check)
        try:
            yield
        finally:
            CHECK.reset(token)

    def report(self, doing: str, share_done: float | None = None) -> None:
        if self.operator:
            self.operator.on_progress(doing, share_done)
