"""This module counts a network that is not a decoder: parameters, FLOPs, memory, and its place under a roofline."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from hwfront.core.documents.blocks import BOLD, CAUTION, QUIET, Document
from hwfront.core.economics import HOURS_A_YEAR
from hwfront.core.results import ModelListing
from hwfront.inputs import fields, names
from hwfront.inputs.catalog import Catalog
from hwfront.inputs.errors import InputError, Mistake, listing, refusing
from hwfront.inputs.fields import Data, Number, Word
from hwfront.inputs.networks import network_lookup
from hwfront.inputs.networks.network import Network
from hwfront.inputs.parts import Accelerator
from hwfront.inputs.units import BYTES, figure, in_digits, scaled, show
from hwfront.systems.graph.tables.network_keys import NetworkKeys, run_of
from hwfront.systems.precision import OPTIMIZERS
from hwfront.systems.work import device_speed, inference
from hwfront.systems.work.inference import Run

KEPT_COPIES = 2
"""Training keeps this many copies of each multiply's output: before and after its norm or activation."""


class _NetworkSettings(NetworkKeys):
    optimizer: Annotated[str, Word(tuple(OPTIMIZERS))] = "mixed"
    examples: Annotated[float | None, Number(low=1, high=1e18)] = None
    tokens: Annotated[float | None, Number(low=1, high=1e18)] = None
    part: fields.Text = ""


@dataclass(frozen=True)
class OnPart:
    part: str
    ridge: float
    """Above this many FLOPs for each byte, the peak binds."""
    intensity: float
    """These are FLOPs for each byte that passes its memory, given its SRAM. It is infinite if all stays on the chip."""
    binds: str
    roof_items_per_s: float
    items_per_s: float
    """This is the expected speed, with tuned software."""
    expected_error: float | None
    """This is the median error on like parts that the fit did not see, or None if nothing like it was measured."""


@dataclass(frozen=True)
class ExampleBudget:
    examples: float
    flops: float
    """This is 3 × the forward pass."""
    accelerator_hours: float | None
    """This is on `part` at 16 bits, at three times its forward time."""
    usd: float | None
    """This is at the part's hourly cost of owning, or else its price over four years."""


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkCounts(ModelListing):
    family: str
    settings: Data
    parameters: int
    categories: dict[str, int]
    macs_per_item: int
    macs_by_category: dict[str, int]
    flops_per_example: float
    """This is the forward pass, which is 2 × MACs."""
    flops_per_stream: dict[str, float] | None
    """With two sequences, these are the forward FLOPs of the `source` and the `target`, each for a token of its own."""
    flops_per_target_token: float | None
    """This is one example's FLOPs over its target tokens."""
    activations: int
    """These are the outputs of one item's multiplies, in values."""
    array_fill: float
    intensity: float
    """These are the FLOPs for each byte, if every layer's operands pass through DRAM once."""
    inference_bytes: dict[str, float]
    """This and `training_bytes` are for the whole batch."""
    training_bytes: dict[str, float]
    budget: ExampleBudget | None
    roofline: OnPart | None
    uncounted: dict[str, int]
    notes: list[str]

    def compose(self, page: Document) -> None:
        at, macs = self.settings, scaled(self.macs_per_item, "MAC")
        page.say((self.name, BOLD), f": {self.parameters:,} parameters, {macs} an item")
        for note in self.notes:
            page.say((note, CAUTION))
        sizes = [words.format(at[key]) for key, words in _SIZES.items() if key in at]
        page.say(("; ".join([*sizes, f"batch {at['batch']:,}", at["precision"]]), QUIET))
        _by_category(page, self)
        _arithmetic(page, self)
        for title, held in (("inference", self.inference_bytes), ("training, at 16 bits", self.training_bytes)):
            page.heading(f"Memory for {title}")
            page.table("lr", [[_label(kind), show(size, "bytes")] for kind, size in held.items()])
        _compose_on_part(page, self)


