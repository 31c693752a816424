"""This module writes the CP-SAT model of one layout, for other tools to read and solve."""

import numpy as np

from hwfront.core.arrays import TOLERANCE
from hwfront.core.control import Budget, Control
from hwfront.core.design import LAYOUT, Design
from hwfront.core.goals import Criterion
from hwfront.solve.formulation import Formulation
from hwfront.systems.graph.model.layout import Layout
from hwfront.systems.graph.search.instance import Instance, RegionRelaxation
from hwfront.systems.graph.search.layouts import Region

MOST_ROUNDS = 200
BUDGET = 30.0


def _region_of(instance: Instance, design: Design) -> tuple[RegionRelaxation, list[int]]:
    layout = Layout(**design[LAYOUT])
    for chain, choices in instance.candidates.matrices.items():
        index = min(int(np.searchsorted(chain.counts, layout.nodes)), len(chain.counts) - 1)
        if (region := Region(chain, index, index)).layout == layout and (rows := choices.rows_of(design)):
            return RegionRelaxation(instance, region).placed(choices.places_of(design) or []), rows
    raise ValueError("the design is not in the search space")


def as_text(instance: Instance, figure: Criterion, best: Design, control: Control) -> str | None:
    """It minimises the figure, with the settings and the placement of `best`. None if some figure is not convex.

    Tangents are added until the model's own optimum passes the exact check, so that the file has the same answer.
    """
    relaxed, rows = _region_of(instance, best)
    problem = relaxed.subproblem(relaxed.stages((figure,))[-1])
    while problem and (parts := problem.split_on_settings()):
        problem = next(part for part in parts if np.isin(rows, part.row).all())
    if not (problem and problem.evaluator.columns.is_convex and (problem := problem.only(problem.alone[1]))):
        return None
    formulation, evaluator = Formulation(problem, Budget(BUDGET)), problem.evaluator
    model, picks = formulation.model, np.flatnonzero(np.isin(problem.row, rows))[:, None]
    total, scale = formulation.minimised(), float(formulation.scale[0])
    for _ in range(MOST_ROUNDS):
        formulation.cut_at(picks, np.zeros(1))
        formulation.bound(np.zeros(1))
        solution = model.solve(control)
        assert solution is not None
        picks = np.flatnonzero(solution[formulation.chosen])[:, None]
        vectors, holds = evaluator(evaluator.total(problem.matrix[:, picks]), whole=True)
        if holds[0] and vectors[0, 0] <= solution[total] / scale * (1 + TOLERANCE):
            break
        if not holds[0]:
            formulation.forbid(picks[:, 0])
    matrix, slots = relaxed.choices.matrix, list(relaxed.choices.matrix.rows)
    names = {total: str(figure)}
    for index, (slot, row) in enumerate(zip(problem.slot.tolist(), problem.row.tolist(), strict=True)):
        entry = matrix.options[slots[slot]].rows[row - matrix.rows[slots[slot]].start]
        names[index] = f"{slots[slot]}: " + ", ".join(f"{name} = {value}" for name, value in entry.items())
    keys = {c.searched[0] if c.searched else c.metric: c.key for c in instance.system.constraints}
    cuts = {cut.constraint: str(formulation.names[cut.figure]) for cut in formulation.cuts}
    return model.as_text(names, dict(enumerate(slots)) | {at: keys.get(name, name) for at, name in cuts.items()})
