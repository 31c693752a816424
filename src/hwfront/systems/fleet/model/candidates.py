"""This module holds the parts from which a fleet may be made, and boxes of designs over them."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwfront.core.arrays import Indices, Mask
from hwfront.core.design import Design
from hwfront.inputs.fields import Data
from hwfront.inputs.parts import CUSTOM
from hwfront.systems.cluster_network import named_switches, split
from hwfront.systems.components import enclosure
from hwfront.systems.components.table import Options
from hwfront.systems.fleet.model import chips, custom
from hwfront.systems.fleet.model.chips import PoolChip
from hwfront.systems.fleet.model.kd_tree import ABSENT, KdTree, Pick
from hwfront.systems.fleet.scenario import FleetScenario
from hwfront.systems.fleet.slots import CHIP_SLOTS, PREFILL_PLAN, RECOMPUTE

OPEN = -1
"""This stands for the value of a field that is still to be chosen."""

Rows = Sequence[Data]


@dataclass(frozen=True, eq=False)
class Boxes:
    """Each box is a set of designs. A slot's name gives a node of its k-d tree, and `slot.field` a whole number.

    A field that also has `slot.field.max` is a range.
    """

    columns: dict[str, Indices]

    def __len__(self) -> int:
        return len(self.columns["parallel.tensor"])

    def __getitem__(self, name: str) -> Indices:
        return self.columns[name]

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def take(self, which: Indices | Mask | slice) -> "Boxes":
        if isinstance(which, np.ndarray) and which.dtype == bool:  # once, and not again for each column
            which = np.flatnonzero(which)
        return Boxes({name: column[which] for name, column in self.columns.items()})

    def changed(self, columns: Mapping[str, Indices]) -> "Boxes":
        return Boxes({**self.columns, **columns})

    @staticmethod
    def joined(several: Iterable["Boxes"]) -> "Boxes":
        parts = list(several)
        return Boxes({name: np.concatenate([part[name] for part in parts]) for name in parts[0].columns})


class FleetCandidates:
    """This holds each slot's options as a k-d tree, for one cooling and either bought accelerators or a custom one."""

    def __init__(self, scenario: FleetScenario, cooling: str, rows: Mapping[str, Rows], tensor: int = 1) -> None:
        """`rows` are each slot's options; those of `prefill` leave out its replicas. Arrays suit one `tensor` only."""
        self.scenario, self.cooling = scenario, cooling
        self.is_custom = rows["accelerator"][0]["part"] == CUSTOM
        nics = Options(list(rows["scale_out"]), scenario.parts["scale_out"])
        figures = {name: nics["count"] * nics.figure(name) for name in ("gb_per_s", "watts", "usd")}
        if switch := named_switches(scenario).get("scale_out"):
            splits = [split(switch, nics.parts[row["part"]]) or 1 for row in nics.rows]
            figures |= {"endpoints": nics["count"], "ports": nics["count"] / splits}
        self.trees = {"scale_out": KdTree(nics.rows, figures, ["gb_per_s"])}
        self.stream = custom.as_stream(scenario, cooling, tensor=tensor) if self.is_custom else None
        if self.stream:
            options = {slot: Options(list(rows[slot]), scenario.parts[slot]) for slot in CHIP_SLOTS}
            self.trees |= custom.trees(scenario, self.stream, options) | {
                "accelerator": KdTree(rows["accelerator"], {"": 0})
            }
        else:
            self.trees["accelerator"] = self.bought(rows["accelerator"], "part")
            self.trees["cooling"] = KdTree([{"part": cooling}], {"": 0})
        self.housing = self.housing_of([cooling])
        if "prefill" in rows:
            self.trees["prefill"] = self.bought(rows["prefill"], "accelerator")

    def cooled_by(self, cooling: str) -> "FleetCandidates":
        """Return a custom accelerator's candidates with another cooling. They share the other, slowly built trees."""
        assert self.stream
        candidates = copy(self)
        candidates.cooling, candidates.housing = cooling, self.housing_of([cooling])
        candidates.stream = replace(self.stream, design=self.stream.design | {"cooling": {"part": cooling}})
        first = {slot: Options(self.trees[slot].rows[:1], self.scenario.parts[slot]) for slot in CHIP_SLOTS}
        candidates.trees = self.trees | {"cooling": custom.trees(self.scenario, candidates.stream, first)["cooling"]}
        return candidates

    def under(self, scenario: FleetScenario) -> "FleetCandidates":
        """Return the candidates of a scenario that differs only in its load, on which no tree depends."""
        candidates = copy(self)
        candidates.scenario = scenario
        return candidates

    def housing_of(self, coolings: Sequence[str]) -> Data:
        options = Options([{"part": name} for name in coolings], self.scenario.parts["cooling"])
        return enclosure.settings(options, self.scenario.limits.most("rack_power"))

    def cooling_for(self, part: str) -> str:
        """Return the cooling of a prefill pool, which is the design's unless its part needs more."""
        parts = self.scenario.parts["cooling"]
        return max(
            self.cooling, chips.part_of(self.scenario, part).cooling, key=lambda c: parts[c].figure("rack_limit_kw")
        )

    def bought(self, rows: Rows, field: str, more: Mapping[str, Any] | None = None, by: Sequence[str] = ()) -> KdTree:
        known = {name: chips.figures(self.scenario, name) for name in {row[field] for row in rows}}
        columns = {name: np.array([known[row[field]][name] for row in rows]) for name in known[rows[0][field]]}
        if field == "accelerator":
            columns |= self.housing_of([self.cooling_for(row[field]) for row in rows])
            columns |= {name: np.array([row[name] for row in rows]) for name in PREFILL_PLAN}
        return KdTree(rows, {**columns, **(more or {})}, by)

    def pick(self, boxes: Boxes, slot: str) -> Pick:
        return Pick(self.trees[slot], boxes[slot])

    def chip(self, boxes: Boxes) -> PoolChip:
        if not self.stream:
            return chips.bought(self.pick(boxes, "accelerator"))
        picks = {slot: self.pick(boxes, slot) for slot in (*CHIP_SLOTS, "cooling")}
        return custom.chip(self.scenario, self.stream, picks, boxes["layout.domain"].astype(float))

    def whole(self, fields: Mapping[str, Indices], **nodes: Indices) -> Boxes:
        """Return boxes with these fields and nodes, and every option of each other slot that their plans need."""
        count = len(fields["parallel.tensor"])
        boxes = Boxes({**fields, **{slot: np.zeros(count, dtype=np.intp) for slot in self.trees}, **nodes})
        if self.is_custom:
            domain = boxes["layout.domain"]
            boxes = boxes.changed({"scale_up": np.where(domain > 1, 0, ABSENT)})
        else:
            domain = self.pick(boxes, "accelerator").low("domain").astype(np.intp)
        networked = (span(boxes) > domain) | ("prefill" in self.trees)
        return boxes.changed({"scale_out": np.where(networked, 0, ABSENT)})

    def design(self, boxes: Boxes, index: int) -> Design:
        """Return the design of a box that holds only one."""
        design: dict[str, Data] = {slot: {} for slot in self.scenario.form.slots}
        for slot, kd_tree in self.trees.items():
            if (node := boxes[slot][index]) != ABSENT:
                design[slot] |= kd_tree.rows[kd_tree.first[node]]
        for key in (key for key in boxes.columns if key.count(".") == 1):
            (slot, name), value = key.split("."), int(boxes[key][index])
            design[slot][name] = from_number(name, value)
        order = {slot: self.scenario.form.fields_of(slot).model_fields for slot in design}
        return Design(
            {slot: {n: values[n] for n in order[slot] if n in values} for slot, values in design.items() if values}
        )


def span(boxes: Boxes) -> Indices:
    """Return how many accelerators work together: one replica, or a whole training run."""
    degrees = ("tensor", "pipeline", "attention_data", "data", "context")
    return np.asarray(np.prod([boxes[key] for name in degrees if (key := f"parallel.{name}") in boxes], axis=0))


def as_number(name: str, value: Any) -> int:
    """Return a field's value as boxes hold it."""
    return RECOMPUTE.index(value) if name == "recompute" else int(value)


def from_number(name: str, number: int) -> str | int:
    """Return a field's value as a design holds it."""
    return RECOMPUTE[number] if name == "recompute" else bool(number) if name == "sequence_parallel" else number
