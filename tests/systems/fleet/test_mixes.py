"""Several serving workloads on one fleet."""

import itertools
import math
from functools import cache

import numpy as np
import pytest
from pytest import approx

import hwfront
from hwfront.core.control import Control
from hwfront.inputs.errors import InputError
from hwfront.systems.fleet.mix.allocation import Allocation, Demand, Hardware

SEARCH = {
    "accelerator": {"part": ["h100-sxm"]},
    "parallel": {"tensor": 1, "pipeline": 1, "chunk": 8192},
    "scale_out": {"part": "NIC-400G", "count": 1},
    "prefill": {"replicas": 0},
}


def service(model, rate, **more):
    return {"kind": "serving", "model": model, "requests_per_s": rate, "prompt": 2000, "reply": 200, **more}


def mix(workloads, **more):
    return {"workloads": workloads, "requirements": {"time_per_token": 0.05, "first_token": 1}, "search": SEARCH} | more


THREE = {
    "a": service("llama-3.1-8b", 45),
    "b": service("llama-3.1-8b", 45, weights="fp8"),
    "c": service("llama-3.1-8b", 45, kv="fp8"),
}


@cache
def alone(name, rate):
    """By counting replicas upwards."""
    scenario = hwfront.load(mix({name: THREE[name] | {"requests_per_s": rate}}))
    every = (hwfront.evaluate(scenario, {"parallel": {"replicas": count}}) for count in itertools.count(1))
    return next(e for e in every if e.feasible)


def cost(e):
    return e.metrics["cost_usd_per_year"]


@pytest.mark.parametrize(("slices", "usd"), [(1, 6.70), (2, 5.69), (3, 4.68)])
def test_the_allocation_of_melanges_example(slices, usd):
    """Griggs et al., "Mélange" (2024). In thirds, one A10G takes 5 of the 15 a second, and the A100 is just full."""
    rates, served = [6, 3, 15, 6], {"A10G": [2, 1, 5, 2], "A100": [20, 20, 40, 20]}
    demands = [
        Demand({str(i): k}, {gpu: np.array([rates[i] * k / slices / most[i]])}, {gpu: np.zeros(1)})
        for gpu, most in served.items()
        for i in range(4)
        for k in range(1, slices + 1)
    ]
    hardware = {"A10G": Hardware(1, 1.01), "A100": Hardware(1, 3.67)}
    assert Allocation(demands, hardware, slices).solve(1.0, Control())[1] == approx(usd)


@pytest.mark.parametrize("seed", range(5))
def test_the_allocation_equals_enumeration(seed):
    rng = np.random.default_rng(seed)
    hardware = {"x": Hardware(8, 800, 10, 5, owned=3), "y": Hardware(1, 130, 4, 2)}
    options = [
        [Demand({name: 1}, {k: (n := rng.integers(0, 7, 3))}, {k: n}, float(rng.integers(50))) for k in "xxy"]
        for name in "abcd"
    ]

    def total(chosen):
        usd = sum(each.own for each in chosen)
        for key, kind in hardware.items():
            held = max(sum((each.places[key] for each in chosen if key in each.places), np.zeros(3)))
            added = max(held - kind.owned, 0)
            usd += math.ceil(added / kind.board_size) * kind.board + held * kind.held + added * kind.added
        return usd

    found = Allocation([each for own in options for each in own], hardware, 1).solve(1.0, Control())
    assert found[1] == approx(min(map(total, itertools.product(*options))))


def test_one_workload_is_the_ordinary_scenario():
    own = service("llama-3.1-8b", 45)
    listed = mix({"a": own | {"first_token": 0.5}})
    plain = {"workload": own, "requirements": {"time_per_token": 0.05, "first_token": 0.5}, "search": SEARCH}
    best = hwfront.optimise(listed).best
    assert hwfront.evaluate(plain, best.design).metrics == best.metrics
    through_the_mix = hwfront.optimise(listed | {"scale": 1}).best
    assert "pools" in through_the_mix.design and through_the_mix.metrics == approx(best.metrics)


