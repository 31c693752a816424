"""A k-d tree halves a slot's options again and again, and keeps the least and most of each column in every half."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hwfront.core.arrays import Array, Column, Indices, Mask, once
from hwfront.inputs.fields import Data

ABSENT = -1
"""This stands for a node where a design does not have the slot."""


class KdTree:
    """Node 0 has all the options. The halves of node n are `halves[n]` and the node after that."""

    def __init__(self, rows: Sequence[Data], columns: Mapping[str, Column], by: Sequence[str] = ()) -> None:
        """Each node is halved along whichever of the columns `by` spans the widest ratio in it."""
        matrix = np.array([np.broadcast_to(column, len(rows)) for column in columns.values()], dtype=float)
        keys = np.log(np.nan_to_num(matrix[[list(columns).index(name) for name in by]]).clip(1e-30, 1e30))
        order, levels = np.arange(len(rows)), [(np.array([0]), np.array([len(rows)]))]
        while (wide := levels[-1][1] - levels[-1][0] > 1).any():
            first, end = (ends[wide] for ends in levels[-1])
            if len(by):
                order = _sorted_within(order, keys, first, end)
            middle = (first + end) // 2
            levels.append((np.column_stack([first, middle]).ravel(), np.column_stack([middle, end]).ravel()))
        self.first, self.end = (np.concatenate(ends) for ends in zip(*levels, strict=True))
        self.is_leaf: Mask = self.end - self.first == 1
        self.halves: Indices = 2 * np.cumsum(~self.is_leaf) - 1
        self.rows = [rows[index] for index in order.tolist()]
        self.leaves: Indices = np.empty(len(rows), dtype=np.intp)
        """This is the node of each option, in the order given. The column `rank` has that order too."""
        self.leaves[order[self.first[self.is_leaf]]] = np.flatnonzero(self.is_leaf)
        matrix = np.vstack([matrix, np.arange(len(rows))])[:, order]
        absent = np.zeros(len(matrix))  # last, where the index ABSENT finds it
        ends = (np.column_stack([_over(most, matrix, self.first, self.end), absent]) for most in (np.fmin, np.fmax))
        self.low, self.high = (dict(zip([*columns, "rank"], end, strict=True)) for end in ends)

    def everywhere(self, flags: Sequence[bool]) -> Mask:
        """Return, for each node, whether all of its rows have the flag."""
        count = np.concatenate([[0], np.cumsum(flags)])
        return np.asarray(count[self.end] - count[self.first] == self.end - self.first)


def _over(most: np.ufunc, matrix: Array, first: Indices, end: Indices) -> Array:
    """Reduce the columns from each `first` up to its `end`."""
    padded = np.column_stack([matrix, matrix[:, -1]])
    return np.asarray(most.reduceat(padded, np.column_stack([first, end]).ravel(), axis=1)[:, ::2])


def _sorted_within(order: Indices, keys: Array, first: Indices, end: Indices) -> Indices:
    values = keys[:, order]
    widest = (_over(np.fmax, values, first, end) - _over(np.fmin, values, first, end)).argmax(axis=0)
    node = np.repeat(np.arange(len(first)), end - first)
    places = np.arange(len(node)) + (end - np.cumsum(end - first))[node]
    result = order.copy()
    result[places] = order[places[np.lexsort((values[widest[node], places], node))]]
    return result


@dataclass(frozen=True, eq=False)
class Pick:
    """A pick is one node of a k-d tree for each box."""

    kd_tree: KdTree
    nodes: Indices

    @once
    def present(self) -> Mask:
        return np.asarray(self.nodes != ABSENT)

    @once
    def is_open(self) -> Mask:
        return self.present & ~self.kd_tree.is_leaf[self.nodes]

    def low(self, name: str) -> Array:
        """Return the least of a column in each box, which is 0 where the slot is absent."""
        return np.asarray(self.kd_tree.low[name][self.nodes])

    def high(self, name: str) -> Array:
        return np.asarray(self.kd_tree.high[name][self.nodes])

    def ratio(self, name: str) -> Array:
        """Return ln(most / least), which is how much the options differ."""
        return np.nan_to_num(np.log(self.high(name) / self.low(name)), posinf=10.0)
