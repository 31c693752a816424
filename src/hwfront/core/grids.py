"""This module holds the values that a search takes from a range."""

import math

STEPS_A_DECADE = 24
MOST_STEPS = 256
"""A range that takes each whole number has at most this many."""


def powers_of_two(low: float, high: float) -> list[int]:
    return [2**n for n in range(31) if low <= 2**n <= high]


def steps(low: float, high: float) -> list[float]:
    """Return 24 steps a decade, to three digits, and both ends."""
    first, last = (round(math.log10(end) * STEPS_A_DECADE) for end in (low, high))
    grid = (float(f"{10 ** (n / STEPS_A_DECADE):.3g}") for n in range(first, last + 1))
    return sorted({low, high, *(value for value in grid if low < value < high)})


def doublings(low: float, high: float) -> list[int]:
    """Return the powers of two in a span, and both its ends."""
    return sorted({int(low), int(high), *powers_of_two(low, high)})
