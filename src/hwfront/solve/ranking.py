"""This module lists the designs of an assignment problem in order of their reduced price.

Those are the designs nearest to a linear program's solution, so they are often good. And once they are judged, every
other design is dearer than the last of them, which raises the bound.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from hwfront.core.arrays import Array, Indices
from hwfront.solve.price_tables import Scope, SlotTable
from hwfront.solve.pricing import Priced


class _Beam:
    """These partial designs are the cheapest, and `missed` is the least price of any that was dropped for room."""

    def __init__(self, genes: int, width: int, most: float) -> None:
        self.genes, self.prices = np.zeros((genes, 1), dtype=np.intp), np.zeros(1)
        self.width, self.most, self.missed = width, most, math.inf

    def extend(self, gene: int, values: Indices, added: Array) -> tuple[Indices, Indices]:
        """Give a gene each of its values, at prices of (designs, values). Return each survivor's parent and choice."""
        prices = (self.prices[:, None] + added).ravel()
        kept = np.flatnonzero((prices <= self.most) & (prices < self.missed))
        if len(kept) > self.width:
            order = np.argpartition(prices[kept], self.width)
            self.missed, kept = float(prices[kept[order[self.width]]]), np.sort(kept[order[: self.width]])
        parent, choice = np.divmod(kept, len(values))
        self.genes, self.prices = self.genes.take(parent, axis=1), prices[kept]
        self.genes[gene] = values[choice]
        return parent, choice


def cheapest_designs(
    scope: Scope,
    tables: Sequence[SlotTable],
    priced: Priced,
    order: Indices,
    width: int,
    most: float,
) -> tuple[Indices, float]:
    """Return up to `width` designs whose reduced price is at most `most`, and the least price of any that is missing.

    The tasks are placed in their `order`, and then the options are chosen.
    """
    problem, beam, tasks = scope.problem, _Beam(len(order) + len(tables), width, most), len(order)
    levels: list[list[Array]] = []  # for each slot, the least price of each beginning of its listed digits
    for table, reduced in zip(tables, priced.reduced, strict=True):
        levels.append([reduced.min(axis=1)])
        for radix in reversed(table.shape):
            levels[-1].insert(0, levels[-1][0].reshape(-1, radix).min(axis=1))
    sets = np.zeros((len(tables), 1), dtype=np.intp)
    for task in order.tolist():
        places, moved = np.flatnonzero(scope.places[task]), {}
        added = np.zeros((sets.shape[1], len(places)))
        for slot, table in enumerate(tables):
            digits = problem.digits[slot, task, places]
            if task in table.listed:
                depth = table.listed.index(task)
                moved[slot] = sets[slot, :, None] * table.shape[depth] + table.rank[task, digits]
                added += levels[slot][depth + 1][moved[slot]] - levels[slot][depth][sets[slot], None]
            elif task in table.rest:
                added += priced.rest[slot][table.rest.searchsorted(task), digits].min(axis=1)
        parent, choice = beam.extend(task, places, added)
        sets = sets.take(parent, axis=1)
        for slot, after in moved.items():
            sets[slot] = after[parent, choice]
    for slot, table in enumerate(tables):
        added = priced.reduced[slot][sets[slot]] - levels[slot][-1][sets[slot], None]
        for of_task, task in zip(priced.rest[slot], table.rest.tolist(), strict=True):
            added += (of_task - of_task.min(axis=1, keepdims=True))[problem.digits[slot, task, beam.genes[task]]]
        sets = sets.take(beam.extend(tasks + slot, table.options, added)[0], axis=1)
    return beam.genes, beam.missed
