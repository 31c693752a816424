"""These serving fleets are judged in a busiest spell, or by replaying a log. docs/guide/bursts.md states the rules."""

import math
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any, ClassVar

import numpy as np

from hwfront.core.arrays import Array, Column, Mask, number, once
from hwfront.systems.fleet.llm.hardware import Device
from hwfront.systems.fleet.llm.replica import Pace, Replica
from hwfront.systems.fleet.model.replayer import Replayer, Trial, replayer, setup
from hwfront.systems.fleet.model.serving import START_TOGETHER, ServingFleet

SAFELY = 0.99
"""A bound worked out from the model's formulas stays so far below the replay's tabulated steps."""


def _prompt_token_s(replica: Replica, is_alone: bool = False) -> Array:
    """Return the least time of a prompt token in its lane, without attention: in a full chunk, with no padding."""
    unpadded = replace(replica, device=Device(*(getattr(replica.device, field.name) for field in fields(Device))))
    chunk = unpadded.one_pass(0.0, 1.0 * replica.chunk, 1.0 * replica.chunk) if is_alone else unpadded.full_chunk
    return np.asarray((chunk.seconds - chunk.parts["attention"]) / replica.chunk)


class SpellFleet(ServingFleet):
    """This fleet's times are those at the end of the spell, taken as a fluid."""

    @once
    def _batch(self) -> Array:
        """This batch keeps up with the spell's rate or, if that is less, is the usual one plus the extra arrivals."""
        w, fast = self.scenario.workload, self.fast
        each = self.load / fast.replicas
        extra = np.ceil((w.spell_multiple - 1) * each * w.spell_duration)
        return np.minimum(fast.replica.batch_for(fast.arrivals(w.spell_multiple), fast.fresh), fast.needed + extra)

    @once
    def _pace(self) -> Pace:
        multiple = self.scenario.workload.spell_multiple
        return self.fast.pace_at(self.fast.mean_batch(self._batch, multiple), multiple)

    @once
    def token_parts(self) -> dict[str, Column]:
        return self._pace.parts

    def _built_up(self, usual: Column, steady: Column, load: Column, each: Column) -> Array:
        """Return the steady wait at the spell's rate, unless the spell ends before that builds up from the usual one.

        In a time D it grows by at most the fluid's (mρ − 1)·D, and √(mρ·D·S / servers) for the random arrivals.
        """
        busy, seconds = self.scenario.workload.spell_multiple * load, self.scenario.workload.spell_duration
        return np.asarray(
            np.minimum(steady, usual + np.maximum(busy - 1, 0) * seconds + np.sqrt(busy * seconds * each))
        )

    @once
    def _for_memory(self) -> Array:
        fast, arrivals = self.fast, self.fast.arrivals(self.scenario.workload.spell_multiple)
        steady, each = arrivals.queueing(fast.holding(self._pace), fast.room), fast.holding(fast.pace) / fast.room
        bunching = self._built_up(fast.queueing, steady, fast.arrivals().per_s * each, each / fast.replicas)
        return np.asarray(np.maximum((self._batch / fast.room - 1) * self._pace.request, bunching))

    @once
    def first_token_parts(self) -> dict[str, Column]:
        w, fast, pool, parts = self.scenario.workload, self.fast, self.prefill, dict(self.mean_first_token_parts)
        if pool:
            parts["the step under way"] = fast.step_under_way(self._pace, w.spell_multiple) / 2
            load, wait, each = pool.load, pool.wait(w.spell_multiple), pool.alone / pool.lanes
        else:
            parts |= fast.first_token_parts(self._pace, w.spell_multiple)
            load, wait, each = fast.prefill_load, np.asarray(parts["queueing"]), fast.prompt_alone / fast.replicas
        queueing = self._built_up(self.mean_first_token_parts["queueing"], wait, load, each)
        return parts | {
            "queueing": self._either(queueing) if pool else queueing,
            "waiting for memory": self._for_memory,
        }


