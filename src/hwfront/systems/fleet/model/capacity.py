"""This module finds the most load at which a serving design still passes, and what binds there."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hwfront.core.arrays import Array, number
from hwfront.core.constraints import OF_AN_ENTRY, Constraint
from hwfront.systems.fleet.model.serving import ServingFleet

LOADS_AT_ONCE = 256
REACH = 2.0**12
"""Loads from so many times less than the scenario's to so many times more are tried."""


@dataclass(frozen=True)
class Capacity:
    load: float
    """This is in users or requests a second, as the scenario's is. It is 0 if no load passes."""
    key: str
    """This is the scenario's key for the load."""
    binds: str
    """This is the key of the limit that is broken first beyond it."""
    reason: str
    """This is that limit, in words."""


def _limits(fleet: ServingFleet) -> list[Constraint]:
    """Return the constraints that more load can break. A limit on a metric that falls with the load is left out."""
    return [
        c
        for c in fleet.scenario.system.constraints
        if c.slot in (None, *fleet.loads)
        and c.sense == "at most"
        and not (c.rule or c.search_only or c.metric in (*OF_AN_ENTRY, "unit_cost", "unit_energy"))
    ]


@lru_cache(maxsize=1)  # the capacity and the bottleneck both ask
def _first_broken(fleet: ServingFleet) -> tuple[float, Constraint] | None:
    """Return the most load that passes, and the limit beyond. Each round tries many loads between those two."""
    w, limits = fleet.scenario.workload, _limits(fleet)
    passes, low, high = 0.0, w.load / REACH, w.load * REACH
    for _ in range(3):
        loads: Array = np.geomspace(low, high, LOADS_AT_ONCE)
        loads = np.unique(np.maximum(loads.round(), 1)) if w.users else loads
        trial = type(fleet)(fleet.candidates, fleet.boxes.take(np.zeros(len(loads), dtype=np.intp)))
        trial.load = loads
        broken = np.array([np.broadcast_to(limit.is_broken(*trial.measure(limit)), len(loads)) for limit in limits])
        if not broken.any():
            return None
        first = int(broken.any(axis=0).argmax())
        limit, passes = limits[int(broken[:, first].argmax())], float(loads[first - 1]) if first else passes
        low, high = passes, float(loads[first])
        if not first or (w.users and high - low == 1):
            break
    return passes, limit


def capacity(fleet: ServingFleet) -> Capacity | None:
    if not (found := _first_broken(fleet)):
        return None
    (passes, limit), w = found, fleet.scenario.workload
    full = {"accelerator": "memory for the batch", "prefill": "the prefill pool", "scale_out": "the network"}
    return Capacity(
        passes, w.load_key, limit.key, full[limit.slot] if limit.metric == "load" and limit.slot else limit.label
    )


def bottleneck(fleet: ServingFleet) -> str:
    """Return the slot that binds first as the load grows or, under a log, that is nearest to a limit.

    A budget counts against the pool that does that work.
    """
    if not fleet.prefill:
        return "accelerator"
    needs, slots = fleet.scenario.requirements, {"time_per_token": "accelerator", "first_token": "prefill"}
    if (
        not fleet.scenario.log
        and (found := _first_broken(fleet))
        and (slot := found[1].slot or slots.get(found[1].metric))
    ):
        return slot
    used = {slot: number(load) / needs.ceiling for slot, load in fleet.loads.items()}
    for name, slot in slots.items():
        if budget := getattr(needs, name):
            used[slot] = max(used[slot], number(fleet.figure(name)) / budget)
    return max(used, key=used.__getitem__)
