"""What a workload asks of the graph: tasks, the places where each may run, and the flows that each place causes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Direction = Literal["in", "out", "both", "tiles"]
"""Towards the compute, away from it, an exchange of equal amounts each way, or between its tiles."""


@dataclass(frozen=True)
class Flow:
    name: str
    amount: float
    """Bytes for each unit of the workload's rate: each byte that a stream processes, or each item."""
    route: tuple[str, ...] = field(compare=False)
    """The components that it passes, both ends included. To one of them, flows that differ only in this are alike."""
    direction: Direction


@dataclass(frozen=True)
class Visit:
    """What a task asks of one component, for each unit of its workload's rate."""

    flows: tuple[Flow, ...] = ()
    operations: float = 0.0
    resident: float = 0.0
    """Bytes that each copy of the component holds, whatever the rate."""
    sharded: float = 0.0
    """Bytes that all its copies hold between them."""
    crosses_fabric: bool = True
    """False if its flows reach the component by a link of their own, and not over the built-in on-chip fabric."""

    def traffic(self, *directions: Direction) -> float:
        """Bytes in these directions, or in all."""
        return sum(flow.amount for flow in self.flows if not directions or flow.direction in directions)


@dataclass(frozen=True, eq=False)
class Placement:
    """One place where a task may run."""

    place: Mapping[str, str]
    """As [design] writes it: the engine, `on`, and the `memory`. A stream or a transfer has no choice of either."""
    visits: Mapping[str, Visit]
    """By component, in the order in which data meets them."""


@dataclass(frozen=True, eq=False)
class Task:
    """A step of a workload. A stream is one task with one placement."""

    workload: int
    """Its index among the scenario's workloads."""
    name: str
    after: tuple[str, ...]
    placements: tuple[Placement, ...]
