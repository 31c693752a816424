"""This module finds the largest value of a key that the limits allow."""

from __future__ import annotations

import bisect
import contextlib
from dataclasses import replace
from functools import cache
from typing import Literal

from hwfront.core import bisection, objectives
from hwfront.core.control import Control, Stopped
from hwfront.core.design import Design
from hwfront.core.evaluation import verified
from hwfront.core.keys import numeric_key
from hwfront.core.objectives import Objective
from hwfront.core.scenario import Scenario
from hwfront.inputs.errors import InputError, Mistake
from hwfront.studies.optimise import Maximum, Optimum, optimise

MOST_TRIED = 2000
"""At most this many values are tried one by one, above what bisection found."""


def maximise(scenario: Scenario, name: str, objective: Objective, control: Control, within: float) -> Optimum:
    """Find the largest feasible value of a key, and the best design there."""
    key = numeric_key(scenario, name, "maximise")
    objectives.require_bounded(scenario, objective.leading)
    start = key.value or max(key.kind.low, min(1, key.kind.high))
    base = scenario.changed(key.at(start)).system.space(objective.needs)
    found: dict[float, Design] = {}

    @cache
    def holds(value: float) -> bool:
        control.report(f"trying {key.show(value)}")
        control.check()
        overrides = {k: v for k, v in key.at(value).items() if k == key.name}
        if design := base.changed(overrides).find_any(control, list(found.values())[-1:]):
            found[value] = design
        return design is not None

    beyond: Literal["proven", "monotone", "unknown"] = "monotone" if base.is_exhaustive else "unknown"
    with contextlib.suppress(Stopped):
        good, bad = bisection.highest(key.kind, start, holds)
        if good is not None and bad is None and key.kind.high > 1e6:
            raise InputError(Mistake("maximise", "no limit stops it from growing; add one, or name another key", name))
        if scenario.system.has_gaps(key):
            every = key.kind.among or base.scenario.system.possible_values(key, objective.needs, control)
            above = (every or ())[bisect.bisect(every or (), good or 0) :][::-1]
            beyond = "proven" if every is not None and len(above) <= MOST_TRIED else "unknown"
            if higher := next(filter(holds, above[-MOST_TRIED:]), None):
                good, bad = higher, higher + 1 if higher < above[0] or beyond == "proven" else None
        if good is None:
            return optimise(scenario, objective, control, within=within)
        result = optimise(scenario.changed(key.at(good)), objective, control, found[good], within=within)
        if result.best:
            return replace(result, maximum=Maximum(key.name, good, bad, beyond))
    proof, aim = control.tally.proof(base.size), objective.to_dict()
    result = Optimum(
        scenario=scenario, proof=proof, status="unknown", objective=aim, gap=None, best=None, stopped=control.stopped
    )
    if not found:
        return result
    there = scenario.changed(key.at(most := max(found)))
    maximum = Maximum(key.name, most, None, "unknown")
    return replace(result, scenario=there, status="feasible", best=verified(there, found[most]), maximum=maximum)
