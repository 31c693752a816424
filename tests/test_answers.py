"""The shipped scenarios keep their recorded answers, under both solvers. answers/record.py says how to renew them."""

import json

import numpy as np
import pytest
from answers import record
from conftest import few

import hwfront

RECORDED = {path.stem: json.loads(path.read_text("utf-8")) for path in sorted(record.FOLDER.glob("*.json"))}
GRAPHS = [name for name in RECORDED if hwfront.load(name).workload.kind == "stream"]
SLOW = {"decode-chip", "inference-chip", "llama-70b-two-pools", "deepseek-rack"}
"""Their whole fronts take several seconds each, so only their optima are searched again."""


def test_every_shipped_scenario_is_recorded():
    assert set(RECORDED) == {example.name for example in hwfront.examples().examples}


@pytest.mark.parametrize("name", [name for name, answers in RECORDED.items() if answers["evaluation"]])
def test_an_evaluation_is_as_recorded(name):
    expected, found = RECORDED[name]["evaluation"], record.evaluation(name)
    assert (found["violations"], found["bottleneck"]) == (expected["violations"], expected["bottleneck"])
    for key, value in expected["metrics"].items():
        assert found["metrics"][key] == (value and pytest.approx(value, rel=1e-9)), key


@pytest.mark.parametrize(
    ("name", "solver"),
    [*((n, "cp-sat") for n in RECORDED), *few([(n, "enumeration") for n in GRAPHS], slice(None, None, 4))],
)
def test_the_optima_and_the_front_are_as_recorded(name, solver):
    for objective, expected in RECORDED[name]["optima"].items():
        assert record.optimum(name, objective, solver) == (expected and pytest.approx(expected, rel=1e-8))
    if (expected := RECORDED[name]["front"]) is not None and name not in SLOW:
        np.testing.assert_allclose(record.front(name, solver=solver), expected, rtol=1e-8)
