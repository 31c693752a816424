"""What the order of a scenario's tables means, and the keys that say the same once a tool has sorted them.

A task follows the one written before it, unless it has `after`. The first workload sets the units of the maximum rate
and of the unit costs, unless the workloads have an `order`.
"""

import math
from collections.abc import Mapping

from hwfront.inputs import fields
from hwfront.inputs.errors import Mistake
from hwfront.inputs.fields import Document

ORDER = fields.whole(1e6)


def in_order(workloads: Mapping[str, Document], problems: list[Mistake]) -> dict[str, Document]:
    """Return the tables of [workloads] by their `order`, without that key. Those with none come last, as written."""
    places = {
        name: fields.read_value(ORDER, table["order"], f"workloads.{name}.order", problems)
        for name, table in workloads.items()
        if "order" in table
    }
    names = sorted(workloads, key=lambda name: places.get(name) or math.inf)
    return {name: {key: value for key, value in workloads[name].items() if key != "order"} for name in names}


def with_after(tasks: Document) -> Document:
    """Return a workload's tasks, each with the `after` that it has or that its position implies."""
    earlier = [[], *([name] for name in tasks)]
    return {
        name: task | {"after": task.get("after", before)} if isinstance(task, dict) else task
        for (name, task), before in zip(tasks.items(), earlier, strict=False)
    }


def with_order(workloads: Mapping[str, Document]) -> Document:
    """Return the tables of [workloads], each with its `order` if there are several."""
    if len(workloads) < 2:
        return dict(workloads)
    return {name: table | {"order": place} for place, (name, table) in enumerate(in_order(workloads, []).items(), 1)}


def written_out(workloads: Mapping[str, Document]) -> Document:
    """Return the tables of a valid [workloads], in a form that means the same in any order."""
    return {
        name: table | {"tasks": with_after(table["tasks"])} if "tasks" in table else table
        for name, table in with_order(workloads).items()
    }
