"""This module gives the chance that a part stays under its ceiling when its capacity is uncertain.

A slot's true capacity is the catalogue's × (1 + t·u), with t its tolerance and u uniform on [−1, 1]. All copies of a
slot share one u, since it is the catalogue's figure that is uncertain. Slots are independent.
"""

import numpy as np

from hwfront.core.arrays import TOLERANCE, Array, Column
from hwfront.core.scenario import Scenario


def hold_chance(load: Column, ceiling: Column, tolerance: Column) -> Array:
    """Return P(load / (1 + t·u) ≤ ceiling) = (1 + t − load/ceiling) / 2t, within [0, 1].

    It never rises with the load. With t = 0 it is 1 up to the ceiling, and 0 beyond.
    """
    spare = 1 + tolerance - np.asarray(load) / (ceiling * (1 + TOLERANCE))
    return np.asarray(np.clip(spare / np.maximum(2 * tolerance, 1e-100), 0.0, 1.0))


def risk(chance: Column) -> Column:
    """Return −ln of a chance, so that those of independent slots add."""
    return -np.log(np.maximum(chance, 1e-300))


def most_risk(confidence: float) -> float:
    return float(risk(confidence)) + 1e-12


def most_load(ceiling: Column, tolerance: Column, confidence: float) -> Column:
    """Return the load at which one slot alone holds with this confidence. It is the inverse of `hold_chance`."""
    return ceiling * (1 + tolerance * (1 - 2 * confidence))


def capacity_tolerance(scenario: Scenario, slot: str) -> float:
    """Return a slot's tolerance t, which is 0 for one that cannot fill up, such as the cooling."""
    return scenario.catalog.constants.get(f"capacity_tolerance.{'own' if slot in scenario.own_slots else slot}", 0.0)


def weakest_chances(loads: Array, tolerances: Array) -> Array:
    """Return for each slot P(its true load is the highest) = the mean over its u of Π P(another's is no higher).

    The mean is taken at 2,000 evenly spaced values of u. Slots that tie exactly share the chance.
    """
    u, chances = (np.arange(2000) + 0.5) / 1000 - 1, np.zeros(len(loads))
    for slot in np.flatnonzero(loads):
        own, others = loads[slot] / (1 + tolerances[slot] * u), np.arange(len(loads)) != slot
        chances[slot] = hold_chance(loads[others, None] / own, 1.0, tolerances[others, None]).prod(axis=0).mean()
    return np.asarray(chances / chances.sum())
