"""This module says how long a block spends at each stage of each option, and gives a path's timing columns."""

import math
from collections.abc import Iterable
from statistics import NormalDist
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hwfront.core import queueing
from hwfront.core.arrays import TOLERANCE, Array, Column, Mask, number
from hwfront.systems.graph.model import bursts, contention
from hwfront.systems.graph.model.columns import Columns
from hwfront.systems.graph.model.latency import Case
from hwfront.systems.graph.model.layout import Layout
from hwfront.systems.graph.model.usage import Loading, Usage

STEADY_CV = 1e-3
"""This stands for a service time without jitter."""
COLUMNS = frozenset(
    (
        *("delay", "not_service", "first_service", "second_service", "excess", "excess_squared"),
        *("wait", "scatter_wait", "burst_wait", "wait_excess", "own_wait_excess", "longest_service"),
    )
)
_STAGES: WeakKeyDictionary[Usage, "Stages"] = WeakKeyDictionary()


class Stages:
    """This holds what no rate changes. Each task has two stages at each slot, so arrays are (2 × tasks, options)."""

    def __init__(self, usage: Usage) -> None:
        visits, routing = list(usage.visits()), usage.matrix.routing
        self.tasks = sorted({task for task, *_ in visits})
        shape = 2 * len(self.tasks), usage.size
        self.fixed, self.service, self.jitter, self.scatter = np.zeros((4, *shape))
        self.is_compute, self.is_packets, self.in_domain, self.across_domains, self.visits = np.zeros((5, *shape), bool)
        self.channel = np.full(shape, -1)
        flags = {"compute": self.is_compute, "packets": self.is_packets}
        flags |= {"in domain": self.in_domain, "across domains": self.across_domains}
        for task, rows, table, _ in visits:
            first = 2 * self.tasks.index(task)
            self.visits[first, rows] = True
            for index, stage in enumerate(table.stages, first):
                at = index, rows
                self.fixed[at], self.service[at], self.jitter[at] = stage.fixed, stage.service, stage.jitter
                self.channel[at] = -1 if stage.channel is None else stage.channel
                for flag in {stage.kind, stage.rounds} & flags.keys():
                    flags[flag][at] = True
        self._add_scatter(usage)
        self.workload = np.repeat([routing.tasks[task].workload for task in self.tasks], 2).astype(np.intp)
        needs = [usage.workloads[w].requirements for w in self.workload]
        self.block = np.array([usage.workloads[w].stream.block for w in self.workload])[:, None]
        overlaps = np.array([usage.workloads[w].stream.overlap for w in self.workload], dtype=bool)
        self.overlapped: Mask = overlaps[:, None] & ~usage.on_host
        """A block streams through these stages of the accelerator. Only the longest of their services counts."""
        self.arrival_cv, self.percentile = (
            np.array([(n.arrival_cv, n.percentile) for n in needs]).reshape(-1, 2).T[..., None]
        )
        self.on_channel: Mask = self.channel[:, None] == np.arange(usage.load.shape[1])[:, None]
        """This says which channel each stage queues for, with the shape (stages, channels, options)."""
        self.load: Array = (usage.load[self.workload] * self.on_channel).sum(axis=1)
        """This is the load of the stage's server by all its workload's tasks, for each unit of work a second."""
        # A long transfer averages its jitter out: CV = jitter / √max(1, S / 10 µs). Compute keeps all of it.
        averaging = usage.matrix.scenario.catalog.constants["jitter_averaging_us"] * 1e-6
        self.cv: Array = self.jitter / np.sqrt(np.maximum(1, self.service * ~self.is_compute / averaging))
        z = np.array([NormalDist().inv_cdf(n.percentile / 100) for n in needs])[:, None]
        self.fixed_share, self.service_share = queueing.lognormal_excess(np.array([self.jitter, self.cv]), z)

    def _add_scatter(self, usage: Usage) -> None:
        """Set the standard deviation of a stream's delays before the accelerator, which no option changes."""
        matrix = usage.matrix
        for index, task in enumerate(self.tasks):
            of_task, *alternatives = matrix.routing.uses_of[task]
            before = [slot for slot in of_task if matrix.routing.nodes[slot].kind.scatters and not alternatives]
            delays = [stage for slot in before for stage in matrix.tables[slot][of_task[slot]].stages[:1]]
            self.scatter[2 * index : 2 * index + 2] = math.hypot(*(number(d.fixed) * d.jitter for d in delays))
            for slot in (slot for slot in before if matrix.routing.nodes[slot].kind.role == "port"):
                self.scatter[2 * index, usage.rows.get(slot, slice(0))] = 0.0

    def of(self, tasks: Iterable[int]) -> list[int]:
        """Return the indices of these tasks' stages."""
        return [2 * self.tasks.index(task) + second for task in tasks if task in self.tasks for second in (0, 1)]


