"""This module tabulates step times for a replay to look up. Every figure is read off `Replica`."""

import math
from bisect import bisect_right
from dataclasses import replace
from functools import lru_cache

import numpy as np

from hwfront.core.arrays import Array, Column
from hwfront.systems.fleet.llm import transformer
from hwfront.systems.fleet.llm.replica import Replica

EXACT_TOKENS = 256
KNOT_RATIO = 1.02
"""Times are exact up to EXACT_TOKENS prompt tokens a step, and linear between knots this far apart beyond."""
ROWS_AT_ONCE = 16


class Steps:
    """A step's seconds = base(sequences, prompt tokens) + each sequence's cache_s + per_pair × prompt pairs.

    A pass's attention is linear in the cached tokens that its sequences read and in the (query, key) pairs of its
    prompts, so those two terms follow each request's own length. The rest is tabulated.
    """

    def __init__(self, replica: Replica) -> None:
        self.replica, self.chunk = replica, int(replica.chunk)
        self.groups, self.lanes = int(replica.attention_data), int(replica.lanes)
        count = math.ceil(math.log(max(self.chunk / EXACT_TOKENS, 1)) / math.log(KNOT_RATIO))
        knots = np.concatenate(
            [np.arange(EXACT_TOKENS), EXACT_TOKENS * KNOT_RATIO ** np.arange(count + 1), [self.chunk]]
        )
        self._knots = np.unique(np.minimum(knots.round(), self.chunk))
        self._knot_list: list[float] = self._knots.tolist()
        self._rows: dict[int, Array] = {}
        self.pairs_up_to = lru_cache(maxsize=2**14)(lambda length: float(self.pairs(length)))

        long = 4096.0
        self._per_sequence = float(2 * self._attention(1.0, 1.0, 0.0) - self._attention(2.0, 1.0, 0.0))
        """This is what a sequence takes with no context, which is its recurrent state."""
        self.per_pair = float(self._attention(long, 0.0, long) / (self.pairs(long) or 1))

        w = replica.workload
        self.gained, self.drafting = replica.gained, w.draft_tokens * w.draft_share * bool(w.acceptance)
        """A sequence gains so many tokens in a step, and speculation adds this share of a step without prefill."""

    def _attention(self, context: Column, sequences: float, prefill: float) -> Column:
        workload = self.replica.workload.model_copy(update={"prompt": context, "reply": 0.0})
        return replace(self.replica, workload=workload).one_pass(sequences, prefill).parts["attention"]

    def cache_s(self, context: Column) -> Column:
        """Return what a decoding sequence adds to a step by attending to its context."""
        return self._attention(context, 1.0, 0.0) - self._per_sequence

    def pairs(self, length: transformer.Length) -> transformer.Length:
        """Return the (query, key) pairs in a prompt, over all layers."""
        return transformer.causal_pairs(self.replica.workload.model, length, self.replica.tensor)

    def _row(self, sequences: int) -> Array:
        if sequences not in self._rows:
            first = sequences - sequences % ROWS_AT_ONCE
            counts = np.arange(first, first + ROWS_AT_ONCE, dtype=float)[:, None]
            groups = np.array([1, self.replica.attention_data])[:, None]
            whole = self.replica.one_pass(counts := counts[..., None], self._knots, self._knots * groups)
            base = whole.seconds - whole.parts["attention"] + counts * self._per_sequence
            self._rows.update(enumerate(base, first))
        return self._rows[sequences]

    def base(self, sequences: int, tokens: int = 0, all_tokens: int = 0) -> float:
        """Return a step's base seconds, with so many sequences decoding and tokens prefilled in the fullest lane.

        The experts take `all_tokens`, which are those of every attention group of that micro-batch.
        """
        row, knots = self._row(sequences), self._knot_list
        at = bisect_right(knots, tokens) - 1
        along = tokens > knots[at] and (tokens - knots[at]) / (knots[at + 1] - knots[at])
        alone: float = row.item(0, at) + (along and along * (row.item(0, at + 1) - row.item(0, at)))
        if all_tokens <= tokens:
            return alone
        together: float = row.item(1, at) + (along and along * (row.item(1, at + 1) - row.item(1, at)))
        return alone + (together - alone) * (all_tokens / tokens - 1) / (self.groups - 1)

    @property
    def least_per_token(self) -> Array:
        """This is the least of base / prompt tokens, in one attention group alone and then in all at once.

        Decoding only adds, and between knots the ratio is monotone.
        """
        return np.asarray((self._row(0)[:, 1:] / self._knots[1:]).min(axis=1))
