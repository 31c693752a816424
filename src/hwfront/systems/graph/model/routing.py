"""A routing is the component graph, and the use that each task can make of each of its nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import networkx as nx

from hwfront.core.design import ACCELERATOR, COMPUTE, DRAM, LAYOUT, PLACEMENT, SRAM, Design, Entry
from hwfront.core.slots import ARRANGEMENTS
from hwfront.inputs.fields import Data
from hwfront.inputs.stream_keys import Stream, Technology
from hwfront.systems.components.kind import Kind
from hwfront.systems.components.table import Options, OptionTable, Site
from hwfront.systems.graph import buying, template
from hwfront.systems.graph.model import bought, network_batches
from hwfront.systems.graph.model.layout import Layout
from hwfront.systems.graph.scenario import GraphScenario
from hwfront.systems.graph.tables.component_tables import splices
from hwfront.systems.graph.template import Variant, Wire
from hwfront.systems.graph.workload import Workload
from hwfront.systems.work import inference, mapping
from hwfront.systems.work.flows import Placement, Task, Visit, merged
from hwfront.systems.work.inference import DramTraffic, NetworkVisit

Uses = Mapping[str, Sequence[int]]
"""This maps some nodes to the indices of the uses that are made of each."""


@dataclass(frozen=True)
class Use:
    """A use is one task's visit to a node. Placements of the task that ask the same of the node share it."""

    task: int
    visit: Visit


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    kind: Kind
    on_host: bool
    """This says whether it is counted once a node of the layout, and not once an accelerator."""
    uses: list[Use]
    sites: list[Site]
    """There is a site for each use or, if there is none, one with no traffic."""
    has_silicon: bool = True
    """This is false beside a bought part, which has its own interfaces."""
    is_own: bool = False
    """This says whether it is one of the scenario's [components]."""

    def table(self, options: Options, site: Site) -> OptionTable:
        table = self.kind.table(options, site)
        table = network_batches.delayed(table, site.visit) if isinstance(site.visit, NetworkVisit) else table
        if self.is_own:  # the practical limits set one built-in slot against another
            table = replace(table, link_slowness=0.0, feed=0.0, tiling=0.0, smallness=0.0)
        return table if self.has_silicon else replace(table, area=0.0, edge=0.0, area_per_rate=0.0, edge_per_rate=0.0)


def _placed(scenario: GraphScenario, workload: Workload, key: str, variant: Variant) -> tuple[Placement, list[Wire]]:
    """Return the placement and the wires of a stream, or of a network that a task runs on the built-in accelerator."""
    w = scenario.networks_on_accelerator.get(key, workload.stream)
    run = scenario.run_on_accelerator(w)
    w = network_batches.with_traffic(w, run, dict(variant.traffic)[key]) if run and variant.traffic else w
    placement, wires = template.placement(w, splices(scenario.components), variant, key)
    if run:
        operations = run.flops * run.value_bytes / w.block
        wait = network_batches.gathering(scenario, workload, run.batch)
        placement = network_batches.running(placement, run, COMPUTE, DRAM, operations, wait)
    return placement, wires


def _with_network(scenario: GraphScenario, workload: Workload, task: Task, variant: Variant) -> Task:
    """Return a task with its network noted. On the built-in accelerator it asks for just what a stream would."""
    key = workload.key_of(task)
    if not (run := scenario.runs.get(key)):
        return task

    def running(placement: Placement) -> Placement:
        engine, memory, operations = placement.place["on"], placement.place["memory"], run.flops
        if scenario.is_built_in(placement):
            visits = _placed(scenario, workload, key, variant)[0].visits
            if not (scenario.networks_on_accelerator[key].link_in or scenario.networks_on_accelerator[key].output):
                visits = {slot: visit for slot, visit in visits.items() if slot not in buying.HOST}
            return replace(placement, visits=merged(placement.handover, visits) if placement.handover else visits)
        if engine == memory:  # a bought part's speed includes the network's own traffic
            placement = network_batches.without_traffic(placement, scenario, key)
        if engine == COMPUTE:  # its operations are 8-bit ones
            visit, operations = placement.visits[engine], run.flops * run.value_bytes
            visit = replace(visit, operations=visit.operations + operations - run.flops)
            placement = replace(placement, visits={**placement.visits, engine: visit})
        return network_batches.running(
            placement, run, engine, memory, operations, network_batches.gathering(scenario, workload, run.batch)
        )

    return replace(task, placements=tuple(map(running, task.placements)))


