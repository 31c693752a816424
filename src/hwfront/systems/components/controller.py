"""This model of the memory controller gives DRAM's efficiency from the part's timings, channel by channel."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hwfront.core.arrays import Array, Column
from hwfront.systems.components.table import Options

ACTIVATES_IN_WINDOW = 4
"""The window tFAW allows this many activates."""


@dataclass(frozen=True, eq=False)
class Controller:
    """Each of these figures of a controller has one entry an option."""

    ledger: dict[str, Array]
    """This is the share of the data rate that each overhead leaves. Metadata bits and in-band ECC come on top."""
    binds: NDArray[np.str_]
    """This names what sets the pace: `bus`, `activates` or `queue`."""
    queue_to_fill: Array
    """A queue deeper than this many requests on a channel gains nothing."""

    @property
    def efficiency(self) -> Array:
        return np.asarray(math.prod(self.ledger.values()))


def _figure(options: Options, constants: Mapping[str, float], name: str) -> Array:
    """Return the part's own figure where it states one, otherwise its family's."""
    parts = [vars(options.parts[row["part"]]) for row in options.rows]
    return np.array([constants[f"controller_{name}.{p['family']}"] if p[name] is None else p[name] for p in parts])


def controller(
    options: Options,
    constants: Mapping[str, float],
    reads: Column,
    writes: Column,
    access: str,
    request_bytes: Column,
    queue: Column,
    write_batch: Column,
) -> Controller:
    """Model a controller. Only the ratio of `reads` to `writes` matters, and the queue and batch are for one channel.

    A channel completes one request in the longest of three times, in ns, with miss = 1 − the pattern's row hits:

    bus        t = the whole bursts that a request takes / the channel's data rate
    activates  miss × max((tRAS + tRP) / min(banks, queue), tFAW / 4, tRRD)
    queue      (tCL + t + miss × (tRP + tRCD)) / queue, by Little's law

    A request holds its place in the queue until its data has moved. The rest of the part's latency is spent outside the
    controller. tCL, from a read command to its data, is taken to equal tRCD, as it nearly does in every family.

    efficiency = (1 − refresh) × t / the longest × t / (t + write share / batch × (tWTR + tRTW)) × request / bursts
    """
    burst, banks, refresh = (_figure(options, constants, name) for name in ("burst_bytes", "banks", "refresh_loss"))
    rcd, rp, ras, rrd, faw, wtr, rtw = (
        _figure(options, constants, f"t{name}_ns") for name in ("rcd", "rp", "ras", "rrd", "faw", "wtr", "rtw")
    )
    miss = 1 - constants[f"controller_row_hit_share.{access}"]
    unit_bytes_per_ns = options.figure("mt_per_s") * 1e-3 * options.figure("bits") / 8 * options.figure("data_share")
    moved = np.ceil(request_bytes / burst) * burst
    bus = moved * options.figure("channels") / unit_bytes_per_ns
    spacing = np.maximum((ras + rp) / banks, np.maximum(faw / ACTIVATES_IN_WINDOW, rrd))
    activates = miss * np.maximum((ras + rp) / queue, spacing)
    in_flight = rcd + bus + miss * (rp + rcd)
    times = np.array([bus, activates, in_flight / queue])
    paced, longest = np.maximum(bus, activates), times.max(axis=0)
    total = np.asarray(reads + writes)
    write_share = writes / np.where(total > 0, total, 1)
    return Controller(
        ledger={
            "refresh": 1 - refresh,
            "activates": bus / paced,
            "queue": paced / longest,
            "turnaround": bus / (bus + write_share / write_batch * (wtr + rtw)),
            "burst use": request_bytes / moved,
        },
        binds=np.array(["bus", "activates", "queue"])[times.argmax(axis=0)],
        queue_to_fill=np.ceil(np.maximum(in_flight, miss * (ras + rp)) / np.maximum(bus, miss * spacing)).clip(1),
    )
