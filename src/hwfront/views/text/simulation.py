"""A simulation, as text and as rows."""

from typing import Any

from hwfront.inputs.units import show
from hwfront.model import wording
from hwfront.model.results import as_json
from hwfront.simulation.latency import Interval, Simulation, WorkloadRun
from hwfront.views.text.designs import percent
from hwfront.views.text.page import BAD, CAUTION, GOOD, QUIET, Page

Figure = tuple[str, float | None, Interval, float | None]
"""Its name, its simulated value and interval, and the formula's value."""


def _figures(result: Simulation) -> list[Figure]:
    found = [("mean", result.mean_latency_s, result.mean_latency_interval_s, result.formula.mean_latency_s)]
    found += [(f"p{p.percentile:.7g}", p.latency_s, p.interval_s, p.formula_s) for p in result.percentiles]
    if vars(result.scenario.requirements)["deadline"] == "hard":
        name = f"p{result.percentile:.7g}, hard"
        found.append((name, result.latency_s, result.latency_interval_s, result.formula.latency_s))
    return found


def _time(value: float | None) -> str:
    """Nothing for less than a picosecond."""
    return show(value, "seconds", 4) if value and value >= 1e-12 else ""


def _latencies(page: Page, result: Simulation) -> None:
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


def _together(page: Page, result: Simulation, runs: list[WorkloadRun]) -> None:
    page.heading(f"Latency of {result.blocks:,} items of all workloads together, seed {result.seed}")
    table = []
    for run in runs:
        (low, high), formula = run.latency_interval_s, run.formula.latency_s
        interval = f"{_time(low)} to {_time(high)}" if high else f"at least {_time(low)}" if low else ""
        off = percent(formula / run.latency_s - 1 if formula and run.latency_s else None)
        table.append(
            [
                run.workload,
                run.mode,
                f"p{run.percentile:.7g}",
                _time(run.latency_s),
                interval,
                _time(formula),
                off,
                _time(run.budget_s),
            ]
        )
    header = ["workload", "mode", "at", "simulated", "formula", "off by", "budget", "95 % interval"]
    page.wide_table("lllrrrrr", [[*row[:4], *row[5:], row[4]] for row in table], header)


def page(page: Page, result: Simulation) -> None:
    verdict = ("OVERLOADED", BAD) if result.overloaded else ("PASS", GOOD) if result.feasible else ("FAIL", BAD)
    page.say(verdict, f"  {result.scenario.name}: {wording.request(result.scenario)}")
    for violation in result.violations:
        page.item(("✗", BAD), violation.message, (f" ({violation.limit})", QUIET))
    for note in result.notes:
        page.item(("!", CAUTION), note)
    if result.overloaded:
        page.gap()
        most = f"At most {wording.rate(result.scenario, result.throughput)} gets through {result.bottleneck}"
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
        [s.name, f"{100 * s.utilisation:.1f} %" * bool(s.utilisation), *map(_time, (s.fixed_s, s.service_s, s.wait_s))]
        for s in result.stages
    ]
    page.table("lrrrr", table, ["stage", "load", "fixed", "service", "" if result.overloaded else "mean wait"])


def rows(result: Simulation) -> list[dict[str, Any]]:
    """One for each figure of the latency, then one for each stage."""
    head = {key: getattr(result, key) for key in ("feasible", "overloaded", "throughput")}
    head = {"scenario": result.scenario.name, **head}
    if result.workloads:
        flat = (
            {
                "low_s": run.latency_interval_s[0],
                "high_s": run.latency_interval_s[1],
                "formula_s": run.formula.latency_s,
            }
            for run in result.workloads
        )
        names = ("workload", "mode", "items", "percentile", "budget_s", "mean_latency_s", "latency_s")
        return [
            head | {name: getattr(run, name) for name in names} | more
            for run, more in zip(result.workloads, flat, strict=True)
        ]
    figures = [
        {"kind": "latency", "name": name, "latency_s": value, "low_s": low, "high_s": high, "formula_s": formula}
        for name, value, (low, high), formula in _figures(result)
    ]
    return [head | row for row in (*figures, *({"kind": "stage", **as_json(stage)} for stage in result.stages))]
