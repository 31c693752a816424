"""The search space of a streaming scenario."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hwfront.inputs import streaming
from hwfront.inputs.loading import load
from hwfront.inputs.metrics import METRICS
from hwfront.inputs.slots import Design
from hwfront.inputs.streaming import StreamScenario
from hwfront.search import vetting
from hwfront.search.control import Control
from hwfront.search.goals import Goal
from hwfront.search.space import Space
from hwfront.search.stream import causes, engine
from hwfront.search.stream.menu import Menu
from hwfront.search.stream.placing import Placing
from hwfront.system import checks
from hwfront.system.assess import assess

_KEYS_OFF_THE_MENU = {"workload.rate", "requirements.latency", "requirements.ceiling"} | {
    f"limits.{name}{end}" for name in METRICS.keys() - {"accelerators", "rack_power"} for end in ("", ".min", ".max")
}


class StreamSpace(Space):
    def __init__(self, scenario: StreamScenario, menu: Menu | None = None) -> None:
        self.scenario, self.menu = scenario, menu or Menu(scenario)
        self.placing = Placing(scenario, self.menu)

    def changed(self, overrides: Mapping[str, Any]) -> "StreamSpace":
        """It shares this one's menu where the overrides leave that as it is."""
        scenario = streaming.only(load(self.scenario, overrides), "this search")
        return StreamSpace(scenario, self.menu if all(key in _KEYS_OFF_THE_MENU for key in overrides) else None)

    def search(self, goal: Goal, control: Control, hints: Iterable[Design] = ()) -> float:
        if causes.against_the_ceiling(self.placing):
            return math.inf
        placing = self.placing
        if self.menu.is_thinned and (placing.floors or "rack_power" in goal.figures):
            placing = Placing(placing.scenario, self.menu.whole)
        if self.scenario.log:
            return vetting.search(
                lambda vetted: engine.search(placing, vetted, control, hints), goal, self._vet, control
            )
        return engine.search(placing, goal, control, hints)

    def _vet(self, design: Design) -> dict[str, float] | None:
        a = assess(self.placing.scenario, design)
        if checks.exceeds(a["latency"], dict(self.placing.ceilings).get("latency", math.inf)):
            return None
        return {"latency": a["latency"] / float(a.fold.latency) if math.isfinite(a["latency"]) else 1.0}

    def edges(self, design: Design) -> Iterator[str]:
        return self.menu.ranges.edges(design)

    def shortfalls(self) -> Iterator[str]:
        return causes.shortfalls(self.placing)
