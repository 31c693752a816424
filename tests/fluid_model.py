"""A simulation of `random_schedules.chains` that reads the document itself, and shares no code with the product.

It starts many short runs with the workloads nearly in step, early and late arrivals, slow clocks, and tasks that end
early. Those are what bring out a worst case.
"""

import random
from dataclasses import dataclass

from random_schedules import BYTES_A_SECOND


@dataclass(eq=False)
class Job:
    workload: str
    item: dict
    task: str
    steps: list
    since: float
    is_started: bool = False


def one_run(document, rng, horizon):
    """Return the longest latency of each workload."""
    workloads, places, arrivals = document["workloads"], document["design"]["placement"], []
    is_full, spread = rng.random() < 0.5, rng.choice([1e-6, 0.05, 1])
    for name, w in workloads.items():
        period, jitter = w["period"] / document["scale"], w.get("release_jitter", 0)
        period *= rng.choice([1, 1, rng.uniform(1, 1.3)])
        phase = rng.random() * period * spread - jitter
        late = [1, *(rng.choice([0, 0, 1]) for _ in range(int(horizon / period)))]
        arrivals += [(phase + n * period + jitter * share, name) for n, share in enumerate(late)]
    arrivals.sort(reverse=True)
    jobs, now, longest = [], arrivals[-1][0], dict.fromkeys(workloads, 0.0)

    def release(name, item):
        tasks = workloads[name]["tasks"]
        for index, (task, table) in enumerate(tasks.items()):
            if task not in item["released"] and item["done"] >= set(table.get("after", list(tasks)[:index][-1:])):
                ((engine, time),) = table["on"].items()
                steps = [
                    ["ram", table.get("reads", 0) / BYTES_A_SECOND],
                    [(engine, places[name][task]["unit"]), float(time[:-2])],
                ]
                steps = [
                    [server, time * (1 if is_full else rng.choice([1, 1, 0.01]))] for server, time in steps if time
                ]
                jobs.append(Job(name, item, task, steps, now))
                item["released"].add(task)

    def rank(job):
        scheduler, w = document["components"][job.steps[0][0][0]]["scheduler"], workloads[job.workload]
        priority = 0 if scheduler == "fifo" else w["tasks"][job.task].get("priority", w["priority"])
        return not (job.is_started and scheduler != "preemptive"), -priority, job.since

    while arrivals or jobs:
        speeds = {}
        for server in dict.fromkeys(job.steps[0][0] for job in jobs):
            there = sorted((job for job in jobs if job.steps[0][0] == server), key=lambda job: job.since)
            first = (
                {job.workload: job for job in reversed(there)}.values() if server == "ram" else [min(there, key=rank)]
            )
            speeds |= dict.fromkeys(first, 1 / len(first))
        step = min(
            [*(job.steps[0][1] / speed for job, speed in speeds.items()), *(at - now for at, _ in arrivals[-1:])]
        )
        now += step
        for job, speed in speeds.items():
            job.steps[0][1], job.is_started = job.steps[0][1] - step * speed, True
            if job.steps[0][1] < 1e-15:
                job.steps, job.since, job.is_started = job.steps[1:], now, False
                if not job.steps:
                    jobs.remove(job)
                    job.item["done"].add(job.task)
                    longest[job.workload] = max(longest[job.workload], now - job.item["at"])
                    release(job.workload, job.item)
        while arrivals and arrivals[-1][0] <= now + 1e-15:
            release(arrivals.pop()[1], {"at": now, "released": set(), "done": set()})
    return longest


def longest_latencies(document, runs):
    rng, horizon = random.Random(0), 3 * max(w["period"] for w in document["workloads"].values()) / document["scale"]
    found = [one_run(document, rng, horizon) for _ in range(runs)]
    return {name: max(run[name] for run in found) for name in document["workloads"]}
