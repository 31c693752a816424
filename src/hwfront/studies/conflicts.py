"""This module finds why a request is impossible, and the smallest changes that make it possible.

Every step is a whole search, so each verdict covers all layouts.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hwfront.core import bisection, objectives
from hwfront.core.choices import Span
from hwfront.core.control import Control, Stopped
from hwfront.core.design import COOLING, Design
from hwfront.core.evaluation import evaluate_design
from hwfront.core.objectives import Objective
from hwfront.core.space import Space
from hwfront.inputs import fields
from hwfront.inputs.errors import InputError, listing
from hwfront.inputs.fields import Data
from hwfront.inputs.layers import Overrides, flags
from hwfront.studies import near_miss, relaxable, verdicts
from hwfront.studies.relaxable import Relaxable
from hwfront.studies.search_result import Relaxation

PRECISION = 0.01
FIRST_LEAVES, NEAR_MISS_LEAVES = 0.7, 0.5
"""An inquiry that has no way out when the first share of its time is left makes way for the search for a near miss.
That leaves the second share of its own time for the inquiry to go on."""
SWITCHES = ("limits.availability", "limits.practical")
"""A platform turns these on. A conflict names one that the user did not state only if no stated key is at fault."""


@dataclass(frozen=True, eq=False)
class _Way:
    message: str
    overrides: Overrides


class _Inquiry:
    def __init__(self, space: Space, control: Control) -> None:
        self.space, self.scenario, self.control = space, space.scenario, control
        self.known: dict[str, Design | None] = {"{}": None}
        self.hint: list[Design] = []
        self.suspects = [each for each in relaxable.stated(self.scenario) if each.key not in SWITCHES]
        """These demands are proven to be impossible together, though fewer may be."""

    def design(self, overrides: Overrides) -> Design | None:
        """Return a feasible design for the request with these changes, or None."""
        name = json.dumps(overrides, sort_keys=True)
        if name not in self.known:
            self.control.report("explaining the conflict")
            self.known[name] = found = self.space.changed(overrides).find_any(self.control, self.hint)
            self.hint = [found] if found else self.hint
        return self.known[name]

    def dropping(self, dropped: Sequence[Relaxable]) -> Design | None:
        """Return a feasible design of the request without these demands, if there is one."""
        widening_only = [demand for demand in dropped if not demand.may_narrow]
        tries = (relaxable.without(self.scenario, each) for each in (dropped, widening_only))
        return next(filter(None, map(self.design, tries)), None)

    def conflict(
        self, candidates: list[Relaxable], dropped: list[Relaxable]
    ) -> tuple[list[Relaxable], list[Relaxable]]:
        """Return a conflict's members and the rest. A candidate is dropped for good if the request stays impossible."""
        members = list(candidates)
        while True:
            before = len(members)
            for demand in list(members):
                if not self.dropping([*dropped, demand]):
                    members.remove(demand)
                    dropped = [*dropped, demand]
                    self.suspects = [each for each in self.suspects if each.key != demand.key]
            if len(members) == before:  # a second pass, as [search] may also widen a default range
                return members, dropped

    def data_at_fault(self, rest: list[Relaxable]) -> list[Relaxable]:
        """Return the amounts of data that a conflict is about, if it would be the same at any rate."""
        sizes = relaxable.burdens(self.scenario)
        data, rates = [size for size in sizes if size.is_data], [size for size in sizes if size.key.endswith("rate")]
        if not data or not self.dropping([*rest, *data]) or self.dropping([*rest, *rates]):
            return []
        return self.conflict(data, rest)[0]

    def ease(self, demand: Relaxable, others: Overrides) -> _Way | None:
        """Find the least change to one demand that makes the request feasible, given the changes to `others`."""
        dropped = relaxable.without(self.scenario.changed(others), [demand])
        if demand.key == "requirements.ceiling":
            dropped = {demand.key: 1.0}
        if not (design := self.design(others | dropped)):
            return None
        if demand.number:
            return self._ease_number(demand, others, dropped, design)
        if demand.key.startswith("search.") and not demand.kept:
            verb = "drop" if dropped[demand.key] is None else "widen"
            return self._widen(demand, others, design) or _Way(f"{verb} {demand.key}", dropped)
        if demand.kept:
            return _Way(f"let the search choose {demand.kept}", dropped)
        key, value = next(iter(dropped.items()))
        return _Way(f"drop {demand.text}" if value is None else f"set {key} to {json.dumps(value)}", dropped)

    def _ease_number(self, demand: Relaxable, others: Overrides, dropped: Overrides, design: Design) -> _Way:
        number = demand.number
        assert number and number.value is not None
        bounded, kind = demand.constraint, demand.kind

        def holds(value: float) -> bool:
            return self.design(others | number.at(value)) is not None

        if bounded:
            a = self.scenario.changed(others | dropped).system.assess(design)
            good, bad = demand.reached(self.scenario, a), number.value
        else:
            bad, found = bisection.gallop(kind, number.value, False, holds)
            good = dropped[demand.key] if found is None else found
        if not holds(good):
            return _Way(f"drop {demand.text}", dropped)
        value, _ = bisection.boundary(kind, good, bad, holds, 0 if kind.whole and bounded else PRECISION)
        return _Way(demand.easing_to(value), number.at(value))

    def _widen(self, demand: Relaxable, others: Overrides, design: Design) -> _Way | None:
        """Admit one more value to a searched field, or move the end of its span."""
        _, slot, name = demand.key.split(".")
        chosen, value = relaxable.searched(self.space, slot, name), design.get(slot, {}).get(name)
        kind = fields.kinds(self.scenario.form.fields_of(slot))[name]
        ends = list(chosen.to_dict().values() if isinstance(chosen, Span) else chosen)
        if value is None or value in chosen:
            return None

        def admitting(v: Any) -> Overrides:
            if isinstance(chosen, Span):
                return {f"{demand.key}.{'max' if chosen.max is not None and v > chosen.max else 'min'}": v}
            return {demand.key: [*chosen, v]}

        if isinstance(kind, fields.Number):
            nearest = min(ends, key=lambda end: abs(end - value))
            value, _ = bisection.boundary(
                kind, value, nearest, lambda v: bool(self.design(others | admitting(v))), PRECISION
            )
        message = f"let {slot}.{name} be {value:g}" if isinstance(value, float) else f"let {slot}.{name} be {value}"
        return _Way(message, admitting(value)) if self.design(others | admitting(value)) else None

    def combination(self, candidates: list[Relaxable]) -> _Way | None:
        """Drop everything, take back as much as can be met, then ease each of the rest no more than it needs."""
        dropped = list(candidates)
        if not self.dropping(dropped):
            return None
        for demand in reversed(candidates):
            if self.dropping([d for d in dropped if d is not demand]):
                dropped.remove(demand)
        ways = [_Way(f"let the search choose {d.kept}", {}) for d in dropped if d.kept]
        settled = relaxable.without(self.scenario, [d for d in dropped if d.kept])
        pending = [d for d in dropped if not d.kept]
        while pending:
            demand = pending.pop()
            way = self.ease(demand, settled | relaxable.without(self.scenario, pending))
            ways.append(way or _Way(f"drop {demand.text}", demand.dropped))
            settled |= ways[-1].overrides
        for way in [way for way in ways if way.overrides]:
            if self.design(fewer := {key: value for key, value in settled.items() if key not in way.overrides}):
                ways.remove(way)
                settled = fewer
        return _Way(listing(way.message for way in ways), settled) if self.design(settled) else None

    def other_ways(self, members: list[Relaxable]) -> Iterator[_Way | None]:
        """Find ways out that change what the conflict takes as given."""
        scenario, keys = self.scenario, {member.key for member in members}
        for demand in (*relaxable.burdens(scenario)[-1:], *relaxable.ceiling(scenario)):
            if demand.key not in keys:
                yield self.ease(demand, {})
        yield self.combination(relaxable.default_counts(self.space))
        shortcuts, switches = list(scenario.system.shortcuts(keys)), scenario.limits.switches
        if COOLING not in scenario.search and not any(item.startswith(COOLING) for item in scenario.keep):
            shortcuts.append(("let the search choose the cooling", {"search.cooling.part": "*"}))
        if switches.availability == "shipping" and not scenario.states("limits.availability"):
            shortcuts.append(("allow parts that are only announced", {"limits.availability": "announced"}))
        if switches.practical:
            shortcuts.append(("allow extreme widths and counts", {"limits.practical": False}))
        for message, overrides in shortcuts:
            with contextlib.suppress(InputError):  # the change may not fit the rest of the scenario
                if self.design(overrides):
                    yield _Way(message, overrides)

    def reason(self, members: list[Relaxable], rest: list[Relaxable]) -> str:
        others = relaxable.without(self.scenario, rest)
        is_named = any(
            m.key == self.scenario.load_key or (m.key.startswith("workloads.") and m.key.endswith(".rate"))
            for m in members
        )
        rate = "" if is_named else f" {self.scenario.task}"
        named = listing(member.text for member in reversed(members))
        opening = (
            f"No design{rate} with {named}"
            if rate and members
            else f"No design can have {named}"
            if members
            else f"No design{rate}"
        )
        if short := list(self.space.changed(others).shortfalls()):
            return f"{opening}: {listing(short[:3])}."
        for member in reversed(members):
            metric = member.constraint and member.constraint.spec
            if metric and member.number and (way := self.ease(member, others)):
                value = way.overrides.get(member.number.name)
                if value is None:
                    continue
                text = f"{opening}: the {'least' if member.eases_upward else 'most'} {metric.label} that any reaches"
                text += f" is about {metric.show(member.number.kind.read(value))}"
                text += f", even without {listing(dict.fromkeys(d.key for d in rest))}." if rest else "."
                design = self.design(others | way.overrides)
                if metric.name == "latency" and design and member.constraint:
                    text += " " + self.scenario.system.assess(design).slowest_stage(member.constraint.figure)
                return text
        for member in reversed(members):
            design = self.dropping([*rest, member])
            if design and (failures := evaluate_design(self.scenario.changed(others), design).violations):
                return f"{opening}. In the nearest design, {failures[0].message}."
        return f"{opening}."


