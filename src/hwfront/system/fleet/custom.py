"""An accelerator built from slots. The streaming model gives its silicon, power and price.

It is that model's accelerator reading its DRAM flat out, so its memory rate is the least that the DRAM, the on-chip
fabric and the SRAM can carry.
"""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from hwfront.components.table import Array, Options
from hwfront.inputs.llm.scenario import FleetScenario
from hwfront.inputs.llm.slots import CHIP_SLOTS
from hwfront.inputs.sections import Requirements, Stream
from hwfront.inputs.streaming import StreamScenario
from hwfront.system import graph as graphs
from hwfront.system import sheet as sheets
from hwfront.system.fleet.chips import Chip
from hwfront.system.fleet.shelf import Pick, Shelf
from hwfront.system.fold import MAXIMA, Fold
from hwfront.system.layout import Layout
from hwfront.workloads.hardware import Device
from hwfront.workloads.transformer import BYTES

MEMORY_PATH = ("dram", "interconnect", "sram")
_HALVED_BY = {"dram": ("rate", "holds", "packaged_usd", "joules"), "compute": ("rate", "area", "op_j")}


def as_stream(scenario: FleetScenario, cooling: str, keep: tuple[str, ...] = ()) -> StreamScenario:
    """The streaming scenario of one such accelerator."""
    traffic: dict[str, Any] = {"ops_per_byte": 0, "link_in": 0, "link_out": 0, "tile_traffic": 0, "peer_up": 1e-12}
    design = {"layout": vars(Layout(1, 1, 1)), "cooling": {"part": cooling}}
    values: dict[str, Any] = {f.name: getattr(scenario, f.name) for f in fields(scenario)}
    values |= {"workload": Stream.model_construct(rate=1.0, **traffic), "requirements": Requirements()}
    values |= {"keep": (*scenario.keep, *keep), "design": design | {s: scenario.design[s] for s in CHIP_SLOTS}}
    return StreamScenario(**values)


def shelves(stream: StreamScenario, options: Mapping[str, Options]) -> dict[str, Shelf]:
    graph = graphs.build(stream, "domains")
    graph.remove_node("host_dram")
    cooling = Options([stream.design["cooling"]], stream.parts["cooling"])
    sheet, result = sheets.Sheet(stream, graph, {**options, "cooling": cooling}), {}
    for slot, at in sheet.rows.items():
        columns: dict[str, Any] = {name: column[at] for name, column in sheet.figures.items()}
        table = sheet.tables[slot]
        columns["rate"] = 1 / table.load if slot in MEMORY_PATH else table.channels[0].raw if table.channels else 1.0
        if slot in ("compute", "scale_up"):
            columns["op_j"] = table.flat_out_w / (columns["rate"] if slot == "compute" else table.channels[0].capacity)
        result[slot] = Shelf(sheet.options[slot].rows, columns, _HALVED_BY.get(slot, ("rate", "area")))
    return result


def chip(scenario: FleetScenario, stream: StreamScenario, picks: Mapping[str, Pick], domain: Array) -> Chip:
    """TOPS count 8-bit operations, so 16-bit ones run at half the rate."""
    c, compute, fabric = scenario.catalog.constants, picks["compute"], picks["scale_up"]
    equivalents = max(1.0, BYTES[scenario.precision])

    def device(end: str) -> Device:
        def of(slot: str, name: str = "rate") -> Array:
            return picks[slot].high(name) if end == "high" else picks[slot].low(name)

        usable, operations = np.min([of(slot) for slot in MEMORY_PATH], axis=0), of("compute") * c["matmul_share"]
        return Device(
            flops=operations / equivalents,
            flops16=operations / 2,
            bandwidth=usable / c["dram_pattern_share.stream"],  # as a bought part's, before its workload's share
            memory=of("dram", "holds"),
            fabric=np.maximum(of("scale_up"), 1.0),
            domain=domain,
            network=1.0,
        )

    best = device("high")
    worst = device("low") if any(pick.is_open.any() for pick in picks.values()) else best
    rate = np.asarray(worst.bandwidth * c["dram_pattern_share.stream"])
    least = {name: np.array([pick.low(name) for pick in picks.values()]) for name in sheets.FIGURES}
    columns = sheets.placed(least, np.zeros(1, dtype=bool), 1.0, rate, rate, rate)
    totals = {name: column.max(axis=0) if name in MAXIMA else column.sum(axis=0) for name, column in columns.items()}
    fold, ones = Fold(stream, 1.0, Layout(1, 1, 1), totals), np.ones_like(rate)
    inside = {name: getattr(fold, name) for name in ("one_die", "logic", "leakage", "build_usd")}
    return Chip(
        best=best,
        worst=worst,
        idle_w=least["idle_w"].sum(axis=0) + fold.leakage,
        byte_j=least["joules"].sum(axis=0),
        flop_j=compute.low("op_j") * equivalents,
        link_j=fabric.low("op_j"),
        full_w=fold.accelerator_power,
        area=fold.die_area,
        price=fold.purchase_usd + totals["usd"],
        host_w=ones * c["custom_host_w"],
        host_usd=ones * c["custom_host_usd"],
        per_node=ones * c["most_per_node.practical"],
        sold_in=ones,
        rack_w=0 * ones,
        peak=compute.high("rate") / equivalents,
        inside=inside | {"max_domain": np.where(fabric.present, fabric.high("max_domain"), 1.0)},
    )
