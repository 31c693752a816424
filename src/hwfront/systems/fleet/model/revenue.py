"""This module says what a serving fleet earns at its list prices."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from hwfront.core.arrays import finite, number
from hwfront.core.economics import HOURS_A_YEAR
from hwfront.core.steps import Step
from hwfront.inputs.errors import InputError, Mistake
from hwfront.inputs.fields import Data
from hwfront.inputs.units import show
from hwfront.systems.fleet.model.fleet_figures import MILLION
from hwfront.systems.fleet.model.serving import ServingFleet
from hwfront.systems.fleet.scenario import ServingScenario


@dataclass(frozen=True)
class Sales:
    """These are a year's sales of one kind of token."""

    million_tokens: float
    usd_per_million: float

    @property
    def usd(self) -> float:
        return self.million_tokens * self.usd_per_million


def sales(seller: ServingScenario, fleet: ServingFleet, tokens_per_s: float) -> dict[str, Sales]:
    """Return the sales by kind, for the tokens really served. Input counts as cached only where the fleet kept it."""
    w, prices = seller.workload, seller.economics.list_prices or {}
    cached = w.prefix * number((fleet.prefill or fleet.fast).reuse.kept[-1])
    tokens = {"input": w.prompt - cached, "cached": cached, "output": w.reply}
    requests, otherwise = tokens_per_s / w.reply * seller.economics.duty * HOURS_A_YEAR * 3600, prices.get("input", 0.0)
    return {kind: Sales(requests * each / MILLION, prices.get(kind, otherwise)) for kind, each in tokens.items()}


def output_price_for(margin: float, cost: float, sold: Iterable[Mapping[str, Sales]]) -> float | None:
    """Return dollars a million output tokens: (cost / (1 − margin) − input revenue) / output, or 0 if input pays."""
    every = [(kind, each) for by_kind in sold for kind, each in by_kind.items()]
    output = sum(each.million_tokens for kind, each in every if kind == "output")
    lacking = cost / (1 - margin) - sum(each.usd for kind, each in every if kind != "output")
    return finite(max(lacking / output, 0.0)) if output else None


def accounts(cost: float, sold: list[dict[str, Sales]]) -> Data:
    """Return the accounts by the names that an evaluation gives them. The margin is profit / revenue."""
    revenue = sum(each.usd for by_kind in sold for each in by_kind.values())
    return {
        "revenue_usd_per_year": finite(revenue),
        "profit_usd_per_year": finite(revenue - cost),
        "margin": finite(1 - cost / revenue) if revenue else None,
        "break_even_output_usd_per_million_tokens": output_price_for(0.0, cost, sold),
    }


def figures(fleet: ServingFleet, tokens_per_s: float | None) -> Data:
    """Return a fleet's accounts, which are empty without list prices."""
    if not fleet.economics.list_prices:
        return {}
    return accounts(number(fleet.figure("cost")), [sales(fleet.scenario, fleet, tokens_per_s or 0.0)])


def profit_steps(cost: float, sold: list[dict[str, Sales]]) -> Iterator[Step]:
    """Yield the sum behind the profit. Raises InputError if nothing is sold, for want of list prices."""
    if not sold:
        fix = "is needed for a profit; give dollars a million tokens, as in { input = 0.5, cached = 0.1, output = 1.5 }"
        raise InputError(Mistake("economics.list_prices", fix))
    for kind in sold[0]:
        usd, millions = sum(each[kind].usd for each in sold), sum(each[kind].million_tokens for each in sold)
        if usd:
            yield Step("+", f"{kind} tokens", usd, "usd", f"{show(millions, 'plain')} million at ${usd / millions:.4g}")
    revenue, even = sum(each.usd for by_kind in sold for each in by_kind.values()), output_price_for(0.0, cost, sold)
    yield Step("=", "revenue a year", revenue, "usd")
    yield Step("+", "cost a year", -cost, "usd", "prices are estimates")
    remark = "" if even is None else f"output breaks even at ${even:.4g} a million"
    yield Step("=", "profit a year", revenue - cost, "usd", remark)
