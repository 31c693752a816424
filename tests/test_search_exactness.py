"""The search against plain enumeration."""

import numpy as np
import pytest
from spaces import feasible, pareto, random_space, same_points, vectors

import hwfront
from hwfront.inputs.metrics import METRICS
from hwfront.search.control import Control
from hwfront.search.goals import Best, Front
from hwfront.search.spaces import space_of
from hwfront.search.stream import cpsat, engine

SEEDS = range(24)
OBJECTIVES = [
    ("power", "area", "cost"),
    ("cost", "latency"),
    ("power", "area", "cost", "latency"),
    ("capital", "max_rate", "die_area"),
    ("rack_power", "utilisation"),
]


@pytest.mark.parametrize("seed", SEEDS)
def test_search_equals_enumeration(seed, solver):
    document, found = random_space(seed)
    for names in (OBJECTIVES[0], OBJECTIVES[1 + seed % 4]):
        front = hwfront.frontier(document, names, resolution=0)
        assert front.status == ("complete" if found else "infeasible")
        assert same_points(vectors(front.points, names), pareto(vectors(found, names)))
    if not found:
        return

    names, everything = OBJECTIVES[0], vectors(found, OBJECTIVES[0])
    coarse = vectors(hwfront.frontier(document, names, resolution=0.08).points, names)
    assert all((coarse <= design * 1.08).all(axis=1).any() for design in everything)
    assert np.allclose(coarse.min(axis=0), everything.min(axis=0), rtol=1e-9)
    assert all(any(np.allclose(p, q, rtol=1e-9) for q in pareto(everything)) for p in coarse)

    for name in [*list(METRICS)[seed % 4 :: 4], "balanced"]:
        scored = ["power", "area", "cost"] if name == "balanced" else [name]
        best = hwfront.optimise(document, name).best
        assert vectors([best], scored).prod() == pytest.approx(vectors(found, scored).prod(axis=1).min(), rel=1e-8)


def test_the_random_spaces_are_worth_testing():
    spaces = [random_space(seed)[1] for seed in SEEDS]
    sizes = [len(pareto(vectors(found, OBJECTIVES[0]))) for found in spaces]
    assert sum(size > 1 for size in sizes) >= 12 and sum(size > 2 for size in sizes) >= 6, sizes
    assert sum(len({e.metrics["accelerators"] for e in found}) > 1 for found in spaces) >= 12


@pytest.mark.parametrize(
    ("base", "changes"),
    [
        ("terabyte-stream", {"requirements.latency": "0.6 ms"}),
        ("embedding-lookups", {"workload.rate": "2 TB/s", "workload.sharded": "4 TB"}),
        ("training-cluster", {"workload.rate": "200 TB/s", "design.layout.nodes": 1}),
    ],
)
def test_ranges_of_counts_are_bounded_soundly(base, changes):
    """Many node counts, so that whole ranges are dropped on their bounds."""
    scenario = hwfront.load(base, changes)
    search = {
        "keep": list(scenario.design),
        "layout": {"nodes": list(range(1, 61))},
        "dram": {"part": ["LPDDR6-14400", "DDR5-7200", "HBM4-8000"], "count": [3, 8]},
        "compute": {"tops": [scenario.design["compute"]["tops"] * factor for factor in (0.4, 1)]},
    }
    document = scenario.to_dict() | {"search": search, "design": hwfront.evaluate(scenario).design}
    found = feasible(document)
    assert len({e.metrics["accelerators"] for e in found}) > 10
    for names in OBJECTIVES[:2]:
        front = hwfront.frontier(document, names, resolution=0)
        assert same_points(vectors(front.points, names), pareto(vectors(found, names)))


@pytest.mark.parametrize("name", ["radar", "phone-camera", "expert-mesh"])
def test_cp_sat_and_the_dive_agree_on_a_whole_default_space(name, monkeypatch):
    def front():
        goal, control = Front(OBJECTIVES[0], 0), Control()
        space_of(hwfront.load(name, keep=["layout", "package"])).search(goal, control)
        return goal.vectors[:3].T, control.solves

    by_dive, _ = front()
    monkeypatch.setattr(engine, "EFFORTS", (1,))
    by_solver, solves = front()
    assert solves >= 1
    assert same_points(by_dive, by_solver)


@pytest.mark.parametrize("deadline", ["soft", "hard"])
def test_a_tangent_touches_its_design_and_lies_under_all_others(deadline):
    scenario = hwfront.load(
        "line-scan", {"requirements.deadline": deadline, "search.dram.part": "*DDR*"}, keep=["package"]
    )
    space, rng = space_of(scenario).placing, np.random.default_rng(1)
    root = next(space.roots())
    placed = space.placed(type(root)(root.chain, root.first, root.first))
    core = placed.core(placed.stages(Best(["latency"]).figures)[-1])
    core = core.only(core.matrix[core.judge.names.index("one_area")] < 800)
    names = ["power", "area", "cost", "latency"]
    others = core.starts[:, None] + rng.integers(0, core.sizes[:, None], (len(core.sizes), 3000))
    exact = core.judge.values(core.judge.total(core.matrix[:, others]), names)
    for index in range(10):
        constants, coefficients = cpsat.tangents(core, others[:, index], names)
        estimate = constants[:, None] + coefficients[:, others].sum(axis=1)
        assert estimate[:, index] == pytest.approx(exact[:, index], rel=1e-9)
        assert (estimate <= exact * (1 + 1e-9)).all()
