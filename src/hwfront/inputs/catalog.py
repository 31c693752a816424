"""The catalogue holds the shipped parts and constants, with the user's own laid over them."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

from hwfront.inputs import fields, files, names, quotes
from hwfront.inputs.errors import InputError, Mistake, noting, suggest
from hwfront.inputs.fields import Data, Number, Word, Words, as_list
from hwfront.inputs.parts import CATALOGUES, PROVENANCE_BASES, Accelerator, HostLink, Part

FORMAT = fields.whole(1)
MOST_PARTS = 5000


SECOND_HAND = "Second-hand: "
"""This begins the source of a figure that its maker states, but that was read on someone else's page."""


@dataclass(frozen=True)
class Provenance:
    basis: str
    source: str


P = TypeVar("P", bound=Part)


@dataclass(frozen=True, eq=False)
class Catalog:
    """A catalogue holds parts by kind and name, the model's constants, and where each figure comes from."""

    parts: dict[str, dict[str, Part]] = field(default_factory=lambda: {kind: {} for kind in CATALOGUES})
    constants: dict[str, float] = field(default_factory=dict)
    provenance: dict[tuple[str, ...], Provenance] = field(default_factory=dict)
    """Its keys are (kind, part, figure), or ("constants", name)."""
    plain: Catalog | None = None
    """This is the catalogue without the constants that a platform or a process node brings, if one brought any."""

    def with_constants(self, brought: Mapping[str, tuple[float, Provenance]]) -> Catalog:
        """Return it with a platform's or a node's constants in place of the shipped ones. The user's own still win."""
        plain, marks = self.plain or self, shipped().provenance
        taken = {
            n: v for n, v in brought.items() if plain.provenance.get(("constants", n)) is marks.get(("constants", n))
        }
        if not taken:
            return plain
        constants = plain.constants | {name: value for name, (value, _) in taken.items()}
        provenance = plain.provenance | {("constants", name): mark for name, (_, mark) in taken.items()}
        return Catalog(plain.parts, constants, provenance, plain)

    @cached_property
    def digest(self) -> str:
        """This hash changes when any figure does."""
        if self.plain:
            return self.plain.digest
        figures = {kind: {name: vars(part) for name, part in parts.items()} for kind, parts in self.parts.items()}
        text = json.dumps([figures, self.constants], sort_keys=True)
        return "sha256:" + hashlib.sha256(text.encode()).hexdigest()[:16]

    def of_kind(self, kind: str, table: type[P]) -> dict[str, P]:
        """Return the parts of one kind, typed by the table that checks them."""
        return {name: part for name, part in self.parts[kind].items() if isinstance(part, table)}


def figures_of(part: Part) -> Data:
    """Return the figures of a part that are known."""
    return {name: value for name, value in vars(part).items() if value is not None and value != ""}


