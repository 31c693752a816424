"""The public surface of whichever hwfront is on the path: names, arguments, commands, flags, routes and keys.

When a round is released, `python tests/surface.py > tests/released/COMMIT/surface.json` records it.
"""

import contextlib
import csv
import dataclasses
import inspect
import io
import json
import sys
import tempfile
from pathlib import Path

import click
from click.testing import CliRunner

import hwfront
from hwfront.apps.cli.main import main

RELEASED = Path(__file__).resolve().parent / "released"
STREAM, CHIP, SERVING, TRAINING = (f"1/{name}.toml" for name in ("stream", "chip", "serving", "training"))
SYSTEM, BOUGHT, MIX = (f"1e4de16/{name}.toml" for name in ("modes", "bought-part", "mix"))
FEW = "--keep layout --keep host_dram --keep host_link --keep interconnect --keep sram --keep package"
ONE_PLAN = "--keep accelerator --keep scale_out --keep parallel.tensor --keep parallel.pipeline"
RUNS = [
    *(f"evaluate {name}" for name in (STREAM, CHIP, SERVING, TRAINING, SYSTEM, BOUGHT, MIX)),
    *(f"explain {name}" for name in (STREAM, SERVING, TRAINING, SYSTEM, MIX)),
    *(f"check {name}" for name in (STREAM, SYSTEM)),
    f"evaluate {STREAM} --set workload.trace=LOG",
    f"evaluate {STREAM} --set limits.power=1W --all-notes",
    f"optimise {STREAM} {FEW}",
    f"optimise {STREAM} {FEW} --set limits.power=1W",
    f"optimise {STREAM} {FEW} --maximise workload.rate",
    f"optimise {SERVING} {ONE_PLAN} --keep prefill",
    f"optimise {MIX}",
    f"frontier {STREAM} {FEW}",
    f"sweep {STREAM} {FEW} --points 3",
    f"sweep {STREAM} {FEW} --over workload.rate --over workload.block --points 2",
    f"sweep {BOUGHT} --over economics.volume --points 2",
    f"batch {STREAM} {FEW}",
    f"size {STREAM} --sweep --points 2",
    f"compare {STREAM} {CHIP} --set limits.power=1W",
    f"formulate {SYSTEM}",
    *(f"simulate {name} --blocks 2000" for name in (STREAM, SYSTEM)),
    f"tolerances {STREAM} {FEW} --samples 2",
    f"chip {CHIP} --set limits.power=1W",
    f"roofline {STREAM}",
    f"report {STREAM} {FEW} --keep dram",
    f"launch {SERVING} --unset design.prefill",
    "roofline --part h100-sxm --matmul 64x64x64",
    "model llama-3.1-8b --tokens 1e9",
    "model resnet-18",
    "trace LOG",
    "calibrate RUNS",
    "examples",
    "catalog cooling",
    "accuracy --quick",
]
"""Command lines whose output is recorded. Each names its files from tests/released."""
_BY_NAME = ("left_out", "provenance", "shares", "from", "to", "overrides")
"""Tables whose own keys depend on the answer."""


def skeleton(document, leaves, found=None):
    """Return the keys of a JSON document as nested tables, through all its lists, but not below the `leaves`."""
    found = {} if found is None else found
    for item in document if isinstance(document, list) else ():
        skeleton(item, leaves, found)
    for key, value in document.items() if isinstance(document, dict) else ():
        skeleton(None if key in leaves else value, leaves, found.setdefault(key, {}))
    return found


def _argument(parameter):
    has_default = parameter.default is not inspect.Parameter.empty
    return {"name": parameter.name, "kind": parameter.kind.name, "default": repr(parameter.default) * has_default}


def python():
    """Return each exported name, with a function's arguments or a class's attributes."""
    found = {}
    for name in hwfront.__all__:
        value = found[name] = None
        with contextlib.suppress(AttributeError):  # 1e4de16 exported Sweep, and could not give it
            value = getattr(hwfront, name)
        if inspect.isfunction(value):
            found[name] = {"arguments": [_argument(each) for each in inspect.signature(value).parameters.values()]}
        elif name == "Scenario":  # its other attributes are documented as the model's own
            found[name] = {"attributes": ["description", "name", "to_dict", "warnings"]}
        elif dataclasses.is_dataclass(value):
            names = {*dir(value), *(field.name for field in dataclasses.fields(value))} - {"presenter"}
            found[name] = {"attributes": sorted(each for each in names if not each.startswith("_"))}
    return found


def commands():
    """Return each command's flags and arguments. A flag has its default, and whether it takes a value or repeats."""
    found = {}
    for name, command in main.commands.items():
        found[name] = {"arguments": [p.name for p in command.params if isinstance(p, click.Argument)], "flags": {}}
        for option in (p for p in command.params if isinstance(p, click.Option)):
            default = option.default if isinstance(option.default, str | int | float) else None
            facts = {"is_switch": option.is_flag, "repeats": option.multiple, "default": default or None}
            found[name]["flags"] |= dict.fromkeys([*option.opts, *option.secondary_opts], facts)
    return found


def services():
    """Return the keys that the page's routes take, its jobs, and the arguments of the MCP server's tools."""
    if "serve" not in main.commands:
        return []
    from hwfront.apps.assistant import tools
    from hwfront.apps.web import jobs, messages

    requests = {"view": messages.ViewRequest, "job": messages.JobRequest, "stamp": messages.State}
    return sorted(
        [
            *(f"POST /{route} {key}" for route, message in requests.items() for key in message.model_fields),
            *(f"job {name}" for name in jobs.JOBS),
            *(f"tool {name} {key}".strip() for name, tool in tools.TOOLS.items() for key in ("", *tool.properties)),
        ]
    )


def output(run, folder):
    """Return the JSON keys and the CSV columns of a command line; None if it is refused."""
    (log := Path(folder, "log.csv")).write_text("time_s,bytes\n" + "".join(f"{n * n},64000\n" for n in range(30)))
    measured = "part,model,precision,tensor,prompt,reply,users,tpot_ms\nh100-sxm,llama-3.1-8b,bf16,1,1000,200,8,9.5\n"
    (runs := Path(folder, "runs.csv")).write_text(measured)
    words = [str(RELEASED / word) if word.endswith(".toml") else word for word in run.split()]
    words = [word.replace("LOG", str(log)).replace("RUNS", str(runs)) for word in words]
    outcome = CliRunner().invoke(main, [*words, "--json"], catch_exceptions=False)
    if outcome.exit_code == 2:
        return None
    is_quick = words[0] not in ("report", "sweep", "optimise")
    table = CliRunner().invoke(main, [*words, "--csv"], catch_exceptions=False).stdout if is_quick else ""
    leaves = _BY_NAME if words[0] in ("evaluate", "check") else (*_BY_NAME, "scenario", "design")
    return {"json": skeleton(json.loads(outcome.stdout), leaves), "csv": next(csv.reader(io.StringIO(table)), [])}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        runs = [run for run in RUNS if run.count("--over") < 2 or "WinnerMap" in hwfront.__all__]
        outputs = {run: found for run in runs if (found := output(run, scratch))}
    surface = {"python": python(), "commands": commands(), "services": services()}
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in surface.items()]
    lines.append(
        ' "outputs": {\n'
        + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v, separators=(',', ':'))}" for k, v in outputs.items())
        + "\n }"
    )
    sys.stdout.write("{\n" + ",\n".join(lines) + "\n}\n")
