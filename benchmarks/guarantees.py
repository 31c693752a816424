"""The figures of docs/model/worst-cases.md.

`python benchmarks/guarantees.py` sets each guarantee beside the slowest item that `simulate` finds.
`python benchmarks/guarantees.py FILE...` finds the cheapest processors for scenarios of the E3S suite, whose area is a
tenth of their price.
"""

import sys
import time

import numpy as np
from random_schedules import chains

import hwfront

SEEDS, ITEMS, SECONDS = range(200), 20_000, 30


def pessimism() -> None:
    ratios, unbounded = [], 0
    for document in map(chains, SEEDS):
        for run in hwfront.simulate(document, blocks=ITEMS).workloads:
            if (bound := run.formula.latency_s) is None or bound == np.inf:
                unbounded += 1
            else:
                ratios.append(bound / run.slowest_s)
    least, median, most = np.percentile(ratios, [0, 50, 90])
    print(f"{len(ratios)} workloads have a bound, and {unbounded} have none")
    print(f"bound over the slowest item: least {least:.6f}, median {median:.2f}, 90th percentile {most:.2f}")


def cheapest(path: str) -> None:
    stated = hwfront.load(path).to_dict()["components"]
    engines = [name for name, table in stated.items() if table.get("kind") == "engine"]
    changes = {"requirements.deadline": "guaranteed"} | {f"components.{e}.scheduler": "preemptive" for e in engines}
    start, found = time.monotonic(), hwfront.optimise(hwfront.load(path, changes), "area", time_limit=SECONDS)
    price = sum(10 * found.best.components[engine].area_mm2 for engine in engines) if found.best else np.inf
    print(f"{path}: ${price:.1f}, {found.status} with a gap of {found.gap}, in {time.monotonic() - start:.1f} s")


if __name__ == "__main__":
    for each in sys.argv[1:]:
        cheapest(each)
    if not sys.argv[1:]:
        pessimism()
