"""This module composes the document of an accelerator's inside, with its charts. A report shows the same folds."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from hwfront.core.arrays import exceeds
from hwfront.core.documents import axes
from hwfront.core.documents.blocks import (
    BAD,
    BOLD,
    QUIET,
    Cell,
    Document,
    Drawing,
    OnPage,
    Table,
    Total,
    Words,
    paragraph,
    pass_or_fail,
)
from hwfront.core.documents.charts import Chart, Guide, Mark, Panel, Series
from hwfront.core.documents.pictures import Floorplan
from hwfront.inputs.errors import listing
from hwfront.inputs.units import counted, figure, show
from hwfront.systems.graph.explain.array_figures import ArrayFigures, Heat, Multiply

if TYPE_CHECKING:
    from hwfront.systems.graph.explain.chip import Chip, ControllerFigures

_LIMITS = {"bus": "its data bus", "activates": "the rate of row activates", "queue": "its queue"}


def _array(page: Document, result: Chip, array: ArrayFigures) -> None:
    page = page.fold("Array", result.scenario.describe("compute", result.design["compute"]))
    rows: list[list[Words]] = [
        [
            "peak",
            f"{figure(array.peak_tops, 4)} TOPS",
            (f"at {figure(array.clock_ghz)} GHz, in 8-bit operations", QUIET),
        ],
        ["achieved", show(array.achieved_share, "share"), ("on the multiply below, after control losses", QUIET)],
        ["energy", f"{figure(array.pj_per_op)} pJ", ("an operation", QUIET)],
        ["area", show(array.area_mm2, "mm2"), ""],
    ]
    page.table("lrw", rows)


def _multiply(page: Document, result: Chip, found: Multiply) -> None:
    page = page.fold("Multiply", f"{found.m:,} × {found.k:,} by {found.k:,} × {found.n:,}")
    rows: list[list[Words]] = [
        [
            _own(name, name == result.design["compute"]["dataflow"]),
            *(show(share, "share") for share in (d.spatial, d.temporal, d.parallel, d.utilisation)),
            f"{d.split_k:,}",
            f"{d.cycles:,}",
        ]
        for name, d in found.dataflows.items()
    ]
    page.table("lrrrrrr", rows, ["dataflow", "spatial", "temporal", "parallel", "in all", "split K", "cycles"])
    sram = show(result.design["sram"]["mb"] * 1e6, "bytes")
    if not (t := found.tiling):
        page.say(
            (f"No tile fits in {sram} of SRAM: the least is {show(found.least_sram_bytes, 'bytes')}.", BAD), indent=2
        )
        return
    sums = "partial sums go out to DRAM" if t.spills else "partial sums stay on chip"
    moved = f"It reads {show(t.reads, 'bytes')} and writes {show(t.writes, 'bytes')}."
    page.say(f"In {sram} of SRAM, tiles of {t.m:,} × {t.k:,} × {t.n:,} hold the {t.held}; {sums}. {moved}", indent=2)
    if found.binds:
        times = f"compute takes {show(found.compute_s, 'seconds')}, and DRAM {show(found.dram_s, 'seconds')}"
        page.say(f"{'DRAM' if found.binds == 'dram' else 'Compute'} binds: {times}.", indent=2)


def _controller(page: Document, result: Chip, found: ControllerFigures) -> None:
    page = page.fold("Memory controller", f"on {result.design['dram']['part']}")
    shares = " × ".join(f"{show(share, 'share')} {name}" for name, share in found.shares.items() if share < 1)
    page.say(f"Efficiency {show(found.efficiency, 'share')} = {shares or 'no loss'}.", indent=2)
    deeper = f"; {found.queue_to_fill:,} requests would fill the channel" if found.binds == "queue" else ""
    page.say(f"It is bound by {_LIMITS[found.binds]}{deeper}.", indent=2)
    if not found.in_use:
        page.say(("Not in use: set technology.memory_controller = true for the model to take it.", QUIET), indent=2)


_THESE, _SAME_PEAK = "these cores", "as many cores as give the same peak"


def _marks(chip: Chip, name: str) -> list[Mark]:
    return _bounded((point.volts, asdict(point)[name]) for point in chip.voltages)


def _bounded(points: Iterable[tuple[float, float]]) -> list[Mark]:
    return [Mark(x, y) for x, y in points if math.isfinite(y)]


def _drawn(panels: Iterable[Panel]) -> list[Panel]:
    return [panel for panel in panels if any(series.marks for series in panel.series)]


def voltages(chip: Chip) -> Chart | None:
    if not chip.heat:
        return None

    def these(name: str) -> Series:
        return Series(_THESE, _marks(chip, name), "blue", "dot")

    def same_peak(name: str) -> Series:
        return Series(_SAME_PEAK, _marks(chip, name), "orange", "dot", dashes="6 3")

    limit = Guide(chip.heat.limit_c, f"limit {show(chip.heat.limit_c, 'celsius')}", "bad")
    junctions = [these("junction_c"), same_peak("same_peak_junction_c")]
    panels = [
        Panel(axes.of("Junction at full load", "celsius", log=False), junctions, [limit], 170),
        Panel(axes.of("Peak, 8-bit TOPS", "plain", zero=True), [these("peak_tops")], height=100),
        Panel(axes.of("One accelerator at full load", "watts", zero=True), [same_peak("accelerator_power_w")], (), 100),
        Panel(axes.of("Its silicon", "mm2", zero=True), [same_peak("die_area_mm2")], height=100),
    ]
    own, runs_away = chip.design["compute"]["volts"], any(len(s.marks) < len(chip.voltages) for s in junctions)
    return Chart(
        "Junction, peak, power and silicon against the voltage",
        axes.of("Voltage", "volts", log=False),
        _drawn(panels),
        rules=[Guide(own, "this design")],
        reach=[point.volts for point in chip.voltages],
        note="A point is missing where the heat runs away." if runs_away else "",
    )


def chiplets(chip: Chip) -> Chart:
    """Dies that are too large to make have no price drawn."""
    prices = _bounded((row.dies, row.price_usd) for row in chip.chiplets if row.fits_reticle)
    cheapest = [Mark(mark.x, mark.y, show(mark.y, "usd")) for mark in prices if mark.x == chip.cheapest_dies]
    priced = [Series("", prices, "blue", "dot"), Series("the cheapest", cheapest, "ink", "diamond", joined=False)]
    sizes = Series("", _bounded((row.dies, row.die_mm2) for row in chip.chiplets), "blue", "dot")
    reticle = Guide(chip.reticle_mm2, f"reticle {show(chip.reticle_mm2, 'mm2')}", "bad")
    panels = [
        Panel(axes.of("Price of one accelerator", "usd"), priced, height=140),
        Panel(axes.of("Each die", "mm2", zero=True), [sizes], [reticle], 140),
    ]
    over = [str(row.dies) for row in chip.chiplets if not row.fits_reticle]
    return Chart(
        "An accelerator's price and the size of a die against the number of dies",
        axes.of("Dies", "plain", log=False, whole=True),
        _drawn(panels),
        rules=[Guide(chip.package.dies, "this design")],
        note=f"No price is drawn at {listing(over, 'or')}, where a die is over the reticle." if over else "",
    )


_AREAS = {
    "dram": "dram interface",
    "package": "die-to-die links",
    "overhead": "floorplan overhead",
    "pad limit": "empty, for the pads",
}


def _own(text: str, is_own: bool) -> str:
    return f"{text} ◀" if is_own else text


def _against_limit(text: str, is_over: bool) -> Words:
    return (f"{text} !", BAD) if is_over else f"{text}  "


def _junction(celsius: float, heat: Heat) -> Words:
    return _against_limit(
        "runaway" if math.isinf(celsius) else show(celsius, "celsius"), exceeds(celsius, heat.limit_c)
    )


def _floorplan(page: Document, chip: Chip) -> None:
    page = page.fold(
        "Floorplan and package", f"{counted(chip.package.dies, 'die')} of {show(chip.package.die_mm2, 'mm2')}"
    )
    areas = {_AREAS.get(slot, slot): mm2 for slot, mm2 in sorted(chip.floorplan_mm2.items(), key=lambda part: -part[1])}
    scale = "Areas are to scale, each drawing by its own ruler. The model gives no shapes or places."
    if "dram" in chip.design and not chip.package.stacks:
        scale += " DRAM that is not stacked lies off the package."
    page.append(OnPage(lambda: [paragraph(scale), Floorplan(areas, chip.package, chip.reticle_mm2)]))
    rows: list[list[Words]] = [
        [name, Cell(bar=mm2 / max(areas.values())), show(mm2, "mm2")] for name, mm2 in areas.items()
    ]
    page.table("lbr", [*rows, Total(["total", "", show(chip.die_area_mm2, "mm2")])])


def _heat(page: Document, chip: Chip, heat: Heat) -> None:
    page = page.fold("Voltage and heat", f"at full load, with {chip.design['cooling']['part']} cooling")
    highest = show(heat.highest_volts, "volts", 4) if heat.highest_volts else "none"
    junction = "runaway" if heat.runaway else show(heat.junction_c, "celsius")
    rows: list[list[Words]] = [
        ["junction", junction, (f"limit {show(heat.limit_c, 'celsius')}", QUIET)],
        ["on the dies", show(heat.die_power_w, "watts"), (f"leakage {show(heat.leakage_w, 'watts')}", QUIET)],
        ["density", "unbounded" if heat.runaway else f"{figure(heat.w_per_mm2)} W/mm²", ""],
        ["highest voltage", highest, ("at which these cores stay within the limit", QUIET)],
    ]
    page += Table("lrw", rows), Drawing(partial(voltages, chip))
    rows = [
        [
            _own(f"{p.volts:.3g}", p.volts == chip.design["compute"]["volts"]),
            *(f"{p.clock_ghz:.2f}", f"{p.pj_per_op:.3f}", figure(p.peak_tops, 4), _junction(p.junction_c, heat)),
            *(f"{p.cores:,}", figure(p.die_area_mm2), show(p.accelerator_power_w, "watts")),
            _junction(p.same_peak_junction_c, heat),
        ]
        for p in chip.voltages
    ]
    header = ["V", "GHz", "pJ/op", "TOPS", "junction  ", "cores", "mm²", "card", "junction  "]
    page.append(Table("lrrrrrrrr", rows, header, "Voltage: these cores, and then as many as give the same peak"))
    page.say(("A lower voltage saves energy and slows the clock. ! is over the junction's limit.", QUIET), indent=2)


def _chiplets(page: Document, chip: Chip) -> None:
    volume = chip.scenario.economics.volume
    if chip.cheapest_dies:
        gist = f"of those shown, the cheapest is {counted(chip.cheapest_dies, 'die')}"
    else:
        gist = "the price is unbounded" if any(c.fits_reticle for c in chip.chiplets) else "none fits the reticle"
    page = page.fold("Chiplets", gist)
    rows: list[list[Words]] = [
        [
            _own(str(c.dies), c.dies == chip.package.dies),
            _against_limit(figure(c.die_mm2), not c.fits_reticle),
            show(c.die_yield, "share"),
            *(show(usd, "usd") for usd in (c.build_usd, c.one_off_usd, c.price_usd) if usd is not None),
            show(c.link_w, "watts"),
            f"{figure(c.link_edge_mm)} mm",
        ]
        for c in chip.chiplets
    ]
    header = [
        "dies",
        "each, mm²  ",
        "yield",
        "to build",
        *(["one-off"] if volume else []),
        "price",
        "links",
        "their edge",
    ]
    page += Drawing(partial(chiplets, chip)), Table("l" + "r" * (len(header) - 1), rows, header)
    remark = "These are for one accelerator. Of the limits, only the reticle is checked."
    if not chip.chiplets[0].fits_reticle:
        remark += f" ! is over the {show(chip.reticle_mm2, 'mm2')} reticle."
    if volume:
        remark += f" The price has its share of design and masks, over {volume:,} made."
    else:
        remark += " The price leaves out design and masks; economics.volume adds them."
    page.say(remark, indent=2)


def compose_chip(page: Document, chip: Chip) -> None:
    silicon = f"{show(chip.die_area_mm2, 'mm2')} of silicon on {counted(chip.package.dies, 'die')}"
    page.append(chip.verdict(*pass_or_fail(chip.feasible), silicon, chip.violations))
    _floorplan(page, chip)
    if chip.array and chip.multiply and chip.heat:
        _array(page, chip, chip.array)
        _multiply(page, chip, chip.multiply)
        _heat(page, chip, chip.heat)
    elif "compute" in chip.design:
        page.gap()
        advice = "Its compute is given as TOPS. For mapping, voltage and heat, give it as an array: "
        page.say(advice, ("--set design.compute.cores=256", BOLD))
    _chiplets(page, chip)
    if chip.controller:
        _controller(page, chip, chip.controller)
