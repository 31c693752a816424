"""Leakage heats the junction, and a hotter junction leaks more."""

import math

import numpy as np

from hwfront.core.arrays import Array


def feedback(gain: Array) -> Array:
    """Return the least u with u = gain × eᵘ, which is −W(−gain). Above a gain of 1/e the heat runs away to infinity.

    Winitzki's approximation of Lambert's W is within 1 %, and three of Newton's steps finish it.
    """
    c = np.minimum(gain, (1 - 1e-12) / math.e)
    root = np.sqrt(2 - 2 * math.e * c)
    u = math.e * c / (1 + root / (1 + root * (1 / (math.e - 1) - math.sqrt(0.5))))
    for _ in range(3):
        grown = c * np.exp(u)
        u = u - (u - grown) / (1 - grown)
    return np.where(gain > 1 / math.e, math.inf, u)
