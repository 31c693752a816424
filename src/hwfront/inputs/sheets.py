"""This module reads a table as a spreadsheet saves it: with any usual separator, and perhaps a title on top."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass

from hwfront.inputs.errors import InputError, Mistake

SEPARATORS = ",;\t"
HEADER_WITHIN_LINES = 100


@dataclass(frozen=True)
class Sheet:
    """A sheet holds the header of a CSV file, and the rows below it that are not blank."""

    header: list[str]
    header_line: int
    rows: list[tuple[int, list[str]]]
    """Each row has its line number and its cells."""


def _header(lines: list[str], is_column: Callable[[str], bool]) -> tuple[int, str]:
    """Return the index and the separator of the first line that names most columns. Excel's `sep=` line is obeyed."""
    stated = re.match(r'"?sep=(.)', lines[0], re.IGNORECASE) if lines else None
    candidates = [(index, each) for index in range(len(lines)) for each in (stated[1] if stated else SEPARATORS)]

    def columns_named(candidate: tuple[int, str]) -> int:
        index, separator = candidate
        return sum(is_column(name.strip(' "\n')) for name in lines[index].split(separator))

    return max(candidates, key=columns_named, default=(0, ","))


def read(text: str, file: str, is_column: Callable[[str], bool]) -> Sheet:
    """Find the table in a file's text. `is_column` says whether a heading is one that the caller reads."""
    lines = list(io.StringIO(text))
    at, separator = _header(lines[:HEADER_WITHIN_LINES], is_column)
    reader = csv.reader(lines[at:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = [(at + reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(Mistake(f"line {at + reader.line_num}", f"is not CSV: {error}", file=file)) from None
    (header_line, header), *rows = rows or [(1, [])]
    for number, line in enumerate(lines[:at], 1):
        if sum(bool(cell.strip()) for cell in line.split(separator)) >= max(sum(map(is_column, header)), 3):
            fix = f"looks like a row, but is above the header on line {header_line}; move it down, or remove it"
            raise InputError(Mistake(f"line {number}", fix, file=file))
    for number, row in rows:
        if any(row[len(header) :]):
            fix = "has more cells than the header; quote any comma, or give a column of remarks a heading"
            raise InputError(Mistake(f"line {number}", fix, file=file))
    return Sheet(header, header_line, rows)
