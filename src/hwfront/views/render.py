"""This module renders any result in any format."""

from __future__ import annotations

import json
from typing import Literal

from hwfront.core.results import Displayed
from hwfront.inputs.errors import InputError
from hwfront.inputs.fields import Data
from hwfront.studies.run import journal
from hwfront.views.table_file import as_csv

Format = Literal["text", "json", "jsonl", "csv", "toml", "graphml", "dot", "pb.txt"]


def render(result: Displayed | Data, form: Format, width: int = 80, colour: bool = False) -> str:
    if form == "json" or isinstance(result, dict):
        return json.dumps(result if isinstance(result, dict) else result.to_dict(), indent=2, allow_nan=False) + "\n"
    if form == "text":
        from hwfront.views.text import as_text

        return as_text(result.document(), width, colour)
    if form in ("jsonl", "csv"):
        return (journal.as_lines if form == "jsonl" else as_csv)(result.to_rows())
    if (text := result.as_file(form)) is None:
        raise InputError("this answer is not one design, so it cannot be a .toml scenario; use .json, .csv or .txt")
    return text
