"""The blocks of a design and the wires between them."""

from dataclasses import dataclass

from hwfront.system.evaluation import Evaluation


@dataclass(frozen=True)
class Block:
    slot: str
    on_host: bool
    copies: int
    """How many of the slot the system has."""
    units: int
    """How many parts that makes, where a slot holds several."""


@dataclass(frozen=True)
class Outline:
    blocks: list[Block]
    """In the order in which data meets them."""
    wires: list[tuple[str, str]]


def of(evaluation: Evaluation) -> Outline:
    a = evaluation._terms
    graph = a.sheet.graph
    blocks = [Block(s, a.on_host(s), a.copies(s), a.copies(s) * a.design[s].get("count", 1)) for s in graph]
    return Outline(blocks, list(graph.edges))