def _relaxation(eased: Space, way: _Way, objective: Objective, hint: Design | None, control: Control) -> Relaxation:
    figures = ["cost"] if objectives.endless(eased.scenario, objective.leading) else objective.criteria
    design = eased.find_best(figures, control, [hint] if hint else []).design
    assert design
    message = way.message[0].upper() + way.message[1:]
    return Relaxation(message, way.overrides, flags(way.overrides), evaluate_design(eased.scenario, design))


def explain(space: Space, objective: Objective, control: Control, at: Overrides | None = None) -> Data:
    """Return the fields of a SearchResult for a space that is proven empty, once changed by `at`.

    If the search is stopped, they hold what was found until then.
    """
    space = space.changed(at) if at else space
    inquiry, scenario, found = _Inquiry(space, control), space.scenario, Data(relaxations=[])
    with control.leaving(FIRST_LEAVES, unless=lambda: found["relaxations"]):
        _inquire(inquiry, objective, at, found)
    if control.resume():
        with control.leaving(NEAR_MISS_LEAVES):
            near = near_miss.ways_out(space, control, at)
        control.resume()
        _inquire(inquiry, objective, at, found)  # it remembers each search that it finished
        found["relaxations"] = found["relaxations"] or near
    if "reason" not in found:
        named = listing(demand.text for demand in reversed(inquiry.suspects))
        doubt = "" if "conflict" in found else ". Some of those may play no part"
        demands = f" with {named}{doubt}" if named else ""
        found["reason"] = f"No design {scenario.work[0]} {scenario.request}{demands}.{_caveat(space)}"
    return found


