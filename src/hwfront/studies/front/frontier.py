"""This module finds the Pareto front."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from hwfront.core import metrics
from hwfront.core import objectives as aims
from hwfront.core.arrays import Array
from hwfront.core.control import Control
from hwfront.core.design import PLACEMENT
from hwfront.core.documents.blocks import BOLD, QUIET, Document, Drawing, Gap, OnPage, Table, paragraph
from hwfront.core.documents.charts import Chart
from hwfront.core.documents.description import differences_in_words, differing_slots, row_by_row, star_note
from hwfront.core.evaluation import Evaluation, verified
from hwfront.core.goals import Incumbent
from hwfront.core.metrics import MetricSpec
from hwfront.core.objectives import Objective
from hwfront.core.results import Row
from hwfront.core.scenario import Scenario
from hwfront.core.space import Space
from hwfront.inputs import fields
from hwfront.inputs.errors import InputError, Mistake, listing, noting
from hwfront.inputs.fields import Data
from hwfront.inputs.units import counted, show
from hwfront.solve.archive import COARSER, Coarsened, Crowded, ParetoArchive, resolution_proven
from hwfront.studies import conflicts, near_miss, verdicts
from hwfront.studies.front import selection
from hwfront.studies.front.explorer import Explorer
from hwfront.studies.front.front_chart import front_chart
from hwfront.studies.recommendation import WITHIN, recommend
from hwfront.studies.search_result import SearchResult
from hwfront.studies.so_far import FrontSoFar

MOST_POINTS_SHOWN = 12

DEFAULT_RESOLUTION, OF_FOUR_OBJECTIVES = 0.005, 0.05
SMALL = 48
"""A front of no more points than this is found in one pass."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Frontier(SearchResult):
    status: Literal["complete", "among-candidates", "partial", "infeasible"]
    objectives: list[str]
    resolution: float
    """This is the resolution asked for or, if the search was stopped, `complete_to` where there is one."""
    complete_to: float | None
    """Every feasible design is matched by a listed one to within this share. It is None if nothing was proven."""
    points: list[Evaluation] = field(repr=False)
    """The points are in order of the first objective."""
    extremes: dict[str, int]
    """This gives, for each objective, the index of the point that is best for it."""
    knee: int | None
    """This is the index of the point nearest to the best of everything, with each logarithm scaled to its range."""
    recommended: dict[str, Evaluation] = field(default_factory=dict, repr=False)
    """This gives, for each objective, the most conventional design within 2 % of the best. It may be off the front."""
    edges: list[str]
    given: Evaluation | None = field(repr=False)

    def marks(self, index: int) -> list[str]:
        """Return the objectives for which a point is best, and `knee` if it is the knee."""
        return [name for name, at in self.extremes.items() if at == index] + (["knee"] if self.knee == index else [])

    def compose(self, page: Document) -> None:
        if self.reason:
            return self.compose_conflict(page)
        page += self.status_verdict(), paragraph(self.promise)
        self.compose_proof(page)
        if self.points:
            page += map(paragraph, self.points[0].words.expected_error())
            page += self.recommendations()
            page.append(OnPage(lambda: [Explorer(self)], self._as_tables()))
        page += self.ways_out()
        return self.compose_limits(page, self.edges)

    @property
    def promise(self) -> str:
        """This says in words what is known of the designs that are not on the front."""
        count, within = counted(len(self.points), "design"), f" to within {show(self.resolution, 'share')}"
        if not self.is_finished:
            matched = (
                ""
                if self.complete_to is None
                else f" Even so, every feasible design is matched by one of them{within}."
            )
            return f"{count} found before {self.why_stopped}. Others may beat them.{matched}"
        over = listing(self.scenario.form.metrics[name].label for name in self.objectives)
        others = "feasible design" if self.status == "complete" else "design made of the candidates"
        matched = f"is matched or beaten by one of them{within if self.resolution else ''}"
        return f"{count} on the front over {over}. Every {others} {matched}."

    def recommendations(self) -> Iterator[Table]:
        if every := list(self.recommended.values()):
            metrics, others = self.scenario.form.metrics, [*every, *self.points]
            rows = [
                [metrics[name].label, *(e.shown(each, 4) for each in self.objectives), e.words.hardware(others)]
                for name, e in self.recommended.items()
            ]
            header = ["for", *(metrics[name].label for name in self.objectives), "design"]
            caption = f"Recommended: the most conventional designs within {show(WITHIN, 'share')} of the best"
            yield Table("l" + "r" * len(self.objectives) + "w", rows, header, caption)

    def _as_tables(self) -> Document:
        """List a short front with every slot that differs, and of a long one the designs that differ most."""
        page, points, metrics = Document([Drawing(self.chart), Gap()]), self.points, self.scenario.form.metrics
        shown = (
            selection.most_different(self, MOST_POINTS_SHOWN) if len(points) > MOST_POINTS_SHOWN else range(len(points))
        )
        figures = list(self.objectives)
        figures += ["unit_price"] if self.scenario.is_sold_by_the_piece and "unit_price" not in figures else []
        columns = [
            ["#", *(str(i + 1) for i in shown)],
            [
                "best for",
                *(", ".join(metrics[m].label if m in metrics else "balance" for m in self.marks(i)) for i in shown),
            ],
            *([metrics[name].label, *(points[i].shown(name, 4) for i in shown)] for name in figures),
        ]
        if len(shown) < len(points):
            words, align = [["design", *(points[i].words.hardware(points) for i in shown)]], "w"
        else:
            counts = [["accelerators", *(point.words.listed("accelerators") for point in points)]]
            words = [
                *(counts if points[0].words.contrast == "accelerators" else ()),
                *differences_in_words(points, True),
            ]
            align = "l"
        header, *rows = zip(*columns, *words, strict=True)
        page.table(f"r{align}" + "r" * len(figures) + align * len(words), rows, header)
        if len(shown) < len(points):
            page.say(
                (f"These {len(shown)} differ most. --csv and --json list all {len(points)}, with every part.", QUIET),
                indent=2,
            )
        star_note(page, points)
        page.gap()
        differ, same = differing_slots(points)
        if same := [slot for slot in same if slot not in points[0].words.inapplicable()]:
            page.say(
                ("In all: " if differ else "Design: ", BOLD),
                "; ".join(f"{slot} {points[0].words.starred(slot)}" for slot in same),
            )
        if given := self.given:
            own = ", ".join(given.shown(name, 4) for name in figures)
            page.say(("Given: ", BOLD), own if given.feasible else f"{own}, and it fails")
        return page

    def to_rows(self) -> list[Row]:
        head = {"scenario": self.scenario.name, "status": self.status}
        return [
            head | {"point": i + 1, "best_for": " ".join(self.marks(i))} | p.words.cells() | {"differs": differs}
            for i, (p, differs) in enumerate(zip(self.points, row_by_row(self.points), strict=True))
        ]

    def chart(self) -> Chart | None:
        return front_chart(self)


