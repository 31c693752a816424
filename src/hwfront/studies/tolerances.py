"""This module tests how a design, and the choice of its main part, stand up to errors in the catalogue."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from hwfront.core import estimates, objectives
from hwfront.core.arrays import Array
from hwfront.core.control import Control, Proof, Stop, Stopped
from hwfront.core.design import Design
from hwfront.core.documents.blocks import BAD, BOLD, CAUTION, QUIET, Document
from hwfront.core.estimates import SEED
from hwfront.core.evaluation import evaluate_design, evaluate_given
from hwfront.core.findings import Violation
from hwfront.core.objectives import Objective
from hwfront.core.results import Judgement, Outcome, Row, as_json, outcome_of, where_it_applies
from hwfront.core.scenario import Scenario
from hwfront.core.uncertainty import hold_chance, weakest_chances
from hwfront.inputs import fields
from hwfront.inputs.errors import InputError
from hwfront.inputs.fields import Data, read_options
from hwfront.inputs.units import counted, show
from hwfront.studies.optimise import best_design

SAMPLES = fields.whole(100_000, 0)


@dataclass(frozen=True)
class Exposure:
    """An exposure says how likely one slot is to go over the ceiling."""

    utilisation: float
    """This is its utilisation at peak, on the catalogue's figures."""
    tolerance: float
    hold_chance: float
    weakest_chance: float


@dataclass(frozen=True)
class Winner:
    type: str | None
    """This is None where no design met the requirements."""
    share: float
    interval: tuple[float, float]
    """This is the 95 % confidence interval of the share."""


@dataclass(frozen=True)
class PartChoice:
    """This says how often each type of DRAM, or each of a fleet's accelerators, is the best choice."""

    objective: str
    chosen: str
    """This is the best design's type, on the catalogue's figures."""
    in_design: str
    """This is the type in the design whose chance of holding is given."""
    stays_best: float
    interval: tuple[float, float]
    samples: int
    seed: int
    price_tolerance: float
    energy_tolerance: float
    winners: list[Winner]


@dataclass(frozen=True)
class InSamples:
    """This says how the design itself fares on each catalogue that was drawn."""

    passes: float
    """This is the share of samples in which it meets every requirement and limit."""
    interval: tuple[float, float]
    samples: int
    cost_usd_per_year: tuple[float, float] | None
    """This runs from the 5th percentile to the 95th, or is None if the cost is not known."""
    unit_price_usd: tuple[float, float] | None = where_it_applies()
    """This is the same range for the price of a chip or a device."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Tolerances(Judgement):
    violations: list[Violation]
    optimised: bool
    """This says whether the design is a search's answer, as it is when the scenario gives none."""
    ceiling: float
    hold_chance: float
    """This is the chance that every part stays under the ceiling."""
    weakest: str
    components: dict[str, Exposure] = field(repr=False)
    dram: PartChoice | None
    accelerator: PartChoice | None
    in_samples: InSamples | None
    proof: Proof
    notes: list[str] = field(repr=False)
    stopped: Stop | None
    design: Data = field(repr=False)
    _parts: dict[str, str] = field(repr=False)

    def compose(self, page: Document) -> None:
        which, ceiling = "optimised" if self.optimised else "given", show(self.ceiling, "share")
        lead = f"the {which} design stays under its ceiling {_chance(self.hold_chance)} of the time"
        under = ""
        if self.in_samples:
            lead = f"the {which} design passes {_chance(self.in_samples.passes)} of the time"
            under = f" Every load stays under it {_chance(self.hold_chance)} of the time."
        page.say((f"{self.scenario.name}: {lead}", BOLD))
        page.say(f"The ceiling is {ceiling}, and {self.weakest} is most often the weakest part.", under)
        for violation in self.violations:
            page.item(("✗", BAD), violation.message, (f" ({violation.limit})", QUIET))
        page.gap()
        table = [
            [
                slot,
                self._parts[slot],
                f"{100 * found.utilisation:.1f} %",
                f"±{show(found.tolerance, 'share')}",
                _chance(found.hold_chance),
                _chance(found.weakest_chance),
            ]
            for slot, found in self.components.items()
        ]
        page.table("lwrrrr", table, ["slot", "part", "load", "capacity", "holds", "weakest"])
        if found := self.in_samples:
            page.gap()
            costs = " to ".join(show(usd, "usd") for usd in found.unit_price_usd or found.cost_usd_per_year or ())
            costs = costs and f" Nine times in ten it costs {costs} {'each' if found.unit_price_usd else 'a year'}."
            drawn = f"{counted(found.samples, 'draw')} of prices, energies and capacities"
            page.say(f"The chance of passing is from {drawn}; its 95 % interval is {_span(found.interval)}.", costs)
        if choice := self.dram or self.accelerator:
            _compose_choice(page, choice, "DRAM" if self.dram else "accelerator")
        page.gap()
        for note in [*self.notes, *([f"Stopped early: {self.stopped}."] if self.stopped else [])]:
            page.say((note, CAUTION))
        page.say(("These chances rest on assumed tolerances: `hwfront catalog constants` has them.", QUIET))

    def to_rows(self) -> list[Row]:
        """Return a row for the design, one for each slot, and one for each part that was ever the best."""
        choice = self.dram or self.accelerator
        found = [{"kind": "design", "name": "", "hold_chance": self.hold_chance}]
        found += [{"kind": "slot", "name": slot, **as_json(exposure)} for slot, exposure in self.components.items()]
        found += [
            {
                "kind": "dram type" if self.dram else "accelerator",
                "name": w.type,
                "best_share": w.share,
                "low": w.interval[0],
                "high": w.interval[1],
            }
            for w in (choice.winners if choice else [])
        ]
        return [{"scenario": self.scenario.name} | row for row in found]

    @property
    def outcome(self) -> Outcome:
        return outcome_of("partial", self.stopped) if self.stopped else super().outcome


