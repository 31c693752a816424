"""The layer over CP-SAT gives the right answer on a model that OR-Tools 9.15 gets wrong by default."""

import itertools

import numpy as np
import pytest

from hwfront.core.control import Budget, Control
from hwfront.solve.cpsat import Model


@pytest.mark.parametrize("is_hard", [False, True])
def test_a_bound_that_only_some_choices_enforce_does_not_bind_the_others(is_hard):
    for order in itertools.permutations(range(4)):
        model = Model(Budget(10.0), is_hard)
        only, other, wakes, *choices = model.variables(7).tolist()
        first, *others = (choices[at] for at in order)
        cost, delay = model.variables(2, 2**48).tolist()
        model.exactly_one([only])
        model.exactly_one(choices)
        model.any_of([-first - 1, wakes])
        model.at_most(np.array([only, cost]), np.array([10**12, -1]), 0, [wakes])
        for literal in others:
            model.at_most(np.array([other, delay]), np.array([10**11, -1]), 0, [literal])
        model.minimise(np.array([cost]), np.ones(1))
        assert model.solve(Control())[cost] == 0
