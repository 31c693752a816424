"""Searches that place tasks, beside the last release and NSGA-II. Times are of the clock, so leave the machine idle.

`python benchmarks/placement.py socs FILE [SECONDS...]` times ten SoCs with binding budgets. FILE keeps the best front
that any run has found for each, and later runs are measured against it, so a long run such as 600 comes first.
`nsga FILE` runs NSGA-II on the same SoCs, `growth` takes larger systems, and `farsi CSV` takes FARSI's three task
graphs, with the columns workload, task, performance, energy, area and bytes_to.
"""

import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import moocore
import numpy as np
from random_socs import Document, soc, with_budgets

import hwfront

ROOT, RELEASE = Path(__file__).resolve().parents[1], "1e4de16"
NAMES, KEYS = ["power", "area", "cost"], ["power_w", "area_mm2", "cost_usd_per_year"]
SEEDS, TIGHTENING, SECONDS = range(10), 0.7, 10
PATIENCE = 12
"""NSGA-II gets this many times as long as our front."""


def searches(document: Document, limits: list[float], resolution: float = 0.005) -> dict[str, Any]:
    """Return the optimum's time and status, and a front for each time limit."""
    import ortools.sat.python.cp_model  # noqa: F401  (so that no timing includes importing the solver)

    start, best = time.monotonic(), hwfront.optimise(document, time_limit=SECONDS)
    found = {"seconds": time.monotonic() - start, "status": best.status, "fronts": []}
    for limit in limits:
        start, front = time.monotonic(), hwfront.frontier(document, NAMES, resolution, time_limit=limit)
        points = [[point.metrics[key] for key in KEYS] for point in front.points]
        found["fronts"].append({"seconds": time.monotonic() - start, "to": front.complete_to, "points": points})
    return found


def released(folder: str, *arguments: Any) -> dict[str, Any]:
    """Return `searches` as the release in a folder answers it."""
    command, environment = [sys.executable, __file__, "--serve"], os.environ | {"PYTHONPATH": f"{folder}/src"}
    return json.loads(subprocess.check_output(command, input=json.dumps(arguments), env=environment, text=True))


def behind(points: Any, best: Any) -> float:
    """Return the least share by which some points match each of the best in every objective."""
    return float((np.array(points)[:, None] / best).max(axis=2).min(axis=0).max() - 1) if len(points) else np.inf


def best_known(path: Path, seed: int, *fronts: Any) -> Any:
    """Add some fronts to the file of the best that are known, and return this seed's."""
    known = json.loads(path.read_text("utf-8")) if path.exists() else {}
    every = np.array([point for front in (known.get(str(seed), []), *fronts) for point in front])
    known[str(seed)] = every[moocore.is_nondominated(every)].tolist()
    path.write_text(json.dumps(known), "utf-8")
    return known[str(seed)]


def socs(path: Path, limits: list[float]) -> None:
    """Each system has 6 workloads, 24 tasks, 6 kinds of engine and 3 modes. The release has the first limit only."""
    print("optimum's seconds, then each front's share behind the best known and its complete_to; then the release's")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-xC", folder], input=subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT))
        table = []
        for seed in SEEDS:
            document = with_budgets(soc(seed), TIGHTENING)
            runs = searches(document, limits), released(folder, document, [SECONDS])
            best = best_known(path, seed, *(front["points"] for run in runs for front in run["fronts"]))
            table.append([])
            for run in runs:
                table[-1].append(run["seconds"] if run["status"] == "optimal" else np.inf)
                for front in run["fronts"]:
                    table[-1] += [behind(front["points"], best), np.inf if front["to"] is None else front["to"]]
            print(f"seed {seed}", *(f"{value:7.3f}" for value in table[-1]), flush=True)
    for name, summary in (("median", statistics.median), ("worst ", max)):
        print(name, *(f"{summary(column):7.3f}" for column in zip(*table, strict=True)))


def both(label: str, document: Document) -> None:
    run = searches(document, [2 * SECONDS], 0.02)
    (front,) = run["fronts"]
    print(f"{label}: {run['status']} in {run['seconds']:.1f} s; front to {front['to']} in {front['seconds']:.1f} s")


def nsga(path: Path) -> None:
    """NSGA-II gets the local search's own evaluator. Its time is that to match our 10-second front to within 1 %."""
    from pymoo.algorithms.moo.nsga2 import NSGA2
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UX
    from pymoo.operators.mutation.pm import PM
    from pymoo.operators.repair.rounding import RoundingRepair
    from pymoo.operators.sampling.rnd import IntegerRandomSampling

    from hwfront.core.control import Control
    from hwfront.solve.archive import ParetoArchive
    from hwfront.systems.graph.search.placing import PlacementSearch

    for seed in SEEDS:
        scenario, archive, control = (
            hwfront.load(with_budgets(soc(seed), TIGHTENING)),
            ParetoArchive(NAMES, 0),
            Control(),
        )
        ours = [[p.metrics[key] for key in KEYS] for p in hwfront.frontier(scenario, NAMES, time_limit=SECONDS).points]
        start, instance = time.monotonic(), scenario.system.space().instance
        problem = PlacementSearch(instance.relaxed(instance.roots[0]), archive, control, None, None).sets.assignment

        class Soc(Problem):
            def _evaluate(self, x: Any, out: Any, problem: Any = problem, goal: Any = archive, control: Any = control):
                with np.errstate(all="ignore"):
                    problem.offer(tried := problem.judge(x.T.astype(np.intp), control), goal, control)
                out["F"], out["G"] = tried.vectors[:3].T.clip(max=1e30), tried.strain.clip(0).sum(axis=0)

        most = np.append(problem.places, problem.options) - 1
        mutation = PM(prob=1.0, eta=3, vtype=float, repair=RoundingRepair())
        algorithm = NSGA2(400, sampling=IntegerRandomSampling(), crossover=UX(), mutation=mutation)
        genes = Soc(n_var=len(most), n_obj=3, n_ieq_constr=1, xl=0, xu=most + 1e-9)
        algorithm.setup(genes, termination=("n_gen", 10**9), seed=1)
        while behind(archive.points.T, ours) > 0.01 and time.monotonic() < start + PATIENCE * SECONDS:
            algorithm.next()
        best = best_known(path, seed, ours, archive.points.T)
        spent = f"{time.monotonic() - start:.0f} s and {algorithm.evaluator.n_eval:,} designs"
        shares = (
            f"{behind(archive.points.T, ours):.1%} behind ours, {behind(archive.points.T, best):.1%} behind the best"
        )
        print(f"seed {seed}: after {spent}, NSGA-II is {shares}", flush=True)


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
    if sys.argv[1] == "--serve":
        print(json.dumps(searches(*json.load(sys.stdin))))
    elif sys.argv[1] == "socs":
        socs(Path(sys.argv[2]), [float(limit) for limit in sys.argv[3:]] or [SECONDS, 60])
    elif sys.argv[1] == "nsga":
        nsga(Path(sys.argv[2]))
    elif sys.argv[1] == "farsi":
        both("FARSI", farsi_system(Path(sys.argv[2])))
    else:
        for workloads in (3, 6, 9, 15):
            both(f"{4 * workloads} tasks", soc(0, workloads, most=16))
