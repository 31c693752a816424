"""Seeded real-time systems: chains and branches of timed tasks, on cores that share a memory."""

import random
from typing import Any

import hwfront

SCHEDULERS = ("preemptive", "non-preemptive", "fifo")
PERIODS_MS = (2, 4, 5, 8, 10, 15, 20, 33, 50)
BYTES_A_SECOND = 1e9


def chains(seed: int, most_workloads: int = 4, most_tasks: int = 4, most_load: float = 0.85) -> dict[str, Any]:
    """One to three engines of one or two cores, the fullest part at 30 % or more, and every deadline guaranteed."""
    rng = random.Random(f"chains {seed}")
    option = {"tops": 0.001, "pj_per_op": 10, "area": 1}
    components: dict[str, Any] = {
        f"cpu{index}": {"kind": "engine", "links": ["ram"], "units": "separate", "scheduler": rng.choice(SCHEDULERS)}
        | {"options": {"core": option}}
        for index in range(rng.randint(1, 3))
    }
    design: dict[str, Any] = {name: {"count": rng.randint(1, 2)} for name in components}
    engines, workloads, placement, has_data = list(components), {}, {}, rng.random() < 0.5
    for name in (f"w{index}" for index in range(rng.randint(2, most_workloads))):
        period, tasks = rng.choice(PERIODS_MS) * 1e-3, {}
        workloads[name] = {"period": period, "priority": rng.randint(1, 5), "tasks": tasks}
        workloads[name] |= {"release_jitter": period * rng.uniform(0, 0.6)} if rng.random() < 0.3 else {}
        placement[name] = {}
        for task in (f"t{index}" for index in range(rng.randint(1, most_tasks))):
            engine, seconds = rng.choice(engines), period * rng.uniform(0.02, 0.3)
            table: dict[str, Any] = {"on": {engine: f"{seconds!r} s"}}
            if rng.random() < 0.3:
                table["after"] = rng.sample(list(tasks), rng.randint(0, min(len(tasks), 2)))
            if rng.random() < 0.15:
                table["priority"] = rng.randint(1, 5)
            if has_data and rng.random() < 0.6:
                table |= {"reads": seconds * rng.uniform(0.05, 0.8) * BYTES_A_SECOND, "memory": "ram"}
            tasks[task], placement[name][task] = table, {"unit": rng.randrange(design[engine]["count"])}
    components["ram"] = {"kind": "memory", "options": {"sram": {"capacity": BYTES_A_SECOND}}}
    document = {"components": components, "workloads": workloads, "design": design | {"placement": placement}}
    document["requirements"] = {"deadline": "guaranteed", "ceiling": 1}
    scenario = hwfront.load(document)
    return document | {"scale": rng.uniform(0.3, most_load) / scenario.system.given_assessment["utilisation"]}
