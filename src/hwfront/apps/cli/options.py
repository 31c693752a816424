"""This module holds the options that several commands share, and reads them."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hwfront
from hwfront.inputs.errors import InputError, Mistake
from hwfront.inputs.syntax import value_of

if TYPE_CHECKING:
    from hwfront.core.scenario import Scenario

Command = Callable[..., None]
Decorator = Callable[[Command], Command]


def several(*decorators: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


catalog = click.option(
    "--catalog", metavar="PATH", multiple=True, help="Add parts or override figures from a file or folder."
)
changes = several(
    click.option("--set", "sets", metavar="KEY=VALUE", multiple=True, help="Override a dotted key."),
    click.option("--unset", "unsets", metavar="KEY", multiple=True, help="Remove a key, after any --set."),
    catalog,
)
solver = click.option("--solver", metavar="NAME", help="cp-sat, or enumeration to check it.  [default: cp-sat]")
scenario = several(
    click.argument("source", metavar="SCENARIO"),
    changes,
    click.option("--keep", metavar="SLOT[.FIELD]", multiple=True, help="In a search, leave this as [design] has it."),
    click.option("--time-limit", metavar="TIME", help="Stop a search after so long, and print the best so far."),
    solver,
    click.option("--workers", type=int, metavar="N", help="Use at most so many cores for one search.  [default: all]"),
)
to_file = click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Write to a file, in the format of its ending.",
)
output = several(
    click.option("--json", "as_json", is_flag=True, help="Print JSON."),
    click.option("--csv", "as_csv", is_flag=True, help="Print CSV."),
    to_file,
)
objective = click.option(
    "--objective",
    metavar="NAME|FILE",
    help="A metric, `balanced`, or an objective file.  [default: power; cost for serving; run_cost for training]",
)
span = several(
    click.option("--start", metavar="VALUE", multiple=True, help="[default: a hundredth of the scenario's]"),
    click.option("--stop", metavar="VALUE", multiple=True, help="[default: a hundred times the scenario's]"),
    click.option("--points", type=int, metavar="N", multiple=True, help="[default: 25; 7 for a mix]"),
)


def span_of(given: dict[str, Any], keys: int = 1) -> dict[str, Any]:
    """Return the options of a span as arguments. Over two keys each may come twice; over one, the last counts."""
    found = {name: given[name] for name in ("start", "stop", "points") if given[name]}
    return {name: values if keys > 1 and len(values) > 1 else values[-1] for name, values in found.items()}


def overrides(given: dict[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for item in given["sets"]:
        key, equals, text = item.partition("=")
        if not equals:
            raise InputError(Mistake("--set", "needs KEY=VALUE, such as --set 'workload.rate=64 GB/s'", item))
        result.pop(key.strip(), None)  # the last mention wins, and goes last
        result[key.strip()] = value_of(text.strip())
    gone = dict.fromkeys(key.strip() for key in given["unsets"])
    return {key: value for key, value in result.items() if key not in gone} | gone


def names(items: tuple[str, ...]) -> list[str] | None:
    """Return the names of an option that may repeat, and may list several with commas."""
    return [name.strip() for item in items for name in item.split(",") if name.strip()] or None


def load(given: dict[str, Any]) -> Scenario:
    return hwfront.load(given["source"], overrides(given), catalog=given["catalog"] or None, keep=names(given["keep"]))


def searching(given: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that every search takes."""
    return {name: given[name] for name in ("time_limit", "solver", "workers")}
