"""A roofline gives the floor time of a kernel on a bought accelerator, or a design's point under its roofs."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from hwfront.core.documents import axes
from hwfront.core.documents.blocks import BOLD, CAUTION, QUIET, Document, Drawing
from hwfront.core.documents.charts import Axis, Chart, Guide, Mark, Panel, Series
from hwfront.core.evaluation import Evaluation
from hwfront.core.results import Listing, Result, Row, as_json
from hwfront.inputs import fields, names
from hwfront.inputs.catalog import Catalog
from hwfront.inputs.errors import InputError, Mistake, listing
from hwfront.inputs.fields import Number, Word
from hwfront.inputs.parts import Accelerator
from hwfront.inputs.units import BYTES, scaled, show
from hwfront.systems.graph.explain.kernels import KERNELS
from hwfront.systems.precision import peak

VALUE_BYTES = BYTES | {"tf32": BYTES["fp32"]}
_SIZE = fields.whole(1e12)
_TIME = Number("seconds", 1e-12, 1e6)


@dataclass(frozen=True)
class Roof:
    """This is the limit that one path for bytes sets."""

    bytes_per_s: float
    capacity: float
    """This is in B/s."""
    utilisation: float
    intensity: float
    """This is in operations a byte, and is unbounded if no bytes pass."""
    ridge: float
    """This is the intensity above which compute binds before this path does."""
    attainable: float
    """This is in operations a second, at this intensity."""
    binds: bool
    """This says whether it fills before compute does."""


@dataclass(frozen=True)
class RooflinePoint:
    operations_per_s: float
    compute_capacity: float
    compute_utilisation: float
    roofs: dict[str, Roof]
    attainable: float
    """This is in operations a second, under the lowest roof."""
    binds: str
    """This is `compute`, or a roof's name."""


def place(operations: float, capacity: float, paths: Mapping[str, tuple[float, float]]) -> RooflinePoint:
    """Place `operations` a second under the roofs of `paths`, each of which is (B/s asked, B/s that it can carry).

    intensity = operations / bytes; ridge = capacity / bandwidth; attainable = min(capacity, intensity × bandwidth)
    """
    busy, roofs = operations / capacity, {}
    for name, (moved, bandwidth) in paths.items():
        intensity, load = operations / moved if moved else math.inf, moved / bandwidth
        attainable = min(capacity, intensity * bandwidth)
        roofs[name] = Roof(moved, bandwidth, load, intensity, capacity / bandwidth, attainable, load > busy)
    loads = {"compute": busy} | {name: roof.utilisation for name, roof in roofs.items()}
    lowest = min((roof.attainable for roof in roofs.values()), default=capacity)
    return RooflinePoint(operations, capacity, busy, roofs, lowest, max(loads, key=loads.__getitem__))


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelFloor(Listing):
    basis: str = "predicted"
    part: str
    operation: str
    shape: list[int]
    precision: str
    runs_at: str
    """This is the precision whose peak applies: a wider one, if the part lacks that asked for."""
    floor_s: float
    binds: str
    """This is `compute` or `memory`."""
    compute_s: float
    memory_s: float
    flops: int
    bytes: float
    bytes_by_kind: dict[str, float]
    intensity: float
    """This and `ridge` are in FLOPs a byte."""
    ridge: float
    peak_flops_per_s: float
    peak_bytes_per_s: float
    measured_s: float | None
    share_of_floor: float | None
    """This is the floor over the measured time."""

    def compose(self, page: Document) -> None:
        page.say((f"Predicted floor: {show(self.floor_s, 'seconds', 4)}", BOLD), f", bound by {self.binds}")
        page.say(f"{self.operation} {_shape(self, ' × ')} in {self.precision} on {self.part}")
        if self.runs_at != self.precision:
            lack = f"The catalogue has no {self.precision} peak for this part"
            page.say((f"{lack}, so it runs at the rate of {self.runs_at}.", CAUTION))
        if self.share_of_floor is not None:
            share = show(self.share_of_floor, "share")
            page.say(f"Measured: {show(self.measured_s, 'seconds', 4)}, which reaches {share} of the floor.")
            if self.share_of_floor > 1:
                page.say(("That beats the floor: check the timing, and whether the data was in a cache.", CAUTION))
        page.gap()
        compute = ["compute", scaled(self.flops, "FLOP"), scaled(self.peak_flops_per_s, "FLOP/s")]
        memory = ["memory", show(self.bytes, "bytes"), show(self.peak_bytes_per_s, "rate")]
        table = [[*compute, show(self.compute_s, "seconds", 4)], [*memory, show(self.memory_s, "seconds", 4)]]
        page.table("lrrr", table, ["", "work", "peak", "time"])
        page.gap()
        intensity, ridge = show(self.intensity, "plain"), show(self.ridge, "plain")
        page.say(f"The intensity is {intensity} FLOPs a byte, and the ridge point {ridge}.")
        page.say(("Bytes: " + ", ".join(f"{kind} {show(n, 'bytes')}" for kind, n in self.bytes_by_kind.items()), QUIET))

    def to_rows(self) -> list[Row]:
        row = {key: value for key, value in as_json(self).items() if key not in ("catalog", "bytes_by_kind")}
        return [row | {"shape": _shape(self, "x")}]


