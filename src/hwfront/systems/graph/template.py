"""This module holds the built-in system: its slots, how a stream wires them, and its flows over those wires.

This is the template that a scenario's [workload] fills in. Other modules go by a slot's kind or role, not by its name.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import networkx as nx

from hwfront.core.arrays import exceeds
from hwfront.core.design import COMPUTE, COOLING, DRAM, FABRIC, LAYOUT, PACKAGE, PROCESS, SRAM
from hwfront.inputs.stream_keys import Stream
from hwfront.systems.components.compute import Compute
from hwfront.systems.components.dram import DeviceDram, HostDram
from hwfront.systems.components.enclosure import Cooler, Package, Process
from hwfront.systems.components.grouping import Grouping
from hwfront.systems.components.host_cpu import HostCpu
from hwfront.systems.components.host_link import HostLinks
from hwfront.systems.components.interconnect import OnChipFabric
from hwfront.systems.components.kind import Kind
from hwfront.systems.components.peers import ScaleOut, ScaleUp
from hwfront.systems.components.ports import Egress, Ingress
from hwfront.systems.components.sram import Sram
from hwfront.systems.work import mapping
from hwfront.systems.work.flows import Direction, Flow, Placement, Visit
from hwfront.systems.work.inference import DramTraffic

Wire = tuple[str, str]
BUILT_IN: dict[str, Kind] = {
    LAYOUT: Grouping(),
    COMPUTE: Compute(),
    SRAM: Sram(),
    FABRIC: OnChipFabric(),
    DRAM: DeviceDram(),
    "host_link": HostLinks(),
    "host_dram": HostDram(),
    "host_cpu": HostCpu(),
    "ingress": Ingress(),
    "egress": Egress(),
    "scale_up": ScaleUp(),
    "scale_out": ScaleOut(),
    PACKAGE: Package(),
    COOLING: Cooler(),
    PROCESS: Process(),
}
_ON_CHIP = (FABRIC, PACKAGE, SRAM, COMPUTE)
_PATH = ("workload.source", "workload.sink", "workload.unified_memory", "platform")
_PEERS = ("workload.peer_up", "workload.peer_out")
_MEMORY = ("workload.dram_read", "workload.dram_write", "workload.resident", "workload.sharded", "workload.resident_in")
_CAUSES = {DRAM: _MEMORY, "scale_up": _PEERS, "scale_out": _PEERS}


@dataclass(frozen=True)
class Variant:
    """A variant is the few things about a design that change its flows. Designs that agree in them share a graph."""

    reach: Literal["alone", "domains", "one domain"] = "domains"
    """This says whether the accelerators have no fabric, form several domains, or are all in one."""
    array_bits: int | None = None
    in_sram: bool = False
    """This says whether the SRAM holds the resident data that may be in either memory."""

    inside: tuple[str, ...] = ()
    """A bought part stands in for these slots."""
    own_port_gb_per_s: float = math.inf
    """A bought module's own port has this rate."""
    own_lane_gb_per_s: float = math.inf
    """A bought card's PCIe lanes have this rate."""

    streamed: tuple[tuple[str, DramTraffic], ...] = ()
    """A bought part with no DRAM takes this from its host and gives it back, for each byte that a network processes."""

    traffic: tuple[tuple[str, DramTraffic], ...] = ()
    """This is what each network moves to and from a custom chip's DRAM, by the key of its stream or its task."""

    refetched: tuple[tuple[str, DramTraffic], ...] = ()
    """This is the DRAM traffic that an array's tiling adds for each byte processed, by the key of the stream."""


def has_host(workload: Stream) -> bool:
    return workload.source != "on-card" or (workload.sink == "host" and workload.output > 0)


def _host_memory(w: Stream, is_staged: bool) -> str:
    """Return where the host's data is. With unified memory, staged data crosses the fabric to or from DRAM."""
    return "host_dram" if not w.unified_memory else FABRIC if is_staged else DRAM


def exit_slot(workload: Stream) -> str:
    """Return where the output ends. Ethernet ports that bring the input also take it away."""
    if workload.sink != "network":
        return _host_memory(workload, workload.stage_out)
    return "ingress" if workload.source.startswith(("network", "on-card")) else "egress"


def _needs_dram(w: Stream, in_sram: bool) -> bool:
    is_resident = w.resident and (w.resident_in == "dram" or (w.resident_in == "either" and not in_sram))
    is_shared = w.unified_memory and has_host(w)
    return bool(w.dram_read or w.dram_write or w.staged or w.sharded or is_resident or is_shared)


