"""This module gives the document, the rows and the chart of a simulation."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

from hwfront.core.documents import axes
from hwfront.core.documents.blocks import CAUTION, QUIET, Document, Drawing, pass_or_fail
from hwfront.core.documents.charts import Chart, Guide, Mark, Panel, Series
from hwfront.core.results import Row, as_json
from hwfront.core.scenario import percentile_in_words
from hwfront.inputs.units import percent, show
from hwfront.systems.graph.scenario import GraphScenario
from hwfront.systems.graph.workload import Workload

if TYPE_CHECKING:
    from hwfront.systems.graph.simulation.simulate import Interval, Simulation, WorkloadRun

Measured = tuple[str, float | None, "Interval", float | None]
"""A measured figure has its name, its simulated value and interval, and the formula's value."""


def _figures(result: Simulation) -> list[Measured]:
    found = [("mean", result.mean_latency_s, result.mean_latency_interval_s, result.formula.mean_latency_s)]
    found += [(f"p{p.percentile:.7g}", p.latency_s, p.interval_s, p.formula_s) for p in result.percentiles]
    if dict(result.scenario.requirements)["deadline"] == "hard":
        name = f"p{result.percentile:.7g}, hard"
        found.append((name, result.latency_s, result.latency_interval_s, result.formula.latency_s))
    return found


def _time(value: float | None) -> str:
    """Show a time, or nothing for less than a picosecond."""
    return show(value, "seconds", 4) if value and value >= 1e-12 else ""


def _latencies(page: Document, result: Simulation) -> None:
    page.heading(f"Latency of {result.blocks:,} blocks, seed {result.seed}")
    table = [
        [
            name,
            _time(value),
            f"{_time(low) or 0} to {_time(high)}" if high is not None else f"at least {_time(low) or 0}",
            _time(formula),
            percent(formula / value - 1 if formula and value else None),
        ]
        for name, value, (low, high), formula in _figures(result)
    ]
    page.table("lrrrr", table, ["", "simulated", "95 % interval", "formula", "off by"])
    page.gap()
    over = f" {show(result.share_over_budget, 'share')} of the blocks took longer than the budget."
    page.say(f"Throughput: {show(result.throughput, 'rate')}.", over if result.budget_s else "")


def _together(page: Document, result: Simulation, runs: list[WorkloadRun]) -> None:
    page.heading(f"Latency of {result.blocks:,} items of all workloads together, seed {result.seed}")
    table = []
    for run in runs:
        (low, high), formula = run.latency_interval_s, run.formula.latency_s
        interval = f"{_time(low)} to {_time(high)}" if high else f"at least {_time(low)}" if low else ""
        at, latency = (f"p{run.percentile:.7g}", run.latency_s) if run.slowest_s is None else ("worst", run.slowest_s)
        off = percent(formula / latency - 1 if formula and latency else None)
        table.append(
            [
                run.workload,
                run.mode,
                at,
                _time(latency),
                interval if run.slowest_s is None else "",
                _time(formula),
                off,
                _time(run.budget_s),
            ]
        )
    header = ["workload", "mode", "at", "simulated", "formula", "off by", "budget", "95 % interval"]
    page.gap()
    page.table("lllrrrrr", [[*row[:4], *row[5:], row[4]] for row in table], header)


def compose(page: Document, result: Simulation) -> None:
    tone, word = pass_or_fail(result.feasible)
    page += (
        result.verdict(tone, "Overloaded" if result.overloaded else word, violations=result.violations),
        Drawing(result.chart),
    )
    for note in result.notes:
        page.item(("!", CAUTION), note)
    if result.overloaded:
        page.gap()
        most = f"At most {result.scenario.show_rate(result.throughput)} gets through {result.bottleneck}"
        page.say(f"{most}. Its queue grows without end, so there is no latency to measure.")
    elif result.workloads:
        _together(page, result, result.workloads)
    else:
        _latencies(page, result)
    if not result.stages:
        return
    slots = [
        slot for slot in ("layout", "compute", "dram", "host_link", "scale_up", "ingress") if slot in result.design
    ]
    page.heading("Stages of the given design, at the average rate")
    page.say(("; ".join(result.scenario.describe(slot, result.design[slot]) for slot in slots), QUIET), indent=2)
    table = [
        [
            s.name,
            f"{100 * s.utilisation:.1f} %" if s.utilisation else "",
            *map(_time, (s.fixed_s, s.service_s, s.wait_s)),
        ]
        for s in result.stages
    ]
    page.table("lrrrr", table, ["stage", "load", "fixed", "service", "" if result.overloaded else "mean wait"])


def rows(result: Simulation) -> list[Row]:
    """Return a row for each figure of the latency, and then one for each stage."""
    head: Row = {"scenario": result.scenario.name, "feasible": result.feasible}
    head |= {"overloaded": result.overloaded, "throughput": result.throughput}
    if result.workloads:
        flat = (
            {
                "low_s": run.latency_interval_s[0],
                "high_s": run.latency_interval_s[1],
                "formula_s": run.formula.latency_s,
            }
            | ({} if run.slowest_s is None else {"slowest_s": run.slowest_s})
            for run in result.workloads
        )
        names = ("workload", "mode", "items", "percentile", "budget_s", "mean_latency_s", "latency_s")
        return [
            head | {name: as_json(run)[name] for name in names} | more
            for run, more in zip(result.workloads, flat, strict=True)
        ]
    figures = [
        {"kind": "latency", "name": name, "latency_s": value, "low_s": low, "high_s": high, "formula_s": formula}
        for name, value, (low, high), formula in _figures(result)
    ]
    return [head | row for row in (*figures, *({"kind": "stage", **as_json(stage)} for stage in result.stages))]


_REACH = 10
"""The budget is drawn if it is within so many times the longest latency. Farther off it would crush the curve."""


def _beyond(percentile: float) -> float:
    return (100 - percentile) / 100


def _charted(result: Simulation) -> WorkloadRun | None:
    """Return the run that a simulation of several gives the distribution of, which is the slowest."""
    return next((run for run in result.workloads or () if run.latency_s == result.latency_s), None)


def _workload(result: Simulation) -> Workload:
    run = _charted(result)
    return next(w for w in cast(GraphScenario, result.scenario).workloads if not run or w.name == run.workload)


def _at_percentile(result: Simulation, latency: float) -> list[Series]:
    name, level = f"p{result.percentile:.7g}", _beyond(result.percentile)
    series, (low, high) = [], result.latency_interval_s
    words = f"simulated {name}: {show(latency, 'seconds')}"
    if low is not None and high is not None:
        series.append(Series("", [Mark(low, level), Mark(high, level)], "ink"))
        words += f" ({show(low, 'seconds')} to {show(high, 'seconds')})"
    series.append(Series(words, [Mark(latency, level)], "blue", "circle", joined=False))
    if formula := result.formula.latency_s:
        words = f"the formula's {percentile_in_words(_workload(result).requirements)}: "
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
    level = Guide(_beyond(result.percentile), f"p{result.percentile:.7g}", "quiet")
    rules = []
    notes = ["The bar and brackets give the 95 % interval."] if result.latency_interval_s[1] is not None else []
    if budget := result.budget_s:
        most = show(budget, "seconds", 4)
        if budget <= _REACH * max(mark.x for each in series for mark in each.marks):
            rules.append(Guide(budget, f"budget {most}", "bad"))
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
