"""The three protocols that every study, view and app is written against.

A scenario compiles to a `System`. A system judges one design as an `Assessment`, and offers all its designs as a
`Space`. The graph and the fleet each implement the three, and nothing outside `systems` knows which it has.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from hwfront.core import drawn_catalogs, rules, uncertainty
from hwfront.core.constraints import OF_AN_ENTRY, Constraint
from hwfront.core.control import Control, Stopped
from hwfront.core.design import ACCELERATOR, Design, Entry
from hwfront.core.findings import Burden, Component, ListedFlow, Note, Outline, Violation
from hwfront.core.formulas import Values
from hwfront.core.goals import Criterion, Goal, Incumbent
from hwfront.core.metrics import Figure
from hwfront.core.scenario import Scenario
from hwfront.core.steps import Fix, Ledger, Step, WeakLink
from hwfront.inputs.errors import InputError, Mistake, listing
from hwfront.inputs.fields import Data, Key
from hwfront.inputs.layers import Overrides

if TYPE_CHECKING:
    import networkx as nx

    from hwfront.core.documents.description import Description
    from hwfront.core.evaluation import Evaluation
    from hwfront.core.keys import NumericKey
    from hwfront.core.minimum_specs import Sizing
    from hwfront.core.results import Result


UNLIMITED_SECONDS = 60
"""The time limit, if none is given, of a search that might otherwise never end."""
COMMANDS = (
    "evaluate",
    "explain",
    "optimise",
    "frontier",
    "sweep",
    "size",
    "compare",
    "tolerances",
    "formulate",
    "report",
)
CAPABILITIES = ("simulate", "roofline", "chip", "launch")
"""Every system answers the `COMMANDS`, and only some answer these."""


@dataclass(frozen=True)
class StudyDefaults:
    """How finely a report or the page studies a system. A slow or a rough model is studied more coarsely."""

    resolution: float = 0.05
    """The resolution of its front."""
    points: int = 7
    reach: float | None = 10
    """A sweep of the load runs from this factor below it to this factor above. None takes the sweep's own range."""
    precision: float = 0.05
    """The share to within which a sweep finds its breakpoints."""
    asked_points: int = 25
    asked_precision: float = 0.005
    """These two are for a sweep that the user asks for by itself."""
    samples: int = 20
    """The catalogues that `tolerances` draws."""
    useful_within: float = math.inf
    """A front's designs that cost more than this many times the least are listed, but not drawn or offered first."""


class MainChoice(NamedTuple):
    """The choice whose winner `tolerances` follows, what to call it, and the key of the result that reports it."""

    slot: str
    field: str
    noun: str
    result_key: Literal["dram", "accelerator"]


