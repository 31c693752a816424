"""This module gives the time that a block loses to other workloads on the servers that it shares with them.

An engine runs one task at a time, so a task waits for the backlog of those that go first. A link or a memory
interleaves its workloads, so a transfer is slowed while another is under way. No term falls when a task is added,
which the search relies on.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from hwfront.core import queueing
from hwfront.core.arrays import Array, Indices, Mask
from hwfront.systems.graph.model.stages import Stages
from hwfront.systems.graph.model.usage import Usage
from hwfront.systems.work.flows import Scheduler


class Ranking:
    """This says which stages go before which, at the options of engines that go by priority."""

    def __init__(self, s: Stages, usage: Usage, priorities: Indices) -> None:
        scheduler = usage.matrix.scheduler[usage.span]
        self.options: Indices = np.flatnonzero(scheduler > Scheduler.FIFO)
        self.is_preemptive: Mask = scheduler[self.options] == Scheduler.PREEMPTIVE
        channel = np.where(s.is_compute, s.channel, -1)[:, self.options]
        meets = (channel[:, None] == channel) & (channel >= 0) & (s.workload[:, None] != s.workload)[..., None]
        priority = np.repeat(priorities[s.tasks], 2)
        lead = (priority - priority[:, None])[..., None]
        self.higher, self.level, self.lower = meets & (lead > 0), meets & (lead >= 0), meets & (lead < 0)
        """Each marks a stage's rivals of other workloads, with the shape (stages, rivals, options)."""

    def total(self, rivals: Mask, values: Array) -> Array:
        """Add up the values of some rivals of each stage. Both arrays have the shape (modes, stages, options)."""
        return np.asarray(np.einsum("sro,mro->mso", rivals, values))

    def passed(self, load: Array) -> Array:
        """Return the load that each stage goes before."""
        found = np.zeros(load.shape)
        found[..., self.options] = self.total(self.lower, load[..., self.options])
        return found


def _of_others(s: Stages, values: Array, most: Array | None = None) -> Array:
    """Return the sum of the other workloads' values on each stage's server. No workload counts for over `most`."""
    found, edges = np.zeros(values.shape), [0, *(np.flatnonzero(np.diff(s.workload)) + 1), len(s.workload)]
    for channel in np.flatnonzero(s.on_channel.any(axis=(0, 2))):
        on, total = s.on_channel[:, channel], np.zeros(values.shape)
        for first, end in pairwise(edges):  # a workload's stages are consecutive
            own = (values[:, first:end] * on[first:end]).sum(axis=1, keepdims=True)
            for others in (slice(first), slice(end, None)):
                total[:, others] += own if most is None else np.minimum(own, most[..., others, :])
        found += total * on
    return found


def _backlog(s: Stages, load: Array, whole: Array, percentile: float) -> Array:
    """Return the jobs of one task that a newcomer finds at a percentile: one under way, or a queue of them."""
    busy, found = load > 1e-30, np.zeros(load.shape)
    seen = (load / (1 - whole + load))[busy]  # its load, on what the others leave of the server
    arrival_cv, cv = (np.broadcast_to(each, load.shape)[busy] for each in (s.arrival_cv, s.cv))
    mean, excess = queueing.wait(seen, arrival_cv, np.maximum(cv, 1e-3), percentile)
    under_way = np.maximum(1 - (1 - percentile / 100) / seen, 0.0)
    found[busy] = np.maximum(np.where(excess > 0, mean + excess, 0.0), under_way)
    return found