def test_boards_are_rounded_once_and_the_answer_is_saved_whole():
    apart = [alone(name, 45) for name in THREE]
    found = hwfront.optimise(mix(THREE))
    used = sum(e.fleet.used for e in apart)
    assert found.best.fleet.used == used and found.proof.solver == "cp-sat"
    assert found.best.fleet.bought == 8 * math.ceil(used / 8) < sum(e.fleet.bought for e in apart)
    assert cost(found.best) < found.apart_usd_per_year == approx(sum(map(cost, apart)))
    for saved in (found.to_dict(), found.best.to_dict()["scenario"]):
        assert hwfront.evaluate(saved).metrics == found.best.metrics
    over = hwfront.evaluate(hwfront.load(found.to_dict(), {"limits.accelerators": used - 1}))
    assert [violation.limit for violation in over.violations] == ["limits.accelerators"]


def test_small_services_of_one_model_share_a_replica_within_their_own_budgets():
    short, long = service("llama-3.1-8b", 2), service("llama-3.1-8b", 1, prompt=8000)
    best = hwfront.optimise(mix({"short": short, "long": long})).best
    assert best.fleet.used == 1 and best.design["pools"][0]["workloads"] == {"short": 1, "long": 1}
    seconds = best.workloads["long"].first_token_s
    assert seconds == approx(2 * best.workloads["short"].first_token_s)  # the mean prompt is 4,000
    tighter = hwfront.evaluate(hwfront.load(best.to_dict(), {"workloads.long.first_token": 0.9 * seconds}))
    assert [violation.limit for violation in tighter.violations] == ["workloads.long.first_token"]


def test_hardware_passes_between_modes():
    modes = {"day": {"share": 0.1, "workloads": {"a": 1, "b": 0.2}}, "night": {"share": 0.9, "workloads": {"b": 1}}}
    scenario = mix({name: THREE[name] for name in "ab"}, modes=modes)
    best = hwfront.optimise(scenario).best
    day, night = alone("a", 45).fleet.used + alone("b", 9).fleet.used, alone("b", 45).fleet.used
    assert [mode.accelerators for mode in best.modes.values()] == [day, night] and best.fleet.used == day
    assert best.fleet.accelerator_hours_per_year == approx(8766 * (0.1 * day + 0.9 * night))
    assert best.metrics["power_w"] == approx(sum(mode.share * mode.power_w for mode in best.modes.values()))
    rented = hwfront.evaluate(hwfront.load(best.to_dict(), {"economics.basis": "on-demand"}))
    assert cost(rented) == approx(2.29 * best.fleet.accelerator_hours_per_year)
    (split,) = hwfront.evaluate(hwfront.load(best.to_dict(), {"economics.basis": "rental"})).fleet.parts
    by_level = [8766 * (1.3 * n + 2.29 * (0.1 * max(day - n, 0) + 0.9 * max(night - n, 0))) for n in range(day + 1)]
    assert (split.committed, split.split_usd_per_year) == (night, approx(min(by_level)))


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"workloads.b.prompt": -1}, "workloads.b.prompt"),
        ({"workloads.b.first_token": "soon"}, "workloads.b.first_token"),
        ({"workloads.b.kind": "training"}, "workloads.b.kind"),
        ({"design.accelerator.part": "b200"}, "cannot share replicas"),
        ({"design.pools": [{"workloads": ["a"]}]}, "shares of b add up to 0"),
        ({"design.pools": [{"workloads": ["a"], "parallel": {"tensor": 5}}]}, "design.pools.1.parallel.tensor"),
    ],
)
def test_a_bad_mix_is_refused_by_its_key(changes, key):
    with pytest.raises(InputError, match=key):
        hwfront.load(mix(THREE), changes)


def test_the_report_shows_a_mix_and_names_stay_text(tmp_path):
    scenario = mix({"<b>chat": THREE["a"]}, scale=0.1, economics={"list_prices": {"output": 1}})
    assert hwfront.report(scenario, tmp_path / "mix.html").feasible
    page = (tmp_path / "mix.html").read_text("utf-8")
    assert "&lt;b&gt;chat" in page and "<b>chat" not in page and "break-even" in page


@pytest.mark.parametrize("question", ["simulate", "roofline", "chip"])
def test_a_question_about_a_chip_is_refused_with_those_that_apply(question):
    with pytest.raises(InputError, match=r"does not apply.*These commands do: evaluate.*frontier, sweep.* and launch"):
        getattr(hwfront, question)(mix({"a": THREE["a"]}, scale=1, design={"parallel": {"replicas": 8}}))


