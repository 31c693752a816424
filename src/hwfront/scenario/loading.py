"""From a scenario's layers to a checked Scenario."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hwfront.components import KINDS
from hwfront.components.host_link import is_on_package
from hwfront.components.kind import Placing
from hwfront.inputs import catalog as catalogs
from hwfront.inputs import fields, files, layers, names
from hwfront.inputs.catalog import Catalog
from hwfront.inputs.errors import InputError, Mistake
from hwfront.inputs.fields import Document
from hwfront.inputs.layers import MISSING, Layer
from hwfront.inputs.parts import Platform
from hwfront.inputs.sections import Stream
from hwfront.scenario import (
    buying,
    choices,
    compute_forms,
    fleet_reading,
    log_keys,
    metrics,
    mix_reading,
    network_keys,
    platforms,
    reuse,
    systems,
    template,
)
from hwfront.scenario.base import Scenario
from hwfront.scenario.choices import Choices, Design, PartsBySlot, Sockets
from hwfront.scenario.design import Superseded, read_design
from hwfront.scenario.fleets import ServingScenario, TrainingScenario
from hwfront.scenario.forms import FORMS, Form, narrowed
from hwfront.scenario.limits import Switches, read_limits
from hwfront.scenario.streaming import StreamScenario
from hwfront.scenario.systems import System

TOP_KEYS = ["schema", "name", "description", "extends", "catalog", "platform", *FORMS["stream"].sections]
TOP_KEYS += ["workloads", "modes", "scale", "components", "design", "search", "limits", "rules"]
KIND = fields.Word(tuple(FORMS))
_CLASSES: dict[str, type[Scenario]] = {
    "stream": StreamScenario,
    "serving": ServingScenario,
    "training": TrainingScenario,
}


def _kind(document: Document, problems: list[Mistake]) -> str:
    value = layers.get(document, "workload.kind")
    return "stream" if value is MISSING else fields.read_value(KIND, value, "workload.kind", problems) or "stream"


def _may_exist(key: str, form: Form, stated: Document) -> bool:
    """Whether a scenario of this form could hold a key."""
    section, *rest = key.split(".")
    if section in ("workloads", "modes") and rest:
        return layers.get(stated, f"{section}.{rest[0]}") is not MISSING and rest[1:] in (
            [name] for name in (*systems.OWN_BUDGETS, "order")
        )
    if section in form.sections and rest:
        return rest[0] in form.sections[section].model_fields
    if section == "limits" and rest:
        return rest[0] in (*form.metrics, *Switches.model_fields)
    if section in ("design", "search") and rest and rest != ["keep"]:
        if rest[0] not in form.slots:
            return layers.get(stated, f"components.{rest[0]}") is not MISSING
        known = [*form.fields_of(rest[0]).model_fields, *compute_forms.FIELDS * (rest[0] == template.COMPUTE)]
        return len(rest) == 1 or rest[1] in known
    return section in TOP_KEYS and (not rest or key == "search.keep")


def _still_applying(stated: Document, form: Form, prefix: str = "") -> Document:
    """What is inherited across a change of kind: the keys that the new kind has too."""
    kept = {
        name: value
        for name, value in stated.items()
        if _may_exist(prefix + name, form, {}) and name not in ("components", "keep", "rules")
    }
    deeper = prefix.count(".") < (2 if prefix.startswith(("design", "search")) else 1)
    inner = {
        name: _still_applying(value, form, f"{prefix}{name}.")
        for name, value in kept.items()
        if deeper and isinstance(value, dict)
    }
    return {name: value for name, value in (kept | inner).items() if value != {}}


def _merged(stack: tuple[Layer, ...], problems: list[Mistake]) -> Document:
    stated: Document = {}
    for layer in stack:
        merged = layers.merge(stated, layer.document)
        kind = _kind(merged, [])
        for key in layers.removed(layer.document):
            if layers.get(stated, key) is MISSING and not _may_exist(key, FORMS[kind], stated):
                problems.append(Mistake(key, "cannot be removed: a scenario has no such key"))
        if stated and kind != _kind(stated, []):
            merged = layers.merge(_still_applying(stated, FORMS[kind]), layer.document)
        stated = merged
    return stated


def _widened(
    design: Design, search: Choices, parts: PartsBySlot, written: object, setting: platforms.Setting
) -> Document:
    """Defaults for [limits] that admit the given design's parts, and the parts that [search] names in full."""
    named = [parts[slot].get(values["part"]) for slot, values in design.items() if "part" in values]
    for slot in (slot for slot, chosen in search.items() if "part" in chosen):
        items = layers.get({"search": written}, f"search.{slot}.part")
        exact = {names.plain(str(item)) for item in (items if isinstance(items, list) else [items])}
        matched = [name for name in parts[slot] if name in search[slot]["part"]]
        too_new = all(setting.availability([parts[slot][name]]) != setting.availability([]) for name in matched)
        only_on_package = all(is_on_package(parts[slot][name]) for name in matched)
        named += [parts[slot][n] for n in matched if too_new or only_on_package or names.plain(n) in exact]
    return {"on_package": any(map(is_on_package, named)), "availability": setting.availability(named)}


