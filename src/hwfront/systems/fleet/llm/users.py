"""Users who pause between a reply and their next request."""

import numpy as np

from hwfront.core.arrays import Column
from hwfront.systems.fleet.llm.replica import Replica


def in_flight(replica: Replica, users: Column, fresh: Column | None) -> Column:
    """Of a replica's users, those who wait for a reply: the least b with b + think time × X(b) ≥ users.

    X(b) is requests a second at a batch of b, so the second term is, by Little's law, the users who are thinking.
    Requests beyond the batch that fits queue, and add nothing to X. Every replica is asked about the same batches in
    the same order, so a faster one never gets a larger batch.
    """
    if not (think_time := replica.workload.think_time):
        return users
    fit = np.maximum(replica.users_that_fit, 1) + 0 * users
    low, high = 0 * fit, fit + np.inf
    while np.any(is_open := high - low > 1):
        middle = np.maximum(np.where(np.isinf(high), 2 * low, np.floor((low + high) / 2)), 1)
        batch = np.minimum(middle, fit)
        enough = ~(middle + think_time * batch / replica.pace(batch, fresh).request < users)
        low, high = np.where(is_open & ~enough, middle, low), np.where(is_open & enough, middle, high)
    return high
