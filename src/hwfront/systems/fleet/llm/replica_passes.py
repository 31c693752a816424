"""This module gives the time of one pass through a served model, for the tokens that it decodes and prefills.

No time here rises when a figure of the device does, and none falls when there are more tokens.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwfront.core.arrays import Column, once
from hwfront.inputs.units import BYTES
from hwfront.systems.fleet.llm import transformer
from hwfront.systems.fleet.llm.flops import blocks, mlp_width
from hwfront.systems.fleet.llm.hardware import DeviceGroup
from hwfront.systems.fleet.llm.replica_memory import ACTIVATION_BYTES, ReplicaMemory

ROUTING_PASSES = 6
"""A token's copy for each of its experts is read and written to sort it, by the expert, and to add it back."""


def overlapped(memory_s: Column, compute_s: Column) -> Column:
    """Return √(memory² + compute²), a roofline with a rounded ridge, as a kernel never overlaps the two perfectly."""
    return np.hypot(memory_s, compute_s)


@dataclass(frozen=True, eq=False)
class Pass:
    """This is one pass through the whole model."""

    parts: dict[str, Column]
    """These are the seconds that each part takes."""
    bytes: Column
    """One accelerator of each stage reads this much. `flops` is its work, in units of the device's `flops`."""
    flops: Column

    @once
    def seconds(self) -> Column:
        return sum(self.parts.values(), 0.0)


class _PassRates(NamedTuple):
    """These are one accelerator's FLOPs for each token of a pass, and the cache that it reads for each sequence."""

    layer_flops: Column
    head_flops: Column
    decode_flops: Column
    prefill_flops: Column
    last_piece_flops: Column
    """This is `prefill_flops` for the end of a prompt, which attends to the most."""
    cache_bytes: Column


