"""These commands need no search. They give a model's counts, rooflines and a chip's inside."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

import hwfront
from hwfront.apps.cli import options
from hwfront.apps.cli.running import run
from hwfront.inputs.errors import InputError

if TYPE_CHECKING:
    from hwfront.core.results import Displayed

_OUTPUT = ("as_json", "as_csv", "output")


def _stated(given: dict[str, Any]) -> dict[str, Any]:
    """Return the options to pass on. The function checks them, and has the defaults."""
    return {name: value for name, value in given.items() if value is not None and name not in _OUTPUT}


def _list_models(context: click.Context, _option: object, wanted: bool) -> None:
    if wanted:
        from hwfront.inputs.models.model_lookup import shipped
        from hwfront.inputs.networks import network_lookup as networks

        for name, entry in shipped().items():
            click.echo(name + ("  (estimate)" if "parameters" in entry else ""))
        click.echo("\n".join(networks.shipped()))
        context.exit()


@click.command()
@click.argument("name", metavar="NAME|FILE")
@click.option(
    "--list", is_flag=True, is_eager=True, expose_value=False, callback=_list_models, help="Print the shipped names."
)
@click.option("--batch", metavar="N", help="Sequences served, or in a training micro-batch.  [default: 1]")
@click.option("--sequence", metavar="TOKENS", help="[default: 2048, or the model's positions if fewer]")
@click.option("--source-sequence", metavar="TOKENS", help="Of an encoder-decoder, whose target is --sequence.")
@click.option("--resolution", metavar="PIXELS", help="The side of a vision network's image.")
@click.option("--examples", metavar="N", help="A training budget, for a network that is not a decoder.")
@click.option("--part", metavar="NAME", help="Set such a network under this accelerator's roofline.")
@click.option("--catalog", metavar="FILE", help="Parts of your own, for --part.")
@click.option("--precision", metavar="NAME", help="fp32, fp16, bf16, fp8, int8, fp4, mxfp4 or int4.  [default: bf16]")
@click.option("--tokens", metavar="N", help="A training budget, such as 15T or 3e11.")
@click.option("--document-mean", metavar="TOKENS", help="Pack rows with documents of this mean length.")
@click.option("--document-spread", metavar="TOKENS", help="Their standard deviation.")
@click.option("--optimizer", metavar="NAME", help="mixed, mixed-fp32-gradients or autocast.  [default: mixed]")
@click.option("--tensor", metavar="N", help="Degree of tensor parallelism.  [default: 1]")
@click.option("--pipeline", metavar="N", help="Pipeline stages in training.  [default: 1]")
@click.option("--data", metavar="N", help="Degree of data parallelism in training.  [default: 1]")
@click.option("--zero", metavar="STAGE", help="ZeRO stage, 0 to 3.  [default: 0]")
@click.option("--recompute", metavar="KIND", help="none, selective or full.  [default: none]")
@click.option("--sequence-parallel", is_flag=True, help="Divide norms and residuals over the tensor group.")
@click.option("--fused-attention/--no-fused-attention", default=True, help="[default: fused]")
@options.output
def model(name: str, **given: Any) -> None:
    """Count a model's parameters, FLOPs and memory.

    Give a shipped name, a Hugging Face config.json or its folder, an ONNX file, or a file with a shape.

    \b
    Examples:
      hwfront model llama-3.1-70b --sequence 32768
      hwfront model deepseek-v3 --batch 32 --precision fp8 --json
      hwfront model llama-3.1-8b --data 64 --zero 3 --tokens 15T
      hwfront model resnet-50 --precision int8 --batch 8 --part l4
    """
    run(given, lambda: hwfront.describe_model(name, **_stated(given)))


@click.command()
@click.argument("source", metavar="[SCENARIO]", required=False)
@click.option("--part", metavar="NAME", help="One of `hwfront catalog accelerator`.")
@click.option("--matmul", metavar="MxKxN", help="An M × K matrix by a K × N one.")
@click.option("--elementwise", metavar="SHAPE", help="Adding two arrays.")
@click.option("--softmax", metavar="SHAPE", help="A softmax over one array.")
@click.option("--attention", metavar="TOKENSxDIM[xHEADS]", help="Naive attention, which stores its scores.")
@click.option("--precision", metavar="NAME", help="[default: bf16]")
@click.option("--measured", metavar="TIME", help="Show the share of the floor that this time reaches.")
@options.changes
@options.output
def roofline(source: str | None, sets: Any, unsets: Any, catalog: Any, **given: Any) -> None:
    """Show a kernel's floor time, or a design under its roofs.

    \b
    Examples:
      hwfront roofline --part tpu-v5e --matmul 8x4096x4096
      hwfront roofline --part h100-sxm --attention 8192x128 --measured 250us
      hwfront roofline decode-server
    """

    def answer() -> Displayed:
        changes = options.overrides({"sets": sets, "unsets": unsets})
        if not changes:
            return hwfront.roofline(source, catalog=catalog or None, **_stated(given))
        if source is None:
            raise InputError("--set and --unset change a scenario; to change a part's figures, use --catalog")
        return hwfront.roofline(hwfront.load(source, changes, catalog=catalog or None), **_stated(given))

    run(given, answer)


@click.command()
@options.scenario
@options.output
def chip(**given: Any) -> None:
    """Look inside the accelerator: array, heat and chiplets.

    \b
    Examples:
      hwfront chip chiplet-rack
      hwfront chip chiplet-rack --set design.compute.volts=0.75 --set economics.volume=50000
      hwfront chip decode-chip --set technology.memory_controller=true
    """
    run(given, lambda: hwfront.chip(options.load(given)))
