"""The kind of search space that each kind of scenario has."""

from collections.abc import Iterable

from hwfront.inputs import streaming
from hwfront.inputs.llm.scenario import FleetScenario
from hwfront.inputs.scenario import Scenario
from hwfront.search.fleet.space import FleetSpace
from hwfront.search.space import Space
from hwfront.search.stream.space import StreamSpace


def space_of(scenario: Scenario, metrics: Iterable[str] = ()) -> Space:
    """`metrics` are those that the search will minimise. A part that lacks a figure for one is left out."""
    if isinstance(scenario, FleetScenario):
        return FleetSpace(scenario, metrics)
    return StreamSpace(streaming.only(scenario, "a search"))
