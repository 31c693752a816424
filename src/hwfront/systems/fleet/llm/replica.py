"""This module gives the pace of one replica of a served model, under continuous batching.

No time here rises when a figure of the device does, and none falls when the batch or the prompt grows. The search
bounds whole ranges of designs by that.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from hwfront.core.arrays import Array, Column, Mask, once
from hwfront.core.bisection import first_enough
from hwfront.systems.fleet.llm.replica_passes import ReplicaPasses
from hwfront.systems.fleet.llm.request_flow import RequestFlow, in_fullest_lane

SECANT_STEPS = 6


@dataclass(frozen=True, eq=False)
class Pace:
    """This says what the users of one replica see."""

    parts: dict[str, Column]
    """These are the parts of the time per token, in seconds."""
    time_per_token: Column
    first_token: Column
    """This is for users who ask again at once. It leaves out their start, and the engine's own delay."""
    backlog: Column
    """A prompt waits these seconds more where a chunk a step cannot keep up with the prompts."""
    step: Column
    """A step without prefill takes these seconds."""
    step_with_prefill: Column
    """This is known only at a rate of requests."""
    request: Column
    """These are the seconds from a request to the end of its reply."""
    bytes_per_token: Column
    """The whole replica reads this much for one output token. `flops_per_token` is its work, prefill apart."""
    flops_per_token: Column


