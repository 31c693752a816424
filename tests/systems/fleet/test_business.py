"""Pauses, reuse, ownership, instances, profit, failures and adapters, against arithmetic and simulation."""

import itertools
import math

import numpy as np
import pytest
from pytest import approx

import hwfront
from hwfront.inputs.errors import InputError
from hwfront.systems.fleet.llm import failures, lora

HOURS = 8766
SERVING = {
    "workload": {"kind": "serving", "model": "llama-3.1-8b", "users": 200, "prompt": 2000, "reply": 300},
    "requirements": {"time_per_token": "50 ms", "first_token": "2 s"},
    "design": {"accelerator": {"part": "h100-sxm"}, "parallel": {"replicas": 10}},
    "search": {
        "accelerator": {"part": ["h100-sxm", "b200"]},
        "parallel": {"tensor": [1, 2], "pipeline": 1, "replicas": {"max": 10}, "chunk": 8192},
        "prefill": {"replicas": 0},
    },
}
RATE = {"workload.users": None, "workload.requests_per_s": 20}


def judged(changes, source=SERVING):
    return hwfront.evaluate(hwfront.load(source, changes), all_notes=True)


def cost(changes):
    return judged(changes).metrics["cost_usd_per_year"]


def test_users_who_pause_obey_littles_law():
    e = judged({"workload.think_time": "20 s"})
    request = e.metrics["latency_s"]
    assert e.serving.tokens_per_s / 300 == approx(200 / (request + 20))
    request -= 0.061 + e.assessment.fleet.fast.start_together.item()  # those in the front end are not yet in the batch
    assert e.serving.batch == math.ceil(20 * request / (request + 20)) < judged({}).serving.batch == 20


def test_the_whole_request_has_a_budget():
    seconds = judged({}).metrics["latency_s"]
    assert judged({"requirements.latency": seconds * 1.01}).feasible
    assert [v.limit for v in judged({"requirements.latency": seconds * 0.99}).violations] == ["requirements.latency"]


@pytest.mark.parametrize(
    ("reuse", "block", "tokens"),
    [(0.5, 16, 992), ("code", 16, 1840), ("code", 1024, 1024), ({"chat": 0.5, "benchmarks": 0.5}, 1, 1080)],
)
def test_reuse_is_a_prefix_in_whole_blocks_for_each_user(reuse, block, tokens):
    e = judged({"workload.reuse": reuse, "workload.cache_block": block})
    same = judged({"workload.prefix": tokens, "workload.prefixes": 200, "workload.cache_block": block})
    assert e.metrics == same.metrics == hwfront.evaluate(e.to_dict()).metrics
    assert e.serving.first_token_s < judged({}).serving.first_token_s and not e.scenario.warnings


def test_reuse_holds_only_as_far_as_memory_keeps_it():
    crowd = {"workload.reuse": "code", "workload.users": 20_000, "workload.think_time": 600}
    assert judged(crowd).serving.prefix_hit_share < 0.15
    assert judged(crowd | {"workload.ssd_cache": "8 TB"}).serving.prefix_hit_share == 1


def test_a_spread_of_lengths_gives_percentiles():
    spread = RATE | {"workload.length_spread": 1, "workload.requests_per_s": 5}
    e = judged(spread)
    assert e.scenario.log.prompt.mean() == approx(2000, rel=0.001) == approx(e.scenario.log.prompt.std(), rel=0.15)
    assert e.serving.first_token_s > 3 * judged(spread | {"requirements.percentile": 50}).serving.first_token_s
    assert hwfront.evaluate(e.to_dict()).metrics == e.metrics


def test_owned_parts_cost_only_their_electricity():
    e = judged({"economics.owned.h100-sxm": 16})
    electricity = e.metrics["power_w"] / 1000 * 1.4 * HOURS * 0.08
    assert (e.fleet.bought, e.metrics["capital_usd"]) == (0, 0)
    assert e.metrics["cost_usd_per_year"] == approx(electricity)
    assert judged({"economics.owned.h100-sxm": 8}).fleet.bought == 8
    assert cost({"economics.owned.h100-sxm": 10, "economics.basis": "rental"}) == approx(electricity)


def test_on_demand_pays_for_whole_instances():
    own = {"instance": {"big": {"accelerator": "h100-sxm", "count": 8, "usd_per_hour": 8}}}
    e = judged({"economics.basis": "on-demand", "economics.duty": 0.5, "catalog": own})
    assert e.metrics["cost_usd_per_year"] == approx(2 * 8 * HOURS / 2)
    assert e.fleet.rent_or_buy.instances == {"accelerator": {"big": 2}}
    pairs = {"economics.basis": "on-demand", "design.parallel": {"tensor": 2, "replicas": 5}}
    assert cost(pairs) == approx(2 * 21.52 * HOURS)  # a pair cannot straddle instances of one


