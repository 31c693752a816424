"""The rivals in benchmarks/ get the same model as our search, and their checks can fail."""

import importlib

import frozen
import numpy as np
import pytest
from conftest import ROOT

import hwfront
from hwfront.core.evaluation import evaluate_design


@pytest.fixture
def rivals(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return lambda name: importlib.import_module(f"rivals.{name}")


@pytest.mark.parametrize("name", ["radar", "training-cluster"])
def test_the_vectorised_model_is_evaluate(rivals, name):
    """On the front's designs with one slot changed at random, so that some are feasible and some are not."""
    scenario, rng, verdicts = hwfront.load(name), np.random.default_rng(1), set()
    model = rivals("model").Model(scenario)
    best = hwfront.optimise(scenario).best.design
    for chain, page in model.matrices.items():
        if chain.per_node == best["layout"]["per_node"] and (start := page.rows_of(best)):
            rows = np.repeat(np.array(start)[:, None], 30, axis=1)
            for design, slot in enumerate(rng.integers(len(start), size=30)):
                suited = np.flatnonzero((page.matrix.slot_of == slot) & page.allowed(chain.per_node))
                rows[slot, design] = rng.choice(suited)
            near = np.searchsorted(chain.counts, best["layout"]["nodes"]) + rng.integers(3, size=30)
            nodes = chain.counts[near.clip(max=len(chain.counts) - 1)]
            for figures, broken, picks, count in zip(*model.judge(chain, rows, nodes), rows.T, nodes, strict=True):
                judged = evaluate_design(scenario, model.design(chain, picks, count))
                is_practical = not any("is practical, so raise" in note.message for note in judged.notes)
                assert (judged.feasible and is_practical) == (broken == 0)
                assert figures[0] == pytest.approx(judged.metrics["power_w"], rel=1e-9)
                verdicts.add(judged.feasible)
    assert verdicts == {True, False}


def test_enumeration_confirms_our_front_and_bounds_greedy_screening(rivals):
    model, greedy = rivals("model"), rivals("greedy")
    held = model.Model(greedy.held(hwfront.load(frozen.SMARTNIC)))
    exact, count = rivals("enumeration").front(held, 1e6)
    points = hwfront.frontier(held.scenario).points
    ours = np.array([[p.metrics[key] for key in ("power_w", "area_mm2", "cost_usd_per_year")] for p in points])
    assert count > 10_000 and rivals("enumeration").confirms(exact, ours)
    assert not rivals("enumeration").confirms(exact, ours[1:]) and not rivals("enumeration").confirms(
        exact, ours * 1.001
    )
    assert (np.inf > greedy.screen(held)).all() and (greedy.screen(held) >= ours.min(axis=0) * (1 - 1e-9)).all()