class System(ABC):
    """A scenario, compiled once: its constraints, the way to judge a design, and the designs to choose among."""

    scenario: Scenario
    constraints: tuple[Constraint, ...]
    """Nothing but these decides whether a design passes."""
    count_field: tuple[str, str]
    """The slot and the field that add accelerators."""
    outer_choices = "plans"
    """What the search branches on first, as a plural noun."""
    advice = ""
    """A sentence that the answer of every search repeats, such as on a setting that it lacks."""
    study_defaults = StudyDefaults()
    main_choice = MainChoice(ACCELERATOR, "part", "accelerator", "accelerator")

    @abstractmethod
    def assess(self, design: Design) -> Assessment:
        """Return all the figures of a complete design."""

    @abstractmethod
    def space(self, metrics: Iterable[str] = ()) -> Space:
        """Return the designs that a search may choose. A part that lacks a figure for a metric is left out."""

    @property
    def given(self) -> Design:
        """The scenario's own design."""
        return self.scenario.design

    @cached_property
    def given_assessment(self) -> Assessment:
        return self.assess(self.given)

    def written(self, design: Design) -> Data:
        """Return a design as [design] and results write it."""
        return design.to_dict()

    def describe(self, slot: str, entry: Entry | None) -> str:
        """Return one slot of a design in a few words."""
        return self.scenario.describe(slot, entry)

    @abstractmethod
    def description(self, evaluation: Evaluation) -> Description:
        """Return what puts an evaluated design into words."""

    @cached_property
    def keys(self) -> dict[str, Key]:
        """Every key that the scenario can have, by its dotted name."""
        tables = self.scenario.key_tables().items()
        found = {f"{table}.{name}".lstrip("."): key for table, keys in tables for name, key in keys.items()}
        for name, metric in self.scenario.form.metrics.items():
            found |= {
                f"limits.{name}{end}": Key(name, metric.kind, None, f"A limit on the {metric.label}.")
                for end in ("", ".min", ".max")
            }
        return found

    # ---- Constraints ----

    def bound_on(self, metric: str, sense: str = "at most") -> float | None:
        """Return the tightest number that a constraint sets on a metric, if any does."""
        bounds = [c.bound for c in self.constraints if (c.metric, c.sense) == (metric, sense)]
        return (min if sense == "at most" else max)((b for b in bounds if not isinstance(b, str)), default=None)

    def ceiling_of(self, slot: str | None = None) -> float:
        """Return the ceiling on a slot's load. With no slot, return the one for slots that have none of their own."""
        loads = [c for c in self.constraints if c.metric == "load"]
        found = [c for c in loads if c.slot == slot] or [c for c in loads if c.key.endswith(".ceiling")]
        return min((float(c.bound) for c in found), default=1.0)

    def admits(self, slot: str, entry: Entry) -> bool:
        """Return whether the constraints on a slot's entry alone allow it. The entry may name just a part."""
        part = self.scenario.part_in(slot, entry)
        limits = self._on_entries[slot]
        return all(isinstance(c.bound, str) or OF_AN_ENTRY[c.metric](entry, part) <= c.bound for c in limits)

    @cached_property
    def _on_entries(self) -> Mapping[str | None, list[Constraint]]:
        found = defaultdict(list)
        for constraint in (c for c in self.constraints if c.metric in OF_AN_ENTRY):
            found[constraint.slot].append(constraint)
        return found

    # ---- What studies ask ----

    @abstractmethod
    def burdens(self) -> dict[str, Burden]:
        """Return the sizes of the work itself by key, with the rates last."""

    def shortcuts(self, conflict: Collection[str]) -> Iterator[tuple[str, Overrides]]:
        """Yield changes of approach that might resolve a conflict among these keys, each with its description."""
        yield from ()

    @property
    def placements(self) -> int:
        """The number of ways in which its tasks can be placed."""
        return 1

    def watchable(self) -> dict[str, bool]:
        """Return the fields that a sweep can follow, each with whether it does so by default."""
        form, slots = self.scenario.form, self.scenario.design
        usual = {name: True for name in form.watch if name.partition(".")[0] in slots}
        every = (
            f"{slot}.{name}"
            for slot in slots
            for name in ("present", *form.slots[slot].traits, *form.fields_of(slot).model_fields)
        )
        return usual | {name: False for name in every if name not in usual}

    def watched(self, design: Design, name: str) -> object:
        """Return the value that a design has in one of those fields."""
        slot, _, rest = name.partition(".")
        return self.scenario.field_of(slot, design.get(slot, {}), rest)

    def has_gaps(self, key: NumericKey) -> bool:
        """Return whether a key must divide or fit something, so that a larger value can be easier to meet."""
        is_count = key.name.endswith((".replicas", ".spares")) or not key.kind.whole
        return key.name.startswith(("workload.matmul.", "design.compute.", "design.layout.")) and not is_count

    def possible_values(self, key: NumericKey, metrics: Sequence[str], control: Control) -> Sequence[int] | None:
        """Return every value that could be feasible for a key with gaps, or None if that is not known."""
        return None

    def tolerance_of(self, slot: str) -> float:
        return uncertainty.capacity_tolerance(self.scenario, slot)

    def drawn(self, generator: np.random.Generator) -> Scenario:
        """Return the scenario with its capacities, prices and energies drawn from within their tolerances."""
        return drawn_catalogs.drawn(self.scenario, generator)

    @abstractmethod
    def size(self, impractical: bool, rates: Sequence[float] | None, control: Control) -> Sizing:
        """Return the least of each part that meets the requirements."""

    @abstractmethod
    def most_load(self, evaluation: Evaluation) -> float | None:
        """Return the value of the scenario's `load_key` up to which a design that passes goes on passing."""

    def details(self, evaluation: Evaluation, control: Control | None) -> Data:
        """Return the fields of a report's subject that only this system has. With no control, only the quick ones."""
        return {}

    def fixes(self, evaluation: Evaluation, figure: Figure) -> list[Fix]:
        """Return changes that would improve a figure of a design, best first."""
        return []

    # ---- Capabilities ----

    @abstractmethod
    def why_not(self, command: str) -> str | None:
        """Return why one of the `CAPABILITIES`, or `size --sweep`, does not apply, or None if it does."""

    def require(self, command: str) -> None:
        """Refuse a command that does not apply, and name those that do."""
        if reason := self.why_not(command):
            applying = [*COMMANDS, *(name for name in CAPABILITIES if not self.why_not(name))]
            message = f"`{command}` does not apply: {reason}. These commands do: {listing(applying)}"
            raise InputError(
                Mistake(
                    "",
                    message,
                    file=self.scenario.layers[-1].label if len(self.scenario.layers) == 1 else self.scenario.name,
                )
            )

    def simulate(self, blocks: object, seed: object) -> Result:
        raise NotImplementedError

    def roofline(self, evaluation: Evaluation) -> Result:
        raise NotImplementedError

    def chip(self, evaluation: Evaluation) -> Result:
        raise NotImplementedError

    def launch(self, evaluation: Evaluation) -> Result:
        raise NotImplementedError


