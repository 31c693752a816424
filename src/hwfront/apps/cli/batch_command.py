"""This module holds the batch command, and the options that spread work over processes or a cluster."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import hwfront
from hwfront.apps.cli import options, running
from hwfront.inputs.errors import InputError, Mistake
from hwfront.inputs.syntax import value_of

spread = options.several(
    click.option("--jobs", "-j", type=int, metavar="N", help="Run in N local processes; 0 for one a core."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster."),
    click.option("--resume", is_flag=True, help="Go on from what a stopped run saved for -o."),
)


@contextlib.contextmanager
def saving_points(given: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a sweep's arguments for these options. It saves its points beside its output file, until that is whole."""
    path: Path | None = given["output"]
    is_ordinary = path is not None and (os.path.isfile(path) or not os.path.exists(path)) and not os.path.islink(path)
    journal = Path(f"{path}.partial") if is_ordinary else None
    try:
        yield {"journal": journal} | {name: given[name] for name in ("jobs", "scheduler", "resume")}
    except SystemExit as end:
        if journal and end.code in (running.ANSWERED, running.FAILS):
            journal.unlink(missing_ok=True)
        raise


def _values(item: str, text: str) -> list[Any]:
    if isinstance(value := value_of(text), list):
        return value
    words = [word.strip() for word in text.split(",")]
    bare = [word for word in words if re.fullmatch(r"[\d.]+", word) and word != "0"]
    with_unit = [word for word in words if re.fullmatch(r"\$[\d.]+.*|[\d.]+\s*(?![eE][-+]?\d)[^\d.\s].*", word)]
    if not all(words) or re.search(r",0\d\d|[\[{]", text) or (bare and with_unit):
        fix = """is ambiguous; give each value its unit and no commas of its own, or a list: KEY=["1,000 GB/s", 2e12]"""
        raise InputError(Mistake("--grid", fix, item))
    return [value_of(word) for word in words]


def _grid(items: tuple[str, ...]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for item in items:
        key, equals, text = item.partition("=")
        if not equals:
            raise InputError(Mistake("--grid", "needs KEY=A,B,C, such as --grid 'workload.rate=8 GB/s,16 GB/s'", item))
        grid.setdefault(key.strip(), []).extend(_values(item, text.strip()))
    return grid


@click.command()
@click.argument("sources", metavar="SCENARIO...", nargs=-1, required=True)
@click.option("--run", default="optimise", show_default=True, metavar="COMMAND", help="optimise, frontier or evaluate.")
@click.option("--grid", metavar="KEY=A,B,C", multiple=True, help="Run at each value; with several, each combination.")
@options.objective
@click.option("--objectives", metavar="A,B[,C,D]", multiple=True, help="Of a front.")
@click.option("--resolution", metavar="SHARE", help="Of a front.  [default: 0.5%; 5% for four objectives]")
@options.changes
@click.option("--keep", metavar="SLOT[.FIELD]", multiple=True, help="In a search, leave this as [design] has it.")
@click.option("--time-limit", metavar="TIME", help="For each job.")
@options.solver
@spread
@click.option("--jsonl", "as_jsonl", is_flag=True, help="Print JSON Lines.")
@options.output
def batch(sources: tuple[str, ...], **given: Any) -> None:
    """Put many scenarios, and grids of overrides, in one table.

    With -o FILE.csv or FILE.jsonl, each row is saved as it finishes.

    \b
    Examples:
      hwfront batch radar ultrasound --grid 'workload.rate=8 GB/s,64 GB/s'
      hwfront batch *.toml --run frontier --jobs 4 -o fronts.csv --resume
    """
    path: Path | None = given["output"]
    ending = path.suffix.lower() if path else ""
    stated = [f".{form}" for form in ("json", "csv", "jsonl") if given[f"as_{form}"]]
    as_it_goes = ending in (".csv", ".jsonl") and stated in ([], [ending])

    def answer() -> Any:
        return hwfront.batch(
            sources,
            _grid(given["grid"]),
            objectives=options.names(given["objectives"]),
            overrides=options.overrides(given),
            keep=options.names(given["keep"]),
            catalog=given["catalog"] or None,
            output=path if as_it_goes else None,
            **{
                k: given[k]
                for k in ("run", "objective", "resolution", "time_limit", "solver", "jobs", "scheduler", "resume")
            },
        )

    running.run(given, answer, saves_itself=as_it_goes)
