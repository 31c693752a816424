"""This is the slot that says how many accelerators there are, and how they are grouped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, ClassVar

from hwfront.core import grids
from hwfront.core.design import Entry
from hwfront.inputs.fields import InputTable, whole
from hwfront.inputs.units import counted
from hwfront.systems.components.kind import Kind, Ranging

MOST_NODES = 1_000_000


class LayoutSlot(InputTable):
    per_node: Annotated[int, whole(1024), "The accelerators on each host."] = 1
    nodes: Annotated[int, whole(MOST_NODES), "The number of hosts."] = 1
    domain: Annotated[
        int | None, whole(MOST_NODES), "The accelerators on one fabric. By default it is the workload's peer group."
    ] = None


class Grouping(Kind):
    name, role, fields = "layout", "layout", LayoutSlot
    limited_by: ClassVar = {"per_node": "most_per_node"}

    def describe(self, entry: Entry) -> str:
        nodes, per_node, domain = entry["nodes"], entry["per_node"], entry["domain"]
        if nodes * per_node == 1:
            return "1 accelerator"
        text = f"{counted(nodes, 'node')} of {per_node}" if nodes > 1 else f"{per_node} in one node"
        return text + (f", domain {domain}" if domain > 1 else "")

    def up_to(self, field: str, most: float, admitted: Sequence[object], ranging: Ranging) -> Sequence[object]:
        return grids.powers_of_two(1, most)
