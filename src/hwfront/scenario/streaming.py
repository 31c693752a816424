"""A streaming scenario."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from hwfront.components.device import ACCELERATOR
from hwfront.inputs import files, layers
from hwfront.inputs.errors import InputError, Mistake, listing
from hwfront.inputs.fields import Document
from hwfront.inputs.parts import Accelerator
from hwfront.inputs.sections import Requirements, Stream
from hwfront.scenario import buying, network_keys, order, template
from hwfront.scenario.base import Scenario, Unused
from hwfront.scenario.network_keys import Runs
from hwfront.scenario.own_components import splices
from hwfront.scenario.template import Wire
from hwfront.scenario.workloads import Mode, Workload
from hwfront.workloads import device_speed, networks
from hwfront.workloads.flows import Placement


@dataclass(frozen=True, eq=False)
class StreamScenario(Scenario):
    workload: Stream = field(repr=False)
    """The first stream, which sets the ports and the peers; if there is none, an item of the first workload."""
    requirements: Requirements = field(repr=False)
    listed: tuple[Workload, ...] = field(default=(), repr=False)
    """Those of [workloads]."""
    modes: tuple[Mode, ...] = field(default=(Mode("always", 1.0, {"workload": 1.0}),), repr=False)
    wires: tuple[Wire, ...] = field(default=(), repr=False)
    """Those that tasks may use."""
    scale: float = field(default=1.0, repr=False)
    """Every rate includes it."""
    runs: Runs = field(default_factory=dict, repr=False)
    """The networks of its streams and tasks."""

    def is_built_in(self, placement: Placement) -> bool:
        """Return whether a task there runs on `compute` out of `dram`, over the wires that a stream takes."""
        usual = {*buying.CHIP, *splices(self.components)}
        return placement.place == {"on": template.COMPUTE, "memory": template.DRAM} and placement.visits.keys() <= usual

    @cached_property
    def networks_on_accelerator(self) -> dict[str, Stream]:
        """Each network that may run on the built-in accelerator, as a stream, by the key of its stream or its task."""
        found = {w.key: w.stream for w in self.workloads if networks.run_of(w.stream)}
        for w in self.workloads:
            is_fed = w.stream.source == "host" and all(task.placements[0].place for task in w.tasks)
            followed = {name for task in w.tasks for name in task.after}
            for task in w.tasks:
                if (key := w.key_of(task)) in self.runs and any(map(self.is_built_in, task.placements)):
                    ends = is_fed and not task.after, is_fed and task.name not in followed
                    table = layers.get(self.stated, key)
                    found[key] = network_keys.task_as_stream(table, self.runs[key], w.stream, *ends)
        return found

    def misfit(self, part: Accelerator) -> str:
        """Why a bought part cannot do this work; empty if it can."""
        precisions = [run.precision for run in self.runs.values()]
        on_compute = (each.place.get("on") for w in self.workloads for t in w.tasks for each in t.placements)
        if template.COMPUTE in on_compute or any(
            w.stream.ops_per_byte or w.stream.ops_per_block for w in self.workloads
        ):
            precisions.append("int8")
        lacks = [f"{name} peak" for name in precisions if not device_speed.peak(part, name)]
        if lacks or not device_speed.bandwidth(part):
            return f"no {[*lacks, 'memory_gb_per_s'][0]}"
        if self.workload.unified_memory and part.form != "module" and template.has_host(self.workload):
            return "no host to plug into, since the memory is unified"
        for name, own in self.components.items():
            if own.kind.role != "link" and any(getattr(each, "area", 0) for each in own.options.values()):
                return f"no room on its die for {name}"
        return ""

    def design_problems(self) -> list[Mistake]:
        part = buying.bought(self, self.design)
        reason = part and self.misfit(part)
        return [self.problem(f"design.{ACCELERATOR}.part", f"has {reason}; choose another part")] if reason else []

    @cached_property
    def workloads(self) -> tuple[Workload, ...]:
        w = self.workload
        return self.listed or (Workload("workload", "workload", w.rate, w, self.requirements, "requirements.latency"),)

    @property
    def has_workloads(self) -> bool:
        """Whether it is written with [workloads]."""
        return bool(self.listed)

    @cached_property
    def has_tasks(self) -> bool:
        return any(workload.tasks for workload in self.workloads)

    @cached_property
    def accelerator_resident(self) -> float:
        """The bytes that stay on one accelerator in the mode that needs most, wherever the tasks are placed."""

        def on_accelerator(placement: Placement) -> float:
            return sum(visit.resident for slot, visit in placement.visits.items() if not self.is_on_host(slot))

        by_workload = {
            w.name: w.stream.resident + sum(min(map(on_accelerator, task.placements)) for task in w.tasks)
            for w in self.workloads
        }
        return max(sum(by_workload[name] for name in mode.workloads) for mode in self.modes)

    @property
    def load_key(self) -> str:
        return "scale" if self.has_workloads else "workload.rate"

    def is_one_chip(self, slot: str, name: str) -> bool:
        """Whether a field keeps its given value because tasks describe one chip, unless [search] asks for more."""
        return self.has_tasks and slot in (template.LAYOUT, template.PACKAGE) and name not in self.search.get(slot, {})

    def is_kept(self, slot: str, name: str) -> bool:
        return super().is_kept(slot, name) or (slot == template.LAYOUT and self.is_one_chip(slot, name))

    def to_dict(self) -> Document:
        run = networks.run_of(self.workload)
        plain = replace(self, workload=self.workload.model_copy(update={"model": run.network.name})) if run else self
        document = super(StreamScenario, plain).to_dict()
        if self.has_workloads:
            document.pop("workload")
            document["workloads"] = files.plain_copy(order.written_out(self.stated["workloads"]), self.name)
            if "modes" in self.stated:
                document["modes"] = files.plain_copy(self.stated["modes"], self.name)
        elif self.scale != 1:
            document["workload"]["rate"] /= self.scale
        if self.runs:
            network_keys.as_stated(document, self.stated, self.layers)
        return document | ({"scale": self.scale} if self.has_workloads or self.scale != 1 else {})

    def is_on_host(self, slot: str) -> bool:
        """Whether a slot is filled once a node, and not once an accelerator."""
        own = self.components.get(slot)
        return own.per == "node" if own else template.on_host(slot, self.workload)

    def _slips(self) -> Iterator[Mistake]:
        yield from super()._slips()
        for key, run in self.runs.items():
            if run.network.uncounted:
                yield self.problem(f"{key}.model", f"the work of {listing(run.network.uncounted)} is not counted")
        if buying.is_compared(self) and not self.economics.volume:
            fix = "a custom chip's masks and design cost nothing here; set economics.volume for a fair comparison"
            yield self.problem(f"search.{ACCELERATOR}.part", fix)
        for w in (w for w in self.workloads if networks.run_of(w.stream) and w.items_per_s < self.scale):
            if isinstance(layers.get(self.stated, f"{w.key}.rate"), str):
                continue
            yield self.problem(
                f"{w.key}.rate", 'a bare number is in bytes a second; for items write "30 fps" or "30/s"'
            )

    def _unused(self) -> Iterator[Unused]:
        yield from self._unused_of_chip()
        has_sizes = self.log is not None and self.log.sizes is not None
        yield from self._unused_of_bursts(["requirements.arrival_cv", *["workload.block"] * has_sizes])
        yield from template.unused_slots(self.design)
        if buying.slots(self.form) and not buying.may_build(self):
            keys = [f"{table}.{slot}" for table in ("design", "search") for slot in buying.CHIP]
            fix = 'the accelerator is bought; add "custom" to search.accelerator.part to build one'
            yield (
                [*keys, "economics.volume", "economics.margin"],
                fix,
                (f"design.{ACCELERATOR}", f"search.{ACCELERATOR}"),
            )
        for each in (workload for workload in self.workloads if networks.run_of(workload.stream)):
            yield [f"{each.key}.matmul"], "the network's layers take its place", (f"{each.key}.model",)
        for each in (workload for workload in self.workloads if not workload.tasks):
            yield from template.unused_keys(each.stream, each.key)


def only(scenario: Scenario, what: str) -> StreamScenario:
    """The scenario, for something that no other kind of workload has."""
    if not isinstance(scenario, StreamScenario):
        raise InputError(scenario.problem("workload.kind", f"{what} needs a streaming workload"))
    return scenario