def stages_of(usage: Usage) -> Stages:
    if usage not in _STAGES:
        _STAGES[usage] = Stages(usage)
    return _STAGES[usage]


class Terms(NamedTuple):
    """Times are in seconds. Each has the shape (modes, stages, options), or is one stage's figure."""

    load: Any
    """This is the average load of the server that a block queues for."""
    fixed: Any
    service: Any
    fixed_cv: Any
    service_cv: Any
    wait: Any
    """This is the part of a mean wait of which only the largest counts. It is infinite on an overloaded part."""
    own_wait: Any
    """This part of the wait adds. It is all of the wait in a queue shared with other accelerators or packets."""
    contention: Any
    """This is the mean time lost to other workloads."""
    scatter_wait: Any
    """This is what the jitter of the port's and the host's delays adds. Only the largest counts."""
    fixed_excess: Any
    """This and the terms below are a percentile less its mean."""
    service_excess: Any
    """This includes the wait in a shared queue, and the time lost to other workloads."""
    wait_excess: Any
    own_wait_excess: Any


class Timing:
    """For a range of layouts these are lower bounds: collectives as at `layout`, and waits as at `most_nodes`."""

    def __init__(self, loading: Loading, layout: Layout, most_nodes: int, wanted: Mask | bool = True) -> None:
        """Waits are worked out only for the `wanted` options."""
        usage, s = loading.usage, stages_of(loading.usage)
        self.loading, self.stages, self.most_nodes = loading, s, most_nodes
        scenario = usage.matrix.scenario
        constants = scenario.catalog.constants
        in_domain, across = 2 * np.log2(layout.joined), 2 * np.log2(layout.accelerators / layout.joined)
        fixed = s.fixed * (1 + s.in_domain * (in_domain - 1) + s.across_domains * (across - 1))
        copies = loading.in_node * most_nodes
        each = loading.rates[:, s.workload, None] / copies
        by_channel = (loading.rates[:, :, None, None] * usage.load).sum(axis=1) / copies
        self.fullest: Array = by_channel.max(axis=1, keepdims=True)
        overloaded = (self.fullest >= 1 - TOLERANCE) | loading.is_missed[:, None]
        own = np.where(s.is_packets, self.fullest, s.load * each)
        whole = np.where(s.is_packets, own, (by_channel[:, None] * s.on_channel).sum(axis=2))
        left = 1 - np.where(overloaded, 0.0, whole - own)  # the share of a server that other workloads leave
        load, queues = own / left, (own > 1e-30) & ~overloaded & wanted
        shared = s.is_packets | (usage.on_host & (layout.per_node > 1))
        held = np.where(s.is_packets, fixed, s.load * s.block)  # for so long a block or a packet holds the server
        behind = queues & ~shared & (s.scatter > 0)
        self._terms = np.zeros((len(Terms._fields), *load.shape))
        self.terms = t = Terms(*self._terms)
        t.load[:], t.fixed[:], t.service[:], t.fixed_cv[:], t.service_cv[:] = whole, fixed, s.service, s.jitter, s.cv
        arrival_cv, percentile, wait, excess = np.zeros((4, *load.shape))
        arrival_cv[:], percentile[:] = s.arrival_cv, s.percentile
        scattered = queueing.scattered_cv((s.scatter * each / s.block)[behind], constants["scatter_weight"])
        count = np.count_nonzero(queues)
        mean, tail = queueing.wait(  # both kinds of queue in one call, which costs little more than either
            np.concatenate([load[queues], load[behind]]),
            np.concatenate([arrival_cv[queues], scattered]),
            np.concatenate([t.service_cv[queues], np.full(len(scattered), STEADY_CV)]),
            np.concatenate([percentile[queues], percentile[behind]]),
        )
        wait[queues], excess[queues], t.scatter_wait[behind] = mean[:count], tail[:count], mean[count:]
        t.scatter_wait[:] *= held
        wait, excess = wait * held, excess * held * constants["wait_tail_factor"]
        adding = np.where(shared, 1.0, queueing.own_share(s.arrival_cv, s.cv, constants["own_wait_weight"]))
        adding_tail = adding * constants["own_tail_share"]
        t.wait[:] = np.where(overloaded & s.visits, math.inf, (1 - adding) * wait)
        t.own_wait[:] = adding * wait
        t.fixed_excess[:] = fixed * s.fixed_share
        t.service_excess[:] = s.service * s.service_share + shared * excess
        t.wait_excess[:] = ~shared * (1 - adding_tail) * excess
        t.own_wait_excess[:] = ~shared * adding_tail * excess
        if (
            scenario.has_tasks
        ):  # tasks that share a server have one queue between them, so each takes its part of the waits that add
            part = np.where(s.is_packets | (held == 0), 1.0, s.service / np.maximum(held, 1e-300))
            t.own_wait[:] *= part
            t.own_wait_excess[:] *= part
            t.own_wait_excess[:] += ~shared * contention.on_return(part, wait + excess, constants)
        if len(usage.workloads) > 1:
            mean, tail = contention.lost(
                s, np.where(queues & ~s.is_packets, each * s.service / s.block, 0.0), whole, constants
            )
            t.contention[:] = mean
            t.service_excess[:] += tail * s.is_compute
            stretch = np.where(s.is_compute | s.is_packets, 1.0, 1 / left)
            for term in (t.wait, t.own_wait, t.wait_excess, t.own_wait_excess):
                term *= stretch
            t.own_wait_excess[:] += tail * ~s.is_compute  # a busy link slows a workload's own queue at the same time

    def _burst_wait(self) -> Array:
        """Return each part's own wait, under a log or in a spell. A host takes the bursts of its whole node at once."""
        loading, scenario = self.loading, self.loading.usage.matrix.scenario
        held = loading.usage.load[0].max(axis=0) * scenario.workload.block
        held = held * loading.per_node / loading.in_node if scenario.log else held
        return bursts.wait(scenario, self.fullest.max(axis=(0, 1)), held, self.stages.cv.max(axis=0))

    def beside(self, case: Case) -> Column:
        """Return the service of the item's other branches, on each server that they may share with the path."""
        s = self.stages
        total: Column = 0.0
        for task, others in case.beside.items():
            own, rivals = s.of([task]), s.of(others)
            if own and rivals:
                meets = (s.channel[own, None] == s.channel[rivals]) & (s.service[rivals] > 0)
                total = total + (s.service[own] * meets.any(axis=1)).sum(axis=0)
        return total

    def columns(self, case: Case) -> Columns:
        scenario, on_path = self.loading.usage.matrix.scenario, self.stages.of(case.path)
        t = Terms(*self._terms[:, case.mode, on_path])
        not_service = (t.fixed + t.own_wait + t.contention).sum(axis=0) + self.beside(case)
        overlapped = self.stages.overlapped[on_path]
        found = {
            "delay": not_service + (t.service * ~overlapped).sum(axis=0),
            "excess": (t.fixed_excess + t.service_excess).sum(axis=0),
            "excess_squared": (t.fixed_excess**2 + t.service_excess**2).sum(axis=0),
            "wait": t.wait.max(axis=0, initial=0),
            "scatter_wait": t.scatter_wait.max(axis=0, initial=0),
            "wait_excess": t.wait_excess.max(axis=0, initial=0),
            "own_wait_excess": t.own_wait_excess.sum(axis=0),
        }
        if scenario.workloads[case.workload].stream.overlap:
            found["longest_service"] = (t.service * overlapped).max(axis=0, initial=0)
        if scenario.log or scenario.has_spell:
            found |= {"not_service": not_service, "first_service": t.service[0], "second_service": t.service[1]}
            found["burst_wait"] = self._burst_wait()
        return {name + case.suffix: column for name, column in found.items()}
