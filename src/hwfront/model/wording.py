"""Designs and requirements in words, for messages and views."""

from collections.abc import Sequence
from pathlib import Path

from hwfront.inputs.errors import listing
from hwfront.inputs.llm_sections import Training
from hwfront.inputs.sections import Requirements, Stream
from hwfront.inputs.units import Dimension, counted, figure, scaled, show
from hwfront.scenario.base import Scenario
from hwfront.scenario.choices import Choice, Choices, Rule, Span
from hwfront.scenario.mixes import MixScenario
from hwfront.scenario.streaming import StreamScenario


def choice(chosen: Choice) -> str:
    if isinstance(chosen, Span):
        ends = {"at least": chosen.min, "at most": chosen.max}
        return " and ".join(f"{word} {value:g}" for word, value in ends.items() if value is not None)
    words = [f"{value:g}" if isinstance(value, float) else str(value) for value in chosen]
    return listing(words, "or") if len(words) <= 4 else f"{words[0]}, {words[1]} or {len(words) - 2} others"


def rule(stated: Rule) -> str:
    def conditions(choices: Choices) -> str:
        return listing(
            f"{slot}.{name} is {choice(c)}" for slot, chosen in choices.items() for name, c in chosen.items()
        )

    parts = [conditions(stated.require)] * bool(stated.require)
    parts += [f"never {conditions(stated.exclude)}"] * bool(stated.exclude)
    return stated.description or (f"where {conditions(stated.when)}, " if stated.when else "") + ", and ".join(parts)


def percentile(scenario: Scenario, of: Requirements | None = None) -> str:
    """`of` are one workload's own requirements."""
    needs = vars(of or scenario.requirements)
    return f"p{needs['percentile']:.10g}" + (", hard" if needs.get("deadline") == "hard" else "")


def rate(scenario: Scenario, value: float, digits: int = 3) -> str:
    """Show a rate of the first workload. Several workloads scale together, so theirs is a multiple such as `× 1.4`."""
    if isinstance(scenario, StreamScenario) and len(scenario.workloads) > 1:
        return f"× {show(value / scenario.workloads[0].rate, 'plain', digits)}"
    return show(value, scenario.rate_unit, digits)


def _work(scenario: Scenario) -> tuple[str, str]:
    """(verb, object)"""
    w = scenario.workload
    if listed := vars(scenario).get("listed"):
        rates = [f"{each.name} at {show(each.rate, each.unit, 4)}" for each in listed]
        modes = len(vars(scenario)["modes"])
        words = listing(rates) if len(rates) < 4 else counted(len(rates), "workload")
        return "runs", words + f" in {modes} modes" * (modes > 1)
    if isinstance(scenario, MixScenario):
        names, modes = list(scenario.members), len(scenario.modes)
        words = listing(names) if len(names) < 6 else counted(len(names), "workload")
        return "serves", words + f" in {modes} modes" * (modes > 1)
    if isinstance(w, Stream):
        if run := vars(w).get("model"):
            return "carries", f"{run.network.name} at {show(w.rate / w.block, 'items', 4)}"
        return "carries", show(w.rate, "rate", 4)
    if isinstance(w, Training):
        return "trains", f"{w.model.name} on {scaled(w.tokens, '').replace(' G', 'B').replace(' ', '')} tokens"
    load = counted(w.users, "user") if w.users else f"{figure(w.load, 4)} requests a second"
    load += f" who pause for {show(w.think_time, 'seconds')}" * bool(w.users and w.think_time)
    return "serves", f"{w.model.name} to {load}"


def work(scenario: Scenario) -> str:
    """Such as `32 GB/s`."""
    return _work(scenario)[1]


def task(scenario: Scenario) -> str:
    """The work without its budgets, such as `carries 32 GB/s`."""
    return " ".join(_work(scenario))


def request(scenario: Scenario) -> str:
    """What the system must do, such as `32 GB/s within 50 µs (p99.9, hard)`."""
    needs, text = vars(scenario.requirements), _work(scenario)[1]
    if isinstance(scenario, MixScenario):
        return text
    if listed := vars(scenario).get("listed"):
        if len(listed) > 1:
            return text
        needs = vars(listed[0].requirements)
    if scenario.log:
        text += f" as in {Path(scenario.log.file).name}"
    elif scenario.has_spell:
        w = vars(scenario.workload)
        text += f" and {w['spell_multiple']:g} times as much for {show(w['spell_duration'], 'seconds')}"
    if needs.get("latency") and isinstance(scenario, StreamScenario):
        at = percentile(scenario, listed[0].requirements if listed else None)
        return f"{text} within {show(needs['latency'], 'seconds', 4)} ({at})"
    forms: dict[str, tuple[str, Dimension]] = {
        "time_per_token": ("{} a token", "seconds"),
        "first_token": ("first token in {}", "seconds"),
        "latency": ("a whole request in {}", "seconds"),
        "days": ("within {}", "days"),
        "tokens_per_s": ("{} tokens a second", "plain"),
    }
    budgets = [form.format(show(needs[name], unit, 4)) for name, (form, unit) in forms.items() if needs.get(name)]
    return ", ".join([text, *budgets]) + (f" ({percentile(scenario)})" if scenario.log and budgets else "")


def crowd(scenario: StreamScenario, mode: int, loads: Sequence[float]) -> str:
    """Who loads a part, such as ` in mode driving under vision and logging`. Empty for a single workload."""
    ranked = sorted(zip(loads, scenario.workloads, strict=True), key=lambda pair: -pair[0])
    names = [workload.name for load, workload in ranked if load > 0 and len(loads) > 1]
    where = f" in mode {scenario.modes[mode].name}" * (len(scenario.modes) > 1)
    return where + f" under {listing(names)}" * bool(names)
