"""This module derives each figure of a graph's design in steps. Every number is a term that the model worked out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from hwfront.core.arrays import number
from hwfront.core.design import COOLING, PACKAGE
from hwfront.core.scenario import percentile_in_words
from hwfront.core.steps import Ledger, Step, WeakLink, amount, yearly_cost
from hwfront.inputs.units import counted, figure, scaled, show
from hwfront.systems.components.engine import CHANNELS_A_UNIT
from hwfront.systems.graph.model.latency import Case, name_for
from hwfront.systems.graph.scheduling.delays import Delays
from hwfront.systems.graph.stops import slowest_case, stops_along

if TYPE_CHECKING:
    from hwfront.systems.graph.assessment import GraphAssessment


def _name(a: GraphAssessment, slot: str) -> str:
    return "die-to-die links" if a.routing.nodes[slot].kind.role == "package" else slot


def _entry(a: GraphAssessment, slot: str) -> str:
    return a.scenario.describe(slot, a.design[slot])


def _load_of_tasks(a: GraphAssessment, slot: str) -> Iterator[Step]:
    """Load = Σ over tasks of work for an item × items a second at peak / capacity, in the slot's fullest mode."""
    mode, index = a.busiest(slot)
    for use, table, rate in a.at_peak(slot):
        channel, task = table.channels[index], a.routing.tasks[use.task]
        if rate and (demand := number(channel.demand)):
            whose = a.scenario.workloads[task.workload]
            capacity = 0.0 if a.matrix.is_absent[a.index(slot)] else number(channel.capacity) * a.speed(slot)
            each = scaled(demand, channel.unit.removesuffix("/s"))
            working = f"{each} × {show(rate, whose.unit)} / {amount(capacity, channel.unit)}"
            yield Step(
                "+",
                f"{whose.name}.{task.name}" if whose.tasks else whose.name,
                demand * rate / capacity if capacity else math.inf,
                "share",
                working,
            )
    where = f", in mode {a.scenario.modes[mode].name}" if len(a.scenario.modes) > 1 else ""
    unit = f", on unit {index // CHANNELS_A_UNIT}" if a.routing.nodes[slot].kind.is_separate else ""
    yield Step("=", f"load of {slot}", a.loads[slot], "share", _entry(a, slot) + unit + where)


def load(a: GraphAssessment, slot: str = "") -> Iterator[Step]:
    slot = slot or a.bottleneck
    if a.scenario.has_tasks or len(a.scenario.workloads) > 1:
        yield from _load_of_tasks(a, slot)
        return
    channel, holder = a.fullest(slot), "node" if a.routing.nodes[slot].on_host else "accelerator"
    flows = ", ".join(f"{flow.name} {flow.amount:.3g}" for flow in a.site(slot).visit.flows)
    what = {"B/s": "bytes", "op/s": "operations", "cores": "core-seconds"}[channel.unit]
    capacity = number(channel.capacity)
    yield Step("+", "rate", a["rate"], "rate")
    yield Step("÷", f"{holder}s", a.copies(slot), "plain")
    working = f"{channel.name}; of {flows}" if what == "bytes" and flows else ""
    yield Step("×", f"{what} for each byte", number(channel.demand), "plain", working)
    yield Step("×", "peak factor", float(a.loading.usage.peak_factors(a.layout.per_node)[0, a.index(slot)]), "plain")
    working = f"{_entry(a, slot)}: {amount(capacity, channel.unit)}"
    yield Step("÷", f"capacity of {slot}", capacity, "rate" if what == "bytes" else "plain", working)
    yield Step("=", f"load of {slot}", a.loads[slot], "share")


def by_the_fullest(a: GraphAssessment) -> Step:
    slot = a.fills_first
    what = "kept data in" if a.fullness[slot] > a.loads[slot] else "load of"
    return Step("÷", f"{what} {slot}", a.fullness[slot], "share")


