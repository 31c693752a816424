"""A bought accelerator takes over the visits to the slots inside it, and replaces some metrics."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hwfront.core.arrays import Array
from hwfront.core.constraints import Constraint
from hwfront.core.design import ACCELERATOR, COMPUTE, DRAM
from hwfront.core.formulas import Formula, Metrics
from hwfront.core.scenario import Scenario
from hwfront.systems.graph import buying
from hwfront.systems.work.flows import Flow, Placement, Visit
from hwfront.systems.work.inference import NetworkVisit

_IN_PLACE_OF = {"purchase_usd": "packaged_usd", "accelerator_price": "one_packaged_usd", "leakage_per_mm2": "per_die"}
"""These columns give a bought part's value of some metrics. Its TDP includes its leakage, so that counts as 0."""


def contracted(placement: Placement, inside: Collection[str]) -> Placement:
    """Return a placement with one visit to the accelerator in place of those to the slots inside it."""
    visits = [visit for slot, visit in placement.visits.items() if slot in inside]
    if not visits:
        return placement
    passing = {flow.name: flow for visit in visits for flow in visit.flows}.values()
    flows = [flow for flow in passing if flow.direction == "both" or not set(flow.route) <= set(inside)]
    stored = (flow for flow in passing if {DRAM, "host_dram"} & set(inside) & set(flow.route))
    flows += [Flow(flow.name, flow.amount, flow.route, "tiles") for flow in stored]
    flows = [replace(flow, route=tuple(dict.fromkeys(renamed(flow.route, inside)))) for flow in flows]
    engine = placement.visits.get(COMPUTE, Visit())
    whole = replace(
        engine if isinstance(engine, NetworkVisit) else Visit(),
        flows=tuple(flows),
        operations=engine.operations,
        resident=sum(visit.resident for visit in visits),
        claims=tuple(claim for visit in visits for claim in visit.claims),
        sharded=sum(visit.sharded for visit in visits),
    )
    pairs = zip(renamed(placement.visits, inside), placement.visits.values(), strict=True)
    return replace(placement, visits=dict(pairs) | {ACCELERATOR: whole})


def renamed(slots: Collection[str], inside: Collection[str]) -> list[str]:
    return [ACCELERATOR if slot in inside else slot for slot in slots]


def _built_or_bought(built: Formula, per_die: Array, bought: Array, *inputs: Any) -> Array:
    """A design with a bought part has no package, so its `per_die` is 0."""
    return np.where(np.real(per_die) > 0, built(*inputs), bought)


def with_metrics(scenario: Scenario, metrics: Metrics) -> Metrics:
    if not buying.slots(scenario.form):
        return metrics
    return metrics.overlaid(
        replace(m, reads=("per_die", column, *m.reads), function=partial(_built_or_bought, m.function))
        for name, column in _IN_PLACE_OF.items()
        for m in [metrics[name]]
    )


def memory_capacity(scenario: Scenario) -> Iterator[Constraint]:
    """Require resident + sharded / copies ≤ what a bought part holds."""
    for slot in buying.slots(scenario.form):
        message = "the accelerator has a capacity of {1}, and must hold {0}"
        yield Constraint(f"design.{slot}.part", "resident", "holds", message, "bytes", slot=slot)
