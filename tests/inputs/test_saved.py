"""A saved result means one design, however it comes in; and logs and output files as people have them."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from pytest import approx

import hwfront
from hwfront.core.control import Control, Stopped


@pytest.mark.parametrize(("name", "changes"), [("radar", {}), ("llama-70b-two-pools", {"search.prefill.replicas": 0})])
def test_every_way_in_gives_the_design_that_was_found(cli, tmp_path, name, changes):
    found = hwfront.optimise(hwfront.load(name, changes), "cost")
    (tmp_path / "best.json").write_text(text := json.dumps(found.to_dict()))
    designs = [
        json.loads(cli("evaluate", "best.json", "--json").stdout)["design"],
        json.loads(cli("evaluate", "-", "--json", stdin=text).stdout)["design"],
        hwfront.evaluate({"extends": "best.json"}).design,
        hwfront.evaluate(hwfront.load("best.json")).design,
        hwfront.evaluate(found.to_dict()).design,
        hwfront.report("best.json", sheet=True).subject.evaluation.design,
    ]
    assert designs == [found.best.design] * 6 and found.best.design != found.given.design
    assert hwfront.batch("best.json", run="evaluate").rows[0]["power_w"] == found.best.metrics["power_w"]


def test_a_saved_front_is_no_one_design_until_a_point_is_named(cli, tmp_path):
    front = hwfront.frontier("radar")
    (tmp_path / "f.json").write_text(text := json.dumps(front.to_dict()))
    assert "name one" in cli("evaluate", "-", stdin=text).output
    assert "name one" in hwfront.batch("f.json", run="evaluate").rows[0]["message"]
    with pytest.raises(hwfront.InputError, match="name one"):
        hwfront.evaluate(hwfront.load("f.json"))
    assert hwfront.evaluate({"extends": "f.json#2"}).design == front.points[1].design
    assert hwfront.frontier("f.json").to_dict()["points"] == front.to_dict()["points"]


def test_a_saved_result_finds_its_log_after_a_move_and_warns_when_it_has_changed(cli, tmp_path):
    (tmp_path / "a" / "logs").mkdir(parents=True)
    (tmp_path / "a" / "logs" / "log.csv").write_text("time_s,bytes\n0,64000\n1,64000\n3,64000\n")
    cli("evaluate", "radar", "--set", "workload.trace=a/logs/log.csv", "-o", "a/saved.json")
    shutil.move("a", "b")
    assert not any("log" in warning and "not used" not in warning for warning in hwfront.load("b/saved.json").warnings)
    (tmp_path / "b" / "logs" / "log.csv").write_text("time_s,bytes\n0,64000\n2,64000\n3,64000\n")
    assert "the log has changed" in cli("evaluate", "b/saved.json").stderr


def traced(tmp_path, text, **options):
    (tmp_path / "log").write_text(text, "utf-8")
    return hwfront.trace(tmp_path / "log", **options)


@pytest.mark.parametrize("cell", ["#N/A", "#REF!", "#DIV/0!", "#VALUE!", "########", "#NAME?", "#WERT!", "#x"])
def test_a_spreadsheets_error_is_no_comment(tmp_path, cell):
    with pytest.raises(hwfront.InputError, match="line 4"):
        traced(tmp_path, f"time_s,bytes\n0,5\n1,5\n{cell},5\n2,5\n")
    assert traced(tmp_path, "time_s,bytes\n0,5\n# restarted, again\n#1,5\n2,5\n").requests == 2


@pytest.mark.parametrize(
    ("header", "size"),
    [
        ("size (Mb)", 1e6),
        ("size [Gbit]", 1e9),
        ("size_kbits", 1e3),
        ("size in megabits", 1e6),
        ("size (MB)", 8e6),
        ("size_kb", 8e3),
        ("size (KiB)", 8192),
        ("size (TB)", 8e12),
        ("size (kibibytes)", 8192),
        ("size (bit)", 1),
        ("size (B)", 8),
    ],
)
def test_every_unit_in_a_header_counts(tmp_path, header, size):
    assert traced(tmp_path, f"time_s,{header}\n0,8\n1,8\n").sizes["bytes"].mean == size


def test_units_of_tokens_and_time_count_and_an_unknown_one_is_refused(tmp_path):
    log = traced(tmp_path, "time (days),prompt tokens (k),reply tokens\n0,1.5,7\n2,1.5,7\n")
    assert (log.duration_s, log.sizes["prompt"].mean) == (2 * 86400, 1500)
    for header in ("time_s,size (sectors)", "time (ticks),bytes"):
        with pytest.raises(hwfront.InputError, match="unit"):
            traced(tmp_path, f"{header}\n0,8\n1,8\n")


@pytest.mark.parametrize(
    "text",
    [
        "inter_arrival_ms,bytes\n70,1\n500,1\n1500,1\n",
        "frame.time_delta,frame.len\n0,1\n0.5,1\n1.5,1\n",
        "gap (s),bytes\n,1\n0.5,1\n1.5,1\n",
        "time,bytes\n0,1\n500 ms,1\n2s,1\n",
        '{"duration": 9, "start_times": [10, 10.5, 12], "input_lens": [1, 1, 1], "output_lens": [2, 2, 2]}',
        json.dumps({"start_times": [10, 10.5, 12], "input_lens": [1] * 3, "output_lens": [2] * 3}, indent=1),
        "".join(
            json.dumps({"timestamp": ms, "input_length": 9, "output_length": 9, "hash_ids": [0]}) + "\n"
            for ms in (0, 500, 2000)
        ),
    ],
)
def test_gaps_cells_with_units_and_public_formats_give_the_same_three_requests(tmp_path, text):
    log = traced(tmp_path, text)
    assert (log.requests, log.duration_s, log.arrival_cv) == (3, approx(2), approx(0.5))
    assert not any("no unit" in note for note in log.notes)


def test_a_guessed_unit_is_said_beside_the_verdict_with_the_key_that_settles_it(cli, tmp_path):
    (tmp_path / "log.csv").write_text("time,bytes\n0,64000\n1,64000\n3,64000\n")
    command = ("evaluate", "radar", "--set", "workload.trace=log.csv", "--unset", "workload.rate")
    first_lines = " ".join(cli(*command).stdout.splitlines()[:4])
    assert "taken as seconds" in first_lines and "workload.trace.time_unit" in first_lines
    settled = cli(*command, "--set", "workload.trace.time_unit=ms", "--json")
    assert json.loads(settled.stdout)["scenario"]["workload"]["rate"] == approx(64000 * 2 / 0.003)
    assert "--time-unit" in cli("trace", "log.csv").output and "no unit" not in settled.stderr


@pytest.mark.parametrize("name", ["radar", "small-model-card"])
def test_a_replay_stops_when_the_time_is_up(tmp_path, name):
    (tmp_path / "log.csv").write_text(
        "time_s,bytes,prompt,reply\n" + "".join(f"{n},9,9,9\n" for n in range(len(name) * 9))
    )
    scenario = hwfront.load(name, {"workload.trace": str(tmp_path / "log.csv")})
    with pytest.raises(Stopped), Control(1e-9).during_replays():
        hwfront.evaluate(scenario)


def test_a_protected_file_or_folder_is_refused_before_the_search(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(hwfront, "optimise", pytest.fail, raising=False)
    (tmp_path / "kept.json").write_text("mine")
    (tmp_path / "kept.json").chmod(0o444)
    (tmp_path / "shut").mkdir(0o555)
    for path in ("kept.json", "shut/new.json"):
        assert cli("optimise", "radar", "-o", path).exit_code == 2
    assert (tmp_path / "kept.json").read_text() == "mine"


def test_data_is_utf_8_on_any_console_and_text_falls_back_to_ascii():
    def run(*more):
        command = [sys.executable, "-m", "hwfront", "evaluate", "radar", "--set", "name=雷达", *more]
        return subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True).stdout

    assert "雷达" in run("--csv").decode("utf-8")
    text = run().decode("ascii")
    assert "####" in text and " us" in text and text.count("?") == 2
