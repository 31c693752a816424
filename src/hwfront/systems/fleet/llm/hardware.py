"""What an LLM workload needs to know of the hardware, and the time of a collective on it.

Every figure may be an array, one entry a candidate design.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hwfront.core.arrays import Column


@dataclass(frozen=True, eq=False)
class Device:
    """One accelerator. Its times must never rise when one of these figures does, bar `domain` and the flags."""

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
    most_network: Column = 1e15
    """The B/s of NICs that its PCIe link and its server can carry."""
    mesh: Column = 0.0
    """1 if its fabric is a link to each peer, with no switch."""
    in_fp4: Column = 0.0
    """1 if `flops` is of FP4 units, which reach less of their peak."""
    speed: Column = 1.0
    """Measured over modelled speed, for its kind of workload. Every time is divided by it."""

    def with_nics(self, rate: Column) -> Self:
        """`rate` is the B/s of its NICs together."""
        return replace(self, network=np.clip(rate, 1.0, self.most_network))

    def padded(self, tokens: Column) -> Column:
        """The tokens' worth of time that a multiply of so many takes."""
        return tokens


@dataclass(frozen=True, eq=False)
class ArrayDevice(Device):
    """One whose compute is an array, on which a thin multiply leaves elements idle."""

    tile: Column = 1.0
    """Tokens come in whole tiles of this many, and count as at least `least`. `fill` more stand for fill and drain."""
    least: Column = 0.0
    fill: Column = 0.0

    def padded(self, tokens: Column) -> Column:
        return (np.maximum(np.ceil(tokens / self.tile) * self.tile, self.least) + self.fill) * (np.asarray(tokens) > 0)


@dataclass(frozen=True, eq=False)
class DeviceGroup:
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

    @cached_property
    def inside(self) -> Column:
        """Members in one domain."""
        return np.clip(np.floor(self.device.domain / self.stride), 1, self.size)

    @cached_property
    def domains(self) -> Column:
        return np.ceil(self.size / self.inside)

    def _fabric(self, peers: Column) -> Column:
        """B/s to so many peers at once. A switch gives them the whole rate, and a mesh only the links to them."""
        links = np.maximum(peers, 1) / np.maximum(self.device.domain - 1, 1)
        return self.device.fabric * np.where(self.device.mesh, links, 1.0)

    def _time(self, on_fabric: Column, on_network: Column) -> Column:
        """For so many bytes sent by each member."""
        delay = self.fabric_hop * np.log2(self.inside) + self.network_hop * np.log2(self.domains)
        return delay + (on_fabric / self._fabric(self.inside - 1) + on_network / self.device.network) / self.share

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

    def to_experts(self, each: Column, copies: Column, domains_reached: Column) -> Column:
        """Seconds for every member to send `each` bytes to `copies` members, which lie in `domains_reached` domains.

        The bytes cross the network once for each other domain, whose fabric then hands them round.
        """
        return self._time(each * copies * (1 - 1 / self.inside), each * domains_reached * (1 - 1 / self.domains))

    def pass_on(self, each: Column) -> Column:
        """Seconds for every member to send `each` bytes to the next, at the pace of the slowest hop."""
        by_fabric = self.fabric_hop + each / self._fabric(1) / self.share
        by_network = self.network_hop + each / self.device.network / self.share
        return np.where(self.size > 1, np.where(self.domains > 1, by_network, by_fabric), 0.0)
