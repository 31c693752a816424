"""This module replays a log of requests over the pools of a served model. docs/guide/bursts.md states the rules."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hwfront.core.arrays import Array
from hwfront.systems import single_queue
from hwfront.systems.fleet.llm.batching import Allowance, Jobs, PoolRun, TooManyLate
from hwfront.systems.fleet.llm.replica import Replica
from hwfront.systems.fleet.llm.routers import ROUTERS, closed_loop
from hwfront.systems.fleet.llm.step_times import Steps


@dataclass(frozen=True, eq=False)
class Requests:
    times: Array
    """These are in seconds, ascending."""
    prompt: Array
    """This and `reply` are in whole tokens. Either counts as at least 1."""
    reply: Array
    cached: float = 0.0
    """This many leading tokens of each prompt need no prefill. A prompt's last token always does."""


@dataclass(frozen=True, eq=False)
class PrefillPool:
    replica: Replica
    replicas: int
    transfer_s_per_token: float = 0.0
    """This moves a prompt's cache to the replica that decodes. It counts in the first token's time."""


@dataclass(frozen=True)
class Budgets:
    """These are in seconds, and each is to be met at its percentile."""

    first_token: float = math.inf
    time_per_token: float = math.inf
    percentiles: tuple[float, float] = (99.0, 99.0)


@dataclass(frozen=True, eq=False)
class Replay:
    """These are each request's seconds, in the log's order. Both are infinite for a request that can never fit."""

    first_token: Array
    time_per_token: Array
    """This is the time from the first token to the last, over the tokens after the first, or 0 if there are none."""


_steps = lru_cache(maxsize=32)(Steps)


