"""The stocks of a fleet's search, and the boxes in each from which it starts."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hwfront.components.table import Indices
from hwfront.inputs.errors import InputError
from hwfront.inputs.llm import plans
from hwfront.inputs.llm.scenario import ServingScenario
from hwfront.inputs.llm.slots import CHIP_SLOTS, CUSTOM
from hwfront.search.fleet.ranges import FleetRanges
from hwfront.search.stream.ranges import Ranges
from hwfront.system.fleet import custom, evaluation
from hwfront.system.fleet.pool import ADDED, LARGEST
from hwfront.system.fleet.prefill import Prefill
from hwfront.system.fleet.shelf import Pick
from hwfront.system.fleet.stock import OPEN, Boxes, Stock, span
from hwfront.system.fleet.training import DEGREES, SETTINGS

MOST_PLANS = 2_000_000

Columns = dict[str, Indices]
CustomStocks = dict[tuple[int | None, int], Stock]
"""By the array's bits and the tensor degree. They take long to build, so searches at different loads share them."""


def crossed(ranges: FleetRanges, *tables: Mapping[str, Sequence[int] | Indices]) -> Columns:
    """Every combination of one row from each table."""
    sizes = [len(next(iter(table.values()))) for table in tables]
    if math.prod(sizes) > MOST_PLANS:
        fix = f"gives more than the {MOST_PLANS:,} plans that a search may start from; list fewer values"
        raise InputError(ranges.scenario.problem("search.parallel", fix))
    indices = np.indices(sizes).reshape(len(sizes), -1)
    pairs = zip(tables, indices, strict=True)
    return {key: np.asarray(column, dtype=np.intp)[at] for table, at in pairs for key, column in table.items()}


def dividing(ranges: FleetRanges, columns: Columns) -> Columns:
    """The plans that divide properly, whatever their open settings."""
    fields = ranges.scenario.form.fields_of("parallel").model_fields
    plan = {name: np.maximum(columns.get(f"parallel.{name}", 1), 1) for name in fields}
    wrong = np.zeros(len(columns["parallel.tensor"]), dtype=bool)
    for _, is_wrong, _ in plans.faults(ranges.scenario.workload, plan):
        wrong |= is_wrong
    return Boxes(columns).take(~wrong).columns


def _counts(slot: str, spans: Sequence[tuple[int, int | None]]) -> dict[str, list[int]]:
    return {
        f"{slot}.replicas": [max(low, 1) for low, _ in spans],
        f"{slot}.replicas.max": [high or OPEN for _, high in spans],
    }


