"""This module reads arrival times that are written as numbers, since the Unix epoch or any other moment."""

import re
from dataclasses import replace
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from hwfront.inputs import units
from hwfront.inputs.logs.decoding import BadLog
from hwfront.inputs.logs.log_columns import TIME_UNITS
from hwfront.inputs.logs.log_rows import Cells
from hwfront.inputs.logs.numbers import FIX, Array, Numbers, is_number, shape

EPOCH_SECONDS = (6.3e8, 4.1e9)
"""These are 1990 and 2100. The range is narrow enough that a number lies within it in one unit at most."""
MOST_RELATIVE_SECONDS = 1e8
SERIAL_DAYS = (36526, 73051)
"""These are 2000 and 2100, as a spreadsheet counts days."""


GUESSED = "the times state no unit"
_WITH_UNIT = re.compile(r"\s*[-+.\d][\d.,eE+-]*\s*(?:[nuµμm]?s(?:ecs?)?|[a-z]*seconds?|mins?|minutes?|h|hours?)\s*")


def is_a_count(text: str) -> bool:
    """Return whether a cell is a number, or a time with its unit, and not a date."""
    return is_number(text) or bool(_WITH_UNIT.fullmatch(text))


def _epoch_unit(value: float) -> str | None:
    low, high = EPOCH_SECONDS
    return next((unit for unit in ("s", "ms", "us", "ns") if low <= value * TIME_UNITS[unit] <= high), None)


def _fixed_point(texts: list[str]) -> tuple[NDArray[np.int64], Array] | None:
    """Return the whole parts and the fractions, if all are spelt alike as `1700000000.123` is. This only saves time."""
    form = shape(texts[0])
    if not re.fullmatch(r"0{1,15}\.0{1,15}", form) or shape(joined := " ".join(texts)) != " ".join([form] * len(texts)):
        return None
    halves = np.fromstring(joined.replace(".", " "), np.int64, sep=" ")
    return halves[::2], halves[1::2] / 10.0 ** len(form.partition(".")[2])


def _in_seconds(cells: Cells) -> list[str]:
    """Return in seconds cells that each have their unit. Only a zero may do without one."""
    found = []
    for index, text in enumerate(cells.texts):
        try:
            if (seconds := units.parse(text, "seconds")) and is_number(text):
                raise ValueError("has no unit, where the rest of its column has")
        except ValueError as error:
            raise cells.bad(index, f"{error}; {FIX}") from None
        found.append(repr(seconds))
    return found


class Counters:
    """This reads one column. It keeps whole parts and fractions apart, as no float holds an epoch in nanoseconds."""

    def __init__(self, unit: str | None, are_gaps: bool = False) -> None:
        self.are_gaps, self.cells_have_units = are_gaps, False
        self.unit, self.numbers = unit, Numbers(whole=False)
        self.origin: int | None = None
        self.parts: list[Array] = []
        self.extremes: list[tuple[float, BadLog]] = []

    def add(self, cells: Cells) -> None:
        if self.origin is None and any(map(_WITH_UNIT.fullmatch, cells.texts[:2])):
            self.cells_have_units, self.unit = True, "s"
        if self.are_gaps and self.origin is None and not cells.texts[0].strip():  # the first request follows none
            cells = replace(cells, texts=["0", *cells.texts[1:]])
        texts = _in_seconds(cells) if self.cells_have_units else self.numbers.plain(cells)
        parts = _fixed_point(texts)
        rough = parts[0] + parts[1] if parts else np.fromiter(map(float, texts), float, len(texts))
        if (wrong := ~(np.abs(rough) < 4.5e18)).any():
            raise cells.bad(int(wrong.argmax()), f"is too large for a time; {FIX}")
        if self.are_gaps and (rough < 0).any():
            raise cells.bad(int(rough.argmin()), f"is a gap, and cannot be negative; {FIX}")
        if self.origin is None:
            self.origin = 0 if self.are_gaps else int(rough[0])
        self.parts.append(parts[0] - self.origin + parts[1] if parts else self._since(self.origin, texts, rough))
        ends = [(float(rough[at]), cells.bad(int(at), "")) for at in (rough.argmin(), rough.argmax())]
        ends = sorted(self.extremes + ends, key=lambda end: end[0])
        self.extremes = [ends[0], ends[-1]]

    @staticmethod
    def _since(origin: int, texts: list[str], rough: Array) -> Array:
        if np.abs(rough).max() < 1e6:
            return rough - origin
        joined = "".join(texts)
        if joined.isdigit():
            return (np.fromiter(map(int, texts), np.int64, len(texts)) - origin).astype(float)
        if joined.count(".") == len(texts) and joined.replace(".", "").isdigit():
            halves = ("0" + " 0".join(texts)).replace(".", " 0.").split(" ")
            whole = np.fromstring(" ".join(halves[::2]), np.int64, sep=" ")
            return np.asarray(whole - origin + np.fromiter(map(float, halves[1::2]), float, len(texts)))
        return np.array([float(Decimal(text) - origin) for text in texts])

    def seconds(self, notes: list[str]) -> Array:
        """Return the seconds from the earliest arrival."""
        values: Array = np.concatenate(self.parts)
        guess = f"{GUESSED}, and are taken as seconds; --time-unit says otherwise"
        if self.are_gaps:
            notes += [guess] if not self.unit else []
            values[0] = 0  # it is the gap before the log begins
            return np.cumsum(values) * TIME_UNITS[self.unit or "s"]
        typical = float(np.median(values[:: 1 + len(values) // 1000])) + (self.origin or 0)
        epoch = _epoch_unit(typical)
        unit = self.unit or epoch
        if epoch and self.unit and TIME_UNITS[self.unit] > TIME_UNITS[epoch]:
            cell = self.extremes[1][1]
            cell.message = f"looks like a Unix time in {epoch}, not {self.unit}; give --time-unit {epoch}"
            raise cell
        for value, cell in self.extremes:
            if epoch and not self.unit and _epoch_unit(value) != epoch:
                cell.message = f"is no Unix time in {epoch}, as most of its column is; {FIX}, or give --time-unit"
                raise cell
            if unit and abs(value - typical) * TIME_UNITS[unit] > MOST_RELATIVE_SECONDS:
                cell.message = f"is years from the rest of its column, read in {unit}; {FIX}"
                raise cell
            if not unit and abs(value) > MOST_RELATIVE_SECONDS:
                cell.message = "is in no clear unit; head the column time_s, time_ms, time_us or time_ns"
                raise cell
        if (
            not unit
            and SERIAL_DAYS[0] <= self.extremes[0][0]
            and self.extremes[1][0] <= min(SERIAL_DAYS[1], self.extremes[0][0] + 366)
        ):
            cell = self.extremes[0][1]
            cell.message = "may be a spreadsheet's date, in days, or seconds; give --time-unit d or s"
            raise cell
        if not unit:
            notes.append(guess)
        elif not self.unit:
            notes.append(f"the times are taken as Unix times in {unit}")
        values -= values.min()
        values *= TIME_UNITS[unit or "s"]
        return values
