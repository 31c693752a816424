"""This module says how bursty a request log's arrivals are, and how large its requests."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hwfront.core.arrays import Array
from hwfront.core.documents.blocks import BOLD, CAUTION, QUIET, Document
from hwfront.core.results import Listing, Row, as_json
from hwfront.inputs import catalog
from hwfront.inputs.logs.log_file import Trace
from hwfront.inputs.units import figure, show

WINDOWS_S = (1, 10, 60)
SECOND = 10**9
Ticks = NDArray[np.int64]
"""Times are whole nanoseconds, so that no rounding moves a request across a window's edge."""


@dataclass(frozen=True)
class Peak:
    """A peak is the busiest stretch of `window_s`, wherever it starts."""

    window_s: float
    start_s: float
    """This is counted from the first request."""
    requests: int
    peak_to_average: float
    """This is its requests a second, divided by the whole log's."""
    aligned_peak_to_average: float
    """This is the same for windows laid end to end from the first request, as on a dashboard. It is never more."""
    totals: dict[str, float]
    """These are the totals of its requests' `bytes`, or of their `prompt` and `reply` tokens."""
    sizes_peak_to_average: dict[str, float]
    """This gives, for each of those totals, the most in any such window divided by the average."""


@dataclass(frozen=True)
class SizeFigures:
    mean: float
    cv: float
    min: float
    p50: float
    p90: float
    p99: float
    max: float
    total: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Traffic(Listing):
    file: str
    digest: str
    columns: dict[str, str]
    requests: int
    duration_s: float
    requests_per_s: float
    arrival_cv: float
    """This is the standard deviation of the gaps between requests, divided by their mean."""
    peaks: list[Peak]
    """There is one peak for each window that is no longer than the log."""
    busiest_minute: Peak | None
    sizes: dict[str, SizeFigures]
    notes: list[str] = field(repr=False)

    def compose(self, page: Document) -> None:
        span = _clock(self.duration_s) if self.duration_s >= 60 else show(self.duration_s, "seconds")
        page.say((f"{self.requests:,} requests in {span}: {figure(self.requests_per_s)} a second", BOLD))
        page.say((f"{self.file}; " + ", ".join(f"{role} from {name}" for role, name in self.columns.items()), QUIET))
        for note in self.notes:
            page.item(("!", CAUTION), note)
        page.gap()
        page.say(f"Arrival CV: {self.arrival_cv:.2f}", (" (0 is evenly spaced, 1 is random)", QUIET))
        if self.peaks:
            page.heading("Peak over average, in the busiest window")
            table = [
                [
                    f"{p.window_s} s",
                    *(f"{ratio:,.2f}" for ratio in (p.peak_to_average, *p.sizes_peak_to_average.values())),
                ]
                for p in self.peaks
            ]
            page.table("rr" + "r" * len(self.sizes), table, ["window", "requests", *self.sizes])
        page.gap()
        if minute := self.busiest_minute:
            totals = "".join(
                f", {_amount(n, v)}" + (f" {n} tokens" if n != "bytes" else "") for n, v in minute.totals.items()
            )
            page.say(f"The busiest minute starts {_clock(minute.start_s)} in: {minute.requests:,} requests{totals}.")
        else:
            page.say("The log is shorter than a minute, so it has no busiest minute.")
        page.heading("Sizes" if "prompt" not in self.sizes else "Sizes, with prompt and reply in tokens")
        columns = ("min", "p50", "mean", "p90", "p99", "max")
        sizes = [
            [name, *(_amount(name, as_json(found)[column]) for column in columns), f"{found.cv:.2f}"]
            for name, found in self.sizes.items()
        ]
        page.table("l" + "r" * 7, sizes, ["", *columns, "CV"])

    def to_rows(self) -> list[Row]:
        """Return one row, so that the rows of several logs make a table."""
        whole = as_json(self)
        row = {key: whole[key] for key in ("file", "requests", "duration_s", "requests_per_s", "arrival_cv")}
        row |= {f"peak_to_average_{peak.window_s}s": peak.peak_to_average for peak in self.peaks}
        if minute := self.busiest_minute:
            row |= {"busiest_minute_start_s": minute.start_s, "busiest_minute_requests": minute.requests}
        row |= {f"{name}.{key}": value for name, found in self.sizes.items() for key, value in as_json(found).items()}
        return [row | {"notes": "; ".join(self.notes)}]


def _peak(log: Trace, ticks: Ticks, amounts: dict[str, Array], window_s: int) -> Peak:
    """Find the busiest window [t, t + w). One that starts at a request is as busy as any."""
    ends = np.searchsorted(ticks, ticks + window_s * SECOND)
    first = int((ends - np.arange(len(ticks))).argmax())
    count, usual = int(ends[first]) - first, log.rate * window_s
    changes = np.flatnonzero(np.diff(ticks // (window_s * SECOND), prepend=-1, append=-1))
    ratios = {}
    for name, values in amounts.items():
        before = np.concatenate([[0.0], np.cumsum(values)])
        ratios[name] = float((before[ends] - before[:-1]).max() / (usual * values.mean())) if before[-1] else 0.0
    totals = {name: float(values[first : first + count].sum()) for name, values in amounts.items()}
    aligned = int(np.diff(changes).max())
    return Peak(window_s, float(log.times[first]), count, count / usual, aligned / usual, totals, ratios)


def _sizes(values: Array) -> SizeFigures:
    mean, (low, p50, p90, p99, high) = float(values.mean()), np.percentile(values, [0, 50, 90, 99, 100]).tolist()
    return SizeFigures(mean, float(values.std()) / mean if mean else 0.0, low, p50, p90, p99, high, float(values.sum()))


def _cautions(log: Trace, gaps: Array) -> Iterator[str]:
    """Say where the figures tell more about the log than about the traffic."""
    if (tied := float((gaps == 0).mean())) > 0.1:
        yield f"{show(tied, 'share')} of the gaps are 0; if that is the clock's coarseness, the arrival CV is too high"
    if len(gaps) >= 20 and gaps.max() > log.duration / 2:
        gap, start = show(float(gaps.max()), "seconds"), show(float(log.times[gaps.argmax()]), "seconds")
        yield f"one silence of {gap}, from {start}, is most of the log: it lowers the average, and inflates every ratio"
    if len(gaps) < 100:
        yield "so few requests give only rough figures"


def describe(log: Trace) -> Traffic:
    named = {"bytes": log.sizes, "prompt": log.prompt, "reply": log.reply}
    amounts = {name: values for name, values in named.items() if values is not None}
    ticks, gaps = np.round(log.times * SECOND).astype(np.int64), np.diff(log.times)
    peaks = {window: _peak(log, ticks, amounts, window) for window in WINDOWS_S if window <= log.duration}
    return Traffic(
        catalog=catalog.shipped().digest,
        file=log.file,
        digest=log.digest,
        columns=dict(log.columns),
        requests=len(ticks),
        duration_s=log.duration,
        requests_per_s=log.rate,
        arrival_cv=float(gaps.std() / gaps.mean()),
        peaks=list(peaks.values()),
        busiest_minute=peaks.get(60),
        sizes={name: _sizes(values) for name, values in amounts.items()},
        notes=[*log.notes, *_cautions(log, gaps)],
    )


def _amount(name: str, value: float) -> str:
    return show(value, "bytes") if name == "bytes" else figure(value)


def _clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
