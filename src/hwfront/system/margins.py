"""How near a design comes to each of its limits."""

from collections.abc import Iterator
from dataclasses import dataclass

from hwfront.inputs.units import Dimension
from hwfront.system import wording
from hwfront.system.assess import Assessment
from hwfront.system.checks import exceeds
from hwfront.system.evaluation import Evaluation
from hwfront.system.explanation import Explanation


@dataclass(frozen=True)
class Margin:
    label: str
    value: float
    bound: float
    dimension: Dimension
    is_minimum: bool
    used: float
    """value / bound, or the inverse for a minimum: above 1, the limit is broken."""
    holds: bool


@dataclass(frozen=True)
class Headroom:
    """The system's rates at which a part reaches the ceiling, and is full."""

    slot: str
    at_ceiling: float
    full: float


def _margin(label: str, value: float, bound: float, dimension: Dimension, is_minimum: bool = False) -> Margin:
    asked, allowed = (bound, value) if is_minimum else (value, bound)
    used = asked / allowed if allowed else float("inf")
    return Margin(label, value, bound, dimension, is_minimum, used, not exceeds(asked, allowed))


def _of_stream(a: Assessment) -> Iterator[Margin]:
    scenario = a.scenario
    if budget := scenario.requirements.latency:
        yield _margin(f"latency ({wording.percentile(scenario)})", a["latency"], budget, "seconds")
    for slot in ("dram", "host_dram"):
        if slot in a.design and a.must_hold(slot):
            yield _margin(f"data in {slot}", a.must_hold(slot), a.column("holds", slot), "bytes")
    yield _margin("a die in the reticle", a["one_die"], scenario.catalog.constants["reticle_mm2"], "mm2")
    by_cooling = vars(scenario.parts["cooling"][a.design["cooling"]["part"]])["rack_limit_kw"] * 1e3
    label = "a node in a rack" if a.layout.nodes_together == 1 else "a domain in a rack"
    yield _margin(label, a["domain_power"], by_cooling, "watts")


def _of_limits(evaluation: Evaluation) -> Iterator[Margin]:
    for name, span in evaluation.scenario.limits.bounds.items():
        metric = evaluation.scenario.form.metrics[name]
        value = evaluation.metrics[metric.key]
        value = float("inf") if value is None else value
        if name == "rack_power":
            value = max(value, evaluation._terms["domain_power"])
        for bound, is_minimum in ((span.max, False), (span.min, True)):
            if bound is not None:
                yield _margin(f"limits.{name}", value, bound, metric.dimension, is_minimum)


def of(evaluation: Evaluation) -> list[Margin]:
    """Each part against the ceiling, then the budgets and physical limits, then the user's own."""
    ceiling = vars(evaluation.scenario.requirements).get("ceiling", 1.0)
    loads = [_margin(slot, part.utilisation, ceiling, "share") for slot, part in evaluation.components.items()]
    return [*loads, *_of_stream(evaluation._terms), *_of_limits(evaluation)]


def headroom(explanation: Explanation) -> list[Headroom]:
    """For a stream, whose loads are proportional to its rate. A part that nothing passes is left out."""
    ceiling = vars(explanation.scenario.requirements)["ceiling"]
    links = (link for link in explanation.weakest if link.max_rate < float("inf"))
    return [Headroom(link.slot, link.max_rate * ceiling, link.max_rate) for link in links]
