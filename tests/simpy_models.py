"""Event-by-event models in SimPy, to check the fast replays against. They share no code with `workloads.replay`."""

import math
from collections import deque
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import simpy

from hwfront.systems.work.flows import Scheduler


def line(arrivals, stages):
    """Each block's latency through stages of (service times, delays)."""
    env, count = simpy.Environment(), len(arrivals)
    stages = [[np.broadcast_to(times, count).tolist() for times in stage] for stage in stages]
    servers = [simpy.Resource(env) if any(service) else None for service, _ in stages]
    latency = np.zeros(count)

    def block(index):
        born = env.now
        for server, (service, delay) in zip(servers, stages, strict=True):
            if server:
                with server.request() as turn:
                    yield turn
                    yield env.timeout(service[index])
            if delay[index]:
                yield env.timeout(delay[index])
        latency[index] = env.now - born

    def source():
        for index, time in enumerate(arrivals.tolist()):
            yield env.timeout(max(time - env.now, 0))
            env.process(block(index))

    env.process(source())
    env.run()
    return latency


class _Engine:
    """One replica, a step at a time, with every step's time straight from `Replica.one_pass`."""

    def __init__(self, env, replica, times):
        self.env, self.replica, self.times, self.workload = env, replica, times, replica.workload
        self.lanes = int(replica.pipeline * replica.attention_data)
        self.waiting, self.prefilling, self.running = deque(), [], []
        self.room, self.wake = math.floor(replica.free) * replica.attention_data, env.event()
        env.process(self.run())

    def needs(self, tokens):
        size, free = math.ceil(self.replica.cache(tokens)), math.floor(self.replica.free)
        if size > free:
            return math.inf
        return free // (free // size) if self.replica.attention_data > 1 else size

    def submit(self, prompt, reply, done):
        """The job's `first` and `last` events give the times of those tokens."""
        job = SimpleNamespace(prompt=prompt, done=done, left=reply - 1, holds=self.needs(prompt + reply))
        job.first, job.last, job.reads = self.env.event(), self.env.event(), self.times.reading(prompt, reply)
        self.waiting.append(job)
        if not self.wake.triggered:
            self.wake.succeed()
        return job

    def admit(self):
        seats = self.workload.max_batch * self.lanes
        while self.waiting and self.waiting[0].holds <= self.room and len(self.prefilling) + len(self.running) < seats:
            job = self.waiting.popleft()
            self.room -= job.holds
            (self.prefilling if job.done < job.prompt else self.running).append(job)
            if job.done == job.prompt:
                job.first.succeed(self.env.now)

    def retire(self):
        for job in [job for job in self.running if job.left <= 1e-9]:
            self.running = [other for other in self.running if other is not job]
            self.room += job.holds
            job.last.succeed(self.env.now)

    def run(self):
        w = self.workload
        gained = sum(w.acceptance**k for k in range(w.draft_tokens + 1))
        while True:
            self.admit()
            if any(job.left <= 1e-9 for job in self.running):
                self.retire()
                continue
            if not self.prefilling and not self.running:
                self.wake = self.env.event()
                yield self.wake
                yield self.env.timeout(0)  # requests of the same instant share a step
                continue
            tokens, attention = [0] * self.lanes, [0.0] * self.lanes
            for job in self.prefilling:
                lane = tokens.index(min(tokens))
                piece = min(job.prompt - job.done, self.replica.chunk - tokens[lane])
                if not piece:
                    break
                attention[lane] += self.times.attending(job.done + piece) - self.times.attending(job.done)
                tokens[lane] += piece
                job.done += piece
            sequences = math.ceil(len(self.running) / self.lanes)
            reads = sequences * sum(job.reads for job in self.running) / len(self.running) if sequences else 0
            seconds = (
                self.times.rest(sequences, max(tokens), sum(tokens[:: int(self.replica.pipeline)]))
                + reads
                + max(attention)
            )
            if sequences and w.acceptance:
                seconds += w.draft_tokens * w.draft_share * (self.times.rest(sequences, 0) + reads)
            yield self.env.timeout(seconds)
            for job in self.running:
                job.left -= gained
            for job in [job for job in self.prefilling if job.done == job.prompt]:
                self.prefilling = [other for other in self.prefilling if other is not job]
                job.first.succeed(self.env.now)
                self.running.append(job)
            self.retire()


