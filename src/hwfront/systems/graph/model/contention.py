"""This module gives the time that a block loses to other workloads on the servers that it shares with them.

An engine runs one task at a time, in order of arrival, so a task waits for the others' backlog. A link or a memory
interleaves its workloads, so a transfer is slowed while another is under way. No term falls when a task is added,
which the search relies on.
"""

from collections.abc import Mapping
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


def _by_workload(s: Sharing, values: Array) -> Array:
    """Return each other workload's sum over each stage's server, as (modes, stages, workloads, options)."""
    is_of = s.workload[:, None] == np.unique(s.workload)
    channels = np.flatnonzero(s.on_channel.any(axis=(0, 2)))
    found = np.zeros((len(values), *is_of.shape, values.shape[2]))
    for channel in channels:
        on = s.on_channel[:, channel]
        sums = np.stack([(values[:, own] * on[own]).sum(axis=1) for own in is_of.T], axis=1)
        found += sums[:, None] * on[:, None]
    return np.asarray(found * ~is_of[..., None])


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
    others = _by_workload(s, load).sum(axis=2)
    mean = np.where(s.is_compute, _by_workload(s, ahead).sum(axis=2), s.service * others / (1 - others))
    tail = np.zeros(load.shape)
    for percentile in np.unique(s.percentile).tolist():
        backlogs = _by_workload(s, _backlog(s, load, whole, percentile) ** power)
        most = np.where(s.is_compute, np.inf, (constants["link_loss_factor"] * s.service) ** power)[:, None]
        tail = np.where(s.percentile == percentile, np.minimum(backlogs, most).sum(axis=2) ** (1 / power), tail)
    factor = np.where(s.is_compute, constants["engine_tail_factor"], constants["link_tail_factor"])
    return mean * is_busy, tail * factor * is_busy


def on_return(part: Array, wait: Array, constants: Mapping[str, float]) -> Array:
    """Return what a percentile gains where an item queues for one server in several tasks: k·p(1 − p)·wait each.

    `part` is p, the task's share of the item's service there, and `wait` is the percentile of the server's own queue.
    """
    return constants["return_wait_weight"] * part * (1 - part) * wait
