"""The slot that says how many accelerators there are, and how they are grouped."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

from hwfront.core import grids
from hwfront.core.design import Entry
from hwfront.inputs.fields import InputTable, whole
from hwfront.inputs.units import counted
from hwfront.systems.components.kind import Kind, Ranging

MOST_NODES = 1_000_000


class LayoutSlot(InputTable):
    per_node: Annotated[int, whole(1024)] = 1
    nodes: Annotated[int, whole(MOST_NODES)] = 1
    domain: Annotated[int | None, whole(MOST_NODES)] = None
    """By default the workload's peer group."""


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
