"""These commands take a design to real hardware, and bring measurements back."""

from typing import Any

import click

import hwfront
from hwfront.apps.cli import options
from hwfront.apps.cli.running import run


@click.command()
@click.argument("source", metavar="SCENARIO")
@options.changes
@options.output
def launch(**given: Any) -> None:
    """Print the engine's command line for a design.

    It is for the given design, or for the best one if none is given.

    \b
    Examples:
      hwfront launch llama-70b-serving
      hwfront launch deepseek-rack --set workload.engine=sglang
    """
    run(given, lambda: hwfront.launch(options.load(given | {"keep": ()})))


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--part", metavar="NAME", help="The accelerator, where a file does not name it.")
@click.option("--set", "sets", metavar="COLUMN=VALUE", multiple=True, help="Any other column that a file lacks.")
@options.catalog
@options.output
def calibrate(files: tuple[str, ...], part: str | None, **given: Any) -> None:
    """Correct the model with your own measurements.

    FILE is a CSV of serving, training, network or kernel runs, or the JSON of `vllm bench serve`. With -o FILE.toml it
    writes a catalogue, for --catalog.

    \b
    Examples:
      hwfront calibrate runs.csv -o mine.toml
      hwfront calibrate bench.json --part h100-sxm --set tensor=2
    """
    defaults = options.overrides(given | {"unsets": ()}) | ({"part": part} if part else {})
    given |= {"also_prints": True}  # what was skipped or looks wrong is not in the catalogue that it writes
    run(given, lambda: hwfront.calibrate(files, defaults=defaults, catalog=given["catalog"] or None), more=("toml",))