def holds_resident(streams: Sequence[Stream], sram_bytes: float) -> bool:
    """Return whether some resident data may be in either memory, and the SRAM holds it beside what must be there."""
    is_free = any(w.resident and w.resident_in == "either" for w in streams)
    return is_free and not exceeds(sum(w.resident for w in streams if w.resident_in != "dram"), sram_bytes)


def wires(workload: Stream, in_sram: bool = False) -> list[Wire]:
    """Return the connections that data can take. They form a tree, so each flow has one route."""
    w = workload
    result = [("interconnect", "sram"), ("sram", "compute")]
    if has_host(w) and not w.unified_memory:
        result += [("host_dram", "host_link"), ("host_link", "interconnect")]
    if w.source != "host":
        direct = "host_link" if w.source.endswith("-direct") else "host_dram"
        result.append(("ingress", "interconnect" if w.source == "on-card" or w.unified_memory else direct))
    if exit_slot(w) == "egress":
        result.append((FABRIC if w.unified_memory else "host_dram", "egress"))
    if _needs_dram(w, in_sram):
        result.append(("interconnect", "dram"))
    if w.has_peers:
        result.append(("interconnect", "scale_up"))
    if w.peer_out:
        result.append(("interconnect", "scale_out"))
    return result


def every_wire(streams: Sequence[Stream], has_tasks: bool) -> list[Wire]:
    """Return the wires of some streams. Tasks may use the host, the DRAM and ports on the card as well."""
    found = [wire for each in streams for wire in wires(each)]
    if has_tasks:
        found += [(FABRIC, SRAM), (SRAM, COMPUTE), (FABRIC, DRAM), ("host_dram", "host_link"), ("host_link", FABRIC)]
        found += [("ingress", FABRIC)] if all(each.source == "host" for each in streams) else []
    return list(dict.fromkeys(found))


def clash(first: Stream, other: Stream) -> str:
    """Return why two streams cannot share one system, if so. The first one sets its ports and its peers."""
    if other.source not in ("host", first.source):
        fix = f'list first the stream whose source is "{other.source}", and let the rest match it or use "host"'
        return f"a system has one ingress, so {fix}"
    if other.has_peers and (not first.has_peers or other.peer_group != first.peer_group):
        return "list first the stream with peer traffic, and give all such streams one peer_group"
    return ""


def on_host(slot: str, workload: Stream) -> bool:
    """Return whether a built-in slot is filled once a node, not once an accelerator."""
    if workload.unified_memory:
        return slot == "host_cpu"
    return slot in ("host_dram", "host_cpu", "egress") or (slot == "ingress" and workload.source != "on-card")


def slots_of(workload: Stream) -> set[str]:
    """Return the slots that a stream needs."""
    return {*(slot for wire in wires(workload) for slot in wire), *(["host_cpu"] if has_host(workload) else [])}


def spliced(present: Sequence[Wire], splices: Mapping[str, Wire]) -> list[Wire]:
    """Return the wiring with each component put into the wire between two others, where there is such a wire."""
    result = list(present)
    for name, (first, second) in splices.items():
        rest = [wire for wire in result if set(wire) != {first, second}]
        result = result if len(rest) == len(result) else [*rest, (first, name), (name, second)]
    return result