def _caveat(space: Space) -> str:
    return "" if verdicts.is_proven_empty(space) else " That holds among the candidates, and proves nothing of others."


def _inquire(inquiry: _Inquiry, objective: Objective, at: Overrides | None, found: Data) -> None:
    """Put the conflict, the reason and the ways out into `found` as they come."""
    space, scenario, control = inquiry.space, inquiry.scenario, inquiry.control
    offered: list[Overrides] = []

    def add(way: _Way | None) -> None:
        """Add a way out, unless it makes all the changes of an earlier one."""
        if way and not any(earlier.items() <= way.overrides.items() for earlier in offered):
            offered.append(way.overrides)
            whole = replace(way, overrides=(at or {}) | way.overrides)
            eased, hint = space.changed(way.overrides), inquiry.design(way.overrides)
            found["relaxations"].append(_relaxation(eased, whole, objective, hint, control))

    try:
        limits = relaxable.stated(scenario)
        defaults = [limit for limit in limits if limit.key in SWITCHES and not scenario.states(limit.key)]
        # Among candidates, wider ranges take many searches and still prove nothing, so [search] is taken as given.
        restrictions = relaxable.restrictions(space) if verdicts.is_proven_empty(space) else ()
        candidates = [*restrictions, *(limit for limit in limits if limit not in defaults)]
        falls_short = any(space.shortfalls())  # then no budget is to blame, so those are the first to be let off
        members, rest = inquiry.conflict(sorted(candidates, key=lambda d: not (falls_short and d.is_budget)), [])
        if not members:
            members, rest = inquiry.conflict(defaults, rest)
            candidates = [*defaults, *candidates]
        if members:
            members = [*members, *inquiry.data_at_fault(rest)]
        else:
            members, rest = inquiry.conflict(relaxable.burdens(scenario), rest)
            rest = [demand for demand in rest if demand in candidates] if len(members) == 1 else rest
            candidates = [*relaxable.burdens(scenario), *candidates][::-1]
        inquiry.suspects = members
        found["conflict"] = list(dict.fromkeys(member.key for member in reversed(members))) or [scenario.work_key]
        found["reason"] = inquiry.reason(members, rest) + _caveat(space)
        for member in reversed(members):
            add(inquiry.ease(member, {}))
        if not found["relaxations"]:
            add(inquiry.combination(candidates))
        for way in inquiry.other_ways(members):
            add(way)
    except (Stopped, InputError):  # an eased request may be too large to search, and the verdict stands without it
        pass
