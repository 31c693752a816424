"""This module gives the time that a block loses to other workloads on the servers that it shares with them.

An engine runs one task at a time, in order of arrival, so a task waits for the others' backlog. A link or a memory
interleaves its workloads, so a transfer is slowed while another is under way. No term falls when a task is added,
which the search relies on.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Protocol

import numpy as np

from hwfront.core import queueing
from hwfront.core.arrays import Array, Indices, Mask


class Sharing(Protocol):
    """This holds each task's stages. Arrays are (stages, options), or (stages, 1) for a figure of the workload."""

    service: Array
    cv: Array
    is_compute: Mask
    on_channel: Mask
    workload: Indices
    arrival_cv: Array
    percentile: Array


def _of_others(s: Sharing, values: Array, most: Array | None = None) -> Array:
    """Return the sum of the other workloads' values on each stage's server. No workload counts for over `most`."""
    found, edges = np.zeros(values.shape), [0, *(np.flatnonzero(np.diff(s.workload)) + 1), len(s.workload)]
    for channel in np.flatnonzero(s.on_channel.any(axis=(0, 2))):
        on, total = s.on_channel[:, channel], np.zeros(values.shape)
        for first, end in pairwise(edges):  # a workload's stages are consecutive
            own = (values[:, first:end] * on[first:end]).sum(axis=1, keepdims=True)
            for others in (slice(first), slice(end, None)):
                total[:, others] += own if most is None else np.minimum(own, most[others])
        found += total * on
    return found


def _backlog(s: Sharing, load: Array, whole: Array, percentile: float) -> Array:
    """Return the work of one task that a newcomer finds at a percentile: a job under way, or a queue of them."""
    busy, found = load > 1e-30, np.zeros(load.shape)
    seen = (load / (1 - whole + load))[busy]  # its load, on what the others leave of the server
    arrival_cv, cv = (np.broadcast_to(each, load.shape)[busy] for each in (s.arrival_cv, s.cv))
    mean, excess = queueing.wait(seen, arrival_cv, np.maximum(cv, 1e-3), percentile)
    under_way = np.maximum(1 - (1 - percentile / 100) / seen, 0.0)
    found[busy] = np.maximum(np.where(excess > 0, mean + excess, 0.0), under_way)
    return found * s.service


def lost(s: Sharing, load: Array, whole: Array, constants: Mapping[str, float]) -> tuple[Array, Array]:
    """Return the mean seconds lost, and what the percentile adds. Every array is (modes, stages, options).

    `load` is each stage's own, ρⱼ, and `whole` is its server's, ρ. Sums are over the tasks of other workloads:

        engine:  mean = Σ ρⱼSⱼ/2 × (1 + sⱼ² + (cⱼ² + sⱼ²)·ρ/(1 − ρ)),   tail = k·(Σ bⱼᵖ)^(1/p)
        link:    mean = S × Σρⱼ / (1 − Σρⱼ),                            tail = k·(Σ min(mS, b)ᵖ)^(1/p)

    where b is a backlog at the percentile. For random arrivals the first mean is Pollaczek and Khinchine's.
    """
    if not load.any():
        return np.zeros(load.shape), np.zeros(load.shape)
    power, is_busy = constants["contention_norm"], load > 0
    whole = np.where(is_busy, whole, 0.0)
    ahead = load * s.service / 2 * (1 + s.cv**2 + (s.arrival_cv**2 + s.cv**2) * whole / (1 - whole))
    others = _of_others(s, load)
    mean = np.where(s.is_compute, _of_others(s, ahead), s.service * others / (1 - others))
    tail = np.zeros(load.shape)
    most = np.where(s.is_compute, np.inf, (constants["link_loss_factor"] * s.service) ** power)
    for percentile in np.unique(s.percentile).tolist():
        backlogs = _of_others(s, _backlog(s, load, whole, percentile) ** power, most)
        tail = np.where(s.percentile == percentile, backlogs ** (1 / power), tail)
    factor = np.where(s.is_compute, constants["engine_tail_factor"], constants["link_tail_factor"])
    return mean * is_busy, tail * factor * is_busy


def on_return(part: Array, wait: Array, constants: Mapping[str, float]) -> Array:
    """Return what a percentile gains where an item queues for one server in several tasks: k·p(1 − p)·wait each.

    `part` is p, the task's share of the item's service there, and `wait` is the percentile of the server's own queue.
    """
    return constants["return_wait_weight"] * part * (1 - part) * wait
