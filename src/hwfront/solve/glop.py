"""This is a thin layer over GLOP, which is OR-Tools' solver of linear programs."""

import math
from typing import Any

import numpy as np
from ortools.linear_solver.python import model_builder_helper as builder
from scipy import sparse

from hwfront.core.arrays import Array

PARAMETERS = "use_preprocessing: false max_number_of_iterations: 5000"
"""The programs are small and dense, so presolve costs more than it saves."""


def minimise(costs: Array, matrix: Array, least: Array, most: Array) -> tuple[Array, Array] | None:
    """Minimise costs · x for x ≥ 0 and least ≤ matrix · x ≤ most. Return x and the rows' duals, or None on failure."""
    model, solver = builder.ModelBuilderHelper(), builder.ModelSolverHelper("glop")
    rows: list[Any] = [0 * costs, 0 * costs + math.inf, costs, least, most, sparse.csr_matrix(matrix)]
    model.fill_model_from_sparse_data(*rows)
    solver.set_solver_specific_parameters(PARAMETERS)
    solver.solve(model)
    if solver.status() != builder.SolveStatus.OPTIMAL:
        return None
    return np.asarray(solver.variable_values()), np.asarray(solver.dual_values())
