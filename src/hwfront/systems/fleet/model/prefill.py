"""A prefill pool only prefills, and sends each prompt's cache over the network to the pool that decodes."""

from dataclasses import dataclass, replace

import numpy as np

from hwfront.core.arrays import TOLERANCE, Array, Column, once
from hwfront.core.formulas import Values
from hwfront.systems.fleet.llm.replica import Replica
from hwfront.systems.fleet.llm.request_flow import RequestFlow
from hwfront.systems.fleet.model import chips, prefixes, tenure
from hwfront.systems.fleet.model.chips import PoolChip
from hwfront.systems.fleet.model.kd_tree import Pick
from hwfront.systems.fleet.model.pool import HOUSING, pool_of
from hwfront.systems.fleet.scenario import ServingScenario
from hwfront.systems.fleet.slots import PREFILL_PLAN


def joules_per_token(replica: Replica, chip: PoolChip) -> Array:
    """Return the energy to prefill one token, in a whole replica."""
    chunk = replica.full_chunk
    work = (chunk.bytes * chip.byte_j + chunk.flops * chip.flop_j) * replica.tensor / replica.chunk
    return work + replica.link_bytes_per_token * chip.link_j


@dataclass(eq=False)
class Prefill:
    """These pools are at a leaf of the tree of parts and plans, and have from `fewest` to `most` replicas at work."""

    scenario: ServingScenario
    pick: Pick
    nic: Pick
    fewest: Array
    most: Array
    requests_per_s: Array
    """At least this many requests arrive each second."""
    spares: Column

    @once
    def chip(self) -> PoolChip:
        return chips.bought(self.pick)

    @once
    def _unused(self) -> Replica:
        """This replica has kept no prefix."""
        device = self.chip.best.with_nics(self.nic.high("gb_per_s") * 1e9)
        tensor, *rest = (self.pick.low(name) for name in PREFILL_PLAN)
        return Replica(self.scenario.workload, self.scenario.catalog.constants, device, tensor, 1.0, *rest)

    @once
    def _least_reuse(self) -> prefixes.Reuse:
        return prefixes.reuse(self._unused, self.fewest, 1.0, self.chip.per_node)

    @once
    def replica(self) -> Replica:
        return replace(self._unused, kept=self._least_reuse.kept[-1]) if self.scenario.workload.prefix else self._unused

    @once
    def width(self) -> Array:
        """One replica has this many accelerators."""
        return self.pick.low("tensor") * self.pick.low("attention_data")

    @once
    def lanes(self) -> Array:
        """The pool can prefill this many prompts side by side."""
        return self.most * self.pick.low("attention_data")

    @once
    def reuse(self) -> prefixes.Reuse:
        return prefixes.reuse(self.replica, self.most, 1.0, self.chip.per_node)

    @once
    def service(self) -> Array:
        """One request takes these seconds of a replica, in full chunks in every attention group."""
        return np.asarray(self.replica.prefill_load(1.0, self.reuse.fresh))

    @once
    def load(self) -> Array:
        return self.requests_per_s * self.service / self.most

    @once
    def replicas(self) -> Array:
        """These are the fewest replicas in the range that stay under the ceiling."""
        needed = self.requests_per_s * self.service / (self.scenario.requirements.ceiling * (1 + TOLERANCE))
        return np.clip(np.ceil(needed), self.fewest, self.most)

    @once
    def cache_bytes(self) -> Column:
        """This is the cache of one prompt, on each accelerator."""
        return self.replica.cache(self.scenario.workload.prompt)

    @once
    def alone(self) -> Array:
        return np.asarray(self.replica.prompt_alone(self.reuse.fresh))

    def wait(self, multiple: float = 1.0) -> Array:
        """Return what a prompt loses at a multiple of the load: in longer steps, behind one, and in a queue."""
        replica, fresh = self.replica, self.reuse.fresh
        pieces, places = np.maximum(fresh / replica.chunk, 1), replica.places(fresh)
        arrivals, own = RequestFlow(multiple * self.requests_per_s / self.most, self.most), self.alone
        for _ in range(3):  # a longer step gathers more prompts
            busy = arrivals.some_within(own)
            beside = (arrivals.per_s * own - busy) * (2 - busy)
            own = pieces * replica.step_with(0.0, fresh, np.minimum(1 + beside, places))
        left = replica.constants["riding_step_left"] * arrivals.gap_under(own) * own / pieces * (1 - 1 / places)
        return np.asarray(np.maximum(own - self.alone, 0) + left + arrivals.queueing(self.service * places, places))

    @once
    def times(self) -> dict[str, Column]:
        """These are the seconds of each part of a prefill."""
        return {
            "prefill": self.alone,
            "queueing": self.wait(),
            "fetching a prefix": self._least_reuse.fetch(self.reuse),
        }

    @once
    def busy_w(self) -> Array:
        return self.requests_per_s * self.reuse.fresh * joules_per_token(self.replica, self.chip)

    def _pool(self, used: Array, busy_w: Array) -> Values:
        scenario, housing = self.scenario, {name: self.pick.low(name) for name in HOUSING}
        tiers = prefixes.tiers_usd(scenario.workload, scenario.catalog.constants)
        return pool_of(scenario, self.chip, housing, used, self.width, busy_w, self.nic, tiers)

    @once
    def pool(self) -> Values:
        return self._pool((self.replicas + self.spares) * self.width, self.busy_w)

    def for_each_request(self) -> Values:
        """Return the pool that one request a second would need if replicas, boards and nodes could be divided."""
        share = self.service / (self.scenario.requirements.ceiling * (1 + TOLERANCE))
        pool = self._pool(share * self.width, self.busy_w / self.requests_per_s)
        pool.update(whole_nodes=pool["nodes"], racks=0 * share)
        tenure.make_divisible(pool)
        return pool
