"""The top of the page: the five figures, and the ways out of a conflict."""

from dataclasses import dataclass

from hwfront.explanations.steps import Step
from hwfront.inputs.units import show
from hwfront.model import wording
from hwfront.model.evaluation import Evaluation
from hwfront.scenario import streaming
from hwfront.studies.conflicts import SearchResult
from hwfront.studies.report import Subject
from hwfront.views.charts import axes
from hwfront.views.html import tables
from hwfront.views.html.blocks import Block
from hwfront.views.text import designs

_MAIN_SLOTS = ("accelerator", "parallel", "prefill", "layout", "compute", "dram", "host_link", "scale_up", "ingress")


@dataclass(frozen=True)
class Headline:
    metric: str
    label: str
    value: str
    remarks: list[str]
    sum: list[Block]


@dataclass(frozen=True)
class Way:
    message: str
    flags: str
    outcome: str


def _budget(e: Evaluation, name: str, word: str = "budget") -> list[str]:
    budget = vars(e.scenario.requirements).get(name)
    return [f"{word} {e.scenario.form.metrics[name].show(budget)}"] if budget else []


def _remarks(subject: Subject) -> dict[str, list[str]]:
    """By metric: the most loaded part, the maximum rate, the time that matters, the power and the cost."""
    e = subject.evaluation
    load = {
        "utilisation": [tables.loaded(e, e.bottleneck), f"ceiling {show(designs.ceiling(e, e.bottleneck), 'share')}"]
    }
    power = {"power": [f"full load {designs.metric(e, 'full_load')}"]}
    if e.serving:
        holds = [f"it passes up to {show(subject.most_load, 'plain', 4)}"] if subject.most_load else []
        return load | {
            "max_rate": [tables.maximum_load(e), *holds],
            "time_per_token": [*_budget(e, "time_per_token"), f"first token {designs.metric(e, 'first_token')}"],
            **power,
            "cost": [f"{designs.metric(e, 'unit_cost').removesuffix('/Mtok')} a million tokens"],
        }
    if e.training:
        return load | {
            "max_rate": [f"MFU {show(e.training.mfu, 'share')}"],
            "days": [*_budget(e, "days", "deadline"), f"a step in {designs.metric(e, 'latency')}"],
            **power,
            "run_cost": [f"at {designs.metric(e, 'cost')}"],
        }
    name = subject.nearest_its_budget
    workload = next(w for w in streaming.only(e.scenario, "a latency").workloads if name in (None, w.name))
    whose, together = (f"of {name}, ", "of every workload together, ") if name else ("", "")
    timing = [whose + wording.percentile(e.scenario, workload.requirements)]
    if budget := workload.requirements.latency:
        timing.append(f"budget {show(budget, 'seconds')}")
    return load | {
        "max_rate": [f"{together}where {e.bottleneck} is full"],
        "latency": timing,
        **power,
        "cost": [f"capital {designs.metric(e, 'capital')}", *filter(None, [designs.one_off_words(e)])],
    }


def of_several(subject: Subject) -> dict[str, tuple[str, str, list[Step]]]:
    """Return the label, the value and the sum of each metric that a system of several workloads shows in its own way.

    Its latency is that of the workload nearest its budget, and its maximum rate is a multiple of every rate.
    """
    if not subject.nearest_its_budget:
        return {}
    e, latency = subject.evaluation, subject._latency
    times = [
        Step("+", "every workload's rate", 1.0, "plain"),
        Step("÷", f"load of {e.bottleneck}", e._terms["utilisation"], "share"),
        Step("=", "maximum rate, as a multiple", e._terms["max_rate"] / e._terms["rate"], "plain"),
    ]
    return {
        "max_rate": ("Maximum rate", designs.most_rate(e), times),
        "latency": ("Latency", axes.quantity(latency[-1].value, "seconds"), latency),
    }


def headlines(subject: Subject) -> list[Headline]:
    e, own, found = subject.evaluation, of_several(subject), []
    for name, remarks in _remarks(subject).items():
        label = "Most loaded part" if name == "utilisation" else axes.capital(e.scenario.form.metrics[name].label)
        if name in own:
            found.append(Headline(name, *own[name][:2], remarks, [tables.worked(own[name][2])]))
        elif steps := subject.explanation.sums.get("load" if name == "utilisation" else name):
            found.append(Headline(name, label, designs.metric(e, name), remarks, [tables.worked(steps)]))
        else:
            why: list[Block] = [f"{note.message}." for note in e.notes if note.topic in ("price", "power")]
            found.append(Headline(name, label, designs.metric(e, name), ["the catalogue lacks a figure"], why))
    return found


def ways(result: SearchResult) -> list[Way]:
    def outcome(e: Evaluation) -> str:
        slots = (slot for slot in _MAIN_SLOTS if slot in e.design and not (e.fleet and slot == "layout"))
        figures = ", ".join(designs.metric(e, name) for name in e.scenario.front)
        return f"{figures}, with {'; '.join(tables.part(e, slot) for slot in slots)}"

    return [Way(way.message, way.flags, outcome(way.best)) for way in result.relaxations]
