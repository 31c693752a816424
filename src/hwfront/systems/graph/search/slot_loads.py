"""This module gives the columns of one slot's options under a given set of uses."""

from functools import cached_property

import numpy as np

from hwfront.core.arrays import Array, Mask
from hwfront.systems.graph.model import timing
from hwfront.systems.graph.model.columns import Columns, stem
from hwfront.systems.graph.model.usage import Usage
from hwfront.systems.graph.search.instance import RegionRelaxation
from hwfront.systems.graph.search.path_columns import PathColumns


class SlotLoad:
    """These columns are for one layout. Those of timing are worked out case by case, as they are read."""

    def __init__(self, relaxed: RegionRelaxation, slot: str, uses: tuple[int, ...]) -> None:
        self.relaxed, self.uses, nodes = relaxed, uses, relaxed.layout.nodes
        self.loading, least_nodes = relaxed.instance.load(
            relaxed.region.chain, Usage(relaxed.choices.matrix, {slot: uses})
        )
        self.allowed: Mask = least_nodes <= nodes
        self.columns: Columns = self.loading.columns(nodes, nodes)

    @cached_property
    def flat_out(self) -> Columns:
        """These are the columns if the slot worked in every mode, so that its full load always counted its capacity."""
        nodes = self.relaxed.layout.nodes
        return self.loading.columns(nodes, nodes, always_working=True)

    def awake(self, name: str) -> Array:
        """Return any column as it is if the slot works in every mode."""
        return self.flat_out[name] if name in self.flat_out else self[name]

    @cached_property
    def _timing(self) -> PathColumns:
        return PathColumns(self.loading, self.relaxed.layout, self.relaxed.layout.nodes, self.allowed)

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns and stem(name) in timing.COLUMNS:
            if not self.uses:
                return np.zeros(len(self.allowed))
            self.columns |= self._timing.columns(self.relaxed.instance.system.cases[int(name.partition(" ")[2] or 0)])
        return self.columns[name]