@dataclass(frozen=True, eq=False)
class Replica(ReplicaPasses):
    """This adds to a replica's passes the mix of them that a load brings, and so the pace that its users see."""

    in_step: Column = False
    """This says whether equal requests start and end together, as they do in a benchmark of throughput."""

    @once
    def lanes(self) -> Column:
        """Lanes are micro-batches and attention groups. They step together, at the pace of the fullest."""
        return self.pipeline * self.attention_data

    @property
    def gained(self) -> float:
        """Speculation with acceptance a and k drafts yields (1 − a^(k+1))/(1 − a) tokens a step."""
        w = self.workload
        return (1 - w.acceptance ** (w.draft_tokens + 1)) / (1 - w.acceptance)

    @property
    def front_end(self) -> float:
        """The engine takes these seconds of every first token outside its steps, to take a request in and answer it."""
        return self.constants[f"serving_front_end_ms.{self.workload.engine or 'any'}"] * 1e-3

    def prompt_alone(self, fresh: Column | None) -> Column:
        """Return the seconds to prefill one prompt on an idle replica."""
        if fresh is None:
            return 0.0
        chunk = np.minimum(fresh, self.chunk)
        return fresh / chunk * self.one_pass(0.0, chunk, chunk).seconds

    def places(self, fresh: Column) -> Column:
        """Return how many prompts one step has room for."""
        return self.lanes * np.maximum(self.chunk / fresh, 1)

    def step_with(self, sequences: Column, fresh: Column, pieces: Column) -> Column:
        """Return the seconds of a step with so many pieces of prompts on average, and at least one.

        It waits for the fullest lane, while the experts take the pieces of all. It also waits for the deepest of the
        pieces in k lanes, which is (k − 1)/(k + ½) of the way from a prompt's mean piece to its last.
        """
        piece, pieces = np.minimum(fresh, self.chunk), np.maximum(pieces, 1)
        even, busy = piece * pieces / self.lanes, np.minimum(pieces, self.lanes)
        fullest = np.maximum(even, np.minimum(piece * in_fullest_lane(pieces, self.lanes), self.chunk))
        in_all = np.maximum(even * self.attention_data, fullest)
        return self.one_pass(sequences, fullest, in_all, (busy - 1) / (busy + 0.5)).seconds

    def _riding(self, batch: Column, fresh: Column) -> Column:
        """Return the pieces in each step, if so many prompts are prefilled while one request decodes."""
        return batch * self.gained / self.workload.reply * np.maximum(fresh / self.chunk, 1)

    def _at_a_rate(
        self, batch: Column, fresh: Column, arrivals: RequestFlow, alone: Column, step: tuple[Column, Column]
    ) -> tuple[Column, Column, Column]:
        """Return the pieces in each step, the share of steps that have any, and the seconds of such a step.

        `step` is a plain one's sequences and seconds. Runs with and without prefill alternate. A request starts in a
        run with it if another prompt came during its own, and that start fades as in a Markov chain of two states.
        """
        c, (sequences, plain), places = self.constants, step, self.places(fresh)
        steps, under_way = (
            self.workload.reply / self.gained,
            np.maximum(arrivals.per_s * alone, self._riding(batch, fresh)),
        )
        mixed = self.step_with(sequences, fresh, c["riding_more_pieces"] + under_way)
        queued = np.minimum(arrivals.queueing(alone, places) / alone, c["riding_most_queued"])
        own = np.maximum(fresh / self.chunk, 1) * (1 + queued)  # steps, from a prompt's arrival to its end
        idle, busy = arrivals.runs(plain, mixed, own)
        life = steps * (idle * plain + busy * mixed) / (idle + busy)
        met = 1 - c["riding_even_gaps"] * (1 - arrivals.after_one(life) / (arrivals.per_s * life))
        steady, followed = busy / (idle / met + busy), arrivals.gap_under(own * mixed)
        memory = idle / met * steady / steps
        share = steady + (followed - steady) * memory * -np.expm1(-1 / memory)
        behind = self._riding(c["riding_behind"] * arrivals.after_one(own * mixed), fresh)
        pieces = self._riding(batch * met, fresh) + behind / (1 + c["riding_outlast"] * behind / (places * followed))
        return pieces, np.minimum(share, pieces), mixed

    def pace(
        self, batch: Column, fresh: Column | None, alone: Column | None = None, arrivals: RequestFlow | None = None
    ) -> Pace:
        """Return the pace with `batch` requests decoding. Each has `fresh` tokens to prefill, or None under a pool.

        While a request lives, each of the others is prefilled once. Those prompts ride in its steps and lengthen them,
        in whichever lane they lie. Without `arrivals` the requests are users', whose m pieces a step fall in a share
        m/(1 + m) of the steps. `alone` is `prompt_alone(fresh)`, where the caller has it already.
        """
        w, gained = self.workload, self.gained
        sequences = np.maximum(batch / self.lanes + 0.5 * bool(arrivals), 1.0)
        plain = self.one_pass(sequences)
        parts = {name: seconds / gained for name, seconds in plain.parts.items()}
        if w.acceptance:
            parts["drafting"] = w.draft_tokens * w.draft_share * plain.seconds / gained
        first_token: Column = 0.0
        behind: Column = 0.0
        mixed = plain.seconds
        if fresh is not None:
            alone = self.prompt_alone(fresh) if alone is None else alone
            if arrivals:
                pieces, share, mixed = self._at_a_rate(batch, fresh, arrivals, alone, (sequences, plain.seconds))
            else:
                pieces = self._riding(batch - 1, fresh)
                share = np.where(self.in_step, np.minimum(pieces / self.attention_data, 1), pieces / (1 + pieces))
            share = np.maximum(share, np.minimum(filled := pieces / self.places(fresh), 1))
            longer = self.step_with(sequences, fresh, pieces / np.maximum(share, 1e-300)) - plain.seconds
            parts["others' prefill"], behind = share * longer / gained, 1 - 1 / np.maximum(filled, 1)
            first_token = alone + self.constants["serving_first_token_steps"] * plain.seconds * (batch > 1)
        time_per_token = sum(parts.values(), 0.0)
        per_token = self.tensor / (sequences * gained)
        return Pace(
            parts,
            time_per_token,
            first_token,
            behind * w.reply * time_per_token * (not arrivals),
            plain.seconds,
            mixed,
            first_token + w.reply * time_per_token,
            plain.bytes * per_token,
            plain.flops * per_token,
        )

    def prefill_load(self, requests_per_s: Column, fresh: Column) -> Column:
        """Return the share of its time that prompts alone would take, in full chunks in every micro-batch and group."""
        return requests_per_s * fresh * self.full_chunk.seconds / (self.chunk * self.lanes)

    def start_together(self, batch: Column, fresh: Column) -> Column:
        """Return what users' first tokens lose on average if they all start at once, and then each asks ten times.

        Half of the others are then ahead of the first request, each for its prefill and its time in the front end.
        """
        c = self.constants
        each = c["serving_start_factor"] * self.prefill_load(1.0, fresh) + c["serving_request_ms"] * 1e-3
        return (batch - 1) / 2 * each / c["serving_rounds"]

    def largest_batch(self, fresh: Column | None) -> Column:
        """Return the largest batch that fits, and that a chunk a step in every lane can keep supplied with requests."""
        if fresh is None:
            return self.users_that_fit
        return np.minimum(self.users_that_fit, np.ceil(self.places(fresh) / self._riding(1.0, fresh)))

    def decoding(self, batch: Column, fresh: Column | None, alone: Column, arrivals: RequestFlow) -> Column:
        """Return how many requests decode on average at the pace of a batch, by Little's law."""
        return arrivals.per_s * self.workload.reply * self.pace(batch, fresh, alone, arrivals).time_per_token

    def batch_for(self, arrivals: RequestFlow, fresh: Column | None) -> Column:
        """Return the batch that keeps up, where one fewer does not. It is infinite if it is above the largest.

        A faster replica never gets a larger batch, even where throughput dips a little as the batch grows.
        """
        fit, alone = np.asarray(self.largest_batch(fresh) + 0 * arrivals.per_s), self.prompt_alone(fresh)
        batch = first_enough(lambda batch: batch >= self.decoding(batch, fresh, alone, arrivals), fit)
        return np.where(batch > fit, math.inf, batch)

    def rate_for(self, batch: Column, fresh: Column | None, replicas: Column) -> Column:
        """Return the requests a second that keep a batch decoding, by the secant method on their logarithm."""
        alone = self.prompt_alone(fresh)
        log_rate = np.log(batch / self.pace(batch, fresh, alone).request)
        step: Column = 0.0
        excess: Column = 0.0
        for _ in range(SECANT_STEPS):
            before, excess = (
                excess,
                np.log(self.decoding(batch, fresh, alone, RequestFlow(np.exp(log_rate), replicas)) / batch),
            )
            step = -excess / np.clip((excess - before) * step / (step**2 + 1e-300), 1, 100)
            log_rate = log_rate + step
        return np.exp(log_rate)

    def in_flight(self, users: Column, fresh: Column | None) -> Column:
        """Return how many of its users wait for a reply: the least b with b + think time × X(b) ≥ users.

        X(b) is requests a second at a batch of b, so the second term is, by Little's law, the users who are thinking.
        Requests beyond the batch that fits queue, and add nothing to X.
        """
        if not (think_time := self.workload.think_time):
            return users
        fit, alone = np.maximum(self.users_that_fit, 1) + 0 * users, self.prompt_alone(fresh)

        def is_enough(waiting: Array) -> Mask:
            batch = np.minimum(waiting, fit)
            return ~(waiting + think_time * batch / self.pace(batch, fresh, alone).request < users)

        return first_enough(is_enough, fit + math.inf)
