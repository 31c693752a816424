"""The bisection that looks ahead gives what one step at a time gives."""

import math

import numpy as np
import pytest

from hwfront.core.bisection import first_enough


def step_by_step(is_enough, most):
    low, high = 0, math.inf
    while high - low > 1 and low < most:
        middle = max(2 * low if math.isinf(high) else (low + high) // 2, 1)
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


@pytest.mark.parametrize("count", [1, 2, 7, 40, 600])
def test_a_threshold_is_found_exactly(count):
    needed = np.random.default_rng(count).integers(1, 5000, count)
    found = first_enough(lambda asked: asked >= needed, np.full(count, 2048.0))
    assert found.tolist() == [value if value <= 2048 else math.inf for value in needed]


@pytest.mark.parametrize("count", [1, 3, 25, 600])
def test_a_test_that_is_not_monotone_is_asked_in_the_same_order(count):
    random = np.random.default_rng(count)
    answers = random.random((count, 1025)) < np.linspace(0.05, 0.9, 1025)
    most = random.integers(1, 513, count)
    found = first_enough(lambda asked: answers[np.arange(count), np.minimum(asked, 1024).astype(int)], most)
    assert found.tolist() == [step_by_step(row.__getitem__, top) for row, top in zip(answers, most, strict=True)]
