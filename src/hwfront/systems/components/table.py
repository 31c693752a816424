"""Every kind of component takes options and a site, and gives a table.

A table has one row for each option. It does not depend on the rate or the layout. Its traffic and energy are for each
unit of work, which is a byte that a stream processes or an item of a workload of tasks.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Literal

import numpy as np

from hwfront.core.arrays import Array, Column, Indices, Mask
from hwfront.inputs.fields import Data
from hwfront.inputs.parts import Part
from hwfront.inputs.stream_keys import Economics, Stream, Technology
from hwfront.systems.work.flows import Direction, Visit

StageKind = Literal["transfer", "compute", "packets"]
Rounds = Literal["once", "in domain", "across domains"]
JOULES_PER_BYTE = 8e-12
"""One pJ/bit is this many joules a byte."""
FASTEST = 50.0
"""This is the logarithm of a rate beyond any part's, which keeps `slowness` above zero."""


@dataclass(frozen=True, eq=False)
class Options:
    """These are ways to fill one slot, each shaped like its entry in [design]."""

    rows: list[Data]
    parts: Mapping[str, Part]
    _columns: dict[str, Array] = field(default_factory=dict, init=False, repr=False)

    def __getitem__(self, name: str) -> Array:
        """Return a numeric field. A row that lacks it, as UCIe lacks lanes, counts 1."""
        if name not in self._columns:
            self._columns[name] = np.array([row.get(name, 1) for row in self.rows], dtype=float)
        return self._columns[name]

    def counting(self, counts: Array) -> Options:
        """Return the same options, for a table of so many units of each."""
        found = Options(self.rows, self.parts)
        found._columns.update(self._columns, count=counts)
        return found

    def stated(self, name: str, otherwise: Column) -> Array:
        """Return a numeric field that a row may leave out."""
        values = np.array([row.get(name) for row in self.rows], dtype=float)
        return np.where(np.isnan(values), otherwise, values)

    @cached_property
    def _figures(self) -> tuple[list[Data], Indices | slice]:
        """These are the figures of each distinct part, and which of them each row has."""
        places: dict[str, int] = {}
        which = [places.setdefault(row["part"], len(places)) for row in self.rows]
        return [vars(self.parts[name]) for name in places], np.array(which) if len(places) < len(which) else slice(None)

    def figure(self, name: str) -> Array:
        """Return a numeric figure of each row's part; NaN where it has none."""
        parts, which = self._figures
        return np.array([figures[name] for figures in parts], dtype=float)[which]

    def words(self, name: str) -> list[str]:
        """Return a figure of each row's part that is a word."""
        parts, which = self._figures
        words = [figures[name] for figures in parts]
        return words if isinstance(which, slice) else [words[index] for index in which.tolist()]

    def has(self, name: str, *values: object) -> Mask:
        """Return whether a figure of each row's part is one of `values`."""
        parts, which = self._figures
        return np.array([figures[name] in values for figures in parts], dtype=bool)[which]


@dataclass(frozen=True, eq=False)
class Site:
    """This is a component's place in the graph, and one task's use of it."""

    name: str
    visit: Visit
    stream: Stream
    """This says how the data moves: its block, access pattern and so on. A task's item is a block of 1."""
    jitter_level: str
    technology: Technology
    economics: Economics
    constants: Mapping[str, float]
    duplex: bool = True
    """This says whether each direction of a link has the whole capacity."""
    most_rack_w: float = math.inf
    array_bits: int | None = None
    """This is the width of the values in the accelerator's array, if it has one."""
    accelerator_resident: float = 0.0
    """All workloads together keep this many bytes on one accelerator."""
    units: int = 1
    """Tasks may be placed on this many separate units of it."""
    own_port_gb_per_s: float = math.inf
    """A bought module reaches the network through a port of its own, of this rate."""
    own_lane_gb_per_s: float = math.inf
    """A bought card's PCIe lanes go no faster than this, whatever the generation of its slot."""

    def traffic(self, *directions: Direction) -> float:
        """Return the bytes through this component for each unit of work, in these directions or in all."""
        return self.visit.traffic(*directions)

    def message(self, direction: Direction) -> float:
        """Return the bytes that one block sends through this component one way. No packet of it can be larger."""
        return max(self.stream.block * (self.traffic(direction) or 1), 1.0)

    @property
    def has_platform(self) -> bool:
        return has_platform(self.constants)

    def constant(self, name: str) -> float:
        return self.constants[name]

    def jitter(self, kind: str) -> float:
        return self.constant(f"jitter_{kind}.{self.jitter_level}")


@dataclass(frozen=True, eq=False)
class Channel:
    """A channel is something in a component that can fill up. Its load = demand / (raw × the product of the ledger)."""

    name: str
    demand: Column
    """This is in `unit` seconds, for each unit of work."""
    raw: Column
    ledger: Mapping[str, Column] = field(default_factory=dict)
    """This maps each overhead to the share that it leaves."""
    unit: Literal["B/s", "op/s", "cores"] = "B/s"

    @cached_property
    def capacity(self) -> Column:
        return self.raw * math.prod(self.ledger.values())

    @cached_property
    def load(self) -> Column:
        """This is the load for each unit of work a second."""
        return self.demand / self.capacity


