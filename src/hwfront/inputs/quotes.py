"""This module reads a catalogue from a spreadsheet, as `catalog --csv` writes it with one figure a row."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

from hwfront.inputs import fields, files, sheets
from hwfront.inputs.errors import InputError, Mistake
from hwfront.inputs.fields import Data, Words
from hwfront.inputs.parts import CATALOGUES, Factors

COLUMNS = ("kind", "name", "figure", "value")
MARKS = ("basis", "source")
REMARKS = ("remark", "note", "comment")
"""These are the headings of columns that are for people, and are not read."""


def _typed(kind: str, figure: str, text: str) -> object:
    """Return a cell as its figure's own type. What does not parse stays text, for the catalogue to judge."""
    expected = fields.kinds(CATALOGUES[kind]).get(figure) if kind in CATALOGUES else None
    if figure == "like" or isinstance(expected, Words):
        return text
    try:
        if isinstance(expected, Factors):
            return expected.read(json.loads(text))
        return float(text) if kind == "constants" or expected is None else expected.read(text)
    except ValueError:
        return text


def _rows(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Return each row's line number, and its cells by column."""
    label = str(path)
    sheet = sheets.read(files.text_of(files.read_bytes(path), label), label, lambda name: name.lower() in COLUMNS)
    header = [name.lower() for name in sheet.header]
    if any(header.count(name) != 1 for name in COLUMNS) or not sheet.rows:
        fix = f"needs the columns {', '.join(COLUMNS)}, and a row for each figure, as `hwfront catalog --csv` writes"
        raise InputError(Mistake("", fix, file=label))
    if unknown := [name for name in header if name not in ("", *COLUMNS, *MARKS) and name.rstrip("s") not in REMARKS]:
        fix = "is not a column of a catalogue; remove it, or head it `remarks` if it is not to be read"
        raise InputError(Mistake(f"line {sheet.header_line}", fix, unknown[0], label))
    return [(line, dict(zip(header, row, strict=False))) for line, row in sheet.rows]


def read(path: Path, is_shipped: Callable[[tuple[str, ...], object], bool]) -> list[Data]:
    """Return a sheet's catalogue documents. A row that repeats a shipped figure is dropped, so it keeps its source."""
    parts: Data = {}
    constants: list[Data] = []
    seen: dict[tuple[str, ...], int] = {}
    for line, row in _rows(path):
        if empty := [column for column in COLUMNS if not row.get(column)]:
            raise InputError(
                Mistake(f"line {line}", f"has no {empty[0]}; fill it in or remove the row", file=str(path))
            )
        kind, name, figure = row["kind"].lower(), row["name"], row["figure"].lower()
        key = (kind, name) if kind == "constants" else (kind, name, figure)
        if (first := seen.setdefault(key, line)) != line:
            raise InputError(
                Mistake(f"line {line}", f"gives {'.'.join(key)} again, after line {first}", file=str(path))
            )
        value, marks = _typed(kind, figure, row["value"]), {mark: row[mark] for mark in MARKS if row.get(mark)}
        if is_shipped(key, value):
            continue
        if kind == "constants":
            constants.append({"constants": {name: value}, **marks})
        else:
            parts.setdefault(kind, {}).setdefault(name, {}).update({figure: value, **marks})
    return [parts or {"schema": 1}, *constants]
