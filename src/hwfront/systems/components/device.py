"""This kind is an accelerator that is bought whole, with its compute, memory, host link, power and price."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Annotated

import numpy as np

from hwfront.core.arrays import Array
from hwfront.core.design import ACCELERATOR
from hwfront.core.findings import Note, note
from hwfront.inputs.fields import InputTable, Text
from hwfront.inputs.parts import CUSTOM, Accelerator, Part
from hwfront.inputs.units import show
from hwfront.systems import precision
from hwfront.systems.components.kind import Installed, Kind, Ranging
from hwfront.systems.components.table import Channel, Options, OptionTable, Site, Stage, transfer
from hwfront.systems.work import device_speed
from hwfront.systems.work.inference import NetworkVisit

MEMORY, HOST_LINK = 1, 2
"""These are indices of its channels."""


class DeviceSlot(InputTable):
    part: Annotated[Text, "A bought accelerator, or `custom` for one built from the other slots."] = CUSTOM


def _link(part: Accelerator, constants: Mapping[str, float]) -> float:
    """Return the host link's B/s each way. A module has its host inside it, so its link is that to its ports."""
    return (part.host_link_gb_per_s or constants["device_pcie_gb_per_s"]) * 1e9


def _busy(part: Accelerator, site: Site) -> float:
    """Return the seconds for a unit of work: a network's own, and other operations at compute_share of the peak."""
    visit, seconds, others = site.visit, 0.0, site.visit.operations
    if isinstance(visit, NetworkVisit) and visit.run_operations:
        seconds = device_speed.seconds(visit.run, part, site.constants) / site.stream.block
        others = max(others - visit.run_operations, 0.0)
    return seconds + (others and others / (device_speed.peak(part, "int8") * site.technology.compute_share))


def _waiting(part: Accelerator, site: Site) -> float:
    if isinstance(visit := site.visit, NetworkVisit) and visit.run_operations and part.npu_cores:
        return device_speed.on_one_core(visit.run, part, site.constants)
    return 0.0


class Devices(Kind):
    name, role, fields, catalogue = ACCELERATOR, "engine", DeviceSlot, "accelerator"

    def table(self, options: Options, site: Site) -> OptionTable:
        """Power = idle + (TDP − idle) × the load of its compute or its memory, whichever is higher.

        Flows between its tiles stand for its memory's traffic. `custom` has no figures: the other slots give them.
        A block queues for whichever of the memory and the host link holds it longer, and the other is a plain delay.
        """
        parts = [part for row in options.rows if isinstance(part := options.parts[row["part"]], Accelerator)]
        if not parts:
            return OptionTable()

        def known(name: str) -> Array:
            return np.nan_to_num(options.figure(name))

        c, operations = site.constants, site.visit.operations
        peak = np.array([device_speed.peak(part, "int8") or 1.0 for part in parts])
        busy, link = np.array([_busy(part, site) for part in parts]), np.array([_link(part, c) for part in parts])
        achieved = operations / (busy * peak) if operations else 1.0
        bandwidth, payload = np.array([device_speed.bandwidth(p) for p in parts]), {"payload": c["device_link_share"]}
        fabric = np.where(known("fabric_gb_per_s") > 0, known("fabric_gb_per_s") * 1e9, link)
        work, memory, *links = channels = (
            Channel("operations", operations, peak, {"achieved share": achieved}, "op/s"),
            Channel("its memory", site.traffic("tiles"), bandwidth, {"achieved share": c["network_bandwidth_share"]}),
            Channel("its host link", max(site.traffic("in"), site.traffic("out")), link, payload),
            Channel("its fabric", site.traffic("both"), fabric, payload),
        )
        in_memory, on_link = site.stream.block * memory.load, site.stream.block * links[0].load
        moving = Stage(
            "its transfers",
            site.jitter("link"),
            fixed=np.minimum(in_memory, on_link),
            service=np.maximum(in_memory, on_link),
            channel=np.where(in_memory > on_link, MEMORY, HOST_LINK),
        )
        working, tdp = transfer(ACCELERATOR, site, work, "compute", kind="compute"), known("tdp_w")
        idle = np.minimum(np.where(known("idle_w") > 0, known("idle_w"), c["device_idle_share"] * tdp), tdp)
        return OptionTable(
            channels=channels,
            stages=(replace(working, fixed=working.fixed + np.array([_waiting(part, site) for part in parts])), moving),
            joules=(tdp - idle) * np.maximum(work.load, memory.load),
            idle_w=idle,
            flat_out_w=tdp - idle,
            area=known("die_area_mm2") / c["floorplan_factor"],
            packaged_usd=known("purchase_usd"),
            holds=np.array([precision.memory_bytes(part, c) or _without_dram(part, site) for part in parts]),
        )

    def notes(self, at: Installed) -> Iterator[Note]:
        part, name, visit = at.part_as(Accelerator), at.entry["part"], at.site.visit
        if not isinstance(visit, NetworkVisit) or not visit.run_operations:
            share = show(at.site.technology.compute_share, "share")
            message = (
                f"{name} is taken to reach {share} of its 8-bit peak; set technology.compute_share to what you see"
            )
            yield note("expected error", bool(visit.operations), message)
        elif (known := device_speed.measured(visit.run, part, at.site.constants)) and known.is_exact:
            yield note("expected error", False, f"Its speed is {known.factor:.3g} × the model's, as measured on {name}")
        else:
            scaled = ". It is scaled from a run by itself, or at another batch or size" * bool(known)
            yield note("expected error", True, _doubt(name, part, visit, at.site.constants) + scaled)
        if at.per_node % part.sold_in:
            yield note(
                "sold in", True, f"{name} is sold only by the {part.sold_in}; the figures are this design's share"
            )

    def is_offered(self, part: Part, ranging: Ranging) -> bool:
        """Offer every bought part, if the design has one."""
        return isinstance(part, Accelerator) == isinstance(ranging.usual, Accelerator)


def _without_dram(part: Accelerator, site: Site) -> float:
    """Return what a part with no DRAM holds. Its host keeps a network's weights, but other data must fit its SRAM."""
    return math.inf if isinstance(site.visit, NetworkVisit) else (part.sram_mb or 0.0) * 1e6


def _doubt(name: str, part: Accelerator, visit: NetworkVisit, constants: Mapping[str, float]) -> str:
    run = visit.run
    if not (group := device_speed.checked_as(run, part)):
        case = f"nothing like {run.network.name} in {run.precision} was measured on such a part"
        return f"The error of its speed is unknown, as {case}. Measure it on {name}, and use `hwfront calibrate`"
    median, p90 = (show(constants[f"network_error.{group}_{each}"], "share", 2) for each in ("median", "p90"))
    words = f"Expected error of its speed, with {run.software} software: {median} typically, {p90} one time in ten"
    if part.is_an_npu:
        words = f"A small NPU's peak predicts little, so measure {name} before you choose it. {words}"
    elif group == "other":
        words += ". It was fitted on other makers' parts, and this one has run up to four times as slowly"
    elif group == "decoding":
        words += ". Whisper has run up to twice as slowly as modelled, so leave a margin"
    return words
