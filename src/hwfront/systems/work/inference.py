"""This module says what each layer of a network asks of hardware: operations, a share of an array, and traffic."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hwfront.core.arrays import Array
from hwfront.inputs.networks.network import Network, NetworkLayer
from hwfront.inputs.stream_keys import Stream
from hwfront.inputs.units import BYTES
from hwfront.systems.work import mapping
from hwfront.systems.work.flows import Visit

SOFTWARE = ("tuned", "framework")
"""The software is an inference compiler such as TensorRT, or a training framework such as PyTorch."""


class DramTraffic(NamedTuple):
    """These are the bytes for one item."""

    reads: float
    writes: float


@dataclass(frozen=True)
class Run:
    """This is a network, and how it is run."""

    network: Network
    precision: str = "int8"
    batch: int = 1
    software: str = "tuned"
    takes_turns: bool = False
    """This says whether other networks run on the same accelerator."""

    @property
    def flops(self) -> float:
        return 2.0 * self.network.macs

    @property
    def value_bytes(self) -> float:
        """This is the size of an activation, which has at least 8 bits."""
        return max(BYTES[self.precision], 1.0)

    @property
    def weight_bytes(self) -> float:
        return self.network.parameters * BYTES[self.precision]

    @property
    def least_memory(self) -> float:
        """These are the bytes of the weights, and of the working set of each item of a batch."""
        return self.weight_bytes + self.batch * self.network.working_set * self.value_bytes

    def rows(self, layer: NetworkLayer) -> int:
        """Return the M of one pass. Items that share a layer's weights stack their rows."""
        return layer.m // layer.steps * (self.batch if layer.has_weights else 1)


@dataclass(frozen=True, kw_only=True)
class NetworkVisit(Visit):
    """This is a visit by a task that runs a network, to its engine or its memory."""

    run: Run
    run_operations: float
    """This many of its operations are the network's."""
    gathering: float
    """The first item of a batch waits here this many seconds for the last."""


def run_of(stream: Stream) -> Run | None:
    return run if isinstance(run := vars(stream).get("model"), Run) else None


def _packed(layer: NetworkLayer, rows: ArrayLike, columns: ArrayLike) -> Array:
    """Return how many groups fit along the diagonal of one tile, as those of a depthwise convolution do."""
    return np.asarray(
        np.clip(np.minimum(np.floor_divide(rows, layer.k), np.floor_divide(columns, layer.n)), 1, layer.groups)
    )


@lru_cache(maxsize=256)
def fill(network: Network, side: int) -> float:
    """Return the share of a square tile that the weights cover: Σ MACs / Σ M × ⌈K/side⌉ × ⌈N/side⌉ × side² × groups."""
    padded = 0.0
    for layer, count in network.distinct.items():
        if layer.macs:
            tiles = math.ceil(layer.k / side) * math.ceil(layer.n / side)
            padded += count * layer.m * tiles * side**2 * math.ceil(layer.groups / float(_packed(layer, side, side)))
    return network.macs / padded


def on_array(run: Run, cores: Array, rows: Array, columns: Array, output_stationary: Array) -> mapping.ArrayMapping:
    """Map all the layers in turn, for one item. A layer's groups share out the cores, and each is one multiply.

    The shares are averages over the layers, so that their product is still MACs / (cycles × elements).
    """
    shapes, which = np.unique(np.array([cores, rows, columns, output_stationary]), axis=1, return_inverse=True)
    cores, rows, columns, output_stationary = shapes
    padded, occupied, cycles = np.zeros((3, len(cores)))
    for layer, count in run.network.distinct.items():
        if layer.macs:
            packed = np.where(output_stationary, 1, _packed(layer, rows, columns))
            groups = np.ceil(layer.groups / packed) * (1 if layer.has_weights else run.batch)
            each = np.maximum(cores // groups, 1)
            m, k, n, passes = run.rows(layer), layer.k * packed, layer.n * packed, count * layer.steps / run.batch
            one = mapping.on_array(m, k, n, each, rows, columns, output_stationary)
            covered = passes * groups * m * k * n / one.spatial
            padded, occupied = padded + covered, occupied + covered / one.temporal
            cycles = cycles + passes * one.cycles * np.ceil(groups / cores)
    shares = run.network.macs / padded, padded / occupied, occupied / (cycles * cores * rows * columns)
    return mapping.ArrayMapping(*(column[which] for column in (*shares, np.ones_like(cycles), cycles)))


def _by_layer(run: Run, sram_bytes: float, together: int) -> Iterator[DramTraffic]:
    """Yield each layer's traffic when `together` items pass it at once. Activations take SRAM first, then weights."""
    network, size = run.network, run.value_bytes
    room = min(sram_bytes, together * network.working_set * size)
    streamed = max(1 - (sram_bytes - room) / max(run.weight_bytes, 1), 0.0)
    cache = together * (network.self_cache + network.cross_cache) * size
    for layer, count in network.distinct.items():
        inputs, outputs, weights = layer.inputs * size, layer.outputs * size, layer.weights * BYTES[run.precision]
        spilt = max(1 - room * layer.steps / (together * (inputs + outputs) or 1), 0.0)
        reads = spilt * inputs + streamed * weights * layer.steps / together
        reads += layer.cache_reads * size * max(1 - room / cache, 0.0) if cache else 0.0
        if room and weights:  # where neither operand fits, one is read again for each piece of the other
            pieces = math.ceil(together * inputs / layer.steps / room), math.ceil(weights / room)
            reads += min((pieces[0] - 1) * weights * layer.steps / together, (pieces[1] - 1) * inputs)
        yield DramTraffic(count * reads, count * spilt * outputs)


@lru_cache(maxsize=4096)
def traffic(run: Run, sram_bytes: float) -> DramTraffic:
    """Return the DRAM traffic. With no SRAM, each layer reads its inputs and weights once, and writes its outputs.

    Tuned software splits a batch into whichever power of two moves least, so that weights that fit stay on the chip.
    """
    smaller = [2**power for power in range((run.batch - 1).bit_length())] if run.software == "tuned" else []
    totals = (map(sum, zip(*_by_layer(run, sram_bytes, size), strict=True)) for size in (run.batch, *smaller))
    return min((DramTraffic(*total) for total in totals), key=sum)
