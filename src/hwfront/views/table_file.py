"""This module keeps a batch's table on disk as CSV or JSON Lines, written as rows finish and read back to resume."""

from __future__ import annotations

import csv
import io
import re
from pathlib import Path
from typing import Any

from hwfront.core.choices import PART_FIELDS
from hwfront.core.results import Row
from hwfront.inputs import files
from hwfront.inputs.errors import printable
from hwfront.studies.run import journal

_NUMBER = re.compile(r"-?\d{1,30}(\.\d+)?(e[-+]\d\d\d?)?", re.ASCII)


_FORMULA = ("=", "+", "-", "@")


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, so such text gets an apostrophe."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return ("'" if value.lstrip().startswith(_FORMULA) else "") + printable(value)
    return value


def as_csv(table: list[Row]) -> str:
    header = list(dict.fromkeys(key for row in table for key in row)) or ["scenario", "status"]
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [map(_cell, header), *([_cell(row.get(key)) for key in header] for row in table)]
    )
    return buffer.getvalue()


def _value(column: str, cell: str) -> Any:
    """Return the value from which `as_csv` made a cell."""
    if column != "job" and column.rpartition(".")[2] not in PART_FIELDS:
        if cell in ("true", "false"):
            return cell == "true"
        if match := _NUMBER.fullmatch(cell):
            return float(cell) if match.lastindex else int(cell)
    return cell[1:] if cell.startswith("'") and cell[1:].lstrip().startswith(_FORMULA) else cell


class CsvFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> list[Row]:
        reader, rows = csv.reader(journal.lines(self.path)), []
        try:
            header = next(reader, ["job"])
            if header[:1] != ["job"]:
                raise journal.not_ours(self.path, 1)
            for cells in reader:
                if len(cells) != len(header):
                    raise journal.not_ours(self.path, reader.line_num)
                rows.append({column: _value(column, cell) for column, cell in zip(header, cells, strict=True)})
        except csv.Error:
            raise journal.not_ours(self.path, reader.line_num) from None
        return rows

    def replace(self, rows: list[Row]) -> None:
        files.write(self.path, as_csv(rows))

    def append(self, rows: list[Row]) -> None:
        journal.append(self.path, as_csv(rows).partition("\n")[2])


class JsonLinesFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> list[Row]:
        return list(journal.records(self.path))

    def replace(self, rows: list[Row]) -> None:
        files.write(self.path, journal.as_lines(rows))

    def append(self, rows: list[Row]) -> None:
        journal.append(self.path, journal.as_lines(rows))


BY_ENDING: dict[str, type[CsvFile | JsonLinesFile]] = {".csv": CsvFile, ".jsonl": JsonLinesFile}
