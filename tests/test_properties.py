"""Whatever a command is given, the outcome is a result or an InputError: no traceback, NaN or solver overflow.

HWFRONT_SEEDS=100:600 runs other seeds.
"""

import json
import random
import re
from pathlib import Path

import click
import extremes
import pytest
from conftest import few, seeds, stop_after, without_warm_start

import hwfront
from hwfront.apps.cli.main import main
from hwfront.inputs.fields import Number
from hwfront.views import render

SEEDS = seeds(few(range(6), [0, 1, 2]))
DEPTH = 25
"""The steps after which each search is stopped, so that a slow machine reaches the same code as a fast one."""
ON_SCENARIOS = {
    "check": [[]],
    "evaluate": [["--all-notes"]],
    "explain": [[]],
    "roofline": [[]],
    "compare": [["radar"], ["S"]],
    "size": [["--all"], ["--sweep", "--points", "3"]],
    "optimise": [[], ["--objective", "balanced"], ["--maximise", "KEY"]],
    "frontier": [[], ["--objectives", "cost,latency"]],
    "sweep": [["--points", "2"], ["--over", "KEY", "--points", "2"]],
    "simulate": [["--blocks", "2000"]],
    "chip": [[]],
    "tolerances": [["--samples", "2"]],
    "batch": [["--run", "evaluate"], []],
    "report": [["-o", "out.html"], ["--sheet", "-o", "out.html"]],
}
"""Each command's ways to run. S stands for the scenario again, and KEY for any numeric key of it."""
ON_OTHER_INPUT = {
    "model": ["llama-3.1-8b"],
    "roofline": ["--part", "h100", "--matmul", "8x8x8"],
    "trace": ["log.csv"],
    "examples": [],
    "catalog": ["cooling"],
    "schema": [],
    "accuracy": [],
}
APART = {"ask", "mcp", "serve"}
"""They may open a connection, or run until they are stopped. They have tests of their own."""
ON_SCENARIOS |= {name: [[]] for name in main.commands if name not in {*ON_SCENARIOS, *ON_OTHER_INPUT, *APART}}
WORDS = [
    "0",
    "-1",
    "1",
    "3",
    "1e308",
    "1e-300",
    "nan",
    "inf",
    "9" * 30,
    "",
    "*",
    "[",
    "x",
    "1x0x1",
    "1,5",
    "a=",
    "a.b=1",
]
NAN = re.compile(r"(?<![\w\"'/+-])nan(?![\w\"'/+=])")
"""As Python prints one. An error that echoes the user's own spells it NaN, or in quotes."""


def evaluations(document):
    if isinstance(document, dict) and {"feasible", "metrics"} <= document.keys():
        yield document
    elif isinstance(document, dict | list):
        for value in document.values() if isinstance(document, dict) else document:
            yield from evaluations(value)


@pytest.fixture
def survives(cli, monkeypatch, tmp_path):
    """Runs a command, and renders its result in every format."""
    usual = render.render

    def in_every_format(result, form, *rest):
        document = json.loads(usual(result, "json"), parse_constant=pytest.fail)
        for evaluation in evaluations(document):  # JSON would show a NaN as null
            assert not evaluation["feasible"] or evaluation["metrics"]["utilisation"] is not None
        assert not NAN.findall(usual(result, "text") + usual(result, "csv"))
        assert "hwfront failed" not in str(document)
        return usual(result, form, *rest)

    def run(*arguments):
        outcome = cli(*arguments)
        assert outcome.exit_code in (0, 2, 3, 4)
        assert outcome.exit_code != 2 or "error" in outcome.output.lower()
        for page in tmp_path.glob("*.html"):
            assert not NAN.findall(re.sub(r"<script.*?</script>", "", page.read_text("utf-8"), flags=re.DOTALL))
        return outcome.exit_code

    monkeypatch.setattr(render, "render", in_every_format)
    stop_after(monkeypatch, DEPTH)
    return run


def saved(document, name="s.json"):
    with open(name, "w") as stream:
        json.dump(document, stream)
    print(json.dumps(document)[:3000])
    return name


