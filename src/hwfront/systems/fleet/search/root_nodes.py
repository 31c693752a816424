"""This module builds the candidates of a fleet's search, and the boxes over them from which it starts."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from hwfront.core.arrays import Indices, Mask
from hwfront.core.design import PACKAGE
from hwfront.inputs.errors import InputError
from hwfront.inputs.fields import Data
from hwfront.inputs.parts import CUSTOM
from hwfront.systems.fleet import plans
from hwfront.systems.fleet.engine_rules import BESIDE_PREFILL
from hwfront.systems.fleet.model import custom
from hwfront.systems.fleet.model.candidates import OPEN, Boxes, FleetCandidates, span
from hwfront.systems.fleet.model.kd_tree import Pick
from hwfront.systems.fleet.model.pool import ADDED, LARGEST
from hwfront.systems.fleet.model.prefill import Prefill
from hwfront.systems.fleet.model.training import DEGREES, SETTINGS
from hwfront.systems.fleet.scenario import ServingScenario
from hwfront.systems.fleet.search.domains import FleetDomains
from hwfront.systems.fleet.slots import CHIP_SLOTS, PREFILL_DEGREES, PREFILL_PLAN
from hwfront.systems.graph.search.domains import Domains

MOST_PLANS = 2_000_000

Fields = dict[str, Indices]
CustomCandidates = dict[tuple[int | None, int], FleetCandidates]
"""The keys are the array's bits and the tensor degree. They are slow to build, so different loads share them."""


def crossed(domains: FleetDomains, *tables: Mapping[str, Sequence[int] | Indices]) -> Fields:
    """Return every combination of one row from each table."""
    sizes = [len(next(iter(table.values()))) for table in tables]
    if math.prod(sizes) > MOST_PLANS:
        fix = f"gives more than the {MOST_PLANS:,} plans that a search may start from; list fewer values"
        raise InputError(domains.scenario.problem("search.parallel", fix))
    indices = np.indices(sizes).reshape(len(sizes), -1)
    pairs = zip(tables, indices, strict=True)
    return {key: np.asarray(column, dtype=np.intp)[at] for table, at in pairs for key, column in table.items()}


def divide(domains: FleetDomains, columns: Fields) -> Mask:
    """Mark the plans that divide properly, whatever their open settings. The columns may be the axes of a grid."""
    fields = domains.scenario.form.fields_of("parallel").model_fields
    plan = {name: np.maximum(columns.get(f"parallel.{name}", 1), 1) for name in fields}
    wrong = np.zeros(np.broadcast_shapes(*(column.shape for column in columns.values())), dtype=bool)
    for _, is_wrong, _ in plans.faults(domains.scenario.workload, plan, domains.undivided):
        wrong |= is_wrong
    if "zero" in fields:  # an open sequence_parallel, at OPEN, breaks no rule
        flags = {name: columns.get(f"parallel.{name}", OPEN) for name in ("zero", "sequence_parallel")}
        wrong |= ~domains.runs("parallel", plan | flags)
    return ~wrong


def dividing(domains: FleetDomains, columns: Fields) -> Fields:
    return Boxes(columns).take(divide(domains, columns)).columns


def _offered(domains: FleetDomains, columns: Fields, part: str) -> Fields:
    if not isinstance(domains.scenario, ServingScenario):
        return columns
    plan = {name: columns[f"parallel.{name}"] for name in (*PREFILL_DEGREES, "pipeline")}
    return Boxes(columns).take(domains.offers("parallel", plan, part)).columns


def _prefill_options(domains: FleetDomains) -> list[Data]:
    plan, options = crossed(domains, *({name: domains.values("prefill", name)} for name in PREFILL_PLAN)), []
    faults = plans.faults(domains.scenario.workload, plan | {"pipeline": np.ones_like(plan["tensor"])})
    wrong = np.any([is_wrong for _, is_wrong, _ in faults], axis=0)
    for part in domains.accelerators("prefill"):
        offered = np.flatnonzero(domains.offers("prefill", plan, part) & ~wrong)
        options += [{"accelerator": part} | {name: int(plan[name][at]) for name in plan} for at in offered]
    return options


def _counts(slot: str, spans: Sequence[tuple[int, int | None]]) -> dict[str, list[int]]:
    return {
        f"{slot}.replicas": [max(low, 1) for low, _ in spans],
        f"{slot}.replicas.max": [high or OPEN for _, high in spans],
    }


