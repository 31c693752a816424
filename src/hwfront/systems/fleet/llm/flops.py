"""This module counts the FLOPs of one token's forward pass, and the attention in a row of packed documents.

A multiply and an add are two FLOPs. Document lengths are taken to be log-normal. They are laid end to end and cut into
rows, and a token attends only within its own document and row.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

from hwfront.inputs.models.shape import Shape
from hwfront.systems.fleet.llm import transformer
from hwfront.systems.fleet.llm.attention_cost import AttentionSpan, spans

BLOCK = 128
"""One tile of a fused attention kernel has this many queries, and as many keys."""


def dense(s: Shape) -> int:
    """The FLOPs of the layers' matrices = 2 × the weights that a token passes."""
    return 2 * (transformer.parameters(s).every_token + transformer.active_expert_parameters(s))


def output(s: Shape) -> int:
    """The FLOPs of the output layer, tied or not = 2 × hidden × vocab. The input embedding is only a look-up."""
    return 2 * s.hidden * s.outputs


def mlp_width(s: Shape) -> int:
    """Return the inner values of the MLPs and experts that a token passes, summed over the layers."""
    return s.dense_width + s.expert_layers * (s.shared_ffn + s.experts_per_token * s.expert_ffn)


def blocks(s: Shape) -> int:
    """Count the residual blocks in the whole stack: attention, recurrent, and MLP or experts."""
    return s.attention_layers + s.cross_layers + s.recurrent_layers + s.dense_layers + s.expert_layers


@dataclass(frozen=True)
class Documents:
    """These are the lengths of documents, in tokens. A mean of 0 stands for one document to a row."""

    mean: float = 0
    spread: float = 0
    """This is the standard deviation."""

    def moment(self, power: int, x: float, side: int = 1) -> float:
        """Return E[lᵏ; l > x] = exp(kμ + k²σ²/2) Φ((μ + kσ² − ln x) / σ), where ln l is normal(μ, σ²).

        A `side` of −1 gives E[lᵏ; l ≤ x], which as a difference of moments would lose its digits.
        """
        variance = math.log1p((self.spread / self.mean) ** 2)
        if not variance:
            return self.mean**power * ((self.mean > x) == (side > 0))
        centre = math.log(self.mean) - variance / 2
        tail = math.erfc(side * (math.log(x) - centre - power * variance) / math.sqrt(2 * variance)) / 2
        return math.exp(power * centre + power**2 * variance / 2) * tail

    def together(self, distance: float) -> float:
        """Return the chance that two tokens x apart are of one document: P(x) = E[max(l − x, 0)] / E[l]."""
        return (self.moment(1, distance) - distance * self.moment(0, distance)) / self.mean if self.mean else 1.0

    def pairs(self, row: int, reach: int) -> float:
        """Return the causal (query, key) pairs in a row of S tokens, at most `reach` apart: ∫ (S − x) P(x) dx."""
        a = min(row, reach)
        whole = row * a - a**2 / 2
        if not self.mean or not a:
            return whole
        short = row * self.moment(2, a, side=-1) / 2 - self.moment(3, a, side=-1) / 6
        return (short + whole * self.moment(1, a) - (row * a**2 / 2 - a**3 / 3) * self.moment(0, a)) / self.mean

    def block_pairs(self, row: int, reach: int) -> float:
        """Return the pairs in the tiles with any pair in view: 128² (n + Σₖ (n − k) P(128 (k − 1) + 1)), n tiles a
        side.

        A tile k below the diagonal is needed if its first query and its last key see each other.
        """
        side = math.ceil(row / BLOCK)
        gaps = enumerate(range(1, min(row, reach), BLOCK), start=1)
        return BLOCK**2 * (side + sum((side - k) * self.together(gap) for k, gap in gaps))


UNPACKED = Documents()


@lru_cache(maxsize=256)
def _pairs(span: AttentionSpan, sequence: int, documents: Documents, in_blocks: bool) -> float:
    """Return the (query, token) pairs for the mean token of a row, summed over the span's layers."""
    count, reach = documents.block_pairs if in_blocks else documents.pairs, span.reach or sequence
    if span.chunked:
        return span.layers * (sequence // reach * count(reach, reach) + count(sequence % reach, reach)) / sequence
    return span.layers * count(sequence, reach) / sequence


def attention(s: Shape, sequence: int, documents: Documents = UNPACKED, in_blocks: bool = False) -> float:
    """Return the FLOPs of the scores and weighted sums that the mask leaves, or of the whole tiles that hold them."""
    return sum(span.prefill_flops * _pairs(span, sequence, documents, in_blocks) for span in spans(s))


def unmasked_attention(s: Shape, sequence: int) -> float:
    """Count every query against every key, as a profiler does: 4 × sequence × heads × head_dim FLOPs a layer."""
    return sum(span.prefill_flops * span.layers for span in spans(s)) * sequence


def elementwise(s: Shape, sequence: int, documents: Documents = UNPACKED) -> float:
    """Count 5 FLOPs for each value of a norm or a softmax, 8 for an activation, and 1 for a gate or a residual."""
    norms = (s.layers * s.norms + 1) * s.hidden
    scores = sum(span.heads / span.compression * _pairs(span, sequence, documents, False) for span in spans(s))
    return 5 * (norms + scores + s.outputs) + (8 + s.gated) * mlp_width(s) + blocks(s) * s.hidden


OPTIMAL_TOKENS = 20
"""The compute-optimal budget of Hoffmann et al. (2022) has this many tokens for each parameter."""
