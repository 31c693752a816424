"""This module says which bought parts a search of streams or tasks may take, and why it leaves others out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from hwfront.core.design import ACCELERATOR, LAYOUT
from hwfront.inputs import layers, names
from hwfront.inputs.errors import listing
from hwfront.inputs.fields import Data, as_list
from hwfront.inputs.parts import Accelerator
from hwfront.systems.components.table import Options
from hwfront.systems.graph import buying
from hwfront.systems.graph.scenario import GraphScenario


def _is_practical(scenario: GraphScenario) -> bool:
    """The user's own choice of the size of a node wins."""
    return scenario.limits.switches.practical and not scenario.is_stated(LAYOUT, "per_node")


def _is_out_of_place(scenario: GraphScenario, name: str, part: Accelerator) -> bool:
    """A module or a small NPU goes into no server, unless the user names it in full."""
    named = [*as_list(layers.get(scenario.stated, f"search.{ACCELERATOR}.part")), scenario.design[ACCELERATOR]["part"]]
    is_named = names.plain(name) in (names.plain(str(each)) for each in named)
    takes_cards = scenario.platform and scenario.platform.cards_only and scenario.limits.switches.practical
    return bool(takes_cards and part.form in ("module", "npu") and not is_named)


def on_offer(scenario: GraphScenario, options: Options, needs: Collection[str]) -> tuple[Options, dict[str, str]]:
    """Return the options that can take part, and for each of the others the reason."""
    left_out, most = {}, scenario.catalog.constants["most_per_node.practical"]
    for name in (row["part"] for row in options.rows):
        if isinstance(part := options.parts[name], Accelerator):
            lacks = listing(buying.lacking(part, {*needs, *scenario.limits.bounds}))
            is_too_large = _is_practical(scenario) and part.sold_in > most
            reason = scenario.misfit(part) or (lacks and f"no {lacks}")
            reason = reason or ("no place in a server" if _is_out_of_place(scenario, name, part) else "")
            if reason := reason or (f"no smaller lot than {part.sold_in}" if is_too_large else ""):
                left_out[name] = reason
    return Options([row for row in options.rows if row["part"] not in left_out], options.parts), left_out


def groups(scenario: GraphScenario, options: Options) -> Iterator[Options]:
    """Yield the options in groups that agree in their graph and in `comes_in`."""
    found = defaultdict[object, list[Data]](list)
    for row in options.rows:
        part = buying.bought(scenario, {ACCELERATOR: row})
        found[part and (buying.variant(scenario, part), part.sold_in)].append(row)
    return (Options(rows, options.parts) for rows in found.values())


def comes_in(scenario: GraphScenario, name: str, per_node: int) -> bool:
    """A module is a node of its own, and a board of several fills its node."""
    part = buying.bought(scenario, {ACCELERATOR: {"part": name}})
    if not part or not _is_practical(scenario):
        return True
    return per_node == 1 if part.form == "module" else per_node % part.sold_in == 0


def not_searched(scenario: GraphScenario, options: Mapping[str, Options]) -> Iterator[str]:
    if scenario.networks_on_accelerator and ACCELERATOR not in options:
        yield 'bought parts, which accelerator = { part = ["*", "custom"] } in [search] adds'
    elif (
        buying.slots(scenario.form) and ACCELERATOR not in scenario.search and not scenario.is_kept(ACCELERATOR, "part")
    ):
        yield "bought parts" if buying.may_build(scenario) else "a custom accelerator"
    if batches := [f"{key}.batch" for key in scenario.networks_on_accelerator]:
        yield f"other values of {listing(batches)}, which a sweep can try"
