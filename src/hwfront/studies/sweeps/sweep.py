"""This module finds the best design at each value of a key, and where it changes."""

from __future__ import annotations

import contextlib
import itertools
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hwfront.core import bisection, objectives
from hwfront.core.bisection import PRECISION
from hwfront.core.control import Control, Stopped
from hwfront.core.design import ACCELERATOR, PROCESS, Design
from hwfront.core.documents.blocks import Document
from hwfront.core.documents.charts import Chart
from hwfront.core.documents.description import row_by_row
from hwfront.core.evaluation import Evaluation, evaluate_given, verified
from hwfront.core.keys import NumericKey, numeric_key
from hwfront.core.objectives import Objective
from hwfront.core.results import Row, where_it_applies
from hwfront.core.scenario import Scenario
from hwfront.core.space import Space
from hwfront.inputs import fields, names, plausible
from hwfront.inputs.errors import InputError, Mistake, refusing
from hwfront.inputs.fields import Data
from hwfront.inputs.parts import CUSTOM
from hwfront.studies import conflicts, verdicts
from hwfront.studies.optimise import Status
from hwfront.studies.run.workers import Workers
from hwfront.studies.search_result import SearchResult
from hwfront.studies.sweeps import bands
from hwfront.studies.sweeps.bands import Band
from hwfront.studies.sweeps.points import Journal, Points
from hwfront.studies.sweeps.sweep_document import compose_sweep, sweep_chart

MOST_POINTS = 10_000
STRIDE = 4
VOLUME, VOLUMES = "economics.volume", (100, 10**8)
"""Buying meets building along this key. The span is where to look if the scenario states no volume."""


@dataclass(frozen=True, eq=False)
class Point:
    value: float
    status: Status
    best: Evaluation | None = field(repr=False)


@dataclass(frozen=True)
class Breakpoint:
    """The best design has `from_` (`from` in JSON) in `field` at `low`, and `to` at `high`."""

    low: float
    high: float
    field: str
    from_: Any
    to: Any


@dataclass(frozen=True)
class Stretch:
    low: float
    high: float