def _type_in(scenario: Scenario, design: Design) -> str:
    choice = scenario.system.main_choice
    return str(scenario.system.watched(design, f"{choice.slot}.{choice.field}"))


def _in_samples(scenario: Scenario, design: Design, samples: int, seed: int, control: Control) -> InSamples | None:
    generator, passes, costs = np.random.default_rng(seed), list[bool](), list[tuple[float, float]]()
    while len(costs) < samples and not control.is_over():
        with np.errstate(all="ignore"):
            a = scenario.system.drawn(generator).system.assess(design)
            passes.append(not a.violations())
            costs.append((a["cost"], a["unit_price"] if a.is_a_device else np.nan))
    if not costs:
        return None
    interval = estimates.share_interval(sum(passes), len(passes))
    return InSamples(sum(passes) / len(passes), interval, len(passes), *map(_middle_nine_tenths, np.transpose(costs)))


def _middle_nine_tenths(values: Array) -> tuple[float, float] | None:
    low, high = np.percentile(values, [5, 95]).tolist() if np.isfinite(values).all() else (0, 0)
    return (low, high) if high else None


def _winners(
    scenario: Scenario, best: Design, objective: Objective, samples: int, seed: int, control: Control
) -> Counter[str | None]:
    """Run a whole search on each of several catalogues drawn at random, and count those that finish in time."""
    generator, wins = np.random.default_rng(seed), Counter[str | None]()
    for done in range(samples):
        control.report("searching with other figures", done / samples)
        try:
            control.check()
            found = best_design(scenario.system.drawn(generator), objective, control, best)
        except Stopped:
            break
        wins[_type_in(scenario, found) if found else None] += 1
    return wins


def _choice(
    scenario: Scenario, design: Design, objective: Objective, samples: int, seed: int, control: Control
) -> PartChoice | str:
    """Return how the main part's choice varies, or else the reason why that is not known."""
    slot, _, noun, _ = scenario.system.main_choice
    if slot not in dict(scenario.system.assess(design).entries()):
        return "The design has no device DRAM, so there is no type to choose."
    if scenario.is_kept(slot, "part"):
        return f"The scenario keeps its {noun.removesuffix(' type')}, so there is no type to choose."
    too_late = f"The search stopped before any {noun} was compared."
    try:
        best = best_design(scenario, objective, control) if scenario.has_design else design
    except Stopped:
        return too_late
    if best is None:
        return f"No design meets the requirements, so no {noun} is the best; `optimise` says why."
    wins = _winners(scenario, best, objective, samples, seed, control)
    if not (count := wins.total()):
        return too_late
    chosen, constants = _type_in(scenario, best), scenario.catalog.constants
    return PartChoice(
        objective=objective.name,
        chosen=chosen,
        in_design=_type_in(scenario, design),
        stays_best=wins[chosen] / count,
        interval=estimates.share_interval(wins[chosen], count),
        samples=count,
        seed=seed,
        price_tolerance=constants["price_tolerance"],
        energy_tolerance=constants["energy_tolerance"],
        winners=[Winner(name, n / count, estimates.share_interval(n, count)) for name, n in wins.most_common()],
    )


