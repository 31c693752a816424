"""This module gives one fleet's cost on each way of paying, and the notes on its business."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hwfront.core.arrays import finite, number
from hwfront.core.findings import Note
from hwfront.core.formulas import Values
from hwfront.inputs.llm_keys import BASES, ON_DEMAND, Serving
from hwfront.inputs.parts import CUSTOM
from hwfront.inputs.units import show
from hwfront.systems.fleet import reuse
from hwfront.systems.fleet.model import boards, chips, tenure
from hwfront.systems.fleet.model.fleet_figures import Fleet
from hwfront.systems.fleet.model.pool import repriced
from hwfront.systems.fleet.scenario import FleetScenario


@dataclass(frozen=True)
class RentOrBuy:
    usd_per_year: dict[str, float | None]
    """This is the cost of the same hardware and work on each basis, or None where a part has no such price."""
    buying_wins_above_duty: float | None
    """This is against on-demand instances. Above 1, buying never wins."""
    owned: dict[str, int]
    """This counts each slot's accelerators in use that were already paid for."""
    instances: dict[str, dict[str, int]]
    """On the on-demand basis, this gives each slot's kind of instance and how many."""


@lru_cache(maxsize=16)
def on_basis(scenario: FleetScenario, basis: str) -> FleetScenario:
    """Stated prices belong to the scenario's own basis, so another takes the catalogue's."""
    if basis == scenario.economics.basis:
        return scenario
    return replace(scenario, economics=scenario.economics.model_copy(update={"basis": basis, "prices": None}))


def _part(scenario: FleetScenario, pool: Values) -> str:
    return [*scenario.catalog.parts["accelerator"], CUSTOM][int(number(pool["chip"].serial))]


def instances_of(scenario: FleetScenario, pool: Values) -> dict[str, int]:
    if scenario.economics.basis != ON_DEMAND or not number(pool["bought"]):
        return {}
    offer = tenure.offers(scenario, _part(scenario, pool))[int(number(pool["instance"]))]
    return {offer.name: int(number(pool["bought"])) // offer.count}


def compared(fleet: Fleet) -> RentOrBuy | None:
    """Buying wins above a duty of its fixed yearly cost / (on-demand − buying) for each unit of duty."""
    scenario, pools = fleet.scenario, fleet.pools
    if fleet.candidates.is_custom:
        return None
    cost, running = dict[str, float](), dict[str, float]()
    for basis in (*BASES, ON_DEMAND):
        other = on_basis(scenario, basis)
        prices = {slot: chips.price(other, _part(scenario, pool)) or math.nan for slot, pool in pools.items()}
        again = [repriced(pool, other, np.array([prices[slot]])) for slot, pool in pools.items()]
        if len(again) > 1:
            boards.share(again[0], again[1])
        cost[basis], running[basis] = (sum(number(pool[n]) for pool in again) for n in ("cost", "running_a_year"))
    fixed = (cost["purchase"] - running["purchase"]) - (cost[ON_DEMAND] - running[ON_DEMAND])
    saved = (running[ON_DEMAND] - running["purchase"]) / scenario.economics.duty
    return RentOrBuy(
        usd_per_year={basis: finite(usd) for basis, usd in cost.items()},
        buying_wins_above_duty=finite(fixed / saved) if saved > 0 else None,
        owned={slot: n for slot, pool in pools.items() if (n := int(number(pool["accelerators"] - pool["added"])))},
        instances={slot: found for slot, pool in pools.items() if (found := instances_of(scenario, pool))},
    )


def _of_traffic(w: Serving, constants: Mapping[str, float]) -> Iterator[Note]:
    if isinstance(w.reuse, str | dict):
        share = show(reuse.share(w.reuse, constants), "share")
        yield Note("reuse", "problem", f"Reuse of {share} is an estimate for this kind of traffic; measure your own")
    if w.users and not w.think_time:
        yield Note("users", "info", "Each user asks again as soon as a reply ends; workload.think_time adds a pause")


def notes(fleet: Fleet) -> Iterator[Note]:
    w, economics = fleet.scenario.workload, fleet.economics
    if isinstance(w, Serving):
        yield from _of_traffic(w, fleet.constants)
    else:
        if not w.mtbf:
            yield Note("goodput", "problem", "No failure, checkpoint or restart is counted; workload.mtbf adds them")
        if w.lora_rank:
            yield Note("lora", "problem", "No measured LoRA run checks this model: its error may be larger")
    if economics.basis == "owning":
        message = "The owning rate is a published all-in estimate, with staff, network and the cost of capital"
        yield Note("basis", "problem", f"{message}; the purchase basis counts only hardware, building and electricity")
    used = {_part(fleet.scenario, pool) for pool in fleet.pools.values()}
    for part in (part for part, count in (economics.owned or {}).items() if count and part not in used):
        yield Note("owned", "problem", f"The {part} that you own stand idle in this design")
