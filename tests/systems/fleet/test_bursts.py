"""Sizing for a log, a spell or a confidence: against SimPy, arithmetic and enumeration."""

import itertools
import json

import frozen
import numpy as np
import pytest
import simpy_models
from conftest import few
from pytest import approx

import hwfront
from hwfront.core.evaluation import evaluate_design
from hwfront.systems.fleet.llm.replay import replay


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """600 requests in bursts, with bytes and tokens."""
    rng, path = np.random.default_rng(7), tmp_path_factory.mktemp("logs") / "log.csv"
    times = np.cumsum(rng.gamma(1 / 9, 9 / 4, 600))
    sizes, prompts, replies = (rng.lognormal(np.log(mean), 0.6, 600).astype(int) + 1 for mean in (5e4, 1500, 40))
    rows = (f"{t:.6f},{b},{p},{r}" for t, b, p, r in zip(times, sizes, prompts, replies, strict=True))
    path.write_text("time_s,bytes,prompt_tokens,reply_tokens\n" + "\n".join(rows))
    return str(path)


def serving(path, **more):
    overrides = {"workload.trace": str(path), "requirements.time_per_token": None}
    return hwfront.load("llama-70b-serving", overrides | {key.replace("__", "."): v for key, v in more.items()})


def first_token_in_simpy(evaluation, fewer=0):
    fleet, log = evaluation.assessment.fleet, evaluation.scenario.log
    replica, count = fleet.replayer._replica(fleet._case.main), evaluation.design["parallel"]["replicas"] - fewer
    times = log.times * log.rate / evaluation.scenario.workload.load
    in_steps = simpy_models.serving(times, log.prompt, log.reply, replica, count)[0]
    return replica.front_end + np.percentile(in_steps, 99, method="higher")


@pytest.mark.parametrize("name", few(["code", "conv"], ["code"]))
def test_the_fleet_for_an_azure_log_is_just_enough_in_simpy(reference, name):
    path = reference / "traces" / f"AzureLLMInferenceTrace_{name}.csv"
    result = hwfront.optimise(
        serving(path, search__accelerator__part="h200-sxm", search__parallel={"tensor": 1, "pipeline": 1})
    )
    more = result.best.fleet.used - result.at_average.fleet.used
    assert result.status == "optimal" and more >= (name == "code")  # only that log is very bursty
    assert (replayed := first_token_in_simpy(result.best)) == approx(result.best.serving.first_token_s, rel=0.01)
    assert replayed <= 2 < first_token_in_simpy(result.best, fewer=1)


def test_the_fleet_for_a_log_is_just_enough_in_simpy(log):
    best = hwfront.optimise(serving(log, workload__requests_per_s=40, search__accelerator__part="h100-sxm")).best
    assert first_token_in_simpy(best) <= 2 < first_token_in_simpy(best, fewer=1)
    assert best.replay.speed_up == approx(40 / best.scenario.log.rate) and best.replay.requests == 600


def least(scenario, choices, key):
    found = []
    for values in itertools.product(*choices.values()):
        design = {slot: dict(fields) for slot, fields in scenario.design.items()}
        for name, value in zip(choices, values, strict=True):
            design[name.split(".")[0]][name.split(".")[1]] = value
        if (evaluation := evaluate_design(scenario, design)).feasible:
            found.append(evaluation.metrics[key])
    assert 0 < len(found) < np.prod([len(values) for values in choices.values()])
    return min(found)


def assert_equals_enumeration(scenario, choices, objective, solver="cp-sat"):
    searched = {f"search.{key}": list(values) for key, values in choices.items()}
    narrow = hwfront.load(scenario, searched, keep=list(scenario.design))
    result, key = hwfront.optimise(narrow, objective, solver=solver), scenario.form.metrics[objective].key
    assert result.status == "optimal" and result.best.metrics[key] == approx(least(scenario, choices, key), rel=1e-9)


@pytest.mark.parametrize(
    ("more", "objective"),
    [
        ({}, "cost"),
        ({"requirements__time_per_token": "150 ms"}, "power"),
        ({"limits__accelerators": 8}, "first_token"),
        (
            {
                "workload__trace": None,
                "workload__users": None,
                "workload__spell_multiple": 3,
                "workload__spell_duration": 2,
            },
            "cost",
        ),
    ],
)
def test_a_fleets_search_equals_enumeration(log, more, objective):
    choices = {"accelerator.part": ["h200-sxm", "b200"], "parallel.tensor": [1, 2], "parallel.pipeline": [1, 2]}
    scenario = serving(log, workload__requests_per_s=8, **more)
    assert_equals_enumeration(scenario, choices | {"parallel.replicas": [1, 2, 3, 5]}, objective)