class Assessment(ABC):
    """All the figures of one design. Every number that is shown comes from here, and none from a solver."""

    system: System
    design: Design
    sums: Sequence[str]
    """The figures that `derivation` explains."""
    by_part: Sequence[str] = ("latency", "memory", "power", "area", "cost")
    """The sums that a report splits into parts."""

    @property
    def scenario(self) -> Scenario:
        return self.system.scenario

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle only the scenario and the design, since formulas cannot be pickled."""
        return _assessed, (self.scenario, self.design)

    @abstractmethod
    def __getitem__(self, metric: str) -> float:
        """Return a figure of the whole system. It is NaN if it is not known."""

    @abstractmethod
    def value(self, figure: Figure) -> float:
        """Return a figure of the whole system, or of one slot, workload or mode."""

    @abstractmethod
    def parts(self) -> dict[str, Component]:
        """Return the slots that can fill up, in the order in which data meets them."""

    @property
    def bottleneck(self) -> str:
        parts = self.parts()
        return max(parts, key=lambda slot: parts[slot].utilisation)

    @abstractmethod
    def notes(self) -> list[Note]:
        """Return what an architect would remark on, beyond pass or fail."""

    @abstractmethod
    def attributes(self) -> Data:
        """Return the attributes of an `Evaluation` that only this system has, and any further `metrics`."""

    # ---- The verdict ----

    def is_bound_by(self, constraint: Constraint) -> bool:
        return not constraint.search_only and (constraint.slot is None or constraint.slot in self.design)

    def binding(self) -> list[Constraint]:
        """Return the constraints that this design is judged by."""
        return list(filter(self.is_bound_by, self.system.constraints))

    def ceiling_of(self, slot: str) -> float:
        return self.system.ceiling_of(slot)

    def measure(self, constraint: Constraint) -> tuple[float, float]:
        """Return a constraint's value and its bound for this design."""
        slot, bound = constraint.slot, constraint.bound
        if constraint.rule:
            value = float(rules.broken(self.scenario, constraint.rule, self.design))
        elif slot and constraint.metric in OF_AN_ENTRY:
            value = OF_AN_ENTRY[constraint.metric](self.design[slot], self.scenario.part_in(slot, self.design[slot]))
        else:
            value = self.value(constraint.figure)
        return value, self.value(Figure(bound, slot)) if isinstance(bound, str) else bound

    def violations(self) -> list[Violation]:
        return list(dict.fromkeys(filter(None, map(self.violation_of, self.binding()))))

    def violation_of(self, constraint: Constraint) -> Violation | None:
        value, bound = self.measure(constraint)
        if constraint.is_broken(value, bound):
            return constraint.violation(self, value, bound)
        if math.isnan(value) and constraint.is_limit and constraint.spec:
            message = f"{constraint.spec.label} is not known for these parts, so its limit cannot be met"
            return Violation(constraint.key, message)
        return None

    def score(self, criterion: Criterion) -> float:
        """Return a criterion as a search ranks it: less is better, and NaN if it is not known."""
        weights, specs = ((criterion, 1.0),) if isinstance(criterion, str) else criterion, self.scenario.form.metrics
        with np.errstate(all="ignore"):
            return float(np.prod([np.float64(self[n]) ** (-w if specs[n].more_is_better else w) for n, w in weights]))

    def crowd(self, slot: str) -> str:
        """Return words for the workloads and the mode that fill a slot, where there are several."""
        return ""

    # ---- Explanations ----

    @abstractmethod
    def derivation(self, figure: Figure) -> Iterator[Step]:
        """Yield the steps that lead to one of the `sums`, or to a figure of one of the `subjects`."""

    def subjects(self) -> dict[str, Figure]:
        """Return what else `explain` can be asked about by name, such as a slot or a workload."""
        return {}

    def weakest_links(self) -> list[WeakLink]:
        return []

    def ledgers(self, slot: str) -> list[Ledger]:
        return []

    @property
    def leading_latency(self) -> Figure:
        """The latency that a report leads with."""
        return Figure("latency")

    def slowest_stage(self, figure: Figure) -> str:
        """Return a sentence on where a latency's time goes, or an empty string."""
        return ""

    @abstractmethod
    def outline(self) -> Outline:
        """Return the blocks of the design and the wires between them."""

    @property
    @abstractmethod
    def pools(self) -> Mapping[str | None, Values]:
        """The metrics of `economics` for each group of like nodes: the whole system, or each pool of a fleet."""

    def entries(self) -> Iterator[tuple[str, Entry]]:
        """Yield each slot of the scenario's form with an entry that fills it in this design."""
        yield from self.design.items()


