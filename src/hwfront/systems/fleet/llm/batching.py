"""This module steps one replica through its requests, under continuous batching.

A replica admits requests in order while their whole length fits its cache and the batch has room. Each step decodes
every running request and prefills up to a chunk of the waiting prompts in each lane. The step that ends a prompt yields
its first token. A request that another pool has prefilled gives its first token when it is admitted.
"""

import itertools
import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from heapq import heappop, heappush

import numpy as np

from hwfront.core import control
from hwfront.core.arrays import Array
from hwfront.systems.fleet.llm.step_times import Steps

Waiting = list[tuple[float, int]]
"""This is a heap of requests, each with its time of arrival."""


@dataclass(frozen=True, eq=False)
class Jobs:
    """These are the requests as one pool sees them."""

    arrival: Array
    start: Array
    """Prefill starts at this token of the prompt. At `prompt`, another pool has done it all."""
    prompt: Array
    reply: Array
    reserved: Array
    """These are whole bytes of the cache, and are infinite for a request that is not to be served."""
    spent: Array
    """Another pool has already taken these seconds of each first token."""


class TooManyLate(Exception):
    """A replay is sure to miss a budget."""


@dataclass
class Allowance:
    """So many more requests may take longer than a budget."""

    seconds: float
    left: int

    def spend(self) -> None:
        self.left -= 1
        if self.left < 0:
            raise TooManyLate


class PoolRun:
    """This holds how far each request of one pool has come. Its times are infinite until they are known."""

    def __init__(self, steps: Steps, jobs: Jobs, first_token: Allowance, time_per_token: Allowance) -> None:
        self.steps, self.jobs, self.allowances = steps, jobs, (first_token, time_per_token)
        self.arrival: list[float] = jobs.arrival.tolist()
        self.first, self.last = [math.inf] * len(self.arrival), [math.inf] * len(self.arrival)
        # As in the serving model, a request reads the cache of its mean context at every step.
        reads, length = steps.cache_s(jobs.prompt + jobs.reply / 2), np.ceil((jobs.reply - 1) / steps.gained - 1e-9)
        columns = jobs.start, jobs.prompt, jobs.reply, jobs.reserved, jobs.spent, reads, length
        self._columns: list[list[float]] = [np.asarray(column).tolist() for column in columns]
        self._pairs: list[list[float]] = [np.asarray(steps.pairs(end)).tolist() for end in (jobs.start, jobs.prompt)]

    def _fill_lanes(self, prefilling: list[int]) -> tuple[list[int], list[float], list[int]]:
        """Give each prompt's next piece to the emptiest lane, and take the prompts that end out of the list.

        Return each lane's tokens and (query, key) pairs, and the requests whose prompts end.
        """
        steps, (start, prompt, *_), (pairs_done, pairs_to_end) = self.steps, self._columns, self._pairs
        tokens, pairs, done, unfinished = [0] * steps.lanes, [0.0] * steps.lanes, list[int](), list[int]()
        for i in prefilling:
            if (filled := min(tokens)) == steps.chunk:
                break
            lane, piece = tokens.index(filled), int(min(prompt[i] - start[i], steps.chunk - filled))
            start[i] += piece
            ends = start[i] == prompt[i]
            (done if ends else unfinished).append(i)
            reached = pairs_to_end[i] if ends else steps.pairs_up_to(start[i])
            tokens[lane] += piece
            pairs[lane] += reached - pairs_done[i]
            pairs_done[i] = reached
        prefilling[: len(done) + len(unfinished)] = unfinished
        return tokens, pairs, done

    def replica(
        self, waiting: Waiting, ended: Callable[[int], None] | None = None, horizon: float = math.inf
    ) -> Generator[float, float, None]:
        """Run one replica up to a horizon, before which it has all its arrivals, and then wait to be sent the next.

        Each time, it yields the earliest that another request can end, if no more arrive.
        """
        steps, arrival, first, (first_token, time_per_token) = self.steps, self.arrival, self.first, self.allowances
        start, prompt, reply, reserved, spent, reads, length = self._columns
        lanes, base, drafting, per_pair = steps.lanes, steps.base, steps.drafting, steps.per_pair
        groups, stages = steps.groups, lanes // steps.groups
        room, seats = math.floor(steps.replica.free) * float(groups), steps.replica.workload.max_batch * lanes
        prefilling: list[int] = []
        decoding: Waiting = []  # by the step that ends each
        now, step, reading = -math.inf, 0.0, 0.0
        for turn in itertools.count():
            if not turn % 4096:
                control.check()
            while waiting and waiting[0][0] <= now and reserved[waiting[0][1]] <= room and seats:
                i = heappop(waiting)[1]
                room, seats = room - reserved[i], seats - 1
                if start[i] < prompt[i]:
                    prefilling.append(i)
                else:
                    heappush(decoding, (step + length[i], i))
                    first[i], reading = now, reading + reads[i]
                    if spent[i] + (now - arrival[i]) > first_token.seconds:
                        first_token.spend()
            sequences = -(-len(decoding) // lanes)
            cache_s = reading * sequences / len(decoding) if decoding else 0.0
            if now >= horizon or not (prefilling or decoding or waiting):
                steady = (decoding[0][0] - step) * (base(sequences) + cache_s) if decoding else math.inf
                horizon = yield now if prefilling or waiting else now + steady if decoding else math.inf
                continue
            if prefilling:
                tokens, pairs, done = self._fill_lanes(prefilling)
                now += base(sequences, max(tokens), groups > 1 and sum(tokens[::stages]))
                now += cache_s + per_pair * max(pairs)
                if drafting and decoding:
                    now += drafting * (base(sequences) + cache_s)
                step += 1
                for i in done:
                    heappush(decoding, (step + length[i], i))
                    first[i], reading = now, reading + reads[i]
                    if now - arrival[i] > first_token.seconds:
                        first_token.spend()
            elif decoding:  # all steps are alike until a request ends or arrives
                each, run = (base(sequences) + cache_s) * (1 + drafting), decoding[0][0] - step
                if (
                    until := min(waiting[0][0], horizon) if waiting and now < waiting[0][0] else horizon
                ) < now + run * each:
                    run = math.ceil((until - now) / each)
                now, step = now + run * each, step + run
            else:
                now, reading = waiting[0][0], 0.0
            while decoding and decoding[0][0] <= step:
                i = heappop(decoding)[1]
                self.last[i], room, seats, reading = now, room + reserved[i], seats + 1, reading - reads[i]
                if reply[i] > 1 and (now - first[i]) / (reply[i] - 1) > time_per_token.seconds:
                    time_per_token.spend()
                if ended:
                    ended(i)