def test_two_pools_equal_enumeration(log):
    scenario = hwfront.load("llama-70b-two-pools", {"workload.trace": log, "search.prefill": None})
    choices = {"parallel.replicas": [1, 2], "prefill.replicas": [1, 2, 4], "prefill.tensor": [2, 4]}
    assert_equals_enumeration(scenario, choices, "power")


STREAM_CHOICES = {
    "compute.tops": [7, 12, 40, 200],
    "dram.count": [1, 2, 4],
    "host_link.count": [1, 2, 4],
    "sram.banks": [4, 16],
    "layout.nodes": [1, 2, 3],
}


@pytest.mark.parametrize(
    ("more", "objective"),
    [
        ({"workload.trace": True, "requirements.latency": "75 us"}, "power"),
        ({"workload.trace": True, "requirements.latency": "70 us", "requirements.deadline": "soft"}, "cost"),
        ({"workload.trace": True, "requirements.latency": None, "limits.accelerators": 2}, "latency"),
        ({"workload.spell_multiple": 4, "workload.spell_duration": "60 us"}, "cost"),
        ({"requirements.confidence": 0.97, "requirements.latency": None}, "power"),
    ],
)
def test_a_streams_search_equals_enumeration(log, more, objective, solver):
    overrides = {key: log if value is True else value for key, value in more.items()}
    assert_equals_enumeration(hwfront.load(frozen.RADAR, overrides), STREAM_CHOICES, objective, solver)


def test_a_streams_replay_is_no_less_than_simpys(log):
    scenario = hwfront.load(frozen.RADAR, {"workload.trace": log, "requirements.latency": "150 us"})
    best = hwfront.optimise(scenario, "cost").best
    stages, requests = hwfront.simulate(scenario, design=best.design).stages, scenario.log
    times, sizes = requests.times / best.replay.speed_up, requests.sizes / requests.sizes.mean()
    latency = simpy_models.line(times, [(stage.service_s * sizes, stage.fixed_s + 0 * sizes) for stage in stages])
    assert np.percentile(latency, 99) <= best.metrics["latency_s"] <= min(150e-6, 1.25 * np.percentile(latency, 99))


def test_an_even_log_is_evenly_spaced_blocks(tmp_path):
    (tmp_path / "even.csv").write_text("time_s,bytes\n" + "".join(f"{i},262144\n" for i in range(200)))
    (tmp_path / "mine.toml").write_text(f"extends = '{frozen.RADAR}'\n[workload]\ntrace = 'even.csv'")
    even = hwfront.load(frozen.RADAR, {"requirements.arrival_cv": 0, "workload.block": 262144})
    assert hwfront.evaluate(tmp_path / "mine.toml").metrics == approx(hwfront.evaluate(even).metrics, rel=1e-6)


def test_a_spell_builds_a_backlog_as_a_fluid():
    def evaluated(seconds):
        return hwfront.evaluate(
            hwfront.load(frozen.RADAR, {"workload.spell_multiple": 5, "workload.spell_duration": seconds})
        )

    peak = hwfront.load(frozen.RADAR).requirements.peak_to_average
    assert evaluated(10).metrics["latency_s"] == approx(
        (5 * evaluated(10).metrics["utilisation"] / peak - 1) * 10, rel=0.01
    )


def test_a_spell_in_a_fleet_is_near_its_replay(tmp_path):
    """Ten times 2 requests a second, for 20 s, on two replicas."""
    times = [*np.arange(0, 10, 0.5), *np.arange(10, 30, 0.05)]
    (tmp_path / "spell.csv").write_text("time_s,prompt,reply\n" + "".join(f"{t:.2f},3600,20\n" for t in times))
    design = {"parallel": {"replicas": 2}}
    spell = {"requests_per_s": 2, "reply": 20, "spell_multiple": 10, "spell_duration": 20}
    fluid = hwfront.evaluate(hwfront.load("llama-70b-serving", {"workload": spell}), design).serving.first_token_s
    assert fluid == approx(hwfront.evaluate(serving(tmp_path / "spell.csv"), design).serving.first_token_s, rel=0.2)


def test_a_confident_design_holds_that_often():
    plain, sure = (
        hwfront.optimise(hwfront.load(frozen.RADAR, {"requirements.confidence": c})).best for c in (None, 0.95)
    )
    chances = [hwfront.tolerances(frozen.RADAR, samples=0, design=best.design).hold_chance for best in (plain, sure)]
    assert chances[0] < 0.95 <= chances[1]
    failed = hwfront.evaluate(sure.scenario, plain.design)
    assert [violation.limit for violation in failed.violations] == ["requirements.confidence"]


