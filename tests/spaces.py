"""Small random search spaces, and their plain enumeration through `evaluate`."""

import itertools
import random

import numpy as np

import hwfront
from hwfront.core.evaluation import evaluate_design
from hwfront.core.metrics import METRICS

BASES = ["radar", "line-scan", "telescope-correlator", "decode-server", "embedding-lookups", "training-cluster"]
BASES += ["ssd-scan", "inline-crypto", "prefill-card", "smartnic", "driving-perception", "edge-decode"]
DRAM = ["LPDDR5X-8533", "LPDDR6-14400", "GDDR6-20000", "GDDR7-32000", "HBM2E-3600", "HBM3E-9600", "HBM4-8000"]


def _choices(rng, design):
    """For each field that might vary, a few values around the given design's."""
    layout, tops = design["layout"], design["compute"]["tops"]
    choices = {
        "compute.tops": [tops * factor for factor in rng.sample([0.3, 0.6, 1, 1.3, 2], 3)],
        "dram.part": [design["dram"]["part"], *rng.sample([p for p in DRAM if p != design["dram"]["part"]], 3)],
        "dram.count": sorted({design["dram"]["count"], 1, rng.randint(2, 8)}),
        "layout.nodes": sorted({layout["nodes"] * factor for factor in rng.sample([1, 2, 3, 4, 6], 3)}),
        "layout.per_node": sorted({layout["per_node"], rng.choice([2, 4])}),
        "package.dies": sorted({design["package"]["dies"], design["package"]["dies"] + rng.randint(1, 2)}),
        "interconnect.part": rng.sample(["mesh", "torus", "crossbar", "CHI"], 2),
        "cooling.part": ["air", "liquid"],
    }
    if "lanes" in design.get("host_link", {}):
        choices["host_link.part"] = rng.sample(["PCIe-4.0", "PCIe-5.0", "PCIe-6.0"], 2)
    if "host_dram" in design:
        choices["host_dram.part"] = ["DDR5-5600", "LPDDR6-12800"]
    if "scale_up" in design:
        choices["scale_up.part"] = ["NVLink-5", "Ethernet-scale-up"]
        choices["layout.domain"] = [8, 16]
    return choices


def designs(document):
    """Every design of a space whose [design] is complete, and whose [search] lists values and keeps the rest."""
    listed = {(s, f): v for s, fields in document["search"].items() if s != "keep" for f, v in fields.items()}
    for values in itertools.product(*listed.values()):
        design = {slot: dict(fields) for slot, fields in document["design"].items()}
        for (slot, name), value in zip(listed, values, strict=True):
            design[slot][name] = value
        yield design


def feasible(document):
    scenario = hwfront.load(document)
    return [e for design in designs(document) if (e := evaluate_design(scenario, design)).feasible]


def random_space(seed):
    """(a scenario of a few hundred designs, the feasible ones). Budgets and limits are set so that they bind."""
    rng = random.Random(seed)
    base = BASES[seed % len(BASES)]
    design = hwfront.evaluate(base).design
    choices, search, size = _choices(rng, design), {}, 1
    always = ["compute.tops", "dram.part", "dram.count", "layout.nodes"]
    own = {"switch.part": ["gen4-48-lane", "gen5-48-lane", "gen5-96-lane"], "crypto.count": [1, 4]}
    choices |= own if base == "inline-crypto" else {}
    first = [*always, *(key for key in own if key in choices)]
    for key in [*first, *rng.sample(sorted(set(choices) - set(first)), 4)]:
        if size * len(choices[key]) <= 450:
            slot, name = key.split(".")
            search.setdefault(slot, {})[name] = choices[key]
            size *= len(choices[key])
    needs = {"latency": None, "deadline": rng.choice(["soft", "hard"]), "arrival_cv": rng.choice([0, 0.3, 1, 2])}
    document = {"extends": base, "requirements": needs, "design": design, "search": {"keep": list(design), **search}}
    document["limits"] = {"practical": False}
    if seed % 3 == 0:
        document["rules"] = {
            "hot": {"when": {"dram": {"family": "HBM"}}, "require": {"cooling": {"part": "liquid"}}},
            "wide": {"when": {"layout": {"nodes": {"min": 3}}}, "exclude": {"dram": {"type": "LPDDR*"}}},
        }
    found = feasible(document)

    def quantile(name, share):
        return float(np.quantile([e.metrics[METRICS[name].key] for e in found], share))

    if found:
        needs["latency"] = quantile("latency", rng.choice([0.15, 0.4, 1])) * 1.0001
        name = rng.choice(
            ["full_load", "capital", "die_area", "accelerator_power", "rack_power", "utilisation", "racks"]
        )
        document["limits"][name] = quantile(name, 0.7) * (1 if name == "racks" else 1.0001)
        if seed % 4 == 1:
            floor = rng.choice(["max_rate", "area", "power"])
            document["limits"][floor] = {"min": quantile(floor, 0.3) * 0.9999}
    scenario = hwfront.load(document)
    in_time = [e.design for e in found if e.metrics["latency_s"] <= needs["latency"]]
    return document, [e for design in in_time if (e := evaluate_design(scenario, design)).feasible]


def vectors(evaluations, names):
    """One row a design, turned so that less is better."""
    values = [
        [e.metrics[METRICS[n].key] ** (-1 if METRICS[n].more_is_better else 1) for n in names] for e in evaluations
    ]
    return np.array(values, dtype=float).reshape(-1, len(names))


def pareto(points):
    """By the definition, with no library."""
    kept = []
    for p in points:
        no_worse = (points <= p * (1 + 1e-9)).all(axis=1)
        beaten = (no_worse & (points < p * (1 - 1e-9)).any(axis=1)).any()
        if not beaten and not any(np.allclose(p, q, rtol=1e-9, atol=0) for q in kept):
            kept.append(p)
    return kept


def same_points(a, b):
    return len(a) == len(b) and all(any(np.allclose(p, q, rtol=1e-8, atol=0) for q in b) for p in a)
