"""Each workload's percentile by the formula, against a simulation of all the workloads together.

`python benchmarks/sharing.py` prints the figures of docs/model/sharing.md. The constants in catalog/latency.toml
were chosen on the seeds of CALIBRATION alone, and that of priorities on the seeds from 1000 to 1069.
"""

import math
import random
from typing import Any

import numpy as np
from random_socs import soc

import hwfront
from hwfront.systems.graph.simulation.services import latencies

CALIBRATION, HELD_OUT = range(1000, 1050), range(100)
LEAST_ITEMS = 4000
"""Of the workload with the lowest rate."""


def system(seed: int) -> dict[str, Any]:
    """Two to four workloads on two or three engines, with a random placement and the fullest part at 30 to 80 %."""
    rng = random.Random(f"sharing {seed}")
    document = soc(seed, rng.randint(2, 4), rng.randint(1, 3), rng.randint(2, 3), modes=1, parts=1, choices=2)
    document["design"] |= {name: {"count": rng.randint(1, 3)} for name in document["components"] if name != "memory"}
    document["design"]["memory"] = {"count": 1}
    document["components"]["memory"]["options"]["channel"]["capacity"] = rng.choice([2e9, 4e9, 12e9])
    return document | {"scale": rng.uniform(0.3, 0.8) / hwfront.evaluate(document).metrics["utilisation"]}


def with_priorities(seed: int) -> dict[str, Any]:
    """The same system, with random priorities on engines that are each pre-emptive or not."""
    document, rng = system(seed), random.Random(f"priorities {seed}")
    for table in (table for table in document["components"].values() if table["kind"] == "engine"):
        table["scheduler"] = rng.choice(["preemptive", "non-preemptive"])
    for table in document["workloads"].values():
        table["priority"] = rng.randint(1, 4)
    return document


def simulated(document: dict[str, Any]) -> list[float]:
    scenario = hwfront.load(document)
    a = scenario.system.assess(scenario.design)
    items = math.ceil(LEAST_ITEMS * a.system.rates.sum() / a.system.rates.min())
    return [float(np.percentile(run, 99)) for run in latencies(a, 0, items, seed=1).values()]


def errors(document: dict[str, Any], measured: list[float]) -> list[float]:
    predicted = hwfront.evaluate(document).workloads.values()
    return [own.latency_s / value - 1 for own, value in zip(predicted, measured, strict=True)]


def summary(found: np.ndarray) -> str:
    return (
        f"{len(found)} workloads: median error {np.median(found):+.1%}, "
        f"within 25 % in {np.mean(abs(found) <= 0.25):.1%}, "
        f"more than 10 % low in {np.mean(found < -0.1):.1%}, from {found.min():+.0%} to {found.max():+.0%}"
    )


if __name__ == "__main__":
    sets = {"calibration": map(system, CALIBRATION), "held out": map(system, HELD_OUT)}
    for name, systems in (sets | {"held out, with priorities": map(with_priorities, HELD_OUT)}).items():
        print(f"{name}:", summary(np.concatenate([errors(each, simulated(each)) for each in systems])), flush=True)
