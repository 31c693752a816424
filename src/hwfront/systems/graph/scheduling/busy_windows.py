"""This module bounds when a step finishes, from the busy windows of its server.

A *busy window* is a time in which a server always has work of the step's priority or higher. On a link it is a time in
which the step's own workload always has a transfer there. Times count from the arrival of the step's own item. A window
that opens at x closes by x + w, where w is the least solution of

    w = blocking + Σ jobs(x, w) × service, over the steps on the server.

The bound is the largest x + w. A window that opens earlier holds more of the workload's earlier jobs, so the first job
is not always the worst (Lehoczky, RTSS 1990; Davis et al., Real-Time Systems 35, 2007). The steps of one workload keep
their order in time, as in the offsets of Palencia and González Harbour (RTSS 1998), so that each counts once. Items
may come further apart than their period.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from hwfront.core.arrays import TOLERANCE, Array, Indices, Mask
from hwfront.core.queueing import arrivals

MOST_ROUNDS = 400
OPENINGS = (1, 1, 4, 16, 32, 64, 128, 256)
"""Openings are tried so many at a time. After them, or so many rounds of one equation, a looser bound stands in."""


def _total(values: Array) -> Array:
    return np.asarray(values.sum(axis=1, keepdims=True))


class Windows(NamedTuple):
    """These are the windows of some steps. An array has a row for each, and one column or one for each rival.

    A *rival* is any step on the same server, and that includes the step itself. Times are in seconds.
    """

    service: Array
    """This is 0 for a rival that cannot go first."""
    period: Array
    jitter: Array
    """A rival's jobs come into a window as if they arrived up to this much after their time."""
    is_own: Mask
    """This marks the rivals of the step's own workload."""
    entry: Array
    """A rival's work reaches the server this long after its item arrives, at the latest."""
    in_same_item: Mask
    """This marks the own rivals that do not wait for the step."""
    may_overtake: Mask
    """This marks the own rivals that may go first even for a later item."""
    jobs_a_second: Array
    """On a link, a rival does at most this many jobs in each second of own work. It is infinite on an engine."""
    blocking: Array
    unbroken: Array
    """Nothing can delay a step in this last part of it, which is its whole service without pre-emption."""
    ready: Array
    """In order of arrival, no job that comes after this time goes first. It is infinite under other schedulers."""
    own_period: Array
    release_jitter: Array
    enough: Array
    """Once a step is known to finish later than this, it does not matter how much later."""

    def take(self, rows: Mask | Indices) -> Windows:
        return Windows(*(each[rows] for each in self))  # type: ignore[arg-type]

    def _with_others(self, own: Array, others: Array) -> Array:
        if np.isfinite(self.jobs_a_second[:, 0]).any():
            others = np.minimum(others, _total(own * self.is_own * self.service) * self.jobs_a_second)
        return np.where(self.is_own, own, others)

    def _earlier_items(self, opens: Array) -> Array:
        """Return how many items before its own can still bring each rival into the window."""
        return np.floor((self.jitter - opens) / self.period + TOLERANCE).clip(0)

    def _own_jobs(self, opens: Array) -> Array:
        """Return each own rival's jobs in a window, for the step's item and earlier ones."""
        return np.asarray((self.in_same_item & (self.entry >= opens)) + self._earlier_items(opens))

    def jobs(self, opens: Array, span: Array, own: Array | None = None) -> Array:
        """Return the jobs of each rival that can go first in a window of this length."""
        counted, is_closed = np.minimum(span - self.unbroken, self.ready - opens), self.unbroken > 0
        own = self._own_jobs(opens) if own is None else own
        later = (arrivals(opens + counted + self.release_jitter, self.own_period, is_closed) - 1).clip(0)
        most = arrivals(counted + self.jitter, self.period, is_closed)
        return self._with_others(np.where(self.may_overtake, np.minimum(own + later, most), own), most)

    def span(self, opens: Array, at_least: Array | None = None, rounds: int = MOST_ROUNDS) -> Array:
        """Return w, or infinity if it has not settled in so many rounds."""
        span = self.unbroken if at_least is None else at_least
        own = self._own_jobs(opens)
        for left in reversed(range(rounds)):
            span, before = self.blocking + _total(self.jobs(opens, span, own) * self.service), span
            if not (grows := ((span > before) & (opens + span <= self.enough))[:, 0]).any():
                return span
            if left and len(grows) > 64 and grows.mean() < 0.5:
                span[grows] = self.take(grows).span(opens[grows], span[grows], left)
                return span
        return np.where(grows[:, None], np.inf, span)

    def linear(self, opens: Array) -> Array:
        """Bound x + w for this opening and every earlier one, by counting 1 + time / period jobs of each rival."""
        loads = self.service / self.period
        lag = self.jitter + self.is_own * self.release_jitter
        burst, whole = self.blocking + _total(self.service + loads * lag), _total(loads)
        in_line = _total(loads * (self.is_own & ~self.may_overtake))
        span = (burst - in_line * opens) / (1 - whole + in_line)
        return np.asarray(opens + np.fmin(span, burst + whole * (self.ready - opens)))

    def _earlier_opening(self, opens: Array) -> Array:
        """Return the latest opening before this one at which a window holds another job."""
        own = self.jitter - (self._earlier_items(opens) + 1) * self.period
        own = np.maximum(own, np.where(self.in_same_item & (self.entry < opens), self.entry, -np.inf))
        reach = self.ready + self.jitter
        other = reach - np.floor((reach - opens) / self.period + 1 + TOLERANCE) * self.period  # NaN unless in order
        found = np.where(self.service > 0, np.where(self.is_own, own, other), -np.inf)
        return np.asarray(np.fmax.reduce(found, axis=1, keepdims=True))

    def _closes_by(self, span: Array) -> Mask:
        """Return whether the server catches up within a span, so that no window is longer."""
        jobs = arrivals(span.clip(0) + self.jitter, self.period)
        return np.asarray(
            self.blocking + _total(self._with_others(jobs, jobs) * self.service) <= span * (1 + TOLERANCE)
        )

    def _worst_of(self, opens: Array, count: int) -> tuple[Array, Array, Array]:
        """Try so many openings, from this one back. Return the largest x + w, its x, and the next opening."""
        every, rows = [opens], np.arange(len(opens))
        for _ in range(count):
            every.append(self._earlier_opening(every[-1]))
        tried, windows = np.vstack(every[:-1]), self.take(np.tile(rows, count)) if count > 1 else self
        found = np.fmin(tried + windows.span(tried), windows.linear(tried)).reshape(count, -1)
        return found.max(axis=0), tried.reshape(count, -1)[found.argmax(axis=0), rows], every[-1]

    def finish(self, entry: Array) -> tuple[Array, Array]:
        """Return when each step finishes at the latest, and the opening of its worst window, given its own entry."""
        is_open = (self.service > 0) & np.isinf(self.jitter) & (self.is_own | np.isinf(self.jobs_a_second))
        is_unbounded = is_open.any(axis=1) | (_total(self.service / self.period)[:, 0] > 1 + TOLERANCE)
        latest, worst = np.where(is_unbounded, np.inf, 0.0), entry.copy()
        rows = np.flatnonzero(~is_unbounded)
        if not len(rows):
            return latest, worst
        windows, opens = self.take(~is_unbounded) if is_unbounded.any() else self, entry[rows, None]
        for count in OPENINGS:
            found, at, opens = windows._worst_of(opens, count)
            is_worse, linear = found > latest[rows] * (1 + TOLERANCE), windows.linear(opens)
            worst[rows[is_worse]], latest[rows] = at[is_worse], np.maximum(latest[rows], found)
            goes_on = ~windows._closes_by(-opens)[:, 0] & (linear[:, 0] > latest[rows] * (1 + TOLERANCE))
            goes_on &= latest[rows] <= windows.enough[:, 0]
            if not goes_on.any():
                return latest, worst
            rows, windows, opens, linear = rows[goes_on], windows.take(goes_on), opens[goes_on], linear[goes_on]
        latest[rows] = linear[:, 0]
        return latest, worst
