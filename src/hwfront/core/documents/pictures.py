"""This module holds the blocks that are drawn to scale: a chip's floorplan, and racks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from hwfront.core.documents.blocks import Block


@dataclass(frozen=True)
class PackageFigures:
    """This is what one accelerator's package holds. Of the DRAM, that is only HBM."""

    dies: int
    die_mm2: float
    stacks: int
    stack_mm2: float
    """This is the area of one stack, as `die_mm2` is that of one die."""
    covered_mm2: float
    """This is the area that the dies and the stacks cover together."""


@dataclass(frozen=True)
class Floorplan(Block):
    areas_mm2: Mapping[str, float]
    """This is the area of each part of the die, by its name in words."""
    package: PackageFigures
    reticle_mm2: float


@dataclass(frozen=True)
class Rack:
    """This stands for `count` racks that are filled alike."""

    count: int
    nodes: int
    full_load_w: float


@dataclass(frozen=True)
class Elevation(Block):
    pool: str | None
    """This is the slot of a fleet whose accelerators these are."""
    limit_w: float
    node_w: float
    """This is the power of a full node, at full load."""
    racks: list[Rack]
