"""This module reads a whole log, from a path to sorted arrays."""

from __future__ import annotations

import contextlib
import gc
import hashlib
import io
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from hwfront.inputs.errors import InputError, Mistake, reason_of, suggest
from hwfront.inputs.files import check_confined
from hwfront.inputs.logs import dates, decoding, log_rows
from hwfront.inputs.logs import log_columns as names
from hwfront.inputs.logs.counters import GUESSED, Counters, is_a_count
from hwfront.inputs.logs.decoding import BadLog
from hwfront.inputs.logs.numbers import Amounts, Array


@dataclass(frozen=True, eq=False)
class Trace:
    """A trace is at least two requests, in order of arrival. Those with equal times keep the order of the file."""

    times: Array = field(repr=False)
    """These are seconds from the first request. The last is above 0."""
    sizes: Array | None = field(default=None, repr=False)
    """These are bytes. A log has these, or both `prompt` and `reply` in whole tokens, or all three. Any may be 0."""
    prompt: Array | None = field(default=None, repr=False)
    reply: Array | None = field(default=None, repr=False)
    file: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    """This is the log's own name for each of `time`, `bytes`, `prompt` and `reply` that it has."""
    notes: tuple[str, ...] = ()
    """This is what was assumed, skipped or reordered, for the user to see."""

    @property
    def guess(self) -> str:
        """This is a sentence to put beside a verdict, if the unit of its times is only a guess."""
        return next((f"In the log, {note}." for note in self.notes if note.startswith(GUESSED)), "")

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    @property
    def rate(self) -> float:
        """The requests a second are 1 / the mean gap."""
        return (len(self.times) - 1) / self.duration

    @cached_property
    def digest(self) -> str:
        """This hash is of the requests, so it does not change with the file's format."""
        digest = hashlib.sha256(np.round(self.times * 1e9).astype("<f8").data)
        for name, values in (("sizes", self.sizes), ("prompt", self.prompt), ("reply", self.reply)):
            if values is not None:
                digest.update(name.encode())
                digest.update(np.ascontiguousarray(values, "<f8").data)
        return "sha256:" + digest.hexdigest()[:16]


def _assemble(
    batches: Iterator[log_rows.Batch], time_unit: str | None, date_order: str | None, notes: list[str]
) -> tuple[dict[str, Array], dict[str, str]]:
    """Return each role's values in the file's order, and its column's name."""
    clock: Counters | dates.Dates | None = None
    amounts: dict[str, tuple[Amounts, list[Array]]] = {}
    for batch in batches:
        time, day = batch.pop("gap" if "gap" in batch else "time"), batch.pop("date", None)
        if clock is None:
            are_gaps = time.role == "gap"
            counted = 2 * sum(map(is_a_count, time.texts[:99])) > len(time.texts[:99])
            unit_of_time = time_unit or (time.unit or names.time_unit(time.name) if counted else None)
            clock = Counters(unit_of_time, are_gaps) if counted or are_gaps else dates.Dates(date_order)
            joined, chosen = dates.is_time_of_day(time.texts[0]), {time.role: time.name}
            for role, cells in batch.items():
                unit = names.size_unit(role, cells.name, notes)
                amounts[role], chosen[role] = (Amounts(unit, role == "bytes"), []), cells.name
        if day and joined:
            time = replace(time, texts=[f"{d.strip()} {t}" for d, t in zip(day.texts, time.texts, strict=True)])
        clock.add(time)
        for role, (reader, parts) in amounts.items():
            parts.append(reader.read(batch[role]))
    if clock is None:
        raise BadLog(0, "has a header and no requests")
    values = {role: np.concatenate(amounts.pop(role)[1]) for role in list(amounts)}
    return values | {"time": clock.seconds(notes)}, chosen


def _check_option(key: str, value: object, known: Collection[str]) -> None:
    if value is not None and not (isinstance(value, str) and value in known):
        raise InputError(Mistake(key, f"is not known; {suggest(value, known)}", value))


def _open(path: str) -> contextlib.AbstractContextManager[Any]:
    check_confined(path)
    if path == "-":
        stream: Any = sys.stdin.buffer
        return contextlib.nullcontext(stream if hasattr(stream, "peek") else io.BufferedReader(stream))
    try:
        return open(path, "rb")
    except (OSError, ValueError) as error:
        raise BadLog(0, f"cannot be read: {reason_of(error)}") from None


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """Pause the garbage collector. Rows make no cycles, and looking for some among them takes a third of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def read(
    path: str | os.PathLike[str],
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    date_order: str | None = None,
) -> Trace:
    """Read a log, or standard input for `-`. Raises InputError with the line of a row that cannot be read.

    The options settle what a log leaves unclear: `columns` names the column of a role (`time`, `gap`, `bytes`,
    `prompt` or `reply`), `time_unit` is that of times written as numbers, and `date_order` is `dmy` or `mdy`.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(Mistake("file", "must be the path of a log", path))
    if not isinstance(columns, Mapping | None):
        raise InputError(Mistake("columns", 'must map roles to names, such as {"time": "ts"}', columns))
    for role in columns or {}:
        _check_option("column", role, names.ROLES)
    _check_option("time_unit", time_unit, names.TIME_UNITS)
    _check_option("date_order", date_order, dates.ORDERS)
    label = "standard input" if path == "-" else os.fspath(path)
    notes: list[str] = []
    try:
        with _open(os.fspath(path)) as stream, _without_collecting():
            batches = log_rows.batches(decoding.pieces(stream), columns or {}, notes)
            values, chosen = _assemble(batches, time_unit, date_order, notes)
        times = values["time"]
        if not times.max() > 0:
            raise BadLog(0, "needs requests at two different times at least, or it has no rate")
    except BadLog as bad:
        where = ": ".join(filter(None, [f"line {bad.line}" if bad.line else "", bad.column]))
        raise InputError(Mistake(where, bad.message, bad.value, label)) from None
    if early := int((times[1:] < times[:-1]).sum()):
        notes.append(f"rows earlier than the one above them, now sorted: {early:,}")
        order = np.argsort(times, kind="stable")
        for column in values.values():
            column[:] = column[order]
    return Trace(times, values.get("bytes"), values.get("prompt"), values.get("reply"), label, chosen, tuple(notes))
