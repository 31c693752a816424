"""How a design's nodes fill its racks."""

from dataclasses import dataclass

from hwfront.system.assess import number
from hwfront.system.evaluation import Evaluation


@dataclass(frozen=True)
class Rack:
    """`count` racks that are filled alike."""

    count: int
    nodes: int
    full_load_w: float


@dataclass(frozen=True)
class Elevation:
    limit_w: float
    node_w: float
    """At full load."""
    racks: list[Rack]


def of(evaluation: Evaluation) -> Elevation:
    a = evaluation._terms
    each, node_w = int(a["nodes_per_rack"]), a["node_power"]
    full, rest = divmod(a.layout.nodes, each)
    racks = [Rack(count, nodes, nodes * node_w) for count, nodes in ((full, each), (1, rest)) if count and nodes]
    return Elevation(1 / number(a.fold.totals["per_rack_w"]), node_w, racks)
