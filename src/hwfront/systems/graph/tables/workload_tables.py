"""This module reads [components], [workloads] and [modes], and finds which built-in slots they need."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

import networkx as nx

from hwfront.core.design import COMPUTE, LEVELS, PLACEMENT
from hwfront.core.scenario import Mode
from hwfront.inputs import fields, layers, units
from hwfront.inputs.catalog import Catalog
from hwfront.inputs.errors import Mistake
from hwfront.inputs.fields import ITEMS, Data, InputTable, items_in
from hwfront.inputs.order import in_order
from hwfront.inputs.stream_keys import ReadApart, Requirements, Stream
from hwfront.systems.components.kind import FULL
from hwfront.systems.graph import template
from hwfront.systems.graph.nesting import Nesting
from hwfront.systems.graph.routes import Wiring
from hwfront.systems.graph.tables import hosts, network_keys
from hwfront.systems.graph.tables.assembly_tables import read_nesting
from hwfront.systems.graph.tables.component_tables import OwnComponent, read_components, splices
from hwfront.systems.graph.tables.task_tables import PRIORITY, read_placement, read_tasks
from hwfront.systems.graph.template import Wire
from hwfront.systems.graph.workload import Workload
from hwfront.systems.log_keys import Superseded
from hwfront.systems.modes import read_modes
from hwfront.systems.work.flows import Task

MOST = {"components": 64, "workloads": 32, "modes": 16, "tasks": 256}
OWN_BUDGETS = ("latency", "deadline", "percentile", "arrival_cv", "peak_to_average")
"""Each workload may state these requirements for itself."""
ITEM = {"rate": 1, "block": 1, "source": "on-card", "sink": "none", "dram_read": 0, "host_time_per_block": 0}
"""To the components, an item of a workload of tasks is a block of such a stream."""


class Tasks(InputTable):
    rate: Annotated[float, ITEMS, "The items that arrive each second."]
    tasks: Annotated[Any, ReadApart(("object",)), "The tasks that each item passes through, by name."]


class Schedule(InputTable):
    """Any entry of [workloads] may have these keys."""

    period: Annotated[
        float | None, fields.Number("seconds", 1e-12, 1e6), "The time between items, for clockwork in place of a rate."
    ] = None
    release_jitter: Annotated[float, fields.DELAY, "The most by which an item may arrive after its time."] = 0.0
    priority: Annotated[
        int | None, PRIORITY, "The priority of its tasks. Higher runs first, and by default the shortest budget does."
    ] = None


@dataclass(frozen=True, eq=False)
class GraphParts:
    components: dict[str, OwnComponent]
    workloads: tuple[Workload, ...]
    modes: tuple[Mode, ...]
    wires: tuple[Wire, ...]
    """These join the slots that tasks may use."""
    slots: list[str]
    """These are the built-in slots in use."""
    nesting: Nesting = field(default_factory=Nesting)

    @property
    def has_a_chip(self) -> bool:
        """This is false where there are assemblies, networks or bought engines, and nothing else needs a die."""
        own = self.components.values()
        has_area = any(part.figure("area") for each in own for part in each.options.values())
        return bool(self.slots) or has_area or not (self.nesting or any(each.is_off_chip for each in own))

    @property
    def separate(self) -> list[str]:
        """These are the engines whose units each run their own tasks."""
        return [name for name, own in self.components.items() if own.kind.is_separate]


def in_bytes(table: Data, key: str, problems: list[Mistake]) -> Data:
    """Return a stream's table, with a rate in items a second turned into bytes: rate = items × block."""
    with contextlib.suppress(ValueError):  # any other rate, and a bad block, are judged with the rest of the table
        if items := items_in(table.get("rate")):
            if "block" not in table:
                fix = f"is in items a second, so {key}.block must give an item's size"
                problems.append(Mistake(f"{key}.rate", fix, table["rate"]))
            return table | {"rate": items * units.parse(table.get("block", 1e6), "bytes")}
    return table


def one_pace(stated: Data, superseded: Superseded) -> Data:
    """Return a scenario without a `rate` or a `period` that a later layer's other one replaces. Clockwork stays so."""
    listed = stated.get("workloads")
    for name, table in listed.items() if isinstance(listed, dict) else ():
        if isinstance(table, dict) and {"rate", "period"} <= table.keys():
            rate, period = (f"workloads.{name}.{each}" for each in ("rate", "period"))
            if superseded(period, rate):
                stated = layers.merge(stated, {"workloads": {name: {"period": None, "arrival_cv": 0}}})
            elif superseded(rate, period):
                stated = layers.merge(stated, {"workloads": {name: {"rate": None}}})
    return stated


