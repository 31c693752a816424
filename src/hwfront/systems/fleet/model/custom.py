"""A custom accelerator is built from slots. The streaming model gives its silicon, power and price.

It is that model's accelerator reading its DRAM flat out, so its memory rate is the least that the DRAM, the on-chip
fabric and the SRAM can carry.
"""

import math
from collections.abc import Mapping
from dataclasses import asdict, fields, replace

import numpy as np

from hwfront.core.arrays import Array, Column
from hwfront.core.design import Design
from hwfront.core.formulas import Values
from hwfront.inputs.fields import Data
from hwfront.inputs.stream_keys import Requirements, Stream
from hwfront.inputs.units import BYTES
from hwfront.systems import compute_forms
from hwfront.systems.components.array import Arrays
from hwfront.systems.components.table import Options
from hwfront.systems.fleet.llm import transformer
from hwfront.systems.fleet.llm.hardware import ArrayDevice, Device
from hwfront.systems.fleet.model.chips import PoolChip
from hwfront.systems.fleet.model.kd_tree import KdTree, Pick
from hwfront.systems.fleet.scenario import FleetScenario
from hwfront.systems.fleet.slots import CHIP_SLOTS
from hwfront.systems.graph.model.columns import AT_REST, SETTINGS, WITH_THE_WORK, placed, totals
from hwfront.systems.graph.model.layout import Layout
from hwfront.systems.graph.model.option_matrix import OptionMatrix
from hwfront.systems.graph.model.routing import Routing
from hwfront.systems.graph.model.usage import Usage
from hwfront.systems.graph.reading import FORM
from hwfront.systems.graph.scenario import GraphScenario
from hwfront.systems.graph.system import GraphSystem
from hwfront.systems.graph.template import Variant
from hwfront.systems.work import mapping

MEMORY_PATH = ("dram", "interconnect", "sram")
MANY_TOKENS = 4096
MULTIPLIES_A_LAYER = 4
"""A layer multiplies into attention, out of it, into the MLP and out of it."""
_HALVED_BY = {"dram": ("rate", "holds", "packaged_usd", "joules"), "compute": ("mapped", "area", "op_j", "padding")}


def value_bytes(scenario: FleetScenario) -> float:
    """Return the bytes of a value, without the scales that 4-bit formats carry."""
    return BYTES[scenario.precision] if BYTES[scenario.precision] >= 1 else 0.5


def multiply(scenario: FleetScenario, tensor: int, tokens: int = MANY_TOKENS) -> dict[str, int]:
    """Return the mean multiply of a layer, on one accelerator of a tensor group."""
    s = scenario.workload.model
    weights = transformer.parameters(s).every_token + transformer.active_expert_parameters(s)
    return {"m": tokens, "k": s.hidden, "n": math.ceil(weights / (s.layers * MULTIPLIES_A_LAYER * s.hidden * tensor))}


def as_stream(scenario: FleetScenario, cooling: str, keep: tuple[str, ...] = (), tensor: int = 1) -> GraphScenario:
    """Return the streaming scenario of one such accelerator."""
    traffic: Data = {"ops_per_byte": 0, "link_in": 0, "link_out": 0, "tile_traffic": 0, "peer_up": 1e-12}
    traffic["matmul"] = multiply(scenario, tensor)
    design = {"layout": asdict(Layout(1, 1, 1)), "cooling": {"part": cooling}}
    values: Data = {f.name: getattr(scenario, f.name) for f in fields(scenario)}
    values |= {"workload": Stream.model_construct(rate=1.0, **traffic), "requirements": Requirements(), "log": None}
    form = compute_forms.narrowed(FORM, scenario.is_array)
    values |= {
        "form": form,
        "parts": {s: scenario.catalog.parts.get(kind.catalogue, {}) for s, kind in form.slots.items()},
    }
    values["limits"] = replace(scenario.limits, bounds={})  # those are on the fleet
    values |= {"keep": (*scenario.keep, *keep), "design": Design(design) | {s: scenario.design[s] for s in CHIP_SLOTS}}
    values["compiler"] = GraphSystem
    return GraphScenario(**values)


def _mapped(stream: GraphScenario, options: Options, capacity: Column) -> dict[str, Column]:
    """Return the columns of an array's time for M tokens, (max(M in whole tiles, least) + fill) / its `mapped` rate.

    That is the mapping's own time for a weight-stationary array. For the other dataflow it is so at 1 token and at
    4,096, and leaves out how the last wave fills in between.
    """
    if not stream.is_array:
        return {"mapped": options["tops"] * 1e12 * stream.catalog.constants["matmul_share"], "padding": 1.0}
    arrays, sides = Arrays(options, stream.catalog.constants), stream.workload.matmul
    fill = (1 - arrays.holds_outputs) * (options["rows"] + options["columns"])
    padding = arrays.mapped(**sides | {"m": 1}).cycles / arrays.mapped(**sides).cycles * (MANY_TOKENS + fill)
    return {
        "mapped": capacity * (1 + fill / MANY_TOKENS),
        "tile": np.where(arrays.holds_outputs, options["rows"], 1.0),
        "least": padding - fill,
        "fill": fill,
        "padding": padding,
        "value_bytes": options["bits"] / 8,
    }


