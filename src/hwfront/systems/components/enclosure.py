"""These kinds surround the silicon: its package and its cooling."""

from __future__ import annotations

from typing import Annotated, ClassVar

from hwfront.core.arrays import Array
from hwfront.core.design import Entry
from hwfront.inputs.fields import InputTable, Text, whole
from hwfront.inputs.parts import Part
from hwfront.inputs.units import counted
from hwfront.systems.components.kind import Kind, Ranging
from hwfront.systems.components.table import JOULES_PER_BYTE, Options, OptionTable, Site, Stage

MOST_DIES = 1024


class PackageSlot(InputTable):
    dies: Annotated[
        int | None, whole(MOST_DIES), "The number of dies. By default it is the fewest that fit the reticle."
    ] = None


class CoolingSlot(InputTable):
    part: Annotated[Text, "The kind of cooling."] = "air"


class ProcessSlot(InputTable):
    part: Annotated[Text, "The process node. The slot exists only if [design] or [search] names it."] = "5 nm"


def settings(options: Options, most_rack_w: float) -> dict[str, Array]:
    """Return a cooling's settings, with overhead = (1 + fan share) / conversion. `most_rack_w` caps a rack's power."""
    return {
        "overhead": (1 + options.figure("fan_share")) / options.figure("conversion"),
        "theta": options.figure("theta_k_per_w"),
        "inlet": options.figure("inlet_c"),
        "pue": options.figure("pue"),
        "facility_usd_per_w": options.figure("facility_usd_per_w"),
        "per_cooling_w": 1 / (options.figure("rack_limit_kw") * 1e3),
        "per_rack_w": 1 / (options.figure("rack_limit_kw") * 1e3).clip(max=most_rack_w),
    }


class Package(Kind):
    name, role, fields = "package", "package", PackageSlot
    limited_by: ClassVar = {"dies": "most_dies"}

    def table(self, options: Options, site: Site) -> OptionTable:
        """With d dies, (1 − 1/d)(I + O + X′) of the interconnect's traffic crosses links sized for it at peak.

        X′ is X for all-to-all tile traffic, and 0.3 X otherwise. Each link has an end on two dies.
        """
        dies = options["dies"]
        far = 1 if site.stream.tile_pattern == "all-to-all" else site.constant("die_link_near_share")
        crossing = (1 - 1 / dies) * (
            site.traffic("in", "both") + site.traffic("out", "both") + far * site.traffic("tiles")
        )
        raw_gb = 2 * crossing / site.constant("die_link_share") / 1e9
        delay = (dies > 1) * site.constant("die_link_ns") * 1e-9
        joules = crossing * site.constant("die_link_pj_per_bit") * JOULES_PER_BYTE
        return OptionTable(
            stages=(Stage("die to die", site.jitter("interconnect"), delay),),
            joules=joules,
            die_joules=joules,
            area_per_rate=raw_gb / site.constant("die_link_gb_per_s_per_mm2"),
            edge_per_rate=raw_gb / site.constant("die_link_gb_per_s_per_mm"),
            assembly_usd=(dies - 1) * site.constant("extra_die_usd"),
            settings={
                "per_die": 1 / dies,
                "assembly_loss": site.constant("extra_die_yield_share") ** (1 - dies),
                "several_dies": (dies > 1).astype(float),
                "interposer": (dies > 1).astype(float),
            },
        )

    def describe(self, entry: Entry) -> str:
        return counted(entry["dies"], "die")


class Cooler(Kind):
    name, role, fields, catalogue = "cooling", "cooling", CoolingSlot, "cooling"

    def table(self, options: Options, site: Site) -> OptionTable:
        return OptionTable(settings=settings(options, site.most_rack_w))

    def is_offered(self, part: Part, ranging: Ranging) -> bool:
        """The building sets the cooling, unless an array's junction temperature makes it a choice."""
        return part is ranging.usual or (ranging.is_array and not (ranging.usual and ranging.usual.by_name_only))


class Process(Kind):
    """This is the process node as a choice. It changes every slot's figures, so `NodeSpace` searches each in turn."""

    name, role, fields, catalogue = "process", "process", ProcessSlot, "node"
