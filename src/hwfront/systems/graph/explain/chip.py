"""This module holds the answer of `hwfront chip`."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

from hwfront.core.arrays import exceeds, number
from hwfront.core.documents.blocks import Document
from hwfront.core.documents.pictures import PackageFigures
from hwfront.core.evaluation import Evaluation
from hwfront.core.findings import Violation
from hwfront.core.results import Judgement, Row, as_json
from hwfront.inputs.fields import Data
from hwfront.systems.components import dram
from hwfront.systems.components.practical_limits import Practice
from hwfront.systems.graph.assessment import GraphAssessment
from hwfront.systems.graph.explain import array_figures as array
from hwfront.systems.graph.explain.array_figures import ArrayFigures, ChipUnderStudy, Heat, Multiply, VoltagePoint
from hwfront.systems.graph.explain.chip_document import compose_chip
from hwfront.systems.work.flows import Visit


@dataclass(frozen=True)
class Chiplets:
    """This is one accelerator on so many dies."""

    dies: int
    die_mm2: float
    """This is the area of each die, and `silicon_mm2` that of all."""
    silicon_mm2: float
    fits_reticle: bool
    die_yield: float
    package_yield: float
    build_usd: float
    one_off_usd: float | None
    """This is its share of the design and the masks, or None without `economics.volume`."""
    price_usd: float
    """This is the build cost with the margin, and that share."""
    link_w: float
    """This is the power of the links between dies at full load, and `link_edge_mm` is the edge that they take."""
    link_edge_mm: float


@dataclass(frozen=True)
class ControllerFigures:
    in_use: bool
    """This says whether it sets the DRAM's efficiency. If not, the access pattern's figure does."""
    efficiency: float
    shares: dict[str, float]
    """The product of these is the efficiency."""
    binds: str
    queue_to_fill: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Chip(Judgement):
    violations: list[Violation]
    design: Data = field(repr=False)
    die_area_mm2: float
    floorplan_mm2: dict[str, float] = field(repr=False)
    """These are by slot, and then `overhead` and `pad limit`. They add up to the die area."""
    package: PackageFigures = field(repr=False)
    reticle_mm2: float = field(repr=False)
    array: ArrayFigures | None
    """This, `multiply` and `heat` are None where compute is a number of TOPS, and `voltages` is then empty."""
    multiply: Multiply | None = field(repr=False)
    heat: Heat | None
    voltages: list[VoltagePoint] = field(repr=False)
    chiplets: list[Chiplets] = field(repr=False)
    cheapest_dies: int | None
    """This is among the `chiplets` that fit the reticle. It is None if none does, or their price is unbounded."""
    controller: ControllerFigures | None = field(repr=False)

    def compose(self, page: Document) -> None:
        compose_chip(page, self)

    def to_rows(self) -> list[Row]:
        """Return one figure a row. A table's `at` is its voltage, its dies or its dataflow."""
        tables: list[tuple[str, object, object]] = [
            ("floorplan_mm2", None, self.floorplan_mm2),
            ("package", None, self.package),
        ]
        tables += [("array", None, self.array), ("heat", None, self.heat), ("controller", None, self.controller)]
        if self.multiply:
            tables += [("multiply", None, self.multiply), ("tiling", None, self.multiply.tiling)]
            tables += [("dataflows", name, found) for name, found in self.multiply.dataflows.items()]
        tables += [("voltages", p.volts, p) for p in self.voltages] + [("chiplets", c.dies, c) for c in self.chiplets]
        return [
            {"table": table, "at": at, "figure": name, "value": value}
            for table, at, entry in tables
            for name, value in (as_json(entry) or {}).items()
            if not isinstance(value, dict)
        ]


def _chiplets(a: GraphAssessment) -> Chiplets:
    count = a.layout.accelerators
    return Chiplets(
        dies=a.design["package"]["dies"],
        die_mm2=a["one_die"],
        silicon_mm2=a["die_area"],
        fits_reticle=not exceeds(a["one_die"], a.system.bound_on("one_die") or math.inf),
        die_yield=a["die_yield"],
        package_yield=a["package_yield"],
        build_usd=a["build_usd"] / count,
        one_off_usd=a["one_off_share_usd"] / count if a.scenario.economics.volume else None,
        price_usd=a["purchase_usd"] / count,
        link_w=a.of("package", "one_card_w"),
        link_edge_mm=a.of("package", "one_edge"),
    )


def _controller(a: GraphAssessment) -> ControllerFigures:
    """Describe the memory controller under the traffic of all the tasks that use it, in the DRAM's fullest mode."""
    flows = [replace(flow, amount=flow.amount * rate) for use, _, rate in a.at_peak("dram") for flow in use.visit.flows]
    found = dram.device_controller(a.matrix.options["dram"], replace(a.site("dram"), visit=Visit(tuple(flows))))
    return ControllerFigures(
        in_use=a.scenario.technology.memory_controller,
        efficiency=number(found.efficiency),
        shares={name: number(share) for name, share in found.ledger.items()},
        binds=str(found.binds[0]),
        queue_to_fill=int(number(found.queue_to_fill)),
    )


def _floorplan(a: GraphAssessment) -> dict[str, float]:
    areas = {slot: a.of(slot, "one_area") for slot in a.routing.nodes}
    areas |= {"overhead": a["logic"] - sum(areas.values()), "pad limit": a["die_area"] - a["logic"]}
    return {name: mm2 for name, mm2 in areas.items() if mm2 > 0}


def _package(a: GraphAssessment) -> PackageFigures:
    stacked_mm2 = a.of("dram", "interposer_mm2") / a.layout.accelerators if "dram" in a.design else 0.0
    stacks = a.design["dram"]["count"] if stacked_mm2 else 0
    dies = a.design["package"]["dies"]
    return PackageFigures(dies, a["one_die"], stacks, stacked_mm2 / max(stacks, 1), a["die_area"] + stacked_mm2)


def describe(evaluation: Evaluation, subject: ChipUnderStudy) -> Chip:
    a, figures = subject.terms, array.figures(subject) if evaluation.scenario.is_array else None
    counts = {
        *range(1, int(Practice(a.scenario.catalog.constants, True)["most_dies"]) + 1),
        a.design["package"]["dies"],
    }
    chiplets = [_chiplets(subject.changed("package", dies=dies)) for dies in sorted(counts)]
    priced = (row for row in chiplets if row.fits_reticle and math.isfinite(row.price_usd))
    cheapest = min(priced, key=lambda row: row.price_usd, default=None)
    return Chip(
        scenario=evaluation.scenario,
        feasible=evaluation.feasible,
        violations=evaluation.violations,
        design=evaluation.design,
        die_area_mm2=a["die_area"],
        floorplan_mm2=_floorplan(a),
        package=_package(a),
        reticle_mm2=a.scenario.catalog.constants["reticle_mm2"],
        array=figures,
        multiply=array.multiply(subject, figures) if figures else None,
        heat=array.heat(subject) if figures else None,
        voltages=array.voltages(subject) if figures else [],
        chiplets=chiplets,
        cheapest_dies=cheapest.dies if cheapest else None,
        controller=_controller(a) if a.design.get("dram", {}).get("count") else None,
    )
