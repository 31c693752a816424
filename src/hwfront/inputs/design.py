"""Reading [design]: defaults for what it leaves out, and parts checked against their slots."""

from collections.abc import Callable
from typing import Any

from hwfront.inputs import fields, names, slots
from hwfront.inputs.choices import PartsBySlot
from hwfront.inputs.errors import Problem, listing
from hwfront.inputs.fields import Document
from hwfront.inputs.sections import Stream
from hwfront.inputs.slots import Design

Superseded = Callable[[str, str], bool]
"""Whether the first key was inherited from a layer below the one that set the second."""


def _default_part(slot: str, parts: PartsBySlot, workload: Stream) -> str:
    if slot in ("ingress", "egress"):
        return slots.DEFAULT_PORTS[slots.port_role(slot, workload)]
    return slots.fields_of(slot).model_fields["part"].default or next(iter(parts[slot]), "")


def _read_slot(
    slot: str, stated: Document, parts: PartsBySlot, workload: Stream, superseded: Superseded, problems: list[Problem]
) -> dict[str, Any]:
    key = f"design.{slot}"
    values = dict(vars(fields.read_table(slots.fields_of(slot), stated, key, problems)))
    if "part" in values and parts[slot]:
        try:
            name = values["part"] if "part" in stated else _default_part(slot, parts, workload)
            values["part"] = names.find(name, parts[slot], "part")
            if reason := slots.misfit(slot, parts[slot][values["part"]], workload):
                if superseded(f"{key}.part", "workload.source"):
                    fresh = {k: v for k, v in stated.items() if not superseded(f"{key}.{k}", "workload.source")}
                    return _read_slot(slot, fresh, parts, workload, superseded, problems)
                fitting = [name for name, part in parts[slot].items() if not slots.misfit(slot, part, workload)]
                raise ValueError(f"{reason}; use {listing(fitting, 'or') if len(fitting) < 9 else 'another part'}")
        except ValueError as error:
            if isinstance(stated.get("part"), str):
                problems.append(Problem(f"{key}.part", str(error), stated["part"]))
    if slot == "host_link" and slots.is_on_package(parts[slot].get(values["part"])):
        for name in slots.PCIE_FIELDS:
            del values[name]
            if name in stated and not superseded(f"{key}.{name}", f"{key}.part"):
                fix = f"applies to PCIe, not {values['part']}; remove it, and give the modules as count"
                problems.append(Problem(f"{key}.{name}", fix, stated[name]))
    if slot == "layout" and (values["domain"] is None or not workload.has_peers):
        values["domain"] = workload.peer_group if workload.has_peers else 1
    return {name: value for name, value in values.items() if value is not None}


def read_design(
    document: object,
    used: list[str],
    parts: PartsBySlot,
    workload: Stream,
    superseded: Superseded,
    problems: list[Problem],
) -> Design:
    """A complete design for the slots in use. Slots that are stated but not used are still checked."""
    stated = fields.known_keys(fields.table(document, "design", problems), list(parts), "design", problems)
    design = {}
    for slot in parts:
        entry = stated.get(slot, {})
        if isinstance(entry, str) and parts[slot]:
            problems.append(Problem(f"design.{slot}", f'must be a table: {{ part = "{entry}" }}', entry))
        elif slot in used:
            entry = fields.table(entry, f"design.{slot}", problems)
            design[slot] = _read_slot(slot, entry, parts, workload, superseded, problems)
        elif slot in stated:
            fields.read_table(slots.fields_of(slot), entry, f"design.{slot}", problems)
    return design