def _reuse(scenario: FleetScenario, stream: GraphScenario, sram: Options) -> dict[str, Column]:
    """Return the FLOPs for each byte of DRAM traffic in the best tiling, and the SRAM that the smallest tile takes."""
    (m, k, n), size = stream.workload.matmul.values(), value_bytes(scenario)
    least = mapping.least_sram(m, k, n, size)
    tilings = [mapping.tiling(m, k, n, max(mb * 1e6, least), size) for mb in sram["mb"].tolist()]
    reuse = np.array([2.0 * m * k * n / (tiling.reads + tiling.writes) for tiling in tilings if tiling])
    return {"reuse": reuse, "least_bytes": least}


def trees(scenario: FleetScenario, stream: GraphScenario, options: Mapping[str, Options]) -> dict[str, KdTree]:
    cooling = Options([dict(stream.design["cooling"])], stream.parts["cooling"])
    routing = Routing(stream, Variant())
    matrix, result = OptionMatrix(stream, routing, {**options, "cooling": cooling}), {}
    usage = Usage(matrix, routing.uses([[0]]))
    for slot, at in matrix.rows.items():
        (table,) = matrix.tables[slot]
        columns: Data = {name: column[at] for name, column in matrix.figures.items()} | dict(table.limits)
        columns |= dict(zip(WITH_THE_WORK, usage.work[:, 0, at], strict=True))
        columns["rate"] = 1 / table.load if slot in MEMORY_PATH else table.channels[0].raw if table.channels else 1.0
        if slot in ("compute", "scale_up"):
            columns["op_j"] = table.flat_out_w / (columns["rate"] if slot == "compute" else table.channels[0].capacity)
        if slot == "compute":
            columns |= _mapped(stream, options[slot], table.channels[0].capacity)
        if slot == "sram" and stream.is_array:
            columns |= _reuse(scenario, stream, options[slot])
        result[slot] = KdTree(matrix.options[slot].rows, columns, _HALVED_BY.get(slot, ("rate", "area")))
    return result


def _padding(compute: Pick, is_best: bool) -> dict[str, Array]:
    """Where a box has several sizes of tile, the worst may waste nearly all of the largest."""
    end, tile = compute.low if is_best else compute.high, compute.high("tile")
    one_size = compute.low("tile") == tile
    wasted = np.where(one_size | is_best, 0.0, tile)
    return {"tile": np.where(one_size, tile, 1.0), "least": end("least"), "fill": end("fill") + wasted}


def chip(scenario: FleetScenario, stream: GraphScenario, picks: Mapping[str, Pick], domain: Array) -> PoolChip:
    """TOPS count 8-bit operations, so 16-bit ones run at half the rate. An array's element takes one value a cycle."""
    c, compute, fabric = scenario.catalog.constants, picks["compute"], picks["scale_up"]
    narrowest = compute.low("value_bytes") if stream.is_array else 1.0  # a stock has arrays of one width only
    equivalents = np.maximum(narrowest, 2 if scenario.precision == "int4" else value_bytes(scenario))

    def device(end: str) -> Device:
        def of(slot: str, name: str = "rate") -> Array:
            return picks[slot].high(name) if end == "high" else picks[slot].low(name)

        usable, flops = np.min([of(slot) for slot in MEMORY_PATH], axis=0), of("compute", "mapped") / equivalents
        if stream.is_array:
            flops = np.minimum(flops, usable * of("sram", "reuse"))
        plain = Device(
            flops=flops,
            flops16=flops * equivalents / np.maximum(narrowest, 2),
            bandwidth=usable / c["dram_pattern_share.stream"],  # as a bought part's, before its workload's share
            memory=of("dram", "holds"),
            fabric=np.maximum(of("scale_up"), 1.0),
            domain=domain,
            network=1.0,
            in_fp4=float(scenario.precision in ("fp4", "mxfp4")),
        )
        return ArrayDevice(**vars(plain), **_padding(compute, end == "high")) if stream.is_array else plain

    best = device("high")
    worst = device("low") if any(pick.is_open.any() for pick in picks.values()) else best
    rate = np.asarray(worst.bandwidth * c["dram_pattern_share.stream"])
    names = (*AT_REST, *WITH_THE_WORK, *SETTINGS)
    least = {name: np.array([pick.low(name) for pick in picks.values()]) for name in names}
    peak = {name: (least[name] * rate)[None] for name in WITH_THE_WORK}
    on_host, is_working = np.zeros(1, dtype=bool), np.ones((1, 1, 1), dtype=bool)
    columns = placed(least, on_host, 1.0, 1.0, 1.0, is_working, peak["joules"][0], peak)
    problem, ones = stream.system, np.ones_like(rate)
    values = Values(problem.metrics, problem.inputs(Layout(1, 1, 1)) | totals(columns))
    inside = {name: values[name] for name in ("one_die", "logic", "build_usd")}
    if stream.is_array:
        inside |= {
            "junction": values["junction"],
            "sram bytes": picks["sram"].high("bytes"),
            "sram tile": picks["sram"].low("least_bytes"),
        }
    return PoolChip(
        best=best,
        worst=worst,
        idle_w=least["idle_w"].sum(axis=0) + values["leakage"],
        byte_j=least["joules"].sum(axis=0),
        flop_j=compute.low("op_j") * equivalents,
        link_j=fabric.low("op_j"),
        full_w=values["accelerator_power"],
        area=values["die_area"],
        price=values["hardware_usd"],
        host_w=ones * c["custom_host_w"],
        host_usd=ones * c["custom_host_usd"],
        per_node=ones * c["most_per_node.practical"],
        sold_in=ones,
        rack_w=0 * ones,
        peak=compute.high("rate") / equivalents,
        inside=inside | {"max_domain": np.where(fabric.present, fabric.high("max_domain"), 1.0)},
    )
