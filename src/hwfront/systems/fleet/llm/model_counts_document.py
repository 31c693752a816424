"""This module composes the document of a language model's counts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hwfront.core.documents.blocks import BOLD, CAUTION, QUIET, Document
from hwfront.inputs.units import counted, figure, scaled, show
from hwfront.systems.fleet.llm.flops import BLOCK, OPTIMAL_TOKENS

if TYPE_CHECKING:
    from hwfront.systems.fleet.llm.model_counts import ModelCounts

_LABELS = {"mlp": "MLP", "small": "norms and biases", "output": "output layer", "weight_copy": "16-bit copy"}


def _label(key: str) -> str:
    return _LABELS.get(key, key.replace("_", " "))


def _many(count: float) -> str:
    """Show a count in millions, billions or trillions."""
    return scaled(count, "", "MGT").replace("G", "B").replace(" ", "")


def _bytes(size: float) -> str:
    return show(size, "bytes")


def _verdict(page: Document, result: ModelCounts) -> None:
    sparse = result.active_parameters < result.parameters
    active = f" ({_many(result.active_parameters)} active)" if sparse else ""
    cache = _bytes(result.kv_bytes_per_token)
    page.say((result.name, BOLD), f": {_many(result.parameters)} parameters{active}, {cache} of 16-bit cache a token")
    if result.estimate:
        page.say(("The shape is an estimate, made up to match a few unverified figures.", CAUTION))
    for note in result.notes:
        page.say((note, CAUTION))
    shape, at = result.shape, result.settings
    stack = f"{counted(shape['layers'], 'layer')} of {shape['hidden']:,}, {counted(shape['heads'], 'head')}"
    page.say((f"{stack} of {result.head_dim}; batch {at['batch']:,} × {counted(at['sequence'], 'token')}", QUIET))


def _parameters(page: Document, result: ModelCounts) -> None:
    page.heading("Parameters")
    counts = [(_label(key), n, result.active_categories[key]) for key, n in result.categories.items() if n]
    counts.append(("total", result.parameters, result.active_parameters))
    table = [[name, f"{n:,}", f"{active:,}", f"{100 * n / result.parameters:.1f} %"] for name, n, active in counts]
    page.table("lrrr", table, ["", "all", "active", "share"])
    attention, mlp = (show(result.shares[key], "share") for key in ("attention", "mlp"))
    page.say(f"Attention holds {attention} of them, and MLPs {mlp}.", indent=2)


def _flops(page: Document, result: ModelCounts) -> None:
    work = result.flops_per_token
    page.heading("FLOPs a token")
    lines = [
        ("dense", work.dense, ""),
        ("attention, causal", work.attention, ""),
        ("output layer", work.output, ""),
        ("forward pass", work.forward, f"the 2N rule gives {scaled(work.rule_2n, 'FLOP')}"),
        ("training", work.training, f"the 6N rule gives {scaled(work.rule_6n, 'FLOP')}"),
        *((f"executed, recompute {name}", count, "") for name, count in work.training_executed.items()),
        ("attention, in blocks", work.attention_in_blocks, f"whole tiles of {BLOCK} × {BLOCK}"),
        ("attention, unmasked", work.attention_unmasked, "as a profiler counts it"),
        ("elementwise", work.elementwise, "in none of the totals"),
    ]
    page.table("lrw", [[name, scaled(count, "FLOP"), (note, QUIET)] for name, count, note in lines])
    unmasked, causal = result.crossover_tokens["unmasked"], result.crossover_tokens["causal"]
    if unmasked and causal:
        page.say(f"Attention equals the dense work at {causal:,.0f} tokens, or {unmasked:,.0f} unmasked.", indent=2)
    if packing := result.packing:
        seen = f"{figure(packing.in_view)} others, or {figure(packing.in_view_in_blocks)} in whole blocks"
        page.say(f"Packed, a token sees {seen}; unpacked, {figure(packing.in_view_unpacked)}.", indent=2)


def _serving(page: Document, result: ModelCounts) -> None:
    memory, precision, tensor = result.serving, result.settings["precision"], result.settings["tensor"]
    page.heading("Memory for serving")
    lines = [
        (f"weights in {precision}", memory.weight_bytes[precision]),
        (f"cache in {memory.cache_precision}", memory.cache_bytes),
        (f"cache on each of {tensor} accelerators", memory.cache_bytes_per_accelerator * (tensor > 1)),
        ("cache, if the engine keeps only the window", memory.cache_bytes_windowed * ("window" in result.shape)),
        ("recurrent state", memory.recurrent_state_bytes),
    ]
    page.table("lrr", [[name, _bytes(size), (f"{figure(size / 2**30)} GiB", QUIET)] for name, size in lines if size])
    if memory.experts_read:
        read = f"{figure(memory.experts_read)} of a layer's {result.shape['experts']} experts"
        page.say(f"A decoding step reads {read}. All stay resident.", indent=2)
    page.gap()
    page.table(
        "l" + "r" * len(memory.weight_bytes),
        [["weights", *map(_bytes, memory.weight_bytes.values())]],
        ["", *memory.weight_bytes],
    )


def _training(page: Document, result: ModelCounts) -> None:
    memory, at = result.training, result.settings
    page.heading(f"Memory for training in {memory.precision}: {_bytes(memory.sharded['total'])} an accelerator")
    named = ("optimizer", "tensor", "pipeline", "data", "zero", "recompute")
    page.say((", ".join(f"{name} {at[name]}" for name in named), QUIET), indent=2)
    columns = {"unsharded": memory.unsharded}
    if at["data"] > 1:
        columns |= {f"ZeRO {stage}": kinds for stage, kinds in enumerate(memory.by_zero)}
    elif at["tensor"] * at["pipeline"] > 1:
        columns["sharded"] = memory.sharded
    table = [[_label(kind), *(_bytes(column[kind]) for column in columns.values())] for kind in memory.sharded]
    page.gap()
    page.table("l" + "r" * len(columns), table, ["", *columns])
    sizes: dict[str, dict[str, str]] = {}
    for case in memory.activations:
        if at["tensor"] > 1 or not case.sequence_parallel:
            name = f"{'fused' if case.fused_attention else 'unfused'} attention"
            name += ", sequence parallel" if case.sequence_parallel else ""
            sizes.setdefault(name, {})[case.recompute] = _bytes(case.bytes)
    header = ["activations, by recomputation", *sizes["fused attention"]]
    page.gap()
    page.table("lrrr", [[name, *row.values()] for name, row in sizes.items()], header)


def _budget(page: Document, result: ModelCounts) -> None:
    budget = result.budget
    page.heading("Token budget")
    optimal = f"{_many(budget.optimal_tokens)} tokens, {OPTIMAL_TOKENS} for each active parameter"
    page.say(f"The compute-optimal budget is {optimal}.", indent=2)
    if result.settings["tokens"]:
        each = f"{figure(budget.tokens_per_parameter)} a parameter, {figure(budget.times_optimal)} times that"
        page.say(f"{_many(budget.tokens)} tokens are {each}.", indent=2)
    page.say(f"Training on them takes {budget.flops:.3g} FLOPs.", indent=2)


def compose_counts(page: Document, result: ModelCounts) -> None:
    for section in (_verdict, _parameters, _flops, _serving, _training, _budget):
        section(page, result)
