"""Searches that place tasks: random SoCs, NSGA-II on the same model, larger systems, and FARSI's task graphs.

`python benchmarks/placement.py socs|growth|nsga`, or `farsi FILE`, where FILE is a CSV of FARSI's three task graphs
with the columns workload, task, performance, energy, area and bytes_to. Times are of the processor, in seconds.
"""

import csv
import resource
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from random_socs import Document, soc, with_budgets

import hwfront

NAMES, RESOLUTION, TIGHTENING = ["power", "area", "cost"], 0.02, 0.7
SECONDS = 25


def timed(search: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = search(*arguments, **options)
    return time.process_time() - start, result


def both(label: str, document: Document) -> tuple[float, float]:
    scenario = hwfront.load(document)
    first, best = timed(hwfront.optimise, scenario, time_limit=SECONDS)
    second, front = timed(hwfront.frontier, scenario, NAMES, RESOLUTION, time_limit=SECONDS)
    print(
        f"| {label} | {first:.1f} s, {best.status}, gap {best.gap or 0:.1%} "
        f"| {second:.1f} s, {front.status}, to {front.complete_to}, {len(front.points)} points |",
        flush=True,
    )
    return first, second


def socs() -> None:
    """Ten systems of 6 workloads, 24 tasks, 6 kinds of engine and 3 modes. The odd seeds have binding budgets."""
    times = [both(f"seed {n}", with_budgets(soc(n), TIGHTENING) if n % 2 else soc(n)) for n in range(10)]
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print("medians:", *(f"{statistics.median(each):.1f} s" for each in zip(*times, strict=True)), f"{megabytes:.0f} MB")


def growth() -> None:
    for workloads in (3, 9, 15):
        both(f"{4 * workloads} tasks", soc(0, workloads, most=16))


def nsga() -> None:
    """NSGA-II gets the same evaluator, and as long as the proof took."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import ElementwiseProblem
    from pymoo.operators.repair.rounding import RoundingRepair
    from pymoo.operators.sampling.rnd import IntegerRandomSampling
    from pymoo.optimize import minimize

    for seed in (0, 1):
        scenario = hwfront.load(with_budgets(soc(seed), TIGHTENING) if seed % 2 else soc(seed))
        start, front = time.monotonic(), hwfront.frontier(scenario, NAMES, RESOLUTION, time_limit=SECONDS)
        seconds, choices = time.monotonic() - start, scenario.system.space().choices()
        del choices["layout"]

        class Soc(ElementwiseProblem):
            def _evaluate(self, x: Any, out: Any, scenario: Any = scenario, choices: Any = choices) -> None:
                design: Document = {"layout": scenario.design["layout"], "placement": {}}
                for (name, options), pick in zip(choices.items(), x, strict=True):
                    slot, *path = name.split(".")
                    table = design[slot].setdefault(path[0], {}) if path else design
                    table[path[1] if path else slot] = options[int(pick)]
                a = scenario.system.assess(design)
                excess = [min(value / bound, 1e3) - 1 for value, bound in map(a.measure, a.binding()) if bound]
                out["F"], out["G"] = [a[name] for name in NAMES], [sum(max(e - 1e-9, 0) for e in excess)]

        problem = Soc(n_var=len(choices), n_obj=3, n_ieq_constr=1, xl=0, xu=[len(c) - 1 for c in choices.values()])
        algorithm = NSGA2(100, sampling=IntegerRandomSampling(), repair=RoundingRepair())
        found = minimize(problem, algorithm, ("time", seconds), seed=1).F
        ours = np.array([[p.assessment[name] for name in NAMES] for p in front.points])
        behind = "no feasible design"
        if found is not None:
            behind = f"{(np.atleast_2d(found)[:, None] / ours).max(axis=2).min(axis=0).max() - 1:.0%} behind"
        print(f"| seed {seed} | {seconds:.0f} s | {front.status} | NSGA-II: {behind} |", flush=True)


def farsi_system(path: Path) -> Document:
    """FARSI states no units. Work is taken as operations, energy as microwatts a unit and area as square microns."""

    def figures(text: str) -> dict[str, float]:
        return {name: float(value) for name, value in (item.split("=") for item in text.split())}

    rows = [row for row in csv.DictReader(path.read_text("utf-8").splitlines()) if figures(row["performance"])["A53"]]
    core = {"tops": 0.002, "pj_per_op": 40, "area": 0.7, "power": 0.01}
    memory = {"capacity": 12.8e9, "pj_per_bit": 4, "area": 3, "power": 0.05}
    components = {"a53": {"kind": "engine", "links": ["ram"], "options": {"core": core}}}
    workloads: Document = {}
    for number, row in enumerate(rows):
        budget, work = 0.021 if row["workload"] == "audio_decoder" else 0.034, figures(row["performance"])
        watts, mm2 = (figures(row[column])["IP0"] * 1e-6 for column in ("energy", "area"))
        unit = {"tops": 0.001, "power": max(watts, 1e-6), "area": mm2}
        components[f"ip{number}"] = {"kind": "engine", "links": ["ram"], "options": {"unit": unit}}
        before = {r["task"]: figures(r["bytes_to"]).get(row["task"]) for r in rows if r["workload"] == row["workload"]}
        own = workloads.setdefault(
            row["workload"], {"rate": 0.5 / budget, "latency": budget, "arrival_cv": 0, "tasks": {}}
        )
        own["tasks"][row["task"]] = {
            "on": {"a53": work["A53"], f"ip{number}": work["IP0"]},
            "reads": sum(filter(None, before.values())),
            "writes": sum(figures(row["bytes_to"]).values()),
            "memory": "ram",
            "after": [task for task, amount in before.items() if amount and task != row["task"]],  # one lists itself
        }
    search = {name: {"count": [0, *(2**n for n in range(4 if name == "a53" else 9))]} for name in components}
    components["ram"] = {"kind": "memory", "options": {"channel": memory}}
    return {"name": "farsi", "components": components, "workloads": workloads, "search": search}


if __name__ == "__main__":
    if sys.argv[1] == "farsi":
        both("FARSI", farsi_system(Path(sys.argv[2])))
    else:
        {"socs": socs, "growth": growth, "nsga": nsga}[sys.argv[1]]()
