"""A scenario, loaded and checked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hwfront.inputs import catalog as catalogs
from hwfront.inputs import choices, fields, files, layers, names, slots, wiring
from hwfront.inputs.catalog import Catalog
from hwfront.inputs.choices import Choices, PartsBySlot, Rule
from hwfront.inputs.design import Superseded, read_design
from hwfront.inputs.errors import InputError, Problem
from hwfront.inputs.fields import Document
from hwfront.inputs.layers import MISSING, Layer
from hwfront.inputs.limits import Limits, Switches, read_limits
from hwfront.inputs.metrics import METRICS
from hwfront.inputs.sections import Economics, Requirements, Stream, Technology
from hwfront.inputs.slots import Design
from hwfront.inputs.wiring import OwnComponent

SECTIONS: dict[str, type[fields.Table]] = {
    "workload": Stream,
    "requirements": Requirements,
    "technology": Technology,
    "economics": Economics,
}
TOP_KEYS = ["schema", "name", "description", "extends", "catalog", *SECTIONS]
TOP_KEYS += ["components", "design", "search", "limits", "rules"]


@dataclass(frozen=True, eq=False)
class Scenario:
    """What a system must do, what the user has, and what a search may choose. Get one from `hwfront.load`.

    `name`, `description`, `warnings` and `to_dict` are public. The other attributes serve the model.
    """

    name: str
    description: str
    workload: Stream = field(repr=False)
    requirements: Requirements = field(repr=False)
    technology: Technology = field(repr=False)
    economics: Economics = field(repr=False)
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

    @property
    def has_design(self) -> bool:
        return "design" in self.stated

    def problem(self, key: str, message: str) -> Problem:
        """A problem with a key, naming the file that set it."""
        value = layers.get(self.stated, key)
        found = Problem(key, message) if value is MISSING else Problem(key, message, value)
        return _placed(found, self.layers)

    @cached_property
    def unused(self) -> dict[str, str]:
        """The keys that have no effect on this workload, each with the reason."""
        return {key: reason for keys, reason, _ in _unused_keys(self) for key in keys}

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        """Keys that the user stated and that have no effect, or that look like a slip.

        An inherited key goes without a word if a later layer changed the form that it applied to.
        """
        found = [
            self.problem(key, f"not used: {reason}")
            for keys, reason, forms in _unused_keys(self)
            for key in keys
            if layers.get(self.stated, key) not in (MISSING, 1 if key.endswith("domain") else 0)
            and all(_top_layer(key, self.layers) >= _top_layer(f"workload.{form}", self.layers) for form in forms)
        ]
        for key, (low, high, unit) in _PLAUSIBLE.items():
            value = layers.get(self.stated, key)
            if isinstance(value, int | float) and value and not low <= value <= high:
                found.append(self.problem(key, f"a bare number is in {unit}; add a unit if you meant another"))
        return tuple(map(str, found))

    @cached_property
    def defaults(self) -> tuple[str, ...]:
        """The dotted keys that took their defaults."""
        resolved = self.to_dict()
        keys = [f"{section}.{name}" for section in (*SECTIONS, "limits") for name in resolved[section]]
        keys += [f"design.{slot}.{name}" for slot, values in resolved.get("design", {}).items() for name in values]
        if not self.has_design:
            keys += [f"design.{key}" for key in UNSEARCHED if key.partition(".")[0] in self.design]
        return tuple(key for key in keys if layers.get(self.stated, key) is MISSING)

    def to_dict(self) -> Document:
        """The scenario with every default filled in and quantities in base units. `load` accepts it."""
        document: Document = {"schema": 1, "name": self.name, "description": self.description or None}
        document |= {section: dict(vars(getattr(self, section))) for section in SECTIONS}
        search = choices.to_document(self.search) | ({"keep": list(self.keep)} if self.keep else {})
        document |= {
            "components": {name: own.to_dict() for name, own in self.components.items()} or None,
            "design": self.design if self.has_design else None,
            "search": search or None,
            "limits": self.limits.to_dict(),
            "rules": {name: rule.to_dict() for name, rule in self.rules.items()} or None,
            "catalog": [{"source": Path(name).name} | d for layer in self.layers for name, d in layer.catalogs] or None,
        }
        document = layers.merge({}, document)
        for key in self.unused:
            document = layers.merge(document, layers.nest(key, None))
        result: Document = files.plain_copy(document, self.name)
        return result


UNSEARCHED = ("sram.mb", "sram.ghz", "interconnect.ghz", "interconnect.tiles", "interconnect.ports", "cooling.part")
_PLAUSIBLE = {
    "workload.rate": (1e4, 1e21, "bytes a second"),
    "workload.resident": (1e4, 1e18, "bytes"),
    "workload.sharded": (1e4, 1e18, "bytes"),
    "workload.host_time_per_block": (0, 0.5, "seconds"),
    "requirements.latency": (0, 9.99, "seconds"),
}


_PATH = ("source", "sink")
_PEERS = ("peer_up", "peer_out")
_FORMS = {"dram": ("dram_read", "dram_write", "resident", "sharded"), "scale_up": _PEERS, "scale_out": _PEERS}


def _unused_keys(scenario: Scenario) -> Iterator[tuple[list[str], str, tuple[str, ...]]]:
    """(keys, why they have no effect, the keys of [workload] that make it so)"""
    w = scenario.workload
    for slot in slots.SLOTS:
        if slot not in scenario.design:
            yield [f"design.{slot}", f"search.{slot}"], "no flow of this workload needs it", _FORMS.get(slot, _PATH)
    if not any(slot in scenario.design and slots.port_role(slot, w) == "ethernet" for slot in ("ingress", "egress")):
        yield ["workload.mtu"], "no data passes an Ethernet port", _PATH
    if w.sink == "none":
        yield ["workload.link_out", "workload.stage_out"], 'the sink is "none"', _PATH
    if not w.has_peers:
        keys = ["workload.peer_group", "design.layout.domain", "search.layout.domain"]
        yield keys, "the workload has no peer traffic", _PEERS
    if not wiring.has_host(w):
        keys = ["workload.host_time_per_block", "workload.host_resident", "economics.host_usd", "economics.core_usd"]
        yield [*keys, "technology.host_core_w", "technology.host_base_w"], "this system has no host", _PATH


def _top_layer(key: str, stack: tuple[Layer, ...]) -> int:
    """The index of the layer that set a key, or -1."""
    return next((i for i in reversed(range(len(stack))) if layers.get(stack[i].document, key) is not MISSING), -1)


def _placed(problem: Problem, stack: tuple[Layer, ...]) -> Problem:
    key = problem.key
    while key and _top_layer(key, stack) < 0:
        key = key.rpartition(".")[0]
    files_only = [layer for layer in stack if "name" in layer.document] or stack
    return replace(problem, file=(stack[_top_layer(key, stack)] if key else files_only[-1]).label)


def _merged(stack: tuple[Layer, ...], problems: list[Problem]) -> Document:
    stated: Document = {}
    for layer in stack:
        for key in _removed(layer.document):
            if layers.get(stated, key) is MISSING and not _may_exist(key, stated):
                problems.append(Problem(key, "cannot be removed: a scenario has no such key"))
        stated = layers.merge(stated, layer.document)
    return stated


def _removed(document: Document, prefix: str = "") -> Iterator[str]:
    for key, value in document.items():
        if value is None:
            yield prefix + key
        elif isinstance(value, dict):
            yield from _removed(value, f"{prefix}{key}.")


def _may_exist(key: str, stated: Document) -> bool:
    """Whether a key is one that a scenario could hold. Removing such a key when it is absent is harmless."""
    section, *rest = key.split(".")
    if section in SECTIONS and rest:
        return rest[0] in SECTIONS[section].model_fields
    if section == "limits" and rest:
        return rest[0] in (*METRICS, *Switches.model_fields)
    if section in ("design", "search") and rest and rest != ["keep"]:
        known = rest[0] in slots.SLOTS or layers.get(stated, f"components.{rest[0]}") is not MISSING
        return known and (len(rest) == 1 or rest[1] in slots.fields_of(rest[0]).model_fields)
    return section in TOP_KEYS and (not rest or key == "search.keep")


def _widened(design: Design, search: Choices, parts: PartsBySlot, written: object) -> Document:
    """Defaults for [limits] that admit the given design's parts, and the parts that [search] names in full."""
    named = [parts[slot].get(values["part"]) for slot, values in design.items() if "part" in values]
    for slot in (slot for slot, chosen in search.items() if "part" in chosen):
        items = layers.get({"search": written}, f"search.{slot}.part")
        exact = {names.plain(str(item)) for item in (items if isinstance(items, list) else [items])}
        matched = [name for name in parts[slot] if name in search[slot]["part"]]
        only_proposed = all(parts[slot][name].availability == "proposed" for name in matched)
        only_on_package = all(slots.is_on_package(parts[slot][name]) for name in matched)
        named += [parts[slot][n] for n in matched if only_proposed or only_on_package or names.plain(n) in exact]
    widened: Document = {"on_package": any(map(slots.is_on_package, named))}
    if any(part and part.availability == "proposed" for part in named):
        widened["availability"] = "proposed"
    return widened


