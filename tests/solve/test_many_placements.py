"""The local search, branch and price and their bounds agree with enumeration, on systems small enough for that.

HWFRONT_SEEDS=0:100 runs other seeds.
"""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import random_socs
from conftest import few, seeds, stop_after
from mixed_spaces import Space, brute_force, scores
from scipy import sparse
from spaces import pareto, same_points, vectors

import hwfront
from hwfront.core.control import Control
from hwfront.core.goals import Incumbent
from hwfront.solve import assignment, branch_and_price, pricing, scout
from hwfront.solve.archive import ParetoArchive
from hwfront.systems.graph.search import instance, placing, task_sets
from hwfront.systems.graph.search.placing import PlacementSearch

NAMES = ["power", "area", "cost"]
WAYS = {
    "whole tables": {},
    "short tables": {"SIZES": (20, 40)},
    "branching alone": {"WIDTH": 2},
    "cp-sat": {"MOST_PATTERNS": 0, "BETWEEN_PRICES": 5},
}


def as_if_many(monkeypatch, way="whole tables"):
    """Send a small system down the path of a large one, with walks too short to do the prover's work for it."""
    monkeypatch.setattr(placing, "FEW_PLACEMENTS", 0)
    monkeypatch.setattr(scout, "FIRST", (1, 16, 1))
    monkeypatch.setattr(scout, "USUAL", (2, 16, 2))
    for name, value in WAYS[way].items():
        monkeypatch.setattr(placing if hasattr(placing, name) else branch_and_price, name, value)


@cache
def system(seed):
    """Return a system of six tasks with binding budgets, and its exact front by enumeration."""
    document = random_socs.soc(seed, workloads=3, tasks=2, engines=3, modes=2, parts=2, choices=2, most=4)
    scenario = hwfront.load(random_socs.with_budgets(document, 0.75))
    front = hwfront.frontier(scenario, NAMES, 0, solver="enumeration")
    assert front.status == "complete" or front.reason
    return scenario, vectors(front.points, NAMES)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("seed", seeds(few(range(4), [1])))
def test_the_front_and_its_extremes_are_those_of_enumeration(seed, way, monkeypatch):
    scenario, exact = system(seed)
    as_if_many(monkeypatch, way)
    found = hwfront.frontier(scenario, NAMES, 0, workers=1)
    assert found.status == ("complete" if len(exact) else "infeasible")
    assert same_points(vectors(found.points, NAMES), exact)


@pytest.mark.parametrize("way", ["short tables", "cp-sat"])
@pytest.mark.parametrize("seed", seeds(few(range(4), [1])))
def test_a_stopped_search_states_a_true_bound(seed, way, monkeypatch):
    (scenario, exact), bounds = system(seed), []
    as_if_many(monkeypatch, way)
    for checks in (60, 100, 170, 300):
        stop_after(monkeypatch, checks)
        front, best = hwfront.frontier(scenario, NAMES, 0, workers=1), hwfront.optimise(scenario, "area", workers=1)
        if front.points:
            behind = (vectors(front.points, NAMES)[:, None] / exact).max(axis=2).min(axis=0).max() - 1
            assert behind <= front.complete_to + 1e-8
            assert not 1e30 < front.complete_to < np.inf  # the stand-in for an infinite side is no bound
            bounds.append(front.complete_to)
        if best.best:
            assert best.best.metrics["area_mm2"] * (1 - best.gap) <= exact[:, 1].min() * (1 + 1e-8)
    assert not len(exact) or (bounds == sorted(bounds, reverse=True) and bounds[-1] < 1)


def priced_root(seed):
    """Return the root of a system's branch and price, and the least of each objective as a box."""
    (scenario, exact), goal, control = system(seed), ParetoArchive(NAMES, 0), Control(workers=1)
    space = scenario.system.space().instance
    problem = PlacementSearch(space.relaxed(space.roots[0]), goal, control, None, None).sets.assignment
    walker = scout.Scout(problem, goal, control, [], None)
    walker.begin()
    box = np.full(len(goal.criteria), np.inf)
    box[:3] = exact.min(axis=0)
    return branch_and_price.BranchAndPrice(walker, None).root(), box


