"""A derivation is a list of steps. Those that end the derivation of cost are the same for every system."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from hwfront.core.arrays import number
from hwfront.core.economics import HOURS_A_YEAR
from hwfront.core.formulas import Values
from hwfront.inputs.fields import Data
from hwfront.inputs.stream_keys import Economics
from hwfront.inputs.units import Dimension, figure, scaled, show

Operation = Literal["+", "×", "÷", "at least", "="]


@dataclass(frozen=True)
class Step:
    """Steps are applied in order to a running figure that starts at 0. A step `=` names the figure so far."""

    operation: Operation
    label: str
    value: float
    dimension: Dimension
    working: str = ""


def amount(value: float, unit: str) -> str:
    """Show an amount in a channel's unit."""
    return f"{figure(value)} cores" if unit == "cores" else scaled(value, unit)


def yearly_cost(pool: Values, economics: Economics, suffix: str = "") -> Iterator[Step]:
    """Yield the steps that follow a pool's hardware: its building, and its electricity or its hours."""
    if usd := number(pool["facility_usd"]):
        building = f"{show(number(pool['full_load']), 'watts')} × ${number(pool['facility_usd_per_w']):g}/W"
        years = economics.facility_years
        yield Step("+", "facility" + suffix, usd / years, "usd", f"{building} / {years:g} years")
    if "hours" in pool.metrics:
        label = f"hours, {pool['economics'].basis}"
        working = f"{number(pool['accelerators']):,.0f} × {show(number(pool['price']), 'usd')} × {pool['hours']:,.0f} h"
    else:
        label, hours = "electricity", f"{economics.duty * HOURS_A_YEAR:,.0f} h × ${economics.usd_per_kwh:g}/kWh"
        working = f"{show(number(pool['power']), 'watts')} × PUE {number(pool['pue']):g} × {hours}"
    yield Step("+", label + suffix, number(pool["running_a_year"]), "usd", working)


_NEGLIGIBLE = 1e-12
_OVERHEADS = {
    "fans and conversion": "fans and conversion",
    "floorplan overhead": "floorplan overhead",
    "package yield": "packages lost",
    "1 − margin": "vendor's margin",
}
"""These are factors that get a line of their own, with its label. Any other factor scales the lines before it."""


@dataclass(frozen=True)
class Portion:
    label: str
    value: float
    share: float


@dataclass(frozen=True)
class Breakdown:
    """A breakdown splits one figure of the whole system into portions."""

    label: str
    dimension: Dimension
    total: float
    portions: list[Portion]


def breakdown_of(steps: Sequence[Step]) -> Breakdown | None:
    """Return the portions of a figure, or None if it is unbounded, zero, or given with no parts."""
    lines: dict[str, float] = {}
    for step in steps:
        so_far = sum(lines.values())
        if step.operation == "+":
            lines[step.label] = lines.get(step.label, 0) + step.value
        elif step.operation == "at least":
            lines[step.label] = max(step.value - so_far, 0)
        elif step.operation != "=":
            factor = step.value if step.operation == "×" else 1 / step.value
            if step.label in _OVERHEADS:
                lines[_OVERHEADS[step.label]] = so_far * (factor - 1)
            else:
                lines = {label: value * factor for label, value in lines.items()}
    last = steps[-1]
    if len(steps) == 1 or not 0 < last.value < math.inf:
        return None
    if not math.isclose(sum(lines.values()), last.value, rel_tol=1e-6):
        raise RuntimeError(f"the parts of {last.label} add up to {sum(lines.values())}, not {last.value}")
    portions = [
        Portion(label, value, value / last.value)
        for label, value in lines.items()
        if abs(value) > _NEGLIGIBLE * last.value
    ]
    return Breakdown(last.label, last.dimension, last.value, portions)


@dataclass(frozen=True)
class WeakLink:
    """This is one part in the list of weakest links."""

    slot: str
    max_rate: float
    """This is the system's rate at which this part is full."""
    gain_if_fixed: float
    """This is the share by which the maximum rate would rise without this part. Only a bottleneck has one."""
    next: str | None
    """This is the part that would take over from the bottleneck."""


@dataclass(frozen=True)
class Ledger:
    """A ledger shows raw × the product of the shares = usable, in `unit`, for one accelerator's or one host's part."""

    slot: str
    channel: str
    unit: str
    raw: float
    shares: dict[str, float]
    """This maps each overhead to the share that it leaves."""
    efficiency: float
    usable: float


@dataclass(frozen=True)
class Fix:
    """This is a change that raises the profit."""

    message: str
    gain_usd_per_year: float
    overrides: Data
    flags: str
    """These are the overrides, written for the command line."""
