"""One served replica: the mistakes reported in other tools, and the monotonicity that the search relies on."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from hwfront.inputs.catalog import shipped
from hwfront.inputs.llm_keys import Serving
from hwfront.inputs.models.model_lookup import load_model
from hwfront.systems.fleet.llm import devices
from hwfront.systems.fleet.llm.hardware import Device, DeviceGroup
from hwfront.systems.fleet.llm.replica import Replica
from hwfront.systems.fleet.llm.request_flow import RequestFlow
from hwfront.systems.fleet.model.corner import Corner

CONSTANTS, PARTS = shipped().constants, shipped().parts["accelerator"]
MODELS = ["llama-3.1-70b", "deepseek-v3", "gpt-oss-20b", "llama-4-scout", "nemotron-h-56b", "mistral-7b-v0.1", "gpt2"]
ROUNDING = 1 + 1e-10


def replica(model, tensor=1, part="h100-sxm", **settings):
    workload = Serving(model=load_model(model), **settings)
    return Replica(
        workload, CONSTANTS, devices.device(PARTS[part], "serving", workload.weights, 50e9, CONSTANTS), tensor
    )


def test_the_cache_divides_by_kv_heads_and_a_latent_one_not_at_all():
    assert [replica("llama-3.1-70b", t).cache(32768) / 2**30 for t in (1, 8, 32)] == [10, 10 / 8, 10 / 8]
    assert [replica("deepseek-v3", t).kv_bytes_per_token for t in (1, 8)] == [61 * 576 * 2] * 2


def test_a_step_reads_some_experts_and_memory_holds_them_all():
    mixtral, expert = replica("mixtral-8x7b"), 32 * 3 * 4096 * 14336 * 2
    assert mixtral.weights == 2 * 46_702_792_704
    seconds = mixtral.one_pass(3.0).parts["experts"]
    rate = 3.35e12 * CONSTANTS["serving_memory_share"] * 14336 / (14336 + CONSTANTS["serving_slice_columns"])
    assert seconds * rate / expert == approx(8 * (1 - 0.75 ** (3 ** CONSTANTS["serving_spread_share"])), rel=1e-3)


@pytest.mark.parametrize(("weights", "size"), [("fp4", 0.5625), ("mxfp4", 0.53125), ("int4", 0.515625)])
def test_four_bit_weights_carry_their_scales_and_are_widened_on_a_part_without_units_for_them(weights, size):
    found, wide = replica("llama-3.1-70b", weights=weights), 2 * 128_256 * 8192 + 161 * 8192  # the ends, and norms
    assert found.weights == size * (70_553_706_496 - wide) + 2 * wide
    assert found.device.flops == found.device.flops16


def test_a_pair_on_a_mesh_gets_one_link_and_a_nic_no_more_than_its_server_carries():
    device = devices.device(PARTS["mi300x"], "serving", "fp8", 400e9, CONSTANTS)
    pair, board = (DeviceGroup(device, size, 1, 1.0, 0.0, 0.0).all_reduce(1e9) for size in (2, 8))
    assert (pair, board, device.network) == approx((1 / 64, 2 * 7 / 8 / 448, 50e9))


def test_a_shared_prefix_is_held_once():
    found = replica("llama-3.1-8b", prompt=100_016, reply=16, prefix=100_000, prefixes=2)
    assert found.batch_bytes(50) == (2 * 100_000 + 50 * 32) * 131_072 and found.users_that_fit == 2048
    apart = replica("llama-3.1-8b", prompt=100_016, reply=16, prefix=100_000, prefixes=10**6)
    assert apart.users_that_fit == apart.free // (100_032 * 131_072) == 4


def test_the_engine_takes_what_vllm_leaves_no_cache_for():
    """vLLM has next to none left for gpt-oss-120b on an H100, and about 4 GiB for Llama 3.1 8B on an L4."""
    assert replica("gpt-oss-120b", weights="mxfp4").free < 2**30
    assert 3.5 < replica("llama-3.1-8b", 1, "l4").free / 2**30 < 4.5


def test_many_users_are_bound_by_compute_too():
    """Reading the weights once would take a third of the time that 1,024 tokens need at the dense peak."""
    found = replica("llama-3.1-70b", 8, "h200-sxm", prompt=16, reply=16)
    compute_s = 1024 * 2 * 69.5e9 / 8 / 989e12
    assert found.one_pass(1024.0).parts["weights"] > compute_s > 3 * found.one_pass(1.0).parts["weights"]


def test_memory_is_nine_tenths_less_activations_in_whole_blocks():
    found = replica("llama-3.1-8b", prompt=1000, reply=9)
    assert found.usable == approx(0.9 * 81_559 * 2**20)
    assert found.request_bytes == 1024 * 131_072
    activations = 8192 * 2 * (4 * 4096 + 2 * 14336)
    sampler = 81_559 / 1024 * 12.8 * 128_256 * 4 * 6  # seats × logits × 4 bytes × copies
    assert found.activations == activations < sampler
    assert found.users_that_fit == (found.usable - 2 * 8_030_261_248 - sampler - 0.5e9) // (1024 * 131_072)


def test_the_saving_of_a_window_is_a_switch():
    kept = [replica("mistral-7b-v0.1", window_saving=on).cache(32768) / 131_072 for on in (True, False)]
    assert kept == [4096, 32768]


def random_case(seed, size=300):
    """Replicas of one model with all sorts of plans and devices, and a batch for each."""
    rng = np.random.default_rng(seed)

    def pick(*values):
        return rng.choice(np.array(values, dtype=float), size)

    shape, tensor = load_model(MODELS[seed % len(MODELS)]), pick(1, 2, 4, 16)
    settings = {"weights": str(rng.choice(["bf16", "fp8", "mxfp4"])), "acceptance": rng.choice([0, 0.7])}
    workload = Serving(model=shape, chunk=rng.choice([256, 8192]), **settings)
    workload = workload.model_copy(update={"prompt": pick(1, 100, 3600, 30000), "reply": pick(1, 8, 128, 4000)})
    groups = pick(1, 1, 2, 8) if shape.experts else 1.0
    expert = np.minimum(tensor * groups, pick(1, 4, 16)) if shape.experts else 1.0
    figures = {name: v * 10 ** rng.uniform(-1, 1, size) for name, v in vars(replica("gpt2").device).items()}
    device = Device(**figures | {"domain": pick(1, 8, 72)})
    batch = np.floor(2 ** rng.uniform(0, 11, size))
    return Replica(workload, CONSTANTS, device, tensor, pick(1, 1, 2, 5), groups, expert), batch


def times(found, batch, prefills):
    pace = found.pace(batch, found.workload.prompt if prefills else None)
    return np.array(np.broadcast_arrays(pace.time_per_token, pace.first_token, pace.request))


cases = pytest.mark.parametrize(("seed", "prefills"), [(seed, on) for seed in range(21) for on in (True, False)])


@cases
def test_a_better_device_is_never_slower(seed, prefills):
    found, batch = random_case(seed)
    for name in vars(found.device).keys() - {"domain"}:
        better = replace(found, device=replace(found.device, **{name: getattr(found.device, name) * 1.3}))
        assert np.all(times(better, batch, prefills) <= times(found, batch, prefills) * ROUNDING), name


@cases
def test_a_larger_batch_is_never_faster(seed, prefills):
    found, batch = random_case(seed)
    assert np.all(times(found, batch, prefills) <= times(found, batch + 1, prefills) * ROUNDING)


@cases
def test_a_longer_prompt_is_never_faster(seed, prefills):
    found, batch = random_case(seed)
    for more in (1, 300):
        longer = replace(found, workload=found.workload.model_copy(update={"prompt": found.workload.prompt + more}))
        assert np.all(times(found, batch, prefills) <= times(longer, batch, prefills) * ROUNDING)


@pytest.mark.parametrize("seed", range(21))
def test_at_a_rate_a_token_is_never_slower_on_a_better_device_or_with_more_replicas(seed):
    found, batch = random_case(seed)
    found = replace(found, workload=found.workload.model_copy(update={"users": None}))
    found = replace(found, device=replace(found.device, memory=1e15))
    rng, prompt = np.random.default_rng(seed), found.workload.prompt
    replicas = rng.choice([1.0, 2, 3, 8, 50, 1000], len(batch))
    rate = replicas * 10 ** rng.uniform(-2, 0, len(batch)) / found.prefill_load(1.0, prompt)

    def token(one, count):
        corner = Corner(one, count, 8.0, True, 1e9, rate)
        return np.where(np.isinf(corner.needed), np.inf, corner.pace.time_per_token)

    better = replace(found, device=replace(found.device, flops=found.device.flops * 1.1))
    with np.errstate(invalid="ignore"):
        usual = token(found, replicas)
        assert np.isfinite(usual).mean() > 0.3
        assert np.all(np.maximum(token(better, replicas), token(found, replicas + 1)) <= usual * ROUNDING)


def throughput_rises(found, batch, prefills):
    smaller, larger = (each / times(found, each, prefills)[2] for each in (batch, batch + 1))
    return smaller <= larger * ROUNDING


@pytest.mark.parametrize("seed", range(21))
def test_a_larger_batch_serves_more_when_decoding_or_in_one_group(seed):
    found, batch = random_case(seed)
    assert np.all(throughput_rises(found, batch, prefills=False))
    one_group = (found.pipeline * found.attention_data == 1) & (found.workload.reply >= 128)
    assert np.all(throughput_rises(found, batch, prefills=True)[one_group])


@pytest.mark.parametrize("seed", range(0, 21, 3))
def test_the_batch_for_a_rate_just_keeps_up_and_a_better_device_needs_no_more(seed):
    found, batch = random_case(seed)
    found = replace(found, device=replace(found.device, memory=1e15))
    prompt = found.workload.prompt
    rate = RequestFlow(0.99 * found.rate_for(np.minimum(batch, found.largest_batch(prompt)), prompt, 2.0), 2.0)
    needed = found.batch_for(rate, prompt)
    known = np.isfinite(needed)
    assert known.mean() > 0.7
    for size, keeps_up in ((np.where(known, needed, 1), known), (np.where(known, needed - 1, 0), ~np.ones_like(known))):
        reply_s = found.workload.reply * found.pace(size, prompt, None, rate).time_per_token
        assert np.array_equal((size >= rate.per_s * reply_s) & known, keeps_up)
    better = replace(found, device=replace(found.device, flops=found.device.flops * 1.01))
    assert np.all(better.batch_for(rate, prompt) <= needed)
