"""This module holds what a language model needs to know of the hardware, and the time of a collective on it.

Every figure may be an array, one entry a candidate design.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hwfront.core.arrays import Column, once


@dataclass(frozen=True, eq=False)
class Device:
    """This is one accelerator. Its times must never rise when one of these figures does, bar `domain` and the flags."""

    flops: Column
    """This is the FLOP/s of a large multiply at the workload's precision: the dense peak × the part's matmul share."""
    flops16: Column
    """This is the FLOP/s of such a multiply at 16 bits."""
    bandwidth: Column
    """This is the peak B/s of its memory."""
    memory: Column
    """Its memory holds this many bytes."""
    fabric: Column
    """This is the peak B/s in each direction, within its scale-up domain."""
    domain: Column
    """This many accelerators are on one fabric. It is 1 if there is none."""
    network: Column
    """This is the peak B/s in each direction, of its NICs together."""
    most_network: Column = 1e15
    """Its PCIe link and its server can carry NICs of this many B/s."""
    mesh: Column = 0.0
    """This is 1 if its fabric is a link to each peer, with no switch."""
    in_fp4: Column = 0.0
    """This is 1 if `flops` is of FP4 units, which reach less of their peak."""
    speed: Column = 1.0
    """This is the measured over the modelled speed, for its kind of workload. Every time is divided by it."""

    def with_nics(self, rate: Column) -> Self:
        """Return the device with NICs that carry `rate` B/s together."""
        return replace(self, network=np.clip(rate, 1.0, self.most_network))

    def padded(self, tokens: Column) -> Column:
        """Return the tokens' worth of time that a multiply of so many takes."""
        return tokens


@dataclass(frozen=True, eq=False)
class ArrayDevice(Device):
    """This device's compute is an array, on which a thin multiply leaves elements idle."""

    tile: Column = 1.0
    """Tokens come in whole tiles of this many, and count as at least `least`. `fill` more stand for fill and drain."""
    least: Column = 0.0
    fill: Column = 0.0

    def padded(self, tokens: Column) -> Column:
        return (np.maximum(np.ceil(tokens / self.tile) * self.tile, self.least) + self.fill) * (np.asarray(tokens) > 0)


@dataclass(frozen=True, eq=False)
class DeviceGroup:
    """A group is `size` accelerators that exchange data, each `stride` places from the next.

    They are placed in order, so the group has as many members in a domain as fit there, and crosses the network for
    the rest.
    """

    device: Device
    size: Column
    stride: Column
    share: float
    """A collective achieves this share of a link's peak rate."""
    fabric_hop: float
    """Each doubling of the members in a domain takes these seconds, and each of the domains takes `network_hop`."""
    network_hop: float

    @once
    def inside(self) -> Column:
        """This many members are in one domain."""
        return np.clip(np.floor(self.device.domain / self.stride), 1, self.size)

    @once
    def domains(self) -> Column:
        return np.ceil(self.size / self.inside)

    def _fabric(self, peers: Column) -> Column:
        """Return the B/s to so many peers at once. A switch gives them the whole rate, and a mesh only their links."""
        links = np.maximum(peers, 1) / np.maximum(self.device.domain - 1, 1)
        return self.device.fabric * np.where(self.device.mesh, links, 1.0)

    @once
    def _delay(self) -> Column:
        return self.fabric_hop * np.log2(self.inside) + self.network_hop * np.log2(self.domains)

    @once
    def _to_all(self) -> Column:
        return self._fabric(self.inside - 1)

    def _time(self, on_fabric: Column, on_network: Column) -> Column:
        """Return the seconds for each member to send so many bytes on the fabric and on the network."""
        return self._delay + (on_fabric / self._to_all + on_network / self.device.network) / self.share

    def gather(self, total: Column) -> Column:
        """Return the seconds to all-gather or reduce-scatter `total` bytes: rings within domains, then between them."""
        inside, domains = self.inside, self.domains
        return self._time(total * (1 - 1 / inside), total / inside * (1 - 1 / domains))

    def all_reduce(self, total: Column) -> Column:
        return 2 * self.gather(total)

    def all_to_all(self, each: Column) -> Column:
        """Return the seconds for every member to spread `each` bytes evenly over the group."""
        inside = self.inside
        return self._time(each * (inside - 1) / self.size, each * (1 - inside / self.size))

    def to_experts(self, each: Column, copies: Column, domains_reached: Column) -> Column:
        """Return the seconds for every member to send `each` bytes to `copies` members, in `domains_reached` domains.

        The bytes cross the network once for each other domain, whose fabric then hands them round.
        """
        return self._time(each * copies * (1 - 1 / self.inside), each * domains_reached * (1 - 1 / self.domains))

    def pass_on(self, each: Column) -> Column:
        """Return the seconds for every member to send `each` bytes to the next, at the pace of the slowest hop."""
        by_fabric = self.fabric_hop + each / self._fabric(1) / self.share
        by_network = self.network_hop + each / self.device.network / self.share
        return np.where(self.size > 1, np.where(self.domains > 1, by_network, by_fabric), 0.0)
