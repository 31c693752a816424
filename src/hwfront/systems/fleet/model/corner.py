"""This module gives the batch, pace and waits of a pool's replicas, at one end of a box of serving designs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from hwfront.core.arrays import Array, Column, once
from hwfront.systems.fleet.llm.replica import Pace, Replica
from hwfront.systems.fleet.llm.request_flow import RequestFlow
from hwfront.systems.fleet.model import prefixes


@dataclass(eq=False)
class Corner:
    """A corner is the replicas at one end of a box: the most and the fastest, or the fewest and the slowest."""

    replica: Replica
    replicas: Array
    """So many work, with the spares down."""
    per_node: Array
    prefills: bool
    room: Array
    """This is the largest batch of any design in the box. A design that would need a larger one queues the rest."""
    load: Column
    """These are users, or requests a second, of the whole fleet."""

    def _batch(self, fresh: Array | None) -> Array:
        w = self.replica.workload
        if w.users:
            return np.asarray(self.replica.in_flight(np.ceil(self.load / self.replicas), fresh))
        return np.asarray(self.replica.batch_for(self.arrivals(), fresh))

    @once
    def reuse(self) -> prefixes.Reuse:
        """Prefixes are kept in the memory left by the batch that would be needed with no reuse."""
        w = self.replica.workload
        batch = self._batch(w.prompt + 0 * self.replicas) if w.prefix and self.prefills else np.inf
        return prefixes.reuse(self.replica, self.replicas, np.minimum(batch, 1e18), self.per_node)

    @once
    def fresh(self) -> Array | None:
        return self.reuse.fresh if self.prefills else None

    @once
    def needed(self) -> Array:
        """This many requests are in flight on the fullest replica. It is infinite if the replica cannot keep up."""
        return self._batch(self.fresh)

    def arrivals(self, multiple: float = 1.0) -> RequestFlow:
        return RequestFlow(multiple * self.load / self.replicas, self.replicas)

    @once
    def batch(self) -> Array:
        return self.mean_batch(self.needed)

    @once
    def pace(self) -> Pace:
        return self.pace_at(self.batch)

    def mean_batch(self, needed: Array, multiple: float = 1.0) -> Array:
        """At a rate of requests, the mean batch lies between the one that is needed and the next below."""
        batch = np.minimum(needed, self.room)
        if self.replica.workload.users:
            return batch
        both, arrivals = batch - np.array([[1], [0]]), self.arrivals(multiple)
        below, above = np.asarray(self.replica.decoding(both, self.fresh, self.prompt_alone, arrivals) - both)
        return np.asarray(batch + np.where(above < 0, above / (np.maximum(below, 0) - above), 0.0))

    def pace_at(self, batch: Array, multiple: float = 1.0) -> Pace:
        arrivals = None if self.replica.workload.users else self.arrivals(multiple)
        return self.replica.pace(batch, self.fresh, self.prompt_alone, arrivals)

    @property
    def start_together(self) -> Column:
        assert self.fresh is not None
        return self.replica.start_together(np.minimum(self.needed, self.room), self.fresh)

    @once
    def queueing(self) -> Array:
        """A request waits so long for memory: behind the users that do not fit, or as arrivals bunch."""
        beyond = np.maximum(self.needed / self.room - 1, 0) * self.pace.request
        if self.replica.workload.users:
            return beyond
        return np.asarray(np.maximum(beyond, self.arrivals().queueing(self.holding(self.pace), self.room)))

    def holding(self, pace: Pace) -> Column:
        """Return the seconds for which a request decodes."""
        return self.replica.workload.reply * pace.time_per_token

    def step_under_way(self, pace: Pace, multiple: float = 1.0) -> Column:
        """Return the mean seconds of the plain step that an arrival finds under way, or 0 for an idle replica."""
        in_flight = self.batch if self.replica.workload.users else self.arrivals(multiple).per_s * self.holding(pace)
        return np.minimum(in_flight, 1) * pace.step

    def keeping(self, other: Corner) -> Corner:
        """Return this corner with prompts as deep as at the box's other end, so that its times still bound the box."""
        found = replace(self, replica=replace(self.replica, kept=other.reuse.kept[-1]))
        found.reuse = self.reuse
        return found

    @once
    def largest_batch(self) -> Column:
        """Users beyond what the chunks supply only wait longer, but a rate beyond that is never served."""
        return self.replica.largest_batch(None if self.replica.workload.users else self.fresh)

    @once
    def most_requests_per_s(self) -> Array:
        """This follows from Little's law, at the largest batch that fits."""
        fit = self.largest_batch
        if not self.replica.workload.users:
            return np.asarray(
                self.replicas * (fit > 0) * self.replica.rate_for(np.maximum(fit, 1), self.fresh, self.replicas)
            )
        return self.replicas * fit / self.replica.pace(np.maximum(fit, 1), self.fresh, self.prompt_alone).request

    def requests_per_s(self, other: Corner) -> Array:
        """Each user asks again a think time after a reply. With a prefill pool, `users` counts those that decode."""
        w = self.replica.workload
        if not w.users:
            return self.load + 0 * self.replicas
        outside = self.replica.front_end + self.start_together if self.prefills else 0.0
        return self.load / (self.pace.request + outside + self.queueing + self.fetch(other) + w.think_time)

    def first_token_parts(self, pace: Pace, multiple: float = 1.0) -> dict[str, Column]:
        """Return the parts of a first token at a multiple of the rate: its own steps, and the waits before them."""
        assert self.fresh is not None
        replica, arrivals, places = self.replica, self.arrivals(multiple), self.replica.places(self.fresh)
        own = np.maximum(np.maximum(self.fresh / replica.chunk, 1) * pace.step_with_prefill, self.prompt_alone)
        prefills = arrivals.gap_under(own) * (1 - 0.5 / places)  # with few places, the queue counts some of it
        under_way = self.step_under_way(pace, multiple) + prefills * (pace.step_with_prefill - pace.step)
        left = replica.constants["riding_step_left"] * under_way
        for_work = arrivals.queueing(replica.prefill_load(1.0, self.fresh), 1.0)  # prompts that share a lane add up
        return {
            "prefill": own,
            "queueing": np.maximum(arrivals.queueing(own, places), for_work),
            "the step under way": left,
        }

    @once
    def prefill_load(self) -> Array:
        assert self.fresh is not None
        return np.asarray(self.replica.prefill_load(self.load / self.replicas, self.fresh))

    @once
    def prompt_alone(self) -> Array:
        return np.asarray(self.replica.prompt_alone(self.fresh))

    def fetch(self, other: Corner) -> Column:
        """Return the seconds to load a prefix, which are the least at the fast end and the most at the slow one."""
        return other.reuse.fetch(self.reuse) if self.prefills and self.replica.workload.prefix else 0.0