def _flatten(constants: Data) -> Data:
    flat: Data = {}
    for name, value in constants.items():
        flat.update({f"{name}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {name: value})
    return flat


def constant_kind(name: str) -> Number:
    """Return the range of a constant, which follows from its name."""
    stem = name.partition(".")[0]
    if stem.endswith("_share"):
        return Number("share", 0.001, 1, zero=True) if "overlap" in stem else fields.SHARE
    if stem.endswith(("_loss", "_tolerance")):
        return Number("share", 1e-6, 0.99, zero=True)
    if stem.startswith("most_"):
        is_large = stem in ("most_accelerators", "most_tops", "most_array_cores", "most_sram_mb")
        return Number(low=1, high=1e6 if is_large else 4096, whole=True)
    if stem.endswith("_volts"):
        return Number("volts", 0.01, 1.5)
    may_be_zero = (
        "usd" in stem
        or stem.endswith(("_per_bit", "_us", "_ns", "_ms"))
        or stem.startswith(("defects", "dram_path", "node_dram_path"))
    )
    return Number(low=1e-6, high=1e10 if "usd" in stem else 1e7, zero=may_be_zero and stem != "jitter_averaging_us")


def _stated_provenance(entry: Data, otherwise: Provenance, key: str, problems: list[Mistake]) -> Provenance:
    basis = fields.read_value(Word(PROVENANCE_BASES), entry.pop("basis", otherwise.basis), f"{key}basis", problems)
    return Provenance(
        basis, fields.read_value(Words(), entry.pop("source", otherwise.source), f"{key}source", problems)
    )


def _add_part(catalog: Catalog, kind: str, name: str, entry: Data, mark: Provenance, problems: list[Mistake]) -> None:
    """Add a part, or override figures of the part that has this name."""
    parts, key = catalog.parts[kind], f"{kind}.{name}"
    mark = _stated_provenance(entry, mark, f"{key}.", problems)
    base = name if name in parts else None
    if "like" in entry:
        like = entry.pop("like")
        try:
            base = names.find_part(like, parts)
        except ValueError as error:
            problems.append(Mistake(f"{key}.like", str(error), like))
            return
    inherited = figures_of(parts[base]) if base else {}
    if base != name:
        inherited.pop("by_name_only", None)
    if "capacity_gb" in entry:
        inherited.pop("densities", None)
    if "memory_gb" in entry:
        inherited.pop("memory_mib", None)
    if base != name:
        inherited.pop("streams_only", None)
    if kind == "dram" and "usd_per_gb" in entry and (grade := (inherited | entry).get("mt_per_s")):
        entry.setdefault("priced_at_mt_per_s", grade)  # a quote is for the grade that it names
    found: list[Mistake] = []
    part = fields.read_table(CATALOGUES[kind], inherited | entry, key, found)
    if missing := [p.key.rpartition(".")[2] for p in found if p.message.startswith("is missing")]:
        found = [p for p in found if not p.message.startswith("is missing")]
        fix = f'give {", ".join(missing)}, or like = "<a part>"; to change a part, {suggest(name, parts)}'
        found.append(Mistake(key, f"is a new part and lacks figures: {fix}"))
    elif not found and isinstance(part, Accelerator) and not base:
        needed = ("bf16_tflops", "memory_gb", "memory_gb_per_s") if not (part.form or part.int8_tops) else ()
        if missing := [figure for figure in needed if not part.figure(figure)]:
            fix = f'give {", ".join(missing)}, or like = "<a part>"; to change a part, {suggest(name, parts)}'
            found.append(Mistake(key, f"is a new part and lacks figures: {fix}"))
    elif not found and isinstance(part, HostLink):
        rate = "gt_per_s" if part.kind == "pcie" else "module_gb_per_s"
        if not part.figure(rate):
            found.append(Mistake(f"{key}.{rate}", f"a {part.kind} link needs a rate above 0"))
        for figure in {"pcie": ("module_gb_per_s", "efficiency"), "ucie": ("gt_per_s", "flit")}[part.kind]:
            if figure in entry:
                found.append(Mistake(f"{key}.{figure}", f"does not apply to a {part.kind} link", entry[figure]))
    problems += found
    if not found:
        parts[name] = part
        for figure in figures_of(part):
            kept = catalog.provenance.get((kind, base or name, figure)) if figure not in entry else None
            catalog.provenance[kind, name, figure] = kept or mark


def _change_each(
    catalog: Catalog, kind: str, glob: str, entry: Data, mark: Provenance, problems: list[Mistake]
) -> None:
    """Override figures of every part that a glob matches. A part's own table in the same file wins."""
    found: list[Mistake] = []
    with noting(problems, f"{kind}.{glob}"):
        for name in names.find_all(glob, catalog.parts[kind], "part"):
            if not found:
                _add_part(catalog, kind, name, dict(entry), mark, found)
                problems += [replace(p, key=p.key.replace(f"{kind}.{name}", f"{kind}.{glob}", 1)) for p in found]


def _as_applied(entries: Data) -> list[tuple[str, object]]:
    """Return one kind's tables in the order in which they take effect: the globs, and then single parts."""
    return sorted(entries.items(), key=lambda item: not names.is_glob(item[0]))


def in_fixed_order(document: Data) -> list[Data]:
    """Return a valid catalogue as a list of catalogues that means the same whatever the order of their keys.

    Order matters where two globs may match one part, or a part is `like` another of the same document.
    """
    marks = {key: document[key] for key in ("basis", "source") if key in document}
    rest, apart = dict(document), []
    for kind in (kind for kind in document if kind in CATALOGUES):
        entries, own = document[kind], set(map(names.plain, document[kind]))
        is_chained = any(names.plain(entry.get("like", "")) in own for entry in entries.values())
        if len(entries) > 1 and (is_chained or sum(map(names.is_glob, entries)) > 1):
            apart += [marks | {kind: {name: entry}} for name, entry in _as_applied(rest.pop(kind))]
    return [rest, *apart]


def _add(catalog: Catalog, document: Data, label: str) -> list[Mistake]:
    """Lay one catalogue document over `catalog`, in place."""
    problems = [] if document else [Mistake("", "is empty; a catalogue has tables such as [dram.NAME] or [constants]")]
    document = fields.known_keys(document, ["schema", "basis", "source", "constants", *CATALOGUES], "", problems)
    fields.read_value(FORMAT, document.pop("schema", 1), "schema", problems)
    mark = _stated_provenance(document, Provenance("assumed", label), "", problems)
    for name, value in _flatten(fields.table(document.pop("constants", {}), "constants", problems)).items():
        if name not in catalog.constants:
            problems.append(
                Mistake(f"constants.{name}", f"unknown constant; {suggest(name, catalog.constants)}", value)
            )
        else:
            catalog.constants[name] = fields.read_value(constant_kind(name), value, f"constants.{name}", problems)
            catalog.provenance["constants", name] = mark
    for kind, entries in document.items():
        known, written = {names.plain(name): name for name in catalog.parts[kind]}, dict[str, str]()
        if len(known) + len(entries := fields.table(entries, kind, problems)) > MOST_PARTS:
            problems.append(Mistake(kind, f"has more than the {MOST_PARTS:,} parts that a kind may have"))
            continue
        for name, entry in _as_applied(entries):
            if (first := written.setdefault(names.plain(name), name)) != name:
                fix = f"is the same part as {first}, since names ignore case, spaces and hyphens; rename one"
                problems.append(Mistake(f"{kind}.{name}", fix))
            elif isinstance(entry, dict) and names.is_glob(name):
                _change_each(catalog, kind, name, entry, mark, problems)
            elif isinstance(entry, dict):
                _add_part(catalog, kind, known.get(names.plain(name), name), dict(entry), mark, problems)
            else:
                problems.append(Mistake(f"{kind}.{name}", f"must be a part: put figures under [{kind}.NAME]", entry))
    return [replace(problem, file=label) for problem in problems]


@cache
def shipped() -> Catalog:
    """Return the catalogue in catalog/. Provenance is marked by groups of figures, and [sources] names publishers."""
    catalog = Catalog()
    for path in files.shipped("catalog").values():
        document = files.read(path)
        for group in document.pop("figures", []):
            for name, value in _flatten(group["constants"]).items():
                catalog.constants[name] = constant_kind(name).read(value)
                catalog.provenance["constants", name] = Provenance(group["basis"], group["source"])
        groups, own = document.pop("provenance", {}), document.pop("sources", {})
        if document and (problems := _add(catalog, document, path.name)):
            raise InputError(*problems)
        for kind, entries in groups.items():
            marks = {f: Provenance(group["basis"], group["source"]) for group in entries for f in group["figures"]}
            for key, mark in catalog.provenance.items():
                if key[0] == kind and mark.source == path.name and key[2] in marks:
                    of_data_sheet = key[2] in entries[0]["figures"]
                    stated = own.get(key[1], {}) if of_data_sheet else {}
                    catalog.provenance[key] = _as_read(marks[key[2]], stated, key[2])
    return catalog


def _as_read(mark: Provenance, stated: Data, figure: str) -> Provenance:
    """Return the provenance of a figure of a data sheet, by where its part's entry in [sources] says it was read."""
    if not (source := stated.get(figure, stated.get("all"))):
        return mark
    return Provenance(stated["basis"], source) if "basis" in stated else replace(mark, source=SECOND_HAND + source)


def _is_shipped(key: tuple[str, ...], value: object) -> bool:
    """Return whether the shipped catalogue has this value for (kind, part, figure), or ("constants", name)."""
    if key[0] == "constants":
        return shipped().constants.get(key[1]) == value
    part = shipped().parts.get(key[0], {}).get(key[1])
    return part is not None and part.figure(key[2]) == value


def gather(sources: object, folder: Path, label: str) -> list[tuple[str, Data]]:
    """Return the documents that a `catalog` key or argument names: a file, a folder, a table, or a list of these."""
    documents: list[tuple[str, Data]] = []
    for source in as_list(sources):
        if isinstance(source, dict):
            documents.append((f"{label} (catalog)", source))
        elif isinstance(source, str):
            path = folder / source
            paths = sorted([*path.glob("*.toml"), *path.glob("*.json")]) if os.path.isdir(path) else [path]
            if not paths:
                raise InputError(Mistake("catalog", "this folder holds no .toml or .json file", source, label))
            for each in paths:
                found = quotes.read(each, _is_shipped) if each.suffix.lower() == ".csv" else [files.read(each)]
                documents += [(str(each), document) for document in found]
        else:
            raise InputError(Mistake("catalog", "must be a path, a table of parts, or a list of these", source, label))
    return documents


def extended(documents: Sequence[tuple[str, Data]]) -> Catalog:
    """Return the shipped catalogue with the user's documents laid over it, in order."""
    base = shipped()
    if not documents:
        return base
    catalog = Catalog(
        {kind: dict(parts) for kind, parts in base.parts.items()}, dict(base.constants), dict(base.provenance)
    )
    if problems := [problem for label, document in documents for problem in _add(catalog, document, label)]:
        raise InputError(*problems)
    return catalog
