"""This module reads the scenario of a graph: streams, tasks and the components that they run on."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

from hwfront.core import metrics
from hwfront.core.design import ACCELERATOR, COOLING, DRAM, LAYOUT, LEVELS, PACKAGE, PLACEMENT
from hwfront.core.slots import WITHOUT_LOAD, Form, PartsBySlot, Sockets
from hwfront.inputs import fields, layers
from hwfront.inputs.errors import InputError, Mistake, suggest
from hwfront.inputs.fields import Data
from hwfront.inputs.layers import MISSING
from hwfront.inputs.parts import CUSTOM, CUSTOM_PART, Accelerator, Platform
from hwfront.inputs.stream_keys import Economics, Requirements, Stream, Technology
from hwfront.systems import compute_forms, log_keys
from hwfront.systems.cluster_network import SWITCH
from hwfront.systems.components import KINDS
from hwfront.systems.components.assembly import Assembly
from hwfront.systems.components.kind import Kind, LevelsSlot, PlacementSlot
from hwfront.systems.graph import buying, template, unstated
from hwfront.systems.graph.scenario import GraphScenario
from hwfront.systems.graph.system import GraphSystem
from hwfront.systems.graph.tables import cores, network_keys, workload_tables
from hwfront.systems.graph.tables.workload_tables import GraphParts
from hwfront.systems.modes import SCALE
from hwfront.systems.platforms import lists_engines
from hwfront.systems.shared_reading import Reading


def _misfits(read: Data, kinds: Mapping[str, Kind], has_log: bool) -> Iterator[Mistake]:
    """Yield a problem for each key of a stream's physics that cannot apply."""
    needs = read["requirements"]
    slots = [slot for slot, kind in kinds.items() if kind.role not in WITHOUT_LOAD]
    for slot, most in (needs.ceilings or {}).items():
        if slot not in slots:
            yield Mistake(f"requirements.ceilings.{slot}", f"is not a slot that fills up; {suggest(slot, slots)}", most)
    if has_log and read["workload"].overlap:
        yield Mistake("workload.overlap", "a log is replayed stage after stage; remove this or workload.trace", True)


def _with_ports(written: Data, used: list[str], parts: PartsBySlot) -> Data:
    """Return [design] with a module's own NIC by default. With no NICs, a switch joins the input's ports."""
    nics, name = written.get("scale_out", {}), layers.get(written, f"{ACCELERATOR}.part")
    if not isinstance(nics, dict):
        return written
    if (
        "scale_out" not in used
        and SWITCH in nics
        and "ingress" in used
        and isinstance(written.get("ingress", {}), dict)
    ):
        return written | {"ingress": {SWITCH: nics[SWITCH], **written.get("ingress", {})}}
    module = parts.get(ACCELERATOR, {}).get(name) if isinstance(name, str) else None
    if "scale_out" in used and isinstance(module, Accelerator) and math.isfinite(rate := buying.own_port(module)):
        fast_enough = [name for name, nic in parts["scale_out"].items() if nic.figure("gb_per_s") >= rate]
        return written | {"scale_out": {"part": fast_enough[0], **nics}} if fast_enough else written
    return written


def _beside_assemblies(design: Data, reading: Reading) -> Iterator[Mistake]:
    fix = "a system of assemblies or networks has just one layout; give the counts of its assemblies"
    if design[LAYOUT]["per_node"] * design[LAYOUT]["nodes"] > 1:
        yield Mistake(f"design.{LAYOUT}", fix)
    if LAYOUT in reading.search:
        yield Mistake(f"search.{LAYOUT}", fix)


def _cannot_be_guaranteed(scenario: GraphScenario) -> Iterator[Mistake]:
    for w in (w for w in scenario.workloads if w.is_guaranteed):
        key = f"{w.key}.deadline" if scenario.states(f"{w.key}.deadline") else "requirements.deadline"
        if reason := scenario.without_worst_case:
            yield scenario.problem(key, f"a guarantee cannot cover {reason}; remove that, or make the deadline hard")
        elif w.requirements.arrival_cv:
            fix = f"give {w.key}.period, or arrival_cv = 0" if scenario.has_workloads else "set arrival_cv = 0"
            yield scenario.problem(key, f"random arrivals have no worst case; {fix}")


