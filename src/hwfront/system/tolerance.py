"""The chance that a part stays under its ceiling when its capacity is uncertain.

A slot's true capacity is the catalogue's × (1 + t·u), with t its tolerance and u uniform on [−1, 1]. All copies of a
slot share one u, since it is the catalogue's figure that is uncertain. Slots are independent.
"""

import numpy as np

from hwfront.components.table import Array, Column
from hwfront.inputs.scenario import Scenario
from hwfront.system.fold import TOLERANCE


def hold_chance(load: Column, ceiling: float, tolerance: Column) -> Array:
    """P(load / (1 + t·u) ≤ ceiling) = (1 + t − load/ceiling) / 2t, within [0, 1]. A design's is its slots' product.

    It never rises with the load. With t = 0 it is 1 up to the ceiling, and 0 beyond.
    """
    spare = 1 + tolerance - np.asarray(load) / (ceiling * (1 + TOLERANCE))
    return np.asarray(np.clip(spare / np.maximum(2 * tolerance, 1e-100), 0.0, 1.0))


def capacity_tolerance(scenario: Scenario, slot: str) -> float:
    """t of a slot; 0 for one that cannot fill up, such as the cooling."""
    return scenario.catalog.constants.get(f"capacity_tolerance.{'own' if slot in scenario.components else slot}", 0.0)
