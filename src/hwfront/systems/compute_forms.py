"""The compute slot has two forms: a number of TOPS, or an array from which they follow."""

from collections.abc import Iterator, Mapping

from hwfront.core.choices import Choices, Span
from hwfront.core.design import COMPUTE, Entry
from hwfront.core.slots import Form, SlotKind
from hwfront.inputs import layers
from hwfront.inputs.errors import Mistake
from hwfront.inputs.fields import Data
from hwfront.inputs.layers import MISSING, Layer
from hwfront.systems.components.array import ArrayCompute, ArraySlot
from hwfront.systems.components.compute import Compute
from hwfront.systems.components.kind import Kind

FIELDS = tuple(ArraySlot.model_fields)


def _keys(stated: Data, is_array: bool) -> list[str]:
    """Return the stated keys that belong to one form."""
    keys = [f"{table}.compute.{name}" for table in ("design", "search") for name in (FIELDS if is_array else ["tops"])]
    return [
        key for key in (*keys, *(["limits.junction"] if is_array else [])) if layers.get(stated, key) is not MISSING
    ]


def in_one_form(stated: Data, stack: tuple[Layer, ...], problems: list[Mistake]) -> tuple[Data, bool]:
    """Return the scenario without what it inherited of the other form, and whether its compute is an array.

    The form is that of the last layer to give `design.compute` a field, or else `search.compute`.
    """
    for table in ("design", "search"):
        if named := [
            (layers.top_layer(key, stack), form, key)
            for form in (True, False)
            for key in _keys(stated, form)
            if key.startswith(table)
        ]:
            break
    at, is_array, deciding = max(named, default=(-1, False, "compute, by default,"))
    switched = max((layer for layer, form, key in named if form != is_array and key.startswith("design")), default=0)
    for key in _keys(stated, not is_array):
        if layers.top_layer(key, stack) >= at:
            if is_array:
                fix = f"an array's TOPS follow from its fields; remove this or {deciding}"
            else:
                fix = f"applies to an array, but {deciding} gives TOPS; write design.compute = {{ cores = 256 }}"
            problems.append(Mistake(key, fix, layers.get(stated, key)))
        stated = layers.merge(stated, layers.nest(key, None))
    for key in (key for key in _keys(stated, is_array) if layers.top_layer(key, stack) < switched):
        stated = layers.merge(stated, layers.nest(key, None))  # it went when a layer between took the other form
    kept = layers.get(stated, "search.keep")
    if isinstance(kept, list) and layers.top_layer("search.keep", stack) < at:
        gone = [f"compute.{name}" for name in (["tops"] if is_array else FIELDS)]
        stated = layers.merge(stated, layers.nest("search.keep", [item for item in kept if item not in gone]))
    return stated, is_array


def too_low(design: Mapping[str, Entry], search: Choices, constants: Mapping[str, float]) -> Iterator[Mistake]:
    """Yield a problem for each voltage at which no transistor switches."""
    chosen, threshold = search.get("compute", {}).get("volts", ()), constants["threshold_volts"]
    given = [design["compute"]["volts"]] if "volts" in design.get("compute", {}) else []
    for table, values in (
        ("design", given),
        ("search", chosen.to_dict().values() if isinstance(chosen, Span) else chosen),
    ):
        for volts in (volts for volts in values if volts is not None and volts <= threshold):
            fix = f"is at or below the threshold of {threshold:g} V, where the clock stops; use a higher voltage"
            yield Mistake(f"{table}.compute.volts", fix, volts)
    if given and constants["nominal_volts"] <= threshold:
        fix = f"must be above the threshold of {threshold:g} V"
        yield Mistake("catalog.constants.nominal_volts", fix, constants["nominal_volts"])


def narrowed(form: Form[SlotKind], is_array: bool) -> Form[SlotKind | Kind]:
    """Return a form with one form of compute. Only an array has a junction temperature."""
    metrics = {name: metric for name, metric in form.metrics.items() if is_array or name != "junction"}
    slots: dict[str, SlotKind | Kind] = {**form.slots, COMPUTE: ArrayCompute() if is_array else Compute()}
    return Form(form.sections, slots, metrics, form.objective, form.front, form.watch)