@dataclass(frozen=True, eq=False, kw_only=True)
class DesignRoofline(Result):
    """This is the roofline of one accelerator at peak load, against usable rates."""

    basis: str = "predicted"
    point: RooflinePoint
    bottleneck: str
    """This is the whole design's fullest slot, which need not be one with a roof."""

    def compose(self, page: Document) -> None:
        point = self.point
        page.say((f"Predicted: {self.scenario.name} is bound by {_NAMES.get(point.binds, point.binds)}", BOLD))
        needs, allowed = scaled(point.operations_per_s, "op/s"), scaled(point.attainable, "op/s")
        if point.operations_per_s:
            page.say(f"At peak one accelerator needs {needs}, and its roofs allow {allowed}.")
        else:
            page.say("The workload has no arithmetic, so only the loads matter.")
        page.gap()
        page.append(Drawing(partial(roofline_chart, point)))
        point_table(page, point)
        notes = [f"{_NAMES[slot]} is absent, and sets no roof." for slot in _NAMES if slot not in point.roofs]
        if self.bottleneck != point.binds:
            notes.append(f"the design's fullest part is {self.bottleneck}, which has no roof here.")
        notes.append("rates are usable ones, after overheads; the roof that binds is the one that fills first.")
        page.gap()
        for note in notes:
            page.say(note[0].upper() + note[1:])

    def to_rows(self) -> list[Row]:
        """Return one row for compute, and one for each roof."""
        point = self.point
        head = {"scenario": self.scenario.name, "basis": self.basis, "operations_per_s": point.operations_per_s}
        roofs = {"compute": {"utilisation": point.compute_utilisation, "attainable": point.compute_capacity}}
        roofs |= as_json(point.roofs)
        return [head | {"roof": name, **roof, "binds": name == point.binds} for name, roof in roofs.items()]


def _read_shape(operation: str, shape: object, problems: list[Mistake]) -> list[int]:
    sizes = re.split(r"[xX×*]", shape) if isinstance(shape, str) else shape if isinstance(shape, Iterable) else [shape]
    try:
        found = [int(_SIZE.read(size)) for size in sizes]
    except ValueError:
        found = []
    if len(found) not in KERNELS[operation].ranks:
        problems.append(Mistake(operation, f"must be {KERNELS[operation].form}, each {_SIZE.allowed()}", shape))
    return found


def _read_part(catalog: Catalog, part: object, problems: list[Mistake]) -> str:
    try:
        return names.find_part(part, catalog.parts["accelerator"])
    except ValueError as error:
        problems.append(Mistake("part", str(error), part))
        return ""


