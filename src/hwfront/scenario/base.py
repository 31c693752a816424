"""A scenario, loaded and checked."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from hwfront.components.array import ArrayCompute
from hwfront.components.kind import Entry, Role
from hwfront.inputs import files, layers
from hwfront.inputs.catalog import Catalog, in_fixed_order
from hwfront.inputs.errors import Mistake
from hwfront.inputs.fields import Document
from hwfront.inputs.layers import MISSING, Layer
from hwfront.inputs.llm_sections import Serving, ServingRequirements, Training, TrainingRequirements
from hwfront.inputs.logs import Trace
from hwfront.inputs.parts import Part, Platform
from hwfront.inputs.saved import Saved
from hwfront.inputs.sections import Economics, Requirements, Stream, Technology
from hwfront.inputs.units import Dimension
from hwfront.scenario import choices, plausible, template
from hwfront.scenario.choices import Choices, Design, PartsBySlot, Rule
from hwfront.scenario.forms import Form
from hwfront.scenario.limits import Limits
from hwfront.scenario.own_components import OwnComponent
from hwfront.scenario.platforms import OF_A_NODE

Unused = tuple[list[str], str, tuple[str, ...]]
"""Keys that have no effect, the reason, and the keys that make it so."""

_UNSEARCHED = ("sram.mb", "sram.ghz", "interconnect.ghz", "interconnect.tiles", "interconnect.ports", "cooling.part")


@dataclass(frozen=True, eq=False)
class Scenario:
    """What a system must do, what the user has, and what a search may choose. Get one from `hwfront.load`.

    `name`, `description`, `warnings` and `to_dict` are public. The other attributes serve the model.
    """

    name: str
    description: str
    workload: Stream | Serving | Training = field(repr=False)
    requirements: Requirements | ServingRequirements | TrainingRequirements = field(repr=False)
    technology: Technology = field(repr=False)
    economics: Economics = field(repr=False)
    form: Form = field(repr=False)
    components: dict[str, OwnComponent] = field(repr=False)
    design: Design = field(repr=False)
    """The slots in use, all filled: from the defaults alone if the scenario has no [design]."""
    search: Choices = field(repr=False)
    keep: tuple[str, ...] = field(repr=False)
    limits: Limits = field(repr=False)
    rules: dict[str, Rule] = field(repr=False)
    catalog: Catalog = field(repr=False)
    parts: PartsBySlot = field(repr=False)
    layers: tuple[Layer, ...] = field(repr=False)
    stated: Document = field(repr=False)
    """The layers merged: what the user wrote."""
    log: Trace | None = field(repr=False)
    """Of `workload.trace`."""

    @cached_property
    def is_array(self) -> bool:
        """Whether its compute is an array, not a number of TOPS."""
        return template.COMPUTE in self.design and isinstance(self.form.slots[template.COMPUTE], ArrayCompute)

    @cached_property
    def platform(self) -> Platform | None:
        found = self.catalog.parts["platform"].get(self.stated.get("platform", ""))
        return found if isinstance(found, Platform) else None

    def may_take(self, slot: str, name: str) -> bool:
        """False for a part that is offered only by name, unless the design or [search] names it."""
        is_named = name == self.design[slot].get("part") or name in self.search.get(slot, {}).get("part", ())
        return is_named or not self.parts[slot][name].by_name_only

    def slot_with(self, role: Role) -> str | None:
        """The first slot in use whose kind has this role."""
        return next((slot for slot in self.design if self.form.slots[slot].role == role), None)

    def part_in(self, slot: str, entry: Entry) -> Part | None:
        return self.parts[slot].get(entry.get("part") or entry.get("accelerator", ""))

    def describe(self, slot: str, entry: Entry | None) -> str:
        """One slot of a design in a few words."""
        return self.form.slots[slot].describe(entry) if entry else "none"

    @property
    def has_design(self) -> bool:
        return "design" in self.stated

    @property
    def load_key(self) -> str:
        """What a sweep scales by default."""
        raise NotImplementedError

    @property
    def rate_unit(self) -> Dimension:
        """Of the first workload's rate: bytes or items a second."""
        return self.form.metrics["max_rate"].dimension

    @property
    def front(self) -> tuple[str, ...]:
        """The default objectives of a front."""
        return self.form.front

    @property
    def saved(self) -> Saved | None:
        """Of the result that it was read from, if any."""
        return next((layer.saved for layer in reversed(self.layers) if layer.saved), None)

    def no_one_design(self) -> Mistake | None:
        """For a saved search that found several designs or none, unless a later layer gives a design."""
        for layer in reversed(self.layers):
            if layer.saved and layer.saved.no_design:
                return Mistake("", layer.saved.no_design, file=layer.label)
            if "design" in layer.document:
                break
        return None

    def design_problems(self) -> list[Mistake]:
        """Why the given design cannot be evaluated. A search can do without it, so loading lets these pass."""
        return []

    def _unused(self) -> Iterator[Unused]:
        raise NotImplementedError

    @property
    def has_spell(self) -> bool:
        return not self.log and vars(self.workload).get("spell_multiple", 1) > 1

    def _unused_of_bursts(self, replaced: list[str]) -> Iterator[Unused]:
        """`replaced` are the keys that a log stands in for."""
        spell = ["workload.spell_multiple", "workload.spell_duration"]
        if self.log:
            yield [*replaced, *spell], "the log of workload.trace takes its place", ("workload.trace",)
        elif not self.has_spell:
            yield spell[1:], "spell_multiple is 1", (spell[0],)

    def _unused_of_chip(self) -> Iterator[Unused]:
        form, switch = ("design.compute", "search.compute"), ("technology.memory_controller",)
        if self.is_array:
            keys = ["technology.pj_per_op", "technology.tops_per_mm2", "technology.compute_share"]
            yield keys, "it follows from the compute array", form
        else:
            yield ["technology.junction_limit", "workload.matmul"], "it applies to a compute array", form
        if not self.technology.memory_controller:
            keys = [f"technology.controller_{name}" for name in ("request", "queue", "write_batch")]
            yield keys, "technology.memory_controller is off", switch

    @property
    def digests(self) -> list[str]:
        """Of what it reads that `to_dict` does not hold."""
        return [self.catalog.digest, *([self.log.digest] if self.log else [])]

    def states(self, key: str) -> bool:
        return layers.get(self.stated, key) is not MISSING

    def is_stated(self, slot: str, name: str) -> bool:
        """Whether the user chose this field's values. That wins over any default or practical limit."""
        return self.is_kept(slot, name) or name in self.search.get(slot, {})

    def is_kept(self, slot: str, name: str) -> bool:
        return (slot in self.keep or f"{slot}.{name}" in self.keep) and name not in self.search.get(slot, {})

    def problem(self, key: str, message: str) -> Mistake:
        """A problem with a key, naming the file that set it."""
        value = layers.get(self.stated, key)
        return layers.placed(Mistake(key, message) if value is MISSING else Mistake(key, message, value), self.layers)

    @cached_property
    def unused(self) -> dict[str, str]:
        """The keys that have no effect on this workload, each with the reason."""
        return {key: reason for keys, reason, _ in self._unused() for key in keys}

    def _slips(self) -> Iterator[Mistake]:
        for key, message in plausible.doubts(self.stated, isinstance(self.workload, Stream)):
            yield self.problem(key, message)
        if self.states("limits.max_rate") and not isinstance(self.stated["limits"]["max_rate"], dict):
            yield self.problem("limits.max_rate", "this is an upper bound; for headroom write { min = ... }")
        for slot in vars(self.requirements).get("ceilings") or ():
            if slot not in self.design:
                yield self.problem(f"requirements.ceilings.{slot}", "not used: no flow of this workload needs it")
        for note in self.log.notes if self.log else ():
            yield self.problem("workload.trace", note)
        at = layers.top_layer("workload.trace", self.layers)
        if self.log and (saved := self.layers[at].saved) and saved.log not in (None, self.log.digest):
            yield self.problem("workload.trace", "the log has changed since this result was saved")
        for key in layers.removed(self.layers[0].document):
            yield Mistake(key, "is null, so it takes its default", file=self.layers[0].label)
        for name, rule in self.rules.items():
            wanted, given = rule.require.get("cooling", {}).get("part"), self.design.get("cooling", {}).get("part")
            if wanted and given and given not in wanted and "cooling" not in self.search and not self.is_array:
                fix = 'so a search takes this rule as a ban; add cooling = { part = "*" } to [search] to choose it'
                yield self.problem(f"rules.{name}.require.cooling.part", f"the cooling stays {given}, {fix}")

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Keys that the user stated and that have no effect, or that look like a slip.

        An inherited key goes without a word if a later layer changed the form that it applied to.
        """
        found = [
            self.problem(key, f"not used: {reason}")
            for keys, reason, causes in self._unused()
            for key in keys
            if layers.get(self.stated, key) not in (MISSING, 1 if key.endswith("domain") else 0)
            and all(layers.top_layer(key, self.layers) >= layers.top_layer(cause, self.layers) for cause in causes)
        ]
        return tuple(map(str, [*found, *self._slips(), *self.design_problems()]))

    @cached_property
    def defaults(self) -> tuple[str, ...]:
        """The dotted keys that took their defaults."""
        resolved = self.to_dict()
        keys = [
            f"{section}.{name}" for section in (*self.form.sections, "limits") for name in resolved.get(section, ())
        ]
        keys += [
            f"design.{slot}.{name}"
            for slot, values in resolved.get("design", {}).items()
            for name in values
            if slot != template.PLACEMENT
        ]
        if not self.has_design:
            keys += [f"design.{key}" for key in _UNSEARCHED if key.partition(".")[0] in self.design]
        return tuple(key for key in keys if not self.states(key))

    def to_dict(self) -> Document:
        """The scenario with every default filled in and quantities in base units. `load` accepts it."""
        document: Document = {"schema": 1, "name": self.name, "description": self.description or None}
        document["platform"] = self.stated.get("platform")
        document |= {section: dict(vars(getattr(self, section))) for section in self.form.sections}
        if self.technology.node:  # figures that follow from the node go on following it
            document["technology"] |= {n: None for n in OF_A_NODE if not self.states(f"technology.{n}")}
            if self.has_design and template.PROCESS in self.design:
                document["technology"]["node"] = None
        if not isinstance(self.workload, Stream):
            document["workload"]["model"] = self.workload.model.to_dict()
        search = choices.to_document(self.search) | ({"keep": list(self.keep)} if self.keep else {})
        sourced = ({"source": Path(name).name} | each for layer in self.layers for name, each in layer.catalogs)
        catalogs = [part for each in sourced for part in in_fixed_order(each)]
        document |= {
            "components": {name: own.to_dict() for name, own in self.components.items()} or None,
            "design": self.design if self.has_design else None,
            "search": search or None,
            "limits": self.limits.to_dict(),
            "rules": {name: rule.to_dict() for name, rule in self.rules.items()} or None,
            "catalog": catalogs or None,
        }
        document = layers.merge({}, document)
        for key in self.unused:
            document = layers.merge(document, layers.nest(key, None)) if key.partition(".")[0] in document else document
        result: Document = files.plain_copy({key: value for key, value in document.items() if value != {}}, self.name)
        return result
