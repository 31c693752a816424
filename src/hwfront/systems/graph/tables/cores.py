"""This module gives a task a placement on each unit of an engine whose units are separate."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from hwfront.core.choices import Choice, Choices, Span
from hwfront.inputs.fields import Data
from hwfront.systems.graph.workload import Workload
from hwfront.systems.work.flows import Placement, Task

UNIT = "unit"


def _most(chosen: Choice | None, usual: float) -> float:
    if isinstance(chosen, Span):
        return max(usual, chosen.min or 0) if chosen.max is None else chosen.max
    return max(chosen) if chosen else usual


def named(engine: str, placed: Data) -> int:
    """Return the fewest units of an engine that include each that a placement names, and at least one."""
    places = (place for tasks in placed.values() for place in tasks.values() if place["on"] == engine)
    return int(max((place.get(UNIT, 0) for place in places), default=0)) + 1


def counts(
    engines: Sequence[str], workloads: Sequence[Workload], design: Data, search: Choices, placed: Data, usual: float
) -> dict[str, int]:
    """Return how many units of each engine can have a task: no more than a design may have, or than it has tasks."""
    found = {}
    for engine in engines:
        tasks = sum(any(engine in each.visits for each in t.placements) for w in workloads for t in w.tasks)
        most = max(design[engine]["count"], _most(search.get(engine, {}).get("count"), usual))
        found[engine] = max(int(min(tasks, most)), named(engine, placed))
    return found


def _on_each_unit(placement: Placement, units: Mapping[str, int]) -> Iterator[Placement]:
    if (engine := placement.place.get("on", "")) not in units:
        yield placement
        return
    for unit in range(units[engine]):
        visits = {**placement.visits, engine: replace(placement.visits[engine], unit=unit)}
        yield replace(placement, place={**placement.place, UNIT: unit}, visits=visits)


def on_units(workload: Workload, units: Mapping[str, int]) -> Workload:
    """Return a workload whose tasks may run on each of so many units of some engines."""
    tasks = (
        replace(
            task, placements=tuple(each for placement in task.placements for each in _on_each_unit(placement, units))
        )
        for task in workload.tasks
    )
    return replace(workload, tasks=tuple(tasks))


def dealt(placed: Data, design: Data, units: Mapping[str, int]) -> Data:
    """Complete a design's placement. Workloads that name no unit are dealt to an engine's units in turn."""
    turns: dict[str, dict[str, int]] = defaultdict(dict)

    def complete(workload: str, place: Data) -> Data:
        if (engine := place["on"]) not in units or UNIT in place:
            return place
        turn = turns[engine].setdefault(workload, len(turns[engine]))
        return place | {UNIT: turn % max(min(design[engine]["count"], units[engine]), 1)}

    return {w: {task: complete(w, place) for task, place in tasks.items()} for w, tasks in placed.items()}


def in_order(tasks: Sequence[Task], given: Sequence[int], is_kept: Sequence[bool]) -> list[list[int]]:
    """Return the placements that a search needs of each task, which always include the `given` one.

    Like units can be numbered in the order in which tasks first use them, after those of the tasks that are kept. So
    the nth task that may run on an engine needs only the first n of its other units. Data that only passes through
    an engine takes the port of unit 0, which is then unlike the rest.
    """
    passed = (
        slot for task in tasks for each in task.placements for slot in each.visits if slot != each.place.get("on")
    )
    reach: dict[str | None, int] = defaultdict(int, dict.fromkeys(passed, 1))
    for task, at in ((task, at) for task, at, kept in zip(tasks, given, is_kept, strict=True) if kept):
        place = task.placements[at].place
        reach[place.get("on")] = max(reach[place.get("on")], place.get(UNIT, 0) + 1)
    found = []
    for task, at, kept in zip(tasks, given, is_kept, strict=True):
        places = [] if kept else [each.place for each in task.placements]
        found.append(
            sorted({at, *(i for i, place in enumerate(places) if place.get(UNIT, 0) <= reach[place.get("on")])})
        )
        for engine in {place.get("on") for place in places}:
            reach[engine] += 1
    return found