def read(
    objectives: object,
    resolution: object,
    among: Mapping[str, MetricSpec] = metrics.EVERY,
    usual: float = DEFAULT_RESOLUTION,
) -> tuple[list[str], float]:
    """Return the objectives and the resolution, which if None is the `usual` one, or coarser for four objectives."""
    problems: list[Mistake] = []
    words = objectives.replace(",", " ").split() if isinstance(objectives, str) else objectives
    names = []
    for word in words if isinstance(words, list | tuple) else [words]:
        with noting(problems, "objectives", word):
            names.append(metrics.find(word, among).name)
    if not problems and not (2 <= len(names) <= 4 and len(set(names)) == len(names)):
        problems.append(Mistake("objectives", "give two to four different metrics, such as power,cost", names))
    if resolution is None:
        resolution = max(usual, OF_FOUR_OBJECTIVES) if len(names) == 4 else usual
    share = fields.read_value(fields.Number("share", 1e-12, 1, zero=True), resolution, "resolution", problems)
    if problems:
        raise InputError(*problems)
    return names, share


def _knee(values: Array) -> int | None:
    if values.shape[1] < 3:
        return None
    values = np.log(values.clip(1e-300, 1e300))  # or one far end of a front would set its scale
    low, span = values.min(axis=1, keepdims=True), np.ptp(values, axis=1, keepdims=True)
    return int((((values - low) / np.where(span > 0, span, 1)) ** 2).sum(axis=0).argmin())


