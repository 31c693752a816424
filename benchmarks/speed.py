"""Timings, the hard set and the scaling checks. Each function yields rows: (what, measured)."""

import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial

import hwfront
from hwfront.core.control import Control
from hwfront.inputs import catalog, units

DEPENDENCIES = "click, moocore, networkx, numpy, pydantic, rich.console, rich.table, ortools.sat.python.cp_model"
"""Those that a search may need. scipy and the report's libraries are left out."""
VARIED = ("pj_per_bit", "usd_per_gb", "phy_mm2", "usd_per_lane", "area_factor", "usd", "watts")


def cpu_seconds(call, repeats=1):
    """The median."""

    def once():
        start = time.process_time()
        call()
        return time.process_time() - start

    return statistics.median(once() for _ in range(repeats))


def call_seconds(function, scenario, repeats):
    """Each call gets a newly loaded scenario, so that it reuses nothing that an earlier one built."""
    fresh = [hwfront.load(scenario, {"name": scenario.name}) for _ in range(repeats)]
    return cpu_seconds(lambda: function(fresh.pop()), repeats)


def shown(seconds):
    return units.show(seconds, "seconds")


def _rows(what, seconds):
    worst = max(seconds, key=seconds.get)
    yield f"{what}, median", shown(statistics.median(seconds.values()))
    yield f"{what}, worst", f"{shown(seconds[worst])} ({worst})"


def calls(scenarios):
    def each(function, repeats):
        return {s.name: call_seconds(function, s, repeats) for s in scenarios}

    yield from _rows("`evaluate`", each(hwfront.evaluate, 51))
    yield from _rows("`optimise`, with its binding limits", each(hwfront.optimise, 3))
    yield from _rows("`frontier`", each(hwfront.frontier, 5))
    yield from _rows("`sweep`", each(hwfront.sweep, 1))


def processes(_scenarios):
    def child(*arguments):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL, env=environment)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    commands = [("-m", "hwfront", "--help"), ("-m", "hwfront", "frontier", "radar"), ("-c", f"import {DEPENDENCIES}")]
    with tempfile.TemporaryDirectory() as folder:  # the first round compiles the source, as installing it would
        environment = os.environ | {"PYTHONPYCACHEPREFIX": folder, "PYTHONDONTWRITEBYTECODE": ""}
        rounds = [[child(*command) for command in commands] for _ in range(8)][1:]
    helps, front, imports = map(statistics.median, zip(*rounds, strict=True))
    yield "`hwfront --help`, as a process", shown(helps)
    measured = f"{shown(front)}: {front / imports:.2f} × importing the dependencies"
    yield "`hwfront frontier radar`, as a process", measured


def hardened(scenario):
    """With a latency budget of 1.2 times the least in its search space; None if nothing fits at any latency."""
    least = (
        hwfront.load(scenario, {"requirements.latency": None}).system.space().find_best(["latency"], Control()).vector
    )
    return None if least is None else hwfront.load(scenario, {"requirements.latency": 1.2 * float(least[0])})


def hard(scenarios):
    seconds, unproven = {}, []
    for scenario in filter(None, map(hardened, scenarios)):
        start = time.process_time()
        if hwfront.frontier(scenario, time_limit=120).status != "complete":
            unproven.append(scenario.name)
        seconds[scenario.name] = time.process_time() - start
    if seconds:
        yield from _rows("a hard front", seconds)
    late = [name for name in seconds if seconds[name] > 5 or name in unproven]
    yield "hard fronts proven within 5 s", f"{len(seconds) - len(late)} of {len(seconds)}"


def tenfold_catalogue():
    """Nine more of every part, with energy, area and price moved by up to 10 %, so that few are dominated."""
    rng, document = random.Random(1), {}
    for kind in ("dram", "host_link", "interconnect", "scale_up", "scale_out", "ingress"):
        for name, part in catalog.shipped().parts[kind].items():
            for copy in "abcdefghi":
                figures = {k: v * rng.uniform(0.9, 1.1) for k, v in vars(part).items() if k in VARIED}
                document.setdefault(kind, {})[f"{name}-{copy}"] = {"like": name, **figures}
    return document


def _peak_bytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _growth(what, pairs):
    """`pairs` has the usual call and the larger one, by scenario."""
    for resource_name, measure in (("time", cpu_seconds), ("memory", _peak_bytes)):
        ratios = {name: measure(large) / measure(usual) for name, (usual, large) in pairs.items()}
        worst = max(ratios, key=ratios.get)
        measured = f"median {statistics.median(ratios.values()):.1f} ×, worst {ratios[worst]:.1f} × ({worst})"
        yield f"{what}: {resource_name}", measured


def scaling(scenarios):
    def fronts(larger):
        return {s.name: (partial(hwfront.frontier, s), partial(hwfront.frontier, larger(s))) for s in scenarios}

    yield from _growth("a front, 10 × the catalogue", fronts(partial(hwfront.load, catalog=tenfold_catalogue())))
    yield from _growth(
        "a front, 100 × the rate", fronts(lambda s: hwfront.load(s, {"workload.rate": 100 * s.workload.rate}))
    )
    sweeps = {s.name: (partial(hwfront.sweep, s), partial(hwfront.sweep, s, points=250)) for s in scenarios[::12]}
    yield from _growth("a sweep, 10 × the points", sweeps)
