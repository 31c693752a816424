"""This module defines a constraint, and those that every kind of system has.

A problem has one list of them. An evaluation's violations, the margins, the search, conflicts and `formulate` all read
that list, and nothing else decides whether a design passes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, Protocol

import numpy as np

from hwfront.core.arrays import TOLERANCE, Column, Mask
from hwfront.core.choices import PART_FIELDS, Rule
from hwfront.core.design import Design, Entry
from hwfront.core.findings import Violation
from hwfront.core.metrics import Figure, MetricSpec
from hwfront.core.rules import rule_in_words
from hwfront.core.scenario import Scenario
from hwfront.inputs.parts import AVAILABILITY, Part, is_on_package
from hwfront.inputs.units import Dimension, counted, show


class Judged(Protocol):
    """This is a design and its figures, as a message may read them."""

    @property
    def design(self) -> Design: ...

    def __getitem__(self, figure: str) -> float: ...

    def crowd(self, slot: str) -> str: ...


@dataclass(frozen=True, eq=False)
class Wish:
    """This is the user's request behind a constraint, which a way out of a conflict may ease or drop."""

    text: str
    """This describes the request as a noun phrase."""
    key: str = ""
    """This is where it is stated, if not at the constraint's key."""
    lifted: object = None
    """This is the value of the key that drops it. None removes the key."""


@dataclass(frozen=True, eq=False)
class Constraint:
    """A constraint requires metric ≤ bound, or metric ≥ bound."""

    key: str
    """This is the key of the user's scenario that it comes from."""
    metric: str
    bound: float | str
    """This is a number, or the name of another figure."""
    message: str | Callable[[Judged, str, str], str]
    """This says what is wrong, given the value and the bound in words. A string has a place for each."""
    dimension: Dimension = "plain"
    sense: Literal["at most", "at least"] = "at most"
    slot: str | None = None
    """If set, the metric and the bound are that slot's own figures. It does not bind a design without the slot."""
    label: str = ""
    """This labels its margin. A constraint without a label has no margin worth showing."""
    is_graded: bool = True
    """This is false if a design just suits or does not, so that its margin is shown only when it is broken."""
    search_only: bool = False
    """A practical limit binds a search, and an evaluation only notes it."""
    wish: Wish | None = None
    spec: MetricSpec | None = None
    """This describes the metric, if it is one that results report."""
    searched: tuple[str, float] | None = None
    """This is an equivalent upper bound on a monotone metric, which a solver can use where it cannot use the first."""
    workload: str | None = None
    """This is the workload whose figure it bounds, where a system has several."""
    rule: Rule | None = None
    """This is the user's rule that it stands for, if any. Its metric is then 1 for a design that breaks it."""

    @property
    def figure(self) -> Figure:
        return Figure(self.metric.removesuffix(f" of {self.workload}"), self.slot, self.workload)

    @property
    def is_limit(self) -> bool:
        """This says whether it is a bound on a metric in [limits]."""
        return self.spec is not None and self.key.startswith("limits.")

    def is_broken(self, value: Column, bound: Column) -> Mask:
        """Return whether a value passes its bound. A figure that is not known breaks nothing."""
        asked, allowed = (value, bound) if self.sense == "at most" else (bound, value)
        return np.asarray(asked > allowed * (1 + TOLERANCE))

    def show(self, value: float, digits: int = 3) -> str:
        return self.spec.show(value, digits) if self.spec else show(value, self.dimension, digits)

    def violation(self, judged: Judged, value: float, bound: float) -> Violation:
        words = apart(value, bound, self.show)
        return Violation(
            self.key, self.message.format(*words) if isinstance(self.message, str) else self.message(judged, *words)
        )


def apart(value: float, bound: float, shown: Callable[[float, int], str]) -> tuple[str, str]:
    """Return two figures with enough digits to tell them apart."""
    digits = next((d for d in range(3, 11) if shown(value, d) != shown(bound, d)), 11)
    return shown(value, digits), shown(bound, digits)