def max_rate(a: GraphAssessment) -> Iterator[Step]:
    whose = f" of {a.scenario.workloads[0].name}" if len(a.scenario.workloads) > 1 else ""
    yield Step("+", f"rate{whose}", a["rate"], a.scenario.rate_unit)
    yield by_the_fullest(a)
    together = "with every other workload scaled as much" if whose else ""
    yield Step("=", f"maximum rate{whose}", a["max_rate"], a.scenario.rate_unit, together)


def _in_mode(a: GraphAssessment, mode: int) -> str:
    return f"in mode {a.scenario.modes[mode].name}" if len(a.scenario.modes) > 1 else ""


def worst_case(a: GraphAssessment, workload: int) -> Iterator[Step]:
    """Derive the worst case of a workload whose budget is for a percentile."""
    by_task = np.where(a.bounds.table.order.workload == workload, a.bounds.by_task, -1.0)
    mode, task = divmod(int(by_task.argmax()), by_task.shape[1])
    yield from Delays(a, mode).of(task)
    yield Step("=", f"worst case of {a.routing.names[workload]}", a.worst_case(workload), "seconds", _in_mode(a, mode))


def latency(a: GraphAssessment, workload: int | None = None, task: int | None = None) -> Iterator[Step]:
    """Derive the latency of a workload, of the slowest or of a task, on its slowest path in its worst mode."""
    case = slowest_case(a, workload, task)
    whose = a.scenario.workloads[case.workload]
    name = name_for(a.scenario, whose, "latency" if task is None else f"latency of {a.routing.tasks[task].name}")
    yield from Delays(a, case.mode).of(case.path[-1]) if whose.is_guaranteed else _percentile(a, case, a[name])
    yield Step("=", f"{name} ({percentile_in_words(whose.requirements)})", a[name], "seconds", _in_mode(a, case.mode))


def _percentile(a: GraphAssessment, case: Case, latency: float) -> Iterator[Step]:
    def time(value: float) -> str:
        return show(value, "seconds")

    def total(name: str) -> float:
        return a.formula(name + case.suffix)

    def fullest(column: str) -> str:
        return list(a.matrix.rows)[int(a.timed[column + case.suffix].argmax())]

    scenario, stops, whose = a.scenario, stops_along(a, case), a.scenario.workloads[case.workload]
    needs = whose.requirements
    for stop in stops:
        t = stop.terms
        terms = {"fixed": t.fixed, "service": t.service, "queueing": t.own_wait, "other workloads": t.contention}
        whole = sum(terms.values())
        working = " + ".join(f"{time(value)} {term}" for term, value in terms.items() if value > 1e-4 * whole)
        task = f"{a.routing.tasks[stop.task].name}: " if whose.tasks else ""
        yield Step("+", task + stop.name, whole, "seconds", working)
    if beside := float(np.sum(a.timing.beside(case))):
        yield Step("+", "its other branches", beside, "seconds", "their service on the parts that this path shares")
    overloaded, slowest = math.isinf(total("wait")), fullest("wait")
    yield Step(
        "+", "longest wait", total("wait"), "seconds", f"{slowest} is overloaded" if overloaded else f"for {slowest}"
    )
    if (scatter := total("scatter_wait")) > 1e-12 * total("mean_latency"):
        yield Step("+", "wait from scatter", scatter, "seconds", "the port's and the host's jitter bunch blocks up")
    yield Step("=", "mean latency" + (", evenly spaced" if scenario.log else ""), total("mean_latency"), "seconds")
    margin = total("margin_without_bursts" if len(scenario.workloads) > 1 else "latency_margin")
    if needs.deadline == "hard":
        for stop in stops:
            yield Step("+", f"jitter of {stop.name}", stop.terms.fixed_excess + stop.terms.service_excess, "seconds")
            if stop.terms.contention_excess:
                yield Step("+", f"tail of other workloads at {stop.name}", stop.terms.contention_excess, "seconds")
        yield Step("+", "tail of the waits", total("wait_tail"), "seconds")
    else:
        squares, excess, waits = time(total("excess_squared") ** 0.5), time(total("excess")), time(total("wait_tail"))
        working = f"√({1 - needs.correlation:.3g} × ({squares})² + {needs.correlation:.3g} × ({excess})² + ({waits})²)"
        yield Step("+", "jitter and tail", margin, "seconds", working)
    if len(scenario.workloads) > 1 and not overloaded and (backlog := total("backlog")):
        working = f"√(({time(margin)})² + ({time(backlog)} at {fullest('backlog')})²) − {time(margin)}"
        yield Step("+", "bursts of other workloads", total("latency_margin") - margin, "seconds", working)
    if (scenario.log or scenario.has_spell) and not overloaded:
        label = "the log's bursts and sizes" if scenario.log else "the spell"
        yield Step("+", label, latency - total("steady_latency"), "seconds", f"most at {fullest('burst_wait')}")


