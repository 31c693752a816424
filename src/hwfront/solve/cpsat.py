"""This is a thin layer over OR-Tools' CP-SAT, with Booleans, integers and linear constraints named by index.

It writes the model's proto directly, which takes a tenth of the time of building expressions.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from hwfront.core.arrays import Array, Indices
from hwfront.core.control import Budget, Control, OutOfBudget

MOST = 2**61


class Model:
    def __init__(self, budget: Budget, is_hard: bool = False) -> None:
        """A model that `is_hard` is worth an LP.

        Presolve stays off: with coefficients as large as these, that of OR-Tools 9.15 has cut off true optima. So has
        its detection of bounds that at least one of several literals enforces, which is off too.
        """
        self.model, self.budget = cp_model.CpModel(), budget
        self.proto, self.solver = self.model.proto, cp_model.CpSolver()
        self.count = 0
        parameters = self.solver.parameters
        parameters.num_workers, parameters.random_seed = 1, 1  # the same answer on every run
        parameters.cp_model_presolve, parameters.linearization_level = False, 2 if is_hard else 0
        parameters.cp_model_probing_level, parameters.symmetry_level, parameters.cut_level = 0, 0, 0
        parameters.auto_detect_greater_than_at_least_one_of = False
        parameters.catch_sigint_signal, parameters.relative_gap_limit = False, 0.01 if is_hard else 0.0

    def variables(self, count: int, most: int = 1) -> Indices:
        """Add whole-number variables from 0 to `most`, which by default are Booleans, and return their indices."""
        for _ in range(count):
            self.proto.variables.add().domain.extend((0, most))
        self.count += count
        return np.arange(self.count - count, self.count)

    def exactly_one(self, literals: Iterable[int]) -> None:
        self.proto.constraints.add().exactly_one.literals.extend(literals)

    def any_of(self, literals: Iterable[int]) -> None:
        self.proto.constraints.add().bool_or.literals.extend(literals)

    def at_most(self, variables: Indices, coefficients: Array, bound: float, only_if: Iterable[int] = ()) -> int:
        """Require Σ coefficient × variable ≤ bound, in whole numbers, and return the constraint's index."""
        constraint, used = self.proto.constraints.add(), np.flatnonzero(coefficients)
        constraint.enforcement_literal.extend(only_if)
        constraint.linear.vars.extend(variables[used].tolist())
        constraint.linear.coeffs.extend(coefficients[used].astype(np.int64).tolist())
        constraint.linear.domain.extend((-MOST, _whole(bound)))
        return len(self.proto.constraints) - 1

    def move(self, constraint: int, bound: float) -> None:
        self.proto.constraints[constraint].linear.domain[1] = _whole(bound)

    def minimise(self, variables: Indices, coefficients: Array, unit: float = 1.0) -> None:
        """Set the objective. `unit` only scales its value as the solver reports it."""
        self.proto.clear_objective()
        used = np.flatnonzero(coefficients)
        self.proto.objective.scaling_factor = unit
        self.proto.objective.vars.extend(variables[used].tolist())
        self.proto.objective.coeffs.extend(coefficients[used].astype(np.int64).tolist())

    def solve(self, control: Control) -> Indices | None:
        """Return each variable's value in the best solution, or None once it is proven that there is none."""
        if self.budget.seconds <= 0:
            raise OutOfBudget
        self.solver.parameters.max_deterministic_time = self.budget.seconds
        statuses: list[Any] = []
        thread = threading.Thread(target=lambda: statuses.append(self.solver.solve(self.model)))
        thread.start()
        control.tally.solves += 1
        try:
            while thread.is_alive() and not control.is_over():
                thread.join(0.02)
        finally:  # on Ctrl-C too
            while thread.is_alive():
                self.solver.stop_search()
                thread.join(0.02)
        control.check()
        if statuses == [cp_model.MODEL_INVALID] or not statuses:
            raise RuntimeError(f"CP-SAT refused its model: {self.model.validate()}")
        self.budget.seconds -= self.solver.deterministic_time + Budget.SET_UP
        if statuses == [cp_model.UNKNOWN]:
            raise OutOfBudget
        return None if statuses == [cp_model.INFEASIBLE] else np.array(self.solver.response_proto.solution)

    @property
    def least(self) -> float:
        """This is the value that the last solve proved the objective to be at least."""
        return float(self.solver.best_objective_bound)

    def as_text(self, names: Mapping[int, str], constraint_names: Mapping[int, str]) -> str:
        """Return the model in protobuf's text format, which CP-SAT's own tools read."""
        for index, name in names.items():
            self.proto.variables[index].name = name
        for index, name in constraint_names.items():
            self.proto.constraints[index].name = name
        return str(self.proto)


def _whole(bound: float) -> int:
    """Return a bound rounded up to a whole number, which can only relax a constraint."""
    return math.ceil(min(max(bound, 1 - MOST), MOST))
