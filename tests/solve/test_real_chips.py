"""Searches over cores, priorities, guarantees, data and power states agree with a brute force that only evaluates.

HWFRONT_SEEDS=0:100 runs other seeds.
"""

import itertools
import math
import random
from functools import cache

import numpy as np
import pytest
from conftest import few, seeds
from random_schedules import SCHEDULERS
from spaces import pareto, same_points
from test_many_placements import as_if_many

import hwfront
from hwfront.core.design import Design

MOST_DESIGNS = 600


def engine(rng):
    def option(size):
        figures = {"tops": 0.002 * size, "pj_per_op": rng.uniform(5, 20) * size, "area": rng.uniform(0.3, 1) * size}
        figures |= {"power": rng.uniform(0.002, 0.02) * size, "price": rng.uniform(0, 30)}
        return figures | ({"gated_power": 0.0005} if rng.random() < 0.6 else {})

    found = {"kind": "engine", "links": ["ram", "tcm"], "scheduler": rng.choice(SCHEDULERS)}
    found |= {"units": rng.choice(["separate", "separate", "pooled"]), "options": {"little": option(1)}}
    found["options"] |= {"big": option(2)} if rng.random() < 0.6 else {}
    return found | ({"levels": {"slow": {"speed": 0.6, "energy": 0.5, "power": 0.7}}} if rng.random() < 0.4 else {})


def workload(rng, engines):
    period, tasks = rng.choice([5, 8, 10, 20]) * 1e-3, {}
    for name in ("a", "b", "c")[: rng.choice([1, 2, 2, 3])]:
        on = {each: period * rng.uniform(0.05, 0.3) for each in rng.sample(list(engines), rng.choice([1, 1, 2]))}
        is_timed = rng.random() < 0.3
        task = {
            "on": {
                e: {o: f"{t / (1 + n)} s" for n, o in enumerate(engines[e]["options"])} if is_timed else t * 2e9
                for e, t in on.items()
            }
        }
        if tasks and rng.random() < 0.5:
            producer = rng.choice(list(tasks))
            task["inputs"] = {producer: period * rng.uniform(0.01, 0.1) * 1e9}
            for each in (task, tasks[producer]):
                each.setdefault("memory", rng.choice(["ram", "tcm", ["ram", "tcm"]]))
        tasks[name] = task | ({"priority": rng.randint(-1, 2)} if rng.random() < 0.15 else {})
    found = {"period": period, "deadline": rng.choice(["guaranteed", "guaranteed", "soft"]), "tasks": tasks}
    return found | ({"release_jitter": period * rng.uniform(0, 0.5)} if rng.random() < 0.3 else {})


def drawn(rng):
    engines = {"cpu": engine(rng), "dsp": engine(rng)}
    memories = {
        "ram": {"kind": "memory", "options": {"x": {"capacity": 1e9, "pj_per_bit": 8, "power": 0.003}}},
        "tcm": {
            "kind": "memory",
            "links": ["ram"],
            "options": {"x": {"capacity": 4e9, "holds": 1e6, "pj_per_bit": 1, "area": 0.3}},
        },
    }
    workloads = {f"w{n}": workload(rng, engines) for n in range(rng.randint(2, 3))}
    document = {"components": engines | memories, "workloads": workloads, "design": {"package": {"dies": 1}}}
    document["requirements"] = {"ceiling": 0.95, "battery": "2 Wh"}
    document["search"] = {
        "cpu": {"count": [1, 2]},
        "dsp": {"count": rng.choice([[0, 1], [1, 2]])},
        "ram": {"count": [1]},
        "tcm": {"count": [1]},
    }
    if rng.random() < 0.6:
        document["modes"] = {
            "busy": {"share": 0.2, "workloads": list(workloads)},
            "calm": {"share": 0.8, "workloads": {"w0": 0.5}},
        }
    return document


