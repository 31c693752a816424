"""The plain records in which a system tells what it found about a design."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Note:
    topic: str
    level: Literal["problem", "info"]
    message: str


def note(topic: str, is_problem: bool, message: str, advice: str = "") -> Note:
    """The advice is given only for a problem."""
    return Note(topic, "problem", f"{message}{advice}") if is_problem else Note(topic, "info", message)


@dataclass(frozen=True)
class ListedFlow:
    workload: str
    task: str
    name: str
    place: dict[str, str]
    """The placement of the task under which it arises; empty if it always does."""
    bytes_per_item: float
    route: list[str]


@dataclass(frozen=True)
class OutlinePart:
    slot: str
    on_host: bool
    units: int
    """How many such parts the system has."""
    words: str = ""
    """What it is, where the design's entry for the slot does not say."""


@dataclass(frozen=True)
class Outline:
    blocks: list[OutlinePart]
    """In the order in which data meets them."""
    wires: list[tuple[str, str]]
    end: str
    """The block at which the main path ends."""


@dataclass(frozen=True)
class Component:
    """One slot of an evaluated design."""

    utilisation: float
    demand: float
    """At peak, on the fullest channel of one accelerator's or one host's part, in `unit`; `capacity` likewise."""
    capacity: float
    unit: str
    power_w: float
    """Average, of all the system's parts in this slot, before fans and conversion."""
    area_mm2: float
    """On one accelerator, before the floorplan's overhead."""
    availability: str


@dataclass(frozen=True)
class Violation:
    limit: str
    """The dotted scenario key that the design runs into."""
    message: str


class Burden(NamedTuple):
    """One size of the work itself, which a conflict names if the work is impossible with no limit at all."""

    words: str
    """A noun phrase, with `{}` in place of the value."""
    least: float
    """The value at which it asks for next to nothing."""
    scale: float = 1.0
    """The factor between the value as it is written and as it is shown."""
