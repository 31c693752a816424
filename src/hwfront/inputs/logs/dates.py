"""This module reads arrival times that are written as dates. pandas parses them, but is not let guess."""

import re
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwfront.inputs.logs.decoding import BadLog
from hwfront.inputs.logs.log_rows import Cells
from hwfront.inputs.logs.numbers import FIX, first, shape, shapes

Ticks = NDArray[np.int64]
ORDERS = ("dmy", "mdy")
SECOND = 10**9
ISO = "write times as 2024-02-01T18:17:03.5"
_PARTS = re.compile(
    r"\s*\[?(?:(?P<date>.+?)(?:[t:_]|,? +(?:@ )?))??(?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]m)?)"
    r"\s*(?P<zone>z|utc|gmt|(?:utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)(?: utc)?)?\]?\s*",
    re.IGNORECASE,
)
"""This strips what web servers, Kibana, Go and JavaScript put round a time. pandas would read GMT+2 as GMT−2."""
_IS_ISO = re.compile(r"0000-00-00[T ]00:00:00(?:\.0{1,9})?(?:Z|[-+]00:?00)?")
_EITHER_ORDER = re.compile(r"\D*(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)(?!\d)")


def _parsed(texts: Sequence[str], day_first: bool = False) -> Any:
    import pandas as pd  # only a log with dates pays for this import

    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(texts, format="mixed", dayfirst=day_first, utc=True, errors="coerce")


@lru_cache(maxsize=4096)
def _day(date: str | None, order: str) -> str:
    """Return a date in ISO 8601, or an empty string. It undoes pandas's silent swapping of day and month."""
    if date is None:
        return "2000-01-01"
    either = _EITHER_ORDER.match(date)
    (day,) = _parsed([date], bool(either) and order == "dmy")
    is_swapped = either and day.month != int(either[2 if order == "dmy" else 1])
    return "" if is_swapped or str(day) == "NaT" else f"{day:%Y-%m-%d}"


def _in_iso(text: str, order: str) -> str:
    parts = _PARTS.fullmatch(text)
    if not parts or not (day := _day(parts["date"], order)):
        return ""
    return f"{day} {parts['clock'].replace(',', '.')}{parts['offset'] or ''}"


def is_time_of_day(text: str) -> bool:
    match = _PARTS.fullmatch(text)
    return bool(match and not match["date"])


class Dates:
    """This reads one column. Where day and month could be either way round, it keeps both readings until one fails."""

    def __init__(self, order: str | None) -> None:
        self.stated = order is not None
        self.readings: dict[str, list[Ticks]] = {name: [] for name in ([order] if order else ORDERS)}
        self.ambiguous: BadLog | None = None
        self.kind: tuple[bool, bool] | None = None
        """This says whether the times have a zone, and whether they lack a date."""

    def _fault(self, form: str) -> str:
        """Return what is wrong with cells of this shape, if anything."""
        match = _PARTS.fullmatch(form)
        if not match or (match["date"] and not (_EITHER_ORDER.match(form) or "0000" in match["date"])):
            return f"is not a date with a time of day; {ISO}" if form.strip() else f"is empty; {FIX}"
        if (either := _EITHER_ORDER.match(form)) and len(either[3]) == 2 and not self.stated:
            return f"is ambiguous, with a year of two digits; give --date-order dmy or mdy, or {ISO}"
        kind = bool(match["zone"]), not match["date"]
        self.kind = self.kind or kind
        what = "time zone" if kind[0] != self.kind[0] else "date"
        return (
            f"differs from the first row in whether it has a {what}; write all times alike" if kind != self.kind else ""
        )

    @staticmethod
    def _ticks(cells: Cells, texts: list[str]) -> Ticks:
        """Return nanoseconds in UTC."""
        times = _parsed(texts)
        if (wrong := np.asarray(~((times.year >= 1971) & (times.year < 2200)))).any():  # 1970 is a clock never set
            raise cells.bad(int(wrong.argmax()), f"is no date from 1971 to 2199; {FIX}")
        return np.asarray(times.as_unit("ns").asi8)

    def add(self, cells: Cells) -> None:
        forms, texts = shapes(cells.texts), cells.texts
        for form in [shape(texts[0]), *sorted(forms)]:
            if fault := self._fault(form):
                raise cells.bad(first(cells, lambda text: shape(text) == form), fault)  # noqa: B023
        if not any(map(_EITHER_ORDER.match, forms)):
            is_iso = all(map(_IS_ISO.fullmatch, forms))
            ticks = self._ticks(cells, texts if is_iso else [_in_iso(text, ORDERS[0]) for text in texts])
            for reading in self.readings.values():
                reading.append(ticks)
            return
        fix = f"is ambiguous: it could have the day or the month first; give --date-order dmy or mdy, or {ISO}"
        self.ambiguous, errors = self.ambiguous or cells.bad(first(cells, _EITHER_ORDER.match), fix), []
        for order in list(self.readings):
            try:
                self.readings[order].append(self._ticks(cells, [_in_iso(text, order) for text in texts]))
            except BadLog as error:
                errors.append(error)
                del self.readings[order]
        if not self.readings:
            raise max(errors, key=lambda error: error.line)

    def seconds(self, notes: list[str]) -> NDArray[np.float64]:
        """Return the seconds from the earliest arrival."""
        ticks, *others = (np.concatenate(parts) for parts in self.readings.values())
        if self.ambiguous and others and not np.array_equal(ticks, others[0]):
            raise self.ambiguous
        ticks -= ticks.min()
        if self.kind and self.kind[1]:
            if ticks.max() > 12 * 3600 * SECOND:
                raise BadLog(0, f"has times of day over 12 h apart, so it may pass midnight; {ISO}")
            notes.append("the times have no date, and are taken to be of one day")
        return ticks / SECOND