def _plans(domains: FleetDomains) -> Fields:
    serving = isinstance(domains.scenario, ServingScenario)
    names = ("tensor", "pipeline", "attention_data", "expert") if serving else DEGREES
    degrees = dividing(domains, crossed(domains, *({f"parallel.{n}": domains.values("parallel", n)} for n in names)))
    spares = {"layout.spares": domains.values("layout", "spares", [domains.given("layout", "spares")])}
    rest = _counts("parallel", domains.replicas("parallel")) if serving else {f"parallel.{n}": [OPEN] for n in SETTINGS}
    boxes = Boxes(crossed(domains, degrees, spares, rest))
    width, limit = span(boxes), domains.scenario.limits.most("accelerators")
    most = max(domains.most_accelerators, limit if limit < math.inf else 0)
    if not serving:
        given = math.prod(domains.given("parallel", name) for name in DEGREES)
        return boxes.take((width <= max(most, given)) | domains.scenario.is_stated("parallel", "data")).columns
    fewest, high = boxes["parallel.replicas"], boxes["parallel.replicas.max"]
    default = np.maximum(np.maximum(int(most) // width, fewest), domains.given("parallel", "replicas"))
    return boxes.changed({"parallel.replicas.max": np.where(high == OPEN, default, high)}).columns


def _with_domains(domains: FleetDomains, columns: Fields) -> Fields:
    """By default a custom accelerator's fabric joins as many as in the given design, or all that work closely."""
    given = domains.given("layout", "domain")
    result = crossed(domains, columns, {"layout.domain": domains.values("layout", "domain", [given])})
    if domains.scenario.is_stated("layout", "domain"):
        return result
    closely = span(Boxes({key: column for key, column in columns.items() if key != "parallel.data"}))
    others = Boxes(columns | {"layout.domain": closely}).take(closely != given)
    return Boxes.joined([Boxes(result), others]).columns


def _bound_prefill(candidates: FleetCandidates, rows: list[Data], most: int) -> None:
    """Give the tree of prefill pools, for each option, the least that it takes in all and for each request."""
    kd_tree, scenario = candidates.trees["prefill"], candidates.scenario
    assert isinstance(scenario, ServingScenario)
    ones, any_nic = np.ones(len(rows)), Pick(candidates.trees["scale_out"], np.zeros(len(rows), dtype=np.intp))
    pick, spares = Pick(kd_tree, kd_tree.leaves), scenario.requirements.spares
    idle = Prefill(scenario, pick, any_nic, ones, most * ones, 1e-30 * ones, spares)
    busy = idle.for_each_request()
    least: Data = {f"least {name}": idle.pool[name] for name in (*ADDED, *LARGEST)}
    least |= {f"least {name}": seconds for name, seconds in idle.times.items()}
    least |= {f"{name} for each request": busy[name] for name in ADDED}
    by = ["cost for each request", "power for each request", "least prefill"]
    candidates.trees["prefill"] = candidates.bought(rows, "accelerator", least, by)


@lru_cache(maxsize=1)
def _pool_choices(domains: FleetDomains) -> tuple[bool, list[Data], dict[str, list[int]]]:
    """Return whether a fleet may do without a prefill pool, such a pool's options, and its ranges of replicas."""
    if not isinstance(domains.scenario, ServingScenario):
        return True, [], {}
    spans = domains.replicas("prefill")
    pools = [(low, high or max(low, domains.most_accelerators)) for low, high in spans if high != 0]
    return any(low == 0 for low, _ in spans), _prefill_options(domains) if pools else [], _counts("prefill", pools)


def _decoding(domains: FleetDomains, candidates: FleetCandidates, fields: Fields) -> Fields:
    """Keep the plans that start beside a prefill pool."""
    plan = {name: fields[f"parallel.{name}"] for name in (*PREFILL_DEGREES, "pipeline")} | {BESIDE_PREFILL: True}
    kd_tree, nodes = candidates.trees["accelerator"], fields["accelerator"]
    parts = {node: kd_tree.rows[kd_tree.first[node]]["part"] for node in np.unique(nodes)}
    kept = np.zeros(len(nodes), dtype=bool)
    for node, part in parts.items():
        kept |= (nodes == node) & domains.runs("parallel", plan, part)
    return Boxes(fields).take(kept).columns


def _with_each_pool(
    domains: FleetDomains, one_pool: FleetCandidates, fields: Fields
) -> Iterator[tuple[FleetCandidates, Boxes]]:
    """Yield the fleets without a prefill pool, and those with one. `fields` has the node of each box's accelerator."""
    may_be_one, options, counts = _pool_choices(domains)

    def with_chunks(has_pool: bool) -> Fields:
        is_serving = isinstance(domains.scenario, ServingScenario)
        return crossed(domains, fields, {"parallel.chunk": domains.chunks(has_pool)}) if is_serving else fields

    variants = [(one_pool, with_chunks(False))] if may_be_one else []
    if options:
        two_pools = copy.copy(one_pool)
        two_pools.trees = one_pool.trees | {"prefill": one_pool.bought(options, "accelerator")}
        _bound_prefill(two_pools, options, max(counts["prefill.replicas.max"]))
        variants.append((two_pools, crossed(domains, _decoding(domains, one_pool, with_chunks(True)), counts)))
    for candidates, each in variants:
        plan = {key: column for key, column in each.items() if key != "accelerator"}
        yield candidates, candidates.whole(plan, accelerator=each["accelerator"])


def _bought(
    domains: FleetDomains, cooling: str, parts: list[str], columns: Fields
) -> Iterator[tuple[FleetCandidates, Boxes]]:
    rows = {"accelerator": [{"part": part} for part in parts], "scale_out": domains.nics}
    candidates = FleetCandidates(domains.scenario, cooling, rows)
    leaves = zip(parts, candidates.trees["accelerator"].leaves, strict=True)
    each = (Boxes(crossed(domains, _offered(domains, columns, part), {"accelerator": [leaf]})) for part, leaf in leaves)
    return _with_each_pool(domains, candidates, Boxes.joined(each).columns)


def chip_ranges(domains: FleetDomains) -> Domains:
    """A custom accelerator's slots range as a streaming one's do. Its host link carries nothing, and stays."""
    scenario = domains.scenario
    stream = custom.as_stream(scenario, "air", keep=("host_link",))
    given = stream.design | {"package": stream.design["package"] or {"dies": 1}}
    if scenario.has_design and scenario.design["accelerator"]["part"] == CUSTOM and not scenario.design_problems():
        given |= {PACKAGE: scenario.system.given_assessment.design[PACKAGE]}
    return Domains(stream, given)


def _custom(
    domains: FleetDomains, coolings: list[str], columns: Fields, built: CustomCandidates
) -> Iterator[tuple[FleetCandidates, Boxes]]:
    slots = chip_ranges(domains)
    rows = {slot: slots.options(slot).rows for slot in CHIP_SLOTS}
    if not all(rows.values()):
        return
    rows |= {"accelerator": [{"part": CUSTOM}], "scale_out": domains.nics}
    tensors = columns["parallel.tensor"] if domains.scenario.is_array else np.ones_like(columns["parallel.tensor"])
    for bits in {row.get("bits") for row in rows["compute"]}:
        alike = rows | {"compute": [row for row in rows["compute"] if row.get("bits") == bits]}
        for tensor in np.unique(tensors).tolist():
            if (bits, tensor) not in built:
                built[bits, tensor] = FleetCandidates(domains.scenario, coolings[0], alike, tensor)
            candidates = built[bits, tensor].under(domains.scenario)
            fields = _with_domains(domains, Boxes(columns).take(tensors == tensor).columns)
            fields = crossed(domains, fields, {"accelerator": [0]})
            for cooling in coolings:
                yield from _with_each_pool(domains, candidates.cooled_by(cooling), fields)


def starts(domains: FleetDomains, built: CustomCandidates) -> Iterator[tuple[FleetCandidates, Boxes]]:
    columns, parts = _plans(domains), domains.accelerators()
    if not len(columns["parallel.tensor"]) or not domains.nics:
        return
    for cooling in domains.scenario.parts["cooling"]:
        cooled = [part for part in parts if cooling in domains.coolings(part)]
        if bought := [part for part in cooled if part != CUSTOM]:
            yield from _bought(domains, cooling, bought, columns)
    if CUSTOM in parts and (coolings := domains.coolings(CUSTOM)):
        yield from _custom(domains, coolings, _offered(domains, columns, CUSTOM), built)
