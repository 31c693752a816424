"""This module passes the items of several workloads through their tasks at once, on the servers that they share.

An engine serves its tasks in order of arrival. A link or a memory serves each workload's transfers in order, and
shares its bandwidth equally among the workloads that have one under way.
"""

import heapq
import itertools
from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from hwfront.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Service:
    """A service is one stage of one task, with its seconds for each item."""

    server: Hashable | None
    """This is None for a plain delay."""
    in_order: bool
    service: Sequence[float]
    delay: Sequence[float]
    """The delay comes after the service, and holds no server."""


@dataclass(frozen=True, eq=False)
class Source:
    """A source is one workload."""

    arrivals: Sequence[float]
    tasks: Sequence[Sequence[Service]]
    after: Sequence[Sequence[int]]
    """This has, for each task, those that it follows."""


Job = tuple[int, int, int, int]
"""A job is a workload, an item, a task and a step."""


@dataclass(eq=False)
class _Server:
    free_at: float = 0.0
    """This is for an engine. The rest are for a link, whose clock runs at 1/n speed while n workloads share it."""
    clock: float = 0.0
    read_at: float = 0.0
    version: int = 0
    ends: list[tuple[float, int]] = field(default_factory=list)
    lines: dict[int, deque[tuple[float, Job]]] = field(default_factory=dict)


def run(sources: Sequence[Source]) -> list[Array]:
    """Return the latency of each item of each workload."""
    servers = {step.server: _Server() for source in sources for task in source.tasks for step in task}
    following = [
        [[t for t, after in enumerate(s.after) if task in after] for task in range(len(s.tasks))] for s in sources
    ]
    waiting = [[[len(after)] * len(s.arrivals) for after in s.after] for s in sources]
    done, ticket = [list(source.arrivals) for source in sources], itertools.count()
    events: list[tuple[float, int, Job | None, _Server | None, int]] = []

    def release(w: int, item: int) -> None:
        if item < len(sources[w].arrivals):
            heapq.heappush(events, (sources[w].arrivals[item], next(ticket), (w, item, -1, 0), None, 0))

    def tick(server: _Server, now: float) -> None:
        server.clock += (now - server.read_at) / len(server.ends) if server.ends else 0.0
        server.read_at = now

    def schedule(server: _Server, now: float) -> None:
        server.version += 1
        if server.ends:
            end = now + max(server.ends[0][0] - server.clock, 0.0) * len(server.ends)
            heapq.heappush(events, (end, next(ticket), None, server, server.version))

    def start(now: float, w: int, item: int, task: int, index: int) -> None:
        heapq.heappush(events, (now, next(ticket), (w, item, task, index), None, 0))

    for w in range(len(sources)):
        release(w, 0)
    while events:
        now, _, job, link, version = heapq.heappop(events)
        if link:
            if version == link.version:
                tick(link, now)
                line = link.lines[heapq.heappop(link.ends)[1]]
                w, item, task, index = line.popleft()[1]
                if line:
                    heapq.heappush(link.ends, (link.clock + line[0][0], w))
                schedule(link, now)
                start(now + sources[w].tasks[task][index].delay[item], w, item, task, index + 1)
            continue
        assert job
        w, item, task, index = job
        if task < 0:
            release(w, item + 1)
            for first in (t for t, after in enumerate(sources[w].after) if not after):
                start(now, w, item, first, 0)
        elif index == len(sources[w].tasks[task]):
            done[w][item] = now
            for later in following[w][task]:
                waiting[w][later][item] -= 1
                if not waiting[w][later][item]:
                    start(now, w, item, later, 0)
        elif (step := sources[w].tasks[task][index]).server is None:
            start(now + step.service[item] + step.delay[item], w, item, task, index + 1)
        elif step.in_order:
            server = servers[step.server]
            server.free_at = max(server.free_at, now) + step.service[item]
            start(server.free_at + step.delay[item], w, item, task, index + 1)
        else:
            server = servers[step.server]
            (line := server.lines.setdefault(w, deque())).append((step.service[item], job))
            if len(line) == 1:
                tick(server, now)
                heapq.heappush(server.ends, (server.clock + step.service[item], w))
                schedule(server, now)
    return [np.subtract(ends, source.arrivals) for ends, source in zip(done, sources, strict=True)]