def _step_times(replica):
    def attention(prompt, reply, sequences, prefill):
        workload = replica.workload.model_copy(update={"prompt": float(prompt), "reply": float(reply)})
        return float(replace(replica, workload=workload).one_pass(sequences, prefill).parts["attention"])

    def rest(sequences, tokens, in_all=0):
        """The experts' share grows in a line, from one attention group's tokens to those of all."""
        ends = [tokens, tokens * replica.attention_data]
        passes = [replica.one_pass(float(sequences), float(tokens), each) for each in ends]
        return float(np.interp(in_all, ends, [each.seconds - each.parts["attention"] for each in passes]))

    at_context = cache(lambda context: attention(context, 0, 1.0, 0.0))
    return SimpleNamespace(
        rest=cache(rest),
        reading=lambda prompt, reply: at_context(prompt + reply / 2),
        attending=cache(lambda tokens: attention(tokens, 0, 0.0, float(tokens)) if tokens else 0.0),
    )


def serving(times, prompts, replies, replica, replicas, pool=None, cached=0):
    """(first-token time, time per token) of each request. `pool` is (replica, count, transfer seconds a token)."""
    env = simpy.Environment()

    def fleet(kind, count):
        step_times = _step_times(kind)
        return [_Engine(env, kind, step_times) for _ in range(count)]

    decoders, prefillers = fleet(replica, replicas), fleet(*pool[:2]) if pool else None
    first_token, per_token = np.full((2, len(times)), math.inf)

    def request(index, arrival, prompt, reply):
        yield env.timeout(arrival)
        decoder, done = decoders[index % replicas], min(int(cached), prompt - 1)
        prefiller = prefillers[index % len(prefillers)] if pool else None
        if decoder.needs(prompt + reply) == math.inf or (pool and prefiller.needs(prompt) == math.inf):
            return
        if pool:
            yield prefiller.submit(prompt, 0, done).first
            yield env.timeout(pool[2] * prompt)
        job = decoder.submit(prompt, reply, prompt if pool else done)
        first = yield job.first
        last = yield job.last
        first_token[index], per_token[index] = first - arrival, (last - first) / (reply - 1) if reply > 1 else 0

    for index, (arrival, prompt, reply) in enumerate(zip(times, prompts, replies, strict=True)):
        env.process(request(index, float(arrival), max(int(prompt), 1), max(int(reply), 1)))
    env.run()
    return first_token, per_token


def together(sources):
    """Each item's latency, for workloads whose tasks share engines, by their schedulers, and links, in equal parts."""
    env, engines, turns, sharing = simpy.Environment(), {}, {}, {}
    latency = [np.zeros(len(source.arrivals)) for source in sources]

    def wake(link):
        for process in sharing[link] - {env.active_process}:
            process.interrupt()

    def transfer(link, left):
        sharing.setdefault(link, set()).add(env.active_process)
        wake(link)
        while left > 1e-15:
            began, users = env.now, len(sharing[link])
            try:
                yield env.timeout(left * users)
                left = 0
            except simpy.Interrupt:
                left -= (env.now - began) / users
        sharing[link].remove(env.active_process)
        wake(link)

    def by_priority(step, left):
        engine, rank = engines.setdefault(step.server, simpy.PreemptiveResource(env)), (-step.priority, env.now)
        while left:
            with engine.request(rank, preempt=step.scheduler == Scheduler.PREEMPTIVE) as turn:
                try:
                    began = None
                    yield turn
                    began = env.now
                    yield env.timeout(left)
                    left = 0
                except simpy.Interrupt:
                    left -= 0 if began is None else env.now - began

    def task(w, item, index, processes):
        yield env.timeout(0)
        yield env.all_of([processes[earlier] for earlier in sources[w].after[index]])
        for step in sources[w].tasks[index]:
            if step.server is None:
                yield env.timeout(step.service[item])
            elif step.scheduler > Scheduler.FIFO:
                yield env.process(by_priority(step, step.service[item]))
            else:
                in_order = step.scheduler == Scheduler.FIFO
                queues, key = (engines, step.server) if in_order else (turns, (step.server, w))
                with queues.setdefault(key, simpy.Resource(env)).request() as turn:
                    yield turn
                    work = step.service[item]
                    yield env.timeout(work) if in_order else env.process(transfer(step.server, work))
            yield env.timeout(step.delay[item])

    def whole(w, item):
        yield env.timeout(sources[w].arrivals[item])
        processes = []
        processes += [env.process(task(w, item, index, processes)) for index in range(len(sources[w].tasks))]
        yield env.all_of(processes)
        latency[w][item] = env.now - sources[w].arrivals[item]

    for w, source in enumerate(sources):
        for item in range(len(source.arrivals)):
            env.process(whole(w, item))
    env.run()
    return latency
