"""Ordinary requests that are hard to search: `python benchmarks/long_requests.py [NUMBER...]`. Times are CPU time."""

import random
import sys
import time

import ortools.sat.python.cp_model  # noqa: F401  (so that no timing includes importing the solver)

import hwfront

SECONDS = 60


def twelve_components():
    """Radar, with a line of twelve components of four options each between its host link and its fabric."""
    rng, components, before = random.Random(1), {}, "host_link"
    for index in range(12):
        options = {
            f"o{number}": {
                "capacity": rng.choice([12e9, 25e9, 50e9, 100e9]),
                "latency": rng.uniform(50e-9, 900e-9),
                "power": rng.uniform(0.1, 3),
                "area": rng.uniform(0.2, 5),
                "price": rng.uniform(5, 90),
            }
            for number in range(4)
        }
        components[f"c{index}"], before = {"between": [before, "interconnect"], "options": options}, f"c{index}"
    return {"extends": "radar", "components": components}


def front(scenario, objectives=None, changes=None, keep=None, resolution=0.005):
    return lambda: hwfront.frontier(
        hwfront.load(scenario, changes, keep=keep), objectives, resolution, time_limit=SECONDS
    )


UNBOUNDED = {"workload.model": "deepseek-v3", "limits.accelerators": None, "design": None}
REQUESTS = {
    "radar's front over four objectives, at 5 %": front(
        "radar", "power,area,cost,latency", {"limits.accelerators": 4}, resolution=0.05
    ),
    "the front with twelve components of one's own": front(twelve_components()),
    "the starter's front over power, cost and latency": front("starter", "power,cost,latency", keep=["layout"]),
    "the front of 70B serving in two pools": front("llama-70b-two-pools"),
    "training DeepSeek-V3, on any number of accelerators": lambda: hwfront.optimise(
        hwfront.load("llama-70b-training", UNBOUNDED), time_limit=SECONDS
    ),
    "edge-decode's front": front("edge-decode"),
    "edge-decode's sweep": lambda: hwfront.sweep("edge-decode"),
}

if __name__ == "__main__":
    for number, (name, call) in enumerate(REQUESTS.items(), 1):
        if str(number) in sys.argv[1:] or not sys.argv[1:]:
            start, result = time.process_time(), call()
            found = f"{len(result.points):,} points" if hasattr(result, "points") else ""
            print(f"| {name} | {time.process_time() - start:.1f} s | {result.status} | {found} | {result.proof} |")