PARTS, DEGREES = ("h100-sxm", "l40s"), (1, 2)
PAIR = {"a": service("llama-3.1-8b", 30), "b": service("llama-3.1-8b", 14, weights="fp8")}


def small_mix(**more):
    search = SEARCH | {"accelerator": {"part": list(PARTS)}, "parallel": SEARCH["parallel"] | {"tensor": list(DEGREES)}}
    return mix(PAIR, search=search, **more)


@cache
def smallest_pool(name, share, part, tensor):
    """Count replicas upwards on an ordinary scenario of one workload, which knows nothing of mixes."""
    own = PAIR[name] | {"requests_per_s": PAIR[name]["requests_per_s"] * share}
    scenario = hwfront.load({"workload": own, "requirements": mix({})["requirements"]})
    for replicas in range(1, 30):
        plan = {"tensor": tensor, "chunk": 8192, "replicas": replicas}
        design = {"accelerator": {"part": part}, "parallel": plan, "scale_out": SEARCH["scale_out"]}
        if hwfront.evaluate(scenario, design).feasible:
            return {"workloads": {name: share}, **design}
    return None


@cache
def every_small_design():
    """Evaluate each way to serve both workloads: whole on one part, or split in quarters between the two."""

    def ways(name):
        whole = [[smallest_pool(name, 1, part, tensor)] for part in PARTS for tensor in DEGREES]
        split = [
            [smallest_pool(name, share, PARTS[0], first), smallest_pool(name, 1 - share, PARTS[1], second)]
            for share in (0.25, 0.5, 0.75)
            for first, second in itertools.product(DEGREES, repeat=2)
        ]
        return [pools for pools in whole + split if all(pools)]

    scenario = hwfront.load(small_mix())
    every = [hwfront.evaluate(scenario, {"pools": a + b}) for a, b in itertools.product(ways("a"), ways("b"))]
    assert len(every) > 100 and all(e.feasible for e in every)
    return every


@pytest.mark.parametrize("objectives", [("power", "cost"), ("accelerators", "capital")])
def test_a_small_mixs_front_equals_enumeration(objectives):
    def figures(e):
        return tuple(round(e.assessment[name], 3) for name in objectives)

    points = set(map(figures, every_small_design()))
    expected = sorted(p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points))
    front = hwfront.frontier(small_mix(), objectives, 0)
    assert list(map(figures, front.points)) == expected and len(expected) > 1
    assert (front.status, front.complete_to) == ("among-candidates", None)


def test_a_limit_on_a_mix_gives_the_cheapest_enumerated_design_within_it():
    cheapest = min(every_small_design(), key=cost)
    most = 0.99 * cheapest.metrics["power_w"]
    within = min(cost(e) for e in every_small_design() if e.metrics["power_w"] <= most)
    found = hwfront.optimise(small_mix(limits={"power": most}))
    assert cost(found.best) == approx(within) and (found.status, found.gap) == ("among-candidates", None)
    assert "proven" not in str(found).lower() and "OPTIMAL" not in str(found)


def test_a_sweep_of_a_mix_finds_what_each_search_alone_does():
    swept = hwfront.sweep(mix(PAIR), start=0.5, stop=2, points=2)
    assert swept.status == "among-candidates" and swept.over == "scale"
    for point in swept.points:
        assert cost(point.best) == approx(cost(hwfront.optimise(mix(PAIR, scale=point.value)).best))


def test_the_most_that_a_mix_can_be_scaled_within_a_limit():
    found = hwfront.optimise(mix(PAIR, limits={"accelerators": 8}), maximise="scale")
    assert found.best.fleet.used <= 8 and found.maximum.beyond == "unknown"
    assert hwfront.optimise(mix(PAIR, scale=1.02 * found.maximum.value)).best.fleet.used > 8


def test_a_limit_that_no_candidate_meets_is_not_called_impossible():
    found = hwfront.optimise(mix(PAIR, limits={"power": "100 W"}))
    assert (found.status, found.conflict) == ("unknown", ["limits.power"]) and "among the candidates" in found.reason
    assert hwfront.optimise(hwfront.load(mix(PAIR), found.relaxations[0].overrides)).best
