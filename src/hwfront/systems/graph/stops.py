"""This module traces a block's way through one design, stop by stop, for explanations and the simulator."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from hwfront.systems.components.table import Stage
from hwfront.systems.graph.model.latency import Case
from hwfront.systems.graph.model.timing import Terms

if TYPE_CHECKING:
    from hwfront.systems.graph.assessment import GraphAssessment


@dataclass(frozen=True)
class Stop:
    """A stop is a stage that takes time, on the way of one task."""

    task: int
    slot: str
    stage: Stage
    terms: Terms
    beside: tuple[tuple[float, float], ...] = ()
    """These are the mean and the CV of each shorter service that overlaps its own."""

    @property
    def name(self) -> str:
        return self.stage.name

    @property
    def server(self) -> tuple[str, int | None]:
        """This is the slot and the channel that it queues for."""
        return self.slot, np.asarray(self.stage.channel).item()


def stops_along(a: GraphAssessment, case: Case, tasks: Sequence[int] | None = None) -> list[Stop]:
    """Return the stops in a block's order: each task's inbound stages, and then its outbound ones backwards.

    They are of the case's path, or of other `tasks` in its mode, which are without what other workloads add.
    """
    found, timing = [], a.timing
    if tasks is None:
        terms = np.array(timing.along(case)).T.tolist()
    else:
        terms = np.array(timing.terms)[:, case.mode, timing.stages.of(tasks)].T.tolist()
    for at, task in enumerate(t for t in (case.path if tasks is None else tasks) if t in timing.stages.tasks):
        for slot, use, index in a.matrix.stages_of(task, a.places[task]):
            stage = a.matrix.tables[slot][use].stages[index]
            found.append(Stop(task, slot, stage, Terms(*terms[a.index(slot)][2 * at + index])))
    if a.scenario.workloads[case.workload].stream.overlap:
        found = _side_by_side(a, found)
    return [stop for stop in found if stop.terms.fixed or stop.terms.service or stop.terms.own_wait > 0]


def _side_by_side(a: GraphAssessment, stops: list[Stop]) -> list[Stop]:
    """Of the accelerator's stages only the longest keeps its service, which hides that of the others."""
    own = sorted((s for s in stops if not a.routing.nodes[s.slot].on_host), key=lambda s: s.terms.service)
    beside = tuple((s.terms.service, s.terms.service_cv) for s in own[:-1] if s.terms.service)
    changed = {id(s): replace(s, terms=s.terms._replace(service=0.0)) for s in own[:-1]}
    changed |= {id(s): replace(s, beside=beside) for s in own[-1:]}
    return [changed.get(id(s), s) for s in stops]


def slowest_case(a: GraphAssessment, workload: int | None = None, task: int | None = None) -> Case:
    """Return the slowest path of the system or of a workload, or the slowest to a task with a budget."""
    cases = (case for case in a.system.cases if workload in (None, case.workload))
    cases = (case for case in cases if (case.is_whole if task is None else case.path[-1] == task))
    return max(cases, key=lambda case: a.formula("latency" + case.suffix))
