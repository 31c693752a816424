"""A scenario's constraint model, as text, as rows, and as files for graph tools."""

import json
from collections.abc import Sequence
from typing import Any

import networkx as nx

from hwfront.components.kind import Entry
from hwfront.inputs.errors import printable
from hwfront.inputs.units import figure, show
from hwfront.model import wording
from hwfront.model.results import as_json
from hwfront.studies.formulation import Formulated
from hwfront.views.text.page import Page
from hwfront.views.text.verdict import aim

MOST_VALUES_SHOWN = 6


def _values(values: Sequence[Any]) -> str:
    words = [
        f"{v['min']:,} to {v['max']:,}" if isinstance(v, dict) else figure(v, 4) if isinstance(v, float) else str(v)
        for v in values
    ]
    if len(words) <= MOST_VALUES_SHOWN:
        return ", ".join(words)
    return f"{', '.join(words[:3])} … {words[-1]} ({len(words):,})"


def _fields(options: Sequence[Entry]) -> str:
    """Each field that varies with its values; or, where none does, the one option."""
    found: dict[str, dict[str, Any]] = {}
    for option in options:
        for name, value in option.items():
            found.setdefault(name, {})[repr(value)] = value
    varying = {name: values for name, values in found.items() if len(values) > 1} or found
    return "; ".join(f"{name} {_values(list(values.values()))}" for name, values in varying.items())


def page(page: Page, result: Formulated) -> None:
    scenario, graph = result.scenario, result.graph
    page.say((f"{scenario.name}: {wording.request(scenario)}", "bold"))
    page.say(f"The {aim(scenario, result.objective)}, among {figure(float(result.designs))} designs.")
    page.heading("Graph")
    nodes = [[n.name, n.kind, n.group, ", ".join(graph[n.name])] for n in result.nodes]
    page.table("lllw", nodes, ["node", "kind", "one for each", "linked to"])
    if result.flows:
        page.heading("Flows")
    flows = [[f.name, show(f.bytes_per_item, "bytes"), " → ".join(f.route)] for f in result.flows]
    page.table("wrw", flows, ["flow", "an item", "route"])
    page.heading("Choices")
    page.table(
        "lrw", [[c.name, f"{len(c.options):,}", _fields(c.options)] for c in result.choices], ["", "options", ""]
    )
    page.heading("Constraints")
    by_key: dict[str, list[str]] = {}
    for each in result.constraints:
        by_key.setdefault(each.key + " (in a search)" * each.search_only, []).append(each.text)
    page.table("ww", [[key, "; ".join(texts)] for key, texts in by_key.items()])


def rows(result: Formulated) -> list[dict[str, Any]]:
    """One for each constraint."""
    return [as_json(constraint) for constraint in result.constraints]


def as_graphml(result: Formulated) -> str:
    graph = result.graph
    for attributes in (graph.graph, *graph.nodes.values(), *graph.edges.values()):
        attributes.update({key: printable(text) for key, text in attributes.items()})
    return "\n".join(nx.generate_graphml(graph)) + "\n"


def as_dot(result: Formulated) -> str:
    def quoted(text: str) -> str:
        return json.dumps(printable(text), ensure_ascii=False)

    lines = [f"  {quoted(n.name)} [shape=box, kind={quoted(n.kind)}, group={quoted(n.group)}];" for n in result.nodes]
    lines += [
        f"  {quoted(a)} -- {quoted(b)} [label={quoted(e['flows'])}];" for a, b, e in result.graph.edges(data=True)
    ]
    return "\n".join([f"graph {quoted(result.scenario.name)} {{", *lines, "}\n"])