def kernel(
    catalog: Catalog,
    part: str,
    operation: str,
    shape: Sequence[int] | str,
    precision: str,
    measured: float | str | None,
) -> KernelFloor:
    """The floor in seconds = max(FLOPs / dense peak, bytes / peak bandwidth). Raises InputError."""
    problems: list[Mistake] = []
    name = _read_part(catalog, part, problems)
    operation = fields.read_value(Word(tuple(KERNELS)), operation, "operation", problems)
    sizes = _read_shape(operation, shape, problems) if operation else []
    precision = fields.read_value(Word(tuple(VALUE_BYTES)), precision, "precision", problems)
    seconds = None if measured is None else fields.read_value(_TIME, measured, "measured", problems)
    if problems:
        raise InputError(*problems)
    figures = catalog.parts["accelerator"][name]
    assert isinstance(figures, Accelerator)
    if not figures.memory_gb_per_s:
        raise InputError(Mistake("part", "has no known memory_gb_per_s, so it has no roofline; choose another", part))
    rate, runs_at = peak(figures, precision)
    if not rate:
        known = listing((each for each in VALUE_BYTES if peak(figures, each)[0]), "or")
        raise InputError(Mistake("precision", f"the catalogue has no such peak for {name}; use {known}", precision))
    work, bandwidth = KERNELS[operation].work(sizes), figures.memory_gb_per_s * 1e9
    by_kind = {kind: count * VALUE_BYTES[precision] for kind, count in work.values.items()}
    point = place(work.flops, rate, {"memory": (sum(by_kind.values()), bandwidth)})  # once a second: loads are times
    roof = point.roofs["memory"]
    floor = max(point.compute_utilisation, roof.utilisation)
    return KernelFloor(
        catalog=catalog.digest,
        part=name,
        operation=operation,
        shape=sizes,
        precision=precision,
        runs_at=runs_at,
        floor_s=floor,
        binds=point.binds,
        compute_s=point.compute_utilisation,
        memory_s=roof.utilisation,
        flops=work.flops,
        bytes=roof.bytes_per_s,
        bytes_by_kind=by_kind,
        intensity=roof.intensity,
        ridge=roof.ridge,
        peak_flops_per_s=rate,
        peak_bytes_per_s=bandwidth,
        measured_s=seconds,
        share_of_floor=floor / seconds if seconds else None,
    )


def of_design(evaluation: Evaluation) -> DesignRoofline:
    """Place a design under the roofs of its DRAM and of its host link's fuller direction, where it has them."""
    parts = evaluation.components
    slots: list[str] = [slot for slot in ("dram", "host_link") if slot in parts and parts[slot].unit == "B/s"]
    paths = {slot: (parts[slot].demand, parts[slot].capacity) for slot in slots}
    point = place(parts["compute"].demand, parts["compute"].capacity, paths)
    return DesignRoofline(scenario=evaluation.scenario, point=point, bottleneck=evaluation.bottleneck)


_NAMES = {"dram": "DRAM", "host_link": "the host link"}


def _shape(result: KernelFloor, between: str) -> str:
    return between.join(map(str, result.shape))


def point_table(page: Document, point: RooflinePoint) -> None:
    """Add a table with compute, and then each roof."""
    table = [["compute", "", "", scaled(point.compute_capacity, "op/s"), show(point.compute_utilisation, "share")]]
    for name, roof in point.roofs.items():
        figures = show(roof.intensity, "plain"), show(roof.ridge, "plain"), scaled(roof.attainable, "op/s")
        table.append([_NAMES.get(name, name).removeprefix("the "), *figures, show(roof.utilisation, "share")])
    page.table("lrrrr", table, ["roof", "op/byte", "ridge", "attainable", "load"])


def roofline_chart(point: RooflinePoint) -> Chart | None:
    """Each roof rises to its ridge, and the design stands under it at its own intensity."""
    roofs = {name: roof for name, roof in point.roofs.items() if roof.bytes_per_s}
    if not (roofs and point.operations_per_s):
        return None
    corners = [x for roof in roofs.values() for x in (roof.ridge, roof.intensity)]
    low, high, peak = min(corners) / 4, max(corners) * 4, point.compute_capacity
    series = []
    for (name, roof), (tone, shape, dashes) in zip(
        roofs.items(), (("blue", "circle", None), ("orange", "diamond", "6 3")), strict=False
    ):
        slope = [Mark(low, low * roof.capacity), Mark(roof.ridge, peak), Mark(high, peak)]
        series.append(Series(f"{name} roof, {show(roof.capacity, 'rate')}", slope, tone, dashes=dashes))
        here = Mark(roof.intensity, point.operations_per_s)
        series.append(Series(f"this design, by its {name} traffic", [here], tone, shape, joined=False))
    operations = Axis("Operations", lambda value, digits: scaled(value, "op/s", digits=digits), log=True)
    return Chart(
        "The roofline",
        axes.of("Operations a byte", "plain", log=True, tight=True),
        [Panel(operations, series, [Guide(peak, f"compute, {scaled(peak, 'op/s')}", "quiet")], 260)],
    )
