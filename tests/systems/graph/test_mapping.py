"""A multiply on an array and in its SRAM, against arithmetic and against running the loops."""

import itertools
import random

import numpy as np
import pytest
from conftest import ROOT, read_csv

from hwfront.systems.work.mapping import least_sram, on_array, tiling


@pytest.mark.parametrize("m", [1, 8, 4096])
def test_an_exact_weight_stationary_multiply_loses_only_fill_and_drain(m):
    mapping = on_array(m, 4096, 4096, 64, 32, 16, False)
    assert (mapping.spatial, mapping.parallel, mapping.split_k) == (1, 1, 1)
    assert mapping.utilisation == pytest.approx(m / (m + 32 + 16))


def test_16384_tiles_take_1747_cores_ten_waves():
    mapping = on_array(4096, 4096, 4096, 1747, 32, 32, False)
    assert mapping.cycles == 10 * (4096 + 64)
    assert mapping.utilisation == pytest.approx(4096 / 4160 * 16384 / 17470)


def test_a_decode_batch_splits_k_over_idle_cores():
    """8 × 4,096 outputs are 128 tiles, a quarter full, so 8 of the 1,100 cores share each."""
    mapping = on_array(8, 4096, 4096, 1100, 32, 32, True)
    assert (mapping.split_k, mapping.cycles, mapping.spatial) == (8, 512 + 64, 0.25)
    assert (mapping.temporal, mapping.parallel) == pytest.approx((512 / 576, 1024 / 1100))


def dealt(m, k, n, cores, rows, columns, output_stationary):
    """Cycles and split, from dealing each piece of each tile to the core that is free first."""
    held, streamed = (m, k) if output_stationary else (k, m)
    tiles = len(range(0, held, rows)) * len(range(0, n, columns))
    results = []
    for split in range(1, max(cores // tiles, 1) + 1 if output_stationary else 2):
        busy = [0] * cores
        for piece in [len(range(i, streamed, split)) for i in range(split)] * tiles:
            busy[busy.index(min(busy))] += piece + rows + columns
        results.append((max(busy), split))
    return min(results)


def test_candidates_in_arrays_match_dealing_the_tiles():
    rng = np.random.default_rng(1)
    cases = np.vstack([rng.integers(1, top, 300) for top in (30, 30, 30, 40, 12, 12)] + [rng.integers(0, 2, 300)])
    mapping = on_array(*cases)
    assert list(zip(mapping.cycles, mapping.split_k, strict=True)) == [dealt(*case) for case in cases.T.tolist()]
    assert mapping.utilisation == pytest.approx(cases[:3].prod(axis=0) / (mapping.cycles * cases[3:6].prod(axis=0)))
    assert (mapping.split_k > 1).sum() > 30


@pytest.mark.parametrize("output_stationary", [False, True])
def test_more_cores_are_never_slower(output_stationary):
    assert (np.diff(on_array(70, 1000, 300, np.arange(1, 3000), 16, 32, output_stationary).cycles) <= 0).all()


def test_cycles_against_scalesim():
    """SCALE-Sim loads a tile's weights before it starts, in `rows` cycles; here they load behind the tile before."""
    recorded = read_csv(ROOT / "benchmarks" / "scalesim_cycles.csv")
    m, k, n, rows, columns, theirs = (np.array([int(r[key]) for r in recorded]) for key in list(recorded[0])[1:])
    outputs = np.array([r["dataflow"] == "os" for r in recorded])
    ours = on_array(m, k, n, 1, rows, columns, outputs).cycles
    assert min(outputs.sum(), (~outputs).sum()) >= 10 and m.min() == 1
    assert ours[outputs] == pytest.approx(theirs[outputs], rel=0.02)
    assert ours[~outputs & (m >= 8 * rows)] == pytest.approx(theirs[~outputs & (m >= 8 * rows)], rel=0.1)
    tiles = np.ceil(np.where(outputs, m, k) / rows) * np.ceil(n / columns)
    assert (ours + tiles * (rows * ~outputs - 2) - 1 == theirs).all()


def traffic(shape, tile, order, value_bytes):
    """Runs the loops with one tile of each matrix on chip: bytes read, and bytes written."""
    reads, writes, on_chip, summed = 0, 0, {}, {}
    starts = [range(0, shape[axis], tile[axis]) for axis in order]
    steps = [[step[order.index(axis)] for axis in range(3)] for step in itertools.product(*starts)]
    for at, following in zip(steps, [*steps[1:], None], strict=True):
        m, k, n = (min(tile[axis], shape[axis] - at[axis]) for axis in range(3))
        for name, where, size in (("inputs", at[:2], m * k), ("weights", at[1:], k * n)):
            reads += size * value_bytes * (on_chip.get(name) != where)
            on_chip[name] = where
        where = (at[0], at[2])
        reads += m * n * 4 * (where in summed and on_chip["sums"] != where)
        on_chip["sums"], summed[where] = where, summed.get(where, 0) + k
        if following is None or (following[0], following[2]) != where:
            writes += m * n * (value_bytes if summed[where] == shape[1] else 4)
    return reads, writes


def needs(tile, value_bytes):
    m, k, n = tile
    return 2 * (m * k * value_bytes + k * n * value_bytes + m * n * 4)


def test_the_tiling_is_the_best_of_every_tile_and_loop_order():
    rng, held = random.Random(2), set()
    cases = [((12, 40, 2), 200, 4, 2), ((2, 40, 12), 200, 4, 2)]
    for _ in range(60):
        shape = tuple(rng.randint(1, 9) for _ in range(3))
        cases.append((shape, rng.randint(30, 260), rng.choice([0.5, 1, 2, 4]), rng.choice([1, 2, 3])))
    for shape, sram, value_bytes, least in cases:
        sides = [range(min(least, size), size + 1) for size in shape]
        tiles = [tile for tile in itertools.product(*sides) if needs(tile, value_bytes) <= sram]
        found = tiling(*shape, sram, value_bytes, least)
        assert (found is None) == (not tiles)
        if found:
            orders = list(itertools.permutations(range(3)))
            best = min(sum(traffic(shape, tile, order, value_bytes)) for tile in tiles for order in orders)
            assert found.reads + found.writes == best and (tile := (found.m, found.k, found.n)) in tiles
            order = {"outputs": (0, 2, 1), "weights": (1, 2, 0), "inputs": (0, 1, 2)}[found.held]
            assert traffic(shape, tile, order, value_bytes) == (found.reads, found.writes)
            held.add(found.held)
    assert held == {"outputs", "weights", "inputs"}


def test_traffic_falls_with_sram_to_each_matrix_once():
    found = [tiling(4096, 4096, 4096, sram, 1) for sram in np.geomspace(4e3, 5e7, 80)]
    assert (np.diff([t.reads + t.writes for t in found]) <= 0).all()
    assert found[0].reads > 100 * found[-1].reads
    assert (found[-1].reads, found[-1].writes, found[-1].spills) == (2 * 4096**2, 4096**2, False)


def test_the_least_sram_is_where_a_tiling_begins():
    least = least_sram(8, 4096, 4096, 2, 32)
    assert least == 2 * (8 * 32 * 2 + 32 * 32 * 2 + 8 * 32 * 4)
    assert tiling(8, 4096, 4096, least - 1, 2, 32) is None
    found = tiling(8, 4096, 4096, least, 2, 32)
    assert (found.m, found.k, found.n) == (8, 32, 32)
