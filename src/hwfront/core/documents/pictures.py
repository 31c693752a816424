"""The blocks that are drawn to scale: a chip's floorplan, and racks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from hwfront.core.documents.blocks import Block


@dataclass(frozen=True)
class PackageFigures:
    """What one accelerator's package holds. Of the DRAM, that is only HBM."""

    dies: int
    die_mm2: float
    stacks: int
    stack_mm2: float
    """Of each, as `die_mm2` is."""
    covered_mm2: float
    """By the dies and the stacks together."""


@dataclass(frozen=True)
class Floorplan(Block):
    areas_mm2: Mapping[str, float]
    """The area of each part of the die, by its name in words."""
    package: PackageFigures
    reticle_mm2: float


@dataclass(frozen=True)
class Rack:
    """`count` racks that are filled alike."""

    count: int
    nodes: int
    full_load_w: float


@dataclass(frozen=True)
class Elevation(Block):
    pool: str | None
    """The slot of a fleet whose accelerators these are."""
    limit_w: float
    node_w: float
    """Of a full one, at full load."""
    racks: list[Rack]