def _misfits(search: Choices, parts: PartsBySlot, w: Stream) -> Iterator[Problem]:
    for slot, chosen in search.items():
        matched = [part for name, part in parts[slot].items() if name in chosen.get("part", ())]
        if slot in wiring.slots_in_use(w) and matched and all(slots.misfit(slot, part, w) for part in matched):
            yield Problem(
                f"search.{slot}.part", f"{slots.misfit(slot, matched[0], w)}; name another part", chosen["part"]
            )


def _reconcile(
    search: Choices, keep: tuple[str, ...], superseded: Superseded, problems: list[Problem]
) -> tuple[Choices, tuple[str, ...]]:
    """A field that is both searched and kept follows the later layer. Within one, a kept slot may free a field."""
    kept, result = list(keep), Choices()
    for slot, chosen in search.items():
        for name, choice in chosen.items():
            item, key = f"{slot}.{name}", f"search.{slot}.{name}"
            if {slot, item} & set(keep) and superseded(key, "search.keep"):
                continue
            result.setdefault(slot, {})[name] = choice
            if item in keep:
                kept.remove(item)
                if not superseded("search.keep", key):
                    problems.append(Problem(key, "is both searched and kept; remove it here or from search.keep"))
    return result, tuple(kept)


def resolve(stack: tuple[Layer, ...], catalog: Catalog | None = None) -> Scenario:
    """Merge and check the layers. Raises InputError with every problem found."""
    catalog = catalog or catalogs.extended([document for layer in stack for document in layer.catalogs])
    problems: list[Problem] = []
    stated = fields.known_keys(_merged(stack, problems), TOP_KEYS, "", problems)
    if stated.get("schema", 1) != 1:
        problems.append(Problem("schema", "this version of hwfront reads schema 1", stated["schema"]))

    def superseded(old: str, new: str) -> bool:
        return _top_layer(old, stack) < _top_layer(new, stack)

    workload = fields.read_table(Stream, stated.get("workload", {}), "workload", problems)
    if any(problem.key == "workload.kind" for problem in problems):  # its other keys belong to that other kind
        raise InputError(*(_placed(p, stack) for p in problems if p.key == "workload.kind"))
    requirements = fields.read_table(Requirements, stated.get("requirements", {}), "requirements", problems)
    technology = fields.read_table(Technology, stated.get("technology", {}), "technology", problems)
    economics = fields.read_table(Economics, stated.get("economics", {}), "economics", problems)
    components = wiring.read_components(stated.get("components", {}), workload, problems)
    parts: PartsBySlot = {slot: slots.parts_of(slot, catalog) for slot in slots.SLOTS} | {
        name: own.options for name, own in components.items()
    }
    used = [*wiring.slots_in_use(workload), *components]
    design = read_design(stated.get("design", {}), used, parts, workload, superseded, problems)
    searched = dict(fields.table(stated.get("search", {}), "search", problems))
    keep = choices.read_keep(searched.pop("keep", []), list(parts), problems)
    search = choices.read_choices(searched, parts, "search", problems, traits=False)
    search, keep = _reconcile(search, keep, superseded, problems)
    problems += _misfits(search, parts, workload)
    if keep and "design" not in stated:
        problems.append(Problem("search.keep", "there is no [design] to keep from; add one, or use [search]", keep))
    limits = read_limits(stated.get("limits", {}), _widened(design, search, parts, searched), problems)
    rules = choices.read_rules(stated.get("rules", {}), parts, problems)
    name = fields.read_value(fields.Words(), stated.get("name", "scenario"), "name", problems)
    description = fields.read_value(fields.Words(), stated.get("description", ""), "description", problems)
    if problems:
        raise InputError(*(_placed(problem, stack) for problem in problems))
    return Scenario(
        name=name,
        description=description,
        workload=workload,
        requirements=requirements,
        technology=technology,
        economics=economics,
        components=components,
        design=design,
        search=search,
        keep=keep,
        limits=limits,
        rules=rules,
        catalog=catalog,
        parts=parts,
        layers=stack,
        stated=stated,
    )


def load(
    source: object, overrides: Mapping[str, Any] | None = None, catalog: object = None, keep: object = None
) -> Scenario:
    """A scenario from a shipped name, a path, `-`, a dict or another scenario. `keep` adds to its `search.keep`."""
    below = source.layers if isinstance(source, Scenario) else tuple(layers.read(source))
    added = []
    if catalog is not None:
        added.append(layers.layer("catalog", {"catalog": files.plain_copy(catalog, "catalog")}, Path()))
    if keep:
        lists = [layers.get(_merged(below, []), "search.keep"), files.plain_copy(keep, "keep")]
        items = [item for kept in lists if kept is not MISSING for item in (kept if isinstance(kept, list) else [kept])]
        added += layers.from_overrides({"search.keep": items}, "keep")
    added += layers.from_overrides(overrides, "override") if overrides else []
    if not isinstance(source, Scenario):
        return resolve((*below, *added))
    same_catalog = not any(layer.catalogs for layer in added)
    return resolve((*below, *added), source.catalog if same_catalog else None) if added else source
