"""This module finds the keys of a graph's scenario that have no effect, or that look like a slip."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hwfront.core.design import ACCELERATOR, DRAM
from hwfront.core.slips import Unused, unused_of_bursts, unused_of_chip
from hwfront.inputs import layers
from hwfront.inputs.errors import Mistake, listing
from hwfront.inputs.stream_keys import Stream
from hwfront.inputs.units import show
from hwfront.systems.graph import buying, template
from hwfront.systems.graph.tables import handovers
from hwfront.systems.work import inference
from hwfront.systems.work.flows import Scheduler, Task

if TYPE_CHECKING:
    from hwfront.systems.graph.scenario import GraphScenario


def _is_of_packets(w: Stream) -> bool:
    """Return whether each block is one packet from the network, and so pays the host's time for a block."""
    return w.source.startswith("network") and w.block <= w.mtu and w.host_time_per_block > 0


def _too_tall(scenario: GraphScenario) -> Iterator[Mistake]:
    most = scenario.catalog.constants["rack_units"]
    for name in (name for name, table in scenario.nesting.assemblies.items() if table.keys.rack_units > most):
        yield scenario.problem(f"assemblies.{name}.rack_units", f"is taller than a rack of {most:g}; check the figure")


def slips(scenario: GraphScenario) -> Iterator[Mistake]:
    for slot in (slot for slot in scenario.requirements.ceilings or () if slot not in scenario.design):
        yield scenario.problem(f"requirements.ceilings.{slot}", "not used: no flow of this workload needs it")
    for key, run in scenario.runs.items():
        if run.network.doubt:
            yield scenario.problem(f"{key}.model", run.network.doubt)
        if run.network.uncounted:
            yield scenario.problem(f"{key}.model", f"the work of {listing(run.network.uncounted)} is not counted")
    written = [
        slot for w in scenario.workloads if not w.tasks for slot in (DRAM, "host_dram") if slot in scenario.design
    ]
    for task, memory in handovers.unwritten([task for w in scenario.listed for task in w.tasks], written):
        key, fix = (
            scenario.listed[task.workload].key_of(task),
            "name the task that writes its data in `inputs`, or give `resident`",
        )
        yield layers.placed(Mistake(key, f"may read from {memory}, which nothing writes; {fix}"), scenario.layers)
    for w in (w for w in scenario.workloads if _is_of_packets(w.stream)):
        if not scenario.states(key := f"{w.key}.host_time_per_block"):
            each = show(w.stream.host_time_per_block, "seconds")
            yield scenario.problem(
                key, f"by default each packet takes {each} of a core; set it, near 0 for a polled path"
            )
    yield from _too_tall(scenario)
    if buying.is_compared(scenario) and not scenario.economics.volume:
        fix = "a custom chip's masks and design cost nothing here; set economics.volume for a fair comparison"
        yield scenario.problem(f"search.{ACCELERATOR}.part", fix)
    for w in (w for w in scenario.workloads if inference.run_of(w.stream) and w.items_per_s < scenario.scale):
        if isinstance(layers.get(scenario.stated, f"{w.key}.rate"), str):
            continue
        yield scenario.problem(
            f"{w.key}.rate", 'a bare number is in bytes a second; for items write "30 fps" or "30/s"'
        )


def _may_be_ranked(scenario: GraphScenario, task: Task) -> bool:
    engines = (scenario.components.get(each.place.get("on", "")) for each in task.placements)
    return any(engine and engine.kind.scheduler > Scheduler.FIFO for engine in engines)


def unused(scenario: GraphScenario) -> Iterator[Unused]:
    yield from unused_of_chip(scenario)
    has_sizes = scenario.log is not None and scenario.log.sizes is not None
    yield from unused_of_bursts(scenario, ["requirements.arrival_cv", *(["workload.block"] if has_sizes else [])])
    yield from template.unused_slots([*scenario.design, *(["scale_out"] if scenario.switches else [])])
    if buying.slots(scenario.form) and not buying.may_build(scenario):
        keys = [f"{table}.{slot}" for table in ("design", "search") for slot in buying.CHIP]
        fix = 'the accelerator is bought; add "custom" to search.accelerator.part to build one'
        yield (
            [*keys, "economics.volume", "economics.margin"],
            fix,
            (f"design.{ACCELERATOR}", f"search.{ACCELERATOR}"),
        )
    for each in (workload for workload in scenario.workloads if inference.run_of(workload.stream)):
        yield [f"{each.key}.matmul"], "the network's layers take its place", (f"{each.key}.model",)
    for w in (w for w in scenario.listed if w.requirements.arrival_cv):
        yield [f"{w.key}.release_jitter"], "it applies to clockwork arrivals; give a period", (f"{w.key}.rate",)
    for w in scenario.listed:
        fix = 'no engine that runs it goes by priority; give one scheduler = "preemptive" or "non-preemptive"'
        if not any(_may_be_ranked(scenario, task) for task in w.tasks):
            yield [f"{w.key}.priority"], fix, ()
        yield [f"{w.key_of(task)}.priority" for task in w.tasks if not _may_be_ranked(scenario, task)], fix, ()
    for each in (workload for workload in scenario.workloads if not workload.tasks):
        yield from template.unused_keys(each.stream, each.key)
