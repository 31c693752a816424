"""This kind is the SRAM between the fabric and the arithmetic."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

from hwfront.core import grids
from hwfront.core.design import Entry
from hwfront.inputs.fields import Clock, Count, InputTable, Number
from hwfront.inputs.parts import Part
from hwfront.inputs.units import counted, figure, rounded
from hwfront.systems.components.kind import Kind, Ranging
from hwfront.systems.components.table import JOULES_PER_BYTE, Channel, Options, OptionTable, Site, slowness
from hwfront.systems.work import mapping


class SramSlot(InputTable):
    mb: Annotated[float, Number(low=0.001, high=1e6), "The capacity, in MB."] = 64.0
    banks: Annotated[Count, "The number of banks."] = 64
    ghz: Annotated[Clock, "The clock, in GHz."] = 2.0


class Sram(Kind):
    name, role, fields, sized_by = "sram", "buffer", SramSlot, "banks"
    unspoken = ("ghz",)
    limited_by: ClassVar = {"banks": "most_sram_banks"}

    def table(self, options: Options, site: Site) -> OptionTable:
        """Capacity in B/s = banks × 64 B × clock × 0.85."""
        raw = options["banks"] * site.constant("sram_bank_bytes") * options["ghz"] * 1e9
        joules = site.traffic() * site.constant("sram_pj_per_bit") * JOULES_PER_BYTE
        m, k, n = (site.stream.matmul[side] for side in "mkn")
        tile = mapping.least_sram(m, k, n, site.array_bits / 8) if site.array_bits else 0.0
        bank_mm2 = site.constant("sram_bank_mm2") * site.constant("logic_area_factor") if site.has_platform else 0.0
        banked = options["banks"] * site.constant("sram_bank_mb") / options["mb"]
        channel = Channel("all traffic", site.traffic(), raw, {"bank conflicts": site.constant("sram_bank_share")})
        return OptionTable(
            channels=(channel,),
            feed=slowness(channel.capacity) if site.has_platform else 0.0,
            holds=options["mb"] * 1e6 if site.visit.resident else math.inf,
            joules=joules,
            die_joules=joules,
            area=options["mb"] * site.constant("sram_mm2_per_mb") + options["banks"] * bank_mm2,
            limits={"tile": tile, "bytes": options["mb"] * 1e6, "banked": banked},
        )

    def describe(self, entry: Entry) -> str:
        return f"{figure(entry['mb'], 4)} MB, {counted(entry['banks'], 'bank')}"

    def default_values(self, field: str, part: Part | None, ranging: Ranging) -> Sequence[object] | None:
        """Offer other sizes only where an array's tiling turns more SRAM into less DRAM traffic, or data may be
        resident in it. Then the sizes are the given one and the least that holds the data.
        """
        w = ranging.stream
        if field == "mb" and w.resident and w.resident_in != "dram":
            least = rounded(max(w.resident / 1e6, 0.001), 3, up=True)
            fits = least <= ranging.practice["most_sram_mb"]
            return sorted({ranging.given["mb"], least if fits else ranging.given["mb"], *self._for_tiles(ranging)})
        if field == "mb":
            return self._for_tiles(ranging) or None
        return super().default_values(field, part, ranging)

    def _for_tiles(self, ranging: Ranging) -> list[float]:
        if ranging.is_array and "memory" in ranging.roles:
            sizes = grids.powers_of_two(ranging.practice["least_sram_mb"], ranging.practice["most_sram_mb"])
            return sorted({*map(float, sizes), *([ranging.given["mb"]] if ranging.has_design else [])})
        return []

    def up_to(self, field: str, most: float, admitted: Sequence[object], ranging: Ranging) -> Sequence[object]:
        return grids.powers_of_two(min(4, most), most)