def _by_priority(
    s: Stages, service: Array, load: Array, level: Array, r: Ranking, constants: Mapping[str, float]
) -> tuple[Array, Array]:
    """Return the mean seconds lost and the norm of the backlogs, at the options that go by priority.

    Only rivals of a stage's priority or higher have a backlog before it. Without pre-emption a lower job under way
    blocks it, and with pre-emption higher jobs break into its service. Higher work, of load σ, stretches each wait:

        mean = (Σ ρⱼSⱼ/2 × (1 + sⱼ² + (cⱼ² + sⱼ²)·ρ/(1 − ρ)) + B) / (1 − σ)

    where B = S·σ with pre-emption, and otherwise Σ ρⱼSⱼ/2 × (1 + sⱼ²) over the lower rivals. The norm is divided
    by (1 − Σ ρⱼ·min(cⱼ, 1))ᵃ over the higher rivals, since work that comes at random makes long busy periods.
    """
    power = constants["contention_norm"]
    backlogs = {p: _backlog(s, load, level, p)[..., r.options] for p in np.unique(s.percentile).tolist()}
    service, load, level, cv = (each[..., r.options] for each in np.broadcast_arrays(service, load, level, s.cv))
    under_way, queued = load * service / 2 * (1 + cv**2), load * service / 2 * (s.arrival_cv**2 + cv**2)
    higher, tail = r.total(r.higher, load), np.zeros(load.shape)
    mean = r.total(r.level, under_way) + r.total(r.level, queued) * level / (1 - level)
    mean += np.where(r.is_preemptive, service * higher, r.total(r.lower, under_way))
    for percentile, jobs in backlogs.items():
        rare, rate = 1 - percentile / 100, load / np.maximum(service, 1e-300)
        blocks = (1 - rare / np.maximum(load, rare)) * ~r.is_preemptive
        breaks_in = (service[:, :, None] * rate[:, None] / rare - 1).clip(0, 1) * (r.higher & r.is_preemptive)
        met = np.maximum(jobs[:, None] * r.level + blocks[:, None] * r.lower, breaks_in) * service[:, None]
        tail = np.where(s.percentile == percentile, (met**power).sum(axis=2) ** (1 / power), tail)
    scattered = r.total(r.higher, load * np.minimum(s.arrival_cv, 1))
    return mean / (1 - higher), tail / (1 - scattered) ** constants["priority_stretch"]


def lost(
    s: Stages, service: Array, load: Array, whole: Array, ranking: Ranking | None, constants: Mapping[str, float]
) -> tuple[Array, Array]:
    """Return the mean seconds lost, and what the percentile adds. Every array is (modes, stages, options).

    `load` is each stage's own, ρⱼ, and `whole` is its server's, ρ, without lower priorities. Sums are over the tasks of
    other workloads:

        engine:  mean = Σ ρⱼSⱼ/2 × (1 + sⱼ² + (cⱼ² + sⱼ²)·ρ/(1 − ρ)),   tail = k·(Σ bⱼᵖ)^(1/p)
        link:    mean = S × Σρⱼ / (1 − Σρⱼ),                            tail = k·(Σ min(mS, b)ᵖ)^(1/p)

    where b is a backlog at the percentile. For random arrivals the first mean is Pollaczek and Khinchine's.
    """
    if not load.any():
        return np.zeros(load.shape), np.zeros(load.shape)
    power, is_busy = constants["contention_norm"], load > 0
    whole = np.where(is_busy, whole, 0.0)
    ahead = load * service / 2 * (1 + s.cv**2 + (s.arrival_cv**2 + s.cv**2) * whole / (1 - whole))
    others = _of_others(s, load)
    mean = np.where(s.is_compute, _of_others(s, ahead), service * others / (1 - others))
    tail = np.zeros(load.shape)
    most = np.where(s.is_compute, np.inf, (constants["link_loss_factor"] * service) ** power)
    for percentile in np.unique(s.percentile).tolist():
        backlogs = _of_others(s, (_backlog(s, load, whole, percentile) * service) ** power, most)
        tail = np.where(s.percentile == percentile, backlogs ** (1 / power), tail)
    if ranking and len(at := ranking.options):
        for own, ranked in zip((mean, tail), _by_priority(s, service, load, whole, ranking, constants), strict=True):
            own[..., at] = np.where(s.is_compute[:, at], ranked, own[..., at])
    factor = np.where(s.is_compute, constants["engine_tail_factor"], constants["link_tail_factor"])
    return mean * is_busy, tail * factor * is_busy


def on_return(part: Array, wait: Array, constants: Mapping[str, float]) -> Array:
    """Return what a percentile gains where an item queues for one server in several tasks: k·p(1 − p)·wait each.

    `part` is p, the task's share of the item's service there, and `wait` is the percentile of the server's own queue.
    """
    return constants["return_wait_weight"] * part * (1 - part) * wait
