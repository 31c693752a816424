"""These tests say what a parallel plan must divide. They work on arrays too, so a search uses the same ones."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from hwfront.inputs.errors import Mistake, listing
from hwfront.inputs.llm_keys import Serving, Training

Plan = Mapping[str, Any]
Fault = tuple[tuple[str, ...], Any, str]
"""A fault has the fields concerned, whether the plan is wrong in this way, and the rule in words."""


def _shared(w: Serving | Training, p: Plan) -> list[Fault]:
    s = w.model
    return [
        (("tensor",), s.heads % p["tensor"] != 0, f"tensor must divide the model's {s.heads} heads"),
        (("pipeline",), p["pipeline"] > s.layers, f"pipeline must be at most the model's {s.layers} layers"),
        (
            ("expert",),
            p["expert"] > max(s.experts, 1),
            f"expert must be at most {max(s.experts, 1)}, as the model has {s.experts} experts",
        ),
    ]


def faults(w: Serving | Training, p: Plan, undivided: str = "") -> list[Fault]:
    """Return a plan's faults. `undivided` is a key of the workload that need only be large enough, not a multiple."""
    if isinstance(w, Serving):
        spans = p["tensor"] * p["attention_data"] % p["expert"] != 0
        return [*_shared(w, p), (("expert",), spans, "expert must divide tensor × attention_data")]
    s, batch, chunks = w.model, w.global_batch, p["pipeline"] * p["interleave"]
    each_step = p["data"] * p["micro_batch"]
    return [
        *_shared(w, p),
        (
            ("data", "micro_batch"),
            batch < each_step if undivided == "workload.global_batch" else batch % each_step != 0,
            f"data × micro_batch must divide the global batch of {batch}",
        ),
        (
            ("context",),
            w.sequence < p["context"] if undivided == "workload.sequence" else w.sequence % p["context"] != 0,
            f"context must divide the sequence of {w.sequence}",
        ),
        (
            ("expert",),
            (p["data"] % p["expert"] != 0) | (max(s.experts, 1) % p["expert"] != 0),
            "expert must divide both data and the experts",
        ),
        (
            ("interleave",),
            (p["interleave"] > 1) & ((p["pipeline"] == 1) | (chunks > s.layers)),
            f"interleaving needs a pipeline, and pipeline × interleave within {s.layers} layers",
        ),
    ]


def divisors(whole: int, most: float) -> list[int]:
    found = {d for n in range(1, math.isqrt(whole) + 1) if whole % n == 0 for d in (n, whole // n)}
    return sorted(d for d in found if d <= most)


def _wholes(w: Serving | Training) -> dict[str, int]:
    """Return, for each field of a plan, the number that it divides or at least cannot pass."""
    s = w.model
    wholes = {"tensor": s.heads, "pipeline": s.layers, "interleave": s.layers, "expert": max(s.experts, 1)}
    own = (
        {"data": w.global_batch, "micro_batch": w.global_batch, "context": w.sequence}
        if isinstance(w, Training)
        else {}
    )
    return wholes | own


def every_value(w: Serving | Training, name: str) -> Sequence[int] | None:
    """Return the values that a field can take in some valid plan, or None if nothing bounds it."""
    if (whole := _wholes(w).get(name)) is None:
        return range(4) if name == "zero" else None
    return (
        range(1, whole + 1)
        if name in ("pipeline", "interleave", "expert")
        else divisors(whole, whole if name == "data" else 4096)
    )


def _around(value: int, whole: int) -> list[int]:
    """Return the divisors of `whole` that are nearest to `value` by ratio."""
    return sorted({*divisors(whole, whole), value}, key=lambda v: (abs(math.log(v / value)), v))[:12]


def _nearest(w: Serving | Training, plan: Plan, names: list[str]) -> list[str]:
    """Return up to three valid plans that change only these fields, or `expert` with them, as little as can be."""
    wholes = _wholes(w)
    names = list(dict.fromkeys([*names, "expert"]))
    options = [[*_around(plan[name], wholes[name])[: 11 if len(names) < 5 else 4], 1] for name in names]
    changes = (
        {n: v for n, v in zip(names, values, strict=True) if v != plan[n]} for values in itertools.product(*options)
    )
    valid = [change for change in changes if not any(wrong for _, wrong, _ in faults(w, {**plan, **change}))]
    valid.sort(key=lambda change: (len(change), sum(abs(math.log(v / plan[n])) for n, v in change.items())))
    return list(dict.fromkeys("{ " + ", ".join(f"{n} = {v}" for n, v in change.items()) + " }" for change in valid))[:3]


def problems(w: Serving | Training, plan: Plan, key: str) -> list[Mistake]:
    wrong = [(names, rule) for names, is_wrong, rule in faults(w, plan) if is_wrong]
    if not wrong:
        return []
    nearest = listing(_nearest(w, plan, [name for names, _ in wrong for name in names]), "or")
    return [
        Mistake(f"{key}.{names[0]}", f"{rule}; the nearest plans that divide have {nearest}", plan[names[0]])
        for names, rule in wrong
    ]
