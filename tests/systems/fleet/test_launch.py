"""Launch commands, read as each engine reads its flags. The checks here share no code with the search's rules."""

import shlex
from itertools import pairwise

import pytest

import hwfront
from hwfront.inputs.models.model_lookup import load_model

FORTY_HEADS = {"layers": 40, "hidden": 5120, "heads": 40, "kv_heads": 8, "ffn": 17920, "vocab": 128_000}


def flags(line):
    words = [*shlex.split(line), "--"]
    return {a: True if b.startswith("--") else b for a, b in pairwise(words) if a.startswith("--")}


def check_slices(model, tensor):
    assert model.heads % tensor == 0
    assert model.kv_rank or max(tensor, model.kv_heads) % min(tensor, model.kv_heads) == 0


def accelerators_started(command, engine, model):
    """By one replica, after the assertions that the engine makes."""
    given = flags(command.line)

    def n(name, default=1):
        return int(given.get(f"--{name}", default))

    if engine == "vllm":
        check_slices(model, n("tensor-parallel-size"))
        assert n("max-num-batched-tokens") >= n("max-num-seqs")
        assert model.experts or "--enable-expert-parallel" not in given
        return n("tensor-parallel-size") * n("pipeline-parallel-size") * n("data-parallel-size")
    if engine == "sglang":
        assert n("tp-size") % n("dp-size") == n("tp-size") % n("ep-size") == 0
        assert (model.experts + n("ep-num-redundant-experts", 0)) % n("ep-size") == 0
        check_slices(model, n("tp-size") // n("dp-size"))
        return n("tp-size") * n("pp-size")
    if engine == "trtllm":
        assert n("tp_size") % n("ep_size") == model.experts % n("ep_size") == 0
        return n("tp_size") * n("pp_size")
    world = n("nproc_per_node") * n("nnodes")
    tensor, stages, context = (
        n("tensor-model-parallel-size"),
        n("pipeline-model-parallel-size"),
        n("context-parallel-size"),
    )
    check_slices(model, tensor)
    data, rest = divmod(world, tensor * stages * context)
    micro_batches, left = divmod(n("global-batch-size"), data * n("micro-batch-size"))
    assert rest == left == data % n("expert-model-parallel-size") == 0
    assert context == 1 or n("seq-length") % (2 * context) == 0
    assert not model.experts or tensor == 1 or "--sequence-parallel" in given
    layers = n("num-layers") + 2 * ("--account-for-loss-in-pipeline-split" in given)
    if last := n("decoder-last-pipeline-num-layers", 0):
        assert (layers - last) % (stages - 1) == 0
    else:
        assert layers % (stages * n("num-layers-per-virtual-pipeline-stage")) == 0
    assert "--num-layers-per-virtual-pipeline-stage" not in given or micro_batches % stages == 0
    return world


def check_starts(evaluation):
    found, model = hwfront.launch(evaluation), evaluation.scenario.workload.model
    started = {c.pool: c.replicas * accelerators_started(c, found.engine, model) for c in found.commands}
    assert started == {slot: pool.used for slot, pool in evaluation.fleet.pools.items()}
    return found


@pytest.mark.parametrize("engine", ["vllm", "sglang", "trtllm"])
def test_each_engine_starts_the_accelerators_of_both_pools(engine):
    design = {"prefill": {"attention_data": 4, "expert": 4, "replicas": 2}}
    found = check_starts(hwfront.evaluate(hwfront.load("deepseek-rack", {"workload.engine": engine}), design))
    assert found.engine == engine and [c.pool for c in found.commands] == ["accelerator", "prefill"]


def test_a_whole_rack_of_experts_gets_redundant_ones_in_sglang():
    scenario = hwfront.load("deepseek-rack", {"workload.engine": "sglang"})
    e = hwfront.evaluate(scenario, {"parallel": {"attention_data": 72, "expert": 72, "replicas": 1}})
    assert flags(check_starts(e).command)["--ep-num-redundant-experts"] == "32"  # 4 × 72 − 256


@pytest.mark.parametrize(
    ("name", "changes", "rule"),
    [
        ("deepseek-rack", {"workload.engine": "vllm", "design.parallel.expert": 4}, "1 or all"),
        ("deepseek-rack", {"workload.engine": "trtllm", "design.parallel.tensor": 2}, "not both"),
        ("llama-70b-serving", {"workload.engine": "trtllm", "design.accelerator.part": "mi300x"}, "AMD"),
        ("llama-70b-serving", {"workload.model": FORTY_HEADS, "design.parallel.tensor": 5}, "KV heads"),
        ("mixtral-training", {"design.parallel.tensor": 2}, "need sequence_parallel"),
        ("mixtral-training", {"workload.global_batch": 160}, "multiple of pipeline"),
        ("mixtral-training", {"workload.sequence": 4098, "design.parallel.context": 2}, "twice context"),
    ],
)
def test_a_plan_that_does_not_start_is_evaluated_with_a_note_and_not_launched(name, changes, rule):
    e = hwfront.evaluate(hwfront.load(name, changes))
    assert any(rule in note.message for note in e.notes)
    with pytest.raises(hwfront.InputError, match=rule):
        hwfront.launch(e)


def test_a_search_keeps_to_the_rules_of_its_engine():
    search = {"keep": ["accelerator", "parallel", "prefill"], "parallel": {"expert": [2, 4]}}
    found = {
        engine: hwfront.optimise(hwfront.load("deepseek-rack", {"search": search, "workload.engine": engine})).status
        for engine in ("vllm", "sglang")
    }
    assert found == {"vllm": "infeasible", "sglang": "optimal"}


def test_the_page_is_comments_and_commands(cli):
    run = cli("launch", "llama-70b-serving", "--set", "workload.model=meta-llama/Llama-3.1-70B")
    words = shlex.split(run.stdout, comments=True)
    assert run.exit_code == 0 and words[:5] == [
        "vllm",
        "serve",
        "meta-llama/Llama-3.1-70B",
        "--tensor-parallel-size",
        "2",
    ]
    assert load_model(words[2]).layers == 80 and cli("launch", "radar").exit_code == 2
