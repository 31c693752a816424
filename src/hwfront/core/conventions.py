"""A convention is a rule that ordinary products keep, and that a design may break. They are data in the catalogue."""

from dataclasses import dataclass
from functools import cache

from hwfront.core import choices, rules
from hwfront.core.design import Design
from hwfront.core.scenario import Scenario
from hwfront.core.slots import Sockets
from hwfront.inputs import files
from hwfront.inputs.errors import Mistake
from hwfront.inputs.fields import Data


@dataclass(frozen=True, eq=False)
class Convention:
    key: str
    """This is its key as a rule of a scenario, and `table` is its value there."""
    table: Data
    rule: choices.Rule


@cache
def _shipped() -> Data:
    return files.read(files.shipped("catalog/conventions")["rules"])


def of(scenario: Scenario) -> list[Convention]:
    """Return the conventions that speak of a scenario's slots and fields, with the weightiest first."""
    found, sockets = [], Sockets(scenario.form.slots, scenario.parts)
    for name, table in _shipped().items():
        problems = list[Mistake]()
        rule = choices.read_rules({name: table}, sockets, problems)[name]
        if not problems:
            found.append(Convention(f"rules.conventional-{name}", table, rule))
    return found


def broken(scenario: Scenario, among: list[Convention], design: Design) -> list[Convention]:
    return [each for each in among if rules.broken(scenario, each.rule, design)]


def in_words(among: list[Convention]) -> list[str]:
    return list(dict.fromkeys(each.rule.description for each in among))
