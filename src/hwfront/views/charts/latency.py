"""A simulation: the tail of the latency, against the budget and the formula."""

from hwfront.inputs.units import show
from hwfront.model import wording
from hwfront.scenario import streaming
from hwfront.scenario.workloads import Workload
from hwfront.simulation.latency import Simulation, WorkloadRun
from hwfront.views.charts import axes
from hwfront.views.drawing.chart import Chart, Mark, Panel, Rule, Series

_REACH = 10
"""The budget is drawn if it is within so many times the longest latency. Farther off it would crush the curve."""


def _beyond(percentile: float) -> float:
    return (100 - percentile) / 100


def _charted(result: Simulation) -> WorkloadRun | None:
    """Return the run that a simulation of several gives the distribution of, which is the slowest."""
    return next((run for run in result.workloads or () if run.latency_s == result.latency_s), None)


def _workload(result: Simulation) -> Workload:
    run = _charted(result)
    return next(w for w in streaming.only(result.scenario, "a chart").workloads if not run or w.name == run.workload)


def _at_percentile(result: Simulation, latency: float) -> list[Series]:
    name, level = f"p{result.percentile:.7g}", _beyond(result.percentile)
    series, (low, high) = [], result.latency_interval_s
    words = f"simulated {name}: {show(latency, 'seconds')}"
    if low is not None and high is not None:
        series.append(Series("", [Mark(low, level), Mark(high, level)], "ink"))
        words += f" ({show(low, 'seconds')} to {show(high, 'seconds')})"
    series.append(Series(words, [Mark(latency, level)], "blue", "circle", joined=False))
    if formula := result.formula.latency_s:
        words = f"the formula's {wording.percentile(result.scenario, _workload(result).requirements)}: "
        words += show(formula, "seconds")
        series.append(Series(words, [Mark(formula, level)], "ink", "diamond", joined=False))
    return series


def chart(result: Simulation) -> Chart | None:
    if result.latency_s is None:
        return None
    curve = [Mark(each.latency_s, _beyond(each.percentile)) for each in result.distribution]
    run = _charted(result)
    name = f"{run.items:,} simulated items of {run.workload}" if run else f"{result.blocks:,} simulated blocks"
    series = [Series(name, curve), *_at_percentile(result, result.latency_s)]
    level = Rule(_beyond(result.percentile), f"p{result.percentile:.7g}", "quiet")
    rules, notes = [], ["The bar and brackets give the 95 % interval."] * (result.latency_interval_s[1] is not None)
    if budget := result.budget_s:
        most = show(budget, "seconds", 4)
        if budget <= _REACH * max(mark.x for each in series for mark in each.marks):
            rules.append(Rule(budget, f"budget {most}", "bad"))
        else:
            notes.append(f"The budget, {most}, is off the chart.")
        share = result.share_over_budget
        notes.append(f"{show(share, 'share') + ' of the blocks' if share else 'No block'} took longer than the budget.")
    return Chart(
        "The share of blocks that take longer than each latency",
        axes.of("Latency", "seconds", zero=True),
        [Panel(axes.of("Share of blocks that take longer", "share", log=True), series, [level], 240)],
        rules=rules,
        note=" ".join([*notes, *result.notes]),
    )
