"""Percentiles, spares and routers, and the formula beside a replay of the same load."""

import numpy as np
import pytest
import replay_agreement
from pytest import approx

import hwfront


def chat(load, replicas=2, **requirements):
    return {
        "workload": {"kind": "serving", "model": "llama-3.1-8b", "prompt": 1000, "reply": 100, **load},
        "requirements": requirements,
        "design": {"accelerator": {"part": "h100-sxm"}, "parallel": {"tensor": 1, "replicas": replicas}},
        "search": {"keep": ["accelerator"], "parallel": {"tensor": 1, "pipeline": 1}, "prefill": {"replicas": 0}},
    }


def times(document):
    found = hwfront.evaluate(document).serving
    return found.first_token_s, found.time_per_token_s


@pytest.mark.parametrize("seed", range(8))
def test_the_formula_is_within_15_per_cent_of_a_replay_on_random_plans(seed):
    assert np.abs(replay_agreement.errors(replay_agreement.plan(seed))).max() <= 0.15


def test_the_rest_of_a_prompt_attends_to_its_kept_prefix():
    work = {"requests_per_s": 0.01, "prompt": 64_000, "prefix": 60_000, "prefixes": 1}
    assert abs(replay_agreement.errors(chat(work, 1))[2]) <= 0.02


def test_a_wait_for_memory_is_in_the_first_token_beside_a_prefill_pool():
    document = chat({"requests_per_s": 4, "max_batch": 4}, 1)
    document["design"]["prefill"] = {"replicas": 1}
    assert np.abs(replay_agreement.errors(document)).max() <= 0.15
    assert times(document)[0] > 1.3 * times(hwfront.load(document, {"workload.max_batch": 64}))[0]


def test_a_prefill_pool_has_its_own_chunk_which_is_searched_where_it_has_attention_groups():
    work = {"kind": "serving", "model": "qwen3-30b-a3b", "requests_per_s": 8, "prompt": 6000, "reply": 10}
    work["length_spread"] = 2  # a short prompt then waits for the steps of long ones
    plan = {"tensor": 1, "attention_data": 4, "expert": 4, "replicas": 1}
    search = {"keep": ["accelerator", "parallel", "scale_out"], "prefill": plan}
    document = {"workload": work, "design": {"accelerator": {"part": "b200"}, "prefill": plan}, "search": search}
    document["requirements"] = {"percentile": 50}
    each = {size: times(hwfront.load(document, {"design.prefill.chunk": size}))[0] for size in (0, 4096)}
    assert each[4096] < each[0]
    assert hwfront.optimise(document, "first_token").best.design["prefill"]["chunk"] == 4096


def test_the_formula_and_the_replay_agree_under_attention_data_parallelism():
    work = {"kind": "serving", "model": "deepseek-v3.2", "kv": "fp8", "requests_per_s": 3, "prompt": 4000, "reply": 400}
    plan = {"tensor": 1, "attention_data": 8, "expert": 8, "replicas": 1}
    found = replay_agreement.errors({"workload": work, "design": {"accelerator": {"part": "b200"}, "parallel": plan}})
    assert abs(found[0]) <= 0.15


@pytest.mark.parametrize("load", [{"requests_per_s": 10}, {"users": 16}, {"users": 40, "think_time": 2}])
def test_each_time_is_judged_at_its_own_percentile(load):
    load = load | {"length_spread": 0.5}
    low, high = (times(chat(load, percentile=each)) for each in (50, 99))
    assert low[0] < high[0] and low[1] < high[1]
    assert times(chat(load, percentiles={"first_token": 99, "time_per_token": 50})) == (high[0], low[1])


def test_the_median_token_of_equal_users_is_near_the_formulas_mean():
    replayed = times(chat({"users": 32}, percentiles={"time_per_token": 50}))
    assert replayed[1] == approx(times(chat({"users": 32}))[1], rel=0.15)