class BoundedFleet(ServingFleet):
    """These are boxes under a log. Their times are lower bounds even for one design, which only a replay can pass."""

    FIGURES: ClassVar[Mapping[str, Callable[[Any], Column]]] = {
        **ServingFleet.FIGURES,
        "accelerator longest": lambda fleet: fleet.memory_for(fleet.fast.replica.cache(fleet.replayer.longest)),
    }

    @once
    def replayer(self) -> Replayer:
        return replayer(self.scenario)

    def budget(self, name: str) -> float:
        return self.scenario.system.bound_on(name) or math.inf

    @once
    def _prefiller(self) -> Replica:
        return self.prefill.replica if self.prefill else self.fast.replica

    def _where_known(self, seconds: Column) -> Array:
        return np.where(self.prefill.pick.is_open if self.prefill else False, 0.0, seconds)

    @once
    def least_times(self) -> dict[str, Array]:
        """These are the times of the percentile's prompt on an idle replica, and of the shortest request's token."""
        w, tokens = self.scenario.workload, self.replayer.long_prompt
        prefiller = replace(self._prefiller, workload=w.model_copy(update={"prompt": tokens}), kept=0.0)
        decoder = replace(self.fast.replica, workload=w.model_copy(update={"prompt": 1.0, "reply": 1.0}))
        attention = prefiller.one_pass(0.0, tokens).parts["attention"]
        first = SAFELY * self._where_known(tokens * _prompt_token_s(self._prefiller, is_alone=True) + attention)
        first = first + self.fast.replica.front_end
        token = SAFELY * self.replayer.decodes * np.asarray(decoder.pace(1.0, None).time_per_token)
        times, at = {"first_token": first, "time_per_token": token}, self.replayer.percentiles
        within = (seconds * (at[name] <= at["latency"]) for name, seconds in times.items())
        return times | {"latency": np.maximum(*within)}

    @once
    def first_token(self) -> Array:
        return self.least_times["first_token"]

    @once
    def time_per_token(self) -> Array:
        return self.least_times["time_per_token"]

    @once
    def latency(self) -> Array:
        return self.least_times["latency"]

    @once
    def least_requests(self) -> Array:
        return self.slow.requests_per_s(self.fast)

    def falls_behind(self, among: Mask) -> Mask:
        """Return which of some boxes have one number of prefilling replicas that is proven too few for the bursts."""
        slot, replica = "prefill" if self.prefill else "parallel", self._prefiller
        replicas, budget = self.boxes[f"{slot}.replicas"], self.budget("first_token")
        w, spares = self.scenario.workload, self.scenario.requirements.spares
        asked = among & (replicas == self.boxes[f"{slot}.replicas.max"]) & (replicas > spares)
        asked &= budget < math.inf and w.routing == "round-robin" and not w.users
        lanes = np.broadcast_to(replica.pipeline * replica.attention_data, len(replicas)).astype(np.intp)
        kinds, which = np.unique(np.array([replicas - spares, lanes])[:, asked], axis=1, return_inverse=True)
        too_slow = np.full(len(replicas), math.inf)
        too_slow[asked] = np.array([self.replayer.too_slow(r, n, budget) for r, n in kinds.T.tolist()])[which]
        return np.asarray(SAFELY * self._where_known(_prompt_token_s(replica)) >= too_slow)


class ReplayedFleet(BoundedFleet):
    """This is one design under a log. Its times are the replay's, at the percentile."""

    @once
    def _outside(self) -> float:
        """This much of every first token is outside the replay."""
        return number(self.mean_first_token_parts["fetching a prefix"]) + self.fast.replica.front_end

    @once
    def _case(self) -> Trial:
        w, main = self.scenario.workload, setup(self.fast.replica, number(self.fast.replicas))
        cached = min(w.prefix * number((self.prefill or self.fast).reuse.kept[-1]), w.prefix)
        if not self.prefill:
            return Trial(main, None, cached)
        moving = number(self.mean_first_token_parts["moving the cache"]) / w.prompt
        speed_up = number(self.least_requests) if w.users else 1.0
        return Trial(main, setup(self.prefill.replica, number(self.prefill.most)), cached, moving, speed_up)

    def may_meet_budgets(self) -> bool:
        """Return whether it meets its budgets. Where it does not, this is far quicker than its figures."""
        first_token = self.budget("first_token") - self._outside
        return self.replayer.outcome(self._case, first_token, self.budget("time_per_token")) is not None

    def replayed(self, name: str) -> Array:
        outcome = self.replayer.outcome(self._case, math.inf, math.inf)
        assert outcome
        return np.array([outcome[name] + self._outside * (not name.endswith("time_per_token"))])

    @once
    def first_token(self) -> Array:
        return self.replayed("first_token")

    @once
    def time_per_token(self) -> Array:
        return self.replayed("time_per_token")

    @once
    def latency(self) -> Array:
        return self.replayed("latency")

    @once
    def mean_latency(self) -> Array:
        return self.replayed("mean_latency")

    @once
    def token_parts(self) -> dict[str, Column]:
        return _with_the_rest(self.fast.pace.parts, self.time_per_token)

    @once
    def first_token_parts(self) -> dict[str, Column]:
        steady = {name: seconds for name, seconds in self.mean_first_token_parts.items() if name != START_TOGETHER}
        return _with_the_rest(steady, self.first_token)


def _with_the_rest(at_average: dict[str, Column], replayed: Array) -> dict[str, Column]:
    known = {name: seconds for name, seconds in at_average.items() if np.isfinite(seconds).all()}
    return known | {"the replay's bursts and lengths": replayed - sum(known.values())}
