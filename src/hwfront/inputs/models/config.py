"""This module reads the keys of a Hugging Face config, in any spelling and with their family's defaults."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from hwfront.inputs.errors import listing, quote
from hwfront.inputs.fields import Data

REQUIRED: Any = object()
MOST_LAYERS = 10_000
SPELLINGS = {
    "num_experts": ("num_local_experts", "n_routed_experts", "moe_num_experts"),
    "num_experts_per_tok": ("num_experts_per_token", "top_k_experts", "moe_top_k"),
    "moe_intermediate_size": ("expert_intermediate_size",),
    "n_shared_experts": ("num_shared_experts",),
    "shared_intermediate_size": (
        "shared_expert_intermediate_size",
        "moe_shared_expert_intermediate_size",
        "share_expert_dim",
    ),
    "moe_latent_size": ("routed_expert_hidden_size",),
    "layer_types": ("layers_block_type",),
    "mamba_ssm_cache_dtype": ("mamba_ssm_dtype",),
}
FULL, SLIDING, LINEAR, INDEXED = "full_attention", "sliding_attention", "linear_attention", "indexed_attention"
_OLD_LAYER_TYPES = {"mamba": LINEAR, "attention": FULL}
_KINDS = {int: "a whole number", bool: "true or false", list: "a list", str: "text", dict: "a table"}


class Uncountable(ValueError):
    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def is_factor(value: object) -> bool:
    return isinstance(value, int | float) and 0 < value <= 10_000


def more_small(shape: Data, count: int) -> Data:
    """Return the field that adds so many norms, scales and biases to a shape's."""
    return {"small_extra": shape["small_extra"] + count}


class Config:
    """As in transformers, a key that is left out takes its family's default, and one that is null takes none."""

    def __init__(self, values: Data, family: Data | None = None) -> None:
        self.values, self.family = values, family or {}
        self.read: set[str] = set()
        self.defaulted: dict[str, int] = {}
        """These are the sizes that came from the family."""

    def _find(self, key: str) -> tuple[str, object]:
        """Return the spelling that the config uses for a key, and its value."""
        spellings = (key, *SPELLINGS.get(key, ()), *self.family.get("spellings", {}).get(key, ()))
        self.read.update(spellings)
        if key in self.family.get("fixed", {}):
            return key, self.family["fixed"][key]
        present = [name for name in spellings if name in self.values]
        stated = [name for name in present if self.values[name] is not None]
        for other in stated[1:]:
            if self.values[other] != self.values[stated[0]]:
                raise Uncountable(other, f"means the same as {stated[0]}, but differs from it; keep one of them")
        if present:
            return (name := (stated or present)[0]), self.values[name]
        if type(value := self.family.get("defaults", {}).get(key)) is int:
            self.defaulted[key] = value
        return key, value

    def get(self, key: str, kind: type, default: object = REQUIRED) -> Any:
        key, value = self._find(key)
        if kind is int and isinstance(value, float | str) and re.fullmatch(r"[0-9]{1,10}(\.0)?", str(value)):
            value = int(float(value))  # as a spreadsheet, or a converter from YAML, writes it
        if value is None and default is REQUIRED:
            raise Uncountable(key, "is missing, and the model cannot be counted without it")
        if value is not None and (type(value) is not kind or (type(value) is int and not 0 <= value <= 1e9)):
            raise Uncountable(key, f"must be {_KINDS[kind]}, not {quote(value)}")
        return default if value is None else value

    def number(self, key: str, default: object = 0) -> int:
        return int(self.get(key, int, default))

    def count(self, key: str, default: object = REQUIRED) -> int:
        if not (value := self.number(key, default)):
            raise Uncountable(self._find(key)[0], "must be at least 1")
        return value

    def flag(self, key: str, default: bool = False) -> bool:
        return bool(self.get(key, bool, default))

    def table(self, key: str) -> "Config":
        """Return an inner table, which is empty if it is left out."""
        return Config(self.get(key, dict, {}))

    def each_layer(self, key: str, layers: int, kinds: Sequence[object] | Mapping[Any, str]) -> list[Any]:
        """Return one of `kinds` for each layer, translated if they are a mapping, or nothing if the key is left out.

        Entries for the multi-token prediction layers may follow, and are dropped.
        """
        listed = self.get(key, list, None)
        if listed is None:
            return []
        listed = [_OLD_LAYER_TYPES.get(each, each) if isinstance(each, str) else each for each in listed]
        lengths = (layers, layers + self.number("num_nextn_predict_layers"))
        if len(listed) not in lengths or any(each not in list(kinds) for each in listed):
            wanted = listing(map(str, kinds), "or")
            raise Uncountable(self._find(key)[0], f"must give {wanted} for each of the {layers} layers")
        return [kinds[each] if isinstance(kinds, Mapping) else each for each in listed[:layers]]