def test_a_workload_of_a_mix_has_the_percentile_that_it_has_alone():
    alone = chat({"requests_per_s": 10}, percentiles={"first_token": 95})
    own = alone["workload"] | alone["requirements"]
    mix = {"workloads": {"chat": own}, "modes": {"day": {"share": 1, "workloads": {"chat": 1}}}}
    found = hwfront.evaluate(mix | {"design": alone["design"]}).workloads["chat"]
    assert found.first_token_s == approx(times(alone)[0])


def test_a_mix_with_a_percentile_is_searched():
    alone = chat({"requests_per_s": 2}, percentiles={"first_token": 95}, first_token="1 s")
    mix = {
        "workloads": {"chat": alone["workload"] | alone["requirements"]},
        "search": {"accelerator": {"part": "l40s"}},
    }
    assert hwfront.optimise(mix | {"modes": {"day": {"share": 1, "workloads": {"chat": 1}}}}).best.feasible


def test_only_a_router_by_prefix_finds_what_other_replicas_keep():
    work = {"requests_per_s": 2, "prompt": 8000, "prefix": 7000, "prefixes": 400, "length_spread": 0.01}
    by_prefix, by_load = (chat(work | more, 4) for more in ({}, {"routing": "least-loaded"}))
    hits = [hwfront.evaluate(each).serving.prefix_hit_share for each in (by_prefix, by_load)]
    assert hits[0] == approx(4 * hits[1], rel=0.01)
    said = [" ".join(hwfront.launch(each).remarks) for each in (by_prefix, by_load)]
    assert "where its prefix is kept" in said[0] and "fewest unfinished" in said[1]


def test_a_design_passes_no_more_often_than_its_memory_holds():
    fit = hwfront.evaluate(chat({"users": 1}, 1)).serving.users_that_fit
    found = hwfront.tolerances(chat({"users": int(0.8 * fit)}, 1, ceiling=0.8), samples=60)
    assert found.in_samples.interval[0] < found.hold_chance < found.in_samples.interval[1] < 0.8


def test_a_percentile_of_an_unknown_time_is_refused():
    with pytest.raises(hwfront.InputError, match=r"percentiles\.first_tokens"):
        hwfront.load(chat({"users": 4}, percentiles={"first_tokens": 95}))


@pytest.mark.parametrize("load", [{"requests_per_s": 60}, {"users": 200}])
def test_spares_are_bought_and_do_no_work(load):
    assert times(chat(load, 5, spares=2)) == approx(times(chat(load, 3)))
    plain, spared = (hwfront.optimise(chat(load, time_per_token="12 ms", spares=n), "accelerators") for n in (0, 2))
    assert spared.best.fleet.used == plain.best.fleet.used + 2
    assert not hwfront.evaluate(chat({"users": 1}, 2, spares=2)).feasible


def test_a_note_says_when_one_replica_is_the_whole_service():
    notes = ([note.message for note in hwfront.evaluate(chat({"users": 4}, n)).notes] for n in (1, 2))
    assert [any("whole service" in each for each in own) for own in notes] == [True, False]


def test_a_least_loaded_router_keeps_short_requests_away_from_a_long_one(tmp_path):
    """Round robin sends every other short request to the replica that is still prefilling the long one."""
    rows = ["0,100000,10", *(f"{0.2 * i:.1f},100,2" for i in range(1, 21))]
    (tmp_path / "log.csv").write_text("time_s,prompt_tokens,reply_tokens\n" + "\n".join(rows))
    document = chat({}, percentile=75)
    document["workload"] = {"kind": "serving", "model": "llama-3.1-8b", "trace": str(tmp_path / "log.csv")}
    found = [times(hwfront.load(document, {"workload.routing": each}))[0] for each in ("round-robin", "least-loaded")]
    assert found[0] > 1 and found[1] < 0.1


@pytest.mark.parametrize("seed", range(12))
def test_more_replicas_never_slow_a_token(seed):
    """The search bounds a range of replicas by its ends."""
    scenario = hwfront.load(replay_agreement.plan(seed))
    each = [hwfront.evaluate(scenario, {"parallel": {"replicas": n}}) for n in (4, 5, 6, 9, 20)]
    assert (np.diff([e.serving.time_per_token_s for e in each]) <= 1e-12).all()
