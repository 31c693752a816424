"""DRAM, on the accelerator and on the host."""

import numpy as np

from hwfront.components.table import JOULES_PER_BYTE, Array, Channel, Options, Site, Table, transfer


def _in_band_ecc(options: Options) -> Array:
    """1 where check bits take the data's own bus and cells."""
    return options["ecc"] * options.has("family", "LPDDR", "LPDDR6", "GDDR")


def _channel(options: Options, site: Site, reads: float, writes: float, access: str) -> Channel:
    """capacity = count × MT/s × bits/8 × data share × pattern × turnaround × ECC, in B/s.

    turnaround = 1 − k·2·min(R, W)/(R + W)
    """
    refresh = np.full(len(options.rows), site.constant("dram_refresh_share.other"))
    for family in ("DDR", "GDDR"):
        refresh[options.has("family", family)] = site.constant(f"dram_refresh_share.{family}")
    mix = 2 * min(reads, writes) / (reads + writes) if reads + writes else 0.0
    ledger = {
        "metadata bits": options.figure("data_share"),
        "refresh": refresh,
        "row misses": site.constant(f"dram_pattern_share.{access}") / refresh,
        "turnaround": 1 - site.constant(f"dram_turnaround_loss.{access}") * mix,
        "ECC": 1 - _in_band_ecc(options) * (1 - site.constant("ecc_bandwidth_share")),
    }
    raw = options["count"] * options.figure("mt_per_s") * 1e6 * options.figure("bits") / 8
    return Channel("reads and writes", reads + writes, raw, ledger)


def _holds(options: Options, site: Site) -> Array:
    """Bytes."""
    kept = 1 - _in_band_ecc(options) * (1 - site.constant("ecc_capacity_share"))
    return options["count"] * options.figure("capacity_gb") * 1e9 * kept


def _price(options: Options) -> Array:
    """$ = GB × $/GB × √(grade / the grade that the price is for)"""
    grade = np.sqrt(options.figure("mt_per_s") / options.figure("priced_at_mt_per_s"))
    return options["count"] * options.figure("capacity_gb") * options.figure("usd_per_gb") * grade


def device(options: Options, site: Site) -> Table:
    channel = _channel(options, site, site.traffic("in"), site.traffic("out"), site.scenario.workload.access)
    count, pj_per_bit, stacked = options["count"], options.figure("pj_per_bit"), options.has("family", "HBM")
    stage = transfer("DRAM", site, channel, "dram", options.figure("latency_ns") * 1e-9)
    return Table(
        channels=(channel,),
        stages=(stage,) if site.flows else (),
        joules=site.traffic() * pj_per_bit * JOULES_PER_BYTE,
        idle_w=count * options.figure("standby_w"),
        flat_out_w=channel.capacity * (pj_per_bit + site.constant("sram_pj_per_bit")) * JOULES_PER_BYTE,
        area=count * options.figure("phy_mm2"),
        edge=count * options.figure("edge_mm"),
        packaged_usd=_price(options),
        interposer_mm2=count * stacked * site.constant("interposer_mm2_per_stack"),
        holds=_holds(options, site),
        settings={"interposer": stacked.astype(float)},
    )


def host(options: Options, site: Site) -> Table:
    """Each byte that passes is written once and read once."""
    channel = _channel(options, site, site.traffic(), site.traffic(), "block")
    return Table(
        channels=(channel,),
        joules=channel.demand * options.figure("pj_per_bit") * JOULES_PER_BYTE,
        idle_w=options["count"] * options.figure("standby_w"),
        usd=_price(options),
        holds=_holds(options, site),
    )
