"""This module turns a design into the command lines that start it."""

from __future__ import annotations

import json
import math
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from hwfront.core.arrays import number
from hwfront.core.design import ACCELERATOR, Design
from hwfront.core.documents.blocks import Code, Document, Gap
from hwfront.core.evaluation import Evaluation
from hwfront.core.results import Displayed, Judgement, Row, as_json
from hwfront.inputs import layers
from hwfront.inputs.errors import InputError, printable
from hwfront.inputs.fields import Data
from hwfront.inputs.units import BYTES, counted
from hwfront.systems.fleet import engine_rules, notes
from hwfront.systems.fleet.engine_rules import ENGINES
from hwfront.systems.fleet.engines import megatron
from hwfront.systems.fleet.llm.replica import Replica
from hwfront.systems.fleet.model.bursts import BoundedFleet
from hwfront.systems.fleet.model.serving import ServingFleet
from hwfront.systems.fleet.model.training import TrainingFleet

if TYPE_CHECKING:
    from hwfront.systems.fleet.assessment import FleetAssessment

Flags = Mapping[str, object]
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class Command:
    pool: str
    """It is `accelerator` or `prefill`, or the name of a pool of a mix."""
    replicas: int
    """This says how many times to start it."""
    nodes: int
    """One replica spans this many nodes."""
    line: str
    _engine: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Launch(Judgement):
    engine: str
    command: str
    """This is the first of `commands`."""
    commands: list[Command] = field(repr=False)
    design: Data = field(repr=False)
    remarks: list[str] = field(repr=False)
    """These say what the commands leave to the operator."""

    def compose(self, page: Document) -> None:
        """Everything but the commands is a shell's comment, so that the whole text can be pasted."""
        page += (Code(remark, "comment") for remark in self.remarks)
        for command in self.commands:
            pool = command.pool if command.pool != ACCELERATOR else "decode" if len(self.commands) > 1 else ""
            replicas = counted(command.replicas, f"{pool} replica".strip())
            nodes = f", on {command.nodes} nodes each" if command.nodes > 1 else ""
            page += Gap(), Code(f"{ENGINES[command._engine].title}: {replicas}{nodes}", "comment"), Code(command.line)

    def document(self) -> Document:
        return Displayed.document(self)

    def to_rows(self) -> list[Row]:
        return [{"scenario": self.scenario.name, "engine": each._engine, **as_json(each)} for each in self.commands]


def _line(program: str, flags: Flags) -> str:
    """Join quoted values into a command. A flag that is None or False is left out, and a True one stands alone."""
    given = {name: value for name, value in flags.items() if value is not None and value is not False}
    return " ".join([program, *(name if value is True else f"{name} {value}" for name, value in given.items())])


@dataclass(frozen=True)
class _Replica:
    """This is one replica of a pool, in whole numbers."""

    replica: Replica
    model: str
    role: str
    """This is `prefill` or `decode`, or empty in a fleet of one pool."""
    nodes: int
    length: int
    """This is the length of the longest request."""
    batch: int
    """This is the batch of one attention group, at the scenario's load."""

    def __getitem__(self, degree: str) -> int:
        return int(number(getattr(self.replica, degree)))

    @property
    def width(self) -> int:
        return self["tensor"] * self["attention_data"]

    @property
    def step_tokens(self) -> int:
        """vLLM and TensorRT-LLM count decoding tokens in a step's budget, so a large batch is added to the chunk."""
        return self["chunk"] + self.batch * (2 * self.batch > self["chunk"])

    @property
    def seats(self) -> int:
        """These are the seats of one attention group. The sampler is sized for them, as the memory model counts."""
        w, c = self.replica.workload, self.replica.constants
        usual = min(number(self.replica.device.memory) / 2**30 * c["engine_seats_per_gib"], c["engine_seats"])
        return int(min(max(usual, self.batch), w.max_batch, self.step_tokens))

    @property
    def block(self) -> int | None:
        """This is None for the default size, which the engine suits to its attention kernel."""
        return None if self.replica.workload.cache_block == 16 else self.replica.workload.cache_block


def _vllm(s: _Replica) -> str:
    w, transfer = s.replica.workload, json.dumps({"kv_connector": "NixlConnector", "kv_role": "kv_both"})
    flags = {
        "--tensor-parallel-size": s["tensor"],
        "--pipeline-parallel-size": s["pipeline"] > 1 and s["pipeline"],
        "--data-parallel-size": s["attention_data"] > 1 and s["attention_data"],
        "--enable-expert-parallel": s["expert"] > 1,
        "--data-parallel-backend" if s["attention_data"] > 1 else "--distributed-executor-backend": s.nodes > 1
        and "ray",
        "--dtype": w.weights == "fp16" and "float16",
        "--kv-cache-dtype": w.kv == "fp8" and "fp8",
        "--block-size": s.block,
        "--gpu-memory-utilization": w.memory_share,
        "--max-model-len": s.length,
        "--max-num-seqs": s.seats,
        "--max-num-batched-tokens": s.step_tokens,
        "--enable-prefix-caching": bool(w.prefix),
        "--disable-hybrid-kv-cache-manager": bool(w.model.window and not w.window_saving),
        "--kv-transfer-config": bool(s.role) and shlex.quote(transfer),
    }
    return _line(f"vllm serve {s.model}", flags)


