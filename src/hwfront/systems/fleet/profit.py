"""This module finds what would make a serving fleet earn more. Each fix is evaluated with its own overrides."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping

from hwfront.core.control import Control, Stopped
from hwfront.core.evaluation import Evaluation, evaluate_given
from hwfront.core.steps import Fix
from hwfront.inputs.fields import Data
from hwfront.inputs.layers import flags
from hwfront.inputs.llm_keys import FleetEconomics
from hwfront.inputs.units import counted, show, spell
from hwfront.systems.fleet.model import revenue
from hwfront.systems.fleet.model.revenue import Sales
from hwfront.systems.fleet.scenario import ServingScenario
from hwfront.systems.fleet.search.space import FleetSpace

NARROWER = {
    "weights": {"fp16": "fp8", "bf16": "fp8", "fp8": "fp4", "int8": "int4"},
    "kv": {"fp16": "fp8", "bf16": "fp8"},
}
LOOSER = 1.5
"""A fix loosens a budget by this factor."""

Idea = tuple[str, Data]
"""An idea is a message and its overrides."""


def _rounded_up(usd: float) -> float:
    """Round a price up to four digits."""
    step = 10.0 ** (math.floor(math.log10(usd)) - 3)
    return float(f"{math.ceil(usd / step) * step:.4g}")


def of_prices(
    e: Evaluation, economics: FleetEconomics, sold: list[dict[str, Sales]], prices: Mapping[str, Data]
) -> Iterator[Idea]:
    """Yield a higher price and cheaper power. `prices` maps each key that holds list prices to those that it needs."""
    c = e.scenario.catalog.constants
    margin = economics.profit_margin or c["healthy_margin_share"]
    if price := revenue.output_price_for(margin, e.metrics["cost_usd_per_year"], sold):
        usd = _rounded_up(price)
        overrides = {
            f"{key}.{kind}": each for key, old in prices.items() for kind, each in (old | {"output": usd}).items()
        }
        yield f"Charge ${usd:g} a million output tokens, which clears a margin of {show(margin, 'share')}", overrides
    if economics.basis == "purchase" and economics.usd_per_kwh:
        usd = float(f"{economics.usd_per_kwh * c['cheaper_power_share']:.4g}")
        yield f"Find electricity at ${usd:g} a kWh", {"economics.usd_per_kwh": usd}


def _changes(e: Evaluation) -> Iterator[Idea]:
    """Yield changes to the work, each of which may let a smaller fleet do it."""
    scenario = e.scenario
    for key, words in (("weights", "Narrow the weights"), ("kv", "Narrow the cache")):
        if to := NARROWER[key].get(dict(scenario.workload)[key]):
            yield f"{words} to {to}, if the model's quality allows", {f"workload.{key}": to}
    for key in ("time_per_token", "first_token", "latency"):
        if budget := dict(scenario.requirements)[key]:
            words = f"Loosen the {scenario.form.metrics[key].label} to {show(budget * LOOSER, 'seconds')}"
            yield words, {f"requirements.{key}": spell(float(f"{budget * LOOSER:.6g}"), "seconds")}


def of_designs(e: Evaluation, control: Control) -> Iterator[Idea]:
    """Yield cheaper designs. A change to the work counts only if it does better than a new plan alone."""
    scenario, part = e.scenario, e.design["accelerator"]["part"]
    assert isinstance(scenario, ServingScenario)

    def cheapest(change: Data, search: Data) -> tuple[float, str, Data]:
        changed = scenario.changed(change | search)
        goal = FleetSpace(changed, ["cost"]).find_best(["cost"], control)
        if goal.design is None or goal.vector is None:
            return math.inf, "", {}
        design, gone = goal.design, "prefill" in e.design and "prefill" not in goal.design
        overrides = change | dict.fromkeys(["design.prefill"] if gone else [])
        for slot, entry in design.items():
            overrides |= {f"design.{slot}.{n}": v for n, v in entry.items() if v != e.design.get(slot, {}).get(n)}
        count = evaluate_given(scenario.changed(overrides)).metrics["accelerators"]
        return float(goal.vector[0]), f"{count:,} × {design['accelerator']['part']}", overrides

    same = {"search.accelerator.part": part}
    kept = [slot for slot in e.design if slot != "parallel"] + (["prefill"] if "prefill" not in e.design else [])
    kept += [f"parallel.{name}" for name in e.design["parallel"] if name != "replicas"]
    least, fleet, overrides = cheapest({}, {"search.keep": kept})
    if replicas := overrides.get("design.parallel.replicas"):
        yield f"Run {counted(replicas, 'replica')}, on {fleet}", overrides
    replanned, fleet, overrides = cheapest({}, same)
    if replanned < least * (1 - 1e-6):
        yield f"Change the parallel plan, and run on {fleet}", overrides
    for words, change in _changes(e):
        cost, fleet, overrides = cheapest(change, same)
        if cost < replanned * (1 - 1e-6):
            yield f"{words}, and run on {fleet}", overrides
    if others := [name for name in FleetSpace(scenario, ["cost"]).domains.accelerators() if name != part]:
        _, fleet, overrides = cheapest({}, {"search.accelerator.part": others})
        yield f"Move to {fleet}", overrides


def _profit(e: Evaluation) -> float:
    assert e.serving
    return math.nan if e.serving.profit_usd_per_year is None else e.serving.profit_usd_per_year


def fixes(e: Evaluation, ideas: Iterable[Idea]) -> list[Fix]:
    """Return the ideas that raise the profit, best first. None breaks a requirement that the design meets."""
    found, failing = [], {violation.limit for violation in e.violations}
    try:
        for message, overrides in (idea for idea in (ideas if math.isfinite(_profit(e)) else ()) if idea[1]):
            after = evaluate_given(e.scenario.changed(overrides))
            if (gain := _profit(after) - _profit(e)) > 0 and {each.limit for each in after.violations} <= failing:
                found.append(Fix(message, gain, overrides, flags(overrides)))
    except Stopped:
        raise KeyboardInterrupt from None  # it has no time limit
    return sorted(found, key=lambda fix: -fix.gain_usd_per_year)
