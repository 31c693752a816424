"""This kind is the link between host and accelerator: PCIe, or UCIe within a package."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np

from hwfront.core import grids
from hwfront.core.arrays import Array, Column
from hwfront.core.design import Entry
from hwfront.core.findings import Note, note
from hwfront.inputs.fields import Count, Data, Flag, InputTable, Text, among, whole
from hwfront.inputs.parts import HostLink, Part, is_on_package
from hwfront.inputs.units import counted
from hwfront.systems.components.kind import Installed, Kind, Ranging
from hwfront.systems.components.practical_limits import HostRule
from hwfront.systems.components.table import (
    JOULES_PER_BYTE,
    Channel,
    Options,
    OptionTable,
    Site,
    at_the_fabric,
    if_used,
    transfer,
)

PCIE_FIELDS = ("lanes", "payload", "completion", "read_request", "pull", "tags")
TAGS = (32, 64, 128, 256, 512, 768, 1024)
PacketBytes = Annotated[int, among(64, 128, 256, 512, 1024, 2048, 4096)]


class HostLinkSlot(InputTable):
    part: Annotated[Text, "The kind and generation of the link."] = "PCIe-5.0"
    lanes: Annotated[int, among(1, 2, 4, 8, 12, 16, 32), "The lanes of a PCIe link."] = 16
    count: Annotated[Count, "The number of links."] = 1
    payload: Annotated[PacketBytes, "The largest payload of a PCIe write, in bytes."] = 256
    completion: Annotated[PacketBytes, "The size of a PCIe read's completions, in bytes."] = 128
    read_request: Annotated[PacketBytes, "The largest PCIe read request, in bytes."] = 512
    pull: Annotated[Flag, "Whether the accelerator reads its input, and is not written to."] = True
    tags: Annotated[
        int | None, whole(1e5), "The reads that one link keeps in flight. If stated, they cap its inbound rate."
    ] = None


def _ledger(options: Options, site: Site, payload: Array, header: Column) -> dict[str, Column]:
    """The efficiency is 128/130 × 0.96 × P/(P + H + 8) without FLITs, and 236/256 × 0.995 × P/(P + H) with them.

    PCIe 2.0 and before have 8b/10b in place of 128b/130b.
    """
    encoding = np.where(
        options.figure("gt_per_s") <= site.constant("pcie_8b10b_gt_per_s"),
        site.constant("pcie_8b10b_share"),
        site.constant("pcie_encoding_share"),
    )
    pcie = options.has("kind", "pcie")
    flit = options.has("flit", True) & pcie
    plain = pcie & ~flit
    slower = site.own_lane_gb_per_s / (options.figure("gt_per_s") / 8 * encoding)
    is_slower = pcie & (slower < 0.9)  # a generation halves the rate
    older = {"the card's older generation": np.where(is_slower, slower, 1.0)} if is_slower.any() else {}
    return {
        **older,
        "encoding": np.where(plain, encoding, 1.0),
        "FLIT framing": np.where(flit, site.constant("pcie_flit_share"), 1.0),
        "DLLPs": np.where(plain, site.constant("pcie_dllp_share"), 1.0),
        "replays": np.where(flit, site.constant("pcie_replay_share"), 1.0),
        "headers": np.where(pcie, payload / (payload + header + plain * site.constant("pcie_framing_bytes")), 1.0),
        "protocol": np.where(pcie, 1.0, options.figure("efficiency")),
    }


class HostLinks(Kind):
    name, role, fields, catalogue = "host_link", "host link", HostLinkSlot, "host_link"
    unspoken, ledgers = ("payload", "completion", "read_request", "pull", "tags"), ("inbound", "outbound")
    limited_by: ClassVar = {"count": "most_host_links"}
    host_rule = HostRule(("lanes", "count"), "node_pcie_lanes", is_least=False)

    def table(self, options: Options, site: Site) -> OptionTable:
        """Inbound data is completions of read requests, or writes with `pull = false`. Outbound data is writes.

        No packet or request is larger than the block. With `tags`, inbound ≤ tags × read request / round trip.
        """
        pcie = options.has("kind", "pcie")
        pull = pcie & (options["pull"] > 0)
        lanes = options["lanes"] * options["count"]
        raw = lanes * np.where(pcie, options.figure("gt_per_s") / 8, options.figure("module_gb_per_s")) * 1e9
        write_header = site.constant("pcie_write_header_bytes")
        header = np.where(pull, site.constant("pcie_completion_header_bytes"), write_header)
        round_trip = options.figure("round_trip_us") * 1e-6

        def inbound_in(message: float) -> Channel:
            packet = np.minimum(np.where(pull, options["completion"], options["payload"]), message)
            ledger = _ledger(options, site, packet, header)
            if np.isfinite(tags := np.where(pull, options.stated("tags", math.inf), math.inf)).any():
                in_flight = options["count"] * tags * np.minimum(options["read_request"], message)
                ledger["read tags"] = 1 / np.maximum(raw * math.prod(ledger.values()) * round_trip / in_flight, 1)
            return Channel("inbound", site.traffic("in"), raw, ledger)

        inbound, limits = inbound_in(site.message("in")), {}
        if site.has_platform:  # resident data is loaded in full packets, however small the blocks are
            resident = site.accelerator_resident
            limits["load_seconds"] = resident / inbound_in(math.inf).capacity if resident else 0.0
        request = np.minimum(options["read_request"], site.message("in"))
        written = np.minimum(options["payload"], site.message("out"))
        writes = Channel("outbound", site.traffic("out"), raw, _ledger(options, site, written, write_header))

        # Read requests take 24 encoded bytes of the outbound direction each.
        request_bytes = pull * site.traffic("in") * site.constant("pcie_read_request_bytes") / request
        requests = Channel("read requests", request_bytes, raw, {"encoding": inbound.ledger["encoding"]})
        outbound = requests
        if site.traffic("out"):
            outbound = replace(
                writes, ledger={**writes.ledger, "read requests": writes.load / (writes.load + requests.load)}
            )

        link_in = transfer("link in", site, inbound, "link", round_trip)
        link_out = transfer("link out", site, writes, "link", round_trip / 2, index=1, outbound=True)
        return OptionTable(
            channels=(inbound, outbound),
            stages=if_used(site, link_in, link_out),
            joules=site.traffic() * options.figure("pj_per_bit") * JOULES_PER_BYTE,
            idle_w=lanes * options.figure("idle_w_per_lane"),
            area=lanes * options.figure("phy_mm2_per_lane"),
            edge=lanes * options.figure("edge_mm_per_lane"),
            limits=limits,
            usd=lanes * options.figure("usd_per_lane"),
            **at_the_fabric(site, options["count"]),
        )

    def notes(self, at: Installed) -> Iterator[Note]:
        """By Little's law, reads outstanding = inbound rate × round trip / read request."""
        if at.entry.get("pull") and (rate := at.traffic("in")):
            part = at.part_as(HostLink)
            request = min(at.entry["read_request"], at.site.message("in"))
            needed = math.ceil(rate / at.entry["count"] * part.round_trip_us * 1e-6 / request)
            usual = at.site.constant("pcie_read_tags." + ("since_gen4" if part.gt_per_s > 8 else "before_gen4"))
            tags = at.entry.get("tags", usual)
            message = f"Each PCIe link needs {counted(needed, 'read')} outstanding, and has {tags:.0f} tags"
            yield note("read tags", needed > tags, message, "; use larger read requests or more links")

    def describe(self, entry: Entry) -> str:
        return super().describe(entry) + (f" x{entry['lanes']}" if "lanes" in entry else "")

    def lacks(self, part: Part | None) -> Mapping[str, str]:
        fix = "applies to PCIe, not {part}; remove it, and give the modules as count"
        return dict.fromkeys(PCIE_FIELDS, fix) if is_on_package(part) else {}

    def is_offered(self, part: Part, ranging: Ranging) -> bool:
        platform = ranging.practice.platform
        return not (platform and isinstance(part, HostLink) and part.gt_per_s > platform.most_link_gt_per_s)

    def listed(self, field: str, part: Part | None) -> Sequence[object] | None:
        return TAGS if field == "tags" else None

    def default_values(self, field: str, part: Part | None, ranging: Ranging) -> Sequence[object] | None:
        if field == "lanes":
            least = ranging.practice.platform.least_lanes if ranging.practice.platform else 4
            return sorted({*grids.powers_of_two(least, 16), ranging.given["lanes"]})
        return super().default_values(field, part, ranging)

    def unit(self, entry: Entry, part: Part | None) -> Data:
        one = {**HostLinkSlot().model_dump(exclude_none=True), **entry, "count": 1, "lanes": 16}
        return {name: value for name, value in one.items() if name not in self.lacks(part)}

    def scaled(self, unit: Entry, units: float, site: Site) -> Data | None:
        if "lanes" in unit and units * (1 - 1e-12) <= 1:
            return {**unit, "lanes": next(n for n in (1, 2, 4, 8, 16) if n >= 16 * units * (1 - 1e-12))}
        return super().scaled(unit, units, site)
