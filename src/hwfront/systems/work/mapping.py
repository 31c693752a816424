"""This module maps a matrix multiply, M × K by K × N, onto an array of multiply-add elements and into its SRAM."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hwfront.core.arrays import Array
from hwfront.inputs.stream_keys import Stream

Side = TypeVar("Side", float, Array)
Held = Literal["outputs", "weights", "inputs"]

SUM_BYTES = 4
"""Partial sums are INT32 or FP32, unless the values themselves are wider."""
LEAST_TILE = 16
"""This is the shortest side of a tile that is worth fetching."""


@dataclass(frozen=True, eq=False)
class ArrayMapping:
    """Each figure has one entry a candidate. Utilisation = M·K·N / (cycles × cores × rows × columns)."""

    spatial: Array
    """This is the share of a core's elements that the mean tile covers."""
    temporal: Array
    """This is the share of a tile's cycles that stream operands, rather than fill and drain."""
    parallel: Array
    """This is the share of the cores that the mean wave of tiles keeps busy."""
    split_k: Array
    """This many cores share one output-stationary tile. It is 1 when weight-stationary."""
    cycles: Array

    @property
    def utilisation(self) -> Array:
        return self.spatial * self.temporal * self.parallel


def on_array(
    m: ArrayLike,
    k: ArrayLike,
    n: ArrayLike,
    cores: ArrayLike,
    rows: ArrayLike,
    columns: ArrayLike,
    output_stationary: ArrayLike,
) -> ArrayMapping:
    """Map a multiply onto arrays. The arguments are whole numbers from 1, or arrays of them that broadcast together.

    A core holds a rows × columns tile of K × N and streams M, or, output-stationary, of M × N and streams K.
    With fewer output tiles than cores, K is cut into the fewest pieces that are as short as the cores allow.

    tiles  = ⌈held / rows⌉ × ⌈N / columns⌉
    cycles = ⌈tiles × split / cores⌉ × (⌈streamed / split⌉ + rows + columns)
    """
    m, k, n, cores, rows, columns, outputs = np.broadcast_arrays(
        *(np.asarray(each, dtype=float) for each in (m, k, n, cores, rows, columns, output_stationary))
    )
    held, streamed = np.where(outputs, m, k), np.where(outputs, k, m)
    tiles = np.ceil(held / rows) * np.ceil(n / columns)
    piece = np.ceil(streamed / np.where(outputs, np.maximum(cores // tiles, 1), 1))
    split = np.ceil(streamed / piece)
    waves, tile_cycles = np.ceil(tiles * split / cores), piece + rows + columns
    return ArrayMapping(
        spatial=held * n / (tiles * rows * columns),
        temporal=streamed / (split * tile_cycles),
        parallel=tiles * split / (waves * cores),
        split_k=split,
        cycles=waves * tile_cycles,
    )


@dataclass(frozen=True)
class Tiling:
    m: int
    k: int
    n: int
    held: Held
    """This is the tile that stays in SRAM while the innermost loop runs."""
    spills: bool
    """This says whether partial sums go out to DRAM and come back."""
    reads: float
    """This and `writes` are the bytes from and to DRAM for the whole multiply."""
    writes: float


def _sum_bytes(value_bytes: float) -> float:
    return max(SUM_BYTES, value_bytes)


def _sram(tm: Side, tk: Side, tn: Side, value_bytes: float) -> Side:
    """Two buffers take 2 × ((tm·tk + tk·tn) × value bytes + tm·tn × sum bytes)."""
    return 2 * ((tm + tn) * tk * value_bytes + tm * tn * _sum_bytes(value_bytes))


def least_sram(m: int, k: int, n: int, value_bytes: float, least_tile: int = LEAST_TILE) -> float:
    """Return the fewest bytes of SRAM for which `tiling` has an answer."""
    return float(_sram(min(m, least_tile), min(k, least_tile), min(n, least_tile), value_bytes))


def _sides(size: int, least: int) -> Array:
    """Return, for each number of pieces that `size` can be cut into, the shortest side that gives it."""
    few = np.arange(1.0, math.isqrt(size) + 2)
    return np.unique(np.clip(np.concatenate([few, np.ceil(size / few)]), min(least, size), size))


def _holding(held: Held, shape: tuple[int, int, int], sram_bytes: float, value_bytes: float, least_tile: int) -> Tiling:
    """Return the best tiling that holds this operand, given that the smallest tile fits.

    Traffic does not depend on the side that the held tile lacks, so that one is as short as allowed. Each useful
    length of a second side is tried with the longest third side that fits. In values:

    inputs  = M·K × ⌈N/tn⌉, or once if held
    weights = K·N × ⌈M/tm⌉, or once if held
    outputs = M·N written once; unless held, also M·N × (⌈K/tk⌉ − 1) partial sums written and read back
    """
    m, k, n = shape
    streamed, tried, filled = {"outputs": (1, 0, 2), "weights": (0, 1, 2), "inputs": (2, 1, 0)}[held]
    tile = np.zeros((3, len(sides := _sides(shape[tried], least_tile))))
    tile[streamed], tile[tried] = min(least_tile, shape[streamed]), sides
    fixed = _sram(tile[0], tile[1], tile[2], value_bytes)
    tile[filled] = 1
    room = (sram_bytes - fixed) // (_sram(tile[0], tile[1], tile[2], value_bytes) - fixed)
    choices = _sides(shape[filled], least_tile)
    longest = np.searchsorted(choices, room, side="right") - 1
    tile[filled] = choices[longest]
    tm, tk, tn = tile[:, longest >= 0]
    once = np.ones_like(tm)
    inputs = float(m) * k * (once if held == "inputs" else np.ceil(n / tn))
    weights = float(k) * n * (once if held == "weights" else np.ceil(m / tm))
    spilt = float(m) * n * ((once if held == "outputs" else np.ceil(k / tk)) - 1) * _sum_bytes(value_bytes)
    reads, writes = (inputs + weights) * value_bytes + spilt, float(m) * n * value_bytes + spilt
    i = np.lexsort((_sram(tm, tk, tn, value_bytes), reads + writes))[0]
    return Tiling(int(tm[i]), int(tk[i]), int(tn[i]), held, bool(spilt[i]), float(reads[i]), float(writes[i]))


@lru_cache(maxsize=4096)
def tiling(
    m: int, k: int, n: int, sram_bytes: float, value_bytes: float, least_tile: int = LEAST_TILE
) -> Tiling | None:
    """Return the tiling with the least DRAM traffic over every tile size and loop order, and of equals the smallest.

    A tile of inputs, one of weights and one of sums fit together in half the SRAM, while the other half fills.
    No side is shorter than `least_tile`, unless the matrix is. None if the SRAM is below `least_sram`.
    """
    if sram_bytes < least_sram(m, k, n, value_bytes, least_tile):
        return None
    orders: tuple[Held, ...] = ("outputs", "weights", "inputs")
    return min(
        (_holding(held, (m, k, n), sram_bytes, value_bytes, least_tile) for held in orders),
        key=lambda t: (t.reads + t.writes, float(_sram(t.m, t.k, t.n, value_bytes))),
    )


def operations(w: Stream) -> float:
    """Return the operations for each byte processed."""
    return w.ops_per_byte + w.ops_per_block / w.block


def refetched(w: Stream, sram_bytes: float, value_bytes: float) -> tuple[float, float]:
    """Return the DRAM reads and writes for each byte processed that the best tiling adds to those stated.

    An SRAM too small for any tile counts as the least that has one.
    """
    m, k, n = (w.matmul[side] for side in "mkn")
    best = tiling(m, k, n, max(sram_bytes, least_sram(m, k, n, value_bytes)), value_bytes)
    assert best
    multiplies, moved = operations(w) / (2.0 * m * k * n * value_bytes), best.reads + best.writes
    more = max(multiplies * moved - w.dram_read - w.dram_write, 0.0)
    return more * best.reads / moved, more * best.writes / moved
