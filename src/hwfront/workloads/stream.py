"""The flows of a streaming workload."""

from hwfront.inputs import wiring
from hwfront.inputs.sections import Stream
from hwfront.workloads.flows import Flow


def flows(w: Stream, one_domain: bool) -> list[Flow]:
    """In the order in which a block meets them. With all accelerators in `one_domain`, none needs the network."""
    every = [
        Flow("input", w.link_in, "host_dram" if w.source == "host" else "ingress", "compute", "in"),
        Flow("DRAM reads", w.dram_read + w.staged, "dram", "compute", "in"),
        Flow("DRAM writes", w.dram_write + w.staged, "compute", "dram", "out"),
        Flow("tile traffic", w.tile_traffic, "sram", "interconnect", "tiles"),
        Flow("group exchange", w.peer_up, "interconnect", "scale_up", "both"),
        Flow("system exchange", w.peer_out, "interconnect", "scale_up" if one_domain else "scale_out", "both"),
        Flow("output", w.output, "compute", wiring.exit_slot(w), "out"),
    ]
    return [flow for flow in every if flow.amount > 0]


def operations(w: Stream) -> float:
    """Operations for each byte processed."""
    return w.ops_per_byte + w.ops_per_block / w.block
