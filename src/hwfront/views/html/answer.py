"""The top of the page: the five figures, and the ways out of a conflict."""

from dataclasses import dataclass

from hwfront.inputs.units import show
from hwfront.search.conflicts import SearchResult
from hwfront.search.report import Subject
from hwfront.system import wording
from hwfront.system.evaluation import Evaluation
from hwfront.views.charts import axes
from hwfront.views.html import tables
from hwfront.views.html.blocks import Table


@dataclass(frozen=True)
class Headline:
    metric: str
    label: str
    value: str
    remark: str
    sum: Table


@dataclass(frozen=True)
class Way:
    message: str
    flags: str
    outcome: str


def _remarks(e: Evaluation) -> dict[str, str]:
    budget = vars(e.scenario.requirements).get("latency")
    return {
        "utilisation": f"{e.bottleneck}; ceiling {show(tables.ceiling(e), 'share')}",
        "max_rate": f"where {e.bottleneck} is full",
        "latency": wording.percentile(e.scenario) + (f"; budget {show(budget, 'seconds')}" if budget else ""),
        "power": f"full load {axes.shown(e, 'full_load')}",
        "cost": f"capital {axes.shown(e, 'capital')}",
    }


def headlines(subject: Subject) -> list[Headline]:
    e, found = subject.evaluation, []
    for name, remark in _remarks(e).items():
        label = "Most loaded part" if name == "utilisation" else axes.capital(e.scenario.form.metrics[name].label)
        steps = subject.explanation.sums["load" if name == "utilisation" else name]
        found.append(Headline(name, label, axes.shown(e, name), remark, tables.worked(steps)))
    return found


def ways(result: SearchResult) -> list[Way]:
    def outcome(e: Evaluation) -> str:
        slots = (
            s for s in ("accelerator", "layout", "compute", "dram", "host_link", "scale_up", "ingress") if s in e.design
        )
        figures = ", ".join(axes.shown(e, name) for name in e.scenario.form.front)
        return f"{figures}, with {'; '.join(tables.part(e, slot) for slot in slots)}"

    return [Way(way.message, way.flags, outcome(way.best)) for way in result.relaxations]
