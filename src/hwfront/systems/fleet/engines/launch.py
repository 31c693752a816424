"""This module turns a design into the command lines that start it."""

from __future__ import annotations

import math
import re
import shlex
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from hwfront.core.arrays import number
from hwfront.core.design import ACCELERATOR, Design
from hwfront.core.documents.blocks import Code, Document, Gap
from hwfront.core.evaluation import Evaluation
from hwfront.core.results import Displayed, Judgement, Row, as_json
from hwfront.inputs import layers
from hwfront.inputs.errors import InputError, listing, printable
from hwfront.inputs.fields import Data
from hwfront.inputs.units import BYTES, counted, show
from hwfront.systems.fleet import engine_rules, notes
from hwfront.systems.fleet.engine_rules import ENGINES
from hwfront.systems.fleet.engines import megatron, sglang, trtllm, vllm
from hwfront.systems.fleet.engines.server_settings import Server
from hwfront.systems.fleet.model.bursts import BoundedFleet
from hwfront.systems.fleet.model.serving import ServingFleet
from hwfront.systems.fleet.model.training import TrainingFleet

if TYPE_CHECKING:
    from hwfront.systems.fleet.assessment import FleetAssessment

UNSTATED_CONTEXT = 8
"""A model that states no context is given so many times the mean request."""
MOST_OF_CACHE = 0.8
"""The longest request takes at most this share of the cache, since an engine that finds less room does not start."""
_WRITERS = {"vllm": vllm.WRITER, "sglang": sglang.WRITER, "trtllm": trtllm.WRITER}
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
    checked_against: str
    """This is the version of the engine whose flags these are."""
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
            page += Gap(), Code(f"{ENGINES[command._engine].release}: {replicas}{nodes}", "comment"), Code(command.line)

    def document(self) -> Document:
        return Displayed.document(self)

    def to_rows(self) -> list[Row]:
        return [{"scenario": self.scenario.name, "engine": each._engine, **as_json(each)} for each in self.commands]


def _model(fleet: ServingFleet, variable: str) -> str:
    """Return a hub id, or else a variable, since a shipped name or a config.json is not a checkpoint."""
    stated = layers.get(fleet.scenario.stated, "workload.model")
    is_id = isinstance(stated, str) and _HUB_ID.fullmatch(stated) and not stated.endswith((".json", ".toml"))
    return shlex.quote(stated) if is_id else f'"${variable}"'


def _length(fleet: ServingFleet) -> int:
    """Return the model's context, or as much of it as one request has memory for in every pool."""
    w, replicas = fleet.scenario.workload, [pool.replica for pool in (fleet.fast, fleet.prefill) if pool]
    needed = math.ceil(fleet.replayer.longest if isinstance(fleet, BoundedFleet) else w.prompt + w.reply)
    lengths = range(needed, max(needed, w.model.context or UNSTATED_CONTEXT * needed) + 1)
    fitting = bisect_left(
        lengths, True, key=lambda n: any(number(r.cache(n) / MOST_OF_CACHE) > number(r.free) for r in replicas)
    )
    return lengths[max(fitting - 1, 0)]


def _nodes(accelerators: int, per_node: float) -> int:
    """Return the fewest nodes that hold the accelerators in equal numbers, as every engine needs."""
    return next(n for n in range(math.ceil(accelerators / per_node), accelerators + 1) if accelerators % n == 0)


def _servers(fleet: ServingFleet, design: Design, variable: str) -> Iterator[tuple[str, int, Server]]:
    """Yield each pool's name, how many replicas it has, and one of them."""
    fast, pool, model, length = fleet.fast, fleet.prefill, _model(fleet, variable), _length(fleet)
    batch = math.ceil(min(number(fast.needed), number(fast.room)) / design["parallel"]["attention_data"])
    pools = [(ACCELERATOR, fast.replica, fleet.chip, "decode" if pool else "", batch)]
    pools += [("prefill", pool.replica, pool.chip, "prefill", 1)] if pool else []
    for (name, replica, chip, role, each), (plan, vendor) in zip(
        pools, notes.pools_of(fleet.scenario, design), strict=True
    ):
        size, per_node = int(number(replica.tensor * replica.pipeline * replica.attention_data)), number(chip.per_node)
        neighbours = plan["replicas"] * size / math.ceil(plan["replicas"] * size / per_node)
        server = Server(replica, model, vendor, role, _nodes(size, per_node), neighbours, length, each)
        yield name, plan["replicas"], server