@dataclass(frozen=True)
class Crossover:
    """From `volume` to the end of a sweep over `economics.volume`, a custom chip is best."""

    volume: int
    instead_of: str
    """This is the bought part that is best just below."""
    node: str | None
    """This is the process at that volume, or None if the scenario states none."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Sweep(SearchResult):
    over: str
    objective: Data
    watch: list[str]
    precision: float
    """Each breakpoint is found to within this share, unless the search stopped."""
    points: list[Point] = field(repr=False)
    breakpoints: list[Breakpoint] = field(repr=False)
    bands: list[Band] = field(repr=False)
    nothing_fits: list[Stretch]
    given_holds: list[Stretch] | None = None
    """These are the stretches where the given design meets the requirements."""
    fewest_accelerators: int | None = None
    """This is the fewest that are enough anywhere in the sweep, and `fewest_suffice` says where."""
    fewest_suffice: list[Stretch] | None = None
    edges: list[str] = field(default_factory=list)
    crossover: Crossover | None = where_it_applies()
    _key: NumericKey = field(repr=False)

    @property
    def title(self) -> str:
        return f"{self.scenario.name}: sweep of {self.over}"

    def compose(self, page: Document) -> None:
        compose_sweep(page, self)

    def to_rows(self) -> list[Row]:
        return [
            {"scenario": self.scenario.name, self.over: p.value, "status": p.status}
            | (p.best.words.cells() | {"differs": differs} if p.best else {})
            for p, differs in zip(self.points, row_by_row([p.best for p in self.points]), strict=True)
        ]

    def chart(self) -> Chart | None:
        return sweep_chart(self)


def grid(key: NumericKey, start: object, stop: object, points: object, reach: float = 100) -> list[float]:
    """Return values that are evenly spaced on a log scale, or on a linear one if they start at 0."""
    problems: list[Mistake] = []
    kind, ends = key.kind, []
    count = fields.read_value(fields.whole(MOST_POINTS), points, "points", problems)
    for name, stated, factor in (("start", start, 1 / reach), ("stop", stop, reach)):
        if stated is not None:
            ends.append(fields.read_value(kind, key.in_base_units(stated), name, problems))
            if doubt := plausible.doubt(key.name, stated, is_stream=False):
                logging.getLogger("hwfront").warning("warning: %s", Mistake(name, doubt, stated))
        elif key.value:
            ends.append(min(max(float(f"{key.value * factor:.12g}"), kind.low), kind.high))
        else:
            problems.append(Mistake(name, f"is needed, because the scenario has no {key.name} to centre a sweep on"))
    if not problems and count == 1 and ends[0] != ends[1]:
        problems.append(Mistake("points", "must be 2 or more, unless start equals stop", count))
    elif not problems and ends[0] >= ends[1] and count > 1:
        problems.append(Mistake("start", f"must be below stop ({key.show(ends[1])})", key.show(ends[0])))
    if problems:
        raise InputError(*problems)
    low, high = ends
    if kind.among:
        return [value for value in kind.among if low <= value <= high]
    inner = (np.geomspace if low else np.linspace)(low, high, count)[1:-1]
    digits = 4 if low * 1.01**count < high else 12
    values = {low, high, *(min(max(float(f"{value:.{digits}g}"), low, kind.low), high) for value in inner)}
    return sorted({round(value) for value in values} if kind.whole else values)


def watched_fields(scenario: Scenario, watch: object) -> list[str]:
    known = scenario.system.watchable()
    if watch is None:
        return [name for name, is_usual in known.items() if is_usual]
    words = watch.replace(",", " ").split() if isinstance(watch, str) else watch
    found = []
    for word in words if isinstance(words, list | tuple) else [words]:
        with refusing("watch", word):
            found.append(names.find(word, known, "field"))
    return list(dict.fromkeys(found))


class _Sweeper:
    def __init__(self, key: NumericKey, points: Points) -> None:
        self.key, self.points, self.solved = key, points, points.proven
        self.not_searched = list(points.base.not_searched())
        self.base, self.control, self.figures = points.base, points.control, points.objective.criteria

    def space(self, value: float, base: Space | None = None) -> Space:
        return (base or self.base).changed(self.key.set_to(value))

    def sample(self, values: Sequence[float]) -> None:
        """Search a few points first, whose designs then speed the search of those between them."""

        def progress(value: float) -> None:
            self.control.report(f"optimised at {self.key.show(value)}", len(self.solved) / len(values) / 3)

        self.points.solve(values[::STRIDE], progress)
        self.points.solve((value for index, value in enumerate(values) if index % STRIDE), progress)

    def watched(self, value: float, name: str) -> list[Any]:
        """Return the field's value in a list, which is empty if nothing fits."""
        design = self.solved[value].design
        return [self.base.scenario.system.watched(design, name)] if design else []

    def refine(self, watch: Sequence[str], precision: float) -> None:
        """Bisect every change between neighbours, all in step, until each is within `precision`."""

        def differ(low: float, high: float) -> bool:
            same_status = bool(self.solved[low].design) == bool(self.solved[high].design)
            return not same_status or any(self.watched(low, name) != self.watched(high, name) for name in watch)

        pairs = list(itertools.pairwise(sorted(self.solved)))
        while pairs:
            changes = (pair for pair in pairs if differ(*pair))
            middles = {bisection.between(self.key.kind, *pair, precision): pair for pair in changes}
            inside = {middle: pair for middle, pair in middles.items() if middle is not None}
            self.points.solve(
                inside, lambda value: self.control.report(f"finding breakpoints near {self.key.show(value)}")
            )
            self.control.check()
            pairs = [
                pair for at, (low, high) in inside.items() if at in self.solved for pair in ((low, at), (at, high))
            ]

    def breakpoints(self, watch: Sequence[str]) -> Iterator[Breakpoint]:
        for low, high in itertools.pairwise(sorted(self.solved)):
            for name in watch:
                before, after = self.watched(low, name), self.watched(high, name)
                if before and after and before != after:
                    yield Breakpoint(low, high, name, *before, *after)

    def crossover(self) -> Crossover | None:
        scenario, name = self.base.scenario, f"{ACCELERATOR}.part"
        if self.key.name != VOLUME or not scenario.compares_buying:
            return None
        changes = list(self.breakpoints([name]))
        if not changes or (last := changes[-1]).to != CUSTOM:
            return None
        chosen = (self.solved[last.high].design or Design({})).get(PROCESS, {})
        return Crossover(int(last.high), last.from_, chosen.get("part", scenario.technology.node))

    def given_passes(self, value: float) -> bool:
        """Return whether the given design passes at a value. If that was searched, also check the verdict there."""
        there = self.base.scenario.changed(self.key.set_to(value))
        if there.design_problems():
            return False
        given, answer = evaluate_given(there), self.solved.get(value)
        if answer and given.feasible and not given.assessment.score(self.figures[0]) >= (answer.score or math.inf):
            self.not_searched += verdicts.of_best(self.space(value), given, self.figures[0], answer.score, True)
        return given.feasible

    def stretches(self, values: Sequence[float], holds: Callable[[float], bool]) -> list[Stretch]:
        samples = {value: holds(value) for value in values}
        for low, high in itertools.pairwise(values):
            if samples[low] != samples[high]:
                good, bad = bisection.boundary(
                    self.key.kind, *((low, high) if samples[low] else (high, low)), holds, PRECISION
                )
                samples |= {good: True, bad: False}
        return [
            Stretch(run.low, run.high)
            for run in bands.runs("", [(v, [samples[v]]) for v in sorted(samples)])
            if run.values[0]
        ]

    def fewest(self, points: Sequence[Point]) -> tuple[int, list[Stretch]] | None:
        counts = {point.value: point.best.metrics["accelerators"] for point in points if point.best}
        if not counts or self.key.name.startswith("limits.accelerators"):
            return None
        ends = (min(counts), max(counts)) if self.key.name not in ("workload.rate", "scale") else (min(counts),)
        vectors = [self.space(value).find_best(["accelerators"], self.control).vector for value in ends]
        fewest = int(min(*counts.values(), *(vector[0] for vector in vectors if vector is not None), math.inf))
        held = self.base.changed(numeric_key(self.base.scenario, "limits.accelerators", "key").at(fewest))

        def holds(value: float) -> bool:
            return counts.get(value, math.inf) <= fewest or bool(self.space(value, held).find_any(self.control))

        return fewest, self.stretches([point.value for point in points], holds)

    def with_margin(self, band: Band) -> Band:
        if len(band.values) < 2:
            return band
        value = min(
            (v for v in self.solved if band.low <= v <= band.high), key=lambda v: abs(v * v - band.low * band.high)
        )
        (winner,), best = self.watched(value, band.field), self.solved[value].score
        if (
            winner is None
            or best is None
            or band.field not in self.base.scenario.system.ruled_fields()
            or not self.base.is_exhaustive
        ):
            return band
        other = self.space(value).changed({f"rules.runner up.exclude.{band.field}": winner})
        vector = other.find_best(self.figures[:1], self.control).vector
        return replace(band, margin=float(vector[0] / best - 1) if vector is not None and best else None)