def _stream_of(scenario: GraphScenario, task: Task) -> Stream:
    """Return the stream that says how a task's data moves."""
    workload = scenario.workloads[task.workload]
    return scenario.networks_on_accelerator.get(workload.key_of(task), workload.stream)


def _technology(scenario: GraphScenario, slot: str, visit: Visit) -> Technology:
    """Compute that is given as TOPS has the matrix units of a bought part, which a network fills only in part."""
    if slot != COMPUTE or not isinstance(visit, NetworkVisit):
        return scenario.technology
    fill = inference.fill(visit.run.network, int(scenario.catalog.constants["network_tile_side"]))
    return scenario.technology.model_copy(update={"compute_share": scenario.technology.compute_share * fill})


class Routing:
    """This routes one variant of a scenario. It keeps no reference to the scenario, and no rate changes it."""

    def __init__(self, scenario: GraphScenario, variant: Variant) -> None:
        self.tasks: list[Task] = []
        self.wires: list[Wire] = list(scenario.wires) if scenario.has_tasks else []
        self.names = [workload.name for workload in scenario.workloads]
        dropped, inside = set(variant.inside), variant.inside
        for index, workload in enumerate(scenario.workloads):
            if workload.tasks:
                self.tasks += [_with_network(scenario, workload, task, variant) for task in workload.tasks]
                continue
            placement, wires = _placed(scenario, workload, workload.key, variant)
            self.tasks.append(Task(index, workload.name, (), (placement,)))
            self.wires += wires
            wired = template.spliced(template.wires(workload.stream), splices(scenario.components))
            dropped |= {slot for wire in wired for slot in wire} - set(placement.visits)
        self.wires += [(name, other) for name, own in scenario.components.items() for other in own.links]
        if inside:
            self.tasks = [
                replace(task, placements=tuple(bought.contracted(each, inside) for each in task.placements))
                for task in self.tasks
            ]
            self.wires = [(a, b) for a, b in (bought.renamed(wire, inside) for wire in self.wires) if a != b]
        visited = [slot for task in self.tasks for placement in task.placements for slot in placement.visits]
        idle = [s for s in scenario.design if s not in dropped and scenario.form.slots[s].role not in ARRANGEMENTS]
        self.nodes = {
            slot: Node(
                slot,
                scenario.form.slots[slot],
                scenario.is_on_host(slot),
                uses=[],
                sites=[],
                has_silicon=not inside or slot == ACCELERATOR,
                is_own=slot in scenario.components,
            )
            for slot in dict.fromkeys([*visited, *idle])
            if slot in scenario.design
        }
        """The nodes are in the order in which data meets them."""
        self.uses_of = [[self._add(index, each) for each in task.placements] for index, task in enumerate(self.tasks)]
        """This has, for each placement of each task, the index of its use of each node."""
        made = (claim for node in self.nodes.values() for use in node.uses for claim in use.visit.claims)
        self.claims = {claim: index for index, claim in enumerate(dict.fromkeys(made))}
        for node in self.nodes.values():
            own = scenario.components.get(node.name)
            visits = [(use.visit, _stream_of(scenario, self.tasks[use.task])) for use in node.uses]
            units = max((use.visit.unit for use in node.uses), default=0) + 1
            node.sites.extend(
                Site(
                    node.name,
                    visit,
                    w,
                    scenario.requirements.jitter,
                    _technology(scenario, node.name, visit),
                    scenario.economics,
                    scenario.catalog.constants,
                    own.duplex if own else True,
                    scenario.limits.most("rack_power"),
                    variant.array_bits,
                    scenario.accelerator_resident,
                    units,
                    variant.own_port_gb_per_s,
                    variant.own_lane_gb_per_s,
                )
                for visit, w in visits or [(Visit(), scenario.workloads[0].stream)]
            )

    def _add(self, task: int, placement: Placement) -> dict[str, int]:
        indices = {}
        for slot, visit in placement.visits.items():
            if node := self.nodes.get(slot):
                if (use := Use(task, visit)) not in node.uses:
                    node.uses.append(use)
                indices[slot] = node.uses.index(use)
        return indices

    @cached_property
    def graph(self) -> nx.Graph[str]:
        """Each node has its `kind`, its `group` and the names of the `flows` that may pass it."""
        graph: nx.Graph[str] = nx.Graph()
        for name, node in self.nodes.items():
            flows = list(dict.fromkeys(flow.name for use in node.uses for flow in use.visit.flows))
            graph.add_node(name, kind=node.kind.name, group="host" if node.on_host else "accelerator", flows=flows)
        graph.add_edges_from((a, b) for a, b in self.wires if a in graph and b in graph)
        return graph

    def name_of(self, task: int) -> str:
        """Return a task's name after its workload's. A stream's one task has the workload's name alone."""
        own = self.tasks[task]
        return ".".join(dict.fromkeys([self.names[own.workload], own.name]))

    def places_in(self, design: Design) -> list[int]:
        """Return, for each task, the index of the placement that a design gives it."""
        placed, found = design.get(PLACEMENT, {}), []
        for task in self.tasks:
            own = placed.get(self.names[task.workload], {})
            sources = {name: own.get(name, {}).get("memory", home) for name, home in task.placements[0].sources.items()}
            found.append(
                [(each.place, each.sources) for each in task.placements].index((own.get(task.name, {}), sources))
            )
        return found

    def placement(self, places: Sequence[int]) -> Data:
        """Return indices of placements as a design writes them."""
        found: Data = {}
        for task, index in zip(self.tasks, places, strict=True):
            if place := task.placements[index].place:
                found.setdefault(self.names[task.workload], {})[task.name] = dict(place)
        return found

    def uses(self, chosen: Sequence[Sequence[int]]) -> Uses:
        """Return the uses that are made whichever of its `chosen` placements each task takes."""
        found: dict[str, list[int]] = {slot: [] for slot in self.nodes}
        for of_task, places in zip(self.uses_of, chosen, strict=True):
            for slot, use in of_task[places[0]].items():
                if all(of_task[place].get(slot) == use for place in places[1:]):
                    found[slot].append(use)
        return found


