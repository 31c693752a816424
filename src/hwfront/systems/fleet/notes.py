"""These notes say what an architect would check about a fleet, beyond pass or fail."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hwfront.core.arrays import number
from hwfront.core.design import Design
from hwfront.core.findings import Note
from hwfront.inputs.errors import listing
from hwfront.inputs.models.shape import cautions
from hwfront.inputs.parts import CUSTOM, Accelerator
from hwfront.inputs.units import show
from hwfront.systems import precision
from hwfront.systems.cluster_network import named_switches
from hwfront.systems.fleet import engine_rules
from hwfront.systems.fleet.figures import part_in
from hwfront.systems.fleet.llm import devices
from hwfront.systems.fleet.model import chips, prefixes, rent_or_buy
from hwfront.systems.fleet.model.custom import MEMORY_PATH
from hwfront.systems.fleet.model.fleet_figures import Fleet
from hwfront.systems.fleet.model.serving import ServingFleet
from hwfront.systems.fleet.plans import Plan
from hwfront.systems.fleet.scenario import FleetScenario

NEARLY_FULL = 0.85
"""A training plan gets a note above this share of memory. Measured peaks are often a tenth above the model's."""
NOTABLE_POWER = 0.1
"""Unused accelerators are a problem if, at rest, they would add this share to the power."""


def _runs_at(part: Accelerator, weights: str) -> str:
    return precision.peak(part, devices.arithmetic(part, weights))[1]


def _unused_places(fleet: Fleet, design: Design) -> dict[str, float]:
    found = defaultdict[str, float](float)
    for slot, pool in fleet.pools.items() if fleet.economics.basis == "purchase" else ():
        found[part_in(design, slot)] += number(pool["bought"] - pool["added"])
    return found


def _parts(fleet: Fleet, design: Design) -> Iterator[Note]:
    asked = fleet.scenario.precision
    for name in dict.fromkeys(part_in(design, slot) for slot in fleet.pools):
        if name == CUSTOM:
            yield Note("custom", "problem", "A custom accelerator is taken to run as efficiently as the measured ones")
        elif asked != "int4" and (used := _runs_at(chips.part_of(fleet.scenario, name), asked)) != asked:
            yield Note("precision", "problem", f"{name} has no {asked} arithmetic, so it runs at its {used} rate")
    for slot, pool in fleet.pools.items():
        name, basis = part_in(design, slot), fleet.economics.basis
        if math.isnan(number(pool["price"])):
            yield Note("price", "problem", f"{name} has no {basis} price; give one in economics.prices.{name}")
        if math.isnan(number(pool["accelerator_power"])):
            yield Note("power", "problem", f"{name} has no known power; give its tdp_w in a catalogue")
    for name, idle in _unused_places(fleet, design).items():
        chip = next(pool["chip"] for slot, pool in fleet.pools.items() if part_in(design, slot) == name)
        watts = idle * fleet.constants["resting_share"] * number(chip.full_w + chip.host_w)
        message = f"Whole boards or racks add {idle:,.0f} {name} that are bought and not used"
        if watts > NOTABLE_POWER * number(fleet.figure("power")):
            yield Note("boards", "problem", f"{message}. At rest they would add {show(watts, 'watts')} to the power")
        elif idle > 0:
            yield Note("boards", "info", message)
    if (
        "prefill" in design
        and (cooling := fleet.candidates.cooling_for(part_in(design, "prefill"))) != fleet.candidates.cooling
    ):
        yield Note("cooling", "problem", f"The prefill pool needs {cooling} cooling, and is priced with it")
    if (
        "scale_out" in design
        and (nic := fleet.scenario.parts["scale_out"][part_in(design, "scale_out")]).availability != "shipping"
    ):
        yield Note(
            "availability", "problem", f"{part_in(design, 'scale_out')} is {nic.availability}, and not yet shipping"
        )
    if "scale_out" not in design and named_switches(fleet.scenario):
        yield Note("switches", "info", "No switch is counted, since this plan sends nothing over a scale-out network")


