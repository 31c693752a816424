"""Searches over mixed features agree with a brute force that calls only `evaluate`.

HWFRONT_SEEDS=0:1000 runs other seeds. Each seed makes three searches: an optimum by each solver, and a front.
"""

import json
import random

import pytest
from conftest import few, seeds, stop_after
from mixed_spaces import KEYS, Space, brute_force, scores
from spaces import pareto, same_points

import hwfront

SOLVERS = ["cp-sat", "enumeration"]
SEEDS = seeds(few([2, 4, 18, 19, 24, 33, 35, 36], slice(None, None, 2)))
"""Between them they have every platform, bought parts, an array, modes, rules and a request that cannot be met."""


@pytest.mark.parametrize("seed", SEEDS)
def test_the_optimum_and_the_front_are_those_of_the_brute_force(seed, monkeypatch):
    (space, passing), rng = brute_force(seed), random.Random(seed)
    if not passing:  # the verdict comes first, and test_conflicts.py checks the long search for its reasons
        stop_after(monkeypatch, 150)
    scenario = hwfront.load(space.document)
    print(json.dumps(space.document))
    for solver in SOLVERS:
        name = rng.choice(space.metrics())
        found = hwfront.optimise(scenario, name, solver=solver)
        assert found.status == ("optimal" if passing else "infeasible"), (solver, name)
        if passing:
            best = scores([found.best], [name]).item()
            assert best == pytest.approx(scores(passing, [name]).min(), rel=1e-8), (solver, name)
        assert all(way.best.feasible for way in found.relaxations)
    names, solver = rng.sample(space.metrics(), rng.choice([2, 3])), SOLVERS[seed % 4 == 3]
    front = hwfront.frontier(scenario, names, resolution=0, solver=solver)
    assert front.status == ("complete" if passing else "infeasible"), (solver, names)
    assert same_points(scores(front.points, names), pareto(scores(passing, names))), (solver, names)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_wider_space_is_never_worse(seed):
    """With the default ranges, which no brute force could cover, the best over a list is the best over its members."""
    space, rng = Space(seed), random.Random(seed)
    key = "accelerator.part" if "accelerator.part" in space.listed else rng.choice(sorted(space.listed))
    document = space.document | {"search": space.document["search"] | {"keep": ["layout", "package"]}}
    name = rng.choice([name for name in space.metrics() if name in ("power", "cost", "latency", "full_load")])
    print(json.dumps(document), key, name)

    def least(values):
        row = hwfront.batch(hwfront.load(document, {f"search.{key}": values}), objective=name).rows[0]
        assert row["status"] in ("optimal", "infeasible")
        return row[KEYS[name]] if row["status"] == "optimal" else float("inf")

    assert least(space.listed[key]) == pytest.approx(min(least([each]) for each in space.listed[key]), rel=1e-8)
