"""A draft is what a tab shows: a scenario as it is on disk, and the changes that the user has made to it.

The server keeps none of this. Each request brings its own draft, so tabs cannot disturb each other.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w

from hwfront import loading
from hwfront.core import scenario_file
from hwfront.core.scenario import Scenario
from hwfront.inputs import files, layers
from hwfront.inputs.errors import InputError, Mistake, suggest
from hwfront.inputs.fields import Data
from hwfront.inputs.layers import Layer
from hwfront.inputs.order import with_after, with_order
from hwfront.inputs.syntax import value_of

LABEL = "the page"
BLANK = "none"
"""This stands for an example's name where the changes are the whole scenario, as when a sentence gave it."""


def difference(old: Data, new: Data) -> Data:
    """Return the least document that `layers.merge` lays over `old` to give `new`."""
    changes: Data = {key: None for key in old if key not in new}
    for key, value in new.items():
        if value != old.get(key):
            both_tables = isinstance(value, dict) and isinstance(old.get(key), dict)
            changes[key] = difference(old[key], value) if both_tables else value
    return changes


def _with_its_order(old: Data, new: Data) -> Data:
    """Return `new`, with `after` and `order` written out where its tasks or its workloads are not those of `old`.

    A difference between two documents keeps no order, and neither does the page's address.
    """
    listed, before = new.get("workloads"), old.get("workloads", {})
    if not isinstance(listed, dict) or not all(isinstance(table, dict) for table in listed.values()):
        return new
    workloads = dict(listed)
    for name, table in listed.items():
        tasks = table.get("tasks")
        if isinstance(tasks, dict) and list(tasks) != list(before.get(name, {}).get("tasks", ())):
            workloads[name] = table | {"tasks": with_after(tasks)}
    return new | {"workloads": workloads if list(listed) == list(before) else with_order(workloads)}


def _nested(path: Sequence[str], value: object) -> Data:
    return {path[0]: _nested(path[1:], value) if path[1:] else value}


def _typed(text: str) -> Any:
    """Read a field's text as TOML if it is that, and otherwise as itself. An empty field removes its key."""
    value = value_of(text.strip())
    is_plain = isinstance(value, str | int | list | dict) or (isinstance(value, float) and abs(value) < 1e300)
    return (value if is_plain else text.strip()) if text.strip() else None


@dataclass(frozen=True, eq=False)
class Draft:
    example: str
    """This is empty for the file that the server was started with."""
    below: tuple[Layer, ...]
    changes: Data

    @functools.cached_property
    def original(self) -> Data:
        return functools.reduce(layers.merge, (layer.document for layer in self.below), Data())

    @functools.cached_property
    def written(self) -> Data:
        return layers.merge(self.original, self.changes)

    @functools.cached_property
    def scenario(self) -> Scenario:
        return loading.resolve((*self.below, *layers.from_overrides(self.changes, LABEL)))

    @property
    def state(self) -> Data:
        """This is what the address holds."""
        return {"example": self.example, "changes": self.changes}

    @property
    def stamp(self) -> str:
        """This changes when an editor saves the file, or one that it builds on."""
        return hashlib.sha256(repr([(each.document, each.catalogs) for each in self.below]).encode()).hexdigest()

    @property
    def toml(self) -> str:
        """This is what was written, without the defaults."""
        text = scenario_file.as_toml(
            {key: value for key, value in self.written.items() if key != "catalog"}, self.scenario.form
        )
        added = tomli_w.dumps({"catalog": self.written["catalog"]}) if "catalog" in self.written else ""
        return f"{text}\n{added}" if added.startswith("[") else added + text

    def rewritten(self, document: Data) -> Draft:
        document = _with_its_order(self.original, files.plain_copy(document, LABEL))
        return replace(self, changes=difference(self.original, document))

    def with_toml(self, text: str) -> Draft:
        document = files.parse(text.encode(errors="replace"), "the TOML")
        loading.resolve((*self.below, *layers.from_overrides(difference(self.original, document), LABEL)))
        return self.rewritten(document)

    def with_values(self, values: Sequence[tuple[Sequence[str], Any]]) -> Draft:
        """Return the draft with these values, each given with the path of its key. None removes the key."""
        return self.rewritten(functools.reduce(layers.merge, (_nested(*each) for each in values), self.written))

    def with_fields(self, edits: Sequence[tuple[Sequence[str], str]]) -> Draft:
        return self.with_values([(path, _typed(text)) for path, text in edits])

    def with_overrides(self, overrides: Mapping[str, Any]) -> Draft:
        return self.with_values([(key.split("."), value) for key, value in overrides.items()])

    def with_slots(self, slots: Mapping[str, Any]) -> Draft:
        """These slots replace the design's own, and an empty one removes it."""
        design = self.scenario.design.to_dict() | dict(slots)
        return self.with_design({slot: entry for slot, entry in design.items() if entry or slot not in slots})

    def with_design(self, design: Mapping[str, Data]) -> Draft:
        """Return the draft with this design. Fields that match their defaults are left out, for a short address."""
        whole = self.rewritten(self.written | {"design": design})
        if not design.keys() <= whole.scenario.form.slots.keys():
            return whole
        with contextlib.suppress(InputError):
            usual, stated = replace(self, changes={}).scenario.design, self.original.get("design", {})
            short = {
                slot: stated.get(slot, {})
                if entry == usual.get(slot)
                else {k: v for k, v in entry.items() if k in stated.get(slot, {}) or v != usual.get(slot, {}).get(k)}
                for slot, entry in design.items()
            }
            brief = self.rewritten(self.written | {"design": {slot: each for slot, each in short.items() if each}})
            if brief.scenario.design == whole.scenario.design:
                return brief
        return whole


@dataclass(frozen=True)
class Workspace:
    """A workspace is what the server was started on."""

    folder: str
    """No file outside this folder is read, except the shipped ones."""
    file: str
    example: str
    """This is the example to open on where there is no file."""
    provider: str | None = None
    """With `model` and `base_url`, this says who reads a sentence. By default rules do, and nothing is sent."""
    model: str | None = None
    base_url: str | None = None

    def draft(self, example: str, changes: Data) -> Draft:
        example = example or ("" if self.file else self.example)
        if example == BLANK:
            return Draft(BLANK, (), files.plain_copy(changes, LABEL) or {"name": BLANK})
        if example and example not in (shipped := files.shipped("scenarios")):
            raise InputError(Mistake("example", f"is not a shipped scenario; {suggest(example, shipped)}", example))
        below = layers.read(str(shipped[example]) if example else self.file, Path())
        return Draft(example, tuple(below), files.plain_copy(changes, LABEL))