def some_scenario(rng, command):
    """Half are of language models. Some have a systolic array, which `chip` needs."""
    if command == "chip" or rng.random() < 0.15:
        return rng.choice(["chiplet-rack", "decode-chip"])
    is_stream = rng.random() < 0.5
    while (hwfront.load(name := rng.choice(extremes.NAMES)).workload.kind == "stream") != is_stream:
        pass
    return name


def way_to_run(rng, command, name):
    groups = extremes.keys(hwfront.load(name))
    numeric = [key for key, kind in (groups["sections"] | groups["design"]).items() if isinstance(kind, Number)]
    words = [{"S": "s.json", "KEY": rng.choice(numeric)}.get(w, w) for w in rng.choice(ON_SCENARIOS[command])]
    print(command, *words)
    return words


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("command", ON_SCENARIOS)
def test_an_extreme_scenario(survives, monkeypatch, command, seed):
    rng = random.Random(f"{command} {seed}")
    name = some_scenario(rng, command)
    if seed % 3 == 2:
        without_warm_start(monkeypatch)
    path = saved(extremes.valid(rng, name))
    assert survives("check", path) == 0 or hwfront.load(path).design_problems(), "valid input was refused"
    survives(command, path, *way_to_run(rng, command, name))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("command", ON_SCENARIOS)
def test_a_malformed_scenario(survives, command, seed):
    rng = random.Random(f"{command} {seed}")
    name = some_scenario(rng, command)
    survives(command, saved(extremes.malformed(rng, name)), *way_to_run(rng, command, name))


@pytest.fixture(scope="module")
def other_files():
    config = {"model_type": "mixtral", "hidden_size": 64, "num_attention_heads": 4, "num_hidden_layers": 2}
    config |= {"intermediate_size": 256, "vocab_size": 1000, "num_local_experts": 8, "num_experts_per_tok": 2}
    shape = hwfront.load("deepseek-rack").to_dict()["workload"]["model"]
    parts = {"dram": {"mine": {"like": "HBM4-8000", "type": "X", "bits": 8}}, "constants": {"wafer_usd": 1}}
    front = hwfront.frontier("radar", keep=["layout"]).to_dict()
    swept = hwfront.sweep("radar", start="8 GB/s", stop="9 GB/s", points=2, keep=["layout"]).to_dict()
    points = {key: swept[key] for key in ("version", "scenario", "catalog", "over", "points")}
    return [
        (config, ["model", "f.json"]),
        (shape, ["model", "f.json"]),
        (parts, ["catalog", "dram", "--catalog", "f.json"]),
        ({"name": "mine", "weights": {"cost": 1, "power": 2}}, ["optimise", "radar", "--objective", "f.json"]),
        ({"schema": 1, "priority": ["cost", "area"]}, ["optimise", "radar", "--objective", "f.json"]),
        ({key: front[key] for key in points.keys() - {"over"}}, ["compare", "f.json#1", "radar"]),
        (points, ["compare", "f.json#1", "radar"]),
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_malformed_config_catalogue_objective_or_result(survives, other_files, seed):
    rng = random.Random(seed)
    for document, arguments in other_files:
        saved(extremes.broken(rng, dict(sorted(document.items()))), "f.json")
        survives(*arguments)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_extreme_or_malformed_log(survives, seed):
    rng = random.Random(seed)
    for slips in (0, 1, 3):
        Path("log.csv").write_text(text := extremes.log(rng, slips), errors="replace")
        print(repr(text[:500]))
        survives("trace", "log.csv")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("command", [*ON_SCENARIOS, *(f"{name} alone" for name in ON_OTHER_INPUT)])
def test_an_odd_option(survives, command, seed):
    """Any option but those that start processes or reach another machine. A whole run of `accuracy` is too slow."""
    rng, name = random.Random(f"{command} {seed}"), command.removesuffix(" alone")
    usual = ON_OTHER_INPUT[name] if name != command else [saved({"extends": "radar"}), *way_to_run(rng, name, "radar")]
    options = [
        option.opts[0]
        for option in main.commands[name].params
        if isinstance(option, click.Option) and not option.is_flag
        if option.name not in ("jobs", "scheduler", "time_limit") and (name, option.name) != ("accuracy", "output")
    ]
    Path("log.csv").write_text(extremes.log(random.Random(0), 0))
    odd = [rng.choice(options), rng.choice(WORDS)]
    print(*odd)
    survives(name, *usual, *odd)
