"""What a workload asks of the graph."""

from dataclasses import dataclass
from typing import Literal

Direction = Literal["in", "out", "both", "tiles"]
"""Towards the compute, away from it, an exchange of equal amounts each way, or between its tiles."""


@dataclass(frozen=True)
class Flow:
    name: str
    amount: float
    """Bytes for each byte processed."""
    start: str
    end: str
    direction: Direction