def _on_part(run: Run, name: str, part: Accelerator, catalog: Catalog) -> OnPart:
    peak, bandwidth = device_speed.peak(part, run.precision), device_speed.bandwidth(part)
    if not (peak and bandwidth):
        raise InputError(Mistake("part", f"has no known {'memory rate' if peak else run.precision + ' peak'}", name))
    moved, group = sum(device_speed.traffic(run, part, catalog.constants)), device_speed.checked_as(run, part)
    times = {"compute": run.flops / peak, "memory": moved / bandwidth}
    return OnPart(
        name,
        peak / bandwidth,
        run.flops / moved if moved else float("inf"),
        max(times, key=times.__getitem__),
        1 / max(times.values()),
        1 / device_speed.seconds(run, part, catalog.constants),
        catalog.constants[f"network_error.{group}_median"] if group else None,
    )


def _budget(run: Run, at: _NetworkSettings, part: Accelerator | None, catalog: Catalog) -> ExampleBudget | None:
    tokens = run.network.sizes.get("sequence")
    if at.tokens and (at.examples or not tokens):
        raise InputError(Mistake("tokens", "give the budget of this network as `examples` alone", at.tokens))
    if not (examples := at.examples or (at.tokens or 0) / (tokens or 1)):
        return None
    hours = usd = None
    if part and part.bf16_tflops:
        taught = Run(run.network.in_one_pass(), "bf16", run.batch, "framework")
        hours = 3 * examples * sum(device_speed.modelled(taught, part, catalog.constants)) / 3600
        hourly = part.owning_usd_per_hour or (part.purchase_usd or 0) / (4 * HOURS_A_YEAR)
        usd = hours * hourly or None
    return ExampleBudget(examples, 3 * run.flops * examples, hours, usd)


def _per_stream(network: Network) -> dict[str, float] | None:
    """The projection of the source's keys and values for cross-attention is work on source tokens."""
    if network.family != "encoder-decoder":
        return None
    lengths = {"source": network.sizes["source_sequence"], "target": network.sizes["sequence"]}
    return {s: 2 * sum(each.macs for each in network.layers if each.stream == s) / n for s, n in lengths.items()}


def _with_total(sizes: dict[str, float]) -> dict[str, float]:
    return {name: size for name, size in sizes.items() if size} | {"total": sum(sizes.values())}


def is_network(source: object) -> bool:
    return network_lookup.is_network(source, Path())


def describe(source: object, given: Data, catalog: Catalog) -> NetworkCounts:
    """`given` has the arguments of `hwfront.describe_model` that the user stated. Raises InputError."""
    problems = [
        Mistake(k, "applies to decoders; leave it out", v)
        for k, v in given.items()
        if k not in _NetworkSettings.model_fields
    ]
    known = {key: value for key, value in given.items() if key in _NetworkSettings.model_fields}
    for name in known.keys() & {"examples", "tokens"}:
        known[name] = in_digits(known[name])
    at = fields.read_table(_NetworkSettings, {"model": source, "precision": "bf16"} | known, "", problems)
    run = None if problems else run_of(at, Path(), "", problems)
    if not run:
        raise InputError(*(Mistake(p.key.lstrip("."), p.message, p.value, p.file) for p in problems))
    with refusing("part", at.part):
        name = at.part and names.find_part(at.part, catalog.parts["accelerator"])
    part = found if isinstance(found := catalog.parts["accelerator"].get(name), Accelerator) else None
    network, each, by_category = run.network, run.batch * run.value_bytes, Counter[str]()
    for layer in network.layers:
        by_category[layer.category] += layer.macs
    held = {"self_attention_cache": network.self_cache, "cross_attention_cache": network.cross_cache}
    held = {"activations": network.working_set - sum(held.values())} | held
    state = {kind: float(size * network.parameters) for kind, size in OPTIMIZERS[at.optimizer]._asdict().items()}
    uncounted = listing(f"{kind} ({count})" for kind, count in network.uncounted.items())
    return NetworkCounts(
        catalog=catalog.digest,
        name=network.name,
        family=network.family,
        settings={"batch": run.batch, "precision": run.precision, "optimizer": at.optimizer, **network.sizes},
        parameters=network.parameters,
        categories=dict(network.categories),
        macs_per_item=network.macs,
        macs_by_category=dict(+by_category),
        flops_per_example=run.flops,
        flops_per_stream=(streams := _per_stream(network)),
        flops_per_target_token=run.flops / network.sizes["sequence"] if streams else None,
        activations=network.activations,
        array_fill=inference.fill(network, int(catalog.constants["network_tile_side"])),
        intensity=run.flops / sum(inference.traffic(run, 0.0)),
        inference_bytes=_with_total({"weights": run.weight_bytes} | {kind: n * each for kind, n in held.items()}),
        training_bytes=_with_total(
            state | {"activations": KEPT_COPIES * network.activations * run.batch * BYTES["bf16"]}
        ),
        budget=_budget(run, at, part, catalog),
        roofline=_on_part(run, name, part, catalog) if part else None,
        uncounted=dict(network.uncounted),
        notes=[f"The arithmetic of these operators is in none of the counts: {uncounted}."] * bool(uncounted)
        + [f"Note that {network.doubt}."] * bool(network.doubt),
    )


