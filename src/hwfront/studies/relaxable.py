"""This module lists the demands of a request that can be dropped or eased: constraints, and limits on choice."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from hwfront.core import grids
from hwfront.core.assessment import Assessment
from hwfront.core.choices import Choice, Span
from hwfront.core.constraints import Constraint
from hwfront.core.design import LAYOUT
from hwfront.core.keys import NumericKey, numeric_key
from hwfront.core.rules import choice_in_words
from hwfront.core.scenario import Scenario
from hwfront.core.space import Space
from hwfront.inputs import units
from hwfront.inputs.fields import Number
from hwfront.inputs.layers import Overrides
from hwfront.inputs.stream_keys import Requirements

CEILING = "requirements.ceiling"


@dataclass(frozen=True, eq=False)
class Relaxable:
    key: str
    text: str
    """This is the demand as a noun phrase."""
    dropped: Overrides
    """These overrides drop the demand. An entry of `search.keep` has none, since `without` works out the list."""
    number: NumericKey | None = None
    eases_upward: bool = True
    constraint: Constraint | None = None
    """This is its constraint, if it bounds a metric that results report."""
    kept: str = ""
    may_narrow: bool = False
    """This says whether dropping it also takes designs away, as freeing a kept slot can through practical limits."""

    @property
    def is_data(self) -> bool:
        """This says whether it is an amount of data that some memory must hold."""
        return self.key.rpartition(".")[2] in _DATA

    @property
    def is_budget(self) -> bool:
        return bool(self.constraint and not self.constraint.is_limit and self.constraint.metric != "load")

    @property
    def kind(self) -> Number:
        """This is the kind of its number, which is whole where it bounds a count."""
        assert self.number
        is_count = self.constraint and self.constraint.metric in ("accelerators", "racks")
        return replace(self.number.kind, whole=True) if is_count else self.number.kind

    def reached(self, scenario: Scenario, a: Assessment) -> float:
        """Return the tightest value of a bound, to four digits, that an assessed design meets."""
        bounded, kind = self.constraint, self.kind
        assert bounded
        metric = "utilisation" if bounded.metric == "load" else bounded.metric
        metric = bounded.searched[0] if bounded.searched else metric
        shared = [c.figure for c in scenario.system.constraints if c.key == bounded.key]
        value = max(map(a.value, shared)) if self.is_budget and self.eases_upward else a[metric]
        return min(max(units.rounded(min(value, kind.high), 4, self.eases_upward), kind.low), kind.high)

    def easing_to(self, value: float) -> str:
        """Return the change of its number to a value, in words."""
        number = self.number
        assert number and number.value is not None
        verb = "raise" if self.eases_upward else "lower"
        return f"{verb} {number.name} from {number.show(number.value, 4)} to {number.show(value, 5)}"


def without(scenario: Scenario, demands: Iterable[Relaxable]) -> Overrides:
    demands = list(demands)
    overrides = {key: value for demand in demands for key, value in demand.dropped.items()}
    if freed := {demand.kept for demand in demands if demand.kept}:
        overrides["search.keep"] = [item for item in scenario.keep if item not in freed]
    return overrides


def _searched(space: Space, slot: str, name: str) -> Relaxable:
    key, text = f"search.{slot}.{name}", f"{slot}.{name} held to {choice_in_words(searched(space, slot, name))}"
    return Relaxable(key, text, {key: lifted(space, slot, name)})


def restrictions(space: Space) -> Iterator[Relaxable]:
    """Yield each thing that [search] keeps or narrows."""
    scenario = space.scenario
    for item in scenario.keep:
        slot, _, name = item.partition(".")
        values = scenario.design.get(slot, {})
        given = values.get(name) if name else scenario.describe(slot, values) if values else None
        kept = Relaxable("search.keep", f"{item} kept as given" + (f" ({given})" if given else ""), {}, kept=item)
        yield replace(kept, may_narrow=brings_limits(space, space.changed(without(scenario, [kept]))))
    for slot, chosen in scenario.search.items():
        yield from (_searched(space, slot, name) for name in chosen if slot in scenario.design or slot == "prefill")


def default_counts(space: Space) -> list[Relaxable]:
    """Return the counts that only a default holds down: those of the user's own components, and of a lone chip."""
    scenario = space.scenario
    counts = [(slot, "count") for slot in scenario.own_slots if "count" in scenario.design[slot]]
    counts += [(LAYOUT, "nodes")] if scenario.is_kept(LAYOUT, "nodes") else []
    return [
        _searched(space, slot, name)
        for slot, name in counts
        if name not in scenario.search.get(slot, {}) and {slot, f"{slot}.{name}"}.isdisjoint(scenario.keep)
    ]


