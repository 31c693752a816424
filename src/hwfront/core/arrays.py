"""This module holds the array types and the tolerance that the models and the solvers share."""

import math
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

Mask = NDArray[np.bool_]

Indices = NDArray[np.intp]

Column = Array | float
"""This is a figure for each row, or one for all."""

TOLERANCE = 1e-9
"""Figures that differ by less than this share are equal, so that a load equal to the ceiling passes."""


def number(value: Column) -> float:
    """Return the figure of a table's only row."""
    return float(value.item()) if isinstance(value, np.ndarray) else float(value)


def exceeds(value: float, bound: float) -> bool:
    return not value <= bound * (1 + TOLERANCE)


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


T = TypeVar("T")


class once(Generic[T]):
    """This is functools.cached_property without its lock, which costs more than most of the sums it would guard."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, _owner: type | None = None) -> T:
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value
