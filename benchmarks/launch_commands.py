"""Give the commands of the shipped fleets, and of seeded optima, to each engine's own parser and validators.

    python benchmarks/launch_commands.py DATA --vllm PYTHON --sglang PYTHON --megatron PYTHON

Each PYTHON is an interpreter that imports that engine; one that is left out is not checked. DATA is the folder that
holds llm/configs and llm/models, whose config.json files stand for the checkpoints. A shell expands each command, for a
replica's first node and for its last. The engines' own logs go to standard error.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import hwfront
from hwfront.inputs.models.model_lookup import load_model
from hwfront.systems.fleet.engine_rules import ENGINES

OPTIMA = 50
CONFIGS = {
    "llama-3.1-8b": "models/llama-3.1-8b.json",
    "llama-3.1-70b": "models/llama-3.1-70b.json",
    "llama-3.1-405b": "models/llama-3.1-405b.json",
    "qwen3-8b": "configs/Qwen3-8B.json",
    "qwen3-32b": "models/qwen3-32b.json",
    "mixtral-8x7b": "models/mixtral-8x7b.json",
    "qwen3-30b-a3b": "models/qwen3-30b-a3b.json",
    "qwen3-235b-a22b": "models/qwen3-235b-a22b.json",
    "gpt-oss-120b": "configs/gpt-oss-120b.json",
    "llama-4-scout": "models/llama-4-scout.json",
    "deepseek-v3": "configs/DeepSeek-R1.json",
}
STUBS = "".join(
    f'{program}() {{ printf "%s\\0" "$CUDA_DEVICE_MAX_CONNECTIONS" "$@"; }}; '
    for program in ("vllm", "python", "torchrun")
)
"""These shell functions stand for the programs, and print what they were given."""


def serving(rng, engine):
    work = {"kind": "serving", "engine": engine, "model": rng.choice(list(CONFIGS)), "kv": rng.choice(["bf16", "fp8"])}
    work |= {"prompt": rng.choice([500, 2000, 8000]), "reply": rng.choice([200, 1000])}
    work |= rng.choice([{"users": rng.choice([20, 500, 5000])}, {"requests_per_s": rng.choice([2, 40, 400])}])
    work |= {"acceptance": 0.7} if rng.random() < 0.25 else {}
    if rng.random() < 0.3:
        work |= {"prefix": work["prompt"] // 2, "prefixes": 10**5, "host_cache": "1 TB"}
        work |= {"ssd_cache": "8 TB"} if rng.random() < 0.5 else {}
    search = {"accelerator": {"part": [rng.choice(["h100-sxm", "h200-sxm", "b200", "gb200"])]}}
    search |= {"prefill": {"replicas": {"min": 1}}} if rng.random() < 0.3 else {}
    budgets = {"time_per_token": rng.choice(["30 ms", "60 ms", "100 ms"]), "first_token": "5 s"}
    return {"workload": work, "requirements": budgets, "search": search}


def training(rng, _):
    work = {"kind": "training", "model": rng.choice(list(CONFIGS)), "precision": rng.choice(["bf16", "fp8"])}
    work |= {"sequence": rng.choice([4096, 8192, 32768]), "global_batch": rng.choice([256, 1024]), "tokens": 1e11}
    search = {"accelerator": {"part": [rng.choice(["h100-sxm", "h200-sxm", "b200"])]}}
    return {"workload": work, "requirements": {"days": rng.choice([5, 30])}, "search": search}


def launches(engine, optima):
    """Yield a name and a launch for each shipped fleet, and for seeded optima."""
    for path in sorted((Path(__file__).parents[1] / "scenarios").glob("*.toml")):
        stated = tomllib.loads(path.read_text("utf-8"))
        tables = {f"workloads.{name}": table for name, table in stated.get("workloads", {}).items()}
        tables = tables or {"workload": stated.get("workload", {})}
        if {table.get("kind") for table in tables.values()} == {ENGINES[engine].kind}:
            try:
                yield path.stem, hwfront.launch(hwfront.load(path, {f"{key}.engine": engine for key in tables}))
            except hwfront.InputError as error:
                print(f"{path.stem} gets no command for {engine}: {error}")
    seed = 0
    while optima:
        seed += 1
        document = (training if engine == "megatron" else serving)(random.Random(f"{engine} {seed}"), engine)
        if (best := hwfront.optimise(document, time_limit=10)).status == "optimal":
            optima -= 1
            yield f"seed {seed}", hwfront.launch(best)


def checkpoint(folder, data, name):
    """Return folders with the model's config.json, and with that of an EAGLE-3 head for it."""
    shape = load_model(name)
    head = {"model_type": "llama", "architectures": ["LlamaForCausalLMEagle3"], "num_hidden_layers": 1}
    head |= {"hidden_size": shape.hidden, "vocab_size": shape.vocab, "num_attention_heads": 32}
    head |= {"max_position_embeddings": shape.context}
    texts = {name: (data / "llm" / CONFIGS[name]).read_text(), f"{name}-eagle3": json.dumps(head)}
    for each, text in texts.items():
        (folder / each).mkdir(exist_ok=True)
        (folder / each / "config.json").write_text(text)
    return dict(zip(("MODEL", "DRAFT"), (str(folder / each) for each in texts), strict=True))


def cases(found, folder, data, is_served):
    stated = found.scenario.to_dict()
    for command in found.commands:
        variables = {"HEAD": "127.0.0.1", "ADDRESS": "127.0.0.1", "SIDE_PORT": "5600"}
        if is_served:
            work = stated.get("workload") or stated["workloads"][command.pool.removesuffix(" prefill")]
            variables |= checkpoint(folder, data, work["model"]["name"])
            variables |= dict.fromkeys(re.findall(r"MODEL_\d+", command.line), variables["MODEL"])
        for rank in {0, command.nodes - 1}:
            given = variables | {"NODE_RANK": str(rank)}
            words = subprocess.check_output(["bash", "-c", STUBS + command.line], env=given, text=True)
            connections, *argv = words.split("\0")[:-1]
            yield {"argv": argv, "environment": {"CUDA_DEVICE_MAX_CONNECTIONS": connections} if connections else {}}


def main(data, pythons, optima):
    failures = 0
    for engine, python in pythons.items():
        with tempfile.TemporaryDirectory() as name:
            folder, found = Path(name), dict(launches(engine, optima))
            each = [(name, case) for name in found for case in cases(found[name], folder, data, engine != "megatron")]
            (folder / "cases.json").write_text(json.dumps([case for _, case in each]))
            command = [python, Path(__file__).with_name("engine_parsers.py"), engine, folder / "cases.json"]
            output = subprocess.check_output(command, text=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})
        version, *verdicts = output.splitlines()
        failed = {name: (case, text) for (name, case), text in zip(each, verdicts, strict=True) if text != "ok"}
        for name, (case, text) in failed.items():
            print(f"{name}: {text}\n    {' '.join(case['argv'])}")
        print(f"{engine} {version}: {len(found) - len(failed)} of {len(found)} fleets pass, in {len(each)} commands")
        failures += len(failed)
    return failures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--optima", type=int, default=OPTIMA, help="how many for each engine")
    for engine in ("vllm", "sglang", "megatron"):
        parser.add_argument(f"--{engine}", metavar="PYTHON", default=argparse.SUPPRESS)
    arguments = vars(parser.parse_args())
    folder, optima = arguments.pop("data"), arguments.pop("optima")
    sys.exit(main(folder, arguments, optima) > 0)