def sweep(
    scenario: Scenario,
    over: object,
    values: tuple[object, object, object],
    objective: Objective,
    watch: object,
    control: Control,
    workers: Workers | None = None,
    saving: Journal | None = None,
    *,
    precision: float = PRECISION,
    with_fewest: bool = True,
) -> Sweep:
    """Sweep a key over `values`, which is (start, stop, points)."""
    key, fields_watched = numeric_key(scenario, over, "over"), watched_fields(scenario, watch)
    if key.name == VOLUME and scenario.compares_buying:
        fields_watched = list(dict.fromkeys([f"{ACCELERATOR}.part", *fields_watched]))
        start, stop, count = values
        values = (
            values
            if key.value
            else (VOLUMES[0] if start is None else start, VOLUMES[1] if stop is None else stop, count)
        )
    samples = grid(key, *values, reach=scenario.system.study_defaults.reach_of_a_scale if key.name == "scale" else 100)
    base = scenario.changed(key.at(samples[0])).system.space(objective.needs)
    objectives.require_bounded(base.scenario, objective.leading)
    with workers or Workers() as running, contextlib.suppress(Stopped):
        run = _Sweeper(key, Points(base, key, objective, control, running, saving))
        run.sample(samples)
        control.check()
        run.refine(fields_watched, precision)
    for answer in (*run.solved.values(), *run.points.unproven.values()):
        control.tally.add(answer.tally)
    if run.points.any_lost:
        control.stopped = control.stopped or "worker lost"
    points, more = [], Data()
    for value, answer in zip(samples, map(run.points.answer, samples), strict=True):
        best = verified(scenario.changed(key.at(value)), answer.design) if answer.design else None
        points.append(Point(value, answer.status, best))

    def told() -> list[Band]:
        every = (bands.runs(name, [(v, run.watched(v, name)) for v in sorted(run.solved)]) for name in fields_watched)
        return [band for runs in every for band in bands.merged(runs)]

    status_word = "partial"
    with contextlib.suppress(Stopped):
        control.check()
        control.report("finding the landmarks")
        if scenario.has_design and not scenario.design_problems():
            more["given_holds"] = run.stretches(samples, run.given_passes)
        if with_fewest and base.is_exhaustive and (fewest := run.fewest(points)):
            more["fewest_accelerators"], more["fewest_suffice"] = fewest
        more["bands"] = [run.with_margin(band) for band in told()]
        status_word = verdicts.status_of_many(base, True, any(point.best for point in points))
        if not any(point.best for point in points):
            nearest = min(samples, key=lambda value: abs(value - (key.value or 0)))
            more |= conflicts.explain(
                scenario.system.space(objective.needs),
                objective,
                control,
                {} if nearest == key.value else key.at(nearest),
            )
    more.setdefault("bands", told())
    fitting = bands.runs("", [(value, [True] if run.solved[value].design else []) for value in sorted(run.solved)])
    return Sweep(
        scenario=scenario,
        proof=control.tally.proof(base.size),
        status=status_word,
        over=key.name,
        objective=objective.to_dict(),
        watch=fields_watched,
        precision=precision,
        points=points,
        breakpoints=list(run.breakpoints(fields_watched)),
        crossover=run.crossover(),
        nothing_fits=[Stretch(band.low, band.high) for band in fitting if not band.values],
        edges=list(dict.fromkeys(k for p in points if p.best for k in run.base.edges(p.best.assessment.design))),
        left_out=run.base.left_out,
        not_searched=list(dict.fromkeys(run.not_searched)),
        stopped=control.stopped,
        _key=key,
        **more,
    )
