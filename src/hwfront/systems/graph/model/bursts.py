"""This module gives a stream's latency under a log or in a busiest spell. docs/guide/bursts.md states the model."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from hwfront.core.arrays import Array
from hwfront.inputs.logs.log_file import Trace
from hwfront.systems import single_queue
from hwfront.systems.graph.scenario import GraphScenario

LOGITS = np.linspace(-14, 7, 169)
"""A queue is replayed at these values of ln(ρ / (1 − ρ)). Waits are interpolated between them."""


class Pattern:
    """A pattern is a log with a mean gap and size of 1. Each accelerator sees all of it, slowed to its own share."""

    def __init__(self, log: Trace, percentile: float) -> None:
        self.percentile, self.times = percentile, log.times * log.rate
        self.sizes: Array = np.ones(len(log.times)) if log.sizes is None else log.sizes / log.sizes.mean()
        self.large = max(single_queue.at_percentile(self.sizes, percentile), 1.0)
        """This is the size at the percentile."""

    def waits(self, load: float) -> Array:
        """Return each block's wait at one server, in mean service times."""
        return single_queue.waits(self.times / load, self.sizes)

    @cached_property
    def _table(self) -> Array:
        times = (self.waits(1 / (1 + math.exp(-logit))) + self.sizes for logit in LOGITS)
        beyond = [single_queue.at_percentile(each, self.percentile) - self.large for each in times]
        return np.maximum.accumulate(np.maximum(beyond, 0.0))

    def wait(self, load: Array) -> Array:
        """Return the percentile of the time at one server less the `large` block's service, in mean service times."""
        share = np.clip(load, 1e-30, 1 - 1e-15)
        return np.asarray(np.interp(np.log(share / (1 - share)), LOGITS, self._table))

    def through(self, services: list[float], gap: float) -> Array:
        """Return the seconds that each block takes through a line of servers with these mean service times."""
        return single_queue.run(self.times * gap, ((service * self.sizes, 0.0) for service in services)).latency


_patterns = lru_cache(maxsize=2)(Pattern)


def pattern(scenario: GraphScenario) -> Pattern:
    assert scenario.log
    return _patterns(scenario.log, scenario.requirements.percentile)


def _spell_wait(scenario: GraphScenario, load: Array, held: Array, cv: Array) -> Array:
    """Return the most, over t up to the spell's duration, of (mρ − 1)·t + z·σ·√t.

    The first term is the fluid backlog. The second bounds its random part at the percentile p, as for a Brownian
    motion: σ² = mρ·S·(c² + s²) and z² = −2·ln(1 − p). Below a load of 1 the most comes at t = (zσ / 2(1 − mρ))².
    """
    w, needs = scenario.workload, scenario.requirements
    busy = w.spell_multiple * load
    spread = np.sqrt(-2 * math.log1p(-needs.percentile / 100) * busy * held * (needs.arrival_cv**2 + cv**2))
    worst = np.minimum((spread / np.maximum(2 * (1 - busy), 1e-30)) ** 2, w.spell_duration)
    worst = np.where(busy < 1, worst, w.spell_duration)
    return np.asarray((busy - 1) * worst + spread * np.sqrt(worst))


def wait(scenario: GraphScenario, load: Array, held: Array, cv: Array) -> Array:
    """Return the wait at the percentile, at a part with this average load that each block holds for `held` seconds."""
    return held * pattern(scenario).wait(load) if scenario.log else _spell_wait(scenario, load, held, cv)


def latencies(
    scenario: GraphScenario, services: list[float], gap: float, fullest: float, formula: Callable[[str], float]
) -> dict[str, float]:
    """Return the formula's figures for evenly spaced blocks, with the replay's time in place of the stages' service.

    The line leaves out parts that have no stage, and the other accelerators of a node. The formula's own figure replays
    each part alone under all its load, so the higher of the two counts. `gap` is the mean time between the blocks of
    one accelerator, and `fullest` the highest average load.
    """
    bursts = pattern(scenario)
    times = bursts.through(services, gap)
    alone = fullest * gap * float(bursts.waits(fullest).mean())
    in_line = formula("steady_latency") - sum(services) + single_queue.at_percentile(times, bursts.percentile)
    return {
        "latency": max(formula("latency"), in_line),
        "mean_latency": formula("mean_latency") + max(float(times.mean()) - sum(services), alone),
    }
