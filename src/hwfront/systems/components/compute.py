"""This kind is the accelerator's arithmetic, given as a number of TOPS."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, ClassVar

from hwfront.core import grids
from hwfront.core.design import Entry
from hwfront.inputs.fields import Data, InputTable, Number
from hwfront.inputs.units import figure, rounded
from hwfront.systems.components.kind import Kind, Ranging
from hwfront.systems.components.table import Channel, Options, OptionTable, Site, speed, transfer


class TopsSlot(InputTable):
    tops: Annotated[float, Number(low=1e-6, high=1e8), "The peak rate, in trillions of operations a second."] = 100.0


class Compute(Kind):
    name, role, fields, sized_by = "compute", "engine", TopsSlot, "tops"
    limited_by: ClassVar = {"tops": "most_tops"}

    def table(self, options: Options, site: Site) -> OptionTable:
        """Capacity = TOPS × compute_share, area = TOPS / tops_per_mm2, and energy = operations × pj_per_op."""
        technology, tops = site.technology, options["tops"]
        operations = site.visit.operations
        channel = Channel("operations", operations, tops * 1e12, {"achieved share": technology.compute_share}, "op/s")
        return OptionTable(
            channels=(channel,),
            stages=(transfer("compute", site, channel, "compute", kind="compute"),) if operations else (),
            joules=operations * technology.pj_per_op * 1e-12,
            flat_out_w=tops * technology.pj_per_op,
            area=tops / technology.tops_per_mm2,
            feed=speed(channel.capacity / site.constant("sram_ops_per_byte")) if site.has_platform else 0.0,
            tiling=speed(tops * 1e12) if site.has_platform else 0.0,
        )

    def describe(self, entry: Entry) -> str:
        return f"{figure(entry['tops'], 4)} TOPS"

    def up_to(self, field: str, most: float, admitted: Sequence[object], ranging: Ranging) -> Sequence[object]:
        return grids.steps(min(most, ranging.practice["least_tops"]), most)

    def scaled(self, unit: Entry, units: float, site: Site) -> Data:
        return {"tops": rounded(max(units, 1e-6), 3, up=True)}