def _watts(a: GraphAssessment, column: str, working: Callable[[str], str]) -> Iterator[Step]:
    for slot in a.routing.nodes:
        if watts := a.of(slot, column):
            yield Step("+", _name(a, slot), watts, "watts", working(slot))
    is_gated = a.matrix.states and a.matrix.states.gated_area.any() and 0 < a["leakage_per_mm2"] < math.inf
    area = f"{show(a['leakage'] / a['leakage_per_mm2'], 'mm2')} never gated" if is_gated else show(a["area"], "mm2")
    leaks = f"{area} × {show(a['leakage_per_mm2'], 'plain')} W/mm²"
    yield from [Step("+", "leakage", a["leakage"], "watts", leaks)] if PACKAGE in a.design else []
    yield Step("×", "fans and conversion", a["overhead"], "plain", f"{a.design[COOLING]['part']} cooling")


def power(a: GraphAssessment) -> Iterator[Step]:
    def working(slot: str) -> str:
        idle, working = a.of(slot, "idle_w"), a.of(slot, "working_w")
        if a.matrix.states:
            idle = float(a.loading.resting()["mean_idle_w"][a.index(slot)])
        each = "" if a.is_a_device or slot in a.scenario.boxed else f"{a.copies(slot):,} × "
        terms = [f"{each}{show(idle, 'watts')} idle"] if idle else []
        energy = f"{scaled(working / a['rate'], 'J/B', 'pnµm')} × {show(a['rate'], 'rate')}"
        if a.scenario.has_tasks or len(a.scenario.workloads) * len(a.scenario.modes) > 1:
            energy = f"{show(working, 'watts')} at work" + (", over the modes" if len(a.scenario.modes) > 1 else "")
        return " + ".join(terms + ([energy] if working else []))

    yield from _watts(a, "watts", working)
    yield Step("=", "power", a["power"], "watts")


def full_load(a: GraphAssessment) -> Iterator[Step]:
    """Add up each part's power in the mode in which the system draws most."""
    mode = a.worst_mode("full_w")

    def working(slot: str) -> str:
        if not a.loading.is_working[mode, a.index(slot)]:
            return "idle"
        return "at capacity" if a.of(slot, "flat_out_w") else "at the peak rate"

    yield from _watts(a, "full_w", working)
    yield Step("=", "full load", a["full_load"], "watts", _in_mode(a, mode))


def battery_life(a: GraphAssessment) -> Iterator[Step]:
    battery = a.scenario.requirements.battery or 0.0
    yield Step("+", "battery", battery, "joules", show(battery, "battery"))
    yield Step("÷", "average power", a["power"], "watts")
    yield Step("=", "battery life", a["battery_life"], "life")


def _for_each(a: GraphAssessment) -> Iterator[Step]:
    yield Step("×", "chips" if a.is_a_device else "accelerators", a.layout.accelerators, "plain")


