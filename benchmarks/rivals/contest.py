"""Our search beside its rivals, on one scenario, and the summary over many."""

import math
import statistics
from dataclasses import dataclass
from functools import partial

import numpy as np
from speed import call_seconds, shown

import hwfront
from hwfront.core.metrics import METRICS
from rivals import enumeration, greedy, nsga
from rivals.model import OBJECTIVES, SAME, Model

HEADER = [
    "Scenario",
    "Points",
    "Ours",
    "NSGA-II",
    "Its distance when we finish",
    "Greedy over held",
    "Greedy over free",
]
HEADER += ["Enumerated"]


@dataclass(frozen=True)
class Effort:
    seeds: int
    cap_seconds: float
    most_enumerated: float


def vectors(front):
    rows = [[point.metrics[METRICS[name].key] for name in OBJECTIVES] for point in front.points]
    return np.array(rows).reshape(-1, len(OBJECTIVES))


def _percent(share):
    return "nothing feasible" if share == math.inf else f"{max(share, 0) * 100:.{1 if share < 0.1 else 0}f} %"


class Contest:
    def __init__(self, scenario, effort):
        self.name, self.effort = scenario.name, effort
        self.front = vectors(hwfront.frontier(scenario))
        self.seconds = call_seconds(hwfront.frontier, scenario, 5)
        self.listed_seconds = call_seconds(partial(hwfront.frontier, solver="enumeration"), scenario, 5)
        self.runs = []
        if len(self.front):
            model = Model(scenario)
            for seed in range(effort.seeds):
                is_settled = sum(run.seconds == math.inf for run in self.runs) > effort.seeds / 2
                cap = 2 * self.seconds if is_settled else effort.cap_seconds  # the median is the cap already
                self.runs.append(nsga.run(model, self.front, self.seconds, seed, cap))

        self.greedy = self.enumerated = None
        if "tops" in scenario.design["compute"]:  # the explorer has no systolic arrays
            held = Model(greedy.held(scenario))
            self.held, self.greedy = vectors(hwfront.frontier(held.scenario)), greedy.screen(held)
            self.enumerated = enumeration.front(held, effort.most_enumerated)

    @property
    def nsga_seconds(self):
        """The median over the seeds, where a run that never came close counts as the cap."""
        return min(statistics.median(run.seconds for run in self.runs), self.effort.cap_seconds)

    @property
    def greedy_finds(self):
        return self.greedy is not None and bool(np.isfinite(self.greedy).all())

    def greedy_excess(self, front):
        return self.greedy / front.min(axis=0, initial=np.inf) - 1

    def row(self):
        rival, screened, checked = ["", ""], ["", ""], ""
        if self.runs:
            reached = "over " * (self.nsga_seconds == self.effort.cap_seconds) + shown(self.nsga_seconds)
            rival = [reached, _percent(statistics.median(run.early for run in self.runs))]
        if self.greedy_finds:
            excesses = (self.greedy_excess(front) for front in (self.held, self.front))
            screened = [" / ".join(_percent(share).removesuffix(" %") for share in each) + " %" for each in excesses]
        elif self.greedy is not None:
            screened = ["only we find one" if len(front) else "none exists" for front in (self.held, self.front)]
        if self.enumerated:
            checked = f"{self.enumerated[1]:,}" + (
                "" if enumeration.confirms(self.enumerated[0], self.held) else " DISAGREES"
            )
        elif self.greedy is not None:
            checked = "too many"
        return [self.name, str(len(self.front)), shown(self.seconds), *rival, *screened, checked]


def summary(contests):
    """Rows like those of `speed`."""
    for solver, ours in (("CP-SAT", lambda c: c.seconds), ("enumeration", lambda c: c.listed_seconds)):
        if raced := {c.name: c.nsga_seconds / ours(c) for c in contests if c.runs}:
            mean, closest = statistics.geometric_mean(raced.values()), min(raced, key=raced.get)
            words = f"{mean:.0f} × by the geometric mean, and at least {raced[closest]:.1f} × ({closest})"
            yield f"{solver} is sooner than NSGA-II", words
    beaten = sum(run.beats for c in contests for run in c.runs)
    yield "NSGA-II runs that found a design our front misses", str(beaten)

    found = [c for c in contests if c.greedy_finds]
    for which, name in (("held", "held to its choices"), ("front", "free")) if found else ():
        excess = np.array([c.greedy_excess(getattr(c, which)) for c in found])
        spread = (" / ".join(map(_percent, each(excess, axis=0))) for each in (np.median, np.max))
        yield (
            f"greedy's excess, with us {name}",
            "median {}; worst {}".format(*spread),
        )
    missed = sum(c.greedy is not None and not c.greedy_finds and len(c.front) > 0 for c in contests)
    yield "scenarios where greedy finds nothing and we do", str(missed)

    checked = [c for c in contests if c.enumerated]
    right = sum(
        enumeration.confirms(c.enumerated[0], c.held)
        and (c.greedy >= c.enumerated[0].min(axis=0, initial=np.inf) * (1 - SAME)).all()
        for c in checked
    )
    if checked:
        yield (
            "enumeration confirms our held front, and greedy",
            f"{right} of {len(checked)}",
        )
