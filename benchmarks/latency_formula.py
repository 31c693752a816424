"""The latency formula against long simulations, on the shipped cases and on cases that played no part in its making.

python benchmarks/latency_formula.py [SEED]
"""

import random
import sys

import hwfront
from hwfront.studies.optimise import default_best
from hwfront.validation import agreement

CASES, BLOCKS = 200, 1_000_000
STREAMS = [e.name for e in hwfront.examples().examples if hwfront.load(e.name).workload.kind == "stream"]


def shipped():
    for name in STREAMS:
        for arrival_cv in agreement.ARRIVAL_CVS:
            scenario = hwfront.load(name, {"requirements.arrival_cv": arrival_cv})
            designs = {"given": scenario.has_design and scenario.design, "optimised": default_best(scenario)}
            yield from (agreement.compare(scenario, d, label, [BLOCKS]) for label, d in designs.items() if d)


def held_out(seed):
    """Shipped workloads with another rate and block, under random requirements, each optimised anew."""
    draw, left = random.Random(seed), CASES
    while left:
        base = hwfront.load(draw.choice(STREAMS))
        requirements = {
            "arrival_cv": draw.choice([0, 0.1, 0.5, 0.7, 1, 1.5, 2, 3]),
            "jitter": draw.choice(["low", "typical", "high"]),
            "correlation": draw.choice([0, 0.3, 0.6, 0.9]),
            "percentile": draw.choice([90, 95, 99, 99.9]),
            "ceiling": draw.uniform(0.3, 0.9),
            "deadline": "hard",
            "latency": None,
        }
        overrides = {f"requirements.{key}": value for key, value in requirements.items()}
        for key in ("rate", "block"):
            overrides[f"workload.{key}"] = round(getattr(base.workload, key) * 4 ** draw.uniform(-1, 1))
        scenario = hwfront.load(base, overrides)
        if design := default_best(scenario):
            left -= 1
            yield agreement.compare(scenario, design, "optimised", [BLOCKS])


if __name__ == "__main__":
    for title, cases in (("Held out", held_out(int(sys.argv[1]) if sys.argv[1:] else 2)), ("Shipped", shipped())):
        found = agreement.summary([case for case in cases if case])
        print(title)
        for target in found.targets:
            print(f"  {target.claim}: {target.holding} of {target.cases}")
        for name, (low, high) in found.errors.items():
            print(f"  {name}: {low:+.1%} to {high:+.1%}")
        for case in found.cases:
            if case.error < -agreement.LOW or (case.hard_s and case.hard_s < case.latency_interval_s[0]):
                print(f"  low: {case}", flush=True)
