"""The figures by which two designs are compared, on the front and on the live page."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from hwfront.components.table import TOLERANCE
from hwfront.inputs.units import show
from hwfront.model.evaluation import Evaluation
from hwfront.studies import curves
from hwfront.views.html import tables
from hwfront.views.html.blocks import Block, Group, Table
from hwfront.views.text import designs

_LOADS = {"workload.users": "{} users", "scale": "× {}"}


@dataclass(frozen=True)
class Reading:
    words: str
    value: float = math.nan
    """NaN if it is not known."""
    unit: str = ""
    """Readings in different units have no ratio."""


@dataclass(frozen=True)
class Compared:
    label: str
    read: Callable[[Evaluation], Reading]
    better: int = -1
    """1 if more is a gain, −1 if less is, and 0 if neither is marked as one."""
    is_temperature: bool = False

    def change(self, a: Reading, b: Reading) -> str:
        if math.isnan(a.value) or math.isnan(b.value) or a.unit != b.unit:
            return ""
        if math.isclose(a.value, b.value, rel_tol=TOLERANCE):
            return "same"
        words = designs.percent(b.value / a.value - 1) if a.value and math.isfinite(a.value + b.value) else ""
        if self.is_temperature:  # a ratio of degrees Celsius means nothing
            words = "hotter" if b.value > a.value else "cooler"
        return "✓ " * (self.better * (b.value - a.value) > 0) + words


def _metric(name: str, e: Evaluation) -> Reading:
    if not (spec := e.scenario.form.metrics.get(name)):
        return Reading("")
    unit = e.scenario.load_key if name == "max_rate" and e.serving else ""
    words = designs.most_rate(e) if name == "max_rate" and e.workloads else designs.metric(e, name, 4)
    return Reading(words, float(e._terms[name]), f"{spec.label} {spec.dimension} {unit}")


def _passes_up_to(e: Evaluation) -> Reading:
    if not (most := curves.most_load(e)):
        return Reading("" if e.feasible else "fails")
    key = e.scenario.load_key
    if e.serving or key in _LOADS:
        return Reading(_LOADS.get(key, "{} requests/s").format(show(most, "plain", 4)), most, key)
    most *= vars(e.scenario)["scale"]
    return Reading(show(most, "rate", 4), most, key)


def _to_buy(e: Evaluation) -> Reading:
    return Reading(f"{count:,}", count) if (count := designs.to_buy(e)) else Reading("")


def figures(every: Sequence[Evaluation], first: Sequence[str] = ()) -> list[Compared]:
    """The load that a design still passes leads. With a log it is left out, since each trial is a replay."""
    specs = {name: spec for e in reversed(every) for name, spec in e.scenario.form.metrics.items()}
    has_load, is_bought = not any(e.training or e.replay for e in every), any(map(designs.to_buy, every))
    found = [Compared("passes up to", _passes_up_to, 1)] * has_load
    for name in dict.fromkeys([*first, *(name for e in every for name in tables.main_figures(e))]):
        spec, read = specs[name], partial(_metric, name)
        if name == "max_rate" and not every[0].training:
            found.append(Compared("load that fills a part, at any latency", read, 0))
        elif name == "accelerators" and is_bought:
            found += [Compared("accelerators to buy", _to_buy), Compared("accelerators used", read, 0)]
        else:
            found.append(Compared(spec.label, read, 1 if spec.more_is_better else -1, name == "junction"))
    return found


def of(a: Evaluation, b: Evaluation, names: tuple[str, str] = ("A", "In view")) -> list[Block]:
    rows = [["verdict", *("passes" if e.feasible else "fails" for e in (a, b)), ""]]
    for figure in figures([a, b]):
        first, second = figure.read(a), figure.read(b)
        rows.append([figure.label, first.words, second.words, figure.change(first, second)])
    parts = [
        [slot, *(tables.part_in_full(e, slot, [a, b]) for e in (a, b))]
        for slot in a.design | b.design
        if a.design.get(slot) != b.design.get(slot)
    ]
    return [
        Group(
            [
                Table(["Figure", *names, "Change"], "lrrr", rows, "Figures, with ✓ for a gain"),
                Table(["Slot", *names], "lll", parts, "Parts that differ") if parts else "The parts are the same.",
            ]
        )
    ]
