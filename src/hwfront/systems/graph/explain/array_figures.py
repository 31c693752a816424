"""These figures say what a compute array achieves, how a multiply runs on it, and how hot it gets."""

import math
from dataclasses import dataclass

from hwfront.core import bisection
from hwfront.core.arrays import exceeds, number
from hwfront.systems.components.array import DATAFLOWS, Arrays
from hwfront.systems.components.practical_limits import Practice
from hwfront.systems.components.table import Options
from hwfront.systems.graph.assessment import GraphAssessment
from hwfront.systems.work import mapping
from hwfront.systems.work.mapping import Tiling


@dataclass(frozen=True, eq=False)
class ChipUnderStudy:
    terms: GraphAssessment
    multiply: dict[str, int]
    """This has the sides m, k and n."""
    value_bytes: float

    def changed(self, slot: str, **fields: object) -> GraphAssessment:
        """Return the assessment with other values in one slot."""
        return self.terms.system.assess(self.terms.design.changed(slot, **fields))


VOLTS_STEP, HIGHEST_MILLIVOLTS = 0.05, 1500


@dataclass(frozen=True)
class ArrayFigures:
    clock_ghz: float
    """This is the clock at its voltage."""
    peak_tops: float
    """This and `pj_per_op` are in 8-bit equivalents."""
    area_mm2: float
    pj_per_op: float
    achieved_share: float
    """This is the share achieved on the multiply, after control losses."""


@dataclass(frozen=True)
class Dataflow:
    """Utilisation = spatial × temporal × parallel, before control losses."""

    spatial: float
    temporal: float
    parallel: float
    utilisation: float
    split_k: int
    cycles: int


@dataclass(frozen=True)
class Multiply:
    m: int
    k: int
    n: int
    dataflows: dict[str, Dataflow]
    tiling: Tiling | None
    """This is None if the SRAM is below `least_sram_bytes`."""
    least_sram_bytes: float
    compute_s: float
    dram_s: float | None
    """This and `binds` are None with no DRAM or no tiling."""
    binds: str | None


@dataclass(frozen=True)
class Heat:
    """This is the heat of all the dies at full load. In a runaway, the figures that leakage enters are unbounded."""

    junction_c: float
    limit_c: float
    runaway: bool
    die_power_w: float
    leakage_w: float
    w_per_mm2: float
    highest_volts: float | None
    """These cores stay within the limit up to this voltage, to a millivolt. It is None if they do at none."""


@dataclass(frozen=True)
class VoltagePoint:
    volts: float
    clock_ghz: float
    pj_per_op: float
    peak_tops: float
    """This and `junction_c` are with the design's cores."""
    junction_c: float
    cores: int
    """This many cores give the design's peak at this voltage. The figures below are with so many."""
    die_area_mm2: float
    accelerator_power_w: float
    same_peak_junction_c: float


def _arrays(a: GraphAssessment, **fields: object) -> Arrays:
    return Arrays(Options([{**a.design["compute"], **fields}], {}), a.scenario.catalog.constants)


def _dataflow(subject: ChipUnderStudy, name: str) -> Dataflow:
    found = _arrays(subject.terms, dataflow=name).mapped(**subject.multiply)
    shares = {share: number(getattr(found, share)) for share in ("spatial", "temporal", "parallel", "utilisation")}
    return Dataflow(**shares, split_k=int(number(found.split_k)), cycles=int(number(found.cycles)))


def figures(subject: ChipUnderStudy) -> ArrayFigures:
    a = subject.terms
    arrays, mapped = _arrays(a), _dataflow(subject, a.design["compute"]["dataflow"])
    return ArrayFigures(
        clock_ghz=number(arrays.hertz) / 1e9,
        peak_tops=number(arrays.peak) / 1e12,
        area_mm2=number(arrays.area),
        pj_per_op=number(arrays.joules_per_op) * 1e12,
        achieved_share=mapped.utilisation * a.scenario.catalog.constants["array_control_share"],
    )


def multiply(subject: ChipUnderStudy, array: ArrayFigures) -> Multiply:
    """Compute takes its operations over the achieved rate, and DRAM the tiling's bytes over its usable rate."""
    a, size = subject.terms, subject.value_bytes
    m, k, n = (subject.multiply[side] for side in "mkn")
    tiling = mapping.tiling(m, k, n, a.design["sram"]["mb"] * 1e6, size)
    operations = 2.0 * m * k * n * max(size, a.design["compute"]["bits"] / 8)
    compute_s = operations / (array.peak_tops * 1e12 * array.achieved_share)
    dram_s = (
        (tiling.reads + tiling.writes) / number(a.fullest("dram").capacity) if tiling and "dram" in a.design else None
    )
    return Multiply(
        m=m,
        k=k,
        n=n,
        dataflows={name: _dataflow(subject, name) for name in DATAFLOWS},
        tiling=tiling,
        least_sram_bytes=mapping.least_sram(m, k, n, size),
        compute_s=compute_s,
        dram_s=dram_s,
        binds=None if dram_s is None else "dram" if dram_s > compute_s else "compute",
    )


def _highest_volts(subject: ChipUnderStudy) -> float | None:
    scenario = subject.terms.scenario
    lowest = math.floor(scenario.catalog.constants["threshold_volts"] * 1000 + 1e-9) + 1

    def stays_cool(millivolts: int) -> bool:
        junction = subject.changed("compute", volts=millivolts / 1000)["junction"]
        return not exceeds(junction, scenario.technology.junction_limit)

    highest = bisection.last_holding(range(lowest, HIGHEST_MILLIVOLTS + 1), stays_cool)
    return highest / 1000 if highest >= lowest else None


def heat(subject: ChipUnderStudy) -> Heat:
    a = subject.terms
    leakage = a["die_area"] * a["leakage_per_mm2"]
    watts = a["one_die_w"] + leakage
    return Heat(
        junction_c=a["junction"],
        limit_c=a.scenario.technology.junction_limit,
        runaway=math.isinf(a["junction"]),
        die_power_w=watts,
        leakage_w=leakage,
        w_per_mm2=watts / a["die_area"],
        highest_volts=_highest_volts(subject),
    )


def _at(subject: ChipUnderStudy, volts: float) -> VoltagePoint:
    a = subject.terms
    arrays = _arrays(a, volts=volts)
    cores = math.ceil(a.design["compute"]["cores"] * number(_arrays(a).peak / arrays.peak) * (1 - 1e-12))
    same_peak = subject.changed("compute", volts=volts, cores=cores)
    return VoltagePoint(
        volts=volts,
        clock_ghz=number(arrays.hertz) / 1e9,
        pj_per_op=number(arrays.joules_per_op) * 1e12,
        peak_tops=number(arrays.peak) / 1e12,
        junction_c=subject.changed("compute", volts=volts)["junction"],
        cores=cores,
        die_area_mm2=same_peak["die_area"],
        accelerator_power_w=same_peak["accelerator_power"],
        same_peak_junction_c=same_peak["junction"],
    )


def voltages(subject: ChipUnderStudy) -> list[VoltagePoint]:
    """Return points over the range of a default search, and at the design's own voltage."""
    scenario = subject.terms.scenario
    low, high = (
        round(Practice(scenario.catalog.constants, True)[end] / VOLTS_STEP) for end in ("least_volts", "highest_volts")
    )
    grid = {round(n * VOLTS_STEP, 6) for n in range(low, high + 1)} | {subject.terms.design["compute"]["volts"]}
    return [_at(subject, volts) for volts in sorted(grid) if volts > scenario.catalog.constants["threshold_volts"]]
