"""This module reads `workload.trace`, and sets the keys that a log then stands in for."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from hwfront.core.choices import Limits
from hwfront.inputs import fields, files, layers, logs
from hwfront.inputs.errors import InputError, Mistake
from hwfront.inputs.fields import Data, InputTable
from hwfront.inputs.layers import Layer
from hwfront.inputs.logs.log_file import Trace

Superseded = Callable[[str, str], bool]
"""This says whether the first key was inherited from a layer below the one that set the second."""

KEY = "workload.trace"
OPTIONS = ["file", "columns", "time_unit", "date_order"]
REPLAYED = ("latency", "first_token", "time_per_token")
"""These are the metrics that a replay gives."""


@lru_cache(maxsize=2)
def _read(path: str, _version: tuple[int, int], columns: Any, time_unit: Any, date_order: Any) -> Trace:
    """Read a log once, since a search loads its scenario many times."""
    return logs.read(path, dict(columns), time_unit, date_order)


def _log(entry: Data) -> Trace:
    if not isinstance(path := entry.get("file"), str) or not isinstance(entry.get("columns", {}), dict):
        raise InputError(
            Mistake(KEY, 'must be a path, or a table such as { file = "log.csv", time_unit = "ms" }', entry)
        )
    files.check_confined(path)  # here too, since a log that was read earlier is not opened again
    options = [entry.get(name) for name in OPTIONS[2:]]
    texts = [*entry.get("columns", {}).values(), *filter(None, options)]
    if not os.path.isfile(path) or not all(isinstance(text, str) for text in texts):
        return logs.read(path, entry.get("columns"), *options)  # which says what is wrong
    status = os.stat(path)
    return _read(path, (status.st_mtime_ns, status.st_size), tuple(entry.get("columns", {}).items()), *options)


def _names_the_file(layer: Layer) -> bool:
    return any(isinstance(layers.get(layer.document, key), str) for key in (KEY, f"{KEY}.file"))


def _after_a_move(path: Path, folder: Path) -> Path:
    """Return where a result's log is. If nothing is at its full path, it may have moved with the result's `folder`."""
    here = Path(os.path.abspath(folder))
    tails = [Path(*path.parts[start:]) for start in range(1, len(path.parts))]
    places = (base / tail for base in (here, here.parent) for tail in tails)
    return path if os.path.exists(path) else next(filter(os.path.isfile, places), path)


def _with_keys(message: str) -> str:
    """Replace the flags of `hwfront trace` in a message by the keys that do their work in a scenario."""
    message = re.sub(r"--column (\w+)=", rf"{KEY}.columns.\1 = ", message)
    return re.sub(r"--(time-unit|date-order)", lambda flag: f"{KEY}.{flag[1].replace('-', '_')}", message)


@lru_cache(maxsize=2)
def _for_a_scenario(log: Trace, more_notes: tuple[str, ...]) -> Trace:
    return replace(log, notes=(*map(_with_keys, log.notes), *more_notes))


def _of_serving(table: Data, log: Trace, superseded: Superseded, problems: list[Mistake]) -> Data:
    if log.prompt is None or log.reply is None:
        problems.append(Mistake(KEY, "has no prompt and reply tokens; name their columns in its `columns`", log.file))
        return table
    if "users" in table and not superseded("workload.users", KEY):
        fix = "a log is replayed at a rate; give requests_per_s, or neither for the log's own"
        problems.append(Mistake("workload.users", fix, table["users"]))
    lengths = {"prompt": float(log.prompt.clip(1).mean()), "reply": float(log.reply.clip(1).mean())}
    return {"requests_per_s": log.rate} | {name: value for name, value in table.items() if name != "users"} | lengths


def with_log(
    table: Data, kind: str, stack: tuple[Layer, ...], superseded: Superseded, problems: list[Mistake]
) -> tuple[Data, Trace | None]:
    """Return the log, and [workload] with the log's mean sizes, its full path, and its rate unless one is given."""
    if "trace" not in table or kind == "training":
        return table, None
    stated, moved = table["trace"], tuple[str, ...]()
    entry = fields.known_keys(stated, OPTIONS, KEY, problems) if isinstance(stated, dict) else {"file": stated}
    if isinstance(entry.get("file"), str):
        at = max(index for index, layer in enumerate(stack) if _names_the_file(layer))
        stated_path = Path(os.path.abspath(stack[at].folder / entry["file"]))
        entry["file"] = str(
            _after_a_move(stated_path, stack[at].folder) if os.path.isabs(entry["file"]) else stated_path
        )
        if entry["file"] != str(stated_path) and not stack[at].saved:
            moved = (f"it is not there, so {entry['file']} is read in its place",)
    try:
        log = _log(entry)
    except InputError as error:
        mistakes = (replace(p, message=_with_keys(p.message)) for p in error.problems)
        raise InputError(*(p if p.file else layers.placed(replace(p, key=KEY), stack) for p in mistakes)) from None
    log = _for_a_scenario(log, moved)
    table = table | {"trace": entry if len(entry) > 1 else entry["file"]}
    if kind == "serving":
        return _of_serving(table, log, superseded, problems), log
    if log.sizes is None:
        return table, log
    if (block := float(log.sizes.mean())) < 1:
        problems.append(Mistake(KEY, "its mean size is under a byte; name the right column in its `columns`", log.file))
    return {"rate": block * log.rate} | table | {"block": max(block, 1.0)}, log


def misfits(workload: InputTable, log: Trace | None, limits: Limits) -> Iterator[Mistake]:
    if log:
        for name in (name for name in REPLAYED if name in limits.bounds and limits.bounds[name].min):
            yield Mistake(f"limits.{name}.min", f"a replayed time takes only an upper limit; remove it, or {KEY}")
    elif (multiple := dict(workload).get("spell_multiple", 1)) > 1 and dict(workload).get("users"):
        fix = "a spell multiplies a rate; give the load as requests_per_s, or raise the users to their peak"
        yield Mistake("workload.spell_multiple", fix, multiple)


@dataclass(frozen=True)
class Replayed:
    """This is what a replay of `workload.trace` was of."""

    file: str
    digest: str
    requests: int
    speed_up: float
    """The log runs this many times faster than it was logged, at one accelerator of a stream or at a whole fleet."""
    percentile: float


def replayed(log: Trace | None, requests_per_s: float, percentile: float) -> Replayed | None:
    return Replayed(log.file, log.digest, len(log.times), requests_per_s / log.rate, percentile) if log else None
