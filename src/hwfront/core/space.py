"""A space holds the designs that a search may choose among. Each system has a subclass."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from hwfront.core.control import Control, Stopped
from hwfront.core.design import Design, Entry
from hwfront.core.findings import ListedFlow
from hwfront.core.goals import Criterion, Goal, Incumbent
from hwfront.core.scenario import Scenario
from hwfront.inputs.fields import Data

if TYPE_CHECKING:
    import networkx as nx

    from hwfront.core.assessment import Assessment


UNLIMITED_SECONDS = 60
"""This is the time limit, if none is given, of a search that might otherwise never end."""


class Space(ABC):
    """A space holds the designs that a search may choose among."""

    scenario: Scenario
    is_exhaustive = True
    """This is false if a search chooses only among candidates, so that finishing proves nothing about other designs."""
    works_on_the_worst = False
    """This is true if a search always tightens its loosest bound, so that a front needs no coarse passes."""

    @abstractmethod
    def changed(self, overrides: Mapping[str, object]) -> Space:
        """Return the space of the scenario with these overrides. It reuses whatever they leave as it was."""

    @abstractmethod
    def search(self, goal: Goal, control: Control, hints: Iterable[Design] = ()) -> float:
        """Offer the goal every design that it wants. The `hints` change only the speed.

        Returns infinity once it has finished. A stopped search returns a share from 0 to 1: each wanted design that it
        has not seen is at least that share of one that the goal keeps, in every objective.
        """

    def find_any(self, control: Control, hints: Iterable[Design] = ()) -> Design | None:
        """Return a feasible design, or None if there is none. Raises Stopped rather than guess."""
        goal = Incumbent(["cost"], any_will_do=True)
        if self.search(goal, control, hints) < math.inf and goal.design is None:
            raise Stopped
        return goal.design

    def find_best(self, criteria: Sequence[Criterion], control: Control, hints: Iterable[Design] = ()) -> Incumbent:
        """Return the best design by these criteria in order. Raises Stopped if the search does not finish."""
        goal = Incumbent(criteria)
        if self.search(goal, control, hints) < math.inf:
            raise Stopped
        return goal

    @property
    @abstractmethod
    def size(self) -> int:
        """This is the number of designs that it holds, feasible or not."""

    @abstractmethod
    def holds(self, design: Design) -> bool:
        """Return whether a design is one of its own, feasible or not."""

    @abstractmethod
    def edges(self, design: Design) -> Iterator[str]:
        """Yield the keys whose values sit on the edge of a default range, where a wider one might do better."""

    @abstractmethod
    def shortfalls(self) -> Iterator[str]:
        """Yield plain physical reasons, with numbers, that prove this space empty."""

    @abstractmethod
    def not_searched(self) -> Iterator[str]:
        """Yield the kinds of design that `evaluate` takes and this space lacks, but for those the user ruled out."""

    @property
    @abstractmethod
    def left_out(self) -> dict[str, str]:
        """These are the parts that could not take part, each with the reason."""

    @abstractmethod
    def graph(self) -> nx.Graph[str]:
        """Return the components and their links. Each node has a `kind` and a `group`."""

    @abstractmethod
    def choices(self) -> dict[str, list[Entry]]:
        """Return each slot's options. A field that is given as { min, max } takes each value between."""

    def flows(self) -> Iterator[ListedFlow]:
        yield from ()

    def as_cp_sat(self, criterion: Criterion, best: Design, control: Control) -> str | None:
        """Return the CP-SAT model of a design's layout in protobuf's text format, if the space has one."""
        return None

    def beside(self, best: Assessment, criteria: Sequence[Criterion], control: Control) -> Data:
        """Return the fields of an `Optimum` that set the best design beside others of this space."""
        return {}
