"""One replica of a served model under continuous batching: its memory, and the time of its steps.

No time here rises when a figure of the device does, and none falls when the batch or the prompt grows. The search
bounds whole ranges of designs by that.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hwfront.core.arrays import Column
from hwfront.inputs.llm_keys import Serving
from hwfront.inputs.units import BYTES
from hwfront.systems.fleet.llm import transformer
from hwfront.systems.fleet.llm.flops import blocks
from hwfront.systems.fleet.llm.hardware import Device, DeviceGroup

ACTIVATION_BYTES = 2
ROUTING_PASSES = 6
"""A token's copy for each of its experts is read and written to sort it, by the expert, and to add it back."""
MXFP4_TILE = (256, 128)
"""Kernels pad an MXFP4 expert's hidden and inner sizes to multiples of these."""


def overlapped(memory_s: Column, compute_s: Column) -> Column:
    """√(memory² + compute²): a roofline with a rounded ridge, as a kernel never overlaps the two perfectly."""
    return np.hypot(memory_s, compute_s)


@dataclass(frozen=True, eq=False)
class Pass:
    """One pass through the whole model."""

    parts: dict[str, Column]
    """Seconds."""
    bytes: Column
    """Read from memory, by one accelerator of each stage; `flops` likewise, in units of the device's `flops`."""
    flops: Column

    @cached_property
    def seconds(self) -> Column:
        return sum(self.parts.values(), 0.0)


@dataclass(frozen=True, eq=False)
class Pace:
    """What the users of one replica see."""

    parts: dict[str, Column]
    """Of the time per token, in seconds."""
    time_per_token: Column
    first_token: Column
    """Of users who ask again at once, and so arrive in bunches."""
    backlog: Column
    """Seconds more that a prompt waits where a chunk a step cannot keep up with the prompts."""
    step: Column
    """Seconds of a step without prefill."""
    request: Column
    """Seconds from a request to the end of its reply."""
    bytes_per_token: Column
    """Read by the whole replica for one output token; `flops_per_token` likewise, prefill apart."""
    flops_per_token: Column


