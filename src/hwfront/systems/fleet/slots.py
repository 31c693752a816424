"""Only a fleet has these slots: its accelerators, its parallel plan, its prefill pool and its spares."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from hwfront.core.design import Entry
from hwfront.core.slots import Slot
from hwfront.inputs.fields import Count, Flag, InputTable, Text, Word, whole
from hwfront.inputs.units import counted

CHIP_SLOTS = ("compute", "sram", "interconnect", "dram", "host_link", "scale_up", "package")
"""A custom accelerator is built from these slots."""
RECOMPUTE = ("none", "selective", "full")
"""These are the names of a plan's `recompute`, in the order of its numbers."""
PREFILL_DEGREES = ("tensor", "attention_data", "expert")
PREFILL_PLAN = (*PREFILL_DEGREES, "chunk")

Degree = Annotated[int, whole(4096)]
Chunk = Annotated[int, whole(1e6, low=0), "The most prompt tokens in a step, or 0 for the workload's."]


class FleetLayoutSlot(InputTable):
    spares: Annotated[int, whole(1e6, low=0), "The number of idle nodes."] = 0
    domain: Annotated[Degree, "The custom accelerators on one fabric. A bought part has its own."] = 8


class AcceleratorSlot(InputTable):
    part: Annotated[Text, "A bought accelerator, or `custom` for one built from the chip's slots."] = "h100-sxm"


class ServingPlanSlot(InputTable):
    tensor: Annotated[Degree, "The accelerators over which each matrix is split."] = 1
    pipeline: Annotated[Degree, "The number of pipeline stages."] = 1
    attention_data: Annotated[Degree, "The copies of attention in a replica, each with requests of its own."] = 1
    expert: Annotated[Degree, "The sets of accelerators that the experts lie on."] = 1
    replicas: Annotated[Count, "The number of copies of the model."] = 1
    chunk: Chunk = 0


class PrefillSlot(InputTable):
    accelerator: Annotated[Text, "The part that prefills. By default it is the one that decodes."] = ""
    tensor: Annotated[Degree, "The accelerators over which each matrix is split."] = 1
    attention_data: Annotated[Degree, "The copies of attention in a replica, each with requests of its own."] = 1
    expert: Annotated[Degree, "The sets of accelerators that the experts lie on."] = 1
    replicas: Annotated[int, whole(1e6, low=0), "The number of replicas that prefill, or 0 for no pool of its own."] = 1
    chunk: Chunk = 0


class TrainingPlanSlot(InputTable):
    tensor: Annotated[Degree, "The accelerators over which each matrix is split."] = 1
    pipeline: Annotated[Degree, "The number of pipeline stages, which may be uneven."] = 1
    data: Annotated[Count, "The number of copies of the model."] = 1
    context: Annotated[Degree, "The accelerators over which each row is split."] = 1
    expert: Annotated[Degree, "The sets that the experts lie on, among the data-parallel copies."] = 1
    interleave: Annotated[Degree, "The chunks of layers on each stage."] = 1
    micro_batch: Annotated[Degree, "The rows in one pass."] = 1
    zero: Annotated[
        int,
        whole(3, low=0),
        "The ZeRO stage: 1 shards the optimiser's state, 2 the gradients too, and 3 the weights too.",
    ] = 0
    recompute: Annotated[str, Word(RECOMPUTE), "The activations that are worked out again in the backward pass."] = (
        "none"
    )
    sequence_parallel: Annotated[Flag, "Whether the tensor group also splits the elementwise work."] = False


def describe_plan(plan: Mapping[str, Any]) -> str:
    """Return a plan's degrees and settings in words, but for those that do nothing."""
    words = [counted(plan["replicas"], "replica")] if "replicas" in plan else []
    degrees = (
        "tensor",
        "pipeline",
        "data",
        "attention_data",
        "context",
        "expert",
        "interleave",
        "micro_batch",
        "chunk",
    )
    words += [f"{name.replace('_', '-')} {plan[name]:,}" for name in degrees if plan.get(name, 1) > 1]
    words += [f"ZeRO {plan['zero']}"] if plan.get("zero") else []
    words += [f"{plan['recompute']} recompute"] if plan.get("recompute", "none") != "none" else []
    return ", ".join(words + (["sequence parallel"] if plan.get("sequence_parallel") else [])) or "no parallelism"


class Accelerators(Slot):
    name, role, fields, catalogue = "accelerator", "pool", AcceleratorSlot, "accelerator"


class PrefillReplicas(Slot):
    name, role, fields, catalogue = "prefill", "pool", PrefillSlot, "accelerator"

    def describe(self, entry: Entry) -> str:
        count = entry["replicas"] * entry["tensor"] * entry.get("attention_data", 1)
        return f"{count:,} × {entry['accelerator']}: {describe_plan(entry)}"


class ParallelPlan(Slot):
    name, role = "parallel", "plan"

    def __init__(self, fields: type[InputTable]) -> None:
        self.fields = fields

    def describe(self, entry: Entry) -> str:
        return describe_plan(entry)


class Spares(Slot):
    name, role, fields = "layout", "layout", FleetLayoutSlot

    def describe(self, entry: Entry) -> str:
        return counted(entry["spares"], "spare node") + (f", domain {entry['domain']}" if "domain" in entry else "")
