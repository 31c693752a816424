"""The spec sheet."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from hwfront.components.pools import CHIP_SLOTS
from hwfront.explanations import outline
from hwfront.explanations.margins import Margin
from hwfront.inputs.units import scaled, show
from hwfront.model.evaluation import Evaluation
from hwfront.studies.report import Subject
from hwfront.views.charts import axes
from hwfront.views.html import answer, tables
from hwfront.views.html.blocks import Cell, Row, Table
from hwfront.views.text import designs

_LINES_OF = {"package": "die-to-die links"}


@dataclass(frozen=True)
class Sheet:
    results: list[tuple[str, str]]
    parts: Table
    limits: Table
    notes: list[str]
    error: str


Line = tuple[str, str, int | None, str]
"""A slot, its part, how many of that the system has, and the term of the power's sum that is theirs."""


def _part(e: Evaluation, slot: str) -> str:
    """Without its count, which has a column. An array keeps its number of cores."""
    words = tables.part(e, slot)
    return re.sub(r"^[\d,]+ × ", "", words) if "count" in e.design.get(slot, {}) else words


def _of_stream(e: Evaluation) -> Iterator[Line]:
    units = {block.slot: block.units for block in outline.of(e).blocks if block.slot != "cooling"}
    for slot in dict.fromkeys([*e.design, *units]):
        yield slot, _part(e, slot), units.get(slot), _LINES_OF.get(slot, slot)


def _of_fleet(e: Evaluation) -> Iterator[Line]:
    """A custom accelerator's own parts are counted, and their power is in the accelerator's."""
    assert e.fleet
    units = {block.slot: block.units for block in outline.of(e).blocks}
    for slot, pool in e.fleet.pools.items():
        suffix, powered = ", prefill" * (slot == "prefill"), units[slot]
        extras = [f"{pool.spare:,} spare"] * bool(pool.spare)
        extras += [f"{pool.bought:,} to buy"] * (e.fleet.basis == "purchase" and pool.bought > powered)
        extras += [state] if (state := e.components[slot].availability) != "shipping" else []
        yield slot, "; ".join([designs.pool_words(e, slot), *extras]), powered, pool.part + suffix
        for inner in (inner for inner in CHIP_SLOTS if inner in e.design and not suffix):
            yield inner, f"{_part(e, inner)}, in the accelerator", units[inner], ""
        yield f"hosts{suffix}", "", pool.nodes, f"hosts{suffix}"
        if nics := e.design.get("scale_out"):
            yield f"scale_out{suffix}", _part(e, "scale_out"), powered * nics["count"], f"NICs{suffix}"
    yield "cooling", _part(e, "cooling"), None, ""


def _parts(subject: Subject) -> Table:
    """All powers have one unit and as many decimals, so that the column can be added up."""
    e, unit, watts, total = subject.evaluation, "W", {}, designs.metric(subject.evaluation, "power")
    if power := subject.by_part.get("power"):
        unit = scaled(power.total, "W", "kM").split()[1]
        size = {"W": 1, "kW": 1e3, "MW": 1e6}[unit]
        decimals = max(4 - math.floor(math.log10(power.total / size)), 0)
        watts = {portion.label: f"{portion.value / size:,.{decimals}f}" for portion in power.portions}
        total = f"{power.total / size:,.{decimals}f}"
    lines = _of_fleet(e) if e.fleet else _of_stream(e)
    rows = [Row([slot, part, f"{count:,}" if count else "", watts.pop(term, "")]) for slot, part, count, term in lines]
    rows += [Row([label, "", "", value]) for label, value in watts.items()]
    rows.append(Row(["total", "", "", total], total=True))
    return Table(["Slot", "Part", "Count", f"Power of all, {unit}"], "llrr", rows, "Parts")


def _limit(e: Evaluation, margin: Margin) -> list[Cell | str]:
    value, bound = (axes.quantity(each, margin.dimension) for each in (margin.value, margin.bound))
    value = tables.load(margin.value) if margin.dimension == "share" else value
    bar = None if math.isnan(margin.used) else margin.used
    used = Cell("" if margin.holds else "✕ broken", bar=bar, bad=not margin.holds)
    return [tables.loaded(e, margin.label), value, ("≥ " if margin.is_minimum else "≤ ") + bound, used]


def limits(subject: Subject) -> Table:
    rows = [_limit(subject.evaluation, margin) for margin in subject.margins]
    return Table(["Limit on", "Load", "Limit", "Share of it"], "lrrb", rows, "Load on every limit")


def of(subject: Subject) -> Sheet:
    e = subject.evaluation
    names = [name for name in tables.main_figures(e) if name != "utilisation"]
    results = [(axes.capital(e.scenario.form.metrics[name].label), designs.metric(e, name)) for name in names]
    for name, (label, value, _) in answer.of_several(subject).items():
        whose = subject.nearest_its_budget if name == "latency" else "every workload together"
        results[names.index(name)] = (f"{label} of {whose}", value)
    if e.fleet and "accelerators" in names:
        results[names.index("accelerators")] = ("Accelerators", designs.accelerators(e))
    if e.serving:
        at = names.index("max_rate")
        results[at] = (f"{results[at][0]}: {tables.maximum_load(e)}", results[at][1])
        results[:0] = [("Load up to which it passes", show(subject.most_load, "plain", 4))] if subject.most_load else []
    return Sheet(
        results,
        _parts(subject),
        limits(subject),
        [note.message for note in e.notes if note.level == "problem"],
        tables.expected_error(e),
    )