def placement(w: Stream, splices: Mapping[str, Wire], variant: Variant, key: str) -> tuple[Placement, list[Wire]]:
    """Return what a stream asks of each slot, and its wires. Accelerators that are all in one domain need no network.

    `key` is that of the stream or its task in the variant.
    """
    tree: nx.Graph[str] = nx.Graph(spliced(wires(w, variant.in_sram), splices))
    reads, writes = dict(variant.refetched).get(key, (0.0, 0.0))
    fetched, swapped = dict(variant.streamed).get(key, (0.0, 0.0)) if "host_dram" in tree else (0.0, 0.0)
    wanted: list[tuple[str, float, str, str, Direction]] = [
        ("input", w.link_in, _host_memory(w, w.stage_in) if w.source == "host" else "ingress", COMPUTE, "in"),
        ("weights and maps", fetched, "host_dram", COMPUTE, "in"),
        ("maps", swapped, COMPUTE, "host_dram", "out"),
        ("DRAM reads", w.dram_read + w.staged + reads, DRAM, COMPUTE, "in"),
        ("DRAM writes", w.dram_write + w.staged + writes, COMPUTE, DRAM, "out"),
        ("tile traffic", w.tile_traffic, SRAM, FABRIC, "tiles"),
        ("group exchange", w.peer_up, FABRIC, "scale_up", "both"),
        ("system exchange", w.peer_out, FABRIC, "scale_up" if variant.reach == "one domain" else "scale_out", "both"),
        ("output", w.output, COMPUTE, exit_slot(w), "out"),
    ]
    flows = [
        Flow(name, amount, tuple(nx.shortest_path(tree, start, end)), direction)
        for name, amount, start, end, direction in wanted
        if amount > 0
    ]
    if "scale_up" in tree and variant.reach == "alone" and not w.peer_up:
        tree.remove_nodes_from(nx.shortest_path(tree, FABRIC, "scale_up")[1:])
    if has_host(w):
        tree.add_edge("host_cpu", FABRIC if w.unified_memory else "host_dram")
    on_chip = w.resident * (w.resident_in == "sram" or (w.resident_in == "either" and variant.in_sram))
    in_dram = w.resident - on_chip + w.host_resident * bool(w.unified_memory and has_host(w))
    held = {DRAM: (in_dram, w.sharded), SRAM: (on_chip, 0.0), "host_dram": (w.host_resident, 0.0)}
    visits = {}
    for slot in _in_order(flows, [slot for slot in (*BUILT_IN, *splices) if slot in tree]):
        passing = tuple(flow for flow in flows if (FABRIC if slot == PACKAGE else slot) in flow.route)
        visits[slot] = Visit(passing, mapping.operations(w) * (slot == COMPUTE), *held.get(slot, ()))
    return Placement({}, visits), list(tree.edges)


def _in_order(flows: Sequence[Flow], slots: Sequence[str]) -> list[str]:
    """Order slots: the host's side of the inbound routes, the rest of those, the chip, and then the outbound."""
    inbound = [slot for flow in flows if flow.direction == "in" for slot in flow.route if slot not in _ON_CHIP]
    if "host_cpu" in slots:
        at = inbound.index("host_link") if "host_link" in inbound else 0
        inbound[at:at] = [slot for slot in ("host_dram", "host_cpu") if slot in slots]
    return list(dict.fromkeys([*inbound, *_ON_CHIP, *(slot for flow in flows for slot in flow.route), *slots]))


def unused_slots(design: Collection[str]) -> Iterator[tuple[list[str], str, tuple[str, ...]]]:
    """Yield the keys that have no effect for want of a slot, with the reason and the keys that make it so."""
    if DRAM not in design:
        yield ["technology.memory_controller"], "the accelerator has no DRAM", _MEMORY
    for slot in (slot for slot in BUILT_IN if slot not in (*design, PROCESS)):
        yield [f"design.{slot}", f"search.{slot}"], "no flow of this workload needs it", _CAUSES.get(slot, _PATH)
    if "host_cpu" not in design:
        keys = ["economics.host_usd", "economics.core_usd", "technology.host_core_w", "technology.host_base_w"]
        yield keys, "this system has no host", _PATH
    if "scale_up" not in design:
        yield ["design.layout.domain", "search.layout.domain"], "the workload has no peer traffic", _PEERS


def unused_keys(w: Stream, key: str) -> Iterator[tuple[list[str], str, tuple[str, ...]]]:
    """Yield the keys of the stream at `key` that have no effect, with the reason and the keys that make it so."""
    path = (f"{key}.source", f"{key}.sink")
    if not w.source.startswith(("network", "on-card")) and w.sink != "network":
        yield [f"{key}.mtu", f"{key}.framing"], "no data passes an Ethernet port", path
    if w.source == "host":
        yield [f"{key}.source_ports", f"{key}.source_speed"], "the input comes from the host", path
    if not w.resident:
        yield [f"{key}.resident_in"], "nothing is resident", (f"{key}.resident",)
    if w.sink == "none":
        yield [f"{key}.link_out", f"{key}.stage_out"], 'the sink is "none"', path
    if not w.has_peers:
        yield [f"{key}.peer_group"], "the workload has no peer traffic", (f"{key}.peer_up", f"{key}.peer_out")
    if not has_host(w):
        yield [f"{key}.host_time_per_block", f"{key}.host_resident"], "this system has no host", path
