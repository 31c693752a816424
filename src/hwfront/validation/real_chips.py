"""This module fits the process nodes' five constants to real chips, and gives each chip's error when left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import cast

import numpy as np

from hwfront.core.arrays import Array
from hwfront.core.design import COMPUTE, DRAM, FABRIC
from hwfront.inputs import files
from hwfront.inputs.fields import Data
from hwfront.loading import load
from hwfront.systems.graph.assessment import GraphAssessment
from hwfront.systems.graph.scenario import GraphScenario
from hwfront.systems.platforms import REFERENCE_NM

AREA = ("node_area_exponent", "node_dram_path_area_factor")
POWER = ("node_pj_per_op", "node_energy_exponent", "node_dram_path_energy_factor")
_PROBE = dict.fromkeys((*AREA, *POWER), 1.0)
"""With these constants, the model's figure for each slot is the coefficient that the fit needs."""
OUTLIER = 0.15
"""Beyond this error in the logarithm, a chip pulls on the fit no harder."""


@dataclass(frozen=True)
class RealChip:
    """This is a real chip beside the model, fitted to the other chips. A figure that is not published is None."""

    name: str
    nm: float
    published_mm2: float | None
    model_mm2: float
    published_w: float
    model_w: float


@dataclass(frozen=True)
class Misses:
    """These are the median and the 90th percentile of the model's errors, and of those of a constant guess."""

    median: float
    p90: float
    guess_median: float
    guess_p90: float


@dataclass(frozen=True)
class RealChips:
    area_error: float
    """This is the median of |model / published − 1| for area, and `power_error` is the same for power."""
    power_error: float
    chips: list[RealChip]
    area: Misses
    power: Misses


def _misses(modelled: Sequence[float], real: Sequence[float]) -> Misses:
    """Sum up |model / real − 1|. The constant guess for a chip is the median of the other chips."""
    guesses = [np.median(np.delete(real, index)) for index in range(len(real))]
    errors = (np.abs(np.divide(each, real) - 1) for each in (modelled, guesses))
    return Misses(*(float(figure) for each in errors for figure in np.percentile(each, [50, 90])))


def published() -> list[Data]:
    return list(files.read(files.shipped("catalog/published")["chips"])["chips"])


def modelled(chip: Data, constants: dict[str, float]) -> GraphAssessment:
    """Model a chip with this peak, SRAM and memory at this node, and defaults for the rest."""
    design = {COMPUTE: {"tops": chip["tops"]}, "sram": {"mb": chip.get("sram_mb", 64)}}
    document = {
        "workload": {"rate": "1 GB/s", "dram_read": int(DRAM in chip)},
        "technology": {"node": chip["nm"]},
        "design": design | ({DRAM: chip[DRAM]} if DRAM in chip else {}),
        "catalog": {"constants": constants},
    }
    scenario = cast(GraphScenario, load(document))
    return scenario.system.assess(scenario.design)


def _terms(chip: Data) -> list[float]:
    """Return the chip's area and power, in the parts that the constants scale and those that they do not."""
    a, size = modelled(chip, _PROBE), chip["nm"] / REFERENCE_NM
    phy = path_w = 0.0
    if DRAM in chip:
        phy = a.of(DRAM, "one_area") / 2
        path_w = a["accelerator_power"] - modelled(chip, _PROBE | {POWER[2]: 0})["accelerator_power"]
    compute, fabric = a.of(COMPUTE, "one_area"), a.of(FABRIC, "one_area")
    other_w = a["one_card_w"] - a.of(COMPUTE, "one_card_w") - path_w
    scaled = [
        size,
        chip["tops"],
        (compute + fabric) / size,
        phy,
        a["one_area"] - compute - fabric - phy,
        path_w,
        other_w,
    ]
    known = [chip.get("die_mm2", np.nan), chip["tdp_w"]]
    return [*scaled, a["logic"] / a["one_area"], a["leakage_per_mm2"], *known]


def fit(terms: Sequence[Sequence[float]]) -> dict[str, float]:
    """Fit by robust least squares on the logarithms, for area and then for power, with s = nm / 5:

    area = floorplan × ((compute + fabric at 5 nm) × s^a + path factor × DRAM PHY + the rest)
    power = TOPS × pJ × s^b + path factor × the power of GDDR or HBM + leakage × area + the rest
    """
    from scipy.optimize import least_squares

    size, tops, logic, phy, other_mm2, path_w, other_w, floorplan, leakage, die_mm2, tdp_w = np.array(terms).T

    def area(x: Array) -> Array:
        return np.asarray(floorplan * (logic * size ** x[0] + phy * x[1] + other_mm2))

    def best(errors: Callable[[Array], Array], start: list[float]) -> Array:
        return np.exp(least_squares(errors, np.log(start), loss="soft_l1", f_scale=OUTLIER, ftol=1e-6).x)

    of_area = best(lambda x: np.log(area(np.exp(x)) / die_mm2)[np.isfinite(die_mm2)], [1, 5])
    fixed_w = other_w + leakage * area(of_area)

    def power(x: Array) -> Array:
        return np.asarray(tops * x[0] * size ** x[1] + path_w * x[2] + fixed_w)

    of_power = best(lambda x: np.log(power(np.exp(x)) / tdp_w), [0.2, 1, 3])
    return dict(zip((*AREA, *POWER), [*of_area.tolist(), *of_power.tolist()], strict=True))


def fitted() -> dict[str, float]:
    """Fit to every chip, which gives the constants that catalog/nodes.toml holds."""
    return fit([_terms(chip) for chip in published()])


@cache
def left_out() -> RealChips:
    chips, rows = published(), []
    terms = [_terms(chip) for chip in chips]
    for index, chip in enumerate(chips):
        a = modelled(chip, fit(terms[:index] + terms[index + 1 :]))
        figures = chip.get("die_mm2"), a["die_area"], chip["tdp_w"], a["accelerator_power"]
        rows.append(RealChip(chip["name"], chip["nm"], *figures))
    area = _misses(*zip(*((row.model_mm2, row.published_mm2) for row in rows if row.published_mm2), strict=True))
    power = _misses([row.model_w for row in rows], [row.published_w for row in rows])
    return RealChips(area.median, power.median, rows, area, power)