@dataclass(frozen=True, eq=False)
class Stage:
    """This is a step on a block's way: a fixed delay and a service time, in seconds."""

    name: str
    jitter: float
    fixed: Column = 0.0
    service: Column = 0.0
    channel: int | Indices | None = None
    """This indexes the channel that it queues for. Packets queue for the fullest, and a plain delay for none.

    The service must be time on that channel alone. A stage that took longer than its channel is busy would get negative
    waits, and the search's bounds would be false.
    """
    kind: StageKind = "transfer"
    rounds: Rounds = "once"
    """A collective pays its fixed delay 2·log₂(members) times."""
    outbound: bool = False


@dataclass(frozen=True, eq=False)
class OptionTable:
    """A table has the figures of one slot's options, for one accelerator or one host."""

    channels: tuple[Channel, ...] = ()
    stages: tuple[Stage, ...] = ()
    """A table has at most two stages."""
    joules: Column = 0.0
    """This is the energy for each unit of work."""
    idle_w: Column = 0.0
    flat_out_w: Column = 0.0
    """This is drawn besides `idle_w`, by the parts that count at capacity in the full load."""
    die_w: Column = 0.0
    """This heat at full load sets an array's junction temperature. `die_joules` is that for each unit of work."""
    die_joules: Column = 0.0
    area: Column = 0.0
    edge: Column = 0.0
    area_per_rate: Column = 0.0
    """This is in mm² for each byte a second at peak, and `edge_per_rate` is in mm."""
    edge_per_rate: Column = 0.0
    usd: Column = 0.0
    """The part is bought at this price."""
    packaged_usd: Column = 0.0
    """This cost is built into the accelerator, so it is lost with a bad package, and marked up."""
    assembly_usd: Column = 0.0
    """This cost is built into the accelerator, and marked up."""
    interposer_mm2: Column = 0.0
    entering: Column = 0.0
    """One of its controllers puts this many bytes on the fabric for each unit of work, and takes `leaving` off it."""
    leaving: Column = 0.0
    link_slowness: Column = 0.0
    """This is the `slowness` of one link of the fabric."""
    feed: Column = 0.0
    """This is the `speed` of the operands that arithmetic takes, or the `slowness` of the SRAM that gives them."""
    tiling: Column = 0.0
    """This is the `speed` of the peak arithmetic, or the `slowness` of the most that a fabric's tiles can have."""
    smallness: Column = 0.0
    """This is 1 / the bytes that a host's memory holds."""
    holds: Column = math.inf
    """It holds this many bytes."""
    replicas: Column = 1.0
    """So many of its boxes or its units each need their own copy of what a task keeps resident."""
    height: Column = 0.0
    """This is in rack units."""
    refuses: Mask | bool = False
    """This marks the options that cannot do this work at all, such as those with too few units."""
    settings: Mapping[str, Column] = field(default_factory=dict)
    """These are columns that scale other slots' figures; see `model.columns.SETTINGS`."""
    limits: Mapping[str, Column] = field(default_factory=dict)
    """These are figures that only a constraint on this slot reads, such as the largest domain that a fabric joins."""

    @cached_property
    def load(self) -> Column:
        """This is the load of the fullest channel."""
        loads = [channel.load for channel in self.channels]
        return reduce(np.maximum, loads) if loads else 0.0

    def held_for(self, stage: Stage, site: Site) -> Column:
        """Return how long a block takes of a stage's server. Its packets take their time on the fullest channel."""
        return site.stream.block * self.load if stage.kind == "packets" else stage.service


def transfer(
    name: str,
    site: Site,
    channel: Channel,
    jitter: str,
    fixed: Column = 0.0,
    *,
    index: int = 0,
    kind: StageKind = "transfer",
    rounds: Rounds = "once",
    outbound: bool = False,
) -> Stage:
    """Return the stage in which a block passes the table's channel at `index`, with S = block × demand / capacity."""
    return Stage(name, site.jitter(jitter), fixed, site.stream.block * channel.load, index, kind, rounds, outbound)


def at_the_fabric(site: Site, controllers: Column) -> Data:
    """Return a table's `entering` and `leaving` traffic, which only a platform's practical limits read."""
    if not (site.has_platform and site.visit.crosses_fabric):
        return {}
    return {"entering": site.traffic("in") / controllers, "leaving": site.traffic("out") / controllers}


def if_used(site: Site, *stages: Stage) -> tuple[Stage, ...]:
    """Return those of an inbound and an outbound stage that some flow takes."""
    return tuple(stage for stage in stages if site.traffic("out" if stage.outbound else "in", "both", "tiles"))


def has_platform(constants: Mapping[str, float]) -> bool:
    """Return whether these include a platform's, and so the figures of its practical limits."""
    return "sram_ops_per_byte" in constants


def speed(bytes_per_s: Column) -> Array:
    """Return a rate as a logarithm, so that one slot's demand over another's capacity is a sum of two columns."""
    return np.asarray(np.log(np.maximum(bytes_per_s, 1.0)))


def slowness(bytes_per_s: Column) -> Array:
    """Return a capacity as a logarithm, so that demand / capacity = exp(speed + slowness − FASTEST)."""
    return np.maximum(FASTEST - speed(bytes_per_s), 0.0)