def _scheduled(table: Data, key: str, problems: list[Mistake]) -> tuple[Data, Schedule]:
    """Return a workload's table with a rate in place of a period, and its keys of `Schedule` apart."""
    own = fields.read_table(Schedule, {k: v for k, v in table.items() if k in Schedule.model_fields}, key, problems)
    rest = {name: value for name, value in table.items() if name not in Schedule.model_fields}
    if "period" not in table:
        return rest, own
    for name in ("rate", "arrival_cv"):
        if table.get(name, 0) != 0:
            problems.append(Mistake(f"{key}.{name}", "a `period` gives the arrivals already; remove one", table[name]))
    return rest | {"rate": f"{1 / (own.period or 1)!r} /s", "arrival_cv": 0}, own


def _network(wires: list[Wire], components: Mapping[str, OwnComponent]) -> Wiring:
    graph: nx.Graph[str] = nx.Graph(template.spliced(wires, splices(components)))
    graph.add_nodes_from(components)
    graph.add_edges_from((name, other) for name, own in components.items() for other in own.links)
    kinds = template.BUILT_IN | {name: own.kind for name, own in components.items()}
    roles = {node: kinds[node].role if node in kinds else "link" for node in graph}
    stores = [n for n in graph if roles[n] in ("memory", "host memory") or (n in kinds and kinds[n].has_memory)]
    return Wiring(graph, roles, COMPUTE, stores)


def _read_stream(table: Data, key: str, is_alone: bool, problems: list[Mistake]) -> Stream:
    for name in (
        name for name in ("trace", *(["spell_multiple", "spell_duration"] if not is_alone else [])) if name in table
    ):
        problems.append(
            Mistake(f"{key}.{name}", "applies to a system with one stream; write it as [workload]", table[name])
        )
    if (
        not table.keys() - {"rate"}
        and isinstance(rate := table.get("rate"), str)
        and "B" not in rate
        and "b" not in rate
    ):
        problems.append(Mistake(f"{key}.tasks", "is missing; a rate in items a second needs tasks, or a block"))
        return Stream.model_validate(ITEM)
    return fields.read_table(network_keys.stream_table(table), in_bytes(table, key, problems), key, problems)


def _check_sizes(counts: Mapping[str, int], problems: list[Mistake]) -> bool:
    over = [name for name, count in counts.items() if count > MOST[name]]
    for name in over:
        message = f"there are {counts[name]:,} {name}, and a system may have {MOST[name]}; merge some"
        problems.append(Mistake(name.replace("tasks", "workloads"), message))
    return not over


def _without_tasks(stated: Data, components: Mapping[str, OwnComponent]) -> Iterator[Mistake]:
    keys = [
        *(["assemblies"] if "assemblies" in stated else []),
        *(f"components.{n}" for n, own in components.items() if own.is_off_chip),
    ]
    yield from (Mistake(key, "needs a workload of tasks, such as [workloads.NAME] with `tasks`") for key in keys[:1])


def of_one_stream(stated: Data, w: Stream, catalog: Catalog, problems: list[Mistake]) -> GraphParts:
    """Read the graph of a scenario with [workload]."""
    if "modes" in stated:
        problems.append(Mistake("modes", "needs [workloads.NAME] in place of [workload]"))
    components = read_components(stated.get("components", {}), template.wires(w), w, catalog, problems)
    problems += _without_tasks(stated, components)
    _check_sizes({"components": len(components)}, problems)
    return GraphParts(components, (), read_modes({}, ["workload"], problems), (), list(template.slots_of(w)))