def _optimum(scenario: Scenario, objective: Objective, control: Control) -> Design:
    try:
        if design := best_design(scenario, objective, control):
            return design
        why = "no design meets the requirements; `hwfront optimise` says why"
    except Stopped:
        if control.stopped == "interrupted":
            raise KeyboardInterrupt from None
        why = "the search for one ran out of time; add a [design], or give a longer --time-limit"
    raise InputError(scenario.problem("design", f"is missing, and {why}"))


def tolerances(scenario: Scenario, objective: Objective, samples: object, seed: object, control: Control) -> Tolerances:
    system = scenario.system
    samples = system.study_defaults.samples if samples is None else samples
    count, start = read_options(samples=(SAMPLES, samples), seed=(SEED, seed))
    if count or not scenario.has_design:
        objectives.require_bounded(scenario, objective.leading)
    if scenario.has_design:
        evaluation = evaluate_given(scenario)
    else:
        evaluation = evaluate_design(scenario, _optimum(scenario, objective, control))
    slots, a = list(evaluation.components), evaluation.assessment
    ceilings = np.array([a.ceiling_of(slot) for slot in slots])
    loads = np.array([component.utilisation for component in evaluation.components.values()])
    spreads = np.array([system.tolerance_of(slot) for slot in slots])
    columns = np.array([loads, spreads, hold_chance(loads, ceilings, spreads), weakest_chances(loads, spreads)])
    components = {slot: Exposure(*row) for slot, row in zip(slots, columns.T.tolist(), strict=True)}
    in_samples = _in_samples(scenario, a.design, count, start, control)
    choice = _choice(scenario, a.design, objective, count, start, control) if count else None
    return Tolerances(
        scenario=scenario,
        feasible=evaluation.feasible,
        violations=evaluation.violations,
        optimised=not scenario.has_design,
        ceiling=system.ceiling_of(),
        hold_chance=math.prod(exposure.hold_chance for exposure in components.values()),
        weakest=max(components, key=lambda slot: components[slot].weakest_chance),
        components=components,
        dram=choice if isinstance(choice, PartChoice) and system.main_choice.result_key == "dram" else None,
        accelerator=choice
        if isinstance(choice, PartChoice) and system.main_choice.result_key == "accelerator"
        else None,
        in_samples=in_samples,
        proof=control.tally.proof(
            scenario.system.space(objective.needs).size if count or not scenario.has_design else 1
        ),
        notes=[choice] if isinstance(choice, str) else [],
        stopped=control.stopped,
        design=evaluation.design,
        _parts={slot: evaluation.words.plain(slot) for slot in slots},
    )


def _chance(share: float) -> str:
    """Show a chance so that rounding never makes it certain, or impossible."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "under 1 %" if share < 0.5 else "over 99 %"
    return f"{100 * share:.0f} %"


def _span(interval: tuple[float, float]) -> str:
    return f"{100 * interval[0]:.0f} to {100 * interval[1]:.0f} %"


def _compose_choice(page: Document, choice: PartChoice, noun: str) -> None:
    page.heading(
        f"{choice.chosen} stays the best {noun} for {choice.objective} {_chance(choice.stays_best)} of the time"
    )
    prices, energies = (show(tolerance, "share") for tolerance in (choice.price_tolerance, choice.energy_tolerance))
    runs = counted(choice.samples, "sample")
    page.say(f"From {runs}, each a whole search, with prices also off by up to {prices} and energies by {energies}.")
    if choice.in_design != choice.chosen:
        page.say(f"The design above has {choice.in_design}.")
    table = [[w.type or "no design fits", _chance(w.share), _span(w.interval)] for w in choice.winners]
    page.table("lrr", table, ["type", "the best", "95 % interval"])
