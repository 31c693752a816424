"""A chart shows strips of bands and panels of series, one under another, over one horizontal axis."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    title: str
    show: Callable[[float, int], str]
    """This function shows a value to so many digits, with its unit."""
    log: bool | None = None
    zero: bool = False
    """This says whether a linear axis starts at 0."""
    whole: bool = False
    tight: bool = False
    """This says whether it ends at its values, with no margin."""
    per: float = 1.0
    """Its ticks are round numbers of this unit, and `show` is given those numbers."""


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    label: str = ""
    """This is written beside the mark if there is room."""
    tip: str = ""
    design: str | None = None
    """This is the design that a click on it chooses."""


@dataclass(frozen=True)
class Series:
    name: str
    """This is for the legend, which lists a name once and an empty one never."""
    marks: Sequence[Mark]
    tone: str = "blue"
    shape: str | None = None
    joined: bool = True
    dashes: str | None = None


@dataclass(frozen=True)
class Guide:
    """This is a line across the chart."""

    value: float
    label: str = ""
    tone: str = "ink"


@dataclass(frozen=True)
class Panel:
    y: Axis
    series: Sequence[Series]
    rules: Sequence[Guide] = ()
    height: int = 220


@dataclass(frozen=True)
class Shading:
    low: float
    high: float
    tone: str
    label: str = ""
    start: str = ""
    """This is written under the shading's left end."""


@dataclass(frozen=True)
class Strip:
    title: str
    spans: Sequence[Shading]
    height: int = 22


@dataclass(frozen=True)
class Chart:
    description: str
    """This describes the chart for those who cannot see it."""
    x: Axis
    panels: Sequence[Panel] = ()
    strips: Sequence[Strip] = ()
    rules: Sequence[Guide] = ()
    reach: Sequence[float] = ()
    """These are values that the horizontal axis must hold, besides those drawn."""
    note: str = ""