def _sglang(s: _Replica) -> str:
    """Write SGLang's command. Its tensor size is a whole stage, and it divides the chunk and seats among the groups."""
    w, groups, replica = s.replica.workload, s["attention_data"], s.replica
    flags = {
        "--model-path": s.model,
        "--tp-size": s.width,
        "--pp-size": s["pipeline"] > 1 and s["pipeline"],
        "--dp-size": groups > 1 and groups,
        "--enable-dp-attention": groups > 1,
        "--enable-dp-lm-head": groups > 1,
        "--moe-dense-tp-size": groups > 1 and s["tensor"] == 1 and bool(w.model.experts) and 1,
        "--ep-size": s["expert"] > 1 and s["expert"],
        "--moe-a2a-backend": groups > 1 and s["expert"] == s.width and "deepep",
        "--ep-num-redundant-experts": -w.model.experts % s["expert"] or None,
        "--dtype": w.weights == "fp16" and "float16",
        "--kv-cache-dtype": w.kv == "fp8" and "fp8_e4m3",
        "--page-size": s.block,
        "--mem-fraction-static": round(number((replica.weights + replica.free) / replica.device.memory), 3),
        "--context-length": s.length,
        "--max-running-requests": s.seats * groups,
        "--chunked-prefill-size": s["chunk"] * groups,
        "--disaggregation-mode": s.role or None,
    }
    across = {"--nnodes": s.nodes, "--node-rank": '"$NODE_RANK"', "--dist-init-addr": '"$HEAD:5000"'}
    return _line("python -m sglang.launch_server", flags | (across if s.nodes > 1 else {}))


def _trtllm(s: _Replica) -> str:
    """Write TensorRT-LLM's command. Settings without a flag go in a file, whose JSON is valid YAML."""
    w, name = s.replica.workload, f"{s.role or 'trtllm'}-options.yaml"
    options: dict[str, object] = {"enable_chunked_prefill": True, "enable_attention_dp": s["attention_data"] > 1}
    cache = {"dtype": "fp8" if w.kv == "fp8" else "auto", "free_gpu_memory_fraction": w.memory_share}
    options["kv_cache_config"] = cache | ({"tokens_per_block": s.block} if s.block else {})
    options |= {"cache_transceiver_config": {"backend": "DEFAULT"}} if s.role else {}
    options |= {"disable_overlap_scheduler": True} if s.role == "prefill" else {}
    flags = {
        "--tp_size": s.width,
        "--pp_size": s["pipeline"] > 1 and s["pipeline"],
        "--ep_size": bool(w.model.experts) and s["expert"],
        "--max_seq_len": s.length,
        "--max_batch_size": s.seats,
        "--max_num_tokens": s.step_tokens,
        "--extra_llm_api_options": name,
    }
    program = (
        f"mpirun -n {s.width * s['pipeline']} trtllm-llmapi-launch " if s.nodes > 1 else ""
    ) + f"trtllm-serve {s.model}"
    return f"echo {shlex.quote(json.dumps(options))} > {name} && {_line(program, flags)}"


_SERVERS = {"vllm": _vllm, "sglang": _sglang, "trtllm": _trtllm}
_ACROSS_NODES = {
    "vllm": "Start a Ray cluster on a replica's nodes first, and run the command on its head.",
    "sglang": "Run the command on each of a replica's nodes, with NODE_RANK from 0 and HEAD the first one's address.",
    "trtllm": "Give mpirun a replica's nodes, and put the options file on each.",
}


def _model(fleet: ServingFleet) -> str:
    """Return a hub id, or else a variable, since a shipped name or a config.json is not a checkpoint."""
    stated = layers.get(fleet.scenario.stated, "workload.model")
    is_id = isinstance(stated, str) and _HUB_ID.fullmatch(stated) and not stated.endswith((".json", ".toml"))
    return shlex.quote(stated) if is_id else '"$MODEL"'


def _length(fleet: ServingFleet) -> int:
    """Return a log's longest request, or else twice the mean as far as the model and the memory allow."""
    w, replica = fleet.scenario.workload, fleet.fast.replica
    if isinstance(fleet, BoundedFleet):
        return math.ceil(fleet.replayer.longest)
    mean = math.ceil(w.prompt + w.reply)
    twice = min(2 * mean, w.model.context or 2 * mean)
    return max(mean, twice) if number(replica.cache(twice)) <= number(replica.free) else mean