OF_AN_ENTRY: dict[str, Callable[[Entry, Part | None], float]] = {
    "availability": lambda _, part: AVAILABILITY.index(part.availability) if part else 0,
    "on_package": lambda _, part: is_on_package(part),
    "dies": lambda entry, _: entry.get("dies", 1),
}
"""A slot's entry and its part settle these figures alone. Constraints on them narrow the slot's domain."""


def ceiling_on(scenario: Scenario, slot: str, most: float, cause: str) -> Constraint:
    """Require load ≤ the ceiling."""
    wish, message = Wish(f"a utilisation ceiling of {show(most, 'share')}", lifted=1.0), cause + "; the ceiling is {}"
    spec = scenario.form.metrics["utilisation"]
    return Constraint("requirements.ceiling", "load", most, message, "share", slot=slot, wish=wish, spec=spec)


def budget(key: str, metric: str, spec: MetricSpec, most: float, label: str, text: str) -> Constraint:
    """Require time ≤ its budget."""

    def message(_: Judged, value: str, bound: str) -> str:
        return f"{label} is {value}; the budget is {bound}"

    return Constraint(key, metric, most, message, spec.dimension, label=label, wish=Wish(text), spec=spec)


def metric_limits(scenario: Scenario) -> Iterator[Constraint]:
    """Yield each end of each bound in [limits]. A domain that a rack's limit would split counts whole against it."""
    for name, span in scenario.limits.bounds.items():
        spec, key, ends = scenario.form.metrics[name], f"limits.{name}", span.to_dict()
        for end, bound in sorted(ends.items()):
            sense: Literal["at most", "at least"] = "at most" if end == "max" else "at least"
            amount = counted(bound, name[:-1]) if name in ("accelerators", "racks") else ""
            text = f"{sense} {amount}" if amount else f"{spec.label} of {sense} {spec.show(bound, 4)}"
            yield Constraint(
                key,
                "whole_rack_power" if name == "rack_power" else name,
                bound,
                f"{spec.label} is {{}}; the {'limit' if end == 'max' else 'minimum'} is {{}}",
                spec.dimension,
                sense,
                label=key,
                wish=Wish(text, f"{key}.{end}" if len(ends) == 2 else ""),
                spec=spec,
                searched=("domain_power", bound) if (name, end) == ("rack_power", "max") else None,
            )


def parts_on_offer(scenario: Scenario) -> Iterator[Constraint]:
    """Require each part to be as available as the limits ask, and allow a link within the package only if they do."""
    switches, wish = scenario.limits.switches, None
    allowed, slots = switches.availability, [slot for slot, parts in scenario.parts.items() if parts]
    if allowed == "shipping":
        wish = Wish("shipping parts only", lifted="announced")
    elif allowed == "announced" and scenario.states("limits.availability"):
        wish = Wish("no proposed parts", lifted="proposed")

    def too_early(slot: str, a: Judged, rank: str, _: str) -> str:
        name = next(a.design[slot][field] for field in PART_FIELDS if field in a.design[slot])
        return f"{name} is {AVAILABILITY[int(rank)]}, not {allowed}"

    for slot in slots:
        most = AVAILABILITY.index(allowed)
        yield Constraint("limits.availability", "availability", most, partial(too_early, slot), slot=slot, wish=wish)
    wish = Wish("no link within the package", lifted=True) if scenario.states("limits.on_package") else None
    for slot in (slot for slot in slots if scenario.form.slots[slot].role == "host link" and not switches.on_package):
        message = f"{slot} is within the package"
        yield Constraint("limits.on_package", "on_package", 0, message, slot=slot, search_only=True, wish=wish)


def own_rules(scenario: Scenario) -> Iterator[Constraint]:
    for name, rule in scenario.rules.items():
        words = rule_in_words(rule)
        message = "a rule is broken: " + words.replace("{", "{{").replace("}", "}}")
        yield Constraint(f"rules.{name}", "rule", 0, message, wish=Wish(f"the rule {name} ({words})"), rule=rule)


SHARED = (metric_limits, parts_on_offer, own_rules)


LONGEST_BUDGET = 1e9
"""A budget of this many seconds stands for none."""