def choices(document):
    """Return each choice of a design as its path and its values, with every unit for every task."""
    found, components = {}, document["components"]
    for name in ("cpu", "dsp"):
        counts = document["search"][name]["count"]
        found[name,] = [{"part": part, "count": count} for part in components[name]["options"] for count in counts]
        for mode in document.get("modes", ["always"]) if "levels" in components[name] else ():
            found["levels", mode, name] = ["full", "slow"]
    for w, table in document["workloads"].items():
        for name, task in table["tasks"].items():
            places = []
            for on in task["on"]:
                is_separate = components[on]["units"] == "separate"
                units = [{"unit": n} for n in range(max(document["search"][on]["count"]))] if is_separate else [{}]
                memories = [{"memory": m} for m in np.atleast_1d(task["memory"]).tolist()] if "memory" in task else [{}]
                places += [{"on": on} | unit | memory for unit in units for memory in memories]
            found["placement", w, name] = places
    return found


def designs(document):
    every = choices(document)
    for values in itertools.product(*every.values()):
        design = {}
        for (*path, last), value in zip(every, values, strict=True):
            table = design
            for key in path:
                table = table.setdefault(key, {})
            table[last] = value
        yield design


@cache
def system(seed):
    """Return a scenario whose limits are set to bind, and the assessments of all its designs that pass."""
    rng = random.Random(f"real chip {seed}")
    while True:
        document = drawn(rng)
        tasks = [task for w in document["workloads"].values() for task in w["tasks"].values()]
        if 100 < math.prod(map(len, choices(document).values())) <= MOST_DESIGNS and all(
            sum(name in t["on"] for t in tasks) > 1 for name in ("cpu", "dsp")
        ):
            break

    def assessed():
        scenario = hwfront.load(document)
        with np.errstate(all="ignore"):
            return scenario, [scenario.system.assess(Design({**scenario.design, **each})) for each in designs(document)]

    sample = rng.sample(assessed()[1], 60)
    fitting = [a for a in sample if not a.violations()] or sample
    for name, w in document["workloads"].items():
        w["latency"] = min(
            np.quantile([min(a[f"latency of {name}"], 1) for a in fitting], rng.uniform(0.3, 0.8)) * 1.001, 0.05
        )
    if rng.random() < 0.3:
        w["tasks"]["a"]["latency"] = w["latency"] * rng.uniform(0.6, 1)
    if "modes" in document and rng.random() < 0.5:
        calm = [a.attributes()["modes"]["calm"].power_w for a in fitting[:10]]
        document["modes"]["calm"]["limits"] = {"power": np.median(calm) * 1.001}
    if rng.random() < 0.3:
        document["limits"] = {"battery_life": np.quantile([a["battery_life"] for a in fitting], 0.3) * 0.999}
    scenario, every = assessed()
    with np.errstate(all="ignore"):
        return scenario, [a for a in every if not any(map(a.violation_of, a.binding()))]


def scores(assessments, names):
    return np.array([[a.score(name) for name in names] for a in assessments]).reshape(-1, len(names))


@pytest.mark.parametrize("seed", seeds(few([0, 1, 2, 4, 6, 7, 38], [7])))
def test_fronts_and_optima_are_those_of_the_brute_force(seed, monkeypatch):
    (scenario, passing), rng = system(seed), random.Random(seed)
    for way in ("cp-sat alone", "enumeration", rng.choice(["whole tables", "short tables"]), "cp-sat"):
        if way not in ("cp-sat alone", "enumeration"):
            as_if_many(monkeypatch, way)
        options = {"workers": 1, "solver": "enumeration" if way == "enumeration" else "cp-sat"}
        names = rng.sample(["battery_life", "area", "cost", "full_load", "latency"], 2)
        exact = scores(passing, names)
        exact = exact[np.isfinite(exact).all(axis=1)]
        front, best = hwfront.frontier(scenario, names, 0, **options), hwfront.optimise(scenario, names[0], **options)
        assert front.status == ("complete" if len(exact) else "infeasible"), way
        assert same_points(scores([p.assessment for p in front.points], names), pareto(exact)), (way, names)
        if len(exact):
            assert best.status == "optimal"
            assert best.best.assessment.score(names[0]) == pytest.approx(exact[:, 0].min(), rel=1e-8), (way, names)
