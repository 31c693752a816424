"""This module chooses which designs of a long front to show first."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from hwfront.studies.front.frontier import Frontier


def start(front: Frontier) -> int:
    """Return the index of the knee or, for a fleet, whose knee is far out, that of the cheapest point."""
    if front.knee is not None and front.scenario.system.study_defaults.useful_within == math.inf:
        return front.knee
    return front.extremes.get(front.scenario.form.objective, front.extremes[front.objectives[0]])


def useful(front: Frontier) -> list[int]:
    """Return the indices of all points, except a fleet's very dear ones where cost is an objective."""
    form, every = front.scenario.form, list(range(len(front.points)))
    factor = front.scenario.system.study_defaults.useful_within
    if factor == math.inf or form.objective not in front.objectives:
        return every
    costs = [point.metrics[form.metrics[form.objective].key] for point in front.points]
    near = [index for index in every if costs[index] <= factor * min(costs)]
    return near if len(near) > 1 else every


def most_different(front: Frontier, count: int) -> list[int]:
    """Choose the extremes and the knee, and then each time the useful point that is farthest from those chosen.

    Distance is the largest ratio on any objective.
    """
    keys = [front.scenario.form.metrics[name].key for name in front.objectives]
    logs = np.log([[max(point.metrics[key], 1e-300) for key in keys] for point in front.points])
    chosen = [index for index in range(len(logs)) if front.marks(index)]
    rest = [index for index in useful(front) if index not in chosen]
    while rest and len(chosen) < count:
        distances = np.abs(logs[rest, None] - logs[chosen]).max(axis=2).min(axis=1)
        chosen.append(rest.pop(int(distances.argmax())))
    return sorted(chosen)
