"""Both systems read `scale` and [modes], which give the load of each workload at each time."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Annotated, Any

from hwfront.core.metrics import METRICS
from hwfront.core.scenario import Mode
from hwfront.inputs import fields, names
from hwfront.inputs.errors import Mistake, listing, noting
from hwfront.inputs.fields import Data, InputTable, Key, Number, as_list
from hwfront.inputs.stream_keys import ReadApart

SCALE = Number(low=1e-9, high=1e9)

SCALE_KEY = Key("scale", SCALE, 1.0, "It multiplies the load of every workload.")
MULTIPLE = Number("share", 1e-9, 1e6)


class ModeTable(InputTable):
    share: Annotated[
        float, Number("share", 1e-9, 1, zero=True), "The share of the time. A mode with none must still hold."
    ]
    workloads: Annotated[
        Any, ReadApart(("array", "object")), "The workloads that run, as a list or each with a multiple of its rate."
    ]
    limits: Annotated[Any, ReadApart(("object",)), "The most `power` or `full_load` that a graph may draw in it."] = (
        None
    )


LIMITED = {"power": "watts", "full_load": "full_w"}
"""A mode may limit these metrics, each of which reads one column that differs by mode."""


def read_modes(
    stated: Data, workloads: list[str], problems: list[Mistake], has_limits: bool = False
) -> tuple[Mode, ...]:
    if "modes" not in stated:
        return (Mode("always", 1.0, dict.fromkeys(workloads, 1.0)),)
    modes, before = [], len(problems)
    for name, value in fields.table(stated["modes"], "modes", problems).items():
        table, key = fields.read_table(ModeTable, value, f"modes.{name}", problems), f"modes.{name}.workloads"
        running = read_workloads(dict(table).get("workloads", []), workloads, MULTIPLE, key, problems)
        key, written = f"modes.{name}.limits", {} if table.limits is None else table.limits
        if written and not has_limits:
            problems.append(Mistake(key, "applies to streams and tasks; use [limits] for the whole fleet", written))
        known = fields.known_keys(fields.table(written, key, problems), list(LIMITED), key, problems)
        limits = {n: fields.read_value(METRICS[n].kind, value, f"{key}.{n}", problems) for n, value in known.items()}
        modes.append(Mode(name, dict(table).get("share", 0.0), running, limits))
    if len(problems) == before:
        if not math.isclose(total := sum(mode.share for mode in modes), 1, abs_tol=1e-6):
            shares = listing([f"{mode.name} {mode.share:g}" for mode in modes]) or "none"
            problems.append(Mistake("modes", f"the shares ({shares}) add up to {total:.6g}; they must add up to 1"))
        for name in (name for name in workloads if not any(name in mode.workloads for mode in modes)):
            problems.append(Mistake(f"workloads.{name}", "runs in no mode; list it in one, or remove it"))
    return tuple(modes)


def read_workloads(
    stated: object, known: Collection[str], kind: Number, key: str, problems: list[Mistake]
) -> dict[str, float]:
    """Read some workloads, given as a list or each with a multiple of its load."""
    found = {}
    for name, multiple in stated.items() if isinstance(stated, dict) else [(name, 1) for name in as_list(stated)]:
        with noting(problems, key, name):
            found[names.find(name, known, "workload")] = fields.read_value(kind, multiple, f"{key}.{name}", problems)
    return found
