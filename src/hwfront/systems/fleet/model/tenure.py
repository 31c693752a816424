"""This module prices a pool that has parts already owned, or that rents whole cloud instances."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from hwfront.core import economics as formulas
from hwfront.core.arrays import Array, Column
from hwfront.core.formulas import Metrics, Values
from hwfront.inputs import names
from hwfront.inputs.fields import Data
from hwfront.inputs.llm_keys import ON_DEMAND, FleetEconomics
from hwfront.systems.fleet.scenario import FleetScenario


@dataclass(frozen=True)
class Offer:
    """This is a cloud instance."""

    name: str
    count: int
    usd_per_hour: float


def offers(scenario: FleetScenario, part: str) -> list[Offer]:
    """Return a part's instances, smallest first. A stated price is for one accelerator, in the listed sizes."""
    listed = [
        Offer(name, each["count"], each["usd_per_hour"])
        for name, instance in scenario.catalog.parts.get("instance", {}).items()
        if names.plain((each := vars(instance))["accelerator"]) == names.plain(part)
    ]
    if scenario.economics.basis == ON_DEMAND and (usd := (scenario.economics.prices or {}).get(part)):
        sizes = {offer.count for offer in listed} or {scenario.catalog.parts["accelerator"][part].figure("sold_in")}
        listed = [Offer(f"{count} × {part}", count, count * usd) for count in sizes]
    return sorted(listed, key=lambda offer: (offer.count, offer.usd_per_hour))


def least_hourly(scenario: FleetScenario, part: str) -> float | None:
    """Return the dollars an hour for one accelerator, in the instance that gives it cheapest."""
    return min((offer.usd_per_hour / offer.count for offer in offers(scenario, part)), default=None)


def serial(scenario: FleetScenario, part: str) -> int:
    """Return a bought part's row in `PaymentTerms`. A custom accelerator has the last, −1."""
    return list(scenario.catalog.parts["accelerator"]).index(part)


@dataclass(frozen=True, eq=False)
class PaymentTerms:
    """These terms have a row for each accelerator."""

    owned: Array
    counts: Array
    usd_per_hour: Array
    """This and `counts` have a column for each instance. It is NaN past a part's last."""


@lru_cache(maxsize=16)
def _terms(scenario: FleetScenario) -> PaymentTerms:
    parts, owned = list(scenario.catalog.parts["accelerator"]), scenario.economics.owned or {}
    listed = [offers(scenario, part) for part in parts]
    counts = np.ones((len(parts) + 1, max(1, *map(len, listed))))
    usd = math.nan * counts
    for row, each in enumerate(listed):
        counts[row, : len(each)] = [offer.count for offer in each]
        usd[row, : len(each)] = [offer.usd_per_hour for offer in each]
    return PaymentTerms(np.array([*(owned.get(part, 0) for part in parts), 0.0]), counts, usd)


def given(scenario: FleetScenario, serials: Column) -> Data:
    """Return the inputs of the metrics below, for each box's part."""
    if not scenario.economics.owned and scenario.economics.basis != ON_DEMAND:
        return {"owned": 0.0}
    terms, rows = _terms(scenario), np.asarray(serials, dtype=np.intp)
    return {"owned": terms.owned[rows], "instance_counts": terms.counts[rows], "instance_usd": terms.usd_per_hour[rows]}


_OWNING, _OWNING_AND_BUYING, _OWNING_AND_RENTING, _INSTANCES = Metrics(), Metrics(), Metrics(), Metrics()


@_OWNING.define("", "serial")
def serial_of(chip: Any) -> Column:
    return np.asarray(chip.serial)


@_OWNING.define("")
def added(accelerators: Array, owned: Column) -> Array:
    """Count the accelerators that are switched on beyond the owned ones."""
    return np.maximum(accelerators - owned, 0)


@_OWNING_AND_BUYING.define("$")
def facility_usd(full_load: Array, facility_usd_per_w: Array, added: Array, accelerators: Array) -> Array:
    """Return the building's price for the added accelerators, since the owned ones already have theirs."""
    return np.asarray(formulas.facility_usd(full_load, facility_usd_per_w) * added / accelerators)


