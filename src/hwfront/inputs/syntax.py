"""This module reads a value that a user typed, and says why a file is not valid TOML or JSON, as parsers seldom do."""

from __future__ import annotations

import contextlib
import json
import re
import tomllib
import unicodedata

_PLACE = re.compile(r"line (\d+),? column (\d+)")


def _is_unseen(character: str) -> bool:
    return not character.isascii() and unicodedata.category(character) in ("Zs", "Cf")


def likely_cause(text: str, complaint: str, is_json: bool) -> str:
    """Return a fix for what a parser complains of, or an empty string if none is evident."""
    place = _PLACE.search(complaint)
    lines = text.split("\n")
    number, column = (int(place[1]), int(place[2])) if place else (len(lines), len(lines[-1]) + 1)
    line = lines[min(number, len(lines)) - 1]
    rest = line[column - 1 :].lstrip(" \t")
    if rest and _is_unseen(rest[0]):
        return f"there is an invisible {unicodedata.name(rest[0], 'character').lower()} there; retype it as a space"
    if rest.startswith(tuple("“”‘’„«")):
        return 'those are curly quotes; use straight ones, "like this"'
    if line.lstrip().startswith("```"):
        return "remove the ``` lines around it"
    if is_json and rest.startswith(("//", "/*", "#")):
        return "JSON cannot hold comments"
    if is_json and (rest.startswith(("}", "]")) or "trailing comma" in complaint):
        before = "\n".join([*lines[: number - 1], line[: column - 1]]).rstrip()
        return "remove the comma after the last item" if before.endswith(",") or rest.startswith(",") else ""
    if "\\" in line and re.search(r"escape|hex value", complaint, re.IGNORECASE):
        return "a backslash starts an escape; write paths with /"
    if is_json:
        return ""
    if re.search(r"=\s*[-+]?\d+,\d", line) and rest.startswith(","):
        return "use a point for decimals, and no commas between thousands"
    if "Invalid value" in complaint and rest.lower().startswith(("true", "false")):
        return "write true and false in lower case"
    if "Invalid value" in complaint or "Expected newline" in complaint:
        return 'text and quantities need quotes, as in rate = "64 GB/s"'
    return ""


def value_of(text: str) -> object:
    """Read what a user typed for one key as a TOML value, a JSON table, or else plain text."""
    with contextlib.suppress(ValueError, RecursionError):
        (value,) = tomllib.loads(f"value = {text}").values()
        return value
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text) if text.startswith("{") else text
    return text
