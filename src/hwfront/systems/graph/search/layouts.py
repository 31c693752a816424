"""Layouts come in ranges of node counts, which the search bounds at once and splits when it must."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from hwfront.core.arrays import Array, Indices
from hwfront.core.choices import Span
from hwfront.core.design import LAYOUT
from hwfront.core.formulas import Values
from hwfront.inputs.errors import InputError
from hwfront.inputs.parts import Fabric
from hwfront.systems.components.grouping import MOST_NODES
from hwfront.systems.graph.model.layout import Layout
from hwfront.systems.graph.search.domains import Domains

if TYPE_CHECKING:
    from hwfront.systems.graph.system import GraphSystem

OF_A_LAYOUT = ("accelerators", "domain", "ungrouped")
"""The layout alone settles these metrics."""
MOST_CHAINS = 4096
MOST_LAYOUTS = 20_000_000
NARROW = 8
"""So few layouts are cheaper to bound together than in halves."""


@dataclass(frozen=True, eq=False)
class Chain:
    """A chain is layouts that differ only in their number of nodes, and so share a graph."""

    per_node: int
    domain: int | None
    """This is None for one domain of all the accelerators, however many."""
    counts: Indices
    """These are the numbers of nodes, ascending."""


@dataclass(frozen=True)
class Region:
    """A region is the layouts of a chain from index `first` to `last`, inclusive."""

    chain: Chain
    first: int
    last: int

    @property
    def is_one_layout(self) -> bool:
        return self.first == self.last

    @property
    def layout(self) -> Layout:
        """This is its smallest layout."""
        chain, nodes = self.chain, int(self.chain.counts[self.first])
        return Layout(chain.per_node, nodes, chain.domain or chain.per_node * nodes)

    @property
    def most_nodes(self) -> int:
        return int(self.chain.counts[self.last])

    def index_of(self, nodes: Array) -> Indices:
        """Return the index of the smallest layout here with at least so many nodes, or one past `last`."""
        whole = np.ceil(np.minimum(nodes, 1e15)).astype(np.intp)
        return np.searchsorted(self.chain.counts[self.first : self.last + 1], whole) + self.first

    def split(self, at: int) -> list[Region]:
        """`at` is the layout that the region's most promising design needs: it comes first, on its own.

        What lies on each side is halved too, on a log scale, so that any path through the tree is short.
        """
        middle = int(self.index_of(np.array(math.sqrt(float(self.chain.counts[at]) * self.most_nodes))))
        middle = max(at, min(middle, self.last - 1, 2 * at + 1))
        low = int(self.index_of(np.array(math.sqrt(float(self.chain.counts[at]) * self.layout.nodes))))
        low = low if at - self.first > NARROW else at
        ends = [(at, at), (self.first, low - 1), (low, at - 1), (at + 1, middle), (middle + 1, self.last)]
        return [replace(self, first=first, last=last) for first, last in ends if first <= last]


def _counts(domains: Domains, per_node: int) -> Indices:
    scenario, problem = domains.scenario, domains.system
    chosen = scenario.search.get(LAYOUT, {}).get("nodes", Span())
    if scenario.is_kept(LAYOUT, "nodes") or not isinstance(chosen, Span):
        return np.array(domains.values(LAYOUT, "nodes"))
    least, limit = problem.bound_on("accelerators", "at least") or 0, problem.bound_on("accelerators") or math.inf
    most = chosen.max or max(domains.most_accelerators() // per_node, chosen.min or 0, least // per_node + 1)
    return np.arange(int(chosen.min or 1), int(min(most, limit / per_node, MOST_NODES)) + 1)


def _allowed(problem: GraphSystem, chain: Chain) -> Chain:
    """Return the layouts of a chain that meet the constraints on the layout alone."""
    constraints = [c for c in problem.constraints if c.slot is None and c.metric in OF_A_LAYOUT]
    if not constraints:
        return chain
    accelerators, broken = chain.counts * chain.per_node, np.zeros(len(chain.counts), dtype=bool)
    given = problem.inputs(Layout(1, 1, 1)) | {"accelerators": accelerators, "domain": chain.domain or accelerators}
    for constraint in constraints:
        broken |= constraint.is_broken(Values(problem.metrics, given)[constraint.metric], float(constraint.bound))
    return replace(chain, counts=chain.counts[~broken])


def _domains(domains: Domains, per_node: int, counts: Indices) -> Iterator[Chain]:
    """By default a domain is the peer group, the given design's, or everything if that spares the network."""
    scenario, accelerators = domains.scenario, counts * per_node
    workload, given = scenario.workload, domains.given[LAYOUT]
    if not workload.has_peers:
        yield Chain(per_node, 1, counts)
    elif scenario.is_stated(LAYOUT, "domain"):
        for domain in domains.values(LAYOUT, "domain"):
            yield from (
                Chain(per_node, domain, counts[side]) for side in (accelerators <= domain, accelerators > domain)
            )
    else:
        sizes = {workload.peer_group, min(given["domain"], given["per_node"] * given["nodes"])}
        largest = max(
            p.max_domain for parts in scenario.parts.values() for p in parts.values() if isinstance(p, Fabric)
        )
        together = accelerators <= largest if workload.peer_out else np.isin(accelerators, list(sizes))
        yield Chain(per_node, None, counts[together])
        yield from (Chain(per_node, size, counts[accelerators > size]) for size in sorted(sizes))


def chains(domains: Domains) -> list[Chain]:
    scenario = domains.scenario
    sizes = domains.values(LAYOUT, "per_node")
    nodes_matter = any(map(scenario.is_on_host, scenario.design))
    if not nodes_matter and not any(scenario.is_stated(LAYOUT, name) for name in ("per_node", "nodes")):
        sizes = sorted({1, domains.given[LAYOUT]["per_node"]})
    if len(sizes) * len(domains.values(LAYOUT, "domain")) > MOST_CHAINS:
        fix = f"gives more than {MOST_CHAINS:,} pairs of per_node and domain; list fewer values"
        raise InputError(scenario.problem("search.layout", fix))
    found, layouts = [], 0
    for chain in (chain for per_node in sizes for chain in _domains(domains, per_node, _counts(domains, per_node))):
        chain = _allowed(domains.system, chain)
        found += [chain] if len(chain.counts) else []
        if (layouts := layouts + len(chain.counts)) > MOST_LAYOUTS:
            fix = f"gives more than {MOST_LAYOUTS:,} layouts; list fewer values, or lower the most nodes"
            raise InputError(scenario.problem("search.layout", fix))
    return found
