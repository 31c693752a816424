"""The percentile's formula takes each server by itself. These notes say where two servers together may defeat it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import TYPE_CHECKING

from hwfront.core.findings import Note
from hwfront.inputs.units import show
from hwfront.systems.graph.model.latency import name_for
from hwfront.systems.graph.stops import Stop, slowest_case, stops_along
from hwfront.systems.work.flows import Scheduler

if TYPE_CHECKING:
    from hwfront.systems.graph.assessment import GraphAssessment
    from hwfront.systems.graph.model.latency import Case

NEARLY_STEADY = 0.25
"""Above this CV of the arrivals, the formula's own queue allows for items that overlap."""
LEAST_WAIT, LEAST_BUNCH = 0.1, 0.5
"""A wait behind the next item, or a bunch of other work, gets a note if it is this share of the latency."""
ADVICE = ", which the percentile leaves out; check it with `hwfront simulate`"


def _by_formula(a: GraphAssessment) -> Iterator[tuple[Case, float]]:
    """Yield the slowest path and the latency of each workload of tasks that has a percentile."""
    for index, w in enumerate(a.scenario.listed):
        if w.tasks and not w.is_guaranteed and math.isfinite(latency := a[name_for(a.scenario, w)]):
            yield slowest_case(a, index), latency


def _services(a: GraphAssessment, case: Case) -> list[Stop]:
    return [stop for stop in stops_along(a, case) if stop.terms.service]


def _period(a: GraphAssessment, case: Case) -> float:
    return float(a.layout.accelerators / a.system.rates[case.mode, case.workload])


def overtaken(a: GraphAssessment) -> Iterator[Note]:
    """A steady item may return to a server so late that its visit lasts until the next item is there."""
    for case, latency in _by_formula(a):
        w, now, longest, visits = a.scenario.listed[case.workload], 0.0, (0.0, ""), list[tuple[Stop, float]]()
        needs = w.requirements
        gap = _period(a, case) * (1 - NormalDist().inv_cdf(needs.percentile / 100) * needs.arrival_cv)
        for stop in _services(a, case) if needs.arrival_cv <= NEARLY_STEADY else ():
            now += stop.terms.contention
            for earlier, start in visits:
                if earlier.server == stop.server and now + stop.terms.service + stop.terms.service_excess > start + gap:
                    longest = max(longest, (earlier.terms.service, stop.slot))
            visits.append((stop, now))
            now += stop.terms.fixed + stop.terms.service
        if longest[0] > LEAST_WAIT * latency:
            message = f"An item of {w.name} returns to {longest[1]} when the next may be there, and can wait up to"
            yield Note("overlap", "problem", f"{message} {show(longest[0], 'seconds')} for it{ADVICE}")


def _bunch(stops: Sequence[Stop], at: Stop, period: float) -> float:
    """Return the work that a path's items pile up at a server, after the longest hold-up on their way to it.

    A hold-up of H lets H/T items gather. They leave at the pace of the slowest server before, S, and each brings X. So
    the pile is (H/T)·(X − S).
    """
    last = max(index for index, stop in enumerate(stops) if stop.server == at.server)
    before = [stop for stop in stops[:last] if stop.server != at.server]
    held = max((s.terms.contention + s.terms.contention_excess + s.terms.backlog for s in before), default=0.0)
    work = [sum(s.terms.service for s in stops[: last + 1] if s.server == each.server) for each in (at, *before)]
    return held / period * (work[0] - max(work[1:], default=0.0))


def _goes_first(a: GraphAssessment, rival: Stop, own: Stop) -> bool:
    is_ranked = a.routing.nodes[own.slot].kind.scheduler > Scheduler.FIFO
    return not is_ranked or bool(a.system.priorities[rival.task] >= a.system.priorities[own.task])


def bunched(a: GraphAssessment) -> Iterator[Note]:
    """Another workload's items may be held up at one server, and then reach an engine in a bunch."""
    paths = {case: _services(a, case) for case in a.system.cases if case.is_whole and a.scenario.has_tasks}
    for case, latency in _by_formula(a):
        engines = {stop.server: stop for stop in paths[case] if stop.stage.kind == "compute"}
        rivals = (each for each in paths if each.mode == case.mode and each.workload != case.workload)
        found = (
            (_bunch(paths[rival], stop, _period(a, rival)), rival.workload, stop.slot)
            for rival, own in itertools.product(rivals, engines.values())
            for stop in paths[rival]
            if stop.server == own.server and _goes_first(a, stop, own)
        )
        work, rival, slot = max(found, default=(0.0, 0, ""))
        if LEAST_BUNCH * latency < work < math.inf:
            names = a.routing.names
            message = f"Items of {names[rival]} can be held up, and then reach {slot} in a bunch that delays"
            yield Note("bunching", "problem", f"{message} {names[case.workload]} by {show(work, 'seconds')}{ADVICE}")
