"""This module searches one layout in which tasks are still to be placed.

CP-SAT chooses the options and the placement together. Each placement that it comes to is then a subproblem like any
other, whose best designs the warm start finds. Where that has seen all of them, the whole placement is cut off.
"""

from collections.abc import Callable, Sequence

import numpy as np

from hwfront.core.arrays import Array, Indices
from hwfront.core.control import Control
from hwfront.core.design import Design
from hwfront.core.goals import Goal
from hwfront.solve import enumeration
from hwfront.solve.beam_search import beam_search
from hwfront.solve.enumeration import Offer
from hwfront.solve.presolve import presolve, undominated
from hwfront.solve.proof import RelaxedModel, SubproblemBoxes, prove, prove_by_settings
from hwfront.solve.subproblem import Subproblem
from hwfront.systems.graph.search.instance import RegionRelaxation, opening
from hwfront.systems.graph.search.placement_model import Loads, PlacementModel, coupled_slots

Solve = Callable[[Subproblem | None, Offer], None]


class PlacementSearch:
    def __init__(
        self,
        relaxed: RegionRelaxation,
        goal: Goal,
        control: Control,
        in_stages: Callable[[RegionRelaxation, Solve], None],
    ) -> None:
        """`in_stages` applies a way of solving to a layout with its tasks placed."""
        self.relaxed, self.goal, self.control, self.in_stages = relaxed, goal, control, in_stages
        self.bound = 0.0
        """This bounds the goal's first figure from below, for the designs not yet ruled out."""
        self.is_settled: dict[tuple[int, ...], bool] = {}
        self.loads: Loads = {}

    def exhaust(self, hints: Sequence[Design]) -> None:
        """Offer every design that the goal wants."""
        relaxed, terms = self.relaxed, self.relaxed.stages(self.goal.criteria)[-1]
        is_convex = relaxed.instance.column_set(terms).is_convex and not relaxed.instance.floors
        if self.control.solver == "enumeration" or not is_convex:
            return self._enumerate(relaxed)
        for places in filter(None, map(relaxed.choices.places_of, hints)):
            self.warm_start(places)
        if not (problem := presolve(relaxed.subproblem(terms), self.goal)):
            return None
        coupled = [list(relaxed.choices.matrix.rows).index(slot) for slot in coupled_slots(relaxed)]
        problem = problem.only(undominated(problem) | np.isin(problem.slot, coupled))
        return prove_by_settings(
            problem, self.goal, lambda boxes, waiting: prove(boxes, _Proposals(self, boxes, waiting))
        )

    def _enumerate(self, relaxed: RegionRelaxation) -> None:
        """Place the tasks one by one, and drop a branch as soon as those placed so far rule it out."""
        self.control.check()
        if not relaxed.is_open:
            self.in_stages(relaxed, lambda problem, offer: enumeration.exhaust(problem, self.goal, self.control, offer))
        elif not self.goal.is_met and opening(relaxed, relaxed.stages(self.goal.criteria)[-1], self.goal):
            self.control.tally.enumerations += 1
            places = list(relaxed.places)
            task = next(index for index, each in enumerate(places) if len(each) > 1)
            for place in places[task]:
                self._enumerate(
                    RegionRelaxation(relaxed.instance, relaxed.region, [*places[:task], [place], *places[task + 1 :]])
                )

    def warm_start(self, places: Sequence[int]) -> bool:
        """Run the warm start on one placement. Return whether it saw every design there that the goal wants."""

        def solve(problem: Subproblem | None, offer: Offer) -> None:
            for effort in enumeration.EFFORTS[:2]:
                if problem:
                    found = beam_search(problem, self.goal, effort, whole=True)
                    offer(found.rows, found.vectors)
                    problem = None if found.is_exhaustive else presolve(problem, self.goal)
            self.is_settled[key] = problem is None

        if (key := tuple(places)) not in self.is_settled:
            self.control.check()
            self.in_stages(self.relaxed.placed(places), solve)
        return self.is_settled[key]

    def judge(self, rows: Indices, places: Sequence[int]) -> None:
        placed = self.relaxed.placed(places)
        if placed.allowed[rows].all():
            vectors, holds = placed.weigh(placed.stages(self.goal.criteria)[-1], rows[:, None])
            if holds[0] and np.isfinite(vectors).all():
                placed.offer(self.goal, rows[:, None], vectors)


class _Proposals(RelaxedModel):
    """These are the options and the placement of one part of a layout's subproblem, as the proof loop sees them."""

    def __init__(self, search: PlacementSearch, boxes: SubproblemBoxes, waiting: list[Subproblem]) -> None:
        self.search, self.boxes = search, boxes
        self.elsewhere = min((float(each.alone[0][0].min()) for each in waiting), default=np.inf)
        """This is a lower bound on the goal's first criterion in the parts that still wait."""
        self.model = model = PlacementModel(search.relaxed, boxes.problem.with_least_settings(), search.loads)
        for seen in (seen for seen, is_settled in search.is_settled.items() if is_settled):
            model.forbid(np.array(model.literals_of(seen)))

    def solve_in(self, box: Array) -> Indices | None:
        self.model.bound(box)
        return self.model.model.solve(self.search.control)

    def cut_off(self, solution: Indices, box: Array) -> bool:
        search, model, problem = self.search, self.model, self.boxes.problem
        if model.planes and search.goal.count == 1 and np.isinf(box[1:]).all():
            search.bound = max(search.bound, min(self.elsewhere, model.least()))
        picks, places = np.flatnonzero(solution[model.chosen]), model.places_in(solution)
        has_least_settings = problem.has_least_settings(problem.evaluator.total(problem.matrix[:, picks])[:, None])
        if has_least_settings and (vector := model.cut_off(picks, places, np.append(0.0, box[1:]))) is not None:
            self.boxes.note(vector, box)
        if search.warm_start(places):
            model.forbid(np.array(model.literals_of(places)))
        else:
            search.judge(problem.row[picks], places)
            model.forbid(picks, *model.literals_of(places))
        return has_least_settings