@np.errstate(all="ignore")
def test_prices_that_weighed_a_side_which_is_now_infinite_give_the_bound_of_a_fresh_start():
    root, box = priced_root(1)

    def solved(box, start):
        program = pricing.Program(root.scope, root.search.tables(*root.tabulated), root.search.links, box, start)
        list(program.rounds())
        return program

    of_power, of_area = (np.where(np.arange(len(box)) == axis, 1.5 * box, np.inf) for axis in (0, 1))
    start = solved(of_area, root.basis).basis
    is_area = start.figures == 1
    nearly_all_area = replace(  # a trace of weight is left on power, whose tangent is that it is at least nothing
        start,
        figures=np.append(start.figures, 0),
        constants=np.append(start.constants, 0.0),
        weights=sparse.vstack([start.weights, sparse.csr_array((1, start.weights.shape[1]))]),
        on_tangents=np.append(start.on_tangents, 1e-5 / of_power[0]),
    )
    fresh = solved(of_power, root.basis).share
    assert is_area.any() and 0.5 < fresh <= 1 / 1.5 + 1e-9
    assert solved(of_power, nearly_all_area).share == pytest.approx(fresh, rel=0.05)


@np.errstate(all="ignore")
def test_a_box_that_old_prices_rule_out_leaves_no_solution_to_stand_for_other_boxes():
    root, box = priced_root(1)
    root._price(1.2 * box)
    root.basis, root.scope = root.solutions[0].basis, root.tabulated[0]
    root._price(0.3 * box)
    assert root.rules_out(0.3 * box) and all(each.point[:3].min() > 0 for each in root.solutions)


def has_a_choice(seed):
    return any(name.startswith("placement") and len(values) > 1 for name, values in Space(seed).choices().items())


@pytest.mark.parametrize("seed", seeds(few([n for n in range(60) if has_a_choice(n)][:8], slice(2))))
def test_mixed_features_agree_with_a_brute_force_that_calls_only_evaluate(seed, monkeypatch):
    if not has_a_choice(seed):
        pytest.skip("this seed has no task to place")
    (space, passing), rng = brute_force(seed), random.Random(seed)
    as_if_many(monkeypatch, rng.choice(list(WAYS)))
    if not passing:
        assert hwfront.load(space.document).system.space().find_any(Control(workers=1)) is None
        return
    names = rng.sample(space.metrics(), 2)
    front = hwfront.frontier(space.document, names, 0, workers=1)
    assert front.status == "complete" and same_points(scores(front.points, names), pareto(scores(passing, names)))


@pytest.mark.parametrize("most_blocks", [0, 64])
def test_many_designs_at_once_have_the_figures_that_evaluate_gives_each(most_blocks, monkeypatch):
    monkeypatch.setattr(assignment, "MOST_KEPT", 1)  # so that the blocks forget, and keys share addresses
    monkeypatch.setattr(task_sets, "MOST_BLOCKS", most_blocks)
    document = random_socs.soc(3, workloads=4, engines=3)
    scenario, goal, control = hwfront.load(document), Incumbent(["latency"]), Control()
    space = scenario.system.space().instance
    with np.errstate(all="ignore"):
        problem = PlacementSearch(space.relaxed(space.roots[0]), goal, control, None, None).sets.assignment
        counts, rng = np.append(problem.places, problem.options)[:, None], np.random.default_rng(0)
        for _ in range(3):
            tried = problem.judge(rng.integers(0, counts, (len(counts), 300)), control)
    judged = [hwfront.evaluate(scenario, design=problem.design(genes).to_dict()) for genes in tried.genes.T[:25]]
    assert [each.feasible for each in judged] == tried.holds[:25].tolist() and 3 < tried.holds[:25].sum() < 25
    passing = [each for each in judged if each.feasible]
    expected = vectors(passing, ["latency", "cost", "power", "area"])
    assert tried.vectors[:4, :25].T[tried.holds[:25]] == pytest.approx(expected, rel=1e-12)


def test_timing_slot_by_slot_gives_the_same_front(monkeypatch):
    scenario, exact = system(1)
    monkeypatch.setattr(instance, "MOST_AT_ONCE", 0)
    assert same_points(vectors(hwfront.frontier(scenario, NAMES, 0).points, NAMES), exact)


def test_a_finished_front_is_the_same_with_a_worker_as_without(monkeypatch):
    scenario, walks = system(1)[0], []
    as_if_many(monkeypatch)
    monkeypatch.setattr(scout, "PAUSE", 4)
    walked = scout._walked
    monkeypatch.setattr(scout, "_walked", lambda *arguments: walks.append(1) or walked(*arguments))
    helped = hwfront.frontier(scenario, NAMES, "3%", workers=2)
    assert not walks
    alone = hwfront.frontier(scenario, NAMES, "3%", workers=1)
    assert walks and helped.status == "complete" and helped.to_dict() == alone.to_dict()


def test_a_number_of_workers_below_one_is_refused(cli):
    result = cli("optimise", "radar", "--workers", "0")
    assert result.exit_code == 2 and "workers = 0" in result.stderr
