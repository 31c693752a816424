"""What an LLM workload needs to know of the hardware, and the time of a collective on it.

Every figure may be an array, one entry a candidate design.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.float64] | float


@dataclass(frozen=True, eq=False)
class Device:
    """One accelerator. A workload's times must never rise when one of these figures does, except `domain`."""

    flops: Column
    """FLOP/s of a large matrix multiply at the workload's precision: the dense peak × the part's matmul share."""
    flops16: Column
    """The same at 16 bits."""
    bandwidth: Column
    """Peak B/s of its memory."""
    memory: Column
    """Bytes."""
    fabric: Column
    """Peak B/s in each direction, within its scale-up domain."""
    domain: Column
    """Accelerators on one fabric; 1 if it has none."""
    network: Column
    """Peak B/s in each direction, of its NICs together."""

    def padded(self, tokens: Column) -> Column:
        """The tokens' worth of time that a multiply of so many takes."""
        return tokens


@dataclass(frozen=True, eq=False)
class ArrayDevice(Device):
    """One whose compute is an array, on which a thin multiply leaves elements idle."""

    tile: Column
    """Tokens come in whole tiles of this many, and count as at least `least`. `fill` more stand for fill and drain."""
    least: Column
    fill: Column

    def padded(self, tokens: Column) -> Column:
        return (np.maximum(np.ceil(tokens / self.tile) * self.tile, self.least) + self.fill) * (np.asarray(tokens) > 0)


@dataclass(frozen=True, eq=False)
class Group:
    """Accelerators that exchange data: `size` of them, each `stride` places from the next.

    They are placed in order, so the group has as many members in a domain as fit there, and crosses the network for
    the rest.
    """

    device: Device
    size: Column
    stride: Column
    share: float
    """Of a link's peak rate that a collective achieves."""
    fabric_hop: float
    """Seconds for each doubling of the members in a domain; `network_hop` likewise for the domains."""
    network_hop: float

    @property
    def inside(self) -> Column:
        """Members in one domain."""
        return np.clip(np.floor(self.device.domain / self.stride), 1, self.size)

    @property
    def domains(self) -> Column:
        return np.ceil(self.size / self.inside)

    def _time(self, on_fabric: Column, on_network: Column) -> Column:
        """For so many bytes sent by each member."""
        delay = self.fabric_hop * np.log2(self.inside) + self.network_hop * np.log2(self.domains)
        return delay + (on_fabric / self.device.fabric + on_network / self.device.network) / self.share

    def gather(self, total: Column) -> Column:
        """Seconds for an all-gather or a reduce-scatter of `total` bytes: rings within domains, then between them."""
        inside, domains = self.inside, self.domains
        return self._time(total * (1 - 1 / inside), total / inside * (1 - 1 / domains))

    def all_reduce(self, total: Column) -> Column:
        return 2 * self.gather(total)

    def all_to_all(self, each: Column) -> Column:
        """Seconds for every member to spread `each` bytes evenly over the group."""
        inside = self.inside
        return self._time(each * (inside - 1) / self.size, each * (1 - inside / self.size))

    def pass_on(self, each: Column) -> Column:
        """Seconds for every member to send `each` bytes to the next, at the pace of the slowest hop."""
        by_fabric = self.fabric_hop + each / self.device.fabric / self.share
        by_network = self.network_hop + each / self.device.network / self.share
        return np.where(self.size > 1, np.where(self.domains > 1, by_network, by_fabric), 0.0)
