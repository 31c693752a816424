"""The search for a fleet against plain enumeration through `evaluate`."""

import itertools
import random

import numpy as np
import pytest
from conftest import few, stop_after

import hwfront
from hwfront.core.metrics import EVERY
from hwfront.studies.front import frontier as fronts
from hwfront.systems.fleet.search import walk


def serving(rng, custom):
    model = rng.choice(
        ["llama-3.1-8b", "mixtral-8x7b"] if custom else ["llama-3.1-70b", "mixtral-8x7b", "gpt-oss-120b"]
    )
    load = rng.choice([{"users": rng.choice([40, 300])}, {"requests_per_s": rng.choice([2, 9])}])
    extra = rng.choice([{}, {"acceptance": 0.7}, {"prefix": 1500, "prefixes": 900, "host_cache": "60 GB"}])
    workload = {"kind": "serving", "model": model, "weights": "fp8", "kv": "fp8", "prompt": 2000, "reply": 400}
    choices = {
        "parallel.tensor": rng.sample([1, 2, 4, 16], 2),
        "parallel.replicas": list(range(start := rng.randint(1, 3), start + (2 if custom else 4))),
    }
    more = {"parallel.pipeline": [1, 2], "parallel.attention_data": [1, 4], "parallel.expert": [1, 2]}
    if not custom:
        more["scale_out.part"] = ["NIC-200G", "NIC-800G"]
        if rng.random() < 0.5:
            choices |= {"prefill.accelerator": ["h100-sxm", "gb200"], "prefill.replicas": [0, 1, 2, 3]}
            choices["prefill.tensor"] = [2, 4]
            choices["parallel.replicas"] = choices["parallel.replicas"][:2]
    return workload | load | extra, {"ceiling": rng.choice([0.8, 1.0])}, choices, more


def training(rng, custom):
    workload = {"kind": "training", "model": rng.choice(["llama-3.1-8b", "mixtral-8x7b"]), "tokens": 1e10}
    choices = {"parallel.tensor": rng.sample([2, 4, 8], 2), "parallel.data": [4, 16], "parallel.zero": [1, 3]}
    more = {"parallel.pipeline": [1, 4], "parallel.recompute": ["none", "full"], "parallel.micro_batch": [1, 4]}
    more |= {"parallel.expert": [1, 4], "parallel.interleave": [1, 2], "scale_out.part": ["NIC-200G", "NIC-800G"]}
    choices["parallel.sequence_parallel"] = [True]
    return workload | {"global_batch": 64, "precision": rng.choice(["bf16", "fp8"])}, {}, choices, more


def nested(flat):
    result = {}
    for key, value in flat.items():
        slot, name = key.split(".")
        result.setdefault(slot, {})[name] = value
    return result


def enumerated(document, designs):
    scenario, found = hwfront.load(document), []
    for design in designs:
        try:
            found.append(hwfront.evaluate(scenario, design=design))
        except hwfront.InputError:  # the plan does not divide
            continue
    return [e for e in found if e.feasible and not any("does not start" in note.message for note in e.notes)]


def random_space(seed):
    """(a scenario of up to 200 designs, the feasible ones)"""
    rng, custom = random.Random(seed), seed % 3 == 2
    workload, needs, choices, more = (training if seed % 4 == 3 else serving)(rng, custom)
    design = {"accelerator": {"part": "custom" if custom else "h200-sxm"}, "cooling": {"part": "liquid"}}
    if custom:
        design |= {"package": {"dies": 2}, "compute": {"tops": 1000}, "dram": {"count": 4}}
        choices |= {"compute.tops": [400, 1500], "dram.part": ["HBM3E-9600", "HBM2E-3600", "GDDR7-32000"]}
        more |= {"interconnect.bits": [256, 1024], "package.dies": [1, 3], "layout.domain": [1, 8]}
        more |= {"scale_up.part": ["NVLink-4", "NVLink-5"], "dram.count": [3, 6]}
    else:
        choices["accelerator.part"] = rng.sample(["h100-sxm", "h200-sxm", "b200", "mi300x"], 2)
    for key in rng.sample(sorted(more), len(more)):
        if np.prod([len(values) for values in choices.values()]) <= 100:
            choices[key] = more[key]
    keep = [*hwfront.load({"workload": workload, "design": design}).design, *["prefill"] * ("reply" in workload)]
    document = {
        "workload": workload,
        "requirements": needs,
        "design": design,
        "search": nested(choices) | {"keep": keep},
    }
    document["economics"] = {"basis": "purchase" if custom else rng.choice(["purchase", "rental"])}
    if seed % 5 == 0:
        when = {"dram": {"family": "HBM"}} if custom else {"accelerator": {"part": "h*"}}
        document["rules"] = {"narrow": {"when": when, "require": {"parallel": {"tensor": {"max": 2}}}}}
    designs = [nested(dict(zip(choices, values, strict=True))) for values in itertools.product(*choices.values())]
    found = enumerated(document, designs)
    if found:
        budget = "days" if workload["kind"] == "training" else rng.choice(["time_per_token", "first_token"])
        name = rng.choice(["full_load", "power", "utilisation", "unit_energy"])
        needs[budget] = float(np.quantile(vectors(found, [budget]), 0.8)) * 1.0001
        document["limits"] = {
            name: min(float(np.quantile(vectors(found, [name]), 0.9)) * 1.0001, 1e9 ** (name != "utilisation"))
        }
    return document, enumerated(document, [e.design for e in found])


