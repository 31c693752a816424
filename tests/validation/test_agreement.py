"""The latency formula against simulation, as `accuracy` reports it."""

import json
from dataclasses import replace

import pytest

import hwfront
from hwfront.validation import agreement
from hwfront.views.render import render


def test_the_formula_meets_its_targets(monkeypatch):
    monkeypatch.setattr(agreement, "ARRIVAL_CVS", (0.0, 1.0))  # half of the cases, in half of the time
    result = hwfront.accuracy()
    cases = result.latency.cases
    assert result.passed and len(cases) > 100 and {case.design for case in cases} == {"given", "optimised"}
    assert sum(abs(case.error) <= 0.1 for case in cases) >= 0.95 * len(cases)
    assert min(case.error for case in cases) >= -0.05
    assert sum(abs(case.mean_error) <= 0.1 for case in cases) >= 0.9 * len(cases)
    hard = [case for case in cases if case.hard_s]
    assert hard and all(case.hard_s >= case.latency_interval_s[0] for case in hard)

    text = render(result, "text")
    assert "against simulation" in text and max(map(len, text.splitlines())) <= 80
    assert len(json.loads(render(result, "json"))["latency"]["cases"]) == len(cases)
    assert render(result, "csv").count("simulation") == len(result.latency.targets)
    assert not agreement.summary([*cases, replace(hard[0], hard_s=0.9 * hard[0].latency_s)]).passed


@pytest.mark.parametrize("name", ["ssd-scan", "tls-offload", "radar", "embedding-lookups"])
@pytest.mark.parametrize("arrival_cv", [0.3, 2])
def test_several_busy_stages_at_other_arrival_cvs(name, arrival_cv):
    scenario = hwfront.load(name, {"requirements.arrival_cv": arrival_cv})
    case = agreement.compare(scenario, scenario.design, "given", [150_000])
    low, high = case.latency_interval_s  # so short a run is too noisy for its own estimate to be the judge
    assert 0.95 * low <= (1 + case.error) * case.latency_s <= 1.1 * high


def test_a_formula_that_errs_low_is_caught():
    scenario = hwfront.load("cfd-stencil", catalog={"constants": {"wait_tail_factor": 0.6}})
    found = agreement.summary([agreement.compare(scenario, scenario.design, "given")])
    assert not found.passed and [target.met for target in found.targets[:3]] == [False, False, True]
