"""Many at once: the rows are those of single runs, wherever they ran and however often they were stopped."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import frozen
import pytest
from conftest import read_csv

import hwfront
from hwfront.core.control import Control
from hwfront.studies import questions
from hwfront.studies.run.workers import Lost, Workers
from hwfront.studies.sweeps import points

NAMES = ["radar", "ultrasound"]
GRID = {"workload.rate": ["8 GB/s", "64 GB/s"], "requirements.ceiling": [0.5, "80%"]}
SWEEP = {"start": "60 GB/s", "stop": "240 GB/s", "points": 4, "keep": ["layout"]}


@pytest.fixture(scope="module")
def rows():
    return hwfront.batch(NAMES, GRID).rows


@pytest.fixture(scope="module")
def swept():
    result = hwfront.sweep(frozen.EDGE_DECODE, **SWEEP)
    assert result.breakpoints
    return result.to_dict()


@pytest.fixture
def answered(monkeypatch):
    """The scenarios that batches in this process have run."""
    calls, answer = [], questions.answer
    monkeypatch.setattr(questions, "answer", lambda *given: calls.append(given[0]) or answer(*given))
    return calls


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_row_is_the_single_runs_answer(rows):
    cases = [(name, rate, ceiling) for name in NAMES for rate in (8e9, 64e9) for ceiling in (0.5, 0.8)]
    assert [(row["scenario"], row["workload.rate"], row["requirements.ceiling"]) for row in rows] == cases
    for row, (name, rate, ceiling) in zip(rows, cases, strict=True):
        best = hwfront.optimise(hwfront.load(name, {"workload.rate": rate, "requirements.ceiling": ceiling})).best
        assert row.items() >= best.metrics.items() and row["dram.part"] == best.design["dram"]["part"]


def test_fronts_and_evaluations():
    front = hwfront.frontier("radar", ["power", "cost"])
    batch = hwfront.batch("radar", run="frontier", objectives=["power", "cost"])
    assert [row["power_w"] for row in batch.rows] == [point.metrics["power_w"] for point in front.points]
    judged = hwfront.batch(["radar", "terabyte-stream", "llama-70b-serving"], run="evaluate").rows
    assert [row["status"] for row in judged] == ["passes", "fails", "passes"] and judged[0].keys() == judged[2].keys()
    assert judged[2]["time_per_token_s"] == hwfront.evaluate("llama-70b-serving").metrics["time_per_token_s"]


def test_one_bad_scenario_does_not_stop_the_rest(cli, tmp_path):
    (tmp_path / "bad.toml").write_text("[workload]\nrate = 64 GB/s\n")
    run = cli("batch", "bad.toml", "radar", "--grid", "workload.rate=fast,8 GB/s", "-o", "out.csv")
    table = read_csv(tmp_path / "out.csv")
    assert run.exit_code == 2 and [row["status"] for row in table] == ["error", "error", "error", "optimal"]
    assert "need quotes" in table[0]["message"] and "expected a rate" in table[2]["message"] and "8 GB/s" in run.stdout


def test_a_grid_that_the_search_overrules_says_so():
    grid = {"design.dram.count": [7]}
    (free,), (kept,) = hwfront.batch("radar", grid).rows, hwfront.batch("radar", grid, keep=["dram.count"]).rows
    assert free["dram.count"] != 7 and "--keep dram.count" in free["warnings"]
    assert (kept["dram.count"], kept["warnings"]) == (7, None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--grid", "workload.rate=1,000 GB/s"], "ambiguous"),
        (["--grid", "workload.rate=8,16 GB/s"], "ambiguous"),
        (["--grid", "wrkload.rate=1,2"], "did you mean workload"),
        (["--resume"], "needs the table"),
        (["--jobs", "-1"], "jobs = -1"),
        (["--run", "evaluate", "--objective", "cost"], "only with --run optimise"),
        ([f"--grid=workload.{key}={list(range(50))}" for key in ("link_in", "link_out", "dram_read")], "125,000 jobs"),
    ],
)
def test_what_would_fail_every_job_is_refused_at_once(cli, answered, arguments, cause):
    run = cli("batch", "radar", *arguments)
    assert run.exit_code == 2 and cause in run.stderr and not answered


def test_processes_and_any_executor_give_the_same_answers(rows, swept):
    assert hwfront.batch(NAMES, GRID, jobs=2).rows == rows
    with ThreadPoolExecutor(3) as pool:
        assert hwfront.batch(NAMES, GRID, executor=pool).rows == rows
        assert hwfront.sweep(frozen.EDGE_DECODE, **SWEEP, executor=pool).to_dict() == swept


def test_a_dask_cluster_gives_the_same_answers_though_a_worker_dies(rows, swept, cli, tmp_path):
    distributed = pytest.importorskip("distributed")
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=0, scheduler_port=0, **where) as cluster:
        address, scheduler = cluster.scheduler_address, cluster.scheduler
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1", "--no-nanny"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--nthreads", "1"]
        workers = [subprocess.Popen([*command, "--name", name], stderr=subprocess.DEVNULL) for name in "ab"]

        def kill_one_at_work():
            wait_for(lambda: any(w.name == "a" and w.processing for w in list(scheduler.workers.values())))
            workers[0].kill()

        try:
            wait_for(lambda: len(scheduler.workers) == 2)
            span = ["--start", SWEEP["start"], "--stop", SWEEP["stop"], "--points", "4", "--keep", "layout"]
            assert json.loads(cli("sweep", frozen.EDGE_DECODE, *span, "--scheduler", address, "--json").stdout) == swept
            with ThreadPoolExecutor(1) as thread:
                killed = thread.submit(kill_one_at_work)
                result = hwfront.batch(NAMES, GRID, scheduler=address)
                killed.result()
            assert result.rows == rows and workers[0].wait() == -signal.SIGKILL
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_task_that_kills_its_process_takes_no_other_with_it():
    tasks = {"before": os.getpid, "fatal": partial(os._exit, 9), "after": os.getppid}
    with Workers(jobs=2) as workers:
        answers = dict(workers.run(tasks, tasks.get, Control()))
    assert answers["fatal"] == Lost("its worker was lost: the process ended with status 9")
    assert answers["before"] != os.getpid() == answers["after"]


class Failing(ThreadPoolExecutor):
    """Loses the tasks whose numbers it is given."""

    def __init__(self, *numbers):
        super().__init__(1)
        self.numbers, self.count = numbers, 0

    def submit(self, *call):
        self.count += 1
        if self.count not in self.numbers:
            return super().submit(*call)
        future = Future()
        future.set_exception(ConnectionError("gone"))
        return future


def test_a_lost_job_is_tried_again_and_then_reported(rows, tmp_path):
    with Failing(1) as once, Failing(1, 2) as twice:
        assert hwfront.batch(NAMES, GRID, executor=once).rows == rows
        lost = hwfront.batch("radar", executor=twice, output=tmp_path / "out.csv")
    assert lost.status == "error" and "gone" in lost.rows[0]["message"]
    assert hwfront.batch("radar", output=tmp_path / "out.csv", resume=True).status == "complete"


def test_a_sweep_that_loses_a_point_does_not_claim_to_be_complete():
    with Failing(1, 2) as pool:
        result = hwfront.sweep("edge-decode", **SWEEP, executor=pool)
    assert (result.status, result.stopped, result.points[0].status) == ("partial", "worker lost", "unknown")


def test_resuming_after_a_kill_loses_and_repeats_nothing(cli, tmp_path, answered):
    command = ["batch", "radar", "--grid", f"workload.rate={[n * 10**9 for n in range(1, 25)]}", "-o"]
    path = tmp_path / "out.csv"
    with subprocess.Popen([sys.executable, "-m", "hwfront", *command, path], stdout=subprocess.DEVNULL) as process:
        wait_for(lambda: path.exists() and path.read_text().count("\n") > 3)
        process.kill()
    saved = path.read_text().count("\n") - 1
    assert process.returncode == -signal.SIGKILL and saved < 24
    assert cli(*command, "out.csv", "--resume").exit_code == 0 and len(answered) == 24 - saved
    assert cli(*command, "whole.csv").exit_code == 0 and path.read_text() == (tmp_path / "whole.csv").read_text()


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_a_file_cut_anywhere_resumes_to_the_same_table(tmp_path, name):
    path, scenarios = tmp_path / name, [{"extends": "radar", "name": "=1+1"}, {"extends": "radar", "name": "007"}]
    asked = {"run": "frontier", "keep": ["layout"], "output": path}
    whole, data = hwfront.batch(scenarios, **asked), path.read_bytes()
    for length, resumed in ((0, 0), (10, 0), (len(data) // 3, 0), (len(data) - 1, 1), (len(data), 2)):
        path.write_bytes(data[:length])
        again = hwfront.batch(scenarios, **asked, resume=True)
        assert (again.rows, again.resumed, path.read_bytes()) == (whole.rows, resumed, data)


def test_resuming_never_keeps_a_stale_or_an_improvable_row(tmp_path):
    mine, saving = tmp_path / "mine.toml", {"output": tmp_path / "out.csv", "resume": True}
    mine.write_text("[workload]\nrate = '8 GB/s'\n")
    assert hwfront.batch(mine, time_limit=1e-9, **saving).status == "partial"
    assert hwfront.batch(mine, time_limit=1e-9, **saving).resumed == 1
    before = hwfront.batch(mine, **saving)
    assert (before.status, before.resumed) == ("complete", 0)
    assert hwfront.batch(mine, time_limit=100, **saving).resumed == 1
    mine.write_text("[workload]\nrate = '16 GB/s'\n")
    after = hwfront.batch(mine, **saving)
    assert (after.resumed, after.dropped) == (0, 1) and after.rows[0]["power_w"] > before.rows[0]["power_w"]


def test_resuming_leaves_another_programs_file_alone(cli, tmp_path):
    (tmp_path / "out.csv").write_text("part,price\nHBM,9\n")
    assert "cannot be resumed" in cli("batch", "radar", "-o", "out.csv", "--resume").stderr
    assert (tmp_path / "out.csv").read_text() == "part,price\nHBM,9\n"


def test_a_sweep_resumes_from_its_saved_points(cli, tmp_path, monkeypatch, swept):
    searched, search = [], points._search

    def counted(base, at, *rest):
        answer = search(base, at, *rest)
        searched.append(at["workload.rate"])
        if len(searched) == 3:
            signal.raise_signal(signal.SIGINT)
        return answer

    monkeypatch.setattr(points, "_search", counted)
    command = [
        "sweep",
        frozen.EDGE_DECODE,
        "--start",
        "60 GB/s",
        "--stop",
        "240 GB/s",
        "--points",
        "4",
        "--keep",
        "layout",
    ]
    assert cli(*command, "-o", "out.json").exit_code == 130 and len(searched) == 3
    assert cli(*command, "-o", "out.json", "--resume").exit_code == 0 and len(set(searched)) == len(searched) > 4
    assert json.loads((tmp_path / "out.json").read_text()) == swept and os.listdir(tmp_path) == ["out.json"]


def test_a_stopped_job_says_what_optimise_says():
    row, alone = hwfront.batch("radar", time_limit=1e-9).rows[0], hwfront.optimise("radar", time_limit=1e-9)
    assert (row["status"], row["power_w"]) == (alone.status, alone.best.metrics["power_w"])