def _remarks(fleet: ServingFleet, engine: str, servers: list[Server], replicas: int, variable: str) -> Iterator[str]:
    w = fleet.scenario.workload
    if "$" in servers[0].model:
        yield f"Set {variable} to a checkpoint of {w.model.name} with {w.weights} weights."
    elif BYTES[w.weights] < 2:
        yield f"The checkpoint must have {w.weights} weights."
    if w.acceptance:
        yield f"Set DRAFT to an EAGLE-3 head. The design needs {show(w.acceptance, 'share')} of its drafts kept."
    if (length := servers[0].length) != w.model.context:
        why = "as no more fit in memory" if w.model.context else "as the model states no context"
        yield f"Requests of more than {length:,} tokens are refused, {why}."
    if replicas > 1:
        rule = "where its prefix is kept" if notes.routes_by_prefix(fleet) else "the replicas in turn"
        rule = "the replica with the fewest unfinished ones" if w.routing == "least-loaded" else rule
        yield "Give each replica its own accelerators and port, and put a router in front."
        yield f"The design counts on one that sends requests to {rule}."
    for server in servers:
        yield from _WRITERS[engine].remarks(server)
        if lacking := list(_WRITERS[engine].lacks(server)):
            yield f"The design counts on {listing(lacking)}, which {ENGINES[engine].title} does not have."
        elif server.tier("ssd_cache"):
            yield "Run it in a folder on the node's SSDs, where it keeps the folder kv-cache."


def _engines(a: FleetAssessment) -> list[str]:
    """Return the allowed engines that start the plan, of which there is at least one."""
    found = engine_rules.objections(a.scenario.workload, notes.pools_of(a.scenario, a.design))
    if starting := [name for name, reasons in found.items() if not reasons]:
        return starting
    why = ". ".join(f"{ENGINES[name].title}: {'; '.join(reasons)}" for name, reasons in found.items())
    raise InputError(
        a.scenario.problem("design.parallel", f"does not start; `hwfront optimise` finds a plan that does. {why}")
    )


def _start(a: FleetAssessment, variable: str) -> tuple[str, list[Command], list[str]]:
    """Return the engine that starts one fleet, its commands, and what those leave to the operator.

    `variable` is the shell's name for a checkpoint that has no hub id.
    """
    fleet = a.fleet
    if isinstance(fleet, TrainingFleet):
        w, plan, count = fleet.scenario.workload, a.design["parallel"], int(number(fleet.width))
        if w.lora_rank:
            fix = (
                "Megatron-LM's pretrain_gpt.py would train every weight from scratch. Give the plan to a tool for LoRA"
            )
            raise InputError(a.scenario.problem("workload.lora_rank", f"has no command, as {fix}"))
        (engine,), nodes = _engines(a), _nodes(count, number(fleet.chip.per_node))
        line = megatron.line(w, plan, count // nodes, nodes, number(fleet.device.domain))
        return engine, [Command(ACCELERATOR, 1, nodes, line)], list(megatron.remarks(w, nodes))
    assert isinstance(fleet, ServingFleet)
    pools = list(_servers(fleet, a.design, variable))
    servers = [server for *_, server in pools]
    engine = min(_engines(a), key=lambda name: sum(len(list(_WRITERS[name].lacks(each))) for each in servers))
    commands = [Command(name, count, each.nodes, _WRITERS[engine].line(each)) for name, count, each in pools]
    remarks = _remarks(fleet, engine, servers, sum(c.replicas for c in commands), variable)
    return engine, commands, list(dict.fromkeys(remarks))


def launch(evaluation: Evaluation, pools: Mapping[str, FleetAssessment], more_remarks: Iterable[str] = ()) -> Launch:
    """Return the commands for each pool of a mix by name, or for a single fleet, whose name is empty."""
    names, commands, remarks = [], list[Command](), list[str]()
    for place, (name, a) in enumerate(pools.items(), 1):
        engine, own, said = _start(a, f"MODEL_{place}" if len(pools) > 1 else "MODEL")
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
        checked_against=", ".join(ENGINES[name].release for name in dict.fromkeys(names)),
        command=commands[0].line,
        commands=commands,
        feasible=evaluation.feasible,
        design=evaluation.design,
        remarks=[printable(" ".join(text.split())) for text in (*failures, *remarks, *more_remarks)],
    )
