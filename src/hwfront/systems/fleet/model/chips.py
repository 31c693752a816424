"""This module gives the figures of one accelerator, with its share of a host."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import lru_cache

from hwfront.core.arrays import Array, Column
from hwfront.inputs.fields import Data
from hwfront.inputs.llm_keys import BASES, ON_DEMAND
from hwfront.inputs.parts import CUSTOM, Accelerator
from hwfront.systems import precision
from hwfront.systems.fleet.llm import devices
from hwfront.systems.fleet.llm.hardware import Device
from hwfront.systems.fleet.model import tenure
from hwfront.systems.fleet.model.kd_tree import Pick
from hwfront.systems.fleet.scenario import FleetScenario


@dataclass(frozen=True, eq=False)
class PoolChip:
    """Watts, mm² and dollars are the least in each box, and NaN where they are not known."""

    best: Device
    worst: Device
    """The two are one object if every box has one accelerator. Neither has its NICs yet."""
    idle_w: Array
    byte_j: Array
    """This is for each byte to or from memory, `flop_j` for each operation, and `link_j` for each byte to a peer."""
    flop_j: Array
    link_j: Array
    full_w: Array
    area: Array
    price: Array
    """This is on the scenario's basis: to buy, or for an hour."""
    host_w: Array
    host_usd: Array
    per_node: Array
    sold_in: Array
    rack_w: Array
    """This is the rack limit of the weakest cooling that will do."""
    peak: Array
    """This is the dense FLOP/s at the workload's precision."""
    serial: Column = -1.0
    """This says which part it is, for `tenure`."""
    inside: Mapping[str, Array] = field(default_factory=dict)
    """Only a custom accelerator has these figures."""


_DEVICE = [f.name for f in fields(Device)]
_FIGURES = [f.name for f in fields(PoolChip) if f.name not in ("best", "worst", "inside")]


def part_of(scenario: FleetScenario, name: str) -> Accelerator:
    part = scenario.catalog.parts["accelerator"][name]
    assert isinstance(part, Accelerator)
    return part


def vendor(scenario: FleetScenario, name: str) -> str:
    """Return a part's vendor. It is empty for a custom accelerator, and for a part that names none."""
    return "" if name == CUSTOM else part_of(scenario, name).vendor


def price(scenario: FleetScenario, name: str) -> float | None:
    if scenario.economics.basis == ON_DEMAND:
        return tenure.least_hourly(scenario, name)
    listed: float | None = part_of(scenario, name).figure(BASES[scenario.economics.basis])
    return (scenario.economics.prices or {}).get(name, listed)


@lru_cache(maxsize=256)
def figures(scenario: FleetScenario, name: str) -> Data:
    """Return a bought part's figures. Its power is shares of its TDP: at rest, for memory, and for multiplies."""
    part, c = part_of(scenario, name), scenario.catalog.constants
    device, tdp = devices.device(part, scenario.workload.kind, scenario.precision, 1.0, c), part.tdp_w or math.nan
    at_rest = tdp * (c["accelerator_idle_share"] + c["serving_awake_share"] * (scenario.workload.kind == "serving"))
    memory, compute = tdp * c["accelerator_memory_share"], tdp * c["accelerator_compute_share"]
    return vars(device) | {
        "idle_w": at_rest,
        "byte_j": memory / device.bandwidth,
        "flop_j": compute / device.flops,
        "link_j": 0.0,
        "serial": tenure.serial(scenario, name),
        "vendor": zlib.crc32(part.vendor.encode()),  # a number for its name, and 0 for none
        "full_w": tdp,
        "area": part.die_area_mm2 or math.nan,
        "price": price(scenario, name) or math.nan,
        "rack_w": scenario.parts["cooling"][part.cooling].figure("rack_limit_kw") * 1e3,
        "peak": precision.peak(part, devices.arithmetic(part, scenario.precision))[0],
        **{figure: part.figure(figure) for figure in ("host_w", "host_usd", "per_node", "sold_in")},
    }


def bought(pick: Pick) -> PoolChip:
    """Return the chips at the leaves of a tree of `figures`."""
    columns = {name: pick.kd_tree.low[name][pick.nodes] for name in (*_DEVICE, *_FIGURES)}
    device = Device(**{name: columns.pop(name) for name in _DEVICE})
    return PoolChip(device, device, **columns, inside={})