@dataclass(frozen=True, eq=False)
class ReplicaPasses(ReplicaMemory):
    """This adds to a replica's memory the time that a pass takes."""

    kept: Column = 0.0
    """This share of requests find their prefix kept. Their other tokens lie deep in the prompt, and attend to more."""

    def _group(self, size: Column, stride: Column) -> DeviceGroup:
        c = self.constants
        hops = c["serving_fabric_hop_us"] * 1e-6, c["serving_network_hop_us"] * 1e-6
        return DeviceGroup(self.device, size, stride, c["serving_link_share"], *hops)

    @once
    def _expert_copies(self) -> Column:
        """A token must reach this many accelerators: the distinct sets among its k experts, times their slices."""
        sets = self.expert * (1 - (1 - 1 / self.expert) ** self.workload.model.experts_per_token)
        return np.where(self.attention_data > 1, sets * self._width / self.expert, 0.0)

    @once
    def _groups(self) -> tuple[DeviceGroup, DeviceGroup, DeviceGroup]:
        """These are the groups of tensor, expert and pipeline parallelism."""
        return self._group(self.tensor, 1), self._group(self._width, 1), self._group(self.pipeline, self._width)

    def _traffic(self, tokens: Column, work: Column) -> Column:
        """Return the time of two all-reduces a layer, two all-to-alls an expert layer, and a hop between stages.

        Tokens go to narrow experts in 8 bits, and come back in 16. One half of the batch travels while the other is
        computed, which hides overlap × min(traffic, `work`) seconds.
        """
        w, s, (tensor, experts, stages) = self.workload, self.workload.model, self._groups
        vector = s.hidden * ACTIVATION_BYTES
        seconds = blocks(s) * tensor.all_reduce(tokens * vector)
        if s.experts:
            each = tokens / self.tensor * s.expert_hidden * ((1 if BYTES[w.weights] < 2 else 2) + 2) / 2
            sliced = np.ceil(self._width / self.expert / experts.inside)  # domains that one expert lies in
            places = np.maximum(experts.domains / sliced, 1)
            reached = sliced * places * (1 - (1 - 1 / places) ** s.experts_per_token)
            spread = 2 * s.expert_layers * experts.to_experts(each, self._expert_copies, reached)
            hidden = self.constants["serving_overlap_share"] * np.minimum(spread, work)
            seconds = seconds + (spread - hidden) * (self.attention_data > 1)
        if np.any(self.pipeline > 1):
            seconds = seconds + (self.pipeline - 1) * stages.pass_on(tokens * vector / self.tensor)
        return seconds

    @property
    def link_bytes_per_token(self) -> Column:
        """The whole replica sends this much for each token processed."""
        s = self.workload.model
        vectors = 4 * s.layers * (self.tensor - 1) + 2 * s.expert_layers * self._expert_copies + self.pipeline - 1
        return vectors * s.hidden * ACTIVATION_BYTES

    def _experts(self, all_tokens: Column) -> tuple[Column, Column, Column]:
        """Return the experts' bytes, FLOPs, and seconds at the matrix rate, on the busiest accelerator.

        Routers favour some experts, so that n tokens touch as many as n^spread would at random.
        With m experts read in a mean set, it reads m + √(m·ln sets).
        """
        s = self.workload.model
        touched = transformer.experts_read(s, all_tokens ** self.constants["serving_spread_share"])
        mean = touched / self.expert
        read = np.minimum(mean + np.sqrt(mean * np.log(self.expert)), np.ceil(s.experts / self.expert))
        size = self._bytes.experts / s.experts
        flops = 2 * transformer.active_expert_parameters(s) * all_tokens / self._width
        each = np.maximum(all_tokens * s.experts_per_token / np.maximum(touched, 1e-9), 1e-9)  # tokens for one expert
        return (
            read * size * self.expert / self._width,
            flops,
            flops * self.device.padded(each) / each / self.device.flops,
        )

    @once
    def _each(self) -> _PassRates:
        w, d, s = self.workload, self.device, self.workload.model
        at_16_bits, context = d.flops / d.flops16, w.prompt + w.reply / 2
        is_wide = BYTES[transformer.dense_precision(s, w.weights)] == 2
        prefix, piece = np.minimum(w.prefix, w.prompt - 1), np.minimum(self.chunk, w.prompt)
        whole, of_prefix, before_last = (
            transformer.prefill_flops(s, tokens, self.tensor) / self.tensor * at_16_bits
            for tokens in (w.prompt, prefix, w.prompt - piece)
        )
        prefill_flops = (whole - self.kept * of_prefix) / (w.prompt - self.kept * prefix)
        return _PassRates(
            layer_flops=2 * transformer.parameters(s).every_token / self.tensor * (at_16_bits if is_wide else 1),
            head_flops=2 * s.outputs * s.hidden / self.tensor * at_16_bits,
            decode_flops=transformer.decode_flops(s, context, self.tensor) / self.tensor * at_16_bits,
            prefill_flops=prefill_flops,
            last_piece_flops=np.maximum((whole - before_last) / piece, prefill_flops),
            cache_bytes=transformer.cache_read(s, context, self.tensor, w.kv) + 2 * self._state_bytes,
        )

    def one_pass(self, sequences: Column, prefill: Column = 0.0, all_prefill: Column = 0.0, deep: Column = 0.0) -> Pass:
        """Return a pass with so many sequences decoding, and prompt tokens prefilled, in the busiest attention group.

        `deep` goes from 0 for a prompt's mean piece to 1 for its last.
        A step with prefill is launched kernel by kernel, not as one recorded graph, and so takes longer in each layer.
        A slice of an expert that is n columns wide runs at n / (n + serving_slice_columns) of the full rate.
        """
        w, c, d, s = self.workload, self.constants, self.device, self.workload.model
        bandwidth = d.bandwidth * c["serving_memory_share"]
        decoded = sequences * (1 + w.draft_tokens * bool(w.acceptance))
        tokens, all_tokens = decoded + prefill, decoded * self.attention_data + all_prefill

        each, dense_bytes = self._each, self._bytes.layers_on_one_of(self.tensor) + self._bytes.head / self.tensor
        dense_flops = each.layer_flops * tokens + each.head_flops * decoded
        dense_s = (each.layer_flops * d.padded(tokens) + each.head_flops * d.padded(decoded)) / d.flops
        expert_bytes, expert_flops, expert_s = self._experts(all_tokens) if s.experts else (0.0, 0.0, 0.0)

        cache_bytes = sequences * each.cache_bytes
        prompt_flops = each.prefill_flops + deep * (each.last_piece_flops - each.prefill_flops)
        attention_flops = decoded * each.decode_flops + prefill * prompt_flops
        attention = cache_bytes / (d.bandwidth * c["serving_cache_share"])
        attention = attention + attention_flops / (d.flops * c["serving_attention_share"])

        values = (
            c["serving_vector_passes"] * tokens * (s.layers * s.hidden + (2 + s.gated) * mlp_width(s) / self.tensor)
        )
        routed = ROUTING_PASSES * all_tokens * s.expert_layers * s.experts_per_token * s.expert_hidden / self.expert
        vector_bytes = (values + routed) * ACTIVATION_BYTES

        overhead_us: Column = s.layers * c["serving_layer_us"] + s.expert_layers * c["serving_expert_layer_us"]
        overhead_us = overhead_us + s.expert_layers * c["serving_shared_expert_us"] * bool(s.shared_ffn)
        overhead_us = overhead_us + s.expert_layers * c["serving_dispatch_us"] * (self.attention_data > 1)
        overhead_us = overhead_us + s.layers * c["serving_prefill_layer_us"] * (np.asarray(prefill) > 0)
        matrix_share = np.where(d.in_fp4, c["serving_fp4_share"], 1.0)
        thin = 1 + c["serving_slice_columns"] * self._width / self.expert / max(s.expert_ffn, 1)
        unpacking = c["serving_unpack_share"] if BYTES[w.weights] < 1 else 1.0
        expert_rate = np.where(d.in_fp4, matrix_share, unpacking) * c["serving_expert_share"]
        uneven = self._stage * self.pipeline  # every stage waits for the fullest
        parts = {
            "weights": overlapped(dense_bytes / bandwidth, dense_s / matrix_share) * uneven,
            "experts": overlapped(expert_bytes / bandwidth, expert_s / expert_rate) * thin * uneven,
            "attention": attention * uneven,
            "elementwise": vector_bytes / bandwidth * uneven,
        }
        parts["communication"] = self._traffic(tokens, parts["weights"] + parts["experts"])
        parts["overhead"] = (overhead_us + sequences * c["serving_sequence_us"]) * 1e-6
        parts = {name: seconds / d.speed for name, seconds in parts.items()}
        moved = dense_bytes + expert_bytes + cache_bytes + vector_bytes
        return Pass(parts, moved, dense_flops + expert_flops + attention_flops)

    @once
    def full_chunk(self) -> Pass:
        """This is a pass of prefill alone, in every attention group."""
        return self.one_pass(0.0, 1.0 * self.chunk, self.chunk * self.attention_data)
