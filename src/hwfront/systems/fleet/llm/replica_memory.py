"""This module gives the memory of one replica of a served model, in bytes on its fullest accelerator."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from hwfront.core.arrays import Column, once
from hwfront.inputs.llm_keys import Serving
from hwfront.systems.fleet.llm import transformer
from hwfront.systems.fleet.llm.hardware import Device

ACTIVATION_BYTES = 2
MXFP4_TILE = (256, 128)
"""Kernels pad an MXFP4 expert's hidden and inner sizes to multiples of these."""


@dataclass(frozen=True, eq=False)
class ReplicaMemory:
    """A replica is tensor × pipeline × attention_data accelerators. Its experts lie on `expert` sets of them."""

    workload: Serving
    constants: Mapping[str, float]
    device: Device
    tensor: Column
    pipeline: Column = 1.0
    attention_data: Column = 1.0
    expert: Column = 1.0
    own_chunk: Column = 0.0
    """A chunk of 0 stands for the workload's."""

    @once
    def chunk(self) -> Column:
        """This is the most prompt tokens in one step of an attention group."""
        return self.own_chunk + (self.own_chunk == 0) * self.workload.chunk

    @once
    def _stage(self) -> Column:
        """This is the share of the layers on the fullest stage."""
        return np.ceil(self.workload.model.layers / self.pipeline) / self.workload.model.layers

    @once
    def _width(self) -> Column:
        """One stage has this many accelerators."""
        return self.tensor * self.attention_data

    @once
    def _bytes(self) -> transformer.WeightBytes:
        return transformer.weight_bytes(self.workload.model, self.workload.weights)

    @once
    def _expert_weights(self) -> Column:
        """Every expert stays resident. Where they do not divide evenly, the fullest set counts."""
        experts = max(self.workload.model.experts, 1)
        return self._bytes.experts * np.ceil(experts / self.expert) / experts * self.expert * self._stage / self._width

    @once
    def weights(self) -> Column:
        """Each attention group has its own copy of all but the routed experts."""
        b = self._bytes
        ends = np.where(self.pipeline > 1, b.embedding, b.embedding + b.output)
        return b.layers_on_one_of(self.tensor) * self._stage + ends / self.tensor + self._expert_weights

    @once
    def activations(self) -> Column:
        """These are one layer's live tensors for a full chunk: four of the hidden size, and the MLP's inner ones."""
        s = self.workload.model
        inner = max(s.ffn * bool(s.dense_layers), s.expert_ffn * s.experts_per_token + s.shared_ffn) * (1 + s.gated)
        return self.chunk * ACTIVATION_BYTES * (4 * s.hidden + inner / self.tensor)

    @once
    def engine(self) -> Column:
        """The engine keeps its runtime, the padding of MXFP4 experts, and the sampler's peak beyond the activations'.

        The sampler keeps several 32-bit copies of the logits of as many sequences as it has seats. Engines take more
        seats on a larger accelerator, and the copies never take more than a tenth of what is usable.
        """
        w, c, s = self.workload, self.constants, self.workload.model
        seats = np.minimum(self.device.memory / 2**30 * c["engine_seats_per_gib"], min(w.max_batch, c["engine_seats"]))
        sampler = np.minimum(seats * s.outputs * 4 * c["engine_logit_copies"], self.usable / 10)
        padding: Column = 0.0
        if w.weights == "mxfp4" and s.experts:
            padded: float = math.prod(
                math.ceil(n / t) * t / n for n, t in zip((s.hidden, s.expert_ffn), MXFP4_TILE, strict=True)
            )
            padding = (padded - 1) * self._expert_weights
        runtime = c["engine_runtime_gb"] * 1e9 + self._sparse_workspace
        return np.asarray(runtime + padding + np.maximum(sampler - self.activations, 0))

    @property
    def _sparse_workspace(self) -> float:
        """Sparse attention unpacks some of the model's longest contexts into 16 bits, and its indexer scores them."""
        s, c = self.workload.model, self.constants
        entry = s.kv_rank + s.rope_dim if s.kv_rank else s.head_dim / s.sparse_compression
        unpacked = c["engine_sparse_contexts"] * s.context * entry * ACTIVATION_BYTES
        return (unpacked + c["engine_indexer_bytes"] * s.context / s.sparse_compression) * bool(s.sparse_layers)

    @once
    def fixed(self) -> Column:
        """This is all the memory but the cache."""
        return self.weights + self.activations + self.engine

    @once
    def _state_bytes(self) -> Column:
        return transformer.state_bytes(self.workload.model) / self.tensor

    @property
    def kv_bytes_per_token(self) -> Column:
        """This is the cache of one token, before any window."""
        return transformer.cache_per_token(self.workload.model, self.tensor, self.workload.kv) * self._stage

    def cache(self, tokens: Column) -> Column:
        """Return the cache of one sequence, in whole blocks, with its recurrent state."""
        w = self.workload
        whole = np.ceil(tokens / w.cache_block) * w.cache_block
        return (
            transformer.cache_held(w.model, whole, self.tensor, w.window_saving, w.kv) + self._state_bytes
        ) * self._stage

    @once
    def usable(self) -> Column:
        return self.device.memory * self.workload.memory_share

    @once
    def free(self) -> Column:
        """This much is left for the cache."""
        return (self.usable - self.fixed) * self.constants["cache_room_share"]

    @once
    def request_bytes(self) -> Column:
        """A request reserves its whole length, so that none is ever evicted."""
        return self.cache(self.workload.prompt + self.workload.reply)

    @once
    def own_bytes(self) -> Column:
        """This is a request's cache beyond the whole blocks of its shared prefix. A replayed log shares none."""
        w = self.workload
        if not w.prefix or w.trace:
            return self.request_bytes
        shared = w.prefix // w.cache_block * w.cache_block
        return np.maximum(self.request_bytes - self.cache(shared), self.cache(w.prompt + w.reply - shared))

    def batch_bytes(self, requests: Column) -> Column:
        """Return the cache of so many requests in one attention group: each one's own, and each prefix once."""
        shared = np.minimum(requests, self.workload.prefixes) * (self.request_bytes - self.own_bytes)
        return requests * self.own_bytes + shared

    @once
    def users_that_fit(self) -> Column:
        """This is the inverse of `batch_bytes`, up to the engine's largest batch."""
        free, every_prefix = np.maximum(self.free, 0), self.workload.prefixes * (self.request_bytes - self.own_bytes)
        apart = free / np.maximum(self.request_bytes, 1)
        fit = np.floor(np.maximum(apart, (free - every_prefix) / np.maximum(self.own_bytes, 1)))
        return np.minimum(fit, self.workload.max_batch * self.pipeline) * self.attention_data
