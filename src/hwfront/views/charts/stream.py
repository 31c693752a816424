"""The charts of one streaming design."""

import itertools

from hwfront.explanations.roofline import Point
from hwfront.inputs.units import scaled, show
from hwfront.model import wording
from hwfront.studies.report import Subject
from hwfront.views.charts import axes
from hwfront.views.drawing.chart import Chart, Mark, Panel, Rule, Series, Span, Strip
from hwfront.views.drawing.scales import Axis


def headroom(subject: Subject) -> Chart:
    """Chart the rate at which each part fills. Several workloads scale together, so theirs is a multiple."""
    scenario, rate = subject.evaluation.scenario, subject.evaluation._terms["rate"]
    whose = next(iter(subject.evaluation.workloads or ["the whole system"]))
    axis, one = axes.of(f"Rate of {whose}", scenario.rate_unit, log=True, tight=True), 1.0
    if subject.nearest_its_budget:
        axis, one = axes.of("Multiple of every workload's rate", "plain", log=True, tight=True), rate
    start = min(rate, *(part.at_ceiling for part in subject.headroom)) / 3 / one
    strips = [
        Strip(
            f"{part.slot}: {wording.rate(scenario, part.at_ceiling)}, full at {wording.rate(scenario, part.full)}",
            [Span(start, part.at_ceiling / one, "blue"), Span(part.at_ceiling / one, part.full / one, "pale")],
            height=9,
        )
        for part in subject.headroom
    ]
    return Chart(
        "The rate that each part can carry",
        axis,
        strips=strips,
        rules=[Rule(rate / one, f"required: {wording.rate(scenario, rate, 4)}")],
    )


def by_block(subject: Subject) -> Chart | None:
    scenario, series = subject.evaluation.scenario, []
    lines = (("latency_s", wording.percentile(scenario), "blue", None), ("mean_latency_s", "mean", "teal", "6 3"))
    for key, name, tone, dashes in lines:
        for bounded, run in itertools.groupby(subject.by_block, key=lambda sample: sample.metrics[key] is not None):
            if bounded:
                series.append(Series(name, [Mark(s.value, s.metrics[key]) for s in run], tone, dashes=dashes))
    if not series:
        return None
    block, budget = vars(scenario.workload)["block"], vars(scenario.requirements)["latency"]
    if (latency := subject.evaluation.metrics["latency_s"]) is not None:
        name = f"this design, in blocks of {show(block, 'bytes')}"
        series.append(Series(name, [Mark(block, latency)], "ink", "circle", joined=False))
    rules = [Rule(budget, f"budget {show(budget, 'seconds')}", "bad")] if budget else []
    overloaded = any(sample.metrics["latency_s"] is None for sample in subject.by_block)
    return Chart(
        "Latency against block size",
        axes.of("Block size", "bytes", log=True),
        [Panel(axes.of("Latency", "seconds", zero=True), series, rules)],
        reach=[sample.value for sample in subject.by_block],
        note="Where the lines are missing, a part is overloaded and the latency is unbounded." * overloaded,
    )


def roofline(point: Point) -> Chart | None:
    """Each roof rises to its ridge, and the design stands under it at its own intensity."""
    roofs = {name: roof for name, roof in point.roofs.items() if roof.bytes_per_s}
    if not (roofs and point.operations_per_s):
        return None
    corners = [x for roof in roofs.values() for x in (roof.ridge, roof.intensity)]
    low, high, peak = min(corners) / 4, max(corners) * 4, point.compute_capacity
    series = []
    for (name, roof), (tone, shape, dashes) in zip(
        roofs.items(), (("blue", "circle", None), ("orange", "diamond", "6 3")), strict=False
    ):
        slope = [Mark(low, low * roof.capacity), Mark(roof.ridge, peak), Mark(high, peak)]
        series.append(Series(f"{name} roof, {show(roof.capacity, 'rate')}", slope, tone, dashes=dashes))
        here = Mark(roof.intensity, point.operations_per_s)
        series.append(Series(f"this design, by its {name} traffic", [here], tone, shape, joined=False))
    operations = Axis("Operations", lambda value, digits: scaled(value, "op/s", digits=digits), log=True)
    return Chart(
        "The roofline",
        axes.of("Operations a byte", "plain", log=True, tight=True),
        [Panel(operations, series, [Rule(peak, f"compute, {scaled(peak, 'op/s')}", "quiet")], 260)],
    )
