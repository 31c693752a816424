"""This module says how much of a prompt need not be prefilled, because its prefix is still kept somewhere."""

from dataclasses import dataclass

import numpy as np

from hwfront.core.arrays import Array, Column
from hwfront.inputs.llm_keys import Serving
from hwfront.systems.fleet.llm.replica import Replica

TIERS = ("host_cache", "ssd_cache")


@dataclass(frozen=True, eq=False)
class Reuse:
    """Prefixes are equally popular, and a request goes to where its own is kept."""

    replica: Replica
    kept: list[Array]
    """These are the shares of prefixes in spare accelerator memory; there or on a host; and there or on an SSD."""

    @property
    def fresh(self) -> Array:
        """This many prompt tokens are left to prefill."""
        w = self.replica.workload
        return np.maximum(w.prompt - w.prefix * self.kept[-1], 1.0)

    def fetch(self, other: "Reuse") -> Column:
        """Return the mean seconds to load a prefix: Σ share in a tier × bytes an accelerator / the tier's rate.

        `other` is the other end of the box. The result is a lower bound if this end keeps less, else an upper one.
        """
        replica = self.replica
        shares = [np.maximum(self.kept[i + 1] - other.kept[i], 0) for i in range(len(TIERS))]
        slowness = sum(s / (replica.constants[f"{tier}_gb_per_s"] * 1e9) for s, tier in zip(shares, TIERS, strict=True))
        return slowness * replica.cache(replica.workload.prefix)


def reuse(replica: Replica, replicas: Array, batch: Column, per_node: Array) -> Reuse:
    """Requests in flight come first: prefixes get what memory is left. A batch that fits with all of them keeps all.

    Under a log or a least-loaded router, a replica finds only what it and its own hosts keep.
    """
    w, width = replica.workload, replica.tensor * replica.pipeline
    replicas = np.ones_like(replicas) if w.trace or w.routing == "least-loaded" else replicas
    size = np.maximum(replica.cache(w.prefix), 1.0)  # on each of the accelerators that share a request
    spare = np.maximum(replica.free * replica.attention_data - batch * replica.own_bytes, 0)
    nodes = np.ceil(replicas * width * replica.attention_data / per_node)
    all_fit = (replica.batch_bytes(w.prefixes) <= replica.free) & (not w.trace)
    counts = [
        np.where(all_fit, w.prefixes, replicas * np.floor(spare / size)),
        *(nodes * np.floor(getattr(w, tier) / (size * width)) for tier in TIERS),
    ]
    return Reuse(replica, list(np.minimum(np.cumsum(counts, axis=0) / w.prefixes, 1.0) * bool(w.prefix)))


def tiers_usd(w: Serving, constants: dict[str, float]) -> float:
    """Return the price of one node's tiers."""
    return float(sum(getattr(w, tier) / 1e9 * constants[f"{tier}_usd_per_gb"] for tier in TIERS)) * bool(w.prefix)
