"""This module turns values into pixels, and finds the round values that label an axis."""

from __future__ import annotations

import math
from collections.abc import Iterable

from hwfront.core.documents.charts import Axis

LOG_ABOVE = 20
"""An axis that is free to choose is logarithmic when its values span more than this ratio."""


class Scale:
    """A scale takes the ends of the axis to 0 and 1."""

    def __init__(self, axis: Axis, values: Iterable[float]) -> None:
        listed = sorted(value / axis.per for value in values)
        low, high = listed[0], listed[-1]
        self.axis, self.log = axis, low > 0 and (high > LOG_ABOVE * low if axis.log is None else axis.log)
        from_zero = axis.zero and not self.log
        low, high = self._plain(0 if from_zero else low), self._plain(high)
        margin = 0 if axis.tight else 0.06 * (high - low)
        if high - low <= 1e-9 * abs(high):
            margin = 0.3 if self.log else 0.1 * abs(high) or 1
        self._low, self._high = low - margin * (not from_zero), high + margin

    def _plain(self, value: float) -> float:
        return math.log10(value) if self.log else value

    def __call__(self, value: float) -> float:
        """Return a value's place on the axis. A value beyond an end stands at that end."""
        place = (
            (self._plain(value / self.axis.per) - self._low) / (self._high - self._low)
            if value > 0 or not self.log
            else 0
        )
        return min(max(place, 0), 1)

    @property
    def title(self) -> str:
        return self.axis.title + (" (log scale)" if self.log else "")

    def _even(self, low: float, high: float, most: int) -> list[float]:
        power = 10.0 ** math.floor(math.log10((high - low) / most))
        for step in (power * factor for factor in (1, 2, 5, 10, 20)):
            step = max(step, 1) if self.axis.whole else step
            first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
            if last - first < most:
                break
        return [n * step for n in range(first, last + 1) if n >= 0]

    def _decades(self, most: int) -> list[float]:
        low, high = self._low - 1e-9, self._high + 1e-9
        for factors, stride in (((1, 2, 5), 1), ((1, 3), 1), *(((1,), n) for n in (1, 2, 3, 6, 12))):
            powers = (n for n in range(math.floor(low), math.ceil(high) + 1) if not n % stride)
            values = [f * 10.0**n for n in powers for f in factors if low <= math.log10(f) + n <= high]
            if len(values) <= most:
                break
        return values if len(values) > 1 else self._even(10**low, 10**high, 3)

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Return round values, each with a label that has all its digits."""
        values = self._decades(most) if self.log else self._even(self._low, self._high, most)
        exact = [float(f"{value:.12g}") for value in values]
        digits = (next(d for d in range(1, 13) if float(f"{v:.{d}g}") == v) for v in exact)
        return [(v * self.axis.per, self.axis.show(v, d)) for v, d in zip(exact, digits, strict=True)]
