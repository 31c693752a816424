"""The report of a design with a compute array."""

import itertools
import re
from xml.etree import ElementTree

import pytest
from reports import SCENARIOS, headlines, on_the_sheet, report, results_on_the_sheet

import hwfront
from hwfront.core.documents.blocks import Fold
from hwfront.studies.review import margins
from hwfront.studies.review.sheet import sheet_of
from hwfront.systems.graph.explain import chip_document as charts
from hwfront.views.drawing import floorplan
from hwfront.views.text import as_text

SVG = "{http://www.w3.org/2000/svg}"
ONE_FLEET = {
    "search.keep": ["sram", "cooling", "dram", "interconnect", "package"],
    "search.compute.cores": 256,
    "search.compute.volts": 0.65,
    "search.parallel": {"tensor": 1, "pipeline": 1, "attention_data": 1},
}


def rectangles(drawing):
    """(name, left, top, width, height), in millimetres by the drawing's own ruler."""
    picture = ElementTree.fromstring(drawing)
    (mm,) = (float(text.text[:-3]) for text in picture.iter(f"{SVG}text") if text.text.endswith(" mm"))
    start, *_, end = map(float, re.findall(r"[ML]([\d.]+)", picture.find(f"{SVG}path").get("d")))
    return [
        (rect[0].text, *(float(rect.get(side)) * mm / (end - start) for side in ("x", "y", "width", "height")))
        for rect in picture.iter(f"{SVG}rect")
        if len(rect)
    ]


@pytest.mark.parametrize(
    ("name", "changes", "stacks"),
    [
        ("chiplet-rack", {}, 8),
        ("chiplet-rack", {"design.package.dies": 1, "design.dram.count": 15}, 15),
        ("decode-chip", {}, 2),
        ("radar", {"design.compute.cores": 2, "design.dram": {"part": "GDDR6-20000", "count": 8}}, 0),
    ],
)
def test_areas_read_off_the_drawings_are_the_models(name, changes, stacks):
    chip = hwfront.chip(hwfront.load(name, changes))
    dies = chip.design["package"]["dies"]
    plan = next(fold for fold in chip.document() if isinstance(fold, Fold)).blocks[0].blocks()[1]
    parts, placed = rectangles(floorplan.die(plan)), rectangles(floorplan.package(plan))
    assert sorted(plan.areas_mm2.values()) == sorted(chip.floorplan_mm2.values())
    expected = {name: mm2 / dies for name, mm2 in plan.areas_mm2.items()}
    assert {name: width * height for name, _, _, width, height in parts} == pytest.approx(expected, rel=0.03)
    areas = [110] * stacks + [chip.die_area_mm2 / dies] * dies + [830]
    assert [width * height for _, _, _, width, height in sorted(placed)] == pytest.approx(areas, rel=0.01)
    assert chip.package.covered_mm2 == pytest.approx(sum(areas[:-1]))
    for (_, x, y, w, h), (_, u, v, s, t) in (pair for of in (parts, placed) for pair in itertools.combinations(of, 2)):
        assert min(x + w - u, u + s - x, y + h - v, v + t - y) < 0.05  # places are rounded to a tenth of a pixel


def test_the_sweeps_draw_what_evaluating_each_point_gives():
    chip = report("chip").subject.chip

    def metric(key, changes):
        return hwfront.evaluate(hwfront.load(SCENARIOS["chip"], changes)).metrics[key]

    junctions = charts.voltages(chip).panels[0].series[0].marks
    assert junctions[-1].y == pytest.approx(metric("junction_c", {"design.compute.volts": junctions[-1].x}))
    assert metric("junction_c", {"design.compute.volts": junctions[-1].x + 0.05}) is None
    prices, sizes = (panel.series[0].marks for panel in charts.chiplets(chip).panels)
    assert [mark.x for mark in prices] == [mark.x for mark in sizes if mark.y <= 830]
    assert sizes[1].y == pytest.approx(metric("die_area_mm2", {"design.package.dies": 2}) / 2)


@pytest.mark.parametrize(("scenario", "limit"), [(SCENARIOS["chip"], 95), (SCENARIOS["chip"], 90), ("decode-chip", 60)])
def test_the_junction_and_the_cores_are_on_the_sheet(scenario, limit):
    subject = hwfront.report(hwfront.load(scenario, {"technology.junction_limit": limit}), sheet=True).subject
    e = subject.evaluation
    (junction,) = (margin for margin in margins.of(e) if margin.label == "junction")
    assert (junction.value, junction.bound, junction.holds) == (e.metrics["junction_c"], limit, e.feasible)
    assert results_on_the_sheet(subject)["Junction"] == f"{junction.value:.3g} °C"
    (compute,) = (row[1] for row in on_the_sheet(subject, "Parts").rows if row[0] == "compute")
    assert compute.startswith(f"{e.design['compute']['cores']:,} × 32×32")


@pytest.mark.parametrize(
    ("scenario", "changes"),
    [
        (SCENARIOS["chip"], {"design.compute.volts": 0.9}),
        ("decode-chip", {"design.compute.volts": 1.3, "design.compute.cores": 1000, **ONE_FLEET}),
    ],
)
def test_a_runaway_is_unbounded_and_not_unknown(scenario, changes, tmp_path):
    result = hwfront.report(hwfront.load(scenario, changes), tmp_path / "page.html")
    page, subject = (tmp_path / "page.html").read_text("utf-8"), result.subject
    assert headlines(subject)[3:] == ["unbounded", "unbounded"]
    assert subject.chip.cheapest_dies is None and "Racks" not in results_on_the_sheet(subject)
    assert "the heat runs away" in page and not re.findall(r".{,40}\b(?:nan|inf|unknown|lacks)\b", page)


def test_the_sheet_says_that_no_measurement_checks_a_custom_chip():
    assert "No measurement on custom" in as_text(sheet_of(hwfront.report("decode-chip", sheet=True).subject), 400)


def test_a_sweep_of_a_custom_chip_finds_what_each_search_alone_does():
    """Its searches share their shelves of parts."""
    scenario = hwfront.load("decode-chip", ONE_FLEET | {"search.compute.cores": [64, 256]})
    for point in hwfront.sweep(scenario, start=100, stop=5000, points=2).points:
        assert (
            point.best.design == hwfront.optimise(hwfront.load(scenario, {"workload.users": point.value})).best.design
        )
