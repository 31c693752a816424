"""This module narrows down where an answer changes, by bisection."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable

import numpy as np

from hwfront.core.arrays import Array, Mask
from hwfront.inputs.fields import Number

PRECISION = 0.005
NUMBERS_AT_ONCE = 512


def between(kind: Number, a: float, b: float, precision: float) -> float | None:
    """Return a valid value about halfway from `a` to `b`, with few digits; None once they are within `precision`."""
    low, high = sorted((a, b))
    if kind.among:
        inside = [value for value in kind.among if low < value < high]
        return inside[len(inside) // 2] if inside else None
    if high <= max(low * (1 + precision), kind.low):
        return None
    middle = math.sqrt(low * high) if low else max(high / 16, kind.low)
    if kind.whole:
        return min(max(round(middle), int(low) + 1), int(high) - 1) if high - low > 1 else None
    short = (float(f"{middle:.{digits}g}") for digits in range(2, 12))
    return next((value for value in short if abs(value - middle) <= min(middle - low, high - middle) / 4), middle)


def boundary(
    kind: Number, good: float, bad: float, holds: Callable[[float], bool], precision: float
) -> tuple[float, float]:
    """Return values within `precision` of each other, where `holds` is true at the first and false at the second."""
    while (middle := between(kind, good, bad, precision)) is not None:
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good, bad


def gallop(kind: Number, start: float, upward: bool, stop: Callable[[float], bool]) -> tuple[float, float | None]:
    """Step away from `start` by growing factors. Return the values before and at which `stop` became true."""
    value, factor = start, 2.0
    while True:
        following = min(max(value * factor if upward else value / factor, kind.low), kind.high)
        if kind.among:
            following = min(
                (v for v in kind.among if (v > value if upward else v < value)),
                key=lambda v: abs(v - value),
                default=value,
            )
        following = round(following) if kind.whole else float(f"{following:.7g}")
        if following <= value if upward else following >= value:
            return value, None
        if stop(following):
            return value, following
        value, factor = following, min(factor * 2, 1000)


def highest(kind: Number, start: float, holds: Callable[[float], bool]) -> tuple[float | None, float | None]:
    """Return the highest value that holds, if any does, and a value just above it that does not, if any does not."""
    good: float | None = start
    bad: float | None = None
    if not holds(start):
        bad, good = gallop(kind, start, False, holds)
    if good is None:
        bad, good = None, gallop(kind, start, True, holds)[1]
    if good is None:
        return None, None
    if bad is None:
        good, bad = gallop(kind, good, True, lambda value: not holds(value))
    return (good, None) if bad is None else boundary(kind, good, bad, holds, PRECISION)


def last_holding(values: range, holds: Callable[[int], bool]) -> int:
    """Return the last whole number of a range that holds, or the one before the first. Those that hold come first."""
    return values.start - 1 + bisect.bisect(values, False, key=lambda value: not holds(value))


def first_enough(is_enough: Callable[[Array], Mask], most: Array) -> Array:
    """Return, for each element, a whole number that is enough where one fewer is not, or infinity if `most` is not.

    The number doubles from 1 and is then bisected. Every element is asked about the same numbers in the same order, so
    one that is always enough where another is never gets a larger answer, even where the test is not monotone.

    A call on a short array costs little more than one on a single number. So each call asks about every number that
    the next few steps could come to, with a row for each.
    """
    low, high = np.zeros((1, np.size(most))), np.full((1, np.size(most)), math.inf)
    steps, each = max(int(math.log2(NUMBERS_AT_ONCE / max(low.size, 1) + 1)), 1), np.arange(low.size)
    while np.any((high - low > 1) & (low < most)):
        asked = []
        for _ in range(steps):  # row r leads to row r if its number is enough, and to r + the rows so far if it is not
            is_open = (high - low > 1) & (low < most)
            asked.append(middle := np.maximum(np.where(np.isinf(high), 2 * low, np.floor((low + high) / 2)), 1))
            low = np.vstack([low, np.where(is_open, middle, low)])
            high = np.vstack([np.where(is_open, middle, high), high])
        answers, row = is_enough(np.vstack(asked)), np.zeros_like(each)
        for step in range(steps):
            row = np.where(answers[2**step - 1 + row, each], row, row + 2**step)
        low, high = low[None, row, each], high[None, row, each]
    return high.reshape(np.shape(most))
