"""The scenario of a mix compiles to this system."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from hwfront.core import curves, drawn_catalogs
from hwfront.core.constraints import LONGEST_BUDGET, Constraint, Wish, metric_limits
from hwfront.core.control import Control
from hwfront.core.design import ACCELERATOR, Design, Entry
from hwfront.core.evaluation import Evaluation
from hwfront.core.findings import Burden
from hwfront.core.metrics import Figure
from hwfront.core.minimum_specs import Sizing
from hwfront.core.results import Result
from hwfront.core.scenario import Scenario
from hwfront.core.space import Space
from hwfront.core.steps import Fix
from hwfront.core.system import StudyDefaults, System
from hwfront.inputs.errors import listing
from hwfront.inputs.fields import Data
from hwfront.systems.fleet import sizing
from hwfront.systems.fleet.mix.assessment import MixAssessment
from hwfront.systems.fleet.mix.description import MixDescription
from hwfront.systems.fleet.mix.scenario import TIMES, MixScenario
from hwfront.systems.fleet.slots import describe_plan
from hwfront.systems.fleet.system import BURDENS, WHY_NOT


def _of_members(mix: MixScenario) -> Iterator[Constraint]:
    """Yield each workload's constraints under the mix's keys. One that they all share comes once."""
    shared = set()
    for name, member in mix.members.items():
        for c in (c for c in member.system.constraints if not c.is_limit):
            key, wish = mix.own_key(name, c.key), c.wish
            if wish and key != c.key:
                would_inherit = wish.lifted is None and mix.states(c.key)
                wish = Wish(f"{wish.text} for {name}", lifted=LONGEST_BUDGET if would_inherit else wish.lifted)
            if key != c.key or c.metric in TIMES:
                yield replace(c, key=key, wish=wish, workload=name, label=c.label and f"{c.label} of {name}")
            elif (c.key, c.metric, c.slot) not in shared:
                shared.add((c.key, c.metric, c.slot))
                yield c


class MixSystem(System):
    """This is pools of replicas that serve several workloads through the modes of a day, on shared hardware."""

    scenario: MixScenario
    count_field = "parallel", "replicas"
    study_defaults = StudyDefaults(
        points=5, reach=4, precision=0.25, asked_points=7, asked_precision=0.25, useful_within=10
    )

    def __init__(self, scenario: MixScenario) -> None:
        self.scenario, self.constraints = scenario, (*_of_members(scenario), *metric_limits(scenario))

    def assess(self, design: Design) -> MixAssessment:
        return MixAssessment(self, design)

    def space(self, metrics: Iterable[str] = ()) -> Space:
        from hwfront.systems.fleet.mix.space import MixSpace

        return MixSpace(self.scenario, metrics)

    @cached_property
    def given(self) -> Design:
        return self.scenario.design_of(self.scenario.pools)

    def written(self, design: Design) -> Data:
        return {"pools": deepcopy(list(design.to_dict().values()))}

    def describe(self, slot: str, entry: Entry | None) -> str:
        if not entry or "workloads" not in entry:
            return super().describe(slot, entry)
        pool = self.scenario.pool_of(entry)
        fewest, plan = min(pool.replicas), describe_plan(pool.design["parallel"])
        words = f"{pool.part}: {fewest:,} to {plan}" if fewest < max(pool.replicas) else f"{pool.part}: {plan}"
        prefill = pool.design.get("prefill")
        return f"{words}; prefill on {self.scenario.describe('prefill', prefill)}" if prefill else words

    def description(self, evaluation: Evaluation) -> MixDescription:
        return MixDescription(evaluation)

    def burdens(self) -> dict[str, Burden]:
        own = {
            f"workloads.{name}.{key}": Burden(
                f"{BURDENS[key].words} for {name}", max(1, member.workload.prefix if key == "prompt" else 1)
            )
            for name, member in self.scenario.members.items()
            for key in ("reply", "prompt")
        }
        return own | {"scale": Burden("{} times the stated loads", 1e-6)}

    def watchable(self) -> dict[str, bool]:
        """A sweep follows the parts that serve each workload, and can follow the workloads that it shares them with."""
        return {f"{name}.{what}": what == "part" for name in self.scenario.members for what in ("part", "pool")}

    def watched(self, design: Design, name: str) -> object:
        """Any name but a workload's, such as `accelerator.part`, is of all the pools."""
        whose, _, what = name.partition(".")
        pools = [self.scenario.pool_of(entry) for entry in design.values()]
        pools = [pool for pool in pools if whose in pool.shares or whose not in self.scenario.members]
        return " + ".join(sorted({pool.part if what == "part" else "+".join(pool.shares) for pool in pools}))

    def tolerance_of(self, slot: str) -> float:
        return super().tolerance_of(ACCELERATOR)

    def drawn(self, generator: np.random.Generator) -> Scenario:
        """Every workload gets the same draw."""
        members = {
            name: drawn_catalogs.drawn(each, deepcopy(generator)) for name, each in self.scenario.members.items()
        }
        return replace(drawn_catalogs.drawn(self.scenario, generator), members=members)

    def size(self, impractical: bool, rates: Sequence[float] | None, control: Control) -> Sizing:
        given = {pool.part for pool in self.scenario.pools}
        parts = self.scenario.first.system.space().domains.accelerators()
        return sizing.size(self.scenario, parts, given.pop() if len(given) == 1 else None, control, is_exhaustive=False)

    def most_load(self, evaluation: Evaluation) -> float | None:
        a = cast(MixAssessment, evaluation.assessment)
        return (
            curves.most_load(evaluation, a.ceiling_of(a.bottleneck), a.headroom) if 0 < a.headroom < math.inf else None
        )

    def details(self, evaluation: Evaluation, control: Control | None) -> Data:
        return {"most_load": evaluation.most_load}

    def fixes(self, evaluation: Evaluation, figure: Figure) -> list[Fix]:
        """A mix gets only the fixes of prices."""
        from hwfront.systems.fleet import profit

        mix, a = self.scenario, cast(MixAssessment, evaluation.assessment)
        prices = {
            f"workloads.{name}.list_prices": each.economics.list_prices or {} for name, each in mix.members.items()
        }
        ideas = profit.of_prices(evaluation, mix.first.economics, a.sold(), prices)
        return profit.fixes(evaluation, ideas) if figure.metric == "profit" else []

    def why_not(self, command: str) -> str | None:
        return WHY_NOT.get(command)

    def launch(self, evaluation: Evaluation) -> Result:
        from hwfront.systems.fleet.engines.launch import launch

        a = cast(MixAssessment, evaluation.assessment)
        shifts = sorted(a.shifts, key=lambda each: (each[2].assessment.design["parallel"]["replicas"], each[2].load))
        peaks = dict.fromkeys(a.design, shifts[0][2].assessment) | {name: shift.assessment for name, _, shift in shifts}
        by_mode = [
            f"The replicas of {name} follow the mode: {listing(f'{n} in {mode}' for mode, n in counts.items())}."
            for name, entry in a.design.items()
            if isinstance(counts := entry["parallel"]["replicas"], dict)
        ]
        return launch(evaluation, peaks, by_mode)
