"""A JSON Schema of scenario files for editors, made from the same kinds that read them."""

from hwfront.inputs import catalog, fields, slots
from hwfront.inputs.fields import Document, Table
from hwfront.inputs.limits import Switches
from hwfront.inputs.metrics import METRICS
from hwfront.inputs.parts import OwnPart
from hwfront.inputs.scenario import SECTIONS
from hwfront.inputs.wiring import PER

TEXT: Document = {"type": "string"}


def _object(properties: Document, others: Document | bool = False) -> Document:
    return {"type": "object", "properties": properties, "additionalProperties": others}


def _one_or_many(value: Document, *more: Document) -> Document:
    return {"anyOf": [value, {"type": "array", "items": value}, *more]}


def _span(value: Document) -> Document:
    return _object({"min": value, "max": value})


def _fields(model: type[Table]) -> Document:
    result = {}
    for name, kind in fields.kinds(model).items():
        field = model.model_fields[name]
        has_default = not field.is_required() and field.default not in (None, "")
        result[name] = kind.json_schema() | ({"default": field.default} if has_default else {})
    return result


def _slot(slot: str) -> Document:
    properties = _fields(slots.fields_of(slot))
    if slot in slots.SLOTS and "part" in properties:  # a catalogue may add names, so these are examples
        properties["part"]["examples"] = list(slots.parts_of(slot, catalog.shipped()))
    return properties


def _choices(slot: str, traits: bool) -> Document:
    properties = _slot(slot) | dict.fromkeys(slots.TRAITS.get(slot, ()) if traits else (), TEXT)
    kinds = fields.kinds(slots.fields_of(slot))
    return _object(
        {
            name: _one_or_many(value, *[_span(value)] * isinstance(kinds.get(name), fields.Number))
            for name, value in properties.items()
        }
    )


def scenario_schema() -> Document:
    """No key is required, since `extends` or an override may supply it."""
    conditions = {"$ref": "#/$defs/conditions"}
    bounds = {name: metric.kind.json_schema() for name, metric in METRICS.items()}
    component = {
        "description": TEXT,
        "between": {"type": "array", "items": TEXT, "minItems": 2, "maxItems": 2},
        "per": PER.json_schema(),
        "duplex": {"type": "boolean", "default": True},
        "options": _object({}, _object(_fields(OwnPart))),
    }
    searched = {slot: _choices(slot, False) for slot in slots.SLOTS} | {"keep": _one_or_many(TEXT)}
    properties = {
        "schema": {"const": 1},
        "name": TEXT,
        "description": TEXT,
        "extends": TEXT,
        "catalog": _one_or_many({"type": ["string", "object"]}),
        **{section: _object(_fields(model)) for section, model in SECTIONS.items()},
        "components": _object({}, _object(component)),
        "design": _object({slot: _object(_slot(slot)) for slot in slots.SLOTS}, _object(_slot(""))),
        "search": _object(searched, _choices("", False)),
        "limits": _object(
            {name: {"anyOf": [value, _span(value)]} for name, value in bounds.items()} | _fields(Switches)
        ),
        "rules": _object(
            {}, _object({"description": TEXT} | dict.fromkeys(("when", "require", "exclude"), conditions))
        ),
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "hwfront scenario",
        **_object(properties),
        "$defs": {"conditions": _object({slot: _choices(slot, True) for slot in slots.SLOTS}, _choices("", False))},
    }
