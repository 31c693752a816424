"""This module draws a scenario's capacities, prices and energies at random from within their tolerances."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from hwfront.core.scenario import Scenario
from hwfront.core.uncertainty import capacity_tolerance
from hwfront.inputs.fields import InputTable
from hwfront.inputs.llm_keys import BASES, FleetEconomics
from hwfront.inputs.parts import Accelerator, Dram, Part

T = TypeVar("T", bound=InputTable)

S = TypeVar("S", bound=Scenario)
_CAPACITIES = (
    "data_share",
    "gt_per_s",
    "module_gb_per_s",
    "gb_per_s",
    "capacity",
    "tops",
    "memory_gb_per_s",
    *(name for name in Accelerator.model_fields if name.endswith(("_tflops", "_tops"))),
)
"""A part's usable rate is in proportion to whichever of these it has, or else to its `efficiency`."""
_ENERGIES = (
    "pj_per_bit",
    "standby_w",
    "idle_w_per_lane",
    "switch_w",
    "watts",
    "power",
    "pj_per_op",
    "tdp_w",
    "cable_power",
)
_PRICES = ("usd_per_gb", "usd_per_lane", "usd", "price", "cable_price", "host_usd", *BASES.values())
_ENERGY_CONSTANTS = ("sram_pj_per_bit", "hop_pj_per_bit", "nic_pj_per_bit", "die_link_pj_per_bit")
_PRICE_CONSTANTS = ("wafer_usd", "interposer_usd_per_mm2", "host_usd", "core_usd")


def _scaled(table: T, factors: Mapping[str, float]) -> T:
    """Scale a table's figures without checking them, since a share that stands for a capacity may pass 1."""
    figures = vars(table)
    return table.model_copy(update={name: figures[name] * by for name, by in factors.items() if figures.get(name)})


def drawn(scenario: S, generator: np.random.Generator) -> S:
    """Return the scenario with each figure × (1 + t·u), with t its tolerance and u uniform on [−1, 1].

    A slot's parts share their three draws, but each accelerator has its own, as has each type of DRAM.
    """
    constants, price_factors = dict(scenario.catalog.constants), dict[str, float]()

    def factor(tolerance: float) -> float:
        return 1 + tolerance * generator.uniform(-1, 1)

    def capacity(slot: str) -> float:
        return factor(capacity_tolerance(scenario, slot))

    def energy() -> float:
        return factor(constants["energy_tolerance"])

    def price() -> float:
        return factor(constants["price_tolerance"])

    def parts_of(slot: str) -> dict[str, Part]:
        factors: dict[str, dict[str, float]] = {}
        result = {}
        for name, part in scenario.parts[slot].items():
            kind = name if isinstance(part, Accelerator) else part.type if isinstance(part, Dram) else ""
            if kind not in factors:
                rates = [figure for figure in _CAPACITIES if figure in vars(part)] or ["efficiency"]
                rates = ["efficiency"] if slot in scenario.plugged_slots else rates
                groups = ((rates, capacity(slot)), (_ENERGIES, energy()), (_PRICES, price()))
                factors[kind] = {figure: by for figures, by in groups for figure in figures}
            result[name] = _scaled(part, factors[kind])
            price_factors[name] = factors[kind]["price"]
        return result

    slots = [slot for slot in scenario.design if scenario.parts.get(slot) and slot != "prefill"]
    parts = dict(scenario.parts) | {slot: parts_of(slot) for slot in slots}
    catalogue, economics = scenario.catalog.parts, scenario.economics
    if isinstance(
        economics, FleetEconomics
    ):  # a fleet's pools share their parts, and a quote errs as a list price does
        bought = {name: parts["accelerator"].get(name, part) for name, part in catalogue["accelerator"].items()}
        instances = {
            name: _scaled(each, {"usd_per_hour": price_factors.get(each.figure("accelerator"), 1.0)})
            for name, each in catalogue["instance"].items()
        }
        catalogue = catalogue | {"accelerator": bought, "instance": instances}
        parts |= {"prefill": bought} if "prefill" in parts else {}
        quotes = {name: usd * price_factors[name] for name, usd in (economics.prices or {}).items()}
        economics = economics.model_copy(update={"prices": quotes})
        room = capacity("accelerator")
        constants |= {name: constants[name] * room for name in ("cache_room_share", "training_memory_share")}
    constants |= {name: constants[name] * energy() for name in _ENERGY_CONSTANTS}
    constants |= {name: constants[name] * price() for name in _PRICE_CONSTANTS}
    constants["sram_bank_share"] *= capacity("sram")
    technology = {"compute_share": capacity("compute"), "pj_per_op": energy(), "host_core_w": energy()}
    return replace(
        scenario,
        parts=parts,
        catalog=replace(scenario.catalog, parts=catalogue, constants=constants),
        economics=economics,
        technology=_scaled(scenario.technology, technology),
        workload=_scaled(scenario.workload, {"host_time_per_block": 1 / capacity("host_cpu")}),
    )
