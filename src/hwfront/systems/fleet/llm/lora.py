"""This module counts low-rank adapters (Hu et al., "LoRA", 2021; Dettmers et al., "QLoRA", 2023)."""

from hwfront.inputs.models.shape import Shape
from hwfront.systems.fleet.llm import transformer

_FOUR_BITS = (4 + 0.127) / 8
"""These bytes include the scales of the blocks, which are themselves quantised, as in QLoRA."""
FROZEN_BYTES = {"bf16": 2, "fp16": 2, "fp8": 1, "int8": 1, "nf4": _FOUR_BITS, "fp4": _FOUR_BITS, "int4": _FOUR_BITS}


def adapter_parameters(s: Shape, rank: int) -> float:
    """Adapters have rank × (rows + columns) parameters for each matrix of attention and of the MLPs and experts."""
    attention = 4 * s.hidden + (s.heads + s.kv_heads) * (s.head_dim + s.value_dim)
    mlps = s.dense_layers * (s.hidden + s.ffn) + s.expert_layers * (
        s.experts * (s.hidden + s.expert_ffn) + bool(s.shared_ffn) * (s.hidden + s.shared_ffn)
    )
    return rank * ((s.attention_layers + s.recurrent_layers) * attention + (2 + s.gated) * mlps)


def _layers_and_ends(s: Shape) -> tuple[float, float]:
    counts = transformer.parameters(s)
    return counts.every_token + counts.small + counts.experts, counts.embedding + counts.output


def trained_share(s: Shape, rank: int) -> float:
    """Return the trained parameters for each of the model's own, which is 1 without adapters."""
    return adapter_parameters(s, rank) / sum(_layers_and_ends(s)) if rank else 1.0


def frozen_bytes(s: Shape, rank: int, precision: str) -> float:
    """Return the mean parameter's frozen bytes, or 0 without adapters. The embedding and output stay at 16 bits."""
    layers, ends = _layers_and_ends(s)
    return bool(rank) * (layers * FROZEN_BYTES[precision] + ends * 2) / (layers + ends)


def unpacking_bytes(rank: int, precision: str) -> float:
    """Return a parameter's bytes in one pass: a narrow weight is read, and written at 16 bits, before it is used."""
    return FROZEN_BYTES[precision] + 2 if rank and FROZEN_BYTES[precision] < 2 else 0.0