def _plan(fleet: Fleet, design: Design) -> Iterator[Note]:
    plan, domain, s = design["parallel"], number(fleet.chip.best.domain), fleet.scenario.workload.model
    if s.estimate:
        yield Note("model", "problem", f"The shape of {s.name} is an estimate; give its config.json for exact counts")
    work = vars(fleet.scenario.workload)
    for topic, message in cautions(s, work.get("sequence") or work["prompt"] + work["reply"]):
        yield Note(topic, "problem", message)
    if plan["tensor"] > domain:
        message = f"A tensor group of {plan['tensor']} crosses the network, as the fabric joins {domain:.0f}"
        yield Note("domain", "problem", message)
    if not isinstance(fleet, ServingFleet):
        if (full := number(fleet.figure("utilisation"))) > NEARLY_FULL:
            message = f"The plan takes {show(full, 'share')} of the memory, and measured peaks have been higher"
            yield Note("memory", "problem", f"{message} than this count: try the plan before you rely on it")
        return
    w = fleet.scenario.workload
    for slot, name in (("parallel", "One replica"), ("prefill", "One prefill replica")):
        if design.get(slot, {}).get("replicas") == 1:
            message = f"{name} carries the whole service, which stops when it does; requirements.spares adds more"
            yield Note("spares", "problem", message)
    if plan["pipeline"] > 1:
        yield Note("validation", "problem", "No measurement with a pipeline checks this model: its error may be larger")
    if s.kv_rank and plan["tensor"] > 1:
        yield Note("cache", "info", "With latent attention, every accelerator of a tensor group holds the whole cache")
    elif plan["tensor"] > s.kv_heads:
        yield Note("cache", "info", f"The cache divides only by the model's {s.kv_heads} KV heads")
    if s.window:
        state = "frees" if w.window_saving else "does not free"
        yield Note("window", "problem", f"The engine {state} the cache behind the window: see workload.window_saving")
    if w.prefix:
        kept = number((fleet.prefill or fleet.fast).reuse.kept[-1])
        yield Note("prefixes", "problem" if kept < 1 else "info", f"Memory keeps {show(kept, 'share')} of the prefixes")
    if routes_by_prefix(fleet):
        yield Note("prefixes", "problem", "It needs a router that sends each request to where its prefix is kept")
    if w.users and fleet.scenario.log and not fleet.prefill:
        more = show(number(fleet.fast.start_together), "seconds")
        message = f"The replay is of users under way. If they all start at once, the mean first token is {more} longer"
        yield Note("users", "problem", message)


def routes_by_prefix(fleet: ServingFleet) -> bool:
    """Return whether the design counts on more prefixes than one replica keeps."""
    if not fleet.scenario.workload.prefix:
        return False
    pool = fleet.prefill
    reuse, per_node = (pool.reuse, pool.chip.per_node) if pool else (fleet.fast.reuse, fleet.fast.per_node)
    alone = prefixes.reuse(reuse.replica, np.ones(1), 1.0 if pool else fleet.fast.batch, per_node)
    return number(reuse.kept[-1]) > 1.05 * number(alone.kept[-1])


def pools_of(scenario: FleetScenario, design: Design) -> list[tuple[Plan, str]]:
    """Return each pool's plan, with its part's vendor."""
    slots = {"accelerator": "parallel"} | ({"prefill": "prefill"} if "prefill" in design else {})
    return [(design[plan], chips.vendor(scenario, part_in(design, slot))) for slot, plan in slots.items()]


def _engine(fleet: Fleet, design: Design) -> Iterator[Note]:
    pools = pools_of(fleet.scenario, design)
    if all((found := engine_rules.objections(fleet.scenario.workload, pools)).values()):
        name = min(found, key=lambda name: len(found[name]))
        who = (
            engine_rules.ENGINES[name].title
            + " does not start this plan"
            + (", nor does another engine" if len(found) > 1 else "")
        )
        yield Note("engine", "problem", f"{who}: {'; '.join(found[name])}")
    if len(vendors := {vendor for _, vendor in pools} - {""}) > 1:
        yield Note("engine", "problem", f"No engine moves a cache between {listing(sorted(vendors))} parts")


def _chip(fleet: Fleet, design: Design) -> Iterator[Note]:
    if fleet.candidates.is_custom:
        rates = {slot: number(fleet.candidates.pick(fleet.boxes, slot).low("rate")) for slot in MEMORY_PATH}
        if rates[slowest := min(rates, key=rates.__getitem__)] < rates["dram"]:
            message = (
                f"The {slowest} carries {show(rates[slowest], 'rate')} of the DRAM's {show(rates['dram'], 'rate')}"
            )
            yield Note("memory rate", "problem", message)


def review(fleet: Fleet, design: Design) -> list[Note]:
    return [
        *_parts(fleet, design),
        *_plan(fleet, design),
        *_engine(fleet, design),
        *_chip(fleet, design),
        *rent_or_buy.notes(fleet),
    ]
