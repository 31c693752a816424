"""This kind is the host's processor, which submits and completes each block."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, ClassVar

from hwfront.core.arrays import exceeds
from hwfront.core.design import Entry
from hwfront.core.findings import Note, note
from hwfront.inputs.fields import Count, InputTable
from hwfront.inputs.units import counted, figure, show
from hwfront.systems.components.kind import Installed, Kind, Ranging
from hwfront.systems.components.practical_limits import HostRule
from hwfront.systems.components.table import Channel, Options, OptionTable, Site, Stage


class HostCpuSlot(InputTable):
    cores: Annotated[Count, "The cores of each host."] = 32


class HostCpu(Kind):
    name, role, fields, sized_by, scatters = "host_cpu", "host processor", HostCpuSlot, "cores", True
    limited_by: ClassVar = {"cores": "most_host_cores"}
    host_rule = HostRule(("cores",), "cores_per_accelerator", is_least=True)

    def table(self, options: Options, site: Site) -> OptionTable:
        """Busy cores = blocks a second × host_time_per_block, and power = busy cores × host_core_w + host_base_w."""
        workload, technology, economics = site.stream, site.technology, site.economics
        busy, half = workload.host_time_per_block / workload.block, workload.host_time_per_block / 2
        host_usd = site.constant("host_usd") if economics.host_usd is None else economics.host_usd
        core_usd = site.constant("core_usd") if economics.core_usd is None else economics.core_usd
        jitter = site.jitter("host")
        return OptionTable(
            channels=(Channel("cores", busy, options["cores"], unit="cores"),),
            stages=(Stage("host submit", jitter, half), Stage("host completion", jitter, half, outbound=True))
            if half
            else (),
            joules=busy * technology.host_core_w,
            idle_w=technology.host_base_w,
            usd=host_usd + options["cores"] * core_usd,
        )

    def notes(self, at: Installed) -> Iterator[Note]:
        each = show(at.site.stream.host_time_per_block, "seconds")
        message = f"At {each} a block, a host keeps {figure(at.demand)} of its cores busy"
        heavy = exceeds(at.load, at.ceiling) or at.demand > 8 * at.per_node
        yield note("host CPU", heavy, message, "; larger blocks would need fewer")

    def describe(self, entry: Entry) -> str:
        return counted(entry["cores"], "core")

    def up_to(self, field: str, most: float, admitted: Sequence[object], ranging: Ranging) -> Sequence[object]:
        least = min(ranging.practice["least_host_cores"], most)
        steps = (1, 2, 3, *range(4, 16, 2), *range(16, 64, 4), *range(64, 4097, 16))
        return [n for n in steps if least <= n <= most] or [int(most)]
