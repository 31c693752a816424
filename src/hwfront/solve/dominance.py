"""Finding the points of a set that no other point dominates."""

import moocore
import numpy as np

from hwfront.components.table import Array, Mask

MOST_COLUMNS = 255
"""moocore refuses points with more coordinates than this. Each pair of a workload and a mode adds about seven."""


def is_nondominated(points: Array) -> Mask:
    """Mark each row that no other row matches or beats in every column. Of equal rows, the first is marked."""
    if points.shape[1] <= MOST_COLUMNS:
        return np.asarray(moocore.is_nondominated(points))
    kept: list[int] = []
    for row in np.lexsort(points.T).tolist():  # a row can be dominated only by one that sorts before it
        if not (points[kept] <= points[row]).all(axis=1).any():
            kept.append(row)
    return np.isin(np.arange(len(points)), kept)
