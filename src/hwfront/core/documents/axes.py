"""This module labels axes and ticks in the units that the text uses."""

from __future__ import annotations

from dataclasses import replace

from hwfront.core.documents.charts import Axis
from hwfront.core.keys import NumericKey
from hwfront.core.metrics import MetricSpec
from hwfront.inputs.units import Dimension, capital, figure, scaled, show

_TITLES = {
    "workload.rate": "Rate",
    "workload.users": "Users",
    "workload.requests_per_s": "Requests a second",
    "workload.tokens": "Tokens",
    "requirements.days": "Deadline",
    "requirements.tokens_per_s": "Tokens a second, required",
}


def tick(value: float, dimension: Dimension, digits: int) -> str:
    """Return the label of a tick. Large sums and counts are cut short."""
    forms = {"usd": "${}", "plain": "{}", "mm2": "{} mm²"}
    if dimension in forms and value >= 1e4:
        return forms[dimension].format(scaled(value, "", "kMGT", digits).replace(" ", "").replace("G", "B"))
    if dimension == "usd":
        return f"${value:.2f}" if value % 1 and value == round(value, 2) else f"${figure(value, digits)}"
    return "1 day" if (value, dimension) == (1, "days") else show(value, dimension, digits)


def of(title: str, dimension: Dimension, **options: bool) -> Axis:
    return Axis(title, lambda value, digits: tick(value, dimension, digits), **options)


def in_words(field: str) -> str:
    """Return a field of the design, such as `dram.type`, for prose: `DRAM type`."""
    words = field.removesuffix(".part").replace(".", " ").replace("_", " ").split()
    return " ".join(word.upper() if word in ("dram", "sram", "cpu") else word for word in words)


def in_items(axis: Axis, size: float | None) -> Axis:
    """Return an axis of bytes a second as one of items of a size, if there is one."""
    return replace(axis, show=lambda value, digits: tick(value, "items", digits), per=size) if size else axis


def of_key(key: NumericKey, **options: bool) -> Axis:
    return in_items(of(_TITLES.get(key.name, key.name), key.kind.dimension, whole=key.kind.whole, **options), key.per)


def of_metric(metric: MetricSpec, **options: bool) -> Axis:
    per = {"/yr": " a year", "/PB": " a petabyte", "/Mtok": " a million tokens", " tok/s": ", tokens a second"}
    title = capital(metric.label) + per.get(metric.suffix, metric.suffix)
    return of(title, metric.dimension, whole=metric.name in ("accelerators", "racks"), **options)
