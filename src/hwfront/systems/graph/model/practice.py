"""A platform brings these practical limits. They bind a search, and an evaluation notes them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hwfront.core.arrays import Array
from hwfront.core.constraints import Constraint, Wish
from hwfront.core.design import COMPUTE, DRAM, FABRIC, SRAM
from hwfront.core.formulas import Metrics
from hwfront.systems.components.table import FASTEST
from hwfront.systems.graph import unstated
from hwfront.systems.graph.scenario import GraphScenario

PRACTICE = Metrics()
KEY = "limits.practical"


@PRACTICE.define("")
def log_entry_load(entry: Array, link_slowness: Array) -> Array:
    return entry + link_slowness


@PRACTICE.define("")
def entry_load(log_entry_load: Array) -> Array:
    """Entry load = the busiest controller's peak traffic / what one link of the fabric carries."""
    return np.exp(log_entry_load - FASTEST)


@PRACTICE.define("")
def log_feed_load(feed: Array) -> Array:
    return feed


@PRACTICE.define("")
def feed_load(log_feed_load: Array) -> Array:
    """Feed load = the operands that the arithmetic takes while it runs / the SRAM's capacity."""
    return np.exp(log_feed_load - FASTEST)


@PRACTICE.define("")
def log_tile_load(tiling: Array) -> Array:
    return tiling


@PRACTICE.define("")
def tile_load(log_tile_load: Array) -> Array:
    """Tile load = the peak TOPS / (tiles × the most that one tile has)."""
    return np.exp(log_tile_load - FASTEST)


@PRACTICE.define("")
def host_fill(smallness: Array, staged_bytes: float, per_node: int) -> Array:
    """Host fill = host_memory_ratio × the data resident on a node's accelerators / what its host holds."""
    return smallness * staged_bytes * per_node


def staged_bytes(scenario: GraphScenario) -> float:
    """Return the host memory that one accelerator calls for."""
    ratio = scenario.platform.host_memory_ratio if scenario.platform else 0.0
    return ratio * scenario.accelerator_resident


def every_limit(scenario: GraphScenario) -> Iterator[tuple[Constraint, tuple[str, str]]]:
    """Yield each of a platform's limits, with the slot and the field that meet it."""
    if not scenario.platform:
        return

    def limit(metric: str, most: float, message: str, is_logged: bool = True) -> Constraint:
        searched = (f"log_{metric}", FASTEST + math.log(most)) if is_logged else None
        wish = Wish("the practical limits of the platform", lifted=False)
        return Constraint(KEY, metric, most, message, "share", search_only=True, searched=searched, wish=wish)

    if FABRIC in scenario.design:
        message = "traffic enters the fabric at its controller, and fills {} of the link there; {} is practical"
        yield limit("entry_load", scenario.requirements.ceiling_of(FABRIC), message), (FABRIC, "bits")
    if SRAM in scenario.design:
        message = "feeding the arithmetic takes {} of the SRAM's bandwidth; {} is practical"
        yield limit("feed_load", 1.0, message), (SRAM, "banks")
    if scenario.search.get(FABRIC, {}).get("tiles") == unstated.TILES:
        yield limit("tile_load", 1.0, "each tile has {} of the arithmetic that one can; {} is practical"), (COMPUTE, "")
        message = "the fabric has {} of the tiles that it can serve; {} is practical"
        yield replace(limit("masters", 1.0, message, is_logged=False), slot=FABRIC), (FABRIC, "part")
    if isinstance(sizes := scenario.search.get(SRAM, {}).get("mb"), tuple) and len(sizes) > 3:
        message = "its banks, at their least size, take {} of the SRAM; {} is practical"
        yield replace(limit("banked", 1.0, message, is_logged=False), slot=SRAM), (SRAM, "banks")
    for slot in (slot for slot in (DRAM, "host_dram") if slot in scenario.design):
        message = f"resident data and software take {{}} of {slot}; {{}} leaves room to spare"
        filled = limit("filled", scenario.catalog.constants["dram_fill_share"], message, is_logged=False)
        yield replace(filled, slot=slot), (slot, "count")
    if (host := scenario.slot_with("host memory")) and staged_bytes(scenario):
        message = "a copy of the accelerators' resident data takes {} of the host's memory; {} is practical"
        yield limit("host_fill", 1.0, message, is_logged=False), (host, "count")
    if link := scenario.slot_with("host link"):
        message = "loading the resident data over the host link takes {}; {} is practical"
        loading = limit("load_seconds", scenario.platform.load_seconds, message, is_logged=False)
        yield replace(loading, slot=link, dimension="seconds"), (link, "lanes")


def limits(scenario: GraphScenario) -> Iterator[Constraint]:
    """Yield the limits that bind a search. The user's own choice of the field that meets one wins."""
    if scenario.limits.switches.practical:
        yield from (limit for limit, field in every_limit(scenario) if not scenario.is_stated(*field))