_SIZES = {"resolution": "{0} × {0} pixels", "source_sequence": "{:,} source tokens", "sequence": "{:,} tokens"}


def _label(key: str) -> str:
    return "MLP" if key == "mlp" else key.replace("_", " ")


def _by_category(page: Document, result: NetworkCounts) -> None:
    page.heading("By category")
    counts = [
        (_label(key), result.categories.get(key, 0), result.macs_by_category.get(key, 0))
        for key in result.categories | result.macs_by_category
    ]
    counts.append(("total", result.parameters, result.macs_per_item))
    page.table("lrr", [[name, f"{n:,}", f"{macs:,}"] for name, n, macs in counts], ["", "parameters", "MACs an item"])


def _arithmetic(page: Document, result: NetworkCounts) -> None:
    page.heading("Forward pass")
    rows = [["one example", scaled(result.flops_per_example, "FLOP")]]
    rows += [
        [f"the {s}, for a token of its own", scaled(n, "FLOP")] for s, n in (result.flops_per_stream or {}).items()
    ]
    if result.flops_per_target_token:
        rows.append(["the example, for each target token", scaled(result.flops_per_target_token, "FLOP")])
    rows.append(["share of a matrix unit that it fills", show(result.array_fill, "share")])
    rows.append(["FLOPs a byte, with nothing kept on the chip", figure(result.intensity)])
    page.table("lr", rows)


def _compose_on_part(page: Document, result: NetworkCounts) -> None:
    if on := result.roofline:
        page.heading(f"On {on.part}")
        where = f"{figure(on.intensity)} FLOPs a byte" if math.isfinite(on.intensity) else "All stays on the chip"
        roof = f"the {on.binds} roof binds, at {figure(on.roof_items_per_s)} items a second"
        page.say(f"{where}, against a ridge of {figure(on.ridge)}: {roof}.", indent=2)
        error = f"typically {show(on.expected_error, 'share', 2)} off" if on.expected_error else "with an unknown error"
        page.say(f"Expect {figure(on.items_per_s)} a second with tuned software, {error}.", indent=2)
    if budget := result.budget:
        page.heading("Training budget")
        words = f"{figure(budget.examples)} examples take {budget.flops:.3g} FLOPs"
        words += f", {figure(budget.accelerator_hours)} accelerator-hours" if budget.accelerator_hours else ""
        words += f" and about {show(budget.usd, 'usd')}" if budget.usd else ""
        page.say(words + ("." if on else "; --part gives the hours and the cost."), indent=2)
