"""A metric is a named formula that says what it reads.

A metric is a function whose parameters name its inputs. Each is another metric, the total of a column of the option
matrix, or something that the scenario gives, such as `economics`. Inputs may be scalars or arrays, and complex for
differentiation.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from hwfront.core.arrays import Array
from hwfront.inputs.fields import Data

Formula = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    unit: str
    reads: tuple[str, ...]
    function: Formula
    is_convex: bool = True
    """This is false if it spoils the convexity, in the columns, of whatever reads it. Settings count as fixed."""
    is_monotone: bool = True
    """This is false if a figure that reads it can improve when a column rises."""
    inverse: str = ""
    """This is the metric that a search minimises in its place, if more of it is better."""
    between: tuple[str, str] | None = None
    """These are two monotone metrics that bound it from below and from above, if it is not monotone itself."""

    def copy_for(self, suffix: str, *leading: object) -> Metric:
        """Return a copy with its first parameters filled in, and a suffix on its name and on its other inputs."""
        reads = tuple(name + suffix for name in self.reads[len(leading) :])
        return replace(self, name=self.name + suffix, reads=reads, function=partial(self.function, *leading))


def _largest(*values: Array) -> Array:
    return reduce(np.maximum, values)


def largest(name: str, unit: str, reads: Iterable[str]) -> Metric:
    return Metric(name, unit, tuple(reads), _largest)


class Metrics(dict[str, Metric]):
    """This maps names to metrics."""

    def define(
        self,
        unit: str,
        name: str = "",
        is_convex: bool = True,
        is_monotone: bool = True,
        inverse: str = "",
        between: tuple[str, str] | None = None,
    ) -> Callable[[Formula], Formula]:
        """Return a decorator that adds a function, by default under its own name."""

        def add(function: Formula) -> Formula:
            reads = tuple(inspect.signature(function).parameters)
            key = name or function.__name__
            self[key] = Metric(key, unit, reads, function, is_convex, is_monotone, inverse, between)
            return function

        return add

    def overlaid(self, *others: Iterable[Metric]) -> Metrics:
        found = Metrics()
        found.update(self)
        found.update((metric.name, metric) for each in others for metric in each)
        return found

    def needed_by(self, names: Iterable[str]) -> set[str]:
        """These names, and all that they read, directly or not."""
        found, waiting = set[str](), list(names)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                waiting += self[name].reads if name in self else ()
        return found

    def are_convex(self, names: Iterable[str]) -> bool:
        return all(self[name].is_convex for name in self.needed_by(names) if name in self)

    def are_monotone(self, names: Iterable[str]) -> bool:
        return all(self[name].is_monotone for name in self.needed_by(names) if name in self)

    def minimised(self, name: str, whole: bool = True) -> str:
        """Return what a search works out for a metric: its inverse, or a lower bound while a design is not `whole`."""
        if name not in self:
            return name
        between = self[name].between
        return self[name].inverse or (between[0] if between and not whole else name)

    def require_lower_bounds(self, names: Iterable[str]) -> None:
        """Refuse a metric that has no monotone lower bound, since pruning by it would give false proofs."""
        for name in names:
            if not self.are_monotone([self.minimised(name, whole=False)]):
                raise TypeError(f"{name} is not monotone, so it needs `between=`: monotone metrics below and above it")

    def upper_bound(self, name: str) -> str:
        return between[1] if name in self and (between := self[name].between) else name

    def contenders(self, name: str) -> Iterator[str]:
        """Yield the metrics of which this one is the largest, or else itself. A bound on it is a bound on each."""
        if name in self and self[name].function is _largest:
            for each in self[name].reads:
                yield from self.contenders(each)
        else:
            yield name


class Values(Data):
    """This holds the inputs that are given, and works out each metric when it is first read."""

    def __init__(self, metrics: Metrics, given: Mapping[str, Any], source: Callable[[str], Any] | None = None) -> None:
        """`source` supplies any input that is neither given nor a metric."""
        super().__init__(given)
        self.metrics, self.source = metrics, source

    def __missing__(self, name: str) -> Any:
        if metric := self.metrics.get(name):
            value = metric.function(*map(self.__getitem__, metric.reads))
        elif self.source:
            value = self.source(name)
        else:
            raise KeyError(name)
        self[name] = value
        return value