def _plans(ranges: FleetRanges) -> Columns:
    serving = isinstance(ranges.scenario, ServingScenario)
    names = ("tensor", "pipeline", "attention_data", "expert") if serving else DEGREES
    degrees = dividing(ranges, crossed(ranges, *({f"parallel.{n}": ranges.values("parallel", n)} for n in names)))
    spares = {"layout.spares": ranges.values("layout", "spares", [ranges.given("layout", "spares")])}
    rest = _counts("parallel", ranges.replicas("parallel")) if serving else {f"parallel.{n}": [OPEN] for n in SETTINGS}
    boxes = Boxes(crossed(ranges, degrees, spares, rest))
    width, limit = span(boxes), ranges.scenario.limits.most("accelerators")
    most = max(ranges.most_accelerators, limit if limit < math.inf else 0)
    if not serving:
        given = math.prod(ranges.given("parallel", name) for name in DEGREES)
        return boxes.take((width <= max(most, given)) | ranges.is_stated("parallel", "data")).columns
    fewest, high = boxes["parallel.replicas"], boxes["parallel.replicas.max"]
    default = np.maximum(np.maximum(int(most) // width, fewest), ranges.given("parallel", "replicas"))
    return boxes.changed({"parallel.replicas.max": np.where(high == OPEN, default, high)}).columns


def _with_domains(ranges: FleetRanges, columns: Columns) -> Columns:
    """By default a custom accelerator's fabric joins as many as in the given design, or all that work closely."""
    given = ranges.given("layout", "domain")
    result = crossed(ranges, columns, {"layout.domain": ranges.values("layout", "domain", [given])})
    if ranges.is_stated("layout", "domain"):
        return result
    closely = span(Boxes({key: column for key, column in columns.items() if key != "parallel.data"}))
    others = Boxes(columns | {"layout.domain": closely}).take(closely != given)
    return Boxes.joined([Boxes(result), others]).columns


def _shelve_prefill(stock: Stock, rows: list[dict[str, Any]], most: int) -> None:
    """Give the shelf of prefill pools, for each option, the least that it takes in all and for each request."""
    shelf, scenario = stock.shelves["prefill"], stock.scenario
    assert isinstance(scenario, ServingScenario)
    ones, any_nic = np.ones(len(rows)), Pick(stock.shelves["scale_out"], np.zeros(len(rows), dtype=np.intp))
    idle = Prefill(scenario, Pick(shelf, shelf.leaves), any_nic, ones, most * ones, 1e-30 * ones)
    busy = idle.for_each_request()
    least: dict[str, Any] = {f"least {name}": getattr(idle.pool, name) for name in (*ADDED, *LARGEST)}
    least |= {f"least {name}": seconds for name, seconds in idle.times.items()}
    least |= {f"{name} for each request": getattr(busy, name) for name in ADDED}
    by = ["cost for each request", "power for each request", "least prefill"]
    stock.shelves["prefill"] = stock.bought(rows, "accelerator", least, by)


def _bought(ranges: FleetRanges, cooling: str, parts: list[str], columns: Columns) -> Iterator[tuple[Stock, Boxes]]:
    rows = {"accelerator": [{"part": part} for part in parts], "scale_out": ranges.nics}

    def of(stock: Stock, *more: Mapping[str, Sequence[int]]) -> tuple[Stock, Boxes]:
        fields = crossed(ranges, columns, {"accelerator": stock.shelves["accelerator"].leaves}, *more)
        return stock, stock.whole(fields, accelerator=fields.pop("accelerator"))

    pools = ranges.replicas("prefill") if isinstance(ranges.scenario, ServingScenario) else [(0, 0)]
    if any(low == 0 for low, _ in pools):
        yield of(Stock(ranges.scenario, cooling, rows))
    if not (pools := [(low, high or max(low, ranges.most_accelerators)) for low, high in pools if high != 0]):
        return
    tensors = [t for t in ranges.values("prefill", "tensor") if ranges.scenario.workload.model.heads % t == 0]
    if options := [{"accelerator": part, "tensor": t} for part in ranges.accelerators("prefill") for t in tensors]:
        stock = Stock(ranges.scenario, cooling, rows | {"prefill": options})
        _shelve_prefill(stock, options, max(high or 1 for _, high in pools))
        yield of(stock, _counts("prefill", pools))


def chip_ranges(ranges: FleetRanges) -> Ranges:
    """A custom accelerator's slots range as a streaming one's do. Its host link carries nothing, and stays."""
    scenario = ranges.scenario
    stream = custom.as_stream(scenario, "air", keep=("host_link",))
    given = stream.design | {"package": stream.design["package"] or {"dies": 1}}
    if scenario.has_design and scenario.design["accelerator"]["part"] == CUSTOM and not scenario.design_problems():
        given["package"] = evaluation.assess(scenario, scenario.design).design["package"]
    return Ranges(stream, given)


def _custom(
    ranges: FleetRanges, coolings: list[str], columns: Columns, built: CustomStocks
) -> Iterator[tuple[Stock, Boxes]]:
    slots = chip_ranges(ranges)
    rows = {slot: slots.options(slot).rows for slot in CHIP_SLOTS}
    one_pool = not isinstance(ranges.scenario, ServingScenario) or any(
        low == 0 for low, _ in ranges.replicas("prefill")
    )
    if not (all(rows.values()) and one_pool):
        return
    rows |= {"accelerator": [{"part": CUSTOM}], "scale_out": ranges.nics}
    tensors = columns["parallel.tensor"] if ranges.scenario.is_array else np.ones_like(columns["parallel.tensor"])
    for bits in {row.get("bits") for row in rows["compute"]}:
        alike = rows | {"compute": [row for row in rows["compute"] if row.get("bits") == bits]}
        for tensor in np.unique(tensors).tolist():
            if (bits, tensor) not in built:
                built[bits, tensor] = Stock(ranges.scenario, coolings[0], alike, tensor)
            stock = built[bits, tensor].under(ranges.scenario)
            boxes = stock.whole(_with_domains(ranges, Boxes(columns).take(tensors == tensor).columns))
            yield from ((stock.cooled_by(cooling), boxes) for cooling in coolings)


def starts(ranges: FleetRanges, built: CustomStocks) -> Iterator[tuple[Stock, Boxes]]:
    columns, parts = _plans(ranges), ranges.accelerators()
    if not len(columns["parallel.tensor"]) or not ranges.nics:
        return
    for cooling in ranges.scenario.parts["cooling"]:
        cooled = [part for part in parts if cooling in ranges.coolings(part)]
        if bought := [part for part in cooled if part != CUSTOM]:
            yield from _bought(ranges, cooling, bought, columns)
    if CUSTOM in parts and (coolings := ranges.coolings(CUSTOM)):
        yield from _custom(ranges, coolings, columns, built)
