"""The spec sheet."""

import math
import re
from dataclasses import dataclass

from hwfront.inputs.units import scaled, show
from hwfront.search.report import Subject
from hwfront.system import outline
from hwfront.system.margins import Margin
from hwfront.views.charts import axes
from hwfront.views.html import tables
from hwfront.views.html.blocks import Cell, Row, Table

_RESULTS = ("max_rate", "latency", "power", "full_load", "area", "cost", "capital", "accelerators", "racks")
_LINES_OF = {"package": "die-to-die links"}


@dataclass(frozen=True)
class Sheet:
    results: list[tuple[str, str]]
    parts: Table
    limits: Table
    notes: list[str]


def _parts(subject: Subject) -> Table:
    """All powers have one unit and as many decimals, so that the column can be added up."""
    e, power = subject.evaluation, subject.by_part["power"]
    unit = scaled(power.total, "W", "kM").split()[1]
    size = {"W": 1, "kW": 1e3, "MW": 1e6}[unit]
    decimals = max(4 - math.floor(math.log10(power.total / size)), 0)
    watts = {portion.label: f"{portion.value / size:,.{decimals}f}" for portion in power.portions}
    copies = {block.slot: block.units for block in outline.of(e).blocks}
    rows = []
    for slot in dict.fromkeys([*e.design, *copies]):
        count = "" if slot not in copies or slot == "cooling" else f"{copies[slot]:,}"
        part = re.sub(r"^\d+ × ", "", tables.part(e, slot))
        rows.append(Row([slot, part, count, watts.pop(_LINES_OF.get(slot, slot), "")]))
    rows += [Row([label, "", "", value]) for label, value in watts.items()]
    rows.append(Row(["total", "", "", f"{power.total / size:,.{decimals}f}"], total=True))
    return Table(["Slot", "Part", "Count", f"Power of all, {unit}"], "llrr", rows, "Parts")


def _limit(margin: Margin) -> list[Cell | str]:
    value, bound = (show(each, margin.dimension) for each in (margin.value, margin.bound))
    value = tables.load(margin.value) if margin.dimension == "share" else value
    used = Cell("" if margin.holds else "✕ broken", bar=margin.used, bad=not margin.holds)
    return [margin.label, value, ("≥ " if margin.is_minimum else "≤ ") + bound, used]


def of(subject: Subject) -> Sheet:
    e, rows = subject.evaluation, [_limit(margin) for margin in subject.margins]
    metrics, known = e.scenario.form.metrics, tables.figure_names(e)
    names = [name for name in dict.fromkeys([*_RESULTS, *e.scenario.form.front]) if name in known]
    return Sheet(
        [(axes.capital(metrics[name].label), axes.shown(e, name)) for name in names],
        _parts(subject),
        Table(["Limit on", "Load", "Limit", "Share of it"], "lrrb", rows, "Load on every limit"),
        [note.message for note in e.notes if note.level == "problem"],
    )