FORM = Form(
    sections={"workload": Stream, "requirements": Requirements, "technology": Technology, "economics": Economics},
    slots=template.BUILT_IN,
    metrics=metrics.METRICS,
    objective="power",
    front=("power", "area", "cost"),
    watch=("dram.type", "host_link.part", "interconnect.part", "scale_up.part"),
)


def _with_own_parts(form: Form[Kind], graph: GraphParts) -> Form[Kind]:
    """Return a form with the user's components as slots. Where work is in items, so are the rate and the unit costs."""
    slots = {**form.slots, **{name: own.kind for name, own in graph.components.items()}}
    slots |= {name: Assembly(table.keys) for name, table in graph.nesting.assemblies.items()}
    slots |= {LEVELS: LevelsSlot()} if any(own.kind.levels for own in graph.components.values()) else {}
    tasks = [task for workload in graph.workloads for task in workload.tasks]
    if graph.workloads and graph.workloads[0].tasks:
        form = replace(form, metrics={**form.metrics, **metrics.FOR_ITEMS})
    if len(graph.workloads) > 1:
        form = replace(form, metrics=metrics.for_several(form.metrics, graph.workloads[0].name))
    if not tasks:
        return replace(form, slots=slots)
    slots[DRAM] = KINDS[DRAM]
    if any(each.place for task in tasks for each in task.placements):
        slots[PLACEMENT] = PlacementSlot()
    watch = [*form.watch, *(f"{name}.present" for name, own in graph.components.items() if own.kind.role != "link")]
    if not graph.has_a_chip:
        return replace(form, slots=slots, objective="cost", front=("power", "cost"), watch=())
    return replace(form, slots=slots, watch=tuple(watch))


def _of_a_device(
    form: Form[Kind], stated: Data, platform: Platform | None, graph: GraphParts, problems: list[Mistake]
) -> Form[Kind]:
    """Return a form with the metrics of a chip or a battery device, if the scenario is of one."""
    has_battery, has_limit = (
        layers.get(stated, key) is not MISSING for key in ("requirements.battery", "limits.battery_life")
    )
    if has_limit and not has_battery:
        problems.append(Mistake("limits.battery_life", 'needs requirements.battery, such as "1.5 Wh"'))
    if has_battery or has_limit:
        own = {**form.metrics, **metrics.OF_A_DEVICE, **metrics.ON_A_BATTERY}
        return replace(form, metrics=own, front=("battery_life", "area", "unit_price"))
    if graph.nesting or not graph.has_a_chip:
        return form
    is_a_chip = lists_engines(stated) and stated.get("platform") != "server"
    return (
        replace(form, metrics={**form.metrics, **metrics.OF_A_DEVICE})
        if is_a_chip or (platform and platform.unified_memory)
        else form
    )


def _sections(reading: Reading, form: Form[Kind], work: Data) -> Data:
    tables, problems = {name: reading.table(work, name) for name in form.sections}, reading.problems
    stream, reading.log = log_keys.with_log(tables["workload"], "stream", reading.stack, reading.superseded, problems)
    tables["workload"] = workload_tables.in_bytes(stream, "workload", problems)
    if "workloads" in work:
        if "workload" in work:
            fix = "cannot stand beside [workloads]; give its keys to one of those, as in workloads.NAME.rate"
            raise InputError(layers.placed(Mistake("workload", fix, reading.stated["workload"]), reading.stack))
        tables["workload"] = dict(workload_tables.ITEM)
    read = reading.sections(form, tables)
    if reading.log:  # the formula is then for evenly spaced blocks, and the replay adds the bursts
        read["requirements"] = read["requirements"].model_copy(update={"arrival_cv": 0.0})
    return read


