"""This module says whether to buy an accelerator or to build one, and from which volume building wins."""

import contextlib
from dataclasses import dataclass
from typing import Literal

from hwfront.core import objectives
from hwfront.core.control import Control, Stopped
from hwfront.core.design import ACCELERATOR
from hwfront.core.scenario import Scenario
from hwfront.inputs.parts import CUSTOM
from hwfront.studies.optimise import best_design
from hwfront.studies.sweeps.sweep import VOLUME, Crossover, sweep

VOLUMES = (100, 100_000_000)


@dataclass(frozen=True)
class BuyOrBuild:
    answer: Literal["buy", "build"]
    """This is the cheaper at the scenario's volume."""
    part: str
    volume: int | None
    crossover: Crossover | None

    @property
    def sentence(self) -> str:
        at = f"at a volume of {self.volume:,}" if self.volume else "if masks and design are not counted"
        lead = f"Buy: {self.part} costs least {at}." if self.answer == "buy" else f"Build: a chip costs least {at}."
        if found := self.crossover:
            return f"{lead} Building beats buying {found.instead_of} from a volume of {found.volume:,}."
        return f"{lead} No volume from {VOLUMES[0]:,} to {VOLUMES[1]:,} was found at which building takes over."


def buy_or_build(scenario: Scenario, control: Control) -> BuyOrBuild | None:
    cost = objectives.for_form("cost", scenario.form)
    with contextlib.suppress(Stopped):
        if design := best_design(scenario, cost, control):
            part, watch = design[ACCELERATOR]["part"], [f"{ACCELERATOR}.part"]
            swept = sweep(scenario, VOLUME, (*VOLUMES, 2), cost, watch, control, with_fewest=False)
            found = BuyOrBuild("build" if part == CUSTOM else "buy", part, scenario.economics.volume, swept.crossover)
            return None if control.stopped else found
    return None
