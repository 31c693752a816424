"""This module gives a system of tasks its host. The built-in accelerator needs one, as it does for a stream."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hwfront.core.design import COMPUTE, DRAM, FABRIC
from hwfront.inputs.stream_keys import Stream
from hwfront.systems.graph import template
from hwfront.systems.graph.tables.component_tables import OwnComponent
from hwfront.systems.graph.template import Wire
from hwfront.systems.work.flows import Task


@dataclass(frozen=True)
class Host:
    """This is what a system's tasks add to it for their host."""

    slots: tuple[str, ...] = ()
    wires: tuple[Wire, ...] = ()
    brings_input: bool = False
    """This says whether items come from the host, as they do if the system has no port and no engine of its own."""
    is_unified: bool = False
    """This says whether the host's cores are on the chip and share its DRAM."""

    def item(self, plain: Stream) -> Stream:
        """Return the stream that stands for one item of a workload, given the one for a system with no host."""
        if not self.brings_input:
            return plain
        each = Stream.model_fields["host_time_per_block"].default
        return plain.model_copy(
            update={"source": "host", "unified_memory": self.is_unified or None, "host_time_per_block": each}
        )


def _starts_at_a_port(task: Task, components: Mapping[str, OwnComponent]) -> bool:
    starts = (next(iter(each.visits)) for each in task.placements if not each.place)
    return any(
        start == "ingress" or (start in components and components[start].kind.role in ("link", "port", "host link"))
        for start in starts
    )


def of_tasks(
    tasks: Sequence[Task], streams: Sequence[Stream], components: Mapping[str, OwnComponent], is_unified: bool
) -> Host:
    """Return the host that these tasks need. `is_unified` is the platform's setting.

    A system with engines of its own lists its own processors, and gets none. Otherwise it has a host if a task uses
    the host's memory or link, or if a task runs on `compute` and no port or stream says where the data comes from.
    """
    if any(own.kind.role == "engine" for own in components.values()):
        return Host()
    visited = {slot for task in tasks for each in task.placements for slot in each.visits}
    has_port = any(_starts_at_a_port(task, components) for task in tasks)
    if visited & {"host_dram", "host_link"}:
        is_unified = False
    elif COMPUTE not in visited or has_port or (streams and not template.has_host(streams[0])):
        return Host()
    elif streams:
        is_unified = bool(streams[0].unified_memory)
    if is_unified:
        return Host(("host_cpu", DRAM, FABRIC), (("host_cpu", FABRIC),), not has_port, is_unified=True)
    return Host(("host_cpu", "host_dram", "host_link", FABRIC), (("host_cpu", "host_dram"),), not has_port)
