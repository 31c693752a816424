"""This module settles the order of workloads and of tasks.

A task follows the one written before it, unless it has `after` or `inputs`. The first workload sets the units of the
maximum rate and of the unit costs, unless the workloads have an `order`. What we save states both, so a tool may sort
its keys.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

from hwfront.inputs import fields
from hwfront.inputs.errors import Mistake
from hwfront.inputs.fields import Data

ORDER = fields.whole(1e6)


def in_order(workloads: Mapping[str, Data], problems: list[Mistake]) -> dict[str, Data]:
    """Return the tables of [workloads] by their `order`, without that key. Those with none come last, as written."""
    places = {
        name: fields.read_value(ORDER, table["order"], f"workloads.{name}.order", problems)
        for name, table in workloads.items()
        if "order" in table
    }
    names = sorted(workloads, key=lambda name: places.get(name) or math.inf)
    return {name: {key: value for key, value in workloads[name].items() if key != "order"} for name in names}


def _producers(task: Data) -> list[str]:
    return list(task["inputs"]) if isinstance(task.get("inputs"), dict) else []


def with_after(tasks: Data) -> Data:
    """Return a workload's tasks, each with the `after` that it has or that its inputs or its position imply."""
    earlier = [[], *([name] for name in tasks)]
    return {
        name: task | {"after": task.get("after", _producers(task) or before)} if isinstance(task, dict) else task
        for (name, task), before in zip(tasks.items(), earlier, strict=False)
    }


def with_order(workloads: Mapping[str, Data]) -> Data:
    """Return the tables of [workloads], each with its `order` if there are several."""
    if len(workloads) < 2:
        return dict(workloads)
    return {name: table | {"order": place} for place, (name, table) in enumerate(in_order(workloads, []).items(), 1)}


def written_out(workloads: Mapping[str, Data]) -> Data:
    """Return the tables of a valid [workloads], in a form that means the same in any order."""
    return {
        name: table | {"tasks": with_after(table["tasks"])} if "tasks" in table else table
        for name, table in with_order(workloads).items()
    }
