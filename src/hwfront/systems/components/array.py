"""An array of multiply-add elements has a peak, an area and an energy that follow from its shape and voltage."""

from __future__ import annotations

import bisect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np

from hwfront.core import grids
from hwfront.core.arrays import Array, Column
from hwfront.core.design import Entry
from hwfront.inputs.fields import Clock, Count, Data, InputTable, Number, Word, among, whole
from hwfront.inputs.parts import Part
from hwfront.inputs.stream_keys import Stream
from hwfront.systems.components.kind import Kind, Ranging
from hwfront.systems.components.table import Channel, Options, OptionTable, Site, has_platform, speed, transfer
from hwfront.systems.work import mapping

DATAFLOWS = ("weight-stationary", "output-stationary")
DEFAULT_VOLTS_STEP, STATED_VOLTS_STEP = 0.05, 0.025


class ArraySlot(InputTable):
    cores: Annotated[Count, "The number of cores, each of which is one array."] = 64
    rows: Annotated[int, whole(4096), "The rows of multipliers in a core."] = 32
    columns: Annotated[int, whole(4096), "The columns of multipliers in a core."] = 32
    bits: Annotated[int, among(4, 8, 16, 32), "The width of an operand."] = 8
    dataflow: Annotated[str, Word(DATAFLOWS), "Which operand stays in the array."] = "weight-stationary"
    ghz: Annotated[Clock, "The clock at the nominal voltage, in GHz."] = 1.8
    volts: Annotated[float, Number("volts", 0.001, 1.5, zero=True), "The supply voltage."] = 0.75


@dataclass(frozen=True, eq=False)
class Arrays:
    """Each figure has one entry an option. Operations count in 8-bit equivalents: one of b bits is b/8 of them."""

    options: Options
    constants: Mapping[str, float]

    @cached_property
    def _volts(self) -> Array:
        """This is the voltage over the nominal one."""
        return self.options["volts"] / self.constants["nominal_volts"]

    @cached_property
    def _bytes(self) -> Array:
        return self.options["bits"] / 8

    @cached_property
    def _size(self) -> Array:
        """An element's area and energy over an 8-bit one's = 0.6 (bits/8)² + 0.4 (bits/8)."""
        share = self.constants["element_multiplier_share"]
        return share * self._bytes**2 + (1 - share) * self._bytes

    @cached_property
    def elements(self) -> Array:
        return self.options["cores"] * self.options["rows"] * self.options["columns"]

    @cached_property
    def hertz(self) -> Array:
        """The clock is proportional to (V − threshold)^1.3 / V."""
        c = self.constants
        overdrive = (self.options["volts"] - c["threshold_volts"]) / (c["nominal_volts"] - c["threshold_volts"])
        return np.asarray(self.options["ghz"] * 1e9 * overdrive ** c["clock_exponent"] / self._volts)

    @cached_property
    def peak(self) -> Array:
        """The peak in op/s = 2 × elements × clock × bits/8."""
        return 2 * self.elements * self.hertz * self._bytes

    @cached_property
    def reuse(self) -> Array:
        """These are operations for each byte of operands. Each cycle a core takes a value for each row and column."""
        rows, columns = self.options["rows"], self.options["columns"]
        return 2 * rows * columns / (rows + columns)

    @cached_property
    def joules_per_op(self) -> Array:
        """The energy of an operation is proportional to V²."""
        return self.constants["element_pj"] * 1e-12 * self._size * self._volts**2 / (2 * self._bytes)

    @cached_property
    def area(self) -> Array:
        """The area in mm² = elements × the area of one."""
        return self.elements * self.constants["element_um2"] * 1e-6 * self._size

    @cached_property
    def leakage_scale(self) -> Array:
        """Leakage is proportional to V³."""
        return self._volts**3

    @cached_property
    def holds_outputs(self) -> Array:
        return np.array([row["dataflow"] == "output-stationary" for row in self.options.rows], dtype=float)

    def mapped(self, m: Column, k: Column, n: Column) -> mapping.ArrayMapping:
        cores, rows, columns = (self.options[name] for name in ("cores", "rows", "columns"))
        return mapping.on_array(m, k, n, cores, rows, columns, self.holds_outputs)


def _volts(low: float, high: float, step: float) -> list[float]:
    inside = (round(n * step, 6) for n in range(math.ceil(low / step), math.floor(high / step) + 1))
    return sorted({low, high, *(value for value in inside if low < value < high)})


def _cores(low: float, high: float) -> list[int]:
    """Return every number in a span of up to 256, or 24 steps a decade in a wider one."""
    return (
        list(range(int(low), int(high) + 1))
        if high - low < grids.MOST_STEPS
        else sorted(set(map(round, grids.steps(low, high))))
    )


