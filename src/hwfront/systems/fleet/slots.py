"""The slots that only a fleet has: its accelerators, its parallel plan, its prefill pool and its spares."""

from collections.abc import Mapping
from typing import Annotated, Any

from hwfront.core.design import Entry
from hwfront.core.slots import Slot
from hwfront.inputs.fields import Count, Flag, InputTable, Text, Word, whole
from hwfront.inputs.units import counted

CHIP_SLOTS = ("compute", "sram", "interconnect", "dram", "host_link", "scale_up", "package")
"""What a custom accelerator is built from."""
RECOMPUTE = ("none", "selective", "full")
"""The names of a plan's `recompute`, in the order of its numbers."""
PREFILL_DEGREES = ("tensor", "attention_data", "expert")

Degree = Annotated[int, whole(4096)]


class FleetLayoutSlot(InputTable):
    spares: Annotated[int, whole(1e6, low=0)] = 0
    """Idle nodes."""
    domain: Degree = 8
    """Custom accelerators on one fabric; a bought part has its own."""


class AcceleratorSlot(InputTable):
    part: Text = "h100-sxm"


class ServingPlanSlot(InputTable):
    tensor: Degree = 1
    pipeline: Degree = 1
    attention_data: Degree = 1
    expert: Degree = 1
    replicas: Count = 1
    chunk: Annotated[int, whole(1e6, low=0)] = 0
    """The most prompt tokens in a step; 0 for the workload's."""


class PrefillSlot(InputTable):
    accelerator: Text = ""
    """By default the same as for decoding."""
    tensor: Degree = 1
    attention_data: Degree = 1
    expert: Degree = 1
    replicas: Annotated[int, whole(1e6, low=0)] = 1
    """0 for no pool of its own."""


class TrainingPlanSlot(InputTable):
    tensor: Degree = 1
    pipeline: Degree = 1
    data: Count = 1
    context: Degree = 1
    expert: Degree = 1
    interleave: Degree = 1
    micro_batch: Degree = 1
    zero: Annotated[int, whole(3, low=0)] = 0
    recompute: Annotated[str, Word(RECOMPUTE)] = "none"
    sequence_parallel: Flag = False


def describe_plan(plan: Mapping[str, Any]) -> str:
    """Its degrees and settings, but for those that do nothing."""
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
    return ", ".join(words + ["sequence parallel"] * bool(plan.get("sequence_parallel"))) or "no parallelism"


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
