"""The page's forms are made from the same kinds of value that read a scenario and describe it in the schema."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, cast

from hwfront.apps.web.drafts import Draft
from hwfront.core import scenario_file
from hwfront.core.choices import PART_FIELDS
from hwfront.core.design import LEVELS, PLACEMENT
from hwfront.core.scenario import Scenario
from hwfront.inputs import fields
from hwfront.inputs.fields import Key, Number, Switch, ValueKind, Word

KeyPath = tuple[str, ...]
_STEPS = (1, 1.1, 1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.5, 2.8, 3.2, 3.6, 4, 4.5, 5, 5.5, 6, 7, 8, 9)
"""These are a slider's stops in each decade."""
_REACH = 32
"""A slider runs from the file's value divided by this to that value multiplied by it."""


@dataclass(frozen=True)
class Field:
    path: KeyPath
    label: str
    text: str
    is_stated: bool
    is_changed: bool
    hint: str
    options: list[str]
    stops: list[str]
    """These are the values of its slider, if it has one."""


@dataclass(frozen=True)
class FieldGroup:
    title: str
    fields: list[Field]
    is_open: bool = False
    more: Sequence[Field] = ()
    """These fields are out of sight until they are asked for."""


def _at(document: object, path: KeyPath) -> Any:
    for name in path:
        document = document.get(name) if isinstance(document, dict) else None
    return document


