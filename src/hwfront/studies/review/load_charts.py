"""This module charts one design as its load, or the size of its blocks, moves."""

from __future__ import annotations

import itertools

from hwfront.core.curves import Sample
from hwfront.core.documents import axes
from hwfront.core.documents.charts import Chart, Guide, Mark, Panel, Series, Shading, Strip
from hwfront.core.keys import NumericKey, numeric_key
from hwfront.core.scenario import percentile_in_words
from hwfront.inputs.units import show
from hwfront.studies.review.subject import Subject


def headroom(subject: Subject) -> Chart:
    """Chart the rate at which each part fills. Several workloads scale together, so theirs is a multiple."""
    scenario, rate = subject.evaluation.scenario, subject.evaluation.assessment["rate"]
    whose = next(iter(subject.evaluation.workloads or ["the whole system"]))
    axis = axes.in_items(axes.of(f"Rate of {whose}", scenario.rate_unit, log=True, tight=True), scenario.in_items)
    one = 1.0
    if subject.nearest_its_budget:
        axis, one = axes.of("Multiple of every workload's rate", "plain", log=True, tight=True), rate
    start = min(rate, *(part.at_ceiling for part in subject.headroom)) / 3 / one
    strips = [
        Strip(
            f"{part.slot}: {scenario.show_rate(part.at_ceiling)}, full at {scenario.show_rate(part.full)}",
            [Shading(start, part.at_ceiling / one, "blue"), Shading(part.at_ceiling / one, part.full / one, "pale")],
            height=9,
        )
        for part in subject.headroom
    ]
    return Chart(
        "The rate that each part can carry",
        axis,
        strips=strips,
        rules=[Guide(rate / one, f"required: {scenario.show_rate(rate, 4)}")],
    )


def by_block(subject: Subject) -> Chart | None:
    scenario, series = subject.evaluation.scenario, []
    lines = (
        ("latency_s", percentile_in_words(scenario.requirements), "blue", None),
        ("mean_latency_s", "mean", "teal", "6 3"),
    )
    for key, name, tone, dashes in lines:
        for bounded, run in itertools.groupby(subject.by_block, key=lambda sample: sample.metrics[key] is not None):
            if bounded:
                series.append(Series(name, [Mark(s.value, s.metrics[key]) for s in run], tone, dashes=dashes))
    if not series:
        return None
    block, budget = dict(scenario.workload)["block"], dict(scenario.requirements)["latency"]
    if (latency := subject.evaluation.metrics["latency_s"]) is not None:
        name = f"this design, in blocks of {show(block, 'bytes')}"
        series.append(Series(name, [Mark(block, latency)], "ink", "circle", joined=False))
    rules = [Guide(budget, f"budget {show(budget, 'seconds')}", "bad")] if budget else []
    overloaded = any(sample.metrics["latency_s"] is None for sample in subject.by_block)
    return Chart(
        "Latency against block size",
        axes.of("Block size", "bytes", log=True),
        [Panel(axes.of("Latency", "seconds", zero=True), series, rules)],
        reach=[sample.value for sample in subject.by_block],
        note="Where the lines are missing, a part is overloaded and the latency is unbounded." if overloaded else "",
    )


_LINES = {
    "accelerator": ("accelerator batch", "blue", None),
    "prefill": ("prefill", "orange", "6 3"),
    "scale_out": ("scale_out", "teal", "2 3"),
}


def _key(subject: Subject) -> NumericKey:
    scenario = subject.evaluation.scenario
    return numeric_key(scenario, scenario.load_key, "key")


def _load(key: NumericKey, value: float) -> str:
    return f"{key.show(value)} {'users' if key.kind.whole else 'requests a second'}"


def by_load(subject: Subject) -> Chart | None:
    samples, scenario = subject.by_load, subject.evaluation.scenario
    if len(samples) < 2:
        return None
    key, needs = _key(subject), dict(scenario.requirements)
    loads = [
        Series(name, [Mark(s.value, s.loads[slot]) for s in samples], tone, dashes=dashes)
        for slot, (name, tone, dashes) in _LINES.items()
        if slot in subject.evaluation.components
    ]
    ceiling = Guide(needs["ceiling"], f"ceiling {show(needs['ceiling'], 'share')}", "bad")
    panels = [Panel(axes.of("Load", "share", zero=True, log=False), loads, [ceiling], 150)]
    for metric in (scenario.form.metrics[name] for name in ("time_per_token", "first_token")):
        marks = [Mark(s.value, s.metrics[metric.key]) for s in samples if s.metrics[metric.key] is not None]
        budget = needs[metric.name]
        rules = [Guide(budget, f"budget {metric.show(budget)}", "bad")] if budget else []
        panels += [Panel(axes.of_metric(metric, zero=True), [Series("", marks, "ink")], rules, 120)] if marks else []
    here = Guide(key.value or 0, f"required: {key.show(key.value or 0)}")
    return Chart("Loads and latencies against the load", axes.of_key(key, log=False, zero=True), panels, rules=[here])


def cost_by_speed(subject: Subject) -> Chart | None:
    samples = [s for s in subject.by_load if s.tokens_per_s_per_user and s.metrics["unit_cost_usd"]]
    if len(samples) < 2:
        return None
    key, metric = _key(subject), subject.evaluation.scenario.form.metrics["unit_cost"]

    def mark(sample: Sample) -> Mark:
        speed, usd, load = sample.tokens_per_s_per_user or 0, sample.metrics[metric.key], _load(key, sample.value)
        is_named = sample is samples[0] or sample is samples[-1] or sample.value == key.value
        return Mark(
            speed, usd, load if is_named else "", f"{load}: {show(speed, 'plain')} tokens a second, {metric.show(usd)}"
        )

    marks = (
        ("meets the requirements", [s for s in samples if s.feasible], "blue", "circle"),
        ("fails them", [s for s in samples if not s.feasible], "bad", "wedge"),
    )
    series = [Series("", [Mark(each.x, each.y) for each in map(mark, samples)], "edge")]
    series += [Series(name, [*map(mark, of)], tone, shape, joined=False) for name, of, tone, shape in marks if of]
    if own := [mark(sample) for sample in samples if sample.value == key.value]:
        series.append(Series("the required load", [Mark(own[0].x, own[0].y)], "ink", "diamond", joined=False))
    return Chart(
        "The cost of a million tokens against the speed that one user sees",
        axes.of("Tokens a second, for one user", "plain", zero=True),
        [Panel(axes.of("Cost of a million output tokens", "usd", zero=True), series, height=280)],
    )