def variant_of(scenario: GraphScenario, layout: Layout, compute: Entry, sram: Entry, part: str = "") -> Variant:
    """Return a design's variant, given its accelerator's `part`. With no DRAM, an array reads the stream directly."""
    reach = layout.reach if any(workload.stream.peer_out for workload in scenario.workloads) else "domains"
    if device := buying.bought(scenario, {ACCELERATOR: {"part": part}}):
        return replace(buying.variant(scenario, device), reach=reach)
    in_sram = template.holds_resident([each.stream for each in scenario.workloads], sram.get("mb", 0) * 1e6)
    variant = Variant(reach, array_bits=compute["bits"] if scenario.is_array else None, in_sram=in_sram)
    refetched = tuple(
        (w.key, DramTraffic(*mapping.refetched(w.stream, sram["mb"] * 1e6, compute["bits"] / 8)))
        for w in scenario.workloads
        if scenario.is_array and not w.tasks
        if DRAM in template.slots_of(w.stream) and not inference.run_of(w.stream)
    )
    traffic = network_batches.traffic(scenario, sram.get("mb", 0) * 1e6)
    return replace(variant, traffic=traffic, refetched=refetched)


def variant_in(scenario: GraphScenario, design: Design) -> Variant:
    compute, sram, accelerator = (design.get(slot, {}) for slot in (COMPUTE, SRAM, ACCELERATOR))
    return variant_of(scenario, Layout(**design[LAYOUT]), compute, sram, accelerator.get("part", ""))