@pytest.mark.parametrize("name", [frozen.RADAR, "llama-70b-serving"])
def test_a_result_with_a_log_runs_again_and_explains_itself(cli, log, name):
    narrow = (
        ["--set", "requirements.latency=200us"] if name == frozen.RADAR else ["--set", "search.accelerator.part=b200"]
    )
    run = cli("optimise", name, "--set", f"workload.trace={log}", *narrow, "-o", "best.toml")
    assert run.exit_code == 0 and "of the replay" in (again := cli("evaluate", "best.toml")).stdout
    assert again.exit_code == 0 and "warning" not in again.stderr
    result = json.loads(cli("explain", "best.toml", "--json").stdout)
    assert ("the replay's" if "llama" in name else "the log's") in str(result["sums"]["latency"])


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ({"workload.trace": "nowhere.csv"}, "cannot be read"),
        ({"workload.trace": 3}, "must be a path"),
        ({"workload.trace": {"file": True, "colums": {}}}, "must be a path"),
        ({"workload.users": 5}, "a log is replayed at a rate"),
        ({"limits.first_token": {"min": 1}}, "only an upper limit"),
        ({"workload.trace": None, "workload.spell_multiple": 2}, "give the load as requests_per_s"),
    ],
)
def test_what_cannot_be_replayed_is_refused(log, overrides, words):
    with pytest.raises(hwfront.InputError, match=words):
        hwfront.load("llama-70b-serving", {"workload.trace": log} | overrides)


@pytest.mark.parametrize(("rate", "replicas"), [(1, 1), (2, 1), (12, 8)])
def test_the_first_token_of_random_arrivals_is_near_its_replay(tmp_path, rate, replicas):
    times = np.cumsum(np.random.default_rng(3).exponential(1 / rate, 3000))
    (tmp_path / "random.csv").write_text("time_s,prompt,reply\n" + "".join(f"{t:.4f},3600,200\n" for t in times))
    design = {"parallel": {"replicas": replicas}}
    fleet = hwfront.evaluate(serving(tmp_path / "random.csv"), design).assessment.fleet
    each = replay(fleet.replayer.requests, fleet.replayer._replica(fleet._case.main), replicas).first_token
    each += fleet.fast.replica.front_end
    steady = hwfront.load("llama-70b-serving", {"workload": {"requests_per_s": rate, "reply": 200}})
    assert hwfront.evaluate(steady, design).serving.first_token_s == approx(each.mean(), rel=0.2)


@pytest.mark.parametrize(("name", "rate"), [("llama-70b-two-pools", 60), ("llama-70b-serving", 30)])
def test_a_long_spell_is_a_steady_load(name, rate):
    spell = {"requests_per_s": rate / 3, "spell_multiple": 3, "spell_duration": "24 h"}
    long, steady = (
        hwfront.evaluate(hwfront.load(name, {"workload": w})).serving for w in (spell, {"requests_per_s": rate})
    )
    assert (long.first_token_s, long.time_per_token_s) == approx((steady.first_token_s, steady.time_per_token_s))


def test_round_robin_reuses_only_a_replicas_own_prefixes(log):
    scenario = serving(log, workload__prefix=1000, workload__prefixes=3000)
    assert hwfront.evaluate(scenario).serving.prefix_hit_share < 302e9 / (3000 * 1000 * 163_840)


def test_a_search_that_is_stopped_at_once_offers_the_given_design(log):
    result = hwfront.optimise(serving(log), time_limit=1e-6)
    assert (result.status, result.gap, result.best.design) == ("feasible", 1.0, result.given.design)


def test_a_log_too_short_for_intervals_is_not_simulated(tmp_path):
    (path := tmp_path / "short.csv").write_text("time_s,bytes\n0,100000\n1,100000\n3,100000\n")
    with pytest.raises(hwfront.InputError, match="has 3 requests"):
        hwfront.simulate(hwfront.load(frozen.RADAR, {"workload.trace": str(path)}))


def test_resuming_sees_that_a_log_has_other_bursts(tmp_path):
    path, saving = tmp_path / "log.csv", {"run": "evaluate", "output": tmp_path / "out.csv", "resume": True}
    scenario, rows = {"extends": frozen.RADAR, "workload": {"trace": str(path)}}, []
    for times in ((0, 1, 2, 3), (0, 0.001, 0.002, 3)):
        path.write_text("time_s,bytes\n" + "".join(f"{time},262144\n" for time in times))
        rows += hwfront.batch(scenario, **saving).rows
    assert rows[1]["latency_s"] > rows[0]["latency_s"]


@pytest.mark.parametrize("rows", [4, 601])
def test_a_stream_with_a_log_has_a_report(cli, log, tmp_path, rows):
    with open(log, encoding="utf-8") as whole:
        (tmp_path / "part.csv").write_text("".join(whole.readlines()[:rows]))
    kept = "layout,sram,interconnect,dram,host_dram,host_cpu,host_link"
    settings = ["--set", "workload.trace=part.csv", "--set", "requirements.latency=1ms", "--keep", kept]
    assert cli("report", frozen.RADAR, *settings, "-o", "page.html").exit_code == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "where the time goes" in page and ("Its distribution" in page) == (rows > 20)
