"""Prompts ride in a replica's steps. This module says in how many of them, and how long a prompt waits for one.

A *piece* is the part of a prompt that one step prefills. A step lasts as long as its fullest lane, so pieces that come
together cost far less than pieces that come apart.
"""

from dataclasses import dataclass

import numpy as np

from hwfront.core.arrays import Array, Column, once

REGULARITY = 1.74
"""This is ln 2·√(2π), which makes the chance of no arrival within one mean gap tend to Erlang's 1/√(2πR)."""


def in_fullest_lane(pieces: Column, lanes: Column) -> Array:
    """Return the mean of ⌈n / lanes⌉, where a step has n pieces: one, and a Poisson number more.

    Up to a piece a lane that is 1 + P(n > lanes), by a logistic curve. Beyond, it is half a piece above the even share.
    """
    spill = np.minimum(pieces - lanes - 0.5, 0) / np.sqrt(np.maximum(pieces - 1, 1e-9))
    linear = (pieces + (lanes - 1) / 2) / lanes
    return np.where((spill < 0) & (lanes > 1), 1.5 + np.tanh(0.7 * spill) / 2, linear)


@dataclass(frozen=True, eq=False)
class RequestFlow:
    """These are one replica's requests, where random ones are dealt in turn to R replicas. So its gaps are Erlang's."""

    per_s: Column
    replicas: Column

    @once
    def _shape(self) -> tuple[Array, Array, Array]:
        """These are κ = REGULARITY·(√R − 1/R), c = exp(κ) − 1 and k = κ·(1 + c)/c."""
        replicas = np.minimum(self.replicas, 1e4)
        kappa = np.maximum(REGULARITY * (np.sqrt(replicas) - 1 / replicas), 1e-6)
        c = np.expm1(kappa)
        return kappa, c, kappa * (1 + c) / c

    def _none_within(self, seconds: Column) -> Array:
        """Return the chance of no arrival in a stretch that expects x: ln(1 + c·exp(−k·x))/κ.

        That goes from Poisson's exp(−x) for one replica towards clockwork's 1 − x for many.
        """
        kappa, c, k = self._shape
        return np.asarray(np.log1p(c * np.exp(-k * self.per_s * seconds)) / kappa)

    def some_within(self, seconds: Column) -> Array:
        """Return the chance of an arrival in a stretch, in a form that stays exact for a very short one."""
        kappa, c, k = self._shape
        lost = np.maximum(c / (1 + c) * np.expm1(-k * self.per_s * seconds), -1 + 1e-9)
        return np.where(lost > -0.5, -np.log1p(lost) / kappa, 1 - self._none_within(seconds))

    def gap_under(self, seconds: Column) -> Array:
        """Return the chance that a gap between two arrivals is shorter, which follows from the slope of the above."""
        _, c, k = self._shape
        exponent = -k * self.per_s * seconds
        return np.asarray(-np.expm1(exponent) / (1 + c * np.exp(exponent)))

    def after_one(self, seconds: Column) -> Array:
        """Return the arrivals to expect so long after one: x − h·tanh(x/h), where h = (1 − 1/R)/2."""
        x, h = self.per_s * seconds, np.maximum(1 - 1 / self.replicas, 1e-9) / 2
        return np.asarray(x - h * np.tanh(x / h))

    def runs(self, plain: Column, mixed: Column, pieces: Column) -> tuple[Array, Array]:
        """Return the mean steps in a run without prefill, and in a run with it, from the seconds of each kind of step.

        A run with prefill ends once a prompt's pieces go by with no arrival: from its first prompt on, or else from a
        later one, which came at any time in a step. The run of plain steps is what is then left of that gap.
        """
        scale = np.minimum((1 + 20 / self._shape[2]) / (self.per_s * pieces * mixed), 1)  # beyond, no run ever ends
        plain, mixed = plain * scale, mixed * scale
        quiet, in_a_step = self._none_within(whole := pieces * mixed), self.some_within(mixed)
        idle, ends = (np.maximum(quiet - self._none_within(whole + each), 1e-300) for each in (plain, mixed))
        return quiet / idle, self.some_within(whole) * (1 / in_a_step + self.gap_under(whole) / ends)

    def queueing(self, service: Column, servers: Column) -> Array:
        """Return the wait for servers of steady service S: S·C / (2c·(1 − ρ)), where C is the chance of a wait.

        Dealing in turn to R replicas is the same as one queue for all their c servers. C is the lesser of Sakasegawa's
        ρ^(√(2(c + 1)) − 1) and, for many servers, (ρ·exp(1 − ρ))^c / (√(2πc)·(1 − ρ)).
        """
        load, c = np.minimum(self.per_s * service / servers, 1), servers * self.replicas
        room = np.maximum(1 - load, 1e-100)
        chance = np.minimum(
            load ** (np.sqrt(2 * (c + 1)) - 1), (load * np.exp(room)) ** c / np.sqrt(2 * np.pi * c) / room
        )
        return np.where(load < 1, service * chance / (2 * c * room), np.inf)
