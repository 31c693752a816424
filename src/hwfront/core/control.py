"""Lets whoever starts a long replay stop it."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import ClassVar, Literal

from hwfront.inputs import fields
from hwfront.inputs.errors import InputError, Mistake

CHECK: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)
"""Raises if the replay should stop."""


def check() -> None:
    CHECK.get()()


Stop = Literal["time limit", "interrupted", "worker lost"]
TIME_LIMIT = fields.Number("seconds", 1e-9, 1e9)


SOLVER = fields.Word(("cp-sat", "enumeration"))


@dataclass(frozen=True)
class Proof:
    """What a search's verdict rests on."""

    solver: str
    """`cp-sat`, `enumeration`, `branch-and-bound`, or `presolve` where that left nothing to solve."""
    solves: int
    """How often CP-SAT ran."""
    designs: int
    """In the search space, before any is ruled out."""


@dataclass
class Tally:
    """How many times each way of ruling designs out has been used."""

    solves: int = 0
    enumerations: int = 0
    bounds: int = 0
    """Ranges of layouts or boxes of fleets, dropped or split on their bounds."""

    def add(self, other: "Tally") -> None:
        self.solves += other.solves
        self.enumerations += other.enumerations
        self.bounds += other.bounds

    def proof(self, designs: int) -> Proof:
        """Where enumeration took over any part from CP-SAT, it is named, and `solves` shows what CP-SAT did."""
        used = {"enumeration": self.enumerations, "cp-sat": self.solves, "branch-and-bound": self.bounds}
        return Proof(next((name for name, count in used.items() if count), "presolve"), self.solves, designs)


@dataclass
class Budget:
    """What CP-SAT may still spend on one search, in its deterministic seconds. They do not depend on the machine."""

    SET_UP: ClassVar[float] = 1e-3
    """What each run costs beyond the work that the solver counts."""
    seconds: float


class OutOfBudget(Exception):
    """CP-SAT has spent the deterministic time that it was given."""


class Stopped(Exception):
    """Unwinds a search. What it has found so far stays in its goal."""


@dataclass
class Operator:
    """Whoever watches a search: the command line shows progress, and asks it to stop on Ctrl-C."""

    on_progress: Callable[[str, float | None], None]
    searching: bool = False
    interrupted: bool = False


OPERATOR: ContextVar[Operator | None] = ContextVar("operator", default=None)


class Control:
    """One for each request, shared by all the searches that the request makes."""

    def __init__(self, time_limit: object = None, solver: object = None) -> None:
        self.operator = OPERATOR.get()
        if self.operator:
            self.operator.searching = True
        self.stopped: Stop | None = None
        self.tally = Tally()
        self.keeps_placement = False
        """Whether searches leave each task where their first hint has it."""
        problems: list[Mistake] = []
        self.solver: str = fields.read_value(SOLVER, "cp-sat" if solver is None else solver, "solver", problems)
        seconds = math.inf if time_limit is None else fields.read_value(TIME_LIMIT, time_limit, "time_limit", problems)
        if problems:
            raise InputError(*problems)
        self.deadline = time.monotonic() + seconds

    def limit_if_unlimited(self, seconds: float) -> None:
        if self.deadline == math.inf:
            self.deadline = time.monotonic() + seconds

    def is_over(self) -> bool:
        if self.operator and self.operator.interrupted:
            self.stopped = "interrupted"
        elif self.stopped is None and time.monotonic() > self.deadline:
            self.stopped = "time limit"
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
