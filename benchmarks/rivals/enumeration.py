"""Every design of a space with one layout. Only the options that are overloaded on their own are left out."""

import math

import moocore
import numpy as np

from hwfront.systems.graph.model.columns import is_maximum
from rivals.model import CLOSE, OBJECTIVES, SAME, distance

AT_A_TIME = 50_000


def front(model, most):
    """(the exact front, the number of designs folded); or None if there are more than `most`."""
    best = np.empty((0, len(OBJECTIVES)))
    if not model.matrices:
        return best, 0
    chain, nodes, columns, fitting = model.only_layout()
    sizes = [len(rows) for rows in fitting.values()]
    if (count := math.prod(sizes)) > most:
        return None
    for start in range(0, count, AT_A_TIME):
        places = np.unravel_index(np.arange(start, min(start + AT_A_TIME, count)), sizes)
        rows = np.array([rows[place] for rows, place in zip(fitting.values(), places, strict=True)])
        totals = {name: c[rows].max(0) if is_maximum(name) else c[rows].sum(0) for name, c in columns.items()}
        with np.errstate(all="ignore"):
            figures, broken = model.fold(chain, nodes, totals)
        best = np.vstack([best, figures[broken == 0]])
        best = best[moocore.is_nondominated(best)] if len(best) else best
    return best, count


def confirms(exact, ours):
    """The promises of a complete front: it covers everything, has each objective's best, and lists nothing beaten."""
    if not len(ours) or not len(exact):
        return len(ours) == len(exact)
    covers, extremes = distance(exact, ours).max() <= CLOSE + SAME, np.allclose(ours.min(0), exact.min(0), SAME, 0)
    return bool(covers and extremes and all(np.isclose(exact, point, SAME, 0).all(axis=1).any() for point in ours))