def _assessed(scenario: Scenario, design: Design) -> Assessment:
    return scenario.system.assess(design)


class Space(ABC):
    """The designs that a search may choose among."""

    scenario: Scenario
    is_exhaustive = True
    """False if a search chooses only among candidates, so that finishing proves nothing about other designs."""

    @abstractmethod
    def changed(self, overrides: Mapping[str, object]) -> Space:
        """Return the space of the scenario with these overrides. It reuses whatever they leave as it was."""

    @abstractmethod
    def search(self, goal: Goal, control: Control, hints: Iterable[Design] = ()) -> float:
        """Offer the goal every design that it wants. The `hints` change only the speed.

        Returns a lower bound on the first criterion of the wanted designs not yet seen, which is infinite once the
        search has finished.
        """

    def find_any(self, control: Control, hints: Iterable[Design] = ()) -> Design | None:
        """Return a feasible design, or None if there is none. Raises Stopped rather than guess."""
        goal = Incumbent(["cost"], any_will_do=True)
        if self.search(goal, control, hints) < math.inf and goal.design is None:
            raise Stopped
        return goal.design

    def find_best(self, criteria: Sequence[Criterion], control: Control, hints: Iterable[Design] = ()) -> Incumbent:
        """Return the best design by these criteria in order. Raises Stopped if the search does not finish."""
        goal = Incumbent(criteria)
        if self.search(goal, control, hints) < math.inf:
            raise Stopped
        return goal

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of designs that it holds, feasible or not."""

    @abstractmethod
    def holds(self, design: Design) -> bool:
        """Return whether a design is one of its own, feasible or not."""

    @abstractmethod
    def edges(self, design: Design) -> Iterator[str]:
        """Yield the keys whose values sit on the edge of a default range, where a wider one might do better."""

    @abstractmethod
    def shortfalls(self) -> Iterator[str]:
        """Yield plain physical reasons, with numbers, that prove this space empty."""

    @abstractmethod
    def not_searched(self) -> Iterator[str]:
        """Yield the kinds of design that `evaluate` takes and this space lacks, but for those the user ruled out."""

    @property
    @abstractmethod
    def left_out(self) -> dict[str, str]:
        """The parts that could not take part, each with the reason."""

    @abstractmethod
    def graph(self) -> nx.Graph[str]:
        """Return the components and their links. Each node has a `kind` and a `group`."""

    @abstractmethod
    def choices(self) -> dict[str, list[Entry]]:
        """Return each slot's options. A field that is given as { min, max } takes each value between."""

    def flows(self) -> Iterator[ListedFlow]:
        yield from ()

    def as_cp_sat(self, criterion: Criterion, best: Design, control: Control) -> str | None:
        """Return the CP-SAT model of a design's layout in protobuf's text format, if the space has one."""
        return None

    def beside(self, best: Assessment, criteria: Sequence[Criterion], control: Control) -> Data:
        """Return the fields of an `Optimum` that set the best design beside others of this space."""
        return {}
