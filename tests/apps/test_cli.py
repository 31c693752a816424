"""The command line, as people and scripts use it."""

import csv
import io
import json
import os
import signal
import subprocess
import sys

import frozen
import pytest

import hwfront
from hwfront.apps.cli.main import main
from hwfront.systems.graph.search import layout_regions as branch_and_bound

COMMANDS = [
    ("evaluate", "rack-inference"),
    ("optimise", "inline-crypto"),
    ("frontier", "training-cluster", "--resolution", "3%", "--keep", "layout"),
    ("sweep", "edge-decode", "--start", "60 GB/s", "--stop", "240 GB/s", "--points", "3"),
    ("explain", "rack-inference"),
    ("size", "decode-server", "--all", "--sweep"),
    ("compare", "radar", "rack-inference"),
    ("examples",),
    ("catalog",),
    ("catalog", "dram"),
    ("catalog", "constants"),
    ("catalog", "UCIe"),
    ("accuracy", "--quick"),
    ("tolerances", "decode-server", "--samples", "2"),
]


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_text_fits_80_columns_and_scripts_can_read_the_rest(cli, command):
    text, as_json, as_csv = cli(*command), cli(*command, "--json"), cli(*command, "--csv")
    assert (text.exit_code, as_json.exit_code, as_csv.exit_code) == (0, 0, 0)
    assert max(map(len, text.stdout.splitlines())) <= 80 and "\x1b" not in text.stdout and "…" not in text.stdout
    assert strict_json(as_json.stdout).keys() >= {"schema", "version", "catalog"}
    assert len(list(csv.DictReader(io.StringIO(as_csv.stdout)))) >= 1


def test_json_is_the_functions_result(cli):
    run = cli("evaluate", "terabyte-stream", "--json")
    assert run.exit_code == 3 and strict_json(run.stdout) == hwfront.evaluate("terabyte-stream").to_dict()
    assert strict_json(run.stdout)["metrics"]["latency_s"] is None


def test_the_verdict_comes_first_and_the_bottleneck_is_marked(cli):
    lines = cli("evaluate", frozen.TERABYTE_STREAM).stdout.splitlines()
    assert lines[0].startswith("FAIL") and [line.split()[0] for line in lines if "bottleneck" in line] == ["host_link"]


def test_a_front_shows_only_what_differs(cli):
    header = next(line for line in cli("frontier", "radar").stdout.splitlines() if "best for" in line)
    assert "dram" in header and "compute" not in header


@pytest.mark.parametrize("name", ["radar", "inline-crypto", "decode-server", "smartnic"])
def test_the_best_design_can_be_saved_and_evaluated(cli, name):
    best = strict_json(cli("optimize", name, "--objective", "cost", "--json").stdout)["best"]
    assert cli("optimise", name, "--objective", "cost", "-o", "best.toml").exit_code == 0
    again = cli("evaluate", "best.toml", "--json")
    assert again.exit_code == 0 and not again.stderr and strict_json(again.stdout)["metrics"] == best["metrics"]


def test_overrides_and_standard_input(cli):
    arguments = [
        "check",
        "-",
        "--set",
        "workload.rate=2 GB/s",
        "--set",
        "design.dram={count=3}",
        "--unset",
        "limits.power",
    ]
    scenario = strict_json(cli(*arguments, "--json", stdin='{"limits": {"power": 5}}').stdout)["scenario"]
    assert (scenario["workload"]["rate"], scenario["design"]["dram"]["count"]) == (2e9, 3)
    assert "power" not in scenario["limits"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["evaluate", "nowhere.toml"],
        ["evaluate", "radar", "--set", "workload.rate"],
        ["evaluate", "radar", "--unset", "design"],
        ["evaluate", "radar", "--json", "--csv"],
        ["evaluate", "radar", "-o", "missing/out.json"],
        ["evaluate", "radar", "-o", "."],
        ["optimise", "radar", "--objective", "prize"],
        ["optimise", "radar", "--time-limit", "-1"],
        ["optimise", "radar", "--set", "search.dram.count={min=1,max=100000}"],
        ["frontier", "radar", "--objectives", "power"],
        ["frontier", "radar", "-o", "front.toml"],
        ["sweep", "radar", "--over", "workload.access"],
        ["sweep", "radar", "--start", "9 TB/s"],
        ["sweep", "radar", "--watch", "dram.typo"],
        ["explain", "radar", "colour"],
        ["catalog", "gpus of note"],
    ],
    ids=" ".join,
)
def test_bad_input_is_one_line_and_status_2(cli, arguments):
    run = cli(*arguments)
    assert run.exit_code == 2 and not run.stdout and run.stderr.startswith("error: ") and run.stderr.count("\n") == 1


def test_a_users_text_stays_text(cli):
    name = 'name="=cmd|[bold]x\\u001b[31m"'
    assert "=cmd|[bold]x\\x1b[31m" in cli("evaluate", "radar", "--set", name).stdout
    assert cli("evaluate", "radar", "--set", name, "--csv").stdout.splitlines()[1].startswith("'=cmd")
    assert "\x1b" not in cli("check", "radar", "--set", name).stdout + cli("check", "radar", "--set", "a\x1b=1").stderr


def test_a_failed_write_leaves_the_earlier_file_whole(cli, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "out.json").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in cli("evaluate", "radar", "-o", "out.json").stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_ctrl_c_prints_the_best_so_far(cli, monkeypatch):
    settle = branch_and_bound._Search.settle

    def settle_then_interrupt(self, *arguments):
        left = settle(self, *arguments)
        if self.goal.design:
            signal.raise_signal(signal.SIGINT)
        return left

    monkeypatch.setattr(branch_and_bound._Search, "settle", settle_then_interrupt)
    run = cli("optimise", "training-cluster")
    assert run.exit_code == 130 and run.stdout.startswith("UNPROVEN") and "interrupted" in run.stdout


def test_help_gives_examples_without_importing_the_solver(cli):
    assert all("Examples:" in cli(name, "--help").stdout for name in main.commands)
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hwfront", "--help"], capture_output=True, text=True
    )
    assert "Examples:" in run.stdout and not any(name in run.stderr for name in ("ortools", "numpy", "pydantic"))


def test_unset_comes_after_every_set(cli):
    sets = ["--set", "design.dram={count=3}", "--set", "design.dram.count=5"]
    assert (
        cli("check", "radar", *sets, "--unset", "design.dram").stdout
        == cli("check", "radar", "--unset", "design.dram").stdout
    )
