"""This module shows an operator the designs and the bound of a search that is still running."""

from __future__ import annotations

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from hwfront.core.arrays import Array
from hwfront.core.control import Control
from hwfront.core.documents import axes
from hwfront.core.documents.blocks import CAUTION, Document, Drawing
from hwfront.core.documents.charts import Chart, Mark, Panel, Series
from hwfront.core.goals import Goal, Incumbent
from hwfront.core.space import Space
from hwfront.inputs.units import counted, show
from hwfront.solve.archive import ParetoArchive, resolution_proven

PAUSE_SECONDS = 0.5
MOST_SHARE = 0.03
"""Showing takes at most this share of a search's time."""


class _SoFar(ABC):
    """Within a `with`, a search that checks its control is shown from time to time."""

    def __init__(self, space: Space, control: Control) -> None:
        self.space, self.metrics, self.control = space, space.scenario.form.metrics, control
        self.due = time.monotonic() + PAUSE_SECONDS

    def __enter__(self) -> Self:
        if on_found := self.control.on_found:
            self.control.while_searching = partial(self._show_if_due, on_found)
        return self

    def __exit__(self, *_: object) -> None:
        self.control.while_searching = None
        if on_found := self.control.on_found:
            on_found(Document())

    def _show_if_due(self, on_found: Callable[[Document], None]) -> None:
        if (start := time.monotonic()) >= self.due:
            with np.errstate(all="ignore"):
                on_found(self.document())
            self.due = start + max(PAUSE_SECONDS, (time.monotonic() - start) / MOST_SHARE)

    def share_of(self, goal: Goal) -> float:
        """Return what the search for a goal would return if it were stopped now, or 0 where that is not known."""
        return self.control.shares[goal]() if goal in self.control.shares else 0.0

    def figures(self, name: str, minimised: Array) -> Array:
        return 1 / minimised if self.metrics[name].more_is_better else minimised

    @abstractmethod
    def document(self) -> Document: ...


class BestSoFar(_SoFar):
    def __init__(self, space: Space, goal: Incumbent, control: Control) -> None:
        super().__init__(space, control)
        self.goal = goal

    def document(self) -> Document:
        page, goal = Document(), self.goal
        if goal.vector is not None:
            figures = ", ".join(
                f"{self.metrics[name].label} {self.metrics[name].show(float(self.figures(name, value)))}"
                for name, value in zip(goal.criteria, goal.vector, strict=True)
                if isinstance(name, str) and name in self.metrics and 0 < value < math.inf
            )
            share = self.share_of(goal)
            gap = f" Another design may be up to {show(1 - share, 'share', 2)} better." if 0 < share < 1 else ""
            page.say(("The best so far: ", CAUTION), f"{figures}.{gap}")
        return page


class FrontSoFar(_SoFar):
    def __init__(self, space: Space, front: ParetoArchive, names: list[str], control: Control) -> None:
        super().__init__(space, control)
        self.front, self.names = front, names
        self.goal: Goal = front
        """This is the goal of the pass that is under way."""
        self.reached = math.inf
        """Every feasible design is matched by one of the front to within this share."""

    def document(self) -> Document:
        page, count = Document(), len(self.front.designs)
        if not count:
            return page
        self.reached = min(self.reached, resolution_proven(self.share_of(self.goal), self.goal.slack - 1))
        is_bounded = self.space.is_exhaustive and self.reached < math.inf
        matched = f" Every feasible design is matched by one of them to within {show(self.reached, 'share', 2)}."
        page.say((f"{counted(count, 'design')} so far.", CAUTION), matched if is_bounded else "")
        metrics, points = [self.metrics[name] for name in self.names], self.front.points
        values = np.array([self.figures(name, row) for name, row in zip(self.names, points, strict=True)])
        rows = [
            [metric.label, *(each.show(float(value)) for each, value in zip(metrics, values[:, at], strict=True))]
            for metric, at in zip(metrics, points.argmin(axis=1), strict=True)
        ]
        page.table("l" + "r" * len(metrics), rows, ["best for", *(metric.label for metric in metrics)])
        page.append(Drawing(lambda: self._chart(values[:, np.isfinite(values).all(axis=0)].tolist())))
        return page

    def _chart(self, values: list[list[float]]) -> Chart | None:
        across, *others = (axes.of_metric(self.metrics[name]) for name in self.names)
        panels = [
            Panel(axis, [Series("", list(map(Mark, values[0], own)), shape="circle", joined=False)], height=150)
            for axis, own in zip(others, values[1:], strict=True)
        ]
        return Chart("The designs so far", across, panels) if values[0] else None
