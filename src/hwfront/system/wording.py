"""Designs and requirements in words, for messages and views."""

from collections.abc import Mapping
from typing import Any

from hwfront.inputs.choices import Choice, Choices, Rule, Span
from hwfront.inputs.errors import listing
from hwfront.inputs.scenario import Scenario
from hwfront.inputs.units import figure, show

UNSPOKEN = ("ghz", "tiles", "ports", "payload", "completion", "read_request", "pull")
"""Fields that `entry` leaves out."""


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def entry(slot: str, values: Mapping[str, Any]) -> str:
    """One slot of a design in a few words."""
    v = values
    if not v:
        return "none"
    if slot == "layout":
        text = f"{counted(v['nodes'], 'node')} of {v['per_node']}" if v["nodes"] > 1 else f"{v['per_node']} in one node"
        if v["nodes"] * v["per_node"] == 1:
            return "1 accelerator"
        return text + (f", domain {v['domain']}" if v["domain"] > 1 else "")
    if slot == "compute":
        return f"{figure(v['tops'], 4)} TOPS"
    if slot == "sram":
        return f"{figure(v['mb'], 4)} MB, {counted(v['banks'], 'bank')}"
    if slot == "host_cpu":
        return counted(v["cores"], "core")
    if slot == "package":
        return counted(v["dies"], "die")
    text = v["part"] + (f" x{v['lanes']}" if "lanes" in v else "") + (f" {v['bits']}-bit" if "bits" in v else "")
    many = v.get("count", 1) > 1 or slot in ("dram", "host_dram")
    return (f"{v['count']} × {text}" if many else text) + (" ECC" if v.get("ecc") else "")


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


def percentile(scenario: Scenario) -> str:
    needs = scenario.requirements
    return f"p{needs.percentile:.10g}" + (", hard" if needs.deadline == "hard" else "")


def request(scenario: Scenario) -> str:
    """What the system must do, such as `32 GB/s within 50 µs (p99.9, hard)`."""
    budget, rate = scenario.requirements.latency, show(scenario.workload.rate, "rate", 4)
    return f"{rate} within {show(budget, 'seconds', 4)} ({percentile(scenario)})" if budget else rate
