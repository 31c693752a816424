"""Lifting a restriction on a search's choices, so that the space can only grow.

Removing a key from [search] brings back the default range, and that may be narrower than what the key stated: a link
keeps its given count, and a bought accelerator is not set beside a custom one. A conflict that was found by removing
keys would then blame the wrong ones.
"""

import math
from typing import Any

from hwfront.components import grids
from hwfront.model.evaluation import problem_of
from hwfront.scenario.base import Scenario
from hwfront.scenario.choices import Choice, Span
from hwfront.solve.space import Space

MANY = sorted({*map(round, grids.steps(1, grids.MOST_STEPS))})
"""The counts of a user's own component that a lifted search tries: each small one, and then steps of about 10 %."""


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
    return name == "count" and slot in scenario.components


def searched(space: Space, slot: str, name: str) -> Choice:
    """Return the values of a field as [search] states them. For a count that it leaves out, give the default range."""
    if (stated := space.scenario.search.get(slot, {}).get(name)) is not None:
        return stated
    values = _on_offer(space, slot, name) or [space.scenario.design[slot][name]]
    return Span(min(values), max(values))


def brings_limits(space: Space, freed: Space) -> bool:
    """Return whether stating fewer fields brings practical limits into a space, or leaves parts out of it."""
    more_constraints = len(problem_of(freed.scenario).constraints) > len(problem_of(space.scenario).constraints)
    return more_constraints or any(
        part in freed.left_out and part not in space.left_out for part in _on_offer(space, "accelerator", "part")
    )


def lifted(space: Space, slot: str, name: str) -> Any:
    """Return the value of `search.SLOT.NAME` that admits both what it does now and the default range.

    That is None, which removes the key, wherever the default range holds all the stated options.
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
