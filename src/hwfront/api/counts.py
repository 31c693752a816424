"""These functions need no search. They give a model's counts, rooflines and a chip's inside."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence
from typing import Any, cast

from hwfront.api.designs import Catalogs, File, Quantity, Source, catalog_of, with_design
from hwfront.core.evaluation import Evaluation, evaluate_given
from hwfront.inputs import files
from hwfront.inputs.errors import InputError, Mistake, listing
from hwfront.inputs.models.model_lookup import load_model
from hwfront.inputs.networks import network_lookup as networks
from hwfront.systems.fleet.llm import model_counts, transformer
from hwfront.systems.fleet.llm.model_counts import ModelCounts
from hwfront.systems.graph.explain import network_counts
from hwfront.systems.graph.explain import roofline as rooflines
from hwfront.systems.graph.explain.chip import Chip
from hwfront.systems.graph.explain.network_counts import NetworkCounts
from hwfront.systems.graph.explain.roofline import DesignRoofline, KernelFloor

Counts = ModelCounts | NetworkCounts

Sizes = Sequence[int] | str | None
"""Sizes are written as (8, 4096, 4096) or as "8x4096x4096"."""


def describe_model(
    model: File,
    *,
    batch: int = 1,
    sequence: int | None = None,
    source_sequence: int | None = None,
    resolution: int | None = None,
    precision: str = "bf16",
    examples: Quantity | None = None,
    part: str | None = None,
    catalog: Catalogs = None,
    tokens: Quantity | None = None,
    document_mean: float | None = None,
    document_spread: float | None = None,
    optimizer: str = "mixed",
    tensor: int = 1,
    pipeline: int = 1,
    data: int = 1,
    zero: int = 0,
    recompute: str = "none",
    sequence_parallel: bool = False,
    fused_attention: bool = True,
) -> Counts:
    """Count a model: a shipped name, the path of a config.json or an ONNX file, or a dict of a config or of a shape.

    `batch` is the sequences being served, and the micro-batch in training. `sequence` is 2,048 tokens by default, or
    the model's learned positions if those are fewer.

    A network that is not a decoder takes `resolution`, or `sequence` and `source_sequence`. It also takes a training
    budget in `examples`, and a `part` of the `catalog` whose roofline to stand under.
    """
    given = {"batch": batch, "sequence": sequence, "precision": precision, "tokens": tokens, "optimizer": optimizer}
    given |= {"document_mean": document_mean, "document_spread": document_spread, "recompute": recompute}
    given |= {"tensor": tensor, "pipeline": pipeline, "data": data, "zero": zero}
    given |= {"sequence_parallel": sequence_parallel, "fused_attention": fused_attention}
    own = {"source_sequence": source_sequence, "resolution": resolution, "examples": examples, "part": part}
    source = files.plain_copy(model, "model")
    if network_counts.is_network(source):
        defaults = describe_model.__kwdefaults__ or {}
        stated = {name: value for name, value in (given | own).items() if value != defaults[name]}
        return network_counts.describe(source, stated, catalog_of(catalog))
    try:
        shape = load_model(model)
    except InputError as error:
        if isinstance(source, str) and (near := difflib.get_close_matches(source.lower(), networks.shipped(), 3, 0.75)):
            raise InputError(Mistake("model", f"is unknown; did you mean {listing(near, 'or')}?", source)) from error
        raise
    if stray := [name for name, value in (own | {"catalog": catalog}).items() if value is not None]:
        raise InputError(f"{shape.name} is a decoder, which takes no {listing(stray, 'or')}; leave it out")
    return model_counts.describe(shape, given)


def roofline(
    scenario: Source | None = None,
    *,
    part: str | None = None,
    matmul: Sizes = None,
    elementwise: Sizes = None,
    softmax: Sizes = None,
    attention: Sizes = None,
    precision: str | None = None,
    measured: Quantity | None = None,
    catalog: Catalogs = None,
) -> KernelFloor | DesignRoofline:
    """Return the floor time of one kernel on a bought accelerator, or a scenario's design as a point under its roofs.

    `precision` is bf16 by default. `measured` is a time to set beside the floor.
    """
    shapes = {"matmul": matmul, "elementwise": elementwise, "softmax": softmax, "attention": attention}
    kernels = {name: shape for name, shape in shapes.items() if shape is not None}
    if scenario is not None:
        others = {"part": part, "precision": precision, "measured": measured} | kernels
        if stray := [name for name, value in others.items() if value is not None]:
            raise InputError(
                f"a scenario has its own parts and work: leave out {listing(stray)}, or give a part instead"
            )
        loaded = with_design(scenario, None, catalog, "roofline")
        return cast(DesignRoofline, loaded.system.roofline(evaluate_given(loaded)))
    if part is None or len(kernels) != 1:
        example = "--part h100-sxm --matmul 4096x4096x4096"
        raise InputError(f"give a scenario, or a part and one of {listing(shapes, 'or')}, such as {example}")
    ((operation, shape),) = kernels.items()
    precision = "bf16" if precision is None else precision
    return rooflines.kernel(catalog_of(catalog), part, operation, shape, precision, measured)


def chip(scenario: Source | Evaluation, design: Mapping[str, Any] | None = None, *, catalog: Catalogs = None) -> Chip:
    """Describe the inside of the design's accelerator: its array, a multiply, heat, chiplets and memory controller."""
    loaded = with_design(scenario, design, catalog, "chip")
    return cast(Chip, loaded.system.chip(evaluate_given(loaded)))


def parameters_of(name: str) -> int:
    """Return the number of parameters of a shipped language model."""
    return transformer.parameters(load_model(name)).total
