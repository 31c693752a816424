"""This module turns a log's text into batches of the cells that matter, each row with its line number."""

from __future__ import annotations

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hwfront.inputs.errors import listing
from hwfront.inputs.fields import Data
from hwfront.inputs.logs import log_columns
from hwfront.inputs.logs.decoding import MOST_LINE_CHARACTERS, BadLog

BATCH_ROWS = 4096
HEADER_WITHIN_LINES = 100
SEPARATORS = ",;\t| "
_GAP = re.compile(r'("[^"]*")|(?<=\d) (?=\d\d:\d\d)|(?P<gap>[ \t]+)')
"""This matches between the fields of a table laid out with spaces, but not within quotes or a date and its time."""

_SPREADSHEET_ERROR = re.compile(r"#(N/A|N/V|NV|N/D|[A-ZÀ-Ý/0_¡¿]+[!?]|GETTING_DATA)|#{4,}")
Lines = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Cells:
    """This is part of one column."""

    name: str
    texts: list[str]
    lines: Lines
    role: str = ""
    unit: str | None = None
    """This is the unit of time, if the log is of a public format that fixes it."""

    def bad(self, index: int, message: str) -> BadLog:
        return BadLog(int(self.lines[index]), message, self.name, self.texts[index])


Batch = dict[str, Cells]
"""A batch maps each role to its cells."""


def _report(skipped: Counter[str], first: Mapping[str, int], notes: list[str]) -> None:
    notes += [f"{what}: {count:,}, the first at line {first[what]:,}" for what, count in skipped.items()]


def _reader(lines: Iterable[str], separator: str, strict: bool = True) -> Any:
    if separator == " ":
        lines, separator = (_GAP.sub(lambda m: "\t" if m["gap"] else m[0], line.strip()) for line in lines), "\t"
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _names(line: str, separator: str) -> list[str]:
    names = [name.strip() for name in next(_reader([line.lstrip("#\ufeff")], separator, strict=False), [])]
    while names and not names[-1]:
        names.pop()
    return names


def _header(lines: list[str], stated: Mapping[str, str]) -> tuple[int, str]:
    """Return the header's index and separator. It is the likeliest line above the first that starts with a digit."""
    best = (-1, False, 0, 0, ",")
    for index, line in enumerate(lines):
        if re.match(r"\W*\d[^A-Za-z]*(?:T[^A-Za-z]*Z?[^A-Za-z]*)?$", line) and best[0] > 0:
            break
        for separator in SEPARATORS if line.strip() else "":
            if separator != " " or not any(other in line for other in SEPARATORS[:-1]):
                names = _names(line[:100_000], separator)
                likeness = min(log_columns.likeness(names, stated), 2)
                best = max(best, (likeness, separator != " ", len(names) * bool(likeness), -index, separator))
    return -best[3], best[4]


def _table(pieces: Iterator[str], stated: Mapping[str, str], notes: list[str]) -> Iterator[Batch]:
    lines = chain.from_iterable(map(io.StringIO, pieces))
    top = list(islice(lines, HEADER_WITHIN_LINES))
    at, separator = _header(top, stated)
    names = _names(top[at], separator)
    chosen = log_columns.choose(names, stated, at + 1, notes)
    places, width = {role: names.index(name) for role, name in chosen.items()}, len(names)
    when, unit = places["gap" if "gap" in places else "time"], log_columns.unit_of_format(names, notes)
    skipped: Counter[str] = Counter()
    first: dict[str, int] = {}

    def count(what: str, line: int) -> None:
        skipped[what] += 1
        first.setdefault(what, line)

    def is_comment(cells: list[str]) -> bool:
        """Return whether a row is a comment. A spreadsheet's #N/A is none, nor is a row with all its other figures."""
        if not cells[0].startswith("#") or _SPREADSHEET_ERROR.fullmatch(cells[0]):
            return False
        is_commented_out = re.match(r"# *\d", cells[0])
        figures = [cells[at] for at in places.values() if 0 < at < len(cells)]
        return len(cells) != width or (
            when == 0 and bool(is_commented_out or not all(f[:1].isdigit() for f in figures))
        )

    def is_request(row: list[str], line: int) -> bool:
        cells = [cell.strip() for cell in row]
        if not any(cells):
            return False
        if [cells[0].lstrip("#\ufeff "), *cells[1:width]] == names:
            count("repeats of the header skipped", line)
        elif is_comment(cells):
            count("comments skipped", line)
        elif len(row) < width or any(cells[width:]):
            raise BadLog(line, f"has {len(row)} fields where the header has {width}; mend or remove the row")
        else:
            return True
        return False

    for index in range(at):
        if top[index].strip(SEPARATORS + '"\n'):
            count("lines above the header skipped", index + 1)
    reader, before = _reader(chain(top[at + 1 :], lines), separator), at + 1
    while True:
        rows: list[list[str]] = []
        limit, broken = csv.field_size_limit(MOST_LINE_CHARACTERS), None
        try:
            rows.extend(islice(reader, BATCH_ROWS))
        except csv.Error as error:
            broken = error
        finally:
            csv.field_size_limit(limit)
        spans = np.ones(len(rows), dtype=np.int64)
        if at + 1 + reader.line_num - before != len(rows):
            spans += np.array(["".join(row).count("\n") for row in rows], dtype=np.int64)
        numbers, before = before + 1 + np.cumsum(spans) - spans, before + int(spans.sum())
        if broken:
            raise BadLog(before + 1, f"has a quote that does not close its field ({broken}); mend or remove the row")
        if not rows:
            return _report(skipped, first, notes)
        for line in numbers[spans > 1].tolist():
            count("rows that span several lines within quotes", line)
        regular = set(map(len, rows)) == {width}
        times = list(map(itemgetter(when), rows)) if regular else []
        if not (regular and min(times)[:1].isdigit() and max(times)[:1].isdigit()):
            keep = [is_request(row, line) for row, line in zip(rows, numbers.tolist(), strict=True)]
            rows, numbers = [row for row, kept in zip(rows, keep, strict=True) if kept], numbers[keep]
        if rows:
            yield {
                role: Cells(chosen[role], list(map(itemgetter(i), rows)), numbers, role, unit)
                for role, i in places.items()
            }


