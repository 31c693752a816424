"""A layout says how many accelerators there are, and how they are grouped."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Layout:
    per_node: int
    nodes: int
    domain: int

    @property
    def accelerators(self) -> int:
        return self.per_node * self.nodes

    @property
    def joined(self) -> int:
        """This many accelerators really share a domain."""
        return min(self.domain, self.accelerators)

    @property
    def nodes_together(self) -> int:
        """This many nodes must share a rack, because a domain lies in one."""
        return math.ceil(self.joined / self.per_node)

    @property
    def rounds(self) -> dict[str, float]:
        """This says how often a stage pays its fixed delay. A collective does so 2·log₂(members) times."""
        domains = self.accelerators / self.joined
        return {"once": 1.0, "in domain": 2 * math.log2(self.joined), "across domains": 2 * math.log2(domains)}

    @property
    def reach(self) -> Literal["alone", "domains", "one domain"]:
        return "one domain" if self.domain >= self.accelerators else "domains" if self.domain > 1 else "alone"
