"""This module charts a Pareto front, with each further objective against the first."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from hwfront.core.design import PLACEMENT
from hwfront.core.documents import axes
from hwfront.core.documents.charts import Chart, Mark, Panel, Series
from hwfront.core.evaluation import Evaluation
from hwfront.inputs.errors import listing
from hwfront.inputs.units import counted
from hwfront.studies.front import selection

if TYPE_CHECKING:
    from hwfront.studies.front.frontier import Frontier

GIVEN = "given"
_TONES = ("blue", "orange", "teal", "purple", "quiet")

_SHAPES = ("circle", "square", "triangle", "wedge", "plus")
_MOST_NAMED = 30
"""On a longer front only the extremes and the knee are numbered."""
_REACH = 2
"""The given design is drawn if it lies within so many times the front's own extent. Farther off it would crush it."""


def _families(designs: list[Evaluation]) -> list[str]:
    """Return what sets each design apart at a glance: the first watched field that differs, or else the first."""
    system, fields = designs[0].scenario.system, []
    for name in (name for name, is_usual in system.watchable().items() if is_usual and not name.startswith(PLACEMENT)):
        values = [system.watched(e.assessment.design, name) for e in designs]
        if None not in values:
            fields.append(list(map(str, values)))
    return next((names for names in fields if len(set(names)) > 1), fields[0] if fields else ["design"] * len(designs))


def families(designs: list[Evaluation]) -> list[tuple[str, str, str, list[int]]]:
    """Return the name, tone and shape of each family, and the indices of its designs."""
    members: dict[str, list[int]] = {}
    for index, name in enumerate(_families(designs)):
        members.setdefault(name, []).append(index)
    turns = (divmod(n, len(_TONES)) for n in itertools.count())
    return [
        (name, _TONES[n], _SHAPES[(n + lap) % len(_SHAPES)], indices)
        for (name, indices), (lap, n) in zip(members.items(), turns, strict=False)
    ]


def _is_near(given: Evaluation, points: list[Evaluation], keys: list[str]) -> bool:
    for key in keys:
        values, value = [point.metrics[key] for point in points], given.metrics[key]
        reach = _REACH * (max(values) - min(values))
        if value is None or (reach and not min(values) - reach <= value <= max(values) + reach):
            return False
    return True


def front_chart(front: Frontier) -> Chart | None:
    if not front.points:
        return None
    across, *others = metrics = [front.scenario.form.metrics[name] for name in front.objectives]
    given, drawn = front.given, selection.useful(front)
    points = [front.points[index] for index in drawn]
    near = given if given and _is_near(given, points, [metric.key for metric in metrics]) else None
    given_name = "given design" + (", which fails" if given and not given.feasible else "")

    def figures(design: Evaluation) -> str:
        return ", ".join(design.shown(name, 4) for name in front.objectives)

    def mark(design: Evaluation, key: str, name: str) -> Mark:
        tip = f"{'Given design' if name == GIVEN else f'Design {name}'}: {figures(design)}"
        is_named = name == GIVEN or len(points) <= _MOST_NAMED or bool(front.marks(int(name) - 1))
        return Mark(design.metrics[across.key], design.metrics[key], name if is_named else "", tip, name)

    panels = []
    for metric in others:
        series = [
            Series(name, [mark(points[i], metric.key, str(drawn[i] + 1)) for i in indices], tone, shape, joined=False)
            for name, tone, shape, indices in families(points)
        ]
        if near:
            series.append(Series(given_name, [mark(near, metric.key, GIVEN)], "ink", "diamond", joined=False))
        panels.append(Panel(axes.of_metric(metric), series, height=(320, 190, 150)[len(others) - 1]))
    notes = ["Unproven: the search stopped early, and other designs may beat these."] if not front.is_finished else []
    if far := len(front.points) - len(points):
        factor = front.scenario.system.study_defaults.useful_within
        notes.append(f"Off the chart: {counted(far, 'design')} at over {factor:g} times the least cost.")
    if given and not near:
        notes.append(f"Off the chart: the {given_name}, at {figures(given)}.")
    description = f"The front: {listing(metric.label for metric in others)} against {across.label}"
    return Chart(description, axes.of_metric(across), panels, note=" ".join(notes))