def test_buying_and_renting_cost_the_same_at_the_stated_duty():
    duty = judged({}).fleet.rent_or_buy.buying_wins_above_duty
    assert cost({"economics.duty": duty}) == approx(cost({"economics.duty": duty, "economics.basis": "on-demand"}))


@pytest.mark.parametrize(
    "changes",
    [{"workload.think_time": 5}, {"economics.owned.h100-sxm": 3}, {"economics.basis": "on-demand", **RATE}],
    ids=str,
)
def test_the_search_equals_enumeration(changes):
    scenario = hwfront.load(SERVING, changes)
    plans = itertools.product(["h100-sxm", "b200"], [1, 2], range(1, 7))
    every = [
        hwfront.evaluate(scenario, {"accelerator": {"part": p}, "parallel": {"tensor": t, "replicas": r}})
        for p, t, r in plans
    ]
    least = min(e.metrics["cost_usd_per_year"] for e in every if e.feasible)
    assert hwfront.optimise(scenario).best.metrics["cost_usd_per_year"] == approx(least)


def test_profit_by_hand_and_each_fix_gains_what_it_says():
    prices = {"economics.list_prices": {"input": 0.02, "cached": 0.01, "output": 0.05}, "workload.reuse": 0.4}
    scenario = hwfront.load(SERVING, RATE | prices)
    e, requests = hwfront.evaluate(scenario), 20 * 3600 * HOURS / 1e6
    input_usd = requests * (1200 * 0.02 + 800 * 0.01)
    loss = input_usd + requests * 300 * 0.05 - e.metrics["cost_usd_per_year"]
    assert e.serving.profit_usd_per_year == approx(loss) and loss < 0
    even = (e.metrics["cost_usd_per_year"] - input_usd) / (requests * 300)
    assert e.serving.break_even_output_usd_per_million_tokens == approx(even)
    told = hwfront.explain(scenario, "profit")
    gains = [fix.gain_usd_per_year for fix in told.fixes]
    assert told.sums["profit"][-1].value == approx(loss) and len(gains) >= 3 and gains == sorted(gains, reverse=True)
    for fix in told.fixes:
        after = hwfront.evaluate(hwfront.load(scenario, fix.overrides))
        assert after.feasible and after.serving.profit_usd_per_year - loss == approx(fix.gain_usd_per_year)
        assert not fix.message.startswith("Charge") or 0.15 <= after.serving.margin < 0.151


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"economics.prices.h100-sxm": 2.5}, "the price to buy one"),
        ({"economics.basis": "rental", "economics.duty": 0.5}, "pays for idle hours"),
        (RATE | {"workload.think_time": 3}, "not used"),
        ({"catalog.instance.x": {"accelerator": "h1000", "count": 1, "usd_per_hour": 1}}, "no such accelerator"),
    ],
)
def test_a_misleading_input_gets_a_warning(changes, words):
    assert words in "".join(hwfront.load(SERVING, changes).warnings)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("workload.reuse", "gossip"),
        ("workload.reuse", {"chat": 0.5}),
        ("workload.length_spread", -1),
        ("economics.owned", {"h100-sxm": -1}),
        ("economics.list_prices", {"input": 1}),
    ],
)
def test_a_bad_value_is_refused_by_its_key(key, value):
    with pytest.raises(InputError, match=key):
        hwfront.load(SERVING, {key: value})


def test_goodput_matches_a_simulated_run_and_its_interval_is_the_best():
    changes = {"workload.mtbf": 80_000, "workload.checkpoint_time": 300, "workload.restart_time": 900}
    e, rng = judged(changes, "fine-tune"), np.random.default_rng(1)

    def simulated(interval):
        lives = rng.exponential(80_000 / 8, 400_000)
        return (np.maximum(lives - 900, 0) // (interval + 300)).sum() * interval / lives.sum()

    best = e.training.checkpoint_interval_s
    assert simulated(best) == approx(e.training.goodput, rel=0.005)
    assert max(simulated(best / 1.5), simulated(best * 1.5)) < e.training.goodput
    plain = judged({}, "fine-tune")
    assert e.training.days == approx(plain.training.days / e.training.goodput)
    assert failures.goodput(plain.scenario.workload, 8) == 1 and "goodput" in {note.topic for note in plain.notes}


def test_qlora_holds_a_70b_model_on_one_gpu():
    e = hwfront.evaluate("qlora-70b")
    each_layer = 2 * (8192 + 8192) + 2 * (8192 + 1024) + 3 * (8192 + 28672)
    adapters, ends = 80 * 16 * each_layer, 2 * 128256 * 8192
    assert lora.adapter_parameters(e.scenario.workload.model, 16) == adapters
    weights = (70.554e9 - ends) * 4.127 / 8 + 2 * (ends + adapters)
    assert e.training.memory_bytes["weights"] == approx(weights, rel=0.001)
    assert e.training.memory_bytes["optimizer"] == approx(12 * adapters)
    assert e.feasible and not judged({"workload.lora_rank": 0}, "qlora-70b").feasible