def _text(value: object, kind: ValueKind | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return scenario_file.inline(value, kind).strip('"')


def _number(value: object, kind: Number) -> float | None:
    try:
        return kind.read(value)
    except ValueError:
        return None


@lru_cache(maxsize=1024)
def _round_values(kind: Number, middle: float) -> dict[float, str]:
    if kind.dimension == "share":
        values = [step / 20 for step in range(1, 21)]
    else:
        decade = math.floor(math.log10(middle))
        values = [float(f"{step}e{power}") for power in range(decade - 2, decade + 3) for step in _STEPS]
        values = [round(v) if kind.whole else v for v in values if middle / _REACH <= v <= middle * _REACH]
    return {v: _text(float(v), kind) for v in (*values, middle) if kind.low <= v <= kind.high}


def _stops(kind: Number, first: object, now: object) -> list[str]:
    """Return round values around the file's own, so that they stay put while the slider moves."""
    value = _number(now, kind)
    if not value or kind.among or kind.dimension == "percentile":
        return []
    middle = _number(first, kind) or 1000.0 ** round(math.log10(value) / 3)
    return [text for _, text in sorted((_round_values(kind, middle) | {value: _text(now, kind)}).items())]


class Forms:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.scenario = draft, draft.scenario
        self.resolved = {"scale": 1} | self.scenario.to_dict() | {"design": self.scenario.design.to_dict()}

    def _field(self, path: KeyPath, kind: ValueKind | None, label: str = "", options: Sequence[str] = ()) -> Field:
        stated, first = _at(self.draft.written, path), _at(self.draft.original, path)
        value = _at(self.resolved, path) if stated is None or options or isinstance(kind, Word) else stated
        if isinstance(kind, Word | Switch) or (isinstance(kind, Number) and kind.among):
            options = [_text(each, None) for each in kind.json_schema().get("enum", (False, True))]
        text, is_number = _text(value, kind), isinstance(kind, Number) and not options
        key = self.scenario.system.keys.get(".".join(path)) or Key(path[-1], kind or Word(()))
        return Field(
            path,
            label or key.label,
            text,
            stated is not None,
            stated != first and bool(self.draft.below),
            key.hint,
            [text, *options] if options and text not in options else list(options),
            _stops(kind, first, value) if is_number and isinstance(kind, Number) and stated is not None else [],
        )

    def _table(self, path: KeyPath, kinds: Mapping[str, ValueKind]) -> list[Field]:
        used = (name for name in kinds if name != "kind" and ".".join((*path, name)) not in self.scenario.unused)
        return [self._field((*path, name), kinds[name]) for name in used]

    def _leaves(self, path: KeyPath, kinds: Mapping[str, ValueKind], depth: int) -> Iterator[Field]:
        """Yield a field for each value that is written under a table. Its label is its path below `depth` names."""
        for name, value in (_at(self.draft.written, path) or {}).items():
            inner = (*path, name)
            if isinstance(value, dict):
                yield from self._leaves(inner, kinds, depth)
            else:
                label = " ".join(word for word in inner[depth:] if word != "tasks").replace("_", " ")
                yield self._field(inner, kinds.get(".".join(inner)), label)

    def _split(self, title: str, listed: list[Field], is_open: bool, first: Sequence[str] = ()) -> FieldGroup:
        """Group fields so that what the file states comes first. A field stays in place when the user fills it in."""
        file = self.draft.original or self.draft.written
        main = [f for f in listed if f.path[-1] in first or _at(file, f.path) is not None]
        return (
            FieldGroup(title, main, is_open, [f for f in listed if f not in main])
            if main
            else FieldGroup(title, listed)
        )

    def _workloads(self) -> Iterator[FieldGroup]:
        keys = self.scenario.system.keys
        kinds = {name: key.kind for name, key in keys.items()}
        scale = cast(Number, kinds["scale"])
        stops = _stops(scale, self.draft.original.get("scale", 1), self.resolved["scale"])
        yield FieldGroup("Load", [replace(self._field(("scale",), scale, "scale of every rate"), stops=stops)], True)
        for index, name in enumerate(self.draft.written["workloads"]):
            path = ("workloads", name)
            stated = list(self._leaves(path, kinds, 2))
            own = {key.rpartition(".")[2]: kind for key, kind in kinds.items() if key.split(".")[:-1] == list(path)}
            rest = {key: kind for key, kind in own.items() if _at(self.draft.written, (*path, key)) is None}
            main = [field for field in stated if len(field.path) == 3]
            more = [*self._table(path, rest), *(field for field in stated if field not in main)]
            yield FieldGroup(f"Workload {name}", main, index == 0, more)

    def _placement(self) -> Iterator[Field]:
        """Yield a field for each task that has a choice of engine or memory."""
        for workload, tasks in self.scenario.design.get(PLACEMENT, {}).items():
            for task, place in tasks.items():
                for name in place:
                    options = _at(self.draft.written, ("workloads", workload, "tasks", task, name))
                    path, label = ("design", PLACEMENT, workload, task, name), f"{workload} {task} {name}"
                    if isinstance(options, list | dict) and len(options) > 1:
                        yield self._field(path, None, label, list(options))
                    elif name == "unit":
                        yield self._field(path, fields.whole(255, low=0), label)

    def _levels(self) -> Iterator[Field]:
        for mode, engines in self.scenario.design[LEVELS].items():
            for engine in engines:
                options = ["full", *_at(self.draft.written, ("components", engine, "levels"))]
                yield self._field(("design", LEVELS, mode, engine), None, f"{engine} in {mode}", options)

    def slot(self, slot: str) -> list[FieldGroup]:
        """Return the fields of a slot of the design and, for a user's own component, the figures of its option."""
        scenario, entry = self.scenario, self.scenario.design[slot]
        if slot == PLACEMENT:
            return [FieldGroup("Placement of tasks", list(self._placement()))]
        if slot == LEVELS and slot not in scenario.own_slots:
            return [FieldGroup("Levels of the engines", list(self._levels()))]
        part, parts = scenario.part_in(slot, entry), list(scenario.parts.get(slot, ()))
        lacks = scenario.form.slots[slot].lacks(part)
        listed = [
            self._field(("design", slot, name), kind, options=parts if name in PART_FIELDS else ())
            for name, kind in fields.kinds(scenario.form.fields_of(slot)).items()
            if name not in lacks and f"design.{slot}.{name}" not in scenario.unused
        ]
        groups = [FieldGroup(slot, listed)]
        path = ("components", slot, "options", entry.get("part", ""))
        if part and _at(self.draft.written, path):
            groups.append(self._split(f"Figures of {path[-1]}", self._table(path, fields.kinds(type(part))), False))
        return groups

    def drawer(self, drawn: Sequence[str]) -> list[FieldGroup]:
        """Return the fields of everything but the slots that are `drawn`, which open from the diagram."""
        scenario, groups = self.scenario, list[FieldGroup]()
        if "workloads" in self.draft.written:
            groups += self._workloads()
        for name, model in scenario.form.sections.items():
            if name != "workload" or "workloads" not in self.draft.written:
                listed = self._table((name,), fields.kinds(model))
                first = ("latency", "ceiling", "time_per_token", "first_token", "days")
                groups.append(
                    self._split(
                        name.capitalize(),
                        listed,
                        name in ("workload", "requirements"),
                        first if name == "requirements" else (),
                    )
                )
        if "platform" in scenario.system.keys:
            platforms = ["", *scenario.catalog.parts["platform"]]
            groups.append(FieldGroup("Platform", [self._field(("platform",), None, options=platforms)]))
        groups.append(FieldGroup("Modes", list(self._leaves(("modes",), {}, 1))))
        limits = [self._field(("limits", name), each.kind, each.label) for name, each in scenario.form.metrics.items()]
        groups.append(self._split("Limits", limits, False))
        if not self.draft.written.get("design", {}).keys() <= scenario.form.slots.keys():
            groups.append(FieldGroup("Design", list(self._leaves(("design",), {}, 1))))
        elif scenario.has_design:
            rest = (group for slot in scenario.design if slot not in drawn for group in self.slot(slot))
            groups += [FieldGroup(f"Design: {group.title.lower()}", group.fields, more=group.more) for group in rest]
        return [group for group in groups if group.fields]


def sweepable(groups: Sequence[FieldGroup], scenario: Scenario) -> list[str]:
    """Return the keys to offer for a sweep: the load, and then the other numbers that are stated and in sight."""
    found = (".".join(f.path) for group in groups for f in group.fields if f.stops and f.path[0] != "design")
    return list(dict.fromkeys([scenario.load_key, *found]))
