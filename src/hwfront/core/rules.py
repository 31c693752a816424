"""This module turns a scenario's rules across slots into sets of conditions that may not all hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hwfront.core.choices import Choice, Choices, Rule, Span
from hwfront.core.design import Design
from hwfront.core.scenario import Scenario
from hwfront.inputs.errors import listing


@dataclass(frozen=True, eq=False)
class Condition:
    slot: str
    choices: dict[str, Choice]
    negated: bool = False

    def holds(self, scenario: Scenario, values: Mapping[str, Any]) -> bool:
        """Return whether it holds for one entry of its slot. An absent slot, given as {}, matches nothing."""
        found = [(scenario.field_of(self.slot, values, name), choice) for name, choice in self.choices.items()]
        return all(value is not None and value in choice for value, choice in found) != self.negated


def forbidden(rule: Rule) -> list[list[Condition]]:
    """Return lists of conditions. A design breaks the rule if all those of any one list hold."""
    when = [Condition(*item) for item in rule.when.items()]
    result = [[*when, Condition(slot, choices, negated=True)] for slot, choices in rule.require.items()]
    if rule.exclude:
        result.append([*when, *(Condition(*item) for item in rule.exclude.items())])
    return result


def broken(scenario: Scenario, rule: Rule, design: Design) -> bool:
    return any(all(c.holds(scenario, design.get(c.slot, {})) for c in group) for group in forbidden(rule))


def choice_in_words(chosen: Choice) -> str:
    if isinstance(chosen, Span):
        ends = {"at least": chosen.min, "at most": chosen.max}
        return " and ".join(f"{word} {value:g}" for word, value in ends.items() if value is not None)
    words = [f"{value:g}" if isinstance(value, float) else str(value) for value in chosen]
    return listing(words, "or") if len(words) <= 4 else f"{words[0]}, {words[1]} or {len(words) - 2} others"


def rule_in_words(stated: Rule) -> str:
    def conditions(choices: Choices) -> str:
        return listing(
            f"{slot}.{name} is {choice_in_words(c)}" for slot, chosen in choices.items() for name, c in chosen.items()
        )

    parts = [conditions(stated.require)] if stated.require else []
    parts += [f"never {conditions(stated.exclude)}"] if stated.exclude else []
    return stated.description or (f"where {conditions(stated.when)}, " if stated.when else "") + ", and ".join(parts)
