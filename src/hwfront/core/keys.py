"""This module finds numeric scenario keys, as `sweep --over` and `optimise --maximise` name them."""

from dataclasses import dataclass

from hwfront.core.choices import bare_end
from hwfront.core.scenario import Scenario
from hwfront.inputs import fields, layers, units
from hwfront.inputs.catalog import constant_kind
from hwfront.inputs.errors import InputError, Mistake, suggest
from hwfront.inputs.fields import Data, Number, items_in
from hwfront.inputs.layers import Overrides


@dataclass(frozen=True)
class NumericKey:
    name: str
    kind: Number
    value: float | None
    """This is its value in the scenario as it stands."""
    keep: tuple[str, ...] = ()
    """For a field of the design, this is what `search.keep` must be so that a search does not choose it anew."""
    item_size: float | None = None
    """This is the bytes in an item, if it is a rate in bytes that may also be written in items."""
    per: float | None = None
    """This is the same, if the scenario did write it in items. It is then shown in those."""

    def at(self, value: float) -> Overrides:
        """Return the overrides that set it, and that keep a search from choosing it anew."""
        return self.set_to(value) | ({"search.keep": list(self.keep)} if self.keep else {})

    def set_to(self, value: float) -> Data:
        """Return the one override that sets it. A time keeps its unit, without which a task's would mean operations."""
        stated = units.spell(value, self.kind.dimension)
        is_bare = self.kind.dimension == "seconds" and not isinstance(stated, str)
        return {self.name: f"{float(stated)!r} s" if is_bare else stated}

    def show(self, value: float, digits: int = 3) -> str:
        return units.show(value / (self.per or 1), "items" if self.per else self.kind.dimension, digits)

    def in_base_units(self, stated: object) -> object:
        """Return a value for this key in bytes a second if it is written in items a second, and otherwise as it is."""
        return items * self.item_size if self.item_size and (items := items_in(stated)) else stated


def _catalogue_key(scenario: Scenario, name: str) -> NumericKey | None:
    """Return a part's figure, a constant, or an accelerator's price."""
    table, _, rest = name.partition(".")
    kind, _, rest = rest.partition(".")
    part, _, figure = rest.rpartition(".")
    if own := scenario.open_key(name):
        return NumericKey(name, *own)
    if (table, kind) == ("catalog", "constants") and rest in scenario.catalog.constants:
        return NumericKey(name, constant_kind(rest), scenario.catalog.constants[rest])
    found = scenario.catalog.parts.get(kind, {}).get(part) if table == "catalog" else None
    number = fields.kinds(type(found)).get(figure) if found else None
    if found and isinstance(number, Number):
        return NumericKey(f"catalog.{kind}.{part.removesuffix('.0')}.{figure}", number, found.figure(figure))
    return None


def numeric_key(scenario: Scenario, name: object, argument: str) -> NumericKey:
    if isinstance(name, str) and (key := _catalogue_key(scenario, name)):
        return key
    kinds = {key: each.kind for key, each in scenario.system.keys.items() if isinstance(each.kind, Number)}
    if not isinstance(name, str) or name not in kinds:
        by_last = [key for key in kinds if key.endswith(f".{name}")]
        raise InputError(
            Mistake(
                argument,
                f"is not a numeric key of this scenario; {suggest(by_last[0] if by_last else name, kinds)}",
                name,
            )
        )
    if name in scenario.unused:
        raise InputError(Mistake(argument, f"has no effect here: {scenario.unused[name]}", name))
    section, _, rest = name.partition(".")
    if section == "limits":
        metric, _, end = rest.partition(".")
        span = scenario.limits.bounds.get(metric)
        is_a_table, end = (
            span and isinstance(layers.get(scenario.stated, f"limits.{metric}"), dict),
            end or bare_end(metric),
        )
        return NumericKey(
            f"limits.{metric}.{end}" if is_a_table else name, kinds[name], span.to_dict().get(end) if span else None
        )
    keep = tuple(dict.fromkeys((*scenario.keep, rest))) if section == "design" else ()
    value = scenario.value_of(name)
    number = None if value is layers.MISSING or value is None else units.parse(value, kinds[name].dimension)
    size, per = scenario.item_size(name), scenario.in_items if name == scenario.load_key else None
    return NumericKey(name, kinds[name], value if isinstance(value, int) else number, keep, size, per)
