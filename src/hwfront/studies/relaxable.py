"""The things that a request asks for, each of which can be dropped or eased: constraints, and limits on choice."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from hwfront.inputs.sections import Requirements
from hwfront.model import wording
from hwfront.model.constraints import Constraint
from hwfront.model.evaluation import problem_of
from hwfront.scenario.base import Scenario
from hwfront.scenario.keys import NumericKey, numeric_key
from hwfront.scenario.template import LAYOUT
from hwfront.solve.space import Space
from hwfront.studies import widening

Overrides = dict[str, Any]
CEILING = "requirements.ceiling"


@dataclass(frozen=True, eq=False)
class Relaxable:
    key: str
    text: str
    """As a noun phrase."""
    dropped: Overrides
    """For an entry of `search.keep` this is empty: `without` works out the list."""
    number: NumericKey | None = None
    eases_upward: bool = True
    constraint: Constraint | None = None
    """If it bounds a metric that results report."""
    kept: str = ""
    may_narrow: bool = False
    """Whether dropping it also takes designs away, as freeing a kept slot does where that brings practical limits."""

    @property
    def is_data(self) -> bool:
        """Whether it is an amount of data that some memory must hold."""
        return self.key.rpartition(".")[2] in _DATA

    @property
    def is_budget(self) -> bool:
        return bool(self.constraint and not self.constraint.is_limit and self.constraint.metric != "load")


def without(scenario: Scenario, demands: Iterable[Relaxable]) -> Overrides:
    demands = list(demands)
    overrides = {key: value for demand in demands for key, value in demand.dropped.items()}
    if freed := {demand.kept for demand in demands if demand.kept}:
        overrides["search.keep"] = [item for item in scenario.keep if item not in freed]
    return overrides


def _searched(space: Space, slot: str, name: str) -> Relaxable:
    key, text = f"search.{slot}.{name}", f"{slot}.{name} held to {wording.choice(widening.searched(space, slot, name))}"
    return Relaxable(key, text, {key: widening.lifted(space, slot, name)})


def restrictions(space: Space) -> Iterator[Relaxable]:
    """Yield each thing that [search] keeps or narrows."""
    scenario = space.scenario
    for item in scenario.keep:
        slot, _, name = item.partition(".")
        values = scenario.design.get(slot, {})
        given = values.get(name) if name else scenario.describe(slot, values) if values else None
        kept = Relaxable("search.keep", f"{item} kept as given" + (f" ({given})" if given else ""), {}, kept=item)
        yield replace(kept, may_narrow=widening.brings_limits(space, space.changed(without(scenario, [kept]))))
    for slot, chosen in scenario.search.items():
        yield from (_searched(space, slot, name) for name in chosen if slot in scenario.design or slot == "prefill")


def default_counts(space: Space) -> list[Relaxable]:
    """Return the counts that only a default holds down: those of the user's own components, and of a lone chip."""
    scenario = space.scenario
    counts = [(slot, "count") for slot in scenario.components if "count" in scenario.design[slot]]
    counts += [(LAYOUT, "nodes")] if scenario.is_kept(LAYOUT, "nodes") else []
    return [
        _searched(space, slot, name)
        for slot, name in counts
        if name not in scenario.search.get(slot, {}) and {slot, f"{slot}.{name}"}.isdisjoint(scenario.keep)
    ]


def _of_constraints(scenario: Scenario) -> list[Relaxable]:
    """One for each wish: rules, limits, the ceiling, the confidence, and last the budgets."""
    found = {}
    for c in problem_of(scenario).constraints:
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
    """Empty for a workload that has none."""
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
_BURDENS = {
    "technology.host_base_w": ("a host that draws {} at rest", 0),
    "design.sram.mb": ("{} MB of SRAM", 0.001),
    "workload.host_resident": ("{} resident on each host", 0),
    "workload.sharded": ("{} sharded over the accelerators", 0),
    "workload.resident": ("{} resident on each accelerator", 0),
    "workload.peer_group": ("peer groups of {}", 1),
    "workload.rate": ("a rate of {}", 1),
    "workload.sequence": ("sequences of {} tokens", 1),
    "workload.reply": ("replies of {} tokens", 1),
    "workload.prompt": ("prompts of {} tokens", 1),
    "workload.requests_per_s": ("{} requests a second", 1e-6),
    "workload.users": ("{} users", 1),
}


def burdens(scenario: Scenario) -> list[Relaxable]:
    """The sizes of the work itself, for when it is impossible with no limit at all. Dropping one makes it tiny."""
    result = []
    listed = vars(scenario).get("listed", ())
    own = {f"{w.key}.rate": (f"{w.name} at {{}}", 1e-6 if w.tasks else 1) for w in listed}
    for w in listed:
        # A task keeps one byte, since its `memory` would be refused if it had no data at all.
        own |= {f"{w.key}.tasks.{t.name}.resident": (f"{{}} resident for {t.name}", 1) for t in w.tasks}
        own |= {f"{w.key}.{name}": (f"{_BURDENS[f'workload.{name}'][0]} for {w.name}", 0) for name in _DATA}
    for key, (text, least) in (_BURDENS | dict(sorted(own.items(), key=lambda item: item[0].endswith("rate")))).items():
        is_idle = key in ("workload.users", "workload.requests_per_s") and key != scenario.load_key
        least = max(least, vars(scenario.workload).get("prefix", 0) * (key == "workload.prompt"))
        if key not in scenario.unused and scenario.states(key) and not is_idle:
            found = numeric_key(scenario, key, "key")
            number = NumericKey(key, found.kind, found.value)
            if number.value and number.value > least:
                value = number.value * (vars(scenario)["scale"] if key in own and key.endswith(".rate") else 1)
                result.append(Relaxable(key, text.replace("{}", number.show(value, 4)), {key: least}, number, False))
    return result