_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)  # a float would round a nanosecond


def _record(text: str, line: int) -> Data:
    try:
        record = _DECODER.decode(text.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise BadLog(line, f"is not valid JSON ({getattr(error, 'msg', error)}); give one object a line") from None
    if not isinstance(record, dict):
        raise BadLog(line, "is not a JSON object; give one object a line")
    return record


def _records(texts: list[str], numbers: Lines) -> list[Data]:
    try:
        records: list[Data] = _DECODER.decode(f"[{','.join(texts)}]")  # several times faster than by line
        if len(records) == len(texts) and set(map(type, records)) == {dict}:
            return records
    except (ValueError, RecursionError):
        pass
    return list(map(_record, texts, numbers.tolist()))


def _paths(record: Data, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for key, value in record.items():
        if isinstance(value, dict) and len(above) < 4:
            yield from _paths(value, (*above, key))
        elif not isinstance(value, list):
            yield (*above, key)


def _values(records: list[Any], path: tuple[str, ...], numbers: Lines, role: str, unit: str | None) -> Cells:
    name, values = ".".join(path), records
    for key in path:
        try:
            values = list(map(itemgetter(key), values))
        except (KeyError, TypeError):
            at = next(i for i, value in enumerate(values) if not isinstance(value, dict) or key not in value)
            raise BadLog(int(numbers[at]), f'has no "{name}"; mend or remove the row') from None
    cells = Cells(name, values, numbers, role, unit)
    if set(map(type, values)) != {str}:
        at = next(i for i, value in enumerate(values) if not isinstance(value, str))
        raise cells.bad(at, "must be a number or text; mend or remove the row")
    return cells


def _json_lines(pieces: Iterator[str], stated: Mapping[str, str], notes: list[str]) -> Iterator[Batch]:
    before = 0
    paths: dict[str, tuple[str, ...]] = {}
    for piece in pieces:
        texts = piece.split("\n")[:-1]
        numbers, before = np.arange(before + 1, before + 1 + len(texts)), before + len(texts)
        if not all(map(str.strip, texts)):
            texts, numbers = list(filter(str.strip, texts)), numbers[[bool(text.strip()) for text in texts]]
        if records := _records(texts, numbers):
            if not paths:
                known = {".".join(path): path for path in _paths(records[0])}
                chosen = log_columns.choose(list(known), stated, int(numbers[0]), notes)
                paths = {r: known[name] for r, name in chosen.items()}
                unit = log_columns.unit_of_format(records[0], notes)
            yield {role: _values(records, path, numbers, role, unit) for role, path in paths.items()}


def _parallel_arrays(document: Data, stated: Mapping[str, str], notes: list[str]) -> Iterator[Batch]:
    """Read one object with a list for each column, as `vllm bench serve --save-detailed` writes it."""
    lists = {name: values for name, values in document.items() if isinstance(values, list)}
    chosen = log_columns.choose(list(lists), stated, 0, notes)
    if len(lengths := {name: len(lists[name]) for name in chosen.values()}) and len(set(lengths.values())) > 1:
        raise BadLog(0, f"has lists of unequal lengths: {listing(f'{n:,} in {name}' for name, n in lengths.items())}")
    if failed := sum(map(bool, lists.get("errors", ()))):
        notes.append(f"requests that failed, and are counted as they stand: {failed:,}")
    numbers, unit = np.arange(1, max(lengths.values()) + 1), log_columns.unit_of_format(lists, notes)
    if len(numbers):
        yield {r: _values([{name: v} for v in lists[name]], (name,), numbers, r, unit) for r, name in chosen.items()}


def _one_object(start: str, rest: Iterator[str]) -> Data | None:
    """Return the whole log, if it is one JSON object of lists and not a record a line."""
    first, _, others = start.strip().partition("\n")
    if not first.startswith("{") or (first.endswith("}") and (others or "[" not in first)):
        return None
    try:
        document = _DECODER.decode(start + "".join(rest))
    except (ValueError, RecursionError) as error:
        line, why = getattr(error, "lineno", 1), getattr(error, "msg", error)
        raise BadLog(
            1 if others.startswith("{") else line, f"is not valid JSON ({why}); give one object a line"
        ) from None
    return dict(document)


def batches(pieces: Iterator[str], stated: Mapping[str, str], notes: list[str]) -> Iterator[Batch]:
    """Return a log's batches. Every row that is not blank is in one, or counted in `notes`, or an error."""
    start = next(pieces, "")
    if not start.strip():
        raise BadLog(0, "is empty; a log has a row for each request")
    if re.match(r"\s*\[\s*\{", start):
        raise BadLog(0, "is one JSON array; give one object a line, as `jq -c '.[]'` writes it")
    if (document := _one_object(start, pieces)) is not None:
        return _parallel_arrays(document, stated, notes)
    is_json = re.match(r"(?:\s*+(?:#|//|`).*+)*+\s*\{", start)
    return (_json_lines if is_json else _table)(chain([start], pieces), stated, notes)
