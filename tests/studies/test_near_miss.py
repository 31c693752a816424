"""An impossible request gets a reason and a way out, however little time its proofs leave."""

import itertools
from types import SimpleNamespace

import pytest
import random_socs

import hwfront
from hwfront.core import control
from hwfront.studies import conflicts, near_miss
from hwfront.systems.graph.search import placing

SOC = random_socs.soc(1, workloads=3, tasks=2, engines=3, modes=2, parts=2, choices=2, most=4)


@pytest.fixture(scope="module")
def impossible():
    document = random_socs.with_budgets(SOC, 0.75)
    least = hwfront.optimise(document).best.metrics["power_w"]
    return document | {"limits": {"power": least * 0.999}}, least


def with_ticks(monkeypatch):
    """Make each look at the clock take a second, so that a time limit is the same on any machine."""
    monkeypatch.setattr(control, "time", SimpleNamespace(monotonic=itertools.count().__next__))
    monkeypatch.setattr(placing, "FEW_PLACEMENTS", 1)


def test_a_near_miss_eases_only_the_limit_and_to_the_least_that_it_found(impossible):
    document, least = impossible
    (way,) = near_miss.ways_out(hwfront.load(document).system.space(), control.Control())
    assert way.overrides.keys() == {"limits.power"} and way.message.endswith("; less may do")
    assert way.best.feasible and way.best.metrics["power_w"] == pytest.approx(least)
    assert hwfront.optimise(hwfront.load(document, way.overrides)).status == "optimal"


def test_budgets_are_eased_where_no_limit_is_enough():
    document = random_socs.with_budgets(SOC, 0.001) | {"limits": {"power": "1 kW"}}
    (way,) = near_miss.ways_out(hwfront.load(document).system.space(), control.Control())
    assert way.overrides.keys() == {f"workloads.{name}.latency" for name in SOC["workloads"]}
    assert hwfront.evaluate(hwfront.load(document, way.overrides), design=way.best.design).feasible


@pytest.mark.parametrize("study", [hwfront.optimise, hwfront.frontier])
def test_whenever_the_time_ends_what_is_said_is_true(study, impossible, monkeypatch):
    (document, _), seen = impossible, set()
    with_ticks(monkeypatch)
    for ticks, last_share in ((100, 0.15), (200, 0.15), (400, 0.15), (400, 0.8)):
        monkeypatch.setattr(near_miss, "LAST_SHARE", last_share)
        result = study(document, time_limit=ticks, workers=1)
        assert result.stopped == "time limit" and bool(result.reason) == (result.status == "infeasible")
        assert not result.reason or "power of at most" in result.reason
        for way in result.relaxations:
            assert way.flags in str(result).replace("\\\n     ", "")
            assert hwfront.evaluate(hwfront.load(document, way.overrides), design=way.best.design).feasible
        seen.add((result.status == "infeasible", any("less may do" in way.message for way in result.relaxations)))
    assert {(False, True), (True, True)} <= seen


@pytest.mark.long
def test_an_explanation_that_made_way_for_a_near_miss_still_finishes_as_it_would_have(impossible, monkeypatch):
    document = impossible[0]
    whole, calls, ways_out = hwfront.optimise(document, workers=1), [], near_miss.ways_out
    monkeypatch.setattr(conflicts, "FIRST_LEAVES", 1)
    monkeypatch.setattr(near_miss, "ways_out", lambda *arguments: calls.append(1) or ways_out(*arguments))
    resumed = hwfront.optimise(document, time_limit=600, workers=1)
    assert calls and resumed.stopped is None and resumed.conflict and resumed.to_dict() == whole.to_dict()
