"""Axes and figures in the units that the text uses."""

from hwfront.inputs.metrics import Metric
from hwfront.inputs.units import Dimension, figure, scaled, show
from hwfront.system.evaluation import Evaluation
from hwfront.views.drawing.scales import Axis


def capital(words: str) -> str:
    return words[:1].upper() + words[1:]


def shown(evaluation: Evaluation, name: str, digits: int = 3) -> str:
    metric = evaluation.scenario.form.metrics[name]
    value = evaluation.metrics.get(metric.key)
    return "unbounded" if value is None else metric.show(value, digits)


def tick(value: float, dimension: Dimension, digits: int) -> str:
    """Large sums and counts are cut short."""
    forms = {"usd": "${}", "plain": "{}", "mm2": "{} mm²"}
    if dimension in forms and value >= 1e4:
        return forms[dimension].format(scaled(value, "", "kMGT", digits).replace(" ", "").replace("G", "B"))
    return f"${figure(value, digits)}" if dimension == "usd" else show(value, dimension, digits)


def of(title: str, dimension: Dimension, **options: bool) -> Axis:
    return Axis(title, lambda value, digits: tick(value, dimension, digits), **options)


def of_metric(metric: Metric, **options: bool) -> Axis:
    per = {"/yr": " a year", "/PB": " a petabyte", "/Mtok": " a million tokens", " tok/s": ", tokens a second"}
    title = capital(metric.label) + per.get(metric.suffix, metric.suffix)
    return of(title, metric.dimension, whole=metric.name in ("accelerators", "racks"), **options)
