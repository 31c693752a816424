"""The graphs and one-row tables already built for a scenario. The designs of a front have most parts in common."""

from collections.abc import Hashable
from weakref import WeakKeyDictionary

from hwfront import components
from hwfront.components.table import Options, Site, Table
from hwfront.inputs.slots import Design
from hwfront.inputs.streaming import StreamScenario
from hwfront.system import graph as graphs
from hwfront.system.layout import Reach
from hwfront.system.sheet import Sheet

MOST_KEPT = 256


class Kit:
    """For one graph. It holds no reference to its scenario, so that it ends with it."""

    def __init__(self, graph: graphs.Graph) -> None:
        self.graph = graph
        self._built: dict[Hashable, tuple[Options, Table]] = {}

    def sheet(self, scenario: StreamScenario, design: Design) -> Sheet:
        if len(self._built) > MOST_KEPT:
            self._built = {}
        built, options, tables = self._built, {}, {}
        for slot in self.graph:
            key = slot, *design[slot].items()
            if key not in built:
                one = Options([dict(design[slot])], scenario.parts[slot])
                built[key] = one, components.build(one, Site(scenario, slot, self.graph.nodes[slot]["flows"]))
            options[slot], tables[slot] = built[key]
        return Sheet(scenario, self.graph, options, tables)


_KITS: WeakKeyDictionary[StreamScenario, dict[Hashable, Kit]] = WeakKeyDictionary()


def kit_for(scenario: StreamScenario, reach: Reach, more_dram: tuple[float, float]) -> Kit:
    kits = _KITS.setdefault(scenario, {})
    if (reach, more_dram) not in kits:
        kits[reach, more_dram] = Kit(graphs.build(scenario, reach, more_dram))
    return kits[reach, more_dram]