def _misfits(search: Choices, sockets: Sockets, used: list[str], w: Stream | None) -> Iterator[Mistake]:
    for slot, chosen in search.items():
        matched = [part for name, part in sockets.parts[slot].items() if name in chosen.get("part", ())]
        reasons = [sockets.kinds[slot].misfit(part, w) for part in matched]
        if slot in used and reasons and all(reasons):
            yield Mistake(f"search.{slot}.part", f"{reasons[0]}; name another part", chosen["part"])


def _reconcile(search: Choices, keep: tuple[str, ...], superseded: Superseded, problems: list[Mistake]) -> Choices:
    """A later `keep` beats an earlier search of a field. Otherwise a kept slot may free a field; a kept field not."""
    result = Choices()
    for slot, chosen in search.items():
        for name, choice in chosen.items():
            item, key = f"{slot}.{name}", f"search.{slot}.{name}"
            if {slot, item} & set(keep) and superseded(key, "search.keep"):
                continue
            result.setdefault(slot, {})[name] = choice
            if item in keep:
                problems.append(Mistake(key, "is both searched and kept; remove it here or from search.keep"))
    return result


def _system(stated: Document, read: Document, platform: Platform | None, problems: list[Mistake]) -> System:
    """Adds its workloads and modes to `read`, and makes the first stream the `workload`."""
    scale, w = fields.read_value(systems.SCALE, stated.get("scale", 1), "scale", problems) or 1.0, read["workload"]
    if "workloads" in stated:
        is_unified = bool(platform and platform.unified_memory)
        system = systems.of_workloads(stated, read["requirements"], scale, is_unified, problems)
    else:
        w = w.model_copy(update={"rate": getattr(w, "rate", 1.0) * scale})
        system = systems.of_one_stream(stated, w, problems)
    lead = next((each.stream for each in sorted(system.workloads, key=lambda each: bool(each.tasks))), w)
    read |= {
        "workload": lead,
        "listed": system.workloads,
        "modes": system.modes,
        "wires": system.wires,
        "scale": scale,
    }
    return system


def _with_system(form: Form, system: System) -> Form:
    """With the user's components as slots. Where work is in items, so are the rate and the unit costs."""
    slots = {**form.slots, **{name: own.kind for name, own in system.components.items()}}
    tasks = [task for workload in system.workloads for task in workload.tasks]
    if system.workloads and system.workloads[0].tasks:
        form = replace(form, metrics={**form.metrics, **metrics.FOR_ITEMS})
    if len(system.workloads) > 1:
        form = replace(form, metrics=metrics.for_several(form.metrics, system.workloads[0].name))
    if not tasks:
        return replace(form, slots=slots)
    slots[template.DRAM] = KINDS[template.DRAM]
    if any(each.place for task in tasks for each in task.placements):
        slots[template.PLACEMENT] = Placing()
    watch = [*form.watch, *(f"{name}.present" for name, own in system.components.items() if own.kind.role != "link")]
    return replace(form, slots=slots, watch=tuple(watch))


