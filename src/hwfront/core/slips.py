"""This module finds keys that have no effect or that look like a slip, in any kind of scenario."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hwfront.inputs import layers, plausible
from hwfront.inputs.errors import Mistake

if TYPE_CHECKING:
    from hwfront.core.scenario import Scenario

Unused = tuple[list[str], str, tuple[str, ...]]
"""These are keys that have no effect, the reason, and the keys that make it so."""


def unused_of_bursts(scenario: Scenario, replaced: list[str]) -> Iterator[Unused]:
    """Yield the keys of bursts that have no effect. `replaced` are those that a log stands in for."""
    spell = ["workload.spell_multiple", "workload.spell_duration"]
    if scenario.log:
        what = "the log of workload.trace takes" if scenario.states("workload.trace") else "drawn requests take"
        yield [*replaced, *spell[not scenario.has_spell :]], f"{what} its place", ("workload.trace",)
    elif not scenario.has_spell:
        yield spell[1:], "spell_multiple is 1", (spell[0],)


def unused_of_chip(scenario: Scenario) -> Iterator[Unused]:
    form, switch = ("design.compute", "search.compute"), ("technology.memory_controller",)
    if scenario.is_array:
        keys = ["technology.pj_per_op", "technology.tops_per_mm2", "technology.compute_share"]
        yield keys, "it follows from the compute array", form
    else:
        yield ["technology.junction_limit", "workload.matmul"], "it applies to a compute array", form
    if not scenario.technology.memory_controller:
        keys = [f"technology.controller_{name}" for name in ("request", "queue", "write_batch")]
        yield keys, "technology.memory_controller is off", switch


def slips(scenario: Scenario) -> Iterator[Mistake]:
    for key, message in plausible.doubts(scenario.stated, scenario.has_short_latencies):
        if not scenario.layers[layers.top_layer(key, scenario.layers)].saved:  # a result's numbers are all bare
            yield scenario.problem(key, message)
    if scenario.states("limits.max_rate") and not isinstance(scenario.stated["limits"]["max_rate"], dict):
        yield scenario.problem("limits.max_rate", "this is an upper bound; for headroom write { min = ... }")
    for note in scenario.log.notes if scenario.log else ():
        yield scenario.problem("workload.trace", note)
    at = layers.top_layer("workload.trace", scenario.layers)
    if scenario.log and (saved := scenario.layers[at].saved) and saved.log not in (None, scenario.log.digest):
        yield scenario.problem("workload.trace", "the log has changed since this result was saved")
    for key in layers.removed(scenario.layers[0].document):
        yield Mistake(key, "is null, so it takes its default", file=scenario.layers[0].label)
    for name, rule in scenario.rules.items():
        wanted, given = rule.require.get("cooling", {}).get("part"), scenario.design.get("cooling", {}).get("part")
        if wanted and given and given not in wanted and "cooling" not in scenario.search and not scenario.is_array:
            fix = 'so a search takes this rule as a ban; add cooling = { part = "*" } to [search] to choose it'
            yield scenario.problem(f"rules.{name}.require.cooling.part", f"the cooling stays {given}, {fix}")
