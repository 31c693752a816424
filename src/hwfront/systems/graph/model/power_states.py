"""This module gives each option's speed and power in each mode, under its level and with its idle units gated."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hwfront.core import economics
from hwfront.core.arrays import Array, Indices, Mask
from hwfront.core.design import LEVELS
from hwfront.core.formulas import Metric, Metrics
from hwfront.core.scenario import Mode
from hwfront.systems.components.engine import CHANNELS_A_UNIT
from hwfront.systems.components.kind import Level
from hwfront.systems.graph.model.silicon import Constants, parts_w
from hwfront.systems.graph.scenario import GraphScenario
from hwfront.systems.modes import LIMITED

if TYPE_CHECKING:
    from hwfront.systems.graph.model.option_matrix import OptionMatrix

GATING = Metrics()
"""These replace some of `SILICON` where the leakage of the units that can be gated counts in their own power."""
BATTERY = Metrics()


@GATING.define("W")
def leakage(
    all_leaking: Array, all_edge: Array, pad_width: Array, leakage_per_mm2: Array, constants: Constants
) -> Array:
    """The rest of the die leaks, and a pad-limited die leaks as its pad limit does."""
    return np.maximum(constants["floorplan_factor"] * all_leaking, pad_width * all_edge) * leakage_per_mm2


@GATING.define("W")
def one_leakage(one_leaking: Array, pad_limit: Array, leakage_per_mm2: Array, constants: Constants) -> Array:
    return np.maximum(constants["floorplan_factor"] * one_leaking, pad_limit) * leakage_per_mm2


@BATTERY.define("s", is_monotone=False, inverse="drain")
def battery_life(power: Array, battery: float) -> Array:
    """Battery life = the battery's energy / the average power."""
    return battery / power


@BATTERY.define("1/s")
def drain(power: Array, battery: float) -> Array:
    """Return 1 / battery life, which a search can minimise."""
    return power / battery


def _in_a_mode(watts: Array, leakage: Array, overhead: Array) -> Array:
    return np.asarray(economics.power(parts_w(watts, leakage), overhead))


def name_in(metric: str, mode: Mode) -> str:
    return f"{metric} in {mode.name}"


def metrics_of(scenario: GraphScenario) -> Iterator[Metric]:
    """Yield the metrics of the battery, of gating, and of each mode that has limits."""
    yield from BATTERY.values() if scenario.requirements.battery else ()
    yield from GATING.values() if scenario.has_power_states else ()
    for index, mode in enumerate(scenario.modes):
        for name in mode.limits:
            column = f"{LIMITED[name]} {index}" if len(scenario.modes) > 1 else LIMITED[name]
            yield Metric(name_in(name, mode), "W", (column, "leakage", "overhead"), _in_a_mode)


class PowerStates(NamedTuple):
    """The first four have the shape (modes, options), and the rest have one figure for each option."""

    speed: Array
    energy: Array
    """These two are the factors of its level."""
    awake_w: Array
    """This is what all its units draw at rest while they have tasks. It includes the leakage of gated area."""
    gated_w: Array
    """This is what they draw with none."""
    gated_area: Array
    separate: Array
    """This is its count if its units are separate, and otherwise 0."""

    def at(self, options: Indices | slice) -> PowerStates:
        return PowerStates(*(each[..., options] for each in self))

    def awake(self, is_working: Mask, by_channel: Array) -> Array:
        """Return the share of each option's units that have a task in each mode."""
        busy = (by_channel[:, ::CHANNELS_A_UNIT] > 0).sum(axis=1)
        return np.where(self.separate > 0, np.minimum(busy / np.maximum(self.separate, 1), 1.0), is_working)


def of_matrix(matrix: OptionMatrix) -> PowerStates:
    """Awake = level's power × `power` + 1.15 × area × leakage, and gated = `gated_power`, if that is given and less."""
    scenario, figures, size = matrix.scenario, matrix.figures, len(matrix.slot_of)
    speed, energy, power = np.ones((3, len(scenario.modes), size))
    gated_w, separate = np.full(size, np.nan), np.zeros(size)
    for slot, own in ((slot, own) for slot, own in scenario.components.items() if own.options and slot in matrix.rows):
        rows, options = matrix.rows[slot], matrix.options[slot]
        gated_w[rows], separate[rows] = (
            options["count"] * options.figure("gated_power"),
            options["count"] * own.kind.is_separate,
        )
        for at, row in enumerate(options.rows if own.kind.levels else (), rows.start):
            levels = [own.kind.levels.get(name) or Level() for name in row[LEVELS]]
            speed[:, at], energy[:, at], power[:, at] = np.array([(v.speed, v.energy, v.power) for v in levels]).T
    area = np.where(np.isnan(gated_w), 0.0, figures["area"])
    leakage_w = area * scenario.catalog.constants["floorplan_factor"] * scenario.technology.leakage_w_per_mm2
    awake_w = figures["idle_w"] * power + leakage_w
    return PowerStates(speed, energy, awake_w, np.fmin(gated_w, awake_w), area, separate)
