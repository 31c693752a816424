"""This module compares the model with published figures."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

from hwfront.core import evaluation
from hwfront.core.arrays import number
from hwfront.core.documents.blocks import BAD, GOOD, Document, Verdict, Words, pass_or_fail
from hwfront.core.results import Listing, Outcome, Row, as_json
from hwfront.core.scenario import Scenario
from hwfront.inputs import files
from hwfront.inputs.fields import Data
from hwfront.inputs.units import figure, percent, show
from hwfront.loading import load
from hwfront.systems.fleet.scenario import ServingScenario
from hwfront.systems.graph.assessment import GraphAssessment
from hwfront.systems.graph.scenario import GraphScenario
from hwfront.validation.real_chips import RealChips, left_out

_MEASURES: dict[str, Callable[[GraphAssessment], float]] = {
    "dram_peak": lambda a: number(a.fullest("dram").raw) / 1e9,
    "dram_usable": lambda a: number(a.fullest("dram").capacity) / 1e9,
    "link_in": lambda a: number(a.table("host_link").channels[0].capacity) / 1e9,
    "link_out": lambda a: number(a.table("host_link").channels[1].capacity) / 1e9,
    "build_cost": lambda a: a["build_usd"] / a.layout.accelerators,
}
"""Any other measure is a figure of the fold, or of a serving result."""


@dataclass(frozen=True)
class PublishedRow:
    figure: str
    published: float
    model: float
    unit: str
    error: float
    """This is model / published − 1."""
    tolerance: float | None
    within: bool | None
    role: str
    publisher: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Accuracy(Listing):
    passed: bool
    """This says whether every validation row is within its tolerance."""
    rows: list[PublishedRow]
    real_chips: RealChips = field(default_factory=left_out, repr=False)
    """This compares the process nodes of the shipped catalogue with real chips."""

    def compose(self, page: Document) -> None:
        checked = [row for row in self.rows if row.role == "validation"]
        good = sum(bool(row.within) for row in checked)
        page.append(
            Verdict(
                *pass_or_fail(self.passed), f"{good} of {len(checked)} validation figures are within their tolerance"
            )
        )
        for role, title in _ROLES.items():
            page.heading(title)
            rows: list[list[Words]] = [
                [
                    row.figure,
                    f"{figure(row.published, 4)} {row.unit}",
                    figure(row.model, 4),
                    percent(row.error),
                    f"±{show(row.tolerance, 'share')}" if row.tolerance else "",
                    "" if row.within is None else ("ok", GOOD) if row.within else ("MISS", BAD),
                ]
                for row in self.rows
                if row.role == role
            ]
            page.table("wrrrrl", rows, ["figure", "published", "model", "error", "allowed", ""])
        _real_chips(page, self.real_chips)

    def to_rows(self) -> list[Row]:
        return [as_json(row) for row in self.rows]

    @property
    def outcome(self) -> Outcome:
        return "met" if self.passed else "fails"


def _measured(scenario: Scenario, measure: str) -> float:
    if isinstance(scenario, ServingScenario):
        return float(getattr(evaluation.evaluate_given(scenario).serving, measure))
    a = cast(GraphScenario, scenario).system.assess(scenario.design)
    return _MEASURES[measure](a) if measure in _MEASURES else a[measure]


def _row(entry: Data, catalog: object) -> PublishedRow:
    scenario = load(str(files.shipped("scenarios")[entry["scenario"]]), entry.get("overrides"), catalog)
    value, tolerance = _measured(scenario, entry["measure"]) * entry.get("factor", 1), entry.get("tolerance")
    error = value / entry["published"] - 1
    within = abs(error) <= tolerance if tolerance else None
    return PublishedRow(
        entry["name"],
        entry["published"],
        value,
        entry["unit"],
        error,
        tolerance,
        within,
        entry["role"],
        entry["publisher"],
    )


def accuracy(catalog: object, digest: str) -> Accuracy:
    rows = [_row(entry, catalog) for entry in files.read(files.shipped("catalog/published")["figures"])["figures"]]
    return Accuracy(catalog=digest, passed=all(row.within for row in rows if row.role == "validation"), rows=rows)


_ROLES = {
    "validation": "Validation: no constant was chosen to match these",
    "calibration": "Calibration: a constant was chosen to match these, so they prove nothing",
    "indicative": "Indicative: the set-up is too rough for a tolerance",
}


def _real_chips(page: Document, found: RealChips) -> None:
    page.heading("Process nodes: real chips, each left out of its own fit")
    rows: list[list[Words]] = [
        [
            chip.name,
            f"{chip.nm:g} nm",
            show(chip.published_mm2, "mm2") if chip.published_mm2 else "",
            percent(chip.model_mm2 / chip.published_mm2 - 1) if chip.published_mm2 else "",
            show(chip.published_w, "watts"),
            percent(chip.model_w / chip.published_w - 1),
        ]
        for chip in found.chips
    ]
    page.table("wrrrrr", rows, ["chip", "node", "die", "error", "TDP", "error"])
    area, power = show(found.area_error, "share"), show(found.power_error, "share")
    page.say(f"The median error is {area} for area and {power} for power.", indent=2)
    for name, misses in (("area", found.area), ("power", found.power)):
        p90, guess, guess_p90 = (show(x, "share") for x in (misses.p90, misses.guess_median, misses.guess_p90))
        guessed = f"A constant guess is off by {guess} at the median, and {guess_p90} at the 90th percentile."
        page.say(f"For {name}, the 90th percentile is {p90}. {guessed}", indent=2)