def _of_constraints(scenario: Scenario) -> list[Relaxable]:
    """Yield one demand for each wish: rules, limits, the ceiling, the confidence, and last the budgets."""
    found = {}
    for c in scenario.system.constraints:
        if c.wish and (key := c.wish.key or c.key) not in found:
            is_number = c.spec is not None or c.metric == "hold_chance"
            named = f"{c.key}.min" if c.is_limit and c.sense == "at least" else c.key
            number = numeric_key(scenario, named, "key") if is_number else None
            found[key] = Relaxable(
                key, c.wish.text, {key: c.wish.lifted}, number, c.sense == "at most", c if c.spec else None
            )

    def rank(each: Relaxable) -> tuple[bool, bool, bool]:
        return not each.key.startswith("rules."), not each.key.startswith(("rules.", "limits.")), bool(each.number)

    return sorted(found.values(), key=rank)


def ceiling(scenario: Scenario) -> list[Relaxable]:
    """Return the utilisation ceiling as a demand, if the workload has one."""
    return [each for each in _of_constraints(scenario) if each.key == CEILING]


def stated(scenario: Scenario) -> list[Relaxable]:
    """Return the user's rules, limits and budgets. Those that a conflict should rather name come last."""
    found = []
    for each in _of_constraints(scenario):
        if each.key != CEILING:
            found.append(each)
        elif each.number and (each.number.value or 1) < Requirements().ceiling:
            found.append(replace(each, dropped={CEILING: None}))
    return found


_DATA = ("host_resident", "sharded", "resident")


def burdens(scenario: Scenario) -> list[Relaxable]:
    """Return the sizes of the work itself, for when it is impossible with no limit. Dropping one makes it tiny."""
    found = []
    for key, (words, least, scale) in scenario.system.burdens().items():
        if key not in scenario.unused and (scenario.states(key) or key == "scale"):
            number = replace(numeric_key(scenario, key, "key"), keep=())
            if number.value and number.value > least:
                text = words.replace("{}", number.show(number.value * scale, 4))
                found.append(Relaxable(key, text, {key: least}, number, False))
    return found


MANY = sorted({*map(round, grids.steps(1, grids.MOST_STEPS))})
"""A lifted search tries these counts of a user's own component: each small one, and then steps of about 10 %."""


def _on_offer(space: Space, slot: str, name: str) -> list[Any]:
    """Return the values that a search tries for a field. A range of whole numbers is given by its two ends."""
    choices = space.choices()
    values = (entry.get(name) for key in (slot, f"{slot}.{name}") for entry in choices.get(key, ()))
    ends = (end for value in values for end in (value.values() if isinstance(value, dict) else [value]))
    return [value for value in dict.fromkeys(ends) if value not in (None, "all")]


def _is_range(slot: str, name: str) -> bool:
    return name == "replicas" or (slot, name) == ("layout", "nodes")


def is_own_count(scenario: Scenario, slot: str, name: str) -> bool:
    """Return whether a field is the count of one of the user's own components, which no catalogue bounds."""
    return name == "count" and slot in scenario.own_slots


def searched(space: Space, slot: str, name: str) -> Choice:
    """Return the values of a field as [search] states them. For a count that it leaves out, give the default range."""
    if (stated := space.scenario.search.get(slot, {}).get(name)) is not None:
        return stated
    values = _on_offer(space, slot, name) or [space.scenario.design[slot][name]]
    return Span(min(values), max(values))


def brings_limits(space: Space, freed: Space) -> bool:
    """Return whether stating fewer fields brings practical limits into a space, or leaves parts out of it."""
    more_constraints = len(freed.scenario.system.constraints) > len(space.scenario.system.constraints)
    return more_constraints or any(
        part in freed.left_out and part not in space.left_out for part in _on_offer(space, "accelerator", "part")
    )


def lifted(space: Space, slot: str, name: str) -> Any:
    """Return the value of `search.SLOT.NAME` that admits both what it does now and the default range.

    Removing the key would bring back the default range, which may be narrower than what the key stated. A conflict
    would then blame the wrong keys. So this returns None, which removes it, only if the default range holds them all.
    """
    scenario, chosen = space.scenario, searched(space, slot, name)
    default = space.changed({f"search.{slot}.{name}": None}) if name in scenario.search.get(slot, {}) else space
    own = [*_on_offer(space, slot, name), *(chosen.to_dict().values() if isinstance(chosen, Span) else chosen)]
    usual = _on_offer(default, slot, name)
    has_floor = any(span.min for span in scenario.limits.bounds.values())
    many = [1] if has_floor else MANY  # under a lower limit, every count would have to be enumerated
    if _is_range(slot, name):
        is_held = default.scenario.is_kept(slot, name)
        is_within = min(usual, default=math.inf) <= min(own) and max(own) <= max(usual, default=0)
        if is_within and not is_held and not brings_limits(space, default):
            return None
        return {"min": min(*own, *usual, 1), "max": max(*own, *usual, many[-1])}
    if is_own_count(scenario, slot, name):
        return sorted({*own, *usual, *many})
    rows = {repr(entry) for entry in default.choices().get(slot, ())}
    holds_rows = slot == "layout" or all(repr(entry) in rows for entry in space.choices().get(slot, ()))
    if holds_rows and set(_on_offer(space, slot, name)) <= set(usual) and not brings_limits(space, default):
        return None
    return list(dict.fromkeys([*own, *usual]))