def _serving(fleet: ServingFleet, design: Design, engine: str) -> Iterator[Command]:
    fast, pool = fleet.fast, fleet.prefill
    batch = math.ceil(min(number(fast.needed), number(fast.room)) / design["parallel"]["attention_data"])
    pools = [("accelerator", "parallel", fast.replica, fleet.chip, "decode" if pool else "", batch)]
    pools += [("prefill", "prefill", pool.replica, pool.chip, "prefill", 1)] if pool else []
    for name, slot, replica, chip, role, each in pools:
        nodes = math.ceil(number(replica.tensor * replica.pipeline * replica.attention_data / chip.per_node))
        server = _Replica(replica, _model(fleet), role, nodes, _length(fleet), each)
        yield Command(name, design[slot]["replicas"], nodes, _SERVERS[engine](server))


def _remarks(fleet: ServingFleet, engine: str, commands: list[Command]) -> Iterator[str]:
    w = fleet.scenario.workload
    if "$" in _model(fleet):
        yield f"Set MODEL to a checkpoint of {w.model.name} with {w.weights} weights."
    elif BYTES[w.weights] < 2:
        yield f"The checkpoint must have {w.weights} weights."
    yield f"Requests of more than {_length(fleet):,} tokens are refused; raise that if yours are longer."
    if any(command.nodes > 1 for command in commands):
        yield _ACROSS_NODES[engine]
    if len(commands) > 1 or commands[0].replicas > 1:
        yield "Give each replica its own accelerators and port, and put a router in front."
    for what, is_missing in {
        f"a cache in {w.kv}": BYTES[w.kv] < 2 and w.kv != "fp8",
        "speculative decoding": w.acceptance,
        "the host and SSD tiers of the cache": w.prefix and (w.host_cache or w.ssd_cache),
    }.items():
        if is_missing:
            yield f"The design counts on {what}, which the command does not set up."


def _engine(a: FleetAssessment) -> str:
    """Return the first allowed engine that starts the plan."""
    found = engine_rules.objections(a.scenario.workload, notes.pools_of(a.scenario, a.design))
    for name, reasons in found.items():
        if not reasons:
            return name
    why = ". ".join(f"{engine_rules.ENGINES[name].title}: {'; '.join(reasons)}" for name, reasons in found.items())
    raise InputError(
        a.scenario.problem("design.parallel", f"does not start; `hwfront optimise` finds a plan that does. {why}")
    )


def _start(a: FleetAssessment) -> tuple[str, list[Command], list[str]]:
    """Return the engine that starts one fleet, its commands, and what those leave to the operator."""
    fleet, engine = a.fleet, _engine(a)
    if isinstance(fleet, TrainingFleet):
        each = int(min(number(fleet.width), number(fleet.chip.per_node)))
        count = int(number(fleet.width))
        each = max(n for n in range(1, each + 1) if count % n == 0)
        program = f"torchrun --nproc_per_node {each} --nnodes {count // each}"
        program += (' --node_rank "$NODE_RANK" --master_addr "$HEAD"' if count > each else "") + " pretrain_gpt.py"
        flags = megatron.flags(fleet.scenario.workload, a.design["parallel"])
        commands = [Command("accelerator", 1, count // each, _line(program, flags))]
        remarks = list(megatron.remarks(fleet.scenario.workload, a.design["parallel"], count > each))
    else:
        assert isinstance(fleet, ServingFleet)
        commands = list(_serving(fleet, a.design, engine))
        remarks = list(_remarks(fleet, engine, commands))
    return engine, commands, remarks


def launch(evaluation: Evaluation, pools: Mapping[str, FleetAssessment], more_remarks: Iterable[str] = ()) -> Launch:
    """Return the commands for each pool of a mix by name, or for a single fleet, whose name is empty."""
    names, commands, remarks = [], list[Command](), list[str]()
    for name, a in pools.items():
        engine, own, said = _start(a)
        names.append(engine)
        own = [replace(each, _engine=engine) for each in own]
        commands += (
            [replace(each, pool=f"{name} prefill" if each.pool == "prefill" else name) for each in own] if name else own
        )
        remarks += [f"For {name}: {each}" for each in said] if name else said
    failures = [f"This design fails: {violation.message}." for violation in evaluation.violations]
    return Launch(
        scenario=evaluation.scenario,
        engine=", ".join(dict.fromkeys(names)),
        command=commands[0].line,
        commands=commands,
        feasible=evaluation.feasible,
        design=evaluation.design,
        remarks=[printable(" ".join(text.split())) for text in (*failures, *remarks, *more_remarks)],
    )