@_OWNING_AND_RENTING.define("W")
def owned_w(
    accelerators: Array, added: Array, working: Array, busy_w: Array, nic_w: Column, overhead: Array, chip: Any
) -> Array:
    """Return the average power of the owned accelerators that are at work. They take the work first."""
    count = np.minimum(accelerators - added, working)
    cards = np.minimum(count * chip.idle_w + busy_w, count * chip.full_w)
    return np.where(count > 0, formulas.power(cards + count * (chip.host_w + nic_w), overhead), 0.0)


@_OWNING_AND_RENTING.define("$/yr")
def running_a_year(rent_an_hour: Array, hours: float, owned_w: Array, pue: Array, economics: FleetEconomics) -> Array:
    """Running cost = the rent of the added accelerators + the electricity of the owned ones."""
    return np.asarray(rent_an_hour * hours + formulas.running_a_year(owned_w, pue, economics))


@_OWNING.define("$/h")
def rent_an_hour(added: Array, price: Array) -> Array:
    return np.where(added > 0, added * price, 0.0)


def instances_needed(accelerators: Column, width: Column, counts: Array, usd: Array) -> Array:
    """Return how many of each kind of instance are needed, along the last axis. It is infinite if one will not do.

    A group of `width` accelerators lies within one instance, or else over several of the largest that is offered.
    """
    accelerators, width = np.asarray(accelerators)[..., None], np.asarray(width)[..., None]
    usable = np.where(counts >= width, counts - counts % width, counts)
    will_do = ~np.isnan(usd) & (counts >= np.minimum(width, counts.max(axis=-1, keepdims=True)))
    return np.where(will_do, np.ceil(accelerators / usable), np.inf)


def _rents(instances: Array, usd: Array) -> Array:
    return np.nan_to_num(instances * usd, nan=np.inf, posinf=np.inf)


def least_rent(instances: Array, usd: Array) -> Array:
    return np.asarray(_rents(instances, usd).min(axis=-1))


@_INSTANCES.define("")
def instances(added: Array, width: Array, instance_counts: Array, instance_usd: Array) -> Array:
    return instances_needed(added, width, instance_counts, instance_usd)


@_INSTANCES.define("")
def instance(instances: Array, instance_usd: Array) -> Array:
    """Return which kind of instance is cheapest. A pool takes one kind."""
    return np.asarray(_rents(instances, instance_usd).argmin(axis=-1))


def _of_chosen(by_kind: Array, instance: Array) -> Array:
    return np.take_along_axis(by_kind, instance.astype(np.intp)[..., None], axis=-1)[..., 0]


@_INSTANCES.define("$/h", "rent_an_hour")
def rent_of_instances(added: Array, instances: Array, instance_usd: Array, instance: Array) -> Array:
    return np.where(added > 0, _of_chosen(instances * instance_usd, instance), 0.0)


@_INSTANCES.define("", "bought")
def paid_for(instances: Array, instance_counts: Array, instance: Array) -> Array:
    """Count the accelerators in the instances, which is 0 where none is offered."""
    return np.nan_to_num(_of_chosen(instances * instance_counts, instance), posinf=0.0)


@lru_cache(maxsize=8)
def _overlay(basis: str, owns: bool) -> Metrics:
    if basis == "purchase":
        return _OWNING.overlaid(_OWNING_AND_BUYING.values() if owns else ())
    if not owns and basis != ON_DEMAND:
        return _OWNING
    return _OWNING.overlaid(_OWNING_AND_RENTING.values(), _INSTANCES.values() if basis == ON_DEMAND else ())


def laid_over(metrics: Metrics, economics: FleetEconomics) -> Metrics:
    """Return a pool's metrics, with those that its way of paying changes."""
    return metrics.overlaid(_overlay(economics.basis, bool(economics.owned)).values())


def share_owned(first: Values, second: Values) -> None:
    """Where two pools have the same part, the second gets the owned ones that the first leaves."""
    if first["economics"].owned:
        left = np.maximum(first["owned"] - first["accelerators"], 0)
        second["owned"] = np.where(first["chip"].serial == second["chip"].serial, left, second["owned"])


def make_divisible(pool: Values) -> None:
    """Make a pool a lower bound that is linear in the load, with no rounding and plenty of any owned part."""
    pool["added"] = np.where(pool["owned"] > 0, 0.0, pool["accelerators"])
    pool.update(bought=pool["added"], rent_an_hour=rent_an_hour(pool["added"], pool["price"]))
