"""A pool is accelerators of one kind with their hosts and NICs. It supplies what `economics` needs to know."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hwfront.core.arrays import Array, Column
from hwfront.core.economics import BY_THE_HOUR, OWNED
from hwfront.core.formulas import Metrics, Values
from hwfront.systems.fleet.model import tenure
from hwfront.systems.fleet.model.chips import PoolChip
from hwfront.systems.fleet.model.kd_tree import Pick
from hwfront.systems.fleet.scenario import FleetScenario

ADDED = ("accelerators", "area", "power", "full_load", "facility_power", "capital", "cost", "racks")
"""These are figures of a fleet that are the sum of its pools'."""
LARGEST = ("die_area", "accelerator_power", "domain_power", "rack_power", "whole_rack_power")
HOUSING = ("overhead", "pue", "facility_usd_per_w", "per_rack_w", "per_cooling_w")
"""These are the settings of a cooling that a pool reads."""
_POOL = Metrics()


@_POOL.define("")
def accelerators(used: Array, spares: Column, chip: PoolChip) -> Array:
    """Count the accelerators that are switched on."""
    return used + spares * chip.per_node


@_POOL.define("")
def places(used: Array, accelerators: Array, width: Array, chip: PoolChip) -> Array:
    """Count accelerators and gaps. A group that fits in a domain never straddles two, which can leave places empty."""
    groups = np.maximum(np.floor(chip.best.domain / width), 1)
    filled = np.ceil(used / width / groups) - 1
    empty = filled * np.maximum(chip.best.domain - groups * width, 0) * (chip.sold_in > 1)
    return np.asarray(accelerators + empty)


@_POOL.define("")
def bought(places: Array, chip: PoolChip) -> Array:
    """Count the accelerators bought, in whole boards or racks."""
    return np.asarray(np.ceil(places / chip.sold_in) * chip.sold_in)


@_POOL.define("")
def nodes(accelerators: Array, chip: PoolChip) -> Array:
    return accelerators / chip.per_node


@_POOL.define("")
def whole_nodes(nodes: Array) -> Array:
    return np.ceil(nodes)


@_POOL.define("")
def nodes_together(width: Array, chip: PoolChip) -> Array:
    """The part of a group that shares a fabric lies in one rack."""
    return np.ceil(np.minimum(width, chip.best.domain) / chip.per_node)


@_POOL.define("mm²")
def area(accelerators: Array, die_area: Array) -> Array:
    return accelerators * die_area


@_POOL.define("W")
def cards_w(accelerators: Array, busy_w: Array, chip: PoolChip) -> Array:
    """The cards' average power is that at rest, and more for the work, up to the full load."""
    return np.minimum(accelerators * chip.idle_w + busy_w, accelerators * chip.full_w)


@_POOL.define("W")
def parts_w(cards_w: Array, accelerators: Array, nic_w: Column, chip: PoolChip) -> Array:
    """The parts' power = cards + hosts + NICs."""
    return cards_w + accelerators * (chip.host_w + nic_w)


@_POOL.define("W")
def node_parts_w(nic_w: Column, chip: PoolChip) -> Array:
    return chip.per_node * (chip.full_w + chip.host_w + nic_w)


@_POOL.define("W")
def full_parts_w(nodes: Array, node_parts_w: Array) -> Array:
    return nodes * node_parts_w


@_POOL.define("$")
def tiers_usd(whole_nodes: Array, cache_usd: Column) -> Array:
    """Return the price of the memory and SSDs that keep prefixes. They are bought even beside rented accelerators."""
    return whole_nodes * cache_usd


@_POOL.define("$")
def hardware_usd(bought: Array, added: Array, nic_usd: Column, tiers_usd: Array, chip: PoolChip) -> Array:
    return np.where(bought > 0, bought * (chip.price + chip.host_usd), 0.0) + added * nic_usd + tiers_usd


_BOUGHT = OWNED.overlaid(_POOL.values())
_RENTED = _BOUGHT.overlaid(BY_THE_HOUR.values(), [replace(_POOL["tiers_usd"], name="hardware_usd")])


def _priced(scenario: FleetScenario, given: Mapping[str, Any]) -> Values:
    economics, chip = scenario.economics, given["chip"]
    metrics = tenure.laid_over(_BOUGHT if economics.basis == "purchase" else _RENTED, economics)
    return Values(
        metrics, {**given, "economics": economics, "price": chip.price, **tenure.given(scenario, chip.serial)}
    )


def repriced(pool: Values, scenario: FleetScenario, price: Array) -> Values:
    """Return the same pool, paid for as another scenario does, at this price for an accelerator."""
    inputs = {name: value for name, value in pool.items() if name not in pool.metrics}
    again = _priced(scenario, inputs | {"chip": replace(pool["chip"], price=price)})
    again["owned"] = pool["owned"]
    return again


def pool_of(
    scenario: FleetScenario,
    chip: PoolChip,
    housing: Mapping[str, Column],
    used: Array,
    width: Array,
    busy_w: Array,
    nic: Pick,
    cache_usd: Column = 0.0,
    spares: Column = 0.0,
) -> Values:
    """Return a pool in which `width` accelerators work together. `busy_w` is its average power beyond that at rest."""
    given = {"chip": chip, "used": used, "width": width, "busy_w": busy_w, "spares": spares}
    given |= {"nic_w": nic.low("watts"), "nic_usd": nic.low("usd"), "cache_usd": cache_usd}
    given |= {"die_area": chip.area, "accelerator_power": chip.full_w}
    return _priced(scenario, {**given, **housing})
