"""What a fleet buys and draws, by arithmetic."""

import pytest
from pytest import approx

import hwfront

WORK = {"kind": "serving", "model": "llama-3.1-8b", "requests_per_s": 20, "prompt": 2000, "reply": 400}


def two_pools(decode, prefill, other="h100-sxm", **requirements):
    design = {"accelerator": {"part": "h100-sxm"}, "parallel": {"tensor": 1, "replicas": decode}}
    design["prefill"] = {"accelerator": other, "tensor": 1, "replicas": prefill}
    return hwfront.evaluate({"workload": WORK, "design": design, "requirements": requirements})


def day_and_night(**economics):
    modes = {name: {"share": 0.5, "workloads": {"chat": load}} for name, load in (("day", 1), ("night", 0.001))}
    plan = {"tensor": 1, "replicas": {"day": 16, "night": 1}}
    design = {"pools": [{"workloads": ["chat"], "accelerator": {"part": "h100-sxm"}, "parallel": plan}]}
    return hwfront.evaluate({"workloads": {"chat": WORK}, "modes": modes, "design": design, "economics": economics})


def test_pools_of_one_part_share_a_board_and_a_rack():
    shared, over, apart = two_pools(5, 3), two_pools(5, 4), two_pools(5, 3, "h200-sxm")
    assert [e.fleet.bought for e in (shared, over, apart)] == [8, 16, 16]
    assert [e.metrics["racks"] for e in (shared, over, apart)] == [1, 1, 2]


def paying(evaluation, **economics):
    return hwfront.load(evaluation.to_dict(), {f"economics.{key}": value for key, value in economics.items()})


@pytest.mark.parametrize("basis", ["purchase", "owning", "rental", "on-demand"])
def test_rent_or_buy_gives_the_same_costs_on_every_basis(basis):
    shared = two_pools(5, 3)
    for other, usd in hwfront.evaluate(paying(shared, basis=basis)).fleet.rent_or_buy.usd_per_year.items():
        assert usd == approx(hwfront.evaluate(paying(shared, basis=other)).metrics["cost_usd_per_year"])


def test_pools_of_one_part_share_a_cloud_instance():
    design = {"accelerator": {"part": "b200"}, "parallel": {"tensor": 4}, "prefill": {"tensor": 1, "replicas": 4}}
    found = hwfront.evaluate({"workload": WORK, "design": design, "economics": {"basis": "on-demand"}})
    assert found.fleet.bought == 8 and [*found.fleet.rent_or_buy.instances] == ["accelerator"]


@pytest.mark.parametrize(("owned", "hosts"), [(0, 2), (8, 2)])
def test_the_bill_of_two_pools_lists_each_accelerator_once(owned, hosts):
    lines = hwfront.bom(paying(two_pools(5, 9), owned={"h100-sxm": owned})).lines
    counts = {name: sum(each.quantity for each in lines if each.name == name) for name in ("accelerator", "host")}
    assert counts == {"accelerator": 16, "host": hosts}
    assert len({each.unit_price_usd for each in lines if each.name == "scale_out"} - {0}) == 1


def test_a_note_gives_the_power_of_a_mostly_unused_board():
    assert any("6 h100-sxm" in note.message and "At rest" in note.message for note in two_pools(1, 1).notes)
    assert not any("not used" in note.message for note in two_pools(5, 3).notes)


def test_a_resting_server_draws_about_what_was_measured():
    """An idle server of eight H100s drew 1.86 kW. Here one of 16 cards is at work, and cooling comes on top."""
    assert 2 * 1860 < day_and_night().modes["night"].power_w < 2 * 1860 * 1.3


def test_owned_hardware_takes_the_work_first_and_the_rest_is_rented():
    none, half, whole = (
        day_and_night(basis="on-demand", owned={"h100-sxm": n} if n else {}).metrics["cost_usd_per_year"]
        for n in (0, 8, 16)
    )
    assert whole == approx(day_and_night(owned={"h100-sxm": 16}).metrics["cost_usd_per_year"])
    assert whole < half < none / 1.5


def test_the_bottleneck_is_the_pool_that_binds_first_and_not_the_one_nearest_its_budget():
    """With many decoding replicas a token's time hardly grows with the load, while one prefill replica fills."""
    e = two_pools(64, 2, time_per_token=two_pools(64, 2).serving.time_per_token_s * 1.1)
    assert e.components["prefill"].utilisation / 0.8 < 1 / 1.1
    assert e.bottleneck == "prefill" and e.serving.capacity.reason == "the prefill pool"


def test_a_sparse_models_cache_has_the_room_that_vllm_logged():
    """The log, of GLM 5.3 on eight H200s, has about 53.9 kB a token and room for 517,000 tokens."""
    work = {"kind": "serving", "model": "glm-5.3", "kv": "fp8", "users": 6, "prompt": 100_000, "memory_share": 0.92}
    design = {"accelerator": {"part": "h200-sxm"}, "parallel": {"tensor": 8, "replicas": 1}}
    found = hwfront.evaluate({"workload": work, "design": design}).serving
    assert found.kv_bytes_per_token_per_accelerator == approx(53_900, rel=0.01) and found.users_that_fit == 5
