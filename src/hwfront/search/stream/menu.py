"""Everything about a search space that does not depend on the rate. A sweep over the rate builds it once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hwfront.components.table import Array, Indices, Mask
from hwfront.inputs.slots import Design
from hwfront.inputs.streaming import StreamScenario
from hwfront.search.stream import arrays, regions
from hwfront.search.stream.ranges import Ranges
from hwfront.search.stream.regions import Chain, Region
from hwfront.system import graph as graphs
from hwfront.system import practice, rules
from hwfront.system.fold import TOLERANCE
from hwfront.system.layout import Layout, Reach
from hwfront.system.rules import Condition
from hwfront.system.sheet import Sheet


@dataclass(frozen=True, eq=False)
class Ban:
    """One way to break a rule: the options' flags add up to `count`, in a layout that meets `on_layout`."""

    flags: Array
    count: int
    on_layout: list[Condition]

    def applies_throughout(self, scenario: StreamScenario, region: Region) -> bool:
        """A ban that may hold in only part of a region waits until the region is split."""
        varying = {"nodes"} if region.chain.domain else {"nodes", "domain"}
        return all(
            (region.is_one_layout or not varying & condition.choices.keys())
            and condition.holds(scenario, vars(region.layout))
            for condition in self.on_layout
        )


class Page:
    """The options of the slots of one graph."""

    def __init__(self, ranges: Ranges, sheet: Sheet) -> None:
        self.sheet, scenario = sheet, ranges.scenario
        capacity, count, self._strain = np.zeros((3, len(sheet.slot_of)))
        for slot, table in sheet.tables.items():
            capacity[sheet.rows[slot]] = table.channels[0].capacity if table.channels else 0
            count[sheet.rows[slot]] = sheet.options[slot]["count"]
            if slot in practice.NODE_RULES:
                strains = [practice.strain(scenario, slot, row) for row in sheet.options[slot].rows]
                self._strain[sheet.rows[slot]] = np.array(strains) / ranges.most_strain(slot)
        self.order: Indices = np.lexsort((count, capacity, sheet.slot_of))
        """The rows by slot, the smallest and slowest first; of equals, one x8 link before two x4."""
        self.size: Array = np.empty(len(self.order))
        self.size[self.order] = np.arange(len(self.order)) - np.searchsorted(sheet.slot_of, sheet.slot_of) + 1.0
        self.bans = [
            ban for rule in scenario.rules.values() for group in rules.forbidden(rule) if (ban := self._ban(group))
        ]

    def _ban(self, conditions: list[Condition]) -> Ban | None:
        sheet, scenario = self.sheet, self.sheet.scenario
        flags, count = np.zeros(len(sheet.slot_of)), 0
        for condition in conditions:
            if condition.slot in sheet.rows:
                flags[sheet.rows[condition.slot]] += [
                    condition.holds(scenario, row) for row in sheet.options[condition.slot].rows
                ]
                count += 1
            elif condition.slot != "layout" and not condition.holds(scenario, {}):
                return None
        return Ban(flags, count, [condition for condition in conditions if condition.slot == "layout"])

    def suits_node(self, per_node: int) -> Mask:
        return self._strain * per_node <= 1 + TOLERANCE

    def rows_of(self, design: Design) -> list[int] | None:
        """None if the design has an entry that is not an option here."""
        sheet = self.sheet
        try:
            return [at.start + sheet.options[slot].rows.index(design[slot]) for slot, at in sheet.rows.items()]
        except (KeyError, ValueError):
            return None

    def design(self, layout: Layout, rows: Indices) -> Design:
        sheet = self.sheet
        chosen = {
            slot: sheet.options[slot].rows[row - sheet.rows[slot].start]
            for slot, row in zip(sheet.rows, rows, strict=True)
        }
        chosen["layout"] = vars(layout)
        return {slot: dict(chosen[slot]) for slot in sheet.scenario.design if slot in chosen}


class Menu:
    def __init__(self, scenario: StreamScenario, thin: bool = True) -> None:
        """`thin` leaves out the arrays that another beats in every column."""
        self.ranges = Ranges(scenario)
        self.options = {slot: self.ranges.options(slot) for slot in scenario.design if slot != "layout"}
        ruled = any("compute" in (*rule.when, *rule.require, *rule.exclude) for rule in scenario.rules.values())
        self.is_thinned = thin and scenario.is_array and not ruled
        if self.is_thinned:
            self.options["compute"] = arrays.thinned(scenario, self.options["compute"])
        self.pages: dict[Chain, Page] = {}
        """For each chain of layouts that has an option for every slot; a chain again for each DRAM traffic."""
        chains = regions.chains(self.ranges)
        for more_dram, options in arrays.by_traffic(scenario, self.options):
            built: dict[Reach, Page | None] = {}
            for chain in chains:
                reach = Region(chain, 0, 0).layout.reach if scenario.workload.peer_out else "domains"
                if reach not in built:
                    graph = graphs.build(scenario, reach, more_dram)
                    with np.errstate(all="ignore"):
                        filled = all(options[slot].rows for slot in graph)
                        built[reach] = Page(self.ranges, Sheet(scenario, graph, options)) if filled else None
                if page := built[reach]:
                    self.pages[replace(chain)] = page

    @cached_property
    def whole(self) -> "Menu":
        """For a search that is not monotone, in which a worse option may be wanted."""
        return Menu(self.ranges.scenario, thin=False) if self.is_thinned else self
