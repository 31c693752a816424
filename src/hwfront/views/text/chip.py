"""The inside of an accelerator, as text and as rows."""

import math
from typing import Any

from hwfront.explanations.chip.array import ArrayFigures, Heat, Multiply
from hwfront.explanations.chip.inside import Chip, ControllerFigures
from hwfront.inputs.units import counted, figure, show
from hwfront.model.results import as_json
from hwfront.views.text.page import BAD, GOOD, QUIET, Cell, Page

_LIMITS = {"bus": "its data bus", "activates": "the rate of row activates", "queue": "its queue"}


def _junction(celsius: float, limit: float) -> Cell:
    text = "runaway" if math.isinf(celsius) else show(celsius, "celsius")
    return (f"{text} !", BAD) if celsius > limit else f"{text}  "


def _array(page: Page, result: Chip, array: ArrayFigures) -> None:
    page.heading(f"Array: {result.scenario.describe('compute', result.design['compute'])}")
    rows: list[list[Cell]] = [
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


def _multiply(page: Page, result: Chip, found: Multiply) -> None:
    page.heading(f"Multiply: {found.m:,} × {found.k:,} by {found.k:,} × {found.n:,}")
    rows: list[list[Cell]] = [
        [
            name + " ◀" * (name == result.design["compute"]["dataflow"]),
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


def _heat(page: Page, result: Chip, heat: Heat) -> None:
    page.heading(f"Heat at full load, with {result.design['cooling']['part']} cooling")
    highest = show(heat.highest_volts, "volts") if heat.highest_volts else "none"
    rows: list[list[Cell]] = [
        [
            "junction",
            "runaway" if heat.runaway else show(heat.junction_c, "celsius"),
            (f"limit {show(heat.limit_c, 'celsius')}", QUIET),
        ],
        ["on the dies", show(heat.die_power_w, "watts"), (f"leakage {show(heat.leakage_w, 'watts')}", QUIET)],
        ["density", "unbounded" if heat.runaway else f"{figure(heat.w_per_mm2)} W/mm²", ""],
        ["highest voltage", highest, ("at which these cores stay within the limit", QUIET)],
    ]
    page.table("lrw", rows)
    page.heading("Voltage: these cores, and then as many as give the same peak")
    rows = [
        [
            f"{p.volts:.3g}" + " ◀" * (p.volts == result.design["compute"]["volts"]),
            f"{p.clock_ghz:.2f}",
            f"{p.pj_per_op:.3f}",
            figure(p.peak_tops, 4),
            _junction(p.junction_c, heat.limit_c),
            f"{p.cores:,}",
            figure(p.die_area_mm2),
            show(p.accelerator_power_w, "watts"),
            _junction(p.same_peak_junction_c, heat.limit_c),
        ]
        for p in result.voltages
    ]
    page.table("lrrrrrrrr", rows, ["V", "GHz", "pJ/op", "TOPS", "junction  ", "cores", "mm²", "card", "junction  "])


def _chiplets(page: Page, result: Chip) -> None:
    volume = result.scenario.economics.volume
    page.heading("Chiplets, for one accelerator" + (f" of {volume:,} made" if volume else ""))
    rows: list[list[Cell]] = [
        [
            f"{c.dies}" + " ◀" * (c.dies == result.design["package"]["dies"]),
            f"{figure(c.die_mm2)}  " if c.fits_reticle else (f"{figure(c.die_mm2)} !", BAD),
            show(c.die_yield, "share"),
            show(c.build_usd, "usd"),
            *[show(c.one_off_usd, "usd")] * bool(volume),
            show(c.price_usd, "usd"),
            show(c.link_w, "watts"),
            f"{figure(c.link_edge_mm)} mm",
        ]
        for c in result.chiplets
    ]
    header = ["dies", "each, mm²  ", "yield", "to build", *["one-off"] * bool(volume), "price", "links", "their edge"]
    page.table("l" + "r" * (len(header) - 1), rows, header)
    cheapest = f"The cheapest is {counted(result.cheapest_dies, 'die')}." if result.cheapest_dies else ""
    too_large = f" ! is over the {show(result.reticle_mm2, 'mm2')} reticle." * (not result.chiplets[0].fits_reticle)
    page.say((cheapest + too_large).strip() + " economics.volume adds design and masks." * (not volume), indent=2)


def _controller(page: Page, result: Chip, found: ControllerFigures) -> None:
    page.heading(f"Memory controller on {result.design['dram']['part']}")
    shares = " × ".join(f"{show(share, 'share')} {name}" for name, share in found.shares.items() if share < 1)
    page.say(f"Efficiency {show(found.efficiency, 'share')} = {shares or 'no loss'}.", indent=2)
    deeper = f"; {found.queue_to_fill:,} requests would fill the channel" * (found.binds == "queue")
    page.say(f"It is bound by {_LIMITS[found.binds]}{deeper}.", indent=2)
    if not found.in_use:
        page.say(("Not in use: set technology.memory_controller = true for the model to take it.", QUIET), indent=2)


def page(page: Page, result: Chip) -> None:
    dies = result.scenario.describe("package", result.design["package"])
    verdict = ("PASS", GOOD) if result.feasible else ("FAIL", BAD)
    page.say(verdict, f"  {result.scenario.name}: {show(result.die_area_mm2, 'mm2')} of silicon on {dies}")
    for violation in result.violations:
        page.item(("✗", BAD), violation.message)
    names = {"package": "die-to-die links"}
    page.say(
        (
            "In mm²: "
            + "; ".join(f"{names.get(name, name)} {figure(mm2)}" for name, mm2 in result.floorplan_mm2.items()),
            QUIET,
        )
    )
    if result.array and result.multiply and result.heat:
        _array(page, result, result.array)
        _multiply(page, result, result.multiply)
        _heat(page, result, result.heat)
    elif "compute" in result.design:
        page.gap()
        page.say(
            "Its compute is given as TOPS. For mapping, voltage and heat, give it as an array: ",
            ("--set design.compute.cores=256", "bold"),
        )
    _chiplets(page, result)
    if result.controller:
        _controller(page, result, result.controller)


def rows(result: Chip) -> list[dict[str, Any]]:
    """One figure a row; a table's `at` is its voltage, its dies or its dataflow."""
    tables: list[tuple[str, Any, Any]] = [
        (name, None, getattr(result, name)) for name in ("floorplan_mm2", "package", "array", "heat", "controller")
    ]
    if result.multiply:
        tables += [("multiply", None, result.multiply), ("tiling", None, result.multiply.tiling)]
        tables += [("dataflows", name, found) for name, found in result.multiply.dataflows.items()]
    tables += [("voltages", p.volts, p) for p in result.voltages] + [("chiplets", c.dies, c) for c in result.chiplets]
    return [
        {"table": table, "at": at, "figure": name, "value": value}
        for table, at, entry in tables
        for name, value in (as_json(entry) or {}).items()
        if not isinstance(value, dict)
    ]