def resolve(stack: tuple[Layer, ...], catalog: Catalog | None = None) -> Scenario:
    """Merge and check the layers. Raises InputError with every problem found."""
    catalog = catalog or catalogs.extended([document for layer in stack for document in layer.catalogs])
    if mix_reading.applies(stack):
        return mix_reading.read(stack, catalog, resolve)
    problems: list[Mistake] = []
    stated = fields.known_keys(_merged(stack, problems), TOP_KEYS, "", problems)
    kind = _kind(stated, wrong_kind := list[Mistake]())
    if wrong_kind:  # then no other key can be judged
        raise InputError(layers.placed(wrong_kind[0], stack))
    if fields.read_value(catalogs.FORMAT, stated.get("schema", 1), "schema", []) is None:
        problems.append(Mistake("schema", "this version of hwfront reads schema 1", stated["schema"]))

    def superseded(old: str, new: str) -> bool:
        return layers.top_layer(old, stack) < layers.top_layer(new, stack)

    setting = platforms.read(stated, stack, kind, catalog, problems)
    stated, catalog = setting.stated, setting.catalog
    stated, is_array = compute_forms.in_one_form(stated, stack, problems)
    form, work = narrowed(kind, is_array), stated
    if kind == "stream":
        work, runs = network_keys.expanded(stated, stack, catalog.constants)
        form = buying.widened(network_keys.with_networks(form, runs), stated)
    tables = {name: setting.beneath(name, fields.table(work.get(name, {}), name, problems)) for name in form.sections}
    if kind != "stream":
        tables["workload"] = fleet_reading.workload_table(tables["workload"], stack, superseded, problems)
        tables["economics"] = fleet_reading.economics_table(tables["economics"], catalog.parts["accelerator"], problems)
    tables["workload"], log = log_keys.with_log(tables["workload"], kind, stack, superseded, problems)
    if kind == "stream":
        tables["workload"] = systems.in_bytes(tables["workload"], "workload", problems)
    if "workloads" in stated:
        if "workload" in stated:
            fix = "cannot stand beside [workloads]; give its keys to one of those, as in workloads.NAME.rate"
            raise InputError(layers.placed(Mistake("workload", fix, stated["workload"]), stack))
        tables["workload"] = dict(systems.ITEM)
    read: Document = {
        name: fields.read_table(model, tables[name], name, problems) for name, model in form.sections.items()
    }
    parts = {slot: catalog.parts.get(kind.catalogue, {}) for slot, kind in form.slots.items()}
    buying.with_parts(form, parts)
    written, placed, stream = (
        setting.beneath("design", fields.table(stated.get("design", {}), "design", problems)),
        Design(),
        None,
    )
    if kind == "stream":
        if log:  # the formula is then for evenly spaced blocks, and the replay adds the bursts
            read["requirements"] = read["requirements"].model_copy(update={"arrival_cv": 0.0})
        system, read["runs"] = _system(work, read, setting.platform, problems), runs
        components, stream, form = system.components, read["workload"], _with_system(form, system)
        parts |= {name: catalog.parts.get(own.kind.catalogue, own.options) for name, own in components.items()}
        used = [template.LAYOUT, template.PACKAGE, template.COOLING, *setting.slots, *system.slots, *components]
        used += buying.slots(form)
        if template.PLACEMENT in form.slots:
            placed[template.PLACEMENT] = systems.placement_of(written.pop(template.PLACEMENT, {}), system, problems)
            parts[template.PLACEMENT] = {}
    else:
        fleet_reading.check_workload(read["workload"], tables["workload"], problems)
        read["workload"] = reuse.as_prefixes(read["workload"], catalog.constants)
        components, used = {}, list(parts)
        if "components" in stated:
            problems.append(Mistake("components", "only a streaming workload takes components of your own"))
        problems += [
            Mistake(key, "needs [workloads.NAME] in place of [workload]") for key in ("scale", "modes") if key in stated
        ]
    sockets = Sockets(form.slots, parts)

    design = read_design(written, used, sockets, stream, superseded, problems) | placed
    searched = dict(fields.table(stated.get("search", {}), "search", problems))
    keep = choices.read_keep(searched.pop("keep", []), sockets, placed, problems)
    search = _reconcile(
        choices.read_choices(searched, sockets, "search", problems, traits=False), keep, superseded, problems
    )
    problems += [*_misfits(search, sockets, used, stream), *compute_forms.too_low(design, search, catalog.constants)]
    if keep and "design" not in stated:
        problems.append(Mistake("search.keep", "there is no [design] to keep from; add one, or use [search]", keep))
    if not stream and not problems:
        design = fleet_reading.finish_design(design, stated.get("design", {}), search, read["economics"], problems)
    read |= {
        "name": fields.read_value(fields.Words(), stated.get("name", "scenario"), "name", problems),
        "description": fields.read_value(fields.Words(), stated.get("description", ""), "description", problems),
        "limits": read_limits(
            stated.get("limits", {}), form.metrics, _widened(design, search, parts, searched, setting), problems
        ),
        "rules": choices.read_rules(stated.get("rules", {}), sockets, problems),
    }
    problems += platforms.misfits(read, form.slots, log is not None)
    problems += log_keys.misfits(read["workload"], log, read["limits"])
    if problems:
        raise InputError(*(layers.placed(problem, stack) for problem in problems))
    return _CLASSES[kind](
        **read,
        form=form,
        components=components,
        design=design,
        search=search,
        keep=keep,
        catalog=catalog,
        parts=parts,
        layers=stack,
        log=log,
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


def with_design(scenario: Scenario, design: object) -> Scenario:
    """`design` is laid over the given one. A whole one, as results give, has no prefill pool unless it says so."""
    is_whole = isinstance(design, Mapping) and {"accelerator", "parallel", "layout", "cooling"} <= design.keys()
    return load(
        scenario, ({"design.prefill": None} if is_whole and "prefill" in scenario.design else {}) | {"design": design}
    )
