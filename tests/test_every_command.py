"""Every command on every kind of scenario, as shipped, in text, JSON and HTML, with its headlines beside `evaluate`."""

import json
import re
from functools import cache
from pathlib import Path

import pytest
from conftest import stop_after, words_of

import hwfront
from hwfront.cli.main import main
from hwfront.inputs import units
from hwfront.views import render
from hwfront.web import regions
from hwfront.web.drafts import Site
from hwfront.web.messages import ViewRequest

KINDS = {
    "radar": "launch",
    "chiplet-rack": "launch",
    "smart-camera": "launch roofline chip",
    "phone-soc": "launch roofline",
    "cxl-server": "launch roofline",
    "llama-70b-two-pools": "roofline chip simulate",
    "decode-chip": "roofline simulate",
    "fine-tune": "roofline chip simulate",
    "serving-day": "roofline chip simulate launch formulate tolerances compare frontier sweep size",
}
"""A shipped scenario of each kind, with the commands that do not apply to it."""
OF_A_DESIGN = {
    "evaluate": [],
    "explain": [],
    "compare": ["S"],
    "roofline": [],
    "chip": [],
    "launch": [],
    "simulate": ["--blocks", "2000"],
    "tolerances": ["--samples", "0"],
}
OF_A_REQUEST = {
    "check": [],
    "formulate": [],
    "optimise": [],
    "frontier": [],
    "sweep": ["--points", "2"],
    "size": [],
    "batch": [],
    "report": ["-o", "report.html"],
}
COMMANDS = OF_A_DESIGN | OF_A_REQUEST
OF_NO_SCENARIO = {"model", "trace", "calibrate", "examples", "catalog", "schema", "accuracy", "ask", "mcp", "serve"}
DEPTH = 12
"""The steps after which a search is stopped. Whole searches of these scenarios are in test_answers.py."""


@cache
def with_a_design(name):
    """Return a shipped name; or, if that scenario gives no design, the scenario with its best one."""
    return name if hwfront.load(name).has_design else hwfront.optimise(name).best.to_dict()["scenario"]


@cache
def given(name):
    return hwfront.evaluate(with_a_design(name))


def shown(evaluation, name, digits=3):
    metric = evaluation.scenario.form.metrics[name]
    return metric.show(evaluation.metrics[metric.key], digits)


def is_in(text, evaluation, name):
    return any(shown(evaluation, name, digits) in " ".join(text.split()) for digits in (3, 4))


def expected_headlines(evaluation):
    """Return what the five headlines may read, by metric, from the JSON of `evaluate` alone."""
    found = {name: shown(evaluation, name) for name in evaluation.scenario.form.metrics}
    if len(workloads := evaluation.to_dict().get("workloads", {})) > 1:
        name, own = max(workloads.items(), key=lambda item: item[1]["latency_s"] / item[1]["budget_s"])
        latency, budget = (units.show(own[key], "seconds") for key in ("latency_s", "budget_s"))
        found["latency"] = f"{latency} of {name}, p99 budget {budget}"
        found["max_rate"] = f"× {units.figure(1 / evaluation.metrics['utilisation'])} of every workload together"
    return found


def check_headlines(page, evaluation):
    headlines = re.findall(r'aria-controls="sum-(\w+)"><span>.*?</span>(.*?)</button>', page)
    expected = expected_headlines(evaluation)
    assert len(headlines) == 5
    for name, words in headlines:
        assert words_of(words).startswith(expected[name]), name


def designs_in(result):
    """Return the evaluations that a result leads with."""
    points = [getattr(point, "best", point) for point in getattr(result, "points", ())]
    subject = getattr(result, "subject", None)
    found = [*(getattr(result, name, None) for name in ("best", "a", "b")), subject and subject.evaluation, *points[:2]]
    return [result] if isinstance(result, hwfront.Evaluation) else list(filter(None, found))


def test_every_command_is_listed():
    assert set(main.commands) == COMMANDS.keys() | OF_NO_SCENARIO


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", KINDS)
def test_a_command_answers_as_evaluate_does_or_is_refused(name, command, cli, monkeypatch):
    evaluation, source, results, usual = given(name), name, [], render.render
    if command in OF_A_DESIGN and with_a_design(name) != name:
        Path(source := "best.json").write_text(json.dumps(with_a_design(name)))
    if hwfront.load(name).has_design:
        stop_after(monkeypatch, DEPTH)
    monkeypatch.setattr(render, "render", lambda result, *how: results.append(result) or usual(result, *how))
    run = cli(command, source, *(source if word == "S" else word for word in COMMANDS[command]))
    if command in KINDS[name].split():
        assert run.exit_code == 2 and run.stderr.startswith("error: ") and not run.stdout
        return
    assert run.exit_code in (0, 4), run.output
    result, text, fragment = results[0], run.stdout, words_of(results[0]._repr_html_())
    document = json.loads(usual(result, "json"), parse_constant=pytest.fail)
    assert text and fragment and document["schema"] == 1
    assert usual(result, "csv") or run.exit_code == 4  # a search that was stopped early may have no row
    for design in designs_in(result):
        assert hwfront.evaluate(json.loads(json.dumps(design.to_dict()))).metrics == pytest.approx(design.metrics)
    if command in ("evaluate", "optimise"):
        (design,) = designs_in(result)
        assert all(is_in(view, design, metric) for view in (text, fragment) for metric in ("cost", "power"))
    elif command == "compare":
        assert is_in(text, evaluation, "cost") and document["a"]["metrics"] == pytest.approx(evaluation.metrics)
    elif command == "explain":
        assert document["sums"]["cost"][-1]["value"] == pytest.approx(evaluation.metrics["cost_usd_per_year"])
    elif command == "chip":
        assert document["die_area_mm2"] == pytest.approx(evaluation.metrics["die_area_mm2"])
    elif command == "simulate":
        formulas = [run["formula"] for run in document.get("workloads") or [document]]
        assert max(each["latency_s"] for each in formulas) == pytest.approx(evaluation.metrics["latency_s"])
    elif command == "report" and evaluation.scenario.name == "serving-day":
        assert is_in(words_of(Path("report.html").read_text("utf-8")), evaluation, "cost")
    elif command == "report":
        check_headlines(Path("report.html").read_text("utf-8"), evaluation)


@pytest.mark.parametrize("name", [name for name in KINDS if name != "serving-day"])
def test_the_live_page_leads_with_the_figures_of_evaluate(name):
    view = regions.view(Site(".", "", name), ViewRequest(state={"example": name}))
    check_headlines(view["regions"]["answer"], given(name))
    assert view["passes"] == given(name).feasible
