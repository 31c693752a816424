"""This module checks a search's verdict against the given design, and says what its space leaves out."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from typing import Literal

import numpy as np

from hwfront.core.arrays import TOLERANCE, Array
from hwfront.core.control import Control, Stopped
from hwfront.core.evaluation import Evaluation, evaluate_given
from hwfront.core.goals import Criterion
from hwfront.core.scenario import Scenario
from hwfront.core.space import Space

GRACE_SECONDS = 2
"""The given design's log may take this long to replay once the time is up."""


def given_in_time(scenario: Scenario, control: Control) -> Evaluation | None:
    """Evaluate the given design, unless there is none or replaying its log would run well past the time limit."""
    late = Control()
    late.deadline = max(control.deadline, time.monotonic()) + GRACE_SECONDS
    late.operator = None
    with contextlib.suppress(Stopped), late.during_replays():
        return evaluate_given(scenario) if scenario.has_design and not scenario.design_problems() else None
    return None


def _is_practical(given: Evaluation) -> bool:
    """Return whether a design meets the platform's practical limits, which bind only a search."""
    a = given.assessment
    return not any(c.is_broken(*a.measure(c)) for c in a.system.constraints if c.key == "limits.practical" and c.wish)


def not_searched(
    space: Space, given: Evaluation | None, figures: Sequence[Criterion], found: Array | None
) -> list[str]:
    """Say what the search left out.

    `found` has a column of figures for each design of a proven front, and is None without a proof.

    A given design that passes and that none of them matches must lie outside the space. If not, the proof is false.
    """
    names = list(space.not_searched())
    if given and given.feasible and found is not None:
        own = np.array([given.assessment.score(figure) for figure in figures])[:, None]
        if not np.isnan(own).any() and not (found <= own * (1 + 10 * TOLERANCE)).all(axis=0).any():
            if space.holds(given.assessment.design) and _is_practical(given):
                raise RuntimeError(f"the search missed the given design of {space.scenario.name}, which refutes it")
            names.insert(0, "the given design, which passes and does better, but which [search] or [limits] leaves out")
    return names


def of_best(
    space: Space, given: Evaluation | None, figure: Criterion, best: float | None, is_proven: bool
) -> list[str]:
    """Say what a search for one figure left out. `best` is None if nothing was found."""
    return not_searched(space, given, [figure], np.array([[] if best is None else [best]]) if is_proven else None)


def is_proven_empty(space: Space) -> bool:
    """Return whether a finished search that found nothing proves that there is nothing."""
    return space.is_exhaustive or any(space.shortfalls())


def status_of_many(
    space: Space, is_finished: bool, has_designs: bool
) -> Literal["complete", "among-candidates", "partial", "infeasible"]:
    """Return the status of a front, a sweep or a map."""
    if is_finished and has_designs:
        return "complete" if space.is_exhaustive else "among-candidates"
    return "infeasible" if is_finished and is_proven_empty(space) else "partial"
