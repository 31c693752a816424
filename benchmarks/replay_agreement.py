"""The serving formula beside a replay of the same load, on random plans: python benchmarks/replay_agreement.py"""

import random

import numpy as np

import hwfront

DENSE = ["llama-3.1-8b", "llama-3.1-70b", "qwen3-32b", "gemma-3-27b"]
SPARSE = ["mixtral-8x7b", "qwen3-235b-a22b", "gpt-oss-120b", "deepseek-v3", "deepseek-v3.2", "qwen3-next-80b-a3b"]
STEADY = {"workload.length_spread": 0.01}
FIGURES = ("time_per_token", "latency", "first_token")


def _degrees(rng, is_sparse):
    tensor, groups = rng.choice([1, 2, 4, 8]), rng.choice([1, 2, 4, 8, 16]) if is_sparse else 1
    tensor = rng.choice([1, min(tensor, 2)]) if groups > 1 else tensor
    return {"tensor": tensor, "attention_data": groups, "expert": rng.choice([1, tensor * groups]) if is_sparse else 1}


def _drawn(rng):
    model = rng.choice(DENSE + SPARSE)
    part = rng.choice(["h100-sxm", "h200-sxm", "b200", "mi300x"])
    work = {"kind": "serving", "model": model, "weights": "fp8", "kv": "fp8", "requests_per_s": 1e-3}
    work |= {"prompt": rng.choice([200, 1000, 4000, 16000]), "reply": rng.choice([100, 300, 800])}
    work |= {"acceptance": 0.7} if rng.random() < 0.15 else {}
    work |= {"prefix": work["prompt"] // 2} if rng.random() < 0.15 else {}
    parallel = {"pipeline": rng.choice([1, 1, 1, 2, 4]), "replicas": rng.choice([1, 1, 2, 4])}
    parallel |= _degrees(rng, model in SPARSE) | {"chunk": rng.choice([0, 0, 512, 2048])}
    design = {"accelerator": {"part": part}, "parallel": parallel}
    if rng.random() < 0.25:
        design["prefill"] = {"accelerator": part, "replicas": rng.choice([1, 2, 4]), **_degrees(rng, model in SPARSE)}
    return {"workload": work, "design": design}


def plan(seed):
    """A plan of any kind, at 10 to 75 % of its maximum rate, whose requests are short beside a replay's 300 s."""
    rng = random.Random(f"agreement {seed}")
    while True:
        document = _drawn(rng)
        try:
            most = hwfront.evaluate(document).metrics["max_rate"]
        except hwfront.InputError:  # its degrees do not divide the model
            continue
        document["workload"]["requests_per_s"] = min((most or 1) * rng.uniform(0.1, 0.75), 200)
        if (e := hwfront.evaluate(document)).feasible and (e.metrics["latency_s"] or 60) < 60:
            return document


def errors(document):
    """The formula's means over the replay's."""
    formula, replay = (hwfront.evaluate(hwfront.load(document, each)).assessment for each in ({}, STEADY))
    return [formula[name] / replay.fleet.replayed(f"mean_{name}")[0] - 1 for name in FIGURES]


if __name__ == "__main__":
    found = np.array([errors(plan(seed)) for seed in range(200, 300)])
    for name, each in zip(FIGURES, found.T, strict=True):
        spread = f"median {np.median(abs(each)):.1%}, from {each.min():+.0%} to {each.max():+.0%}"
        print(f"{name}: {np.sum(abs(each) <= 0.15)} of {len(each)} within 15 %, {spread}")
