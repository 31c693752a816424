"""This module tells a sweep's breakpoints as stretches."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

NARROW = 2.0
"""A choice that holds over less than this ratio may be part of an alternation."""


@dataclass(frozen=True)
class Band:
    """A band is a stretch over which a watched field keeps one value, or alternates between several."""

    field: str
    values: list[Any]
    """This is empty where nothing fits."""
    low: float
    high: float
    margin: float | None = None
    """Where values alternate, this is the share by which the runner-up loses, at a point in the middle."""


def runs(field: str, samples: Sequence[tuple[float, list[Any]]]) -> list[Band]:
    """Return one band for each run of equal values, in samples that are in order."""
    groups = (list(group) for _, group in itertools.groupby(samples, key=lambda sample: sample[1]))
    return [Band(field, group[0][1], group[0][0], group[-1][0]) for group in groups]


def merged(bands: list[Band]) -> Iterator[Band]:
    """Merge narrow neighbours into one band if a value comes back among them, or just after them."""

    def is_narrow(index: int) -> bool:
        band = bands[index]
        return bool(band.values) and band.high < NARROW * band.low

    for narrow, group in itertools.groupby(range(len(bands)), key=is_narrow):
        indices = list(group)
        inside = [bands[index] for index in indices]
        around = [value for band in bands[max(0, indices[0] - 1) : indices[-1] + 2] for value in band.values]
        if narrow and len(inside) > 1 and len(set(around)) < len(around):
            values = list(dict.fromkeys(value for band in inside for value in band.values))
            yield Band(inside[0].field, values, inside[0].low, inside[-1].high)
        else:
            yield from inside