def area(a: GraphAssessment) -> Iterator[Step]:
    if a.bought:
        yield Step("+", "die area", a["die_area"], "mm2", "the catalogue's die_area_mm2")
        yield from _for_each(a)
        yield Step("=", "area", a["area"], "mm2")
        return
    for slot in a.routing.nodes:
        if mm2 := a.of(slot, "one_area"):
            yield Step("+", _name(a, slot), mm2, "mm2", _entry(a, slot))
    constants = a.scenario.catalog.constants
    edge = f"({figure(a['one_edge'])} mm of edge / {constants['usable_edge_factor']:g})²"
    edge += f" / {_entry(a, PACKAGE)}"
    yield Step("×", "floorplan overhead", constants["floorplan_factor"], "plain")
    yield Step("at least", "pad limit", a["pad_limit"], "mm2", edge)
    yield Step("=", "die area", a["die_area"], "mm2")
    yield from _for_each(a)
    yield Step("=", "area", a["area"], "mm2")


def junction(a: GraphAssessment) -> Iterator[Step]:
    for slot in a.routing.nodes:
        if watts := a.of(slot, "one_die_w"):
            yield Step("+", _name(a, slot), watts, "watts", "on the dies, at full load")
    yield Step("+", "leakage", a["die_area"] * a["leakage_per_mm2"], "watts", "at this junction")
    yield Step("×", "°C for each watt", a["theta"], "plain", f"{a.design[COOLING]['part']} cooling")
    yield Step("+", "inlet", a["inlet"], "celsius")
    yield Step("=", "junction", a["junction"], "celsius")


def _built(a: GraphAssessment) -> Iterator[Step]:
    count, economics = a.layout.accelerators, a.scenario.economics
    dies = f"{count * a.design[PACKAGE]['dies']:,} of {show(a['one_die'], 'mm2')}"
    yield Step("+", "dies", a["silicon_usd"], "usd", f"{dies}, at a yield of {show(a['die_yield'], 'share')}")
    for slot in (slot for slot in a.routing.nodes if a.of(slot, "packaged_usd")):
        yield Step("+", slot, a.of(slot, "packaged_usd"), "usd", _entry(a, slot) + (" on each" if count > 1 else ""))
    yield Step("÷", "package yield", a["package_yield"], "share")
    yield Step("+", "packages", a["package_usd"], "usd", "with interposer" if a["interposer"] else "plain substrate")
    yield Step("+", "boards", a["board_usd"], "usd", f"for {show(a['accelerator_power'], 'watts')} each")
    yield Step("=", "build cost", a["build_usd"], "usd", "" if a.is_a_device else counted(count, "accelerator"))
    left_out = "masks and design are left out; economics.volume adds them" if not economics.volume else ""
    margin = "; ".join(filter(None, [f"a margin of {show(economics.margin, 'share')}", left_out]))
    yield Step("÷", "1 − margin", 1 - economics.margin, "plain", margin)
    if economics.volume:
        spread = f"{show(a['one_off_usd'], 'usd')} over {max(economics.volume, count):,} made"
        yield Step("+", "design and masks", a["one_off_share_usd"], "usd", spread)


def _in_all(a: GraphAssessment, slot: str) -> str:
    if slot not in a.scenario.boxed:
        network = ", with their switches and cables" if slot in a.scenario.switches else ""
        return f"{a.copies(slot):,} of {_entry(a, slot)}{network}"
    cables = ", with their cables" if slot in a.scenario.nesting.networks else ""
    return f"{a.units(slot):,} of {a.design[slot].get('part', 'it')}{cables}"


def _hardware(a: GraphAssessment) -> Iterator[Step]:
    each = f"{a.layout.accelerators:,} at {show(a['accelerator_price'], 'usd')}"
    if a.scenario.has_a_chip:
        yield from [Step("+", "accelerators", a["purchase_usd"], "usd", each)] if a.bought else _built(a)
    for slot in a.routing.nodes:
        if usd := a.of(slot, "usd"):
            yield Step(
                "+",
                "hosts" if a.routing.nodes[slot].kind.role == "host processor" else slot,
                usd,
                "usd",
                _in_all(a, slot),
            )