@dataclass(frozen=True, eq=False)
class Replica:
    """tensor × pipeline × attention_data accelerators. Its experts lie on `expert` sets, each sliced over the rest."""

    workload: Serving
    constants: Mapping[str, float]
    device: Device
    tensor: Column
    pipeline: Column = 1.0
    attention_data: Column = 1.0
    expert: Column = 1.0
    own_chunk: Column = 0.0
    """0 for the workload's."""

    @cached_property
    def chunk(self) -> Column:
        """The most prompt tokens in one step of an attention group."""
        return self.own_chunk + (self.own_chunk == 0) * self.workload.chunk

    # ---- Memory, in bytes on the fullest accelerator ----

    @cached_property
    def _stage(self) -> Column:
        """The share of the layers on the fullest stage."""
        return np.ceil(self.workload.model.layers / self.pipeline) / self.workload.model.layers

    @cached_property
    def _width(self) -> Column:
        """Accelerators in one stage."""
        return self.tensor * self.attention_data

    @cached_property
    def _bytes(self) -> transformer.WeightBytes:
        return transformer.weight_bytes(self.workload.model, self.workload.weights)

    @cached_property
    def _expert_weights(self) -> Column:
        """Every expert stays resident. Where they do not divide evenly, the fullest set counts."""
        experts = max(self.workload.model.experts, 1)
        return self._bytes.experts * np.ceil(experts / self.expert) / experts * self.expert * self._stage / self._width

    @cached_property
    def weights(self) -> Column:
        """Each attention group has its own copy of all but the routed experts."""
        b = self._bytes
        ends = np.where(self.pipeline > 1, b.embedding, b.embedding + b.output)
        return (b.layers * self._stage + ends) / self.tensor + self._expert_weights

    @cached_property
    def activations(self) -> Column:
        """One layer's live tensors for a full chunk: four of the hidden size, and the MLP's inner ones."""
        s = self.workload.model
        inner = max(s.ffn * bool(s.dense_layers), s.expert_ffn * s.experts_per_token + s.shared_ffn) * (1 + s.gated)
        return self.chunk * ACTIVATION_BYTES * (4 * s.hidden + inner / self.tensor)

    @cached_property
    def engine(self) -> Column:
        """The engine's own: its runtime, the padding of MXFP4 experts, and the sampler's peak beyond the activations'.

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
        return np.asarray(c["engine_runtime_gb"] * 1e9 + padding + np.maximum(sampler - self.activations, 0))

    @cached_property
    def fixed(self) -> Column:
        """All but the cache."""
        return self.weights + self.activations + self.engine

    @cached_property
    def _state_bytes(self) -> Column:
        return transformer.state_bytes(self.workload.model) / self.tensor

    @property
    def kv_bytes_per_token(self) -> Column:
        """Before any window."""
        return transformer.cache_per_token(self.workload.model, self.tensor) * BYTES[self.workload.kv] * self._stage

    def cache(self, tokens: Column) -> Column:
        """Of one sequence, in whole blocks, with its recurrent state."""
        whole = np.ceil(tokens / self.workload.cache_block) * self.workload.cache_block
        held = transformer.cache_held(self.workload.model, whole, self.tensor, self.workload.window_saving)
        return (held * BYTES[self.workload.kv] + self._state_bytes) * self._stage

    @cached_property
    def usable(self) -> Column:
        return self.device.memory * self.workload.memory_share

    @cached_property
    def free(self) -> Column:
        """For the cache."""
        return self.usable - self.fixed

    @cached_property
    def request_bytes(self) -> Column:
        """A request reserves its whole length, so that none is ever evicted."""
        return self.cache(self.workload.prompt + self.workload.reply)

    @cached_property
    def own_bytes(self) -> Column:
        """Of a request, beyond the whole blocks of its prefix, which it shares. A replayed log shares none."""
        w = self.workload
        if not w.prefix or w.trace:
            return self.request_bytes
        shared = w.prefix // w.cache_block * w.cache_block
        return np.maximum(self.request_bytes - self.cache(shared), self.cache(w.prompt + w.reply - shared))

    def batch_bytes(self, requests: Column) -> Column:
        """Of so many in one attention group: each one's own, and each different prefix once."""
        shared = np.minimum(requests, self.workload.prefixes) * (self.request_bytes - self.own_bytes)
        return requests * self.own_bytes + shared

    @cached_property
    def users_that_fit(self) -> Column:
        """The inverse of `batch_bytes`, up to the engine's largest batch."""
        free, every_prefix = np.maximum(self.free, 0), self.workload.prefixes * (self.request_bytes - self.own_bytes)
        apart = free / np.maximum(self.request_bytes, 1)
        fit = np.floor(np.maximum(apart, (free - every_prefix) / np.maximum(self.own_bytes, 1)))
        return np.minimum(fit, self.workload.max_batch * self.pipeline) * self.attention_data

    # ---- Time ----

    def _group(self, size: Column, stride: Column) -> DeviceGroup:
        c = self.constants
        hops = c["serving_fabric_hop_us"] * 1e-6, c["serving_network_hop_us"] * 1e-6
        return DeviceGroup(self.device, size, stride, c["serving_link_share"], *hops)

    @cached_property
    def _expert_copies(self) -> Column:
        """Accelerators that a token's vector must reach: the distinct sets among its k experts, times their slices."""
        sets = self.expert * (1 - (1 - 1 / self.expert) ** self.workload.model.experts_per_token)
        return np.where(self.attention_data > 1, sets * self._width / self.expert, 0.0)

    @cached_property
    def _groups(self) -> tuple[DeviceGroup, DeviceGroup, DeviceGroup]:
        """Those of tensor, expert and pipeline parallelism."""
        return self._group(self.tensor, 1), self._group(self._width, 1), self._group(self.pipeline, self._width)

    def _traffic(self, tokens: Column, all_tokens: Column, work: Column) -> Column:
        """Two all-reduces a layer in the tensor group, two all-to-alls an expert layer, and a hop between stages.

        Tokens go to narrow experts in 8 bits, and come back in 16. One half of the batch travels while the other is
        computed, which hides overlap × min(traffic, `work`) seconds.
        """
        w, s, (tensor, experts, stages) = self.workload, self.workload.model, self._groups
        vector = s.hidden * ACTIVATION_BYTES
        seconds = blocks(s) * tensor.all_reduce(tokens * vector)
        if s.experts:
            each = all_tokens / self._width * s.expert_hidden * ((1 if BYTES[w.weights] < 2 else 2) + 2) / 2
            sliced = np.ceil(self._width / self.expert / experts.inside)  # domains that one expert lies in
            places = np.maximum(experts.domains / sliced, 1)
            reached = sliced * places * (1 - (1 - 1 / places) ** s.experts_per_token)
            spread = 2 * s.expert_layers * experts.to_experts(each, self._expert_copies, reached)
            hidden = self.constants["serving_overlap_share"] * np.minimum(spread, work)
            seconds = seconds + (spread - hidden) * (self.attention_data > 1)
        return seconds + (self.pipeline - 1) * stages.pass_on(tokens * vector / self.tensor)

    @property
    def link_bytes_per_token(self) -> Column:
        """Sent by the whole replica for each token processed."""
        s = self.workload.model
        vectors = 4 * s.layers * (self.tensor - 1) + 2 * s.expert_layers * self._expert_copies + self.pipeline - 1
        return vectors * s.hidden * ACTIVATION_BYTES

    def _experts(self, all_tokens: Column) -> tuple[Column, Column, Column]:
        """(bytes, FLOPs, seconds at its matrix rate) on the busiest accelerator.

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

    def one_pass(self, sequences: Column, prefill: Column = 0.0, all_prefill: Column = 0.0) -> Pass:
        """With so many sequences decoding, and prompt tokens prefilled, in the busiest attention group.

        A step with prefill is launched kernel by kernel, not as one recorded graph, and so takes longer in each layer.
        A slice of an expert that is n columns wide runs at n / (n + serving_slice_columns) of the full rate.
        """
        w, c, d, s = self.workload, self.constants, self.device, self.workload.model
        bandwidth = d.bandwidth * c["serving_memory_share"]
        decoded = sequences * (1 + w.draft_tokens * bool(w.acceptance))
        tokens, all_tokens = decoded + prefill, decoded * self.attention_data + all_prefill
        at_16_bits = d.flops / d.flops16

        is_wide = BYTES[transformer.dense_precision(s, w.weights)] == 2
        layers = 2 * transformer.parameters(s).every_token / self.tensor * (at_16_bits if is_wide else 1)
        head = 2 * s.outputs * s.hidden / self.tensor * at_16_bits
        dense_bytes = (self._bytes.layers + self._bytes.head) / self.tensor
        dense_flops = layers * tokens + head * decoded
        dense_s = (layers * d.padded(tokens) + head * d.padded(decoded)) / d.flops
        expert_bytes, expert_flops, expert_s = self._experts(all_tokens) if s.experts else (0.0, 0.0, 0.0)

        context = w.prompt + w.reply / 2
        cache_bytes = sequences * (
            transformer.cache_read(s, context, self.tensor) * BYTES[w.kv] + 2 * self._state_bytes
        )
        decode_flops = decoded * transformer.decode_flops(s, context, self.tensor)
        prefill_flops = prefill * transformer.prefill_flops(s, w.prompt, self.tensor) / w.prompt
        attention_flops = (decode_flops + prefill_flops) / self.tensor * at_16_bits
        attention = cache_bytes / (d.bandwidth * c["serving_cache_share"]) + attention_flops / (
            d.flops * c["serving_attention_share"]
        )

        inner = s.dense_width + s.expert_layers * (s.expert_ffn * s.experts_per_token + s.shared_ffn)
        values = c["serving_vector_passes"] * tokens * (s.layers * s.hidden + (2 + s.gated) * inner / self.tensor)
        routed = ROUTING_PASSES * all_tokens * s.expert_layers * s.experts_per_token * s.expert_hidden / self.expert
        vector_bytes = (values + routed) * ACTIVATION_BYTES

        overhead_us: Column = s.layers * c["serving_layer_us"] + s.expert_layers * c["serving_expert_layer_us"]
        overhead_us = overhead_us + s.expert_layers * c["serving_dispatch_us"] * (self.attention_data > 1)
        overhead_us = overhead_us + s.layers * c["serving_prefill_layer_us"] * (np.asarray(prefill) > 0)
        matrix_share = np.where(d.in_fp4, c["serving_fp4_share"], 1.0)
        thin = 1 + c["serving_slice_columns"] * self._width / self.expert / max(s.expert_ffn, 1)
        expert_rate = matrix_share * c["serving_expert_share"]
        uneven = self._stage * self.pipeline  # every stage waits for the fullest
        parts = {
            "weights": overlapped(dense_bytes / bandwidth, dense_s / matrix_share) * uneven,
            "experts": overlapped(expert_bytes / bandwidth, expert_s / expert_rate) * thin * uneven,
            "attention": attention * uneven,
            "elementwise": vector_bytes / bandwidth * uneven,
        }
        parts["communication"] = self._traffic(tokens, all_tokens, parts["weights"] + parts["experts"])
        parts["overhead"] = (overhead_us + sequences * c["serving_sequence_us"]) * 1e-6
        parts = {name: seconds / d.speed for name, seconds in parts.items()}
        moved = dense_bytes + expert_bytes + cache_bytes + vector_bytes
        return Pass(parts, moved, dense_flops + expert_flops + attention_flops)

    @cached_property
    def full_chunk(self) -> Pass:
        """Prefill alone, in every attention group."""
        return self.one_pass(0.0, 1.0 * self.chunk, self.chunk * self.attention_data)

    def prompt_alone(self, fresh: Column) -> Column:
        """Seconds to prefill one prompt on an idle replica."""
        chunk = np.minimum(fresh, self.chunk)
        return fresh / chunk * self.one_pass(0.0, chunk, chunk).seconds

    def pace(self, batch: Column, fresh: Column | None) -> Pace:
        """With `batch` requests in flight, each with `fresh` prompt tokens to prefill here; None if another pool does.

        While a request lives, each of the batch − 1 others is prefilled once. About ln(batch) of them are ahead of it
        in the queue. The rest ride in its decode steps, a prompt or a chunk at a time in every attention group,
        and lengthen those. In a pipeline such a step holds up all the micro-batches behind it.
        Speculation with acceptance a and k drafts yields (1 − a^(k+1))/(1 − a) tokens a step.
        """
        w = self.workload
        gained = (1 - w.acceptance ** (w.draft_tokens + 1)) / (1 - w.acceptance)
        sequences = np.maximum(batch / (self.attention_data * self.pipeline), 1.0)
        plain = self.one_pass(sequences)
        parts = {name: seconds / gained for name, seconds in plain.parts.items()}
        if w.acceptance:
            parts["drafting"] = w.draft_tokens * w.draft_share * plain.seconds / gained
        first_token: Column = 0.0
        behind: Column = 0.0
        if fresh is not None:
            ahead, chunk = np.log(batch), np.minimum(fresh, self.chunk)
            riding = (batch - 1 - ahead) * fresh * gained / w.reply / self.attention_data  # tokens for each step
            lump = np.maximum(chunk, riding / self.pipeline)
            mixed = self.one_pass(sequences, lump, lump * self.attention_data)
            parts["others' prefill"] = np.minimum(riding / chunk, 1.0) * (mixed.seconds - plain.seconds) / gained
            behind = np.maximum(1 - self.chunk / lump, 0)
            in_line = 1 + ahead / (self.attention_data * self.pipeline)
            first_token = in_line * self.prompt_alone(fresh) + plain.seconds * (batch > 1)
        time_per_token = sum(parts.values(), 0.0)
        per_token = self.tensor / (sequences * gained)
        return Pace(
            parts,
            time_per_token,
            first_token,
            behind * w.reply * time_per_token,
            plain.seconds,
            first_token + w.reply * time_per_token,
            plain.bytes * per_token,
            plain.flops * per_token,
        )

    def prefill_load(self, requests_per_s: Column, fresh: Column) -> Column:
        """The share of its time that prompts alone would take, in full chunks in every micro-batch and group."""
        lanes = self.pipeline * self.attention_data
        return requests_per_s * fresh * self.full_chunk.seconds / (self.chunk * lanes)

    def batch_for(self, requests_per_s: Column, fresh: Column | None) -> Column:
        """The batch that keeps up, by Little's law, where one fewer does not; infinite if it does not fit.

        The batch doubles from 1 and is then bisected. Every replica is asked about the same batches in the same order,
        so a faster one never gets a larger batch, even where throughput dips a little as the batch grows.
        """
        fit = self.users_that_fit + 0 * requests_per_s
        low, high = 0 * fit, fit + math.inf
        while np.any(is_open := (high - low > 1) & (low < fit)):
            middle = np.maximum(np.where(np.isinf(high), 2 * low, np.floor((low + high) / 2)), 1)
            keeps_up = middle >= requests_per_s * self.pace(middle, fresh).request
            low, high = np.where(is_open & ~keeps_up, middle, low), np.where(is_open & keeps_up, middle, high)
        return np.where(high > fit, math.inf, high)
