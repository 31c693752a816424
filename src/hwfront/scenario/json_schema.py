"""A JSON Schema of scenario files for editors, made from the same kinds that read them."""

from collections.abc import Callable

from hwfront.components import KINDS
from hwfront.components.array import ArraySlot
from hwfront.components.kind import Kind
from hwfront.inputs import catalog, fields
from hwfront.inputs.fields import Document, InputTable
from hwfront.inputs.llm_sections import ListPrices
from hwfront.inputs.sections import Requirements, Stream
from hwfront.scenario import buying, order, systems, task_keys, template
from hwfront.scenario.forms import FORMS, Form
from hwfront.scenario.limits import Switches
from hwfront.scenario.loading import TOP_KEYS
from hwfront.scenario.network_keys import NetworkStream, NetworkTask
from hwfront.scenario.own_components import PER

TEXT: Document = {"type": "string"}


def _object(properties: Document, others: Document | bool = False) -> Document:
    return {"type": "object", "properties": properties, "additionalProperties": others}


def _one_or_many(value: Document, *more: Document) -> Document:
    return {"anyOf": [value, {"type": "array", "items": value}, *more]}


def _span(value: Document) -> Document:
    return _object({"min": value, "max": value})


def _fields(model: type[InputTable]) -> Document:
    result = {}
    for name, kind in fields.kinds(model).items():
        field = model.model_fields[name]
        has_default = not field.is_required() and field.default not in (None, "")
        result[name] = kind.json_schema() | ({"default": field.default} if has_default else {})
    return result


def _slot(kind: Kind) -> Document:
    properties = _fields(kind.fields) | (_fields(ArraySlot) if kind.name == template.COMPUTE else {})
    if kind.catalogue and "part" in properties:  # a catalogue may add names, so these are examples
        properties["part"]["examples"] = list(catalog.shipped().parts[kind.catalogue])
    return properties


def _choices(kind: Kind, traits: bool) -> Document:
    kinds = fields.kinds(ArraySlot) | fields.kinds(kind.fields)
    return _object(
        {
            name: _one_or_many(value, *[_span(value)] * isinstance(kinds.get(name), fields.Number))
            for name, value in (_slot(kind) | dict.fromkeys(kind.traits if traits else (), TEXT)).items()
        }
    )


def _by_slot(entry: Callable[[Kind], Document], form: Form, **more: Document) -> Document:
    """Any other key is the slot of a component of the user's own."""
    own = {"anyOf": [entry(kind) for kind in KINDS.values()]}
    return _object({slot: entry(kind) for slot, kind in form.slots.items()} | more, own)


def _of_kind(kind: str) -> Document:
    form = buying.widened(FORMS[kind], {"design": {"accelerator": {}}})
    stream = _fields(NetworkStream) | _fields(Stream)
    conditions = {"$ref": f"#/$defs/{kind}/$defs/conditions"}
    bounds = {name: metric.kind.json_schema() for name, metric in form.metrics.items()}
    component = {
        "description": TEXT,
        "kind": {"enum": list(KINDS), "default": "link"},
        "links": _one_or_many(TEXT),
        "between": {"type": "array", "items": TEXT, "minItems": 2, "maxItems": 2},
        "per": PER.json_schema(),
        "duplex": {"type": "boolean", "default": True},
        "options": _object({}, {"anyOf": [_object(_fields(each.option)) for each in KINDS.values() if each.option]}),
    }
    budgets = {name: value for name, value in _fields(Requirements).items() if name in systems.OWN_BUDGETS}
    budgets["order"] = order.ORDER.json_schema()
    task = _object(
        _fields(NetworkTask) | _fields(task_keys.Work) | _fields(task_keys.Transfer) | {"from": TEXT, "to": TEXT}
    )
    tasks = _fields(systems.Tasks) | {"tasks": _object({}, task)}
    properties = {
        "schema": {"const": 1},
        "name": TEXT,
        "description": TEXT,
        "extends": TEXT,
        "platform": TEXT,
        "catalog": _one_or_many({"type": ["string", "object"]}),
        **{name: _object(stream if model is Stream else _fields(model)) for name, model in form.sections.items()},
        "workloads": _object({}, {"anyOf": [_object(stream | budgets), _object(tasks | budgets)]}),
        "modes": _object({}, _object(_fields(systems.ModeTable))),
        "scale": systems.SCALE.json_schema(),
        "components": _object({}, _object(component)),
        "design": _by_slot(lambda slot: _object(_slot(slot)), form, placement=_object({}, {"type": "object"})),
        "search": _by_slot(lambda slot: _choices(slot, False), form, keep=_one_or_many(TEXT)),
        "limits": _object(
            {name: {"anyOf": [value, _span(value)]} for name, value in bounds.items()} | _fields(Switches)
        ),
        "rules": _object(
            {}, _object({"description": TEXT} | dict.fromkeys(("when", "require", "exclude"), conditions))
        ),
    }
    if kind != "stream":
        own = _fields(form.sections["workload"]) | _fields(form.sections["requirements"])
        own |= {"list_prices": _object(_fields(ListPrices)), "order": budgets["order"]}
        properties["workloads"] = _object({}, _object(own))
        properties["design"]["properties"]["pools"] = {"type": "array", "items": {"type": "object"}}
    return _object(properties) | {"$defs": {"conditions": _by_slot(lambda slot: _choices(slot, True), form)}}


def scenario_schema() -> Document:
    """No key is required, since `extends` or an override may supply it, and the workload's kind with it."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "hwfront scenario",
        "type": "object",
        "properties": {key: {} for key in TOP_KEYS},
        "additionalProperties": False,
        "anyOf": [{"$ref": f"#/$defs/{kind}"} for kind in FORMS],
        "$defs": {kind: _of_kind(kind) for kind in FORMS},
    }