def vectors(evaluations, names):
    """One row a design, turned so that less is better."""
    rows = [[e.metrics[EVERY[n].key] ** (-1 if EVERY[n].more_is_better else 1) for n in names] for e in evaluations]
    return np.array(rows, dtype=float).reshape(-1, len(names))


def pareto(points):
    beaten = [((points <= p * (1 + 1e-9)).all(axis=1) & (points < p * (1 - 1e-9)).any(axis=1)).any() for p in points]
    return points[~np.array(beaten)]


def covers(a, b):
    return all(any(np.allclose(p, q, rtol=1e-8, atol=0) for q in a) for p in b)


@pytest.mark.parametrize("seed", few(range(8), [3, 4, 7]))
def test_search_equals_enumeration(seed):
    document, found = random_space(seed)
    assert len(found) > 3
    speed = "days" if document["workload"]["kind"] == "training" else "time_per_token"
    for names in (
        ["power", "cost", speed],
        ["unit_cost", "latency", "max_rate", "accelerators"],
        ["unit_energy", "utilisation"],
    ):
        front = hwfront.frontier(document, names, resolution=0)
        listed, expected = vectors(front.points, names), pareto(vectors(found, names))
        assert front.status == "complete" and covers(listed, expected) and covers(expected, listed)


@pytest.mark.parametrize("most", few([10, walk.MOST_PUT_OFF], [walk.MOST_PUT_OFF]))
def test_passes_that_go_on_from_what_coarser_ones_put_off_cover_the_exact_front(most, monkeypatch):
    names = ["power", "cost", "time_per_token"]
    scenario = hwfront.load("llama-70b-serving", {"search.accelerator.part": ["h100-sxm", "h200", "l40s"]})
    monkeypatch.setattr(fronts, "SMALL", 10**6)
    exact = np.array(vectors(hwfront.frontier(scenario, names, resolution=0).points, names))
    monkeypatch.setattr(fronts, "SMALL", 4)
    monkeypatch.setattr(walk, "MOST_PUT_OFF", most)
    found = vectors(hwfront.frontier(scenario, names, resolution=0).points, names)
    assert len(exact) > 20 and covers(found, exact) and covers(exact, found)


def test_a_search_that_is_stopped_early_states_a_true_bound_with_any_design(monkeypatch):
    names, stopped = ["power", "cost", "time_per_token"], 0
    scenario = hwfront.load("llama-70b-serving", {"search.accelerator.part": ["h100-sxm", "h200"]})
    exact = vectors(hwfront.frontier(scenario, names, resolution=0).points, names)
    for checks in (0, 10, 20, 30, 45):
        stop_after(monkeypatch, checks)
        front, best = hwfront.frontier(scenario, names), hwfront.optimise(scenario, "power")
        assert best.best.metrics["power_w"] * (1 - best.gap) <= exact[:, 0].min() * (1 + 1e-8)
        if front.points and front.status == "partial":
            behind = (np.array(vectors(front.points, names))[:, None] / exact).max(axis=2).min(axis=0).max() - 1
            assert behind <= front.complete_to + 1e-8
            stopped += 1
    assert stopped


@pytest.mark.parametrize("load", [{"workload.users": 150}, {"workload.requests_per_s": 3}])
def test_whole_ranges_of_replicas_equal_enumeration(load):
    """In the random spaces each count is listed, so no range is bounded."""
    search = {"keep": ["accelerator", "parallel", "prefill.accelerator", "prefill.tensor", "scale_out"]}
    search |= {"parallel": {"replicas": {"min": 1, "max": 14}}, "prefill": {"replicas": {"min": 0, "max": 6}}}
    reuse = {"workload.prefix": 2000, "workload.prefixes": 4000, "workload.ssd_cache": "300 GB"}
    scenario = hwfront.load("llama-70b-two-pools", load | reuse | {"search": search})
    designs = [{"parallel": {"replicas": n}, "prefill": {"replicas": m}} for n in range(1, 15) for m in range(7)]
    found = enumerated(scenario, designs)
    for names in (["power", "cost", "time_per_token", "first_token"], ["unit_cost", "unit_energy", "max_rate"]):
        listed = vectors(hwfront.frontier(scenario, names, resolution=0).points, names)
        expected = pareto(vectors(found, names))
        assert len(expected) > 3 and covers(listed, expected) and covers(expected, listed)


@pytest.mark.parametrize("rate", [4, 15, 30])
def test_pools_that_share_cloud_instances_equal_enumeration(rate):
    search = {"keep": ["accelerator", "parallel", "scale_out"], "parallel": {"replicas": {"min": 1, "max": 5}}}
    search["prefill"] = {"accelerator": ["b200", "h200-sxm"], "tensor": [1, 2, 4], "replicas": {"min": 1, "max": 6}}
    changes = {"workload.requests_per_s": rate, "economics.basis": "on-demand", "design.accelerator.part": "b200"}
    scenario = hwfront.load("llama-70b-two-pools", changes | {"search": search})
    designs = [
        {"parallel": {"replicas": n}, "prefill": {"accelerator": part, "tensor": tensor, "replicas": m}}
        for n, part, tensor, m in itertools.product(range(1, 6), ["b200", "h200-sxm"], [1, 2, 4], range(1, 7))
    ]
    least = min(each.metrics["cost_usd_per_year"] for each in enumerated(scenario, designs))
    assert hwfront.optimise(scenario, "cost").best.metrics["cost_usd_per_year"] == pytest.approx(least)