class ArrayCompute(Kind):
    name, role, fields, sized_by = "compute", "engine", ArraySlot, "cores"
    unspoken, most_options = ("ghz",), 250_000
    limited_by: ClassVar = {"cores": "most_array_cores"}

    def mapped(self, arrays: Arrays, stream: Stream) -> mapping.ArrayMapping:
        return arrays.mapped(**stream.matmul)

    def table(self, options: Options, site: Site) -> OptionTable:
        """Capacity = peak × the utilisation of the workload's multiply × 0.9."""
        arrays, operations = Arrays(options, site.constants), site.visit.operations
        mapped = self.mapped(arrays, site.stream)
        ledger: dict[str, Column] = {
            "tile overhang": mapped.spatial,
            "fill and drain": mapped.temporal,
            "idle cores": mapped.parallel,
            "control": site.constant("array_control_share"),
        }
        channel = Channel("operations", operations, arrays.peak, ledger, "op/s")
        watts = arrays.peak * arrays.joules_per_op
        return OptionTable(
            channels=(channel,),
            stages=(transfer("compute", site, channel, "compute", kind="compute"),) if operations else (),
            joules=operations * arrays.joules_per_op,
            flat_out_w=watts,
            die_w=watts,
            area=arrays.area,
            tiling=speed(arrays.peak) if site.has_platform else 0.0,
            feed=speed(arrays.peak / arrays.reuse) if site.has_platform else 0.0,
            settings={"leakage_scale": arrays.leakage_scale},
        )

    def describe(self, entry: Entry) -> str:
        shape = f"{entry['rows']}×{entry['columns']} {entry['bits']}-bit"
        return f"{entry['cores']:,} × {shape} {entry['dataflow']} at {entry['volts']:g} V"

    def default_values(self, field: str, part: Part | None, ranging: Ranging) -> Sequence[object] | None:
        top, values = ranging.practice, list[Any]()
        if field == "cores":
            values += _cores(1, top["most_array_cores"])
        elif field in ("rows", "columns"):
            values += grids.powers_of_two(top["least_array_side"], top["most_array_side"])
        elif field == "volts":
            steps = _volts(top["least_volts"], top["highest_volts"], DEFAULT_VOLTS_STEP)
            values += [volts for volts in steps if volts > top.constants["threshold_volts"]]
        elif field == "dataflow":
            values += DATAFLOWS
        return sorted({*values, *([ranging.given[field]] if ranging.has_design else [])}) if values else None

    def between(self, field: str, low: float, high: float) -> Sequence[object] | None:
        if field in ("rows", "columns"):
            return grids.doublings(low, high)
        if field == "volts":
            return _volts(low, high, STATED_VOLTS_STEP)
        return _cores(low, high) if field == "cores" else None

    def worth_trying(self, options: Options, stream: Stream, constants: Mapping[str, float]) -> Options:
        """Drop each array for which one of the same voltage, clock and bits does as much with no more elements.

        That one is no worse in any column. Of equals, the one with the fewest cores stays. On a platform it must also
        reuse its operands as often.
        """
        arrays = Arrays(options, constants)
        cycles = self.mapped(arrays, stream).cycles
        traits = [*(options[name] for name in ("volts", "ghz", "bits")), arrays.reuse * has_platform(constants)]
        alike = np.unique(np.array(traits), axis=1, return_inverse=True)[1]
        kept = []
        for group in range(alike.max(initial=-1) + 1):
            members = np.flatnonzero(alike == group)
            members = members[np.lexsort((options["cores"][members], cycles[members], arrays.elements[members]))]
            fewest = np.minimum.accumulate(cycles[members])
            kept += members[np.concatenate([[True], fewest[1:] < fewest[:-1]])].tolist()
        return Options([options.rows[index] for index in sorted(kept)], options.parts)

    def unit(self, entry: Entry, part: Part | None) -> Data:
        """Return the whole array, since its capacity is not quite in proportion to its cores."""
        return dict(entry)

    def scaled(self, unit: Entry, units: float, site: Site) -> Data | None:
        """Return the array with enough cores, or None if the multiply has too few tiles to keep them busy."""

        def cycles(cores: int) -> float:
            arrays = Arrays(Options([{**unit, "cores": cores}], {}), site.constants)
            return float(self.mapped(arrays, site.stream).cycles[0])

        most, counts = cycles(unit["cores"]) * (1 + 1e-12), range(1, 10**6 + 1)
        at = bisect.bisect_left(counts, True, key=lambda cores: cycles(cores) * units <= most)
        return {**unit, "cores": counts[at]} if at < len(counts) else None