def unit_price(a: GraphAssessment) -> Iterator[Step]:
    yield from _hardware(a)
    yield Step("=", "unit price", a["unit_price"], "usd")


def cost(a: GraphAssessment) -> Iterator[Step]:
    economics = a.scenario.economics
    yield from _hardware(a)
    yield Step("=", "hardware", a["hardware_usd"], "usd")
    yield Step("÷", "years", economics.years, "plain")
    yield from yearly_cost(a.values, economics)
    yield Step("=", "cost a year", a["cost"], "usd")


DERIVATIONS: dict[str, Callable[[GraphAssessment], Iterator[Step]]] = {
    "load": load,
    "max_rate": max_rate,
    "latency": latency,
    "power": power,
    "full_load": full_load,
    "battery_life": battery_life,
    "junction": junction,
    "area": area,
    "unit_price": unit_price,
    "cost": cost,
}


def weakest_links(a: GraphAssessment) -> list[WeakLink]:
    rates = {slot: a["rate"] / load if load else math.inf for slot, load in a.fullness.items()}
    first = a.fills_first
    runner_up = min((slot for slot in rates if slot != first), key=rates.__getitem__, default=first)
    gain = rates[runner_up] / rates[first] - 1 if rates[first] else math.inf
    return [
        WeakLink(slot, rate, *((gain, runner_up) if slot == first else (0.0, None))) for slot, rate in rates.items()
    ]


def ledgers(a: GraphAssessment, slot: str) -> list[Ledger]:
    """Return a ledger for each direction that has overheads of its own."""
    found: list[Ledger] = []
    for name, channel in zip(a.routing.nodes[slot].kind.ledgers, a.table(slot).channels, strict=False):
        raw, usable = number(channel.raw), number(channel.capacity)
        shares = {overhead: number(share) for overhead, share in channel.ledger.items() if number(share) != 1}
        if (shares or channel.unit == "B/s") and not a.matrix.is_absent[a.index(slot)]:
            found.append(Ledger(slot, name, channel.unit, raw, shares, usable / raw, usable))
    return found


def slowest_stage(a: GraphAssessment, workload: int | None) -> str:
    """Say where the time goes in a design or in one workload, with each stage at its own percentile."""
    case = slowest_case(a, workload)
    stops = stops_along(a, case)
    if a.scenario.workloads[case.workload].is_guaranteed:
        terms = Delays(a, case.mode).of(case.path[-1])
        if (most := max(terms, key=lambda step: step.value, default=None)) is None:
            return ""
        if math.isinf(most.value):
            return f"It has no bound, since {most.working}."
        return f"The largest part of its worst case, {show(most.value, 'seconds')}, is for '{most.label}'."
    if len(a.scenario.workloads) > 1:
        worst = max(
            stops, key=lambda s: s.terms.fixed + s.terms.service + s.terms.contention + s.terms.contention_excess
        )
        loads = a.system.rates[case.mode] * a.loading.usage.load[:, :, a.index(worst.slot)].max(axis=1)
        task, crowd = a.routing.tasks[worst.task].name, a.scenario.crowd(case.mode, loads.tolist())
        return f"Its slowest stage is {task} on {worst.slot}{crowd}."
    stages = [
        (t.fixed + t.service + t.fixed_excess + t.service_excess, t.fixed, s.name) for s in stops for t in [s.terms]
    ]
    if not stages:
        return ""
    time, fixed, name = max(stages)
    text = f"Its slowest stage, {name}, takes {show(time, 'seconds')} at that percentile"
    return text + (f": a fixed delay of {show(fixed, 'seconds')} and its jitter." if fixed > time / 4 else ".")
