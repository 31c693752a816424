"""An evaluation gives these figures of a mix."""

from dataclasses import dataclass


@dataclass(frozen=True)
class MemberFigures:
    """These are one workload's worst figures over its pools and modes."""

    time_per_token_s: float | None
    first_token_s: float | None
    latency_s: float | None
    max_items_per_s: float | None
    """This is in requests a second, with all the workloads scaled together until a pool is full."""
    tokens_per_s: float
    """This counts output tokens, on average over the modes."""


@dataclass(frozen=True)
class MixModeFigures:
    share: float
    accelerators: int
    """This many accelerators are at work."""
    power_w: float | None
    utilisation: float | None
    bottleneck: str
    """This is the fullest pool, or empty where nothing runs."""


@dataclass(frozen=True)
class StockFigures:
    part: str
    used: int
    """This many are used at the peak."""
    owned: int
    bought: int
    usd_per_year: float | None
    committed: int
    """This and the next two describe the cheapest split between committed and on-demand capacity."""
    on_demand_hours_per_year: float
    split_usd_per_year: float | None


@dataclass(frozen=True)
class MixFigures:
    used: int
    bought: int
    basis: str
    accelerator_hours_per_year: float
    """This counts the hours at work."""
    parts: list[StockFigures]
    expected_error: dict[str, float]
    """These are the largest errors of any of its pools."""


@dataclass(frozen=True)
class MixServingFigures:
    tokens_per_s: float
    usd_per_million_tokens: float | None
    revenue_usd_per_year: float | None = None
    profit_usd_per_year: float | None = None
    margin: float | None = None
    break_even_output_usd_per_million_tokens: float | None = None
