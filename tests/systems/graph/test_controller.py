"""The memory controller, against arithmetic and a published measurement."""

import numpy as np
import pytest
from conftest import read_csv

from hwfront import InputError
from hwfront.inputs.catalog import extended, figures_of, shipped
from hwfront.systems.components.controller import controller
from hwfront.systems.components.table import Options

CHANNELS = {"GDDR7": 4, "LPDDR6": 2, "HBM2": 16, "HBM2E": 16, "DDR4": 1, "DDR3": 1}
"""Of one unit, where the standard differs from the reference's figure for the family."""


def run(*parts, reads=1, writes=0, access="stream", request=64, queue=32, batch=16, own=None):
    catalog = extended([("own.toml", own)] if own else [])
    options = Options([{"part": part} for part in parts], catalog.parts["dram"])
    return controller(options, catalog.constants, reads, writes, access, request, queue, batch)


def test_genoa_stream_triad_is_within_a_tenth():
    """A request holds a 32-bit DDR5-4800 channel for 3.33 ns. Dell measured 376 of 460.8 GB/s."""
    found = run("DDR5-4800", reads=2, writes=1)
    assert found.efficiency == pytest.approx(0.925 * (10 / 3) / (10 / 3 + 15 / 3 / 16))
    assert found.binds == "bus" and 460.8 * found.efficiency == pytest.approx(376, rel=0.1)


def test_8_requests_do_not_fill_an_hbm3e_channel():
    """8 requests of 2 ns cover 16 ns of the 14 + 2 + 0.1 × 28 for which each holds its place."""
    found = run(*["HBM3E-8000"] * 3, queue=np.array([8, 9, 10]))
    assert found.binds.tolist() == ["queue", "queue", "bus"] and (found.queue_to_fill == 10).all()
    assert found.efficiency == pytest.approx(0.965 * np.array([16 / 18.8, 18 / 18.8, 1]))


@pytest.mark.parametrize("part", ["GDDR7-32000", "GDDR6-20000", "HBM2E-3600", "HBM4-8000", "LPDDR6-10667", "DDR4-3200"])
def test_a_stream_of_reads_comes_near_the_table_of_patterns(part):
    assert run(part).efficiency == pytest.approx(0.92, abs=0.05)


def test_small_random_requests_wait_for_activates_and_waste_their_burst():
    """A 32 B burst takes 1 ns, and 95 % of them open a row, of which 12 ns allow four."""
    found = run("HBM3E-8000", access="random", request=8, queue=256)
    assert found.binds == "activates" and found.efficiency == pytest.approx(0.965 / (0.95 * 3) * 8 / 32)


@pytest.mark.parametrize(("access", "miss"), [("stream", 0.1), ("block", 0.4), ("random", 0.95)])
@pytest.mark.parametrize(("size", "queue"), [(64, 32), (20, 4), (100, 200), (32, 500)])
def test_every_part_follows_the_reference_timings(reference, access, miss, size, queue):
    timings = {row.pop("family"): row for row in read_csv(reference / "explorer" / "dram_timings.csv")}
    parts = shipped().parts["dram"]
    found = run(*parts, reads=3, writes=1, access=access, request=size, queue=queue, batch=8)
    for part, efficiency, binds in zip(parts.values(), found.efficiency, found.binds, strict=True):
        f = {key: part.bits / 32 if v == "bits/32" else float(v) for key, v in timings[part.family].items()}
        moved = -(-size // f["burst_bytes"]) * f["burst_bytes"]
        channels = CHANNELS.get(part.type, f["channels_per_unit"])
        f["banks"] = {"DDR3": 8, "DDR4": 16}.get(part.type, f["banks"])
        t = moved / (part.mt_per_s * part.bits / 8e3 * part.data_share / channels)
        opened = min(min(f["banks"], queue) / (f["tras_ns"] + f["trp_ns"]), 4 / f["tfaw_ns"], 1 / f["trrd_ns"])
        trip = f["trcd_ns"] + t + miss * (f["trp_ns"] + f["trcd_ns"])
        limits = {"bus": 1, "activates": t / miss * opened, "queue": queue * t / trip}
        turnaround = t / (t + 0.25 / 8 * (f["twtr_ns"] + f["trtw_ns"]))
        assert efficiency == pytest.approx((1 - f["refresh_share"]) * min(limits.values()) * turnaround * size / moved)
        assert limits[binds] == pytest.approx(min(limits.values()))


def test_an_own_part_takes_what_it_does_not_state_from_its_family():
    bare = figures_of(shipped().parts["dram"]["HBM3E-8000"])
    del bare["channels"]
    own = {"dram": {"bare": bare, "alike": {"like": "HBM3E-8000"}, "slow": {"like": "bare", "trcd_ns": 166}}}
    found = run("HBM3E-8000", "bare", "alike", "slow", queue=8, own=own)
    assert found.efficiency == pytest.approx(0.965 * 16 / np.array([18.8, 18.8, 18.8, 186]))
    with pytest.raises(InputError, match=r"own.toml: dram.HBM3E-8000.banks = 0: must be a whole number"):
        run("HBM3E-8000", own={"dram": {"HBM3E-8000": {"banks": 0}}})


def test_no_traffic_and_no_row_misses_leave_only_refresh():
    own = {"constants": {"controller_row_hit_share": {"stream": 1}}}
    assert run("DDR5-4800", reads=0, own=own).efficiency == pytest.approx(0.925)
