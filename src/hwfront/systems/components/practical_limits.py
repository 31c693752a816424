"""These limits say what is built in practice. They bind a default search, and an evaluation only notes them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hwfront.inputs.parts import Platform


@dataclass(frozen=True, eq=False)
class Practice:
    """This gives the figures of catalog/ranges.toml: the `practical` ones, or else the extreme."""

    constants: Mapping[str, float]
    practical: bool
    platform: Platform | None = None

    def __getitem__(self, name: str) -> float:
        return self.constants[f"{name}.{'practical' if self.practical else 'extreme'}"]


@dataclass(frozen=True)
class HostRule:
    """This is what one host can serve: the fields of a slot that it concerns, and the constant that bounds them."""

    fields: tuple[str, ...]
    constant: str
    is_least: bool
    """This says whether the constant is the least that each accelerator needs, and not the most that a host has."""

    def share(self, entry: Mapping[str, Any], constants: Mapping[str, float]) -> float:
        """Return the share of the host that one accelerator takes."""
        amount: float = math.prod(entry.get(name, 0) for name in self.fields)
        return constants[self.constant] / max(amount, 1e-9) if self.is_least else amount / constants[self.constant]
