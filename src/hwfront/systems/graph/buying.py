"""An accelerator may be bought. This module adds its slot, and says which figures a part needs to take part."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from hwfront.core.design import ACCELERATOR, COMPUTE, DRAM, FABRIC, LAYOUT, PACKAGE, PROCESS, SRAM, Entry
from hwfront.core.scenario import Scenario
from hwfront.core.slots import Form, Slot
from hwfront.inputs import layers
from hwfront.inputs.fields import Data
from hwfront.inputs.layers import MISSING
from hwfront.inputs.parts import CUSTOM, Accelerator
from hwfront.systems.components.device import Devices
from hwfront.systems.components.kind import Kind
from hwfront.systems.graph.template import Variant
from hwfront.systems.work import device_speed
from hwfront.systems.work.inference import DramTraffic

if TYPE_CHECKING:
    from hwfront.systems.graph.scenario import GraphScenario

CHIP = (COMPUTE, SRAM, FABRIC, DRAM, PACKAGE, PROCESS)
"""A bought part stands in for these slots. A module stands in for those of the `HOST` too."""
HOST = ("host_link", "host_dram", "host_cpu")
_PRICED = ("cost", "capital", "unit_cost", "accelerator_price")
_POWERED = ("power", "full_load", "accelerator_power", "rack_power", "facility_power", "racks", "unit_energy")
NEEDED_FOR = {"purchase_usd": _PRICED, "tdp_w": (*_POWERED, *_PRICED[:3]), "die_area_mm2": ("area", "die_area")}
"""This maps each figure of a part to the metrics that are unknown without it."""


def widened(form: Form[Kind], stated: Data) -> Form[Kind]:
    """Add an `accelerator` slot, if [design] or [search] has one. Few parts have a known area, so cost then leads."""
    is_named = any(layers.get(stated, f"{table}.{ACCELERATOR}") is not MISSING for table in ("design", "search"))
    if not is_named or ACCELERATOR in form.slots or layers.get(stated, f"components.{ACCELERATOR}") is not MISSING:
        return form
    slots = {LAYOUT: form.slots[LAYOUT], ACCELERATOR: Devices(), **form.slots}
    watch = (f"{ACCELERATOR}.part", f"{PROCESS}.part")
    return replace(form, slots=slots, objective="cost", front=("power", "cost"), watch=watch)


def slots(form: Form[Slot]) -> list[str]:
    return [ACCELERATOR] if isinstance(form.slots.get(ACCELERATOR), Devices) else []


def bought(scenario: Scenario, design: Mapping[str, Entry]) -> Accelerator | None:
    """Return the bought part of a graph's design, or None if it is custom."""
    part = scenario.part_in(ACCELERATOR, design.get(ACCELERATOR, {})) if slots(scenario.form) else None
    return part if isinstance(part, Accelerator) else None


def inside(part: Accelerator) -> tuple[str, ...]:
    return CHIP + HOST if part.form == "module" else CHIP


def own_port(part: Accelerator) -> float:
    """Return the GB/s of a module's own network port. A card takes whichever NIC its server has."""
    return (part.form == "module" and part.network_gb_per_s) or math.inf


def _streamed(scenario: GraphScenario, part: Accelerator) -> tuple[tuple[str, DramTraffic], ...]:
    """Return what each network on a part moves over the host link beside its items, for each byte of those."""
    found = []
    for key, stream in scenario.networks_on_accelerator.items():
        if (run := scenario.run_on_accelerator(stream)) and any(
            moved := device_speed.streamed(run, part, scenario.catalog.constants)
        ):
            found.append((key, DramTraffic(*(each / stream.block for each in moved))))
    return tuple(found)


def variant(scenario: GraphScenario, part: Accelerator) -> Variant:
    lane = (part.form != "module" and part.host_link_gb_per_s) or math.inf
    return Variant(
        inside=inside(part),
        own_port_gb_per_s=own_port(part),
        own_lane_gb_per_s=lane / (part.host_link_lanes or 16),
        streamed=_streamed(scenario, part),
    )


def may_build(scenario: Scenario) -> bool:
    """Return whether the design or the search has a custom accelerator."""
    searched = scenario.search.get(ACCELERATOR, {}).get("part", ())
    return CUSTOM in searched or (not bought(scenario, scenario.design) and (scenario.has_design or not searched))


def is_compared(scenario: Scenario) -> bool:
    """Return whether the search chooses between bought parts and a custom chip."""
    searched = scenario.search.get(ACCELERATOR, {}).get("part", ()) if slots(scenario.form) else ()
    return isinstance(searched, tuple) and CUSTOM in searched and len(searched) > 1


def is_unknown(part: Accelerator, metric: str) -> bool:
    return metric == "junction" or any(metric in names and not part.figure(f) for f, names in NEEDED_FOR.items())


def lacking(part: Accelerator, metrics: Collection[str]) -> Iterator[str]:
    """Yield the figures that a search needs and a part lacks. Power and price break ties, so it always needs those."""
    for figure, names in NEEDED_FOR.items():
        if not part.figure(figure) and (figure != "die_area_mm2" or set(names) & set(metrics)):
            yield figure
    if "junction" in metrics:
        yield "junction temperature"