def of_workloads(
    stated: Data, needs: Requirements, scale: float, is_unified: bool, catalog: Catalog, problems: list[Mistake]
) -> GraphParts:
    """Read the graph of a scenario with [workloads]. A built-in slot is in use if it is linked or may be passed.

    `is_unified` says whether the platform's host shares the accelerator's DRAM.
    """
    listed = fields.table(stated["workloads"], "workloads", problems)
    tables = in_order({n: fields.table(t, f"workloads.{n}", problems) for n, t in listed.items()}, problems)
    schedules = {}
    for name in tables:
        tables[name], schedules[name] = _scheduled(tables[name], f"workloads.{name}", problems)
    work = {name: {k: v for k, v in table.items() if k not in OWN_BUDGETS} for name, table in tables.items()}
    item, is_alone = Stream.model_validate(ITEM), len(tables) == 1 and "modes" not in stated
    streams = {n: _read_stream(t, f"workloads.{n}", is_alone, problems) for n, t in work.items() if "tasks" not in t}
    for name, w in streams.items():
        if reason := template.clash(next(iter(streams.values())), w):
            problems.append(
                Mistake(f"workloads.{name}", f"cannot share the built-in graph with {next(iter(streams))}: {reason}")
            )
    wires = template.every_wire(list(streams.values()), len(streams) < len(tables))
    components = read_components(
        stated.get("components", {}), wires, next(iter(streams.values()), item), catalog, problems
    )
    nesting = read_nesting(stated, components, problems)
    problems += _without_tasks(stated, components) if len(streams) == len(tables) else ()
    network, modes = _network(wires, components), read_modes(stated, list(tables), problems, has_limits=True)
    steps = sum(len(t["tasks"]) for t in tables.values() if isinstance(t.get("tasks"), dict))
    counts = {"components": len(components), "workloads": len(tables), "modes": len(modes), "tasks": steps}
    if not tables:
        problems.append(Mistake("workloads", "needs a workload, such as [workloads.video]"))
    workloads = []
    for index, (name, table) in enumerate(tables.items() if _check_sizes(counts, problems) else ()):
        key, kinds = f"workloads.{name}", fields.kinds(Requirements)
        if "." in name:
            problems.append(Mistake(key, "a workload's name cannot hold a dot"))
        own = {k: fields.read_value(kinds[k], table[k], f"{key}.{k}", problems) for k in OWN_BUDGETS if k in table}
        budgets = (
            needs.model_copy(update=own),
            f"{key if 'latency' in own or needs.latency is None else 'requirements'}.latency",
        )
        stream, every = item, tuple[Task, ...]()
        if name in streams:
            stream, rate = streams[name], dict(streams[name]).get("rate", 1.0) * scale
        else:
            rate = dict(fields.read_table(Tasks, work[name], key, problems)).get("rate", 1.0) * scale
            every = read_tasks(table["tasks"], index, network, components, f"{key}.tasks", problems)
        stream, schedule = stream.model_copy(update={"rate": rate}), schedules[name]
        workloads.append(Workload(name, key, rate, stream, *budgets, every, schedule.release_jitter, schedule.priority))
    tasks = [task for w in workloads for task in w.tasks]
    host = hosts.of_tasks(tasks, list(streams.values()), components, is_unified)
    workloads = [replace(w, stream=host.item(w.stream)) if w.tasks else w for w in workloads]
    used = {*host.slots, *(slot for task in tasks for each in task.placements for slot in each.visits)}
    used |= {slot for own in components.values() for slot in (*own.links, *(own.between or ()))}
    used |= {slot for w in streams.values() for slot in template.slots_of(w)}
    slots = [slot for slot in template.BUILT_IN if slot in used]
    return GraphParts(components, tuple(workloads), modes, (*network.graph.edges, *host.wires), slots, nesting)


def levels_of(document: object, system: GraphParts, problems: list[Mistake]) -> Data:
    """Read `design.levels`, and complete it. By default every engine runs at the full level."""
    key, modes = f"design.{LEVELS}", [mode.name for mode in system.modes]
    words = {name: fields.Word((FULL, *own.kind.levels)) for name, own in system.components.items() if own.kind.levels}
    stated, found = fields.known_keys(fields.table(document, key, problems), modes, key, problems), {}
    for mode, where in ((mode, f"{key}.{mode}") for mode in modes):
        own = fields.known_keys(fields.table(stated.get(mode, {}), where, problems), list(words), where, problems)
        found[mode] = {
            e: fields.read_value(word, own.get(e, FULL), f"{where}.{e}", problems) for e, word in words.items()
        }
    return found


def placement_of(document: object, system: GraphParts, superseded: Superseded, problems: list[Mistake]) -> Data:
    """Read `design.placement`, and complete it except for the units."""
    key, of = f"design.{PLACEMENT}", {w.name: w.tasks for w in system.workloads if w.tasks}
    stated = fields.known_keys(fields.table(document, key, problems), list(of), key, problems)
    found = {
        name: read_placement(stated.get(name, {}), tasks, system.separate, f"{key}.{name}", superseded, problems)
        for name, tasks in of.items()
    }
    return {name: places for name, places in found.items() if places}
