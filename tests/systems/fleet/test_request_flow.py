"""The chances of one replica's arrivals, beside random requests that are dealt in turn."""

import numpy as np
import pytest
from pytest import approx

from hwfront.systems import single_queue
from hwfront.systems.fleet.llm.request_flow import RequestFlow, in_fullest_lane


def dealt(replicas):
    """One replica's arrivals, at a request a second."""
    return np.cumsum(np.random.default_rng(replicas).gamma(replicas, 1 / replicas, 100_000))


@pytest.mark.parametrize("replicas", [1, 2, 4, 16, 200])
@pytest.mark.parametrize("seconds", [0.01, 0.5, 1, 1.5])
def test_the_chance_of_an_arrival_in_a_stretch(replicas, seconds):
    gaps = np.diff(dealt(replicas))
    assert RequestFlow(1.0, replicas).some_within(seconds) == approx(np.minimum(gaps, seconds).mean(), rel=0.03)


@pytest.mark.parametrize("replicas", [1, 2, 4, 16])
def test_the_wait_for_one_steady_server(replicas):
    times = dealt(replicas)
    waited = single_queue.waits(times, np.full(len(times), 0.85)).mean()
    assert RequestFlow(1.0, replicas).queueing(0.85, 1.0) == approx(waited, rel=0.15)


@pytest.mark.parametrize("lanes", [1, 2, 4, 16])
@pytest.mark.parametrize("pieces", [1, 1.5, 3, 12, 40])
def test_the_pieces_in_the_fullest_lane(lanes, pieces):
    drawn = 1 + np.random.default_rng(0).poisson(pieces - 1, 20_000)
    assert in_fullest_lane(pieces, lanes) == approx(np.ceil(drawn / lanes).mean(), rel=0.07)
