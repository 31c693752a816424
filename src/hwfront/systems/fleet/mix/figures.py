"""The figures that an evaluation gives of a mix."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MemberFigures:
    """The worst over its pools and modes."""

    time_per_token_s: float | None
    first_token_s: float | None
    latency_s: float | None
    max_items_per_s: float | None
    """Requests a second, with all the workloads scaled together until a pool is full."""
    tokens_per_s: float
    """Output tokens, on average over the modes."""


@dataclass(frozen=True)
class MixModeFigures:
    share: float
    accelerators: int
    """At work."""
    power_w: float | None
    utilisation: float | None
    bottleneck: str
    """The fullest pool; empty where nothing runs."""


@dataclass(frozen=True)
class StockFigures:
    part: str
    used: int
    """At the peak."""
    owned: int
    bought: int
    usd_per_year: float | None
    committed: int
    """In the cheapest split between committed and on-demand capacity, which the next two describe."""
    on_demand_hours_per_year: float
    split_usd_per_year: float | None


@dataclass(frozen=True)
class MixFigures:
    used: int
    bought: int
    basis: str
    accelerator_hours_per_year: float
    """At work."""
    parts: list[StockFigures]
    expected_error: dict[str, float]
    """The largest of its pools'."""


@dataclass(frozen=True)
class MixServingFigures:
    tokens_per_s: float
    usd_per_million_tokens: float | None
    revenue_usd_per_year: float | None = None
    profit_usd_per_year: float | None = None
    margin: float | None = None
    break_even_output_usd_per_million_tokens: float | None = None