def _fill(space: Space, front: ParetoArchive, resolution: float, control: Control, shown: FrontSoFar) -> float:
    """Fill in between the extremes, from coarse to fine. Return the resolution to which the front is complete."""
    points = np.maximum(front.vectors[: front.count], 1e-300)
    passes, front.most_points, reached = [resolution], SMALL, math.inf
    if space.works_on_the_worst:
        front.most_points = math.inf
    elif front.designs:  # the extremes
        reached = float(np.nan_to_num(points / points.min(axis=1, keepdims=True), nan=1).max(axis=0).min() - 1)
    else:
        passes[:0] = [r for r in COARSER[1:2] if r > 2 * resolution]
    while passes:
        control.report(f"refining to {show(passes[0], 'share')}", 1 / (1 + len(passes)))
        goal = Coarsened(front, 1 + passes[0]) if passes[1:] else front
        shown.goal, shown.reached = goal, min(shown.reached, reached)
        try:
            share = space.search(goal, control, front.designs if PLACEMENT in space.scenario.design else ())
            if share < math.inf:
                return min(reached, resolution_proven(share, passes[0]))
            if not front.designs:  # there is none at any resolution
                return resolution
            reached = passes.pop(0)
        except Crowded:
            passes, front.most_points = [*(r for r in COARSER if 2 * resolution < r < reached), resolution], math.inf
    return reached


def _search(space: Space, front: ParetoArchive, share: float, control: Control, shown: FrontSoFar) -> float | None:
    """Find the extremes and what lies between. Return the resolution to which the front is complete, if any."""
    names, proven = shown.names, True
    reached = None
    if PLACEMENT in space.scenario.design:  # an exact extreme can take longer than all the rest, so they come last
        with near_miss.leaving_time(space, front, control):
            reached = _fill(space, front, share, control, shown)
    for step, name in enumerate(names):  # each extreme exactly, then what lies between
        if control.stopped or (reached is not None and not front.designs):
            break
        control.report(f"least {name}", step / (len(names) + 1))
        best = Incumbent([name, *names])
        proven = space.search(best, control, front.designs) == math.inf
        if best.design is None or best.vector is None:
            break
        vector = best.vector[[best.criteria.index(figure) for figure in front.criteria]]
        same = np.isclose(front.vectors[: len(names)], vector[: len(names), None], rtol=1e-9, atol=0).all(axis=0)
        if not same.any() and (proven or front.wants(vector[:, None])[0]):
            front.add(vector, best.design)
    else:
        reached = _fill(space, front, share, control, shown) if proven and reached is None else reached
    if reached is None and front.designs:  # it was stopped among the extremes, and a stopped search only gives a bound
        reached = resolution_proven(space.search(front, control), share)
    return None if reached == math.inf else reached


def frontier(
    scenario: Scenario,
    objectives: object,
    resolution: object,
    control: Control,
    usual: float = DEFAULT_RESOLUTION,
    recommends: bool = False,
) -> Frontier:
    names, share = read(scenario.front if objectives is None else objectives, resolution, scenario.form.metrics, usual)
    aims.require_bounded(scenario, names)
    space, front = scenario.system.space(names), ParetoArchive(names, share)
    with FrontSoFar(space, front, names, control) as shown:
        reached = _search(space, front, share, control, shown)
    why: Data = {"relaxations": near_miss.in_the_time_left(space, control)}
    proven, proof = not control.stopped, control.tally.proof(space.size)
    order = np.lexsort(front.vectors[::-1])
    values, points = front.vectors[: len(names), order], [verified(scenario, front.designs[i]) for i in order]
    given = verdicts.given_in_time(scenario, control)
    not_searched = verdicts.not_searched(space, given, names, values / (1 + share) if proven else None)
    if proven and not points:
        why = conflicts.explain(space, Objective("cost", ("cost",)), control)
    found = Frontier(
        scenario=scenario,
        status=verdicts.status_of_many(space, proven, bool(points)),
        proof=proof,
        objectives=names,
        resolution=max(share, reached or 0),
        complete_to=reached if space.is_exhaustive else None,
        not_searched=not_searched,
        points=points,
        extremes={name: int(row.argmin()) for name, row in zip(names, values, strict=True) if points},
        knee=_knee(values),
        edges=list(dict.fromkeys(key for point in points for key in space.edges(point.assessment.design))),
        given=given,
        left_out=space.left_out,
        stopped=control.stopped,
        **why,
    )
    each = {
        name: recommend(space, [name, *names], points[at], WITHIN, control, is_proven=True)
        for name, at in found.extremes.items()
        if recommends and found.status == "complete"
    }
    return replace(found, recommended={name: design for name, (design, how) in each.items() if how.proven})
