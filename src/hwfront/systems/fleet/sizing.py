"""This module finds the fewest of each accelerator that meet the requirements of a fleet or a mix."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from typing import cast

from hwfront.core.arrays import finite, number
from hwfront.core.control import Control, Stopped
from hwfront.core.design import ACCELERATOR, LAYOUT
from hwfront.core.documents.description import action_of
from hwfront.core.evaluation import Evaluation, evaluate_design
from hwfront.core.minimum_specs import Minimum, Sizing
from hwfront.core.scenario import Scenario
from hwfront.inputs.fields import Data
from hwfront.systems.fleet.description import FleetWords


def _minimum(best: Evaluation, part: str) -> Minimum:
    metrics, pool = best.metrics, next(iter(best.assessment.pools.values()))
    plan: Data = {name: best.design[name] for name in ("parallel", "prefill", "pools") if name in best.design}
    return Minimum(
        design={"part": part},
        practicality="practical",
        availability=next(iter(best.components.values())).availability,
        utilisation=metrics["utilisation"],
        power_w=metrics["power_w"],
        area_mm2=metrics["area_mm2"],
        edge_mm=None,
        price_usd=finite(number(pool["price"])),
        accelerators=metrics["accelerators"],
        plan=plan,
        _plan_in_words=cast(FleetWords, best.words).plan,
        _action=action_of(best),
        cost_usd_per_year=metrics["cost_usd_per_year"],
    )


def size(
    scenario: Scenario, parts: Sequence[str], given_part: str | None, control: Control, is_exhaustive: bool = True
) -> Sizing:
    """Search once for each of these accelerators. The power and the area in a row are those of the whole fleet."""
    keep, minima, designs = [item for item in scenario.keep if item != "accelerator.part"], [], 0
    with contextlib.suppress(Stopped):
        for done, part in enumerate(parts):
            control.report(f"sizing {part}", done / len(parts))
            space = scenario.changed({"search.accelerator.part": part, "search.keep": keep or None}).system.space()
            if design := space.find_best(["accelerators"], control).design:
                minima.append(_minimum(evaluate_design(space.scenario, design), part))
            designs += space.size
    minima.sort(key=lambda m: (m.accelerators, m.cost_usd_per_year or math.inf))
    count = next((m.accelerators for m in minima if m.design["part"] == given_part), None)
    per_node = scenario.parts[ACCELERATOR][given_part].figure("per_node") if given_part else None
    return Sizing(
        scenario=scenario,
        proof=control.tally.proof(designs),
        layout=dict(scenario.design[LAYOUT]),
        slots={ACCELERATOR: minima},
        hidden={ACCELERATOR: 0 if control.stopped else len(parts) - len(minima)},
        accelerators_of_given_parts=count,
        nodes_of_given_parts=math.ceil(count / per_node) if count and per_node else None,
        fewest_accelerators=minima[0].accelerators if minima and not control.stopped else None,
        stopped=control.stopped,
        dram_sweep=None,
        _lead=(
            f"the fewest of each accelerator for {scenario.request}",
            "Each meets every requirement. Prices are estimates; `hwfront optimise` finds the cheapest fleet.",
        ),
        _hidden_because="cannot meet the requirements"
        if is_exhaustive
        else "gave no fleet that meets the requirements",
        _is_exhaustive=is_exhaustive,
    )
