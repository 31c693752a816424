"""This module runs a line of first-in, first-out servers without an event loop. All times are in seconds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hwfront.core import control
from hwfront.core.arrays import Array

Times = Array | float
"""There is a time for each block, or one for all."""


@dataclass(frozen=True, eq=False)
class Passage:
    latency: Array
    """This is each block's time from its arrival to the end of the line."""
    waits: list[Array]
    """This holds, for each stage, each block's time in the queue."""


def waits(arrivals: Array, service: Times) -> Array:
    """Return the waits at one server, for blocks in the order of the first axis. Further axes hold other servers.

    With B_n the service of all blocks before n, block n starts at B_n + max over k ≤ n of (a_k − B_k): Lindley's
    recursion, unrolled. A block that finds the server idle waits exactly 0.
    """
    control.check()
    each = np.broadcast_to(service, arrivals.shape)
    slack: Array = np.cumsum(each, axis=0, dtype=np.float64)
    slack -= each
    np.subtract(arrivals, slack, out=slack)  # in place, since fresh memory costs more than the sums
    return np.subtract(np.maximum.accumulate(slack, axis=0), slack, out=slack)


def _waits_in_any_order(arrivals: Array, service: Times) -> Array:
    """It overwrites `arrivals`."""
    if (arrivals[1:] >= arrivals[:-1]).all():
        return waits(arrivals, service)
    order = np.argsort(arrivals, kind="stable")
    arrivals[order] = waits(arrivals[order], np.broadcast_to(service, arrivals.shape)[order])
    return arrivals


def pass_stage(arrivals: Array, latency: Array, service: Times, delay: Times) -> Array:
    """Add each block's time in one more stage to its `latency`, and return its time in that stage's queue."""
    wait = np.broadcast_to(0.0, len(arrivals))
    if np.any(service):
        wait = _waits_in_any_order(arrivals + latency, service)
        latency += wait  # kept apart from the clock, whose rounding would swamp a nanosecond's delay
        latency += service
    latency += delay
    return wait


def run(arrivals: Array, stages: Iterable[tuple[Times, Times]]) -> Passage:
    """Pass blocks that arrive at ascending times through each stage's (service time, fixed delay) in turn.

    A block queues for the service. The delay follows, and holds up no other block, so blocks may overtake in it.
    Each server takes them in the order in which they reach it.
    """
    latency = np.zeros(len(arrivals))
    return Passage(latency, [pass_stage(arrivals, latency, service, delay) for service, delay in stages])


def allowed_misses(count: int, percentile: float) -> int:
    """Return how many of `count` values may exceed a budget while `at_percentile` still meets it."""
    return count - 1 - math.ceil(percentile / 100 * (count - 1) - 1e-9)


def at_percentile(values: Array, percentile: float) -> float:
    """Return the higher of the two values that the percentile lies between, so that no usual definition gives more."""
    rank = len(values) - 1 - allowed_misses(len(values), percentile)
    return float(np.partition(values, rank)[rank])
