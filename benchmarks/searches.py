"""Time and memory of the searches over the shipped streaming scenarios, after imports.

python benchmarks/searches.py [fronts] [sweeps] [conflicts] [solver]
"""

import resource
import statistics
import sys
import time

import hwfront
from hwfront.search.stream import cpsat, engine  # noqa: F401  (so that no timing includes importing the solver)

STREAMS = [e.name for e in hwfront.examples().examples if hwfront.load(e.name).workload.kind == "stream"]
POSSIBLE = [name for name in STREAMS if hwfront.size(name).fewest_accelerators]


def timed(call, repeats=1):
    def once():
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(repeats))


def report(title, seconds):
    median, worst = statistics.median(seconds.values()), max(seconds, key=seconds.get)
    print(
        f"| {title} | {len(seconds)} | {median:.3g} s | {seconds[worst]:.3g} s ({worst}) |",
        flush=True,
    )


def fronts():
    report("`evaluate`", {s.name: timed(lambda s=s: hwfront.evaluate(s), 21) for s in map(hwfront.load, STREAMS)})
    report("`optimise`, with its binding limits", {n: timed(lambda n=n: hwfront.optimise(n), 3) for n in POSSIBLE})
    report("`frontier`", {n: timed(lambda n=n: hwfront.frontier(n), 3) for n in STREAMS})


def sweeps():
    report("`sweep`", {n: timed(lambda n=n: hwfront.sweep(n)) for n in STREAMS})


def conflicts():
    """Each scenario with a power limit of 0.8 times its least, and those that are impossible as they stand."""
    requests = {n: hwfront.load(n) for n in STREAMS}
    for name in POSSIBLE:
        requests[name] = hwfront.load(name, {"limits.power": 0.8 * hwfront.optimise(name).best.metrics["power_w"]})
    report("a conflict with its ways out", {n: timed(lambda s=s: hwfront.optimise(s)) for n, s in requests.items()})


def solver():
    """What folding small cores directly saves."""
    usual, engine.EFFORTS = engine.EFFORTS, (1,)
    report(
        "`frontier`, every core on CP-SAT", {n: timed(lambda n=n: hwfront.frontier(n, time_limit=60)) for n in STREAMS}
    )
    engine.EFFORTS = usual


if __name__ == "__main__":
    print("| Case | Scenarios | Median | Worst |\n|---|---|---|---|")
    for part in (fronts, sweeps, conflicts, solver):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB")