def _reserved(replica: Replica, tokens: Array) -> Array:
    """Return the bytes that a request reserves. Attention groups share one pool here, each as if full of its like."""
    need, free = np.ceil(np.maximum(replica.cache(tokens), 1.0)), math.floor(replica.free)
    share = np.floor(free / np.maximum(free // need, 1)) if replica.attention_data > 1 else need
    return np.where(need <= free, share, math.inf)


def _jobs(requests: Requests, replica: Replica, pool: PrefillPool | None) -> tuple[Jobs, Jobs]:
    """Return the jobs of the replicas that prefill, and of those that decode. Without a pool they are the same."""
    prompt, reply = np.maximum(requests.prompt, 1.0), np.maximum(requests.reply, 1.0)
    start = np.minimum(math.floor(requests.cached), prompt - 1)
    whole = Jobs(requests.times, start, prompt, reply, _reserved(replica, prompt + reply), 0 * requests.times)
    if pool is None:
        return whole, whole
    held = _reserved(pool.replica, prompt)
    lost = np.where(np.isinf(held + whole.reserved), math.inf, 0.0)
    first = replace(whole, reply=np.ones(len(reply)), reserved=held + lost)
    return first, replace(whole, start=prompt, reserved=whole.reserved + lost)


def _run(replica: Replica, replicas: int, jobs: Jobs, *allowances: Allowance) -> PoolRun:
    run, w = PoolRun(_steps(replica), jobs, *allowances), replica.workload
    if w.users:
        users = math.ceil(w.users / replicas)
        batch, fresh = min(users, max(float(replica.users_that_fit), 1)), float((jobs.prompt - jobs.start).mean())
        closed_loop(run, users, w.think_time, float(replica.pace(batch, fresh or None).request) + w.think_time)
    else:
        ROUTERS[w.routing](run, replicas)
    return run


def _from_a_pool(pool: PrefillPool, jobs: Jobs, *allowances: Allowance) -> Array:
    """Return when each request's cache has come from the prefill pool."""
    run = PoolRun(_steps(pool.replica), jobs, *allowances)
    ROUTERS[pool.replica.workload.routing](run, pool.replicas)
    return np.asarray(run.first + pool.transfer_s_per_token * jobs.prompt)


def replay_within(
    requests: Requests, replica: Replica, replicas: int, budgets: Budgets, pool: PrefillPool | None = None
) -> Replay | None:
    """Return the replay if it meets both budgets at their percentiles, or else None as soon as that is certain.

    The replica's figures are scalars. Its step times are kept, so pass the same object when trying several counts.
    Users ask when they are ready, and so only their prefill pool takes the times of the requests.
    """
    prefill, decode = _jobs(requests, replica, pool)
    served = np.isfinite(decode.reserved)
    allowances = [
        Allowance(seconds, single_queue.allowed_misses(len(served), percentile) - int((~served).sum()))
        for seconds, percentile in zip((budgets.first_token, budgets.time_per_token), budgets.percentiles, strict=True)
    ]
    if any(each.left < 0 and each.seconds < math.inf for each in allowances):
        return None
    try:
        if pool is not None:
            moved = _from_a_pool(pool, prefill, *map(replace, allowances))
            decode = replace(decode, arrival=moved, spent=moved - requests.times)
        run = _run(replica, replicas, decode, *allowances)
    except TooManyLate:
        return None
    waited, decoded = (
        np.subtract(later, earlier, out=np.full(len(served), math.inf), where=served)
        for later, earlier in ((run.first, run.arrival), (run.last, run.first))
    )
    decoded[served & (decode.reply == 1)] = 0.0
    return Replay(decode.spent + waited, decoded / np.maximum(decode.reply - 1, 1))


def replay(requests: Requests, replica: Replica, replicas: int, pool: PrefillPool | None = None) -> Replay:
    """Return every request's times, however long they are."""
    result = replay_within(requests, replica, replicas, Budgets(), pool)
    assert result is not None  # no time exceeds an infinite budget
    return result


def least_first_token(requests: Requests, replica: Replica, replicas: int, pool: PrefillPool | None = None) -> Array:
    """Return the least seconds that each first token takes. That is never more than in `replay`, and far cheaper.

    A prompt's work is w = its tokens × the least time for one + its pairs × per_pair. A step lasts at least the work
    in any one of its L lanes, so a request takes at least its own w, and a replica clears work no faster than one
    FIFO server of speed L. When a prompt ends, each earlier one has too, but for at most L − 1 that filled a lane.
    So, where requests are dealt in turn: first token ≥ max(w, time in that server − (L − 1)/L × the
    largest earlier w).
    """
    jobs = _jobs(requests, replica, pool)[0]
    steps = _steps(pool.replica if pool else replica)
    served = np.isfinite(jobs.reserved)
    pairs = steps.pairs(jobs.prompt) - steps.pairs(jobs.start)
    own, work = ((jobs.prompt - jobs.start) * steps.least_per_token[:, None] + pairs * steps.per_pair) * served
    is_in_turn = replica.workload.routing == "round-robin" and bool(pool or not replica.workload.users)
    least = least_in_line(jobs.arrival, own, work * is_in_turn, pool.replicas if pool else replicas, steps.lanes)
    return np.where(served, least + (pool.transfer_s_per_token * jobs.prompt if pool else 0.0), math.inf)


def least_in_line(arrivals: Array, own: Array, work: Array, replicas: int, lanes: int) -> Array:
    """Return the bound of `least_first_token`, for prompts that take at least these times and this work."""
    count, replicas = len(arrivals), min(replicas, len(arrivals))
    arrival, share = (np.pad(v, (0, -count % replicas)).reshape(-1, replicas) for v in (arrivals, work / lanes))
    in_server = single_queue.waits(arrival, share) + share
    in_server[1:] -= (lanes - 1) * np.maximum.accumulate(share, axis=0)[:-1]
    least = np.maximum(in_server.ravel()[:count], own)
    return np.asarray(np.maximum(least - 1e-12 * (np.abs(arrivals) + least), 0.0))  # less the clock's rounding