def read(reading: Reading) -> GraphScenario:
    reading.stated = workload_tables.one_pace(reading.stated, reading.superseded)
    stated, problems, platform = reading.stated, reading.problems, reading.setting.platform
    work, runs = network_keys.expanded(stated, reading.stack, reading.catalog.constants)
    form = buying.widened(network_keys.with_networks(compute_forms.narrowed(FORM, reading.is_array), runs), stated)
    sections, parts, written = _sections(reading, form, work), reading.parts(form), reading.table(stated, "design")
    scale, stream = fields.read_value(SCALE, work.get("scale", 1), "scale", problems) or 1.0, sections["workload"]
    before = len(problems)
    if "workloads" in work:
        is_unified = bool(platform and platform.unified_memory)
        graph = workload_tables.of_workloads(
            work, sections["requirements"], scale, is_unified, reading.catalog, problems
        )
    else:
        stream = stream.model_copy(update={"rate": dict(stream).get("rate", 1.0) * scale})
        graph = workload_tables.of_one_stream(work, stream, reading.catalog, problems)
    is_sound = len(problems) == before
    streams_first = sorted(graph.workloads, key=lambda each: bool(each.tasks))
    sections["workload"] = stream = streams_first[0].stream if streams_first else stream
    form = _with_own_parts(form, graph)
    form = _of_a_device(form, stated, platform, graph, problems)
    parts |= {
        name: own.parts or reading.catalog.parts.get(own.kind.catalogue, own.options)
        for name, own in graph.components.items()
    }
    parts |= {slot: parts[slot] | {CUSTOM: CUSTOM_PART} for slot in buying.slots(form)}
    used = [LAYOUT, *([PACKAGE] if graph.has_a_chip else []), COOLING, *reading.setting.slots, *graph.slots]
    used += [*graph.components, *graph.nesting.assemblies, *buying.slots(form)]
    placed, own = {}, problems if is_sound else []  # what a faulty graph lacks is no fault of the design
    if PLACEMENT in form.slots:
        placed[PLACEMENT] = workload_tables.placement_of(written.pop(PLACEMENT, {}), graph, reading.superseded, own)
    elif not is_sound and PLACEMENT not in graph.components:
        written.pop(PLACEMENT, None)
    if isinstance(form.slots.get(LEVELS), LevelsSlot):
        placed[LEVELS] = workload_tables.levels_of(written.pop(LEVELS, {}), graph, own)
    parts |= {slot: {} for slot in (*placed, *graph.nesting.assemblies)}
    sockets = Sockets(form.slots, parts)
    written = _with_ports(written, used, parts)
    design = reading.design(written, used, sockets, stream, placed)
    if not problems:
        reading.search = unstated.searched(reading, design, stream, bool(graph.components))
    if PLACEMENT in placed and graph.separate and not problems:
        for engine in (name for name in graph.separate if layers.get(stated, f"design.{name}.count") is MISSING):
            design[engine]["count"] = cores.named(engine, design[PLACEMENT])
        usual = reading.catalog.constants["most_separate_units.practical"]
        units = cores.counts(graph.separate, graph.workloads, design, reading.search, design[PLACEMENT], usual)
        graph = replace(graph, workloads=tuple(cores.on_units(each, units) for each in graph.workloads))
        design[PLACEMENT] = cores.dealt(design[PLACEMENT], design, units)
    for name in (name for name in graph.nesting.assemblies if layers.get(stated, f"design.{name}.count") is MISSING):
        design[name]["count"] = 1 + graph.nesting.spares(name)
    if graph.nesting and not problems:
        problems += _beside_assemblies(design, reading)
    problems += _misfits(sections, form.slots, reading.log is not None)
    scenario = GraphScenario(
        **reading.finish(form, sockets, design, sections),
        compiler=GraphSystem,
        components=graph.components,
        listed=graph.workloads,
        modes=graph.modes,
        wires=graph.wires,
        scale=scale,
        runs=runs,
        nesting=graph.nesting,
    )
    if refused := list(_cannot_be_guaranteed(scenario)):
        raise InputError(*refused)
    return scenario
