"""This module finds a way out quickly, where there is no time to prove which demands conflict.

It drops limits, looks for the design that comes nearest to them, and eases each one to what that design reaches. The
design shows that the way out is enough. Nothing shows that a smaller change would not do.
"""

from __future__ import annotations

import contextlib
from functools import cache

from hwfront.core import objectives
from hwfront.core.control import Control
from hwfront.core.design import Design
from hwfront.core.evaluation import evaluate_design
from hwfront.core.goals import Goal, Incumbent
from hwfront.core.space import Space
from hwfront.inputs.errors import InputError, listing
from hwfront.inputs.layers import Overrides, flags
from hwfront.inputs.units import capital
from hwfront.studies import relaxable
from hwfront.studies.relaxable import Relaxable
from hwfront.studies.search_result import Relaxation

LAST_SHARE = 0.15
"""A search that has no design when this share of its time is left gives way to the search for a near miss."""
FOR_BUDGETS = 0.4
"""This share of the time for a near miss is kept for easing budgets, should easing the limits find nothing."""


def _bounds(space: Space) -> list[Relaxable]:
    """Return the limits and budgets that the user stated as numbers."""
    return [each for each in relaxable.stated(space.scenario) if each.constraint and each.number]


def _nearest(space: Space, dropped: list[Relaxable], control: Control) -> Design | None:
    eased = space.changed(relaxable.without(space.scenario, dropped))
    names = [each.constraint.spec.name for each in reversed(dropped) if each.constraint and each.constraint.spec]
    goal = Incumbent(["cost"] if objectives.endless(eased.scenario, names[:1]) else names[:1])
    eased.search(goal, control)
    return goal.design


def _eased_for(design: Design, space: Space, dropped: list[Relaxable], at: Overrides) -> list[Relaxation]:
    scenario, messages, overrides = space.scenario, [], Overrides()
    a = scenario.changed(relaxable.without(scenario, dropped)).system.assess(design)
    for demand in dropped:
        assert demand.number and demand.number.value is not None
        value = demand.reached(scenario, a)
        if value > demand.number.value if demand.eases_upward else value < demand.number.value:
            messages.append(demand.easing_to(value))
            overrides |= demand.number.at(value)
    best = evaluate_design(scenario.changed(overrides), design)
    way = Relaxation(f"{capital(listing(messages))}; less may do", at | overrides, flags(at | overrides), best)
    return [way] if overrides and best.feasible else []


def ways_out(space: Space, control: Control, at: Overrides | None = None) -> list[Relaxation]:
    """Return a way out that eases only limits, or else one that eases budgets too, or none."""
    bounds = _bounds(space)
    limits = [each for each in bounds if not each.is_budget]
    tries = [each for each in (limits, bounds if len(bounds) > len(limits) else []) if each]
    with contextlib.suppress(InputError):  # an eased request may be too large to search
        for dropped in tries:
            with control.leaving(0 if dropped is tries[-1] else FOR_BUDGETS):
                design = _nearest(space, dropped, control)
            control.resume()
            if design:
                return _eased_for(design, space, dropped, at or {})
    return []


def leaving_time(space: Space, goal: Goal, control: Control) -> contextlib.AbstractContextManager[None]:
    """Stop a search that has found nothing a little early, if a near miss could be looked for instead."""
    bounds = cache(lambda: _bounds(space))  # asked at every check once the time is nearly up, and never before
    return control.leaving(LAST_SHARE, unless=lambda: goal.points.size or not bounds())


def in_the_time_left(space: Space, control: Control) -> list[Relaxation]:
    """Return the ways out of a search that `leaving_time` stopped, which still counts as stopped."""
    if not control.resume():
        return []
    found = ways_out(space, control)
    control.stopped = control.stopped or "time limit"
    return found
