"""This module passes random blocks through one accelerator. docs/guide/simulation.md states the model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwfront.core.arrays import Array
from hwfront.systems import single_queue
from hwfront.systems.graph.assessment import GraphAssessment
from hwfront.systems.graph.model.bursts import Pattern
from hwfront.systems.graph.stops import stops_along
from hwfront.systems.single_queue import Times

WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Station:
    """A station is a stage as the simulator sees it. Times are means, in seconds."""

    slot: str
    name: str
    load: float
    fixed: float
    service: float
    fixed_cv: float
    service_cv: float
    shared: bool
    """This says whether its queue is mostly other accelerators' traffic, or the interconnect's packets."""
    beside: tuple[tuple[float, float], ...] = ()
    """These are the mean and the CV of each service that overlaps its own."""


@dataclass(frozen=True, eq=False)
class SimulatedRun:
    """This is what was measured after the warm-up."""

    latency: Array
    waits: list[float]
    """This is the mean wait at each station."""
    blocks_per_s: float
    """This many blocks leave one accelerator each second."""


def stations(a: GraphAssessment) -> list[Station]:
    """Return the stations in the order in which a block meets them."""
    found = []
    for stop in stops_along(a, a.system.cases[0]):
        t = stop.terms
        shared = t.load > 0 and (not t.service or a.copies(stop.slot) < a.layout.accelerators)
        times = t.fixed, t.service, t.fixed_cv, t.service_cv
        found.append(Station(stop.slot, stop.name, t.load, *times, shared, stop.beside))
    return found


def mean_gap(a: GraphAssessment) -> float:
    """Return the seconds between the blocks of one accelerator."""
    return a.scenario.workload.block * a.layout.accelerators / a["rate"]


class Draws:
    """These are the random times of `count` blocks."""

    def __init__(self, count: int, arrival_cv: float, correlation: float, seed: int) -> None:
        self.count, self.arrival_cv, self.correlation = count, arrival_cv, correlation
        self.generator = np.random.Generator(np.random.SFC64(seed))
        self.common = math.sqrt(correlation) * self.generator.standard_normal(count, np.float32)
        self._normal = np.empty(count, np.float32)

    def arrivals(self, gap: float) -> Array:
        """Draw arrivals whose gaps are gamma, with the shape 1/c² and the scale gap × c²."""
        c2 = self.arrival_cv**2
        if not c2:
            return gap * np.arange(self.count, dtype=np.float64)
        return np.cumsum(self.generator.gamma(1 / c2, gap * c2, self.count))

    def times(self, mean: float, cv: float) -> Times:
        """Draw mean × exp(σz − σ²/2), with σ² = ln(1 + cv²) and z = √r × the block's normal + √(1 − r) × a new one."""
        if not mean:
            return 0.0
        variance, z = math.log1p(cv * cv), self.generator.standard_normal(dtype=np.float32, out=self._normal)
        z *= math.sqrt(1 - self.correlation)
        z += self.common
        z *= math.sqrt(variance)  # single precision is enough for the ratio to the mean, and twice as fast
        return np.multiply(np.exp(z, out=z), mean * math.exp(-variance / 2), dtype=np.float64)

    def longest(self, mean: float, cv: float, beside: Sequence[tuple[float, float]]) -> Times:
        """Of services that run side by side, a block waits for whichever turns out longest."""
        times = self.times(mean, cv)
        for other in beside:
            times = np.maximum(times, self.times(*other))
        return times


def run(
    line_of: list[Station],
    gap: float,
    arrival_cv: float,
    correlation: float,
    blocks: int,
    seed: int,
    log: Pattern | None = None,
) -> SimulatedRun:
    """Measure `blocks` blocks after a warm-up of a tenth as many, or all of a log's. Every load must be below 1."""
    # Once it has freed so large a block, glibc keeps smaller ones for reuse. Otherwise page faults take half the time.
    np.empty(30_000_000, np.uint8)
    warm_up, blocks = (0, len(log.times)) if log else (math.ceil(WARM_UP_SHARE * blocks), blocks)
    draws = Draws(warm_up + blocks, arrival_cv, correlation, seed)
    arriving = (lambda mean_gap: mean_gap * log.times) if log else draws.arrivals
    arrivals, latency, waits = arriving(gap), np.zeros(draws.count), []
    not_own: Times = 0.0
    for s in line_of:
        service, delay = draws.longest(s.service, s.service_cv, s.beside), draws.times(s.fixed, s.fixed_cv)
        if log and s.service:
            service *= log.sizes
        if s.shared:  # a queue of its own, at its own load; the line sees the time in it as a delay
            wait = single_queue.waits(arriving((s.service or s.fixed) / s.load), service if s.service else delay)
            for part in (wait, service, delay):
                latency += part
        else:
            if s.service and (more := s.load * gap / s.service - 1) > 1e-9:
                # A block's read requests hold the outbound link too. They load it, but are no part of its latency.
                not_own += more * service
                service *= 1 + more
            wait = single_queue.pass_stage(arrivals, latency, service, delay)
        waits.append(float(wait[warm_up:].mean()))
    latency -= not_own
    arrivals += latency
    return SimulatedRun(latency[warm_up:], waits, (blocks - 1) / float(np.ptp(arrivals[warm_up:])))
