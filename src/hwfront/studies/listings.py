"""This module lists what ships with hwfront: the catalogue and the examples."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from hwfront.core.documents.blocks import BOLD, QUIET, Code, Document
from hwfront.core.results import Displayed, Listing, Result, Row, as_json
from hwfront.core.scenario_file import as_toml
from hwfront.inputs import files, layers, names
from hwfront.inputs.catalog import Catalog, Provenance, figures_of
from hwfront.inputs.errors import InputError, Mistake, refusing
from hwfront.inputs.fields import Data
from hwfront.inputs.layers import flat
from hwfront.inputs.parts import CATALOGUES
from hwfront.inputs.units import figure

_OTHER_NAMES = {"host_dram": "dram", "memory": "dram", "link": "host_link", "fabric": "scale_up", "nic": "scale_out"}
_OTHER_NAMES |= {"ethernet": "ingress", "ssd": "ingress", "port": "ingress", "egress": "ingress", "price": "constants"}


@dataclass(frozen=True)
class ListedPart:
    name: str
    figures: Data
    provenance: dict[str, Provenance]
    """This maps each figure to where it comes from."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Parts(Listing):
    kinds: dict[str, list[ListedPart]] = field(repr=False)
    """The kind `constants` has the model's own figures and prices, each as an entry with one `value`."""

    def compose(self, page: Document) -> None:
        if len(self.kinds) > 6:
            page.say(("The catalogue", BOLD), (f"  {self.catalog}", QUIET))
            page.gap()
            for kind, entries in self.kinds.items():
                names = list(dict.fromkeys(entry.figures.get("type", entry.name) for entry in entries))
                page.item(
                    (f"{kind} ({len(entries)}):", BOLD),
                    "the model's own figures, prices and ranges" if kind == "constants" else ", ".join(names),
                )
            page.gap()
            page.say("`hwfront catalog KIND` or `hwfront catalog PART` shows figures and their sources.")
            return
        for kind, entries in self.kinds.items():
            page.heading(kind)
            names = list(dict.fromkeys(name for entry in entries for name in entry.figures))
            if kind == "constants":
                page.table("lrl", [[e.name, _value(e.figures["value"]), e.provenance["value"].basis] for e in entries])
            elif len(entries) == 1:
                page.table(
                    "lrl",
                    [[name, _value(entries[0].figures[name]), entries[0].provenance[name].basis] for name in names],
                    [entries[0].name, "", ""],
                )
            else:
                page.gap()
                page.table(
                    "l" + "r" * len(names),
                    [[e.name, *(_value(e.figures.get(n, "")) for n in names)] for e in entries],
                    ["part", *names],
                )
            _sources(page, entries, by_entry=kind == "constants")

    def to_rows(self) -> list[Row]:
        return [
            {"kind": kind, "name": entry.name, "figure": name}
            | {"value": json.dumps(value) if isinstance(value, dict) else value, **as_json(entry.provenance[name])}
            for kind, entries in self.kinds.items()
            for entry in entries
            for name, value in entry.figures.items()
        ]


@dataclass(frozen=True)
class Example:
    name: str
    description: str
    text: str | None
    """This is the file itself, if it was asked for by name."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Examples(Listing):
    examples: list[Example]

    def compose(self, page: Document) -> None:
        if text := self.as_file("toml"):
            page += map(Code, text.splitlines())
            return
        page.table("lw", [[(example.name, BOLD), example.description] for example in self.examples])
        page.gap()
        page.say("Use a name as a scenario. `hwfront examples starter > mine.toml` makes a copy.")

    def to_rows(self) -> list[Row]:
        return [{"name": example.name, "description": example.description} for example in self.examples]

    def as_file(self, form: str) -> str | None:
        return self.examples[0].text


@dataclass(frozen=True, eq=False, kw_only=True)
class Check(Result):
    valid: bool = True
    """This is always true, since an invalid scenario raises InputError instead."""

    def document(self) -> Document:
        """Return the text as a scenario file, with nothing added to it."""
        return Displayed.document(self)

    def compose(self, page: Document) -> None:
        page += map(Code, self.as_file("toml").splitlines())

    def to_rows(self) -> list[Row]:
        values, defaults = flat(self.scenario.to_dict()), self.scenario.defaults
        return [{"key": key, "value": value, "default": key in defaults} for key, value in values.items()]

    def as_file(self, form: str) -> str:
        return as_toml(self.scenario.to_dict(), self.scenario.form, self.scenario.defaults)


def parts(catalog: Catalog, kind: str | None) -> Parts:
    """List the parts. `kind` is a kind of part, one part's name, a glob, or None for everything."""
    kinds = {
        each: [
            ListedPart(name, figures_of(part), {f: catalog.provenance[each, name, f] for f in figures_of(part)})
            for name, part in catalog.parts[each].items()
        ]
        for each in CATALOGUES
    }
    kinds["constants"] = [
        ListedPart(n, {"value": v}, {"value": catalog.provenance["constants", n]}) for n, v in catalog.constants.items()
    ]
    if kind is not None:
        word = str(kind).lower().removesuffix("s")
        wanted = _OTHER_NAMES.get(word, word if word in kinds else kind)
        try:
            found = names.find_all(
                wanted, [*kinds, *(e.name for each in CATALOGUES for e in kinds[each])], "kind or part"
            )
        except ValueError as error:
            raise InputError(Mistake("kind", f"{error} The kinds are {', '.join(kinds)}.", kind)) from None
        kinds = {each: [e for e in entries if each in found or e.name in found] for each, entries in kinds.items()}
    return Parts(catalog=catalog.digest, kinds={each: entries for each, entries in kinds.items() if entries})


def examples(catalog: Catalog, name: str | None) -> Examples:
    paths = files.shipped("scenarios")
    if name is not None:
        with refusing("name", name):
            paths = {found: paths[found] for found in [names.find(name, paths, "example")]}
    listed = [
        Example(each, layers.get(files.read(path), "description"), path.read_text("utf-8") if name else None)
        for each, path in paths.items()
    ]
    return Examples(catalog=catalog.digest, examples=listed)


def _value(value: object) -> str:
    return (
        str(value).lower()
        if isinstance(value, bool)
        else figure(value, 6)
        if isinstance(value, int | float)
        else str(value)
    )


def _sources(page: Document, entries: list[ListedPart], by_entry: bool) -> None:
    marked: dict[Provenance, dict[str, list[str]]] = {}
    for entry in entries:
        for name, mark in entry.provenance.items():
            marked.setdefault(mark, {}).setdefault(name, []).append(entry.name)
    page.gap()
    for mark, figures in marked.items():
        parts = list(dict.fromkeys(name for names in figures.values() for name in names))
        some = f" of {', '.join(parts)}" if len(parts) < len(entries) / 2 else ""
        page.item((f"{mark.basis}:", BOLD), "" if by_entry else f"{', '.join(figures)}{some}. ", (mark.source, QUIET))
