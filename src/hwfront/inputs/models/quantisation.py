"""This module reads from `quantization_config` the format of a model's weights, and which of them it covers."""

import re

from hwfront.inputs.fields import Data
from hwfront.inputs.models.config import Config

_METHODS = {"fp8": "fp8", "fbgemm_fp8": "fp8", "mxfp8": "fp8", "nvfp4": "fp4", "mxfp4": "mxfp4", "eetq": "int8"}
_METHODS |= {"w4a16_awq": "int4", "w4a8_awq": "int4", "int4_awq": "int4", "w8a8_sq_per_channel": "int8"}
_INTEGER_METHODS = ("awq", "gptq", "auto-round", "gptq_marlin", "awq_marlin")
_SKIP_LISTS = ("ignore", "modules_to_not_convert", "exclude_modules", "ignored_layers", "llm_int8_skip_modules")
_ATTENTION = r"self_attn(\W*|\W+(q|q_a|q_b|qkv)_proj\W*)$"


def _group(q: Config) -> int:
    """Return the weights that share a scale; 0 if that is not stated, or is a whole row, which is written as -1."""
    return 0 if q.values.get("group_size") == -1 else q.number("group_size")


def _format(q: Config) -> tuple[str | None, int]:
    """Return the precision if it is a known one, and the number of weights that share a scale."""
    method = q.get("quant_method", str, "").strip().lower()
    if named := _METHODS.get(q.get("quant_algo", str, method).lower()):
        return named, _group(q)
    if method in _INTEGER_METHODS:
        return {4: "int4", 8: "int8"}.get(q.number("bits") or q.number("w_bit")), _group(q)
    if q.flag("load_in_4bit") or q.flag("load_in_8bit"):  # a 32-bit scale for 64 weights, unless it is quantised too
        return "int4" if q.flag("load_in_4bit") else "int8", 0 if q.flag("bnb_4bit_use_double_quant") else 32
    groups = q.table("config_groups")
    weights = (groups.table(name).table("weights") for name in groups.values)
    formats = {(w.get("type", str, "int"), w.number("num_bits"), _group(w)) for w in weights}
    if len(formats) != 1:
        return None, 0
    kind, bits, group = formats.pop()
    known = {("int", 4): "int4", ("int", 8): "int8", ("float", 8): "fp8", ("float", 4): "fp4"}
    return "mxfp4" if (kind, bits, group) == ("float", 4, 32) else known.get((kind, bits)), group


def _skips(q: Config, module: str, layers: int) -> bool:
    """Return whether a module of the text model is left unquantised in most layers."""
    listed = (str(name) for key in _SKIP_LISTS for name in q.get(key, list, []))
    found = [name for name in listed if re.search(module, name) and not re.search("vis|audio|mtp", name)]
    numbers = [re.search(r"layers\W+(\d+)", name) for name in found]
    return None in numbers or len({number[1] for number in numbers if number}) > layers / 2


def storage(q: Config, shape: Data, expert_dtype: object) -> Data:
    """Return how the weights are stored. `expert_dtype` is DeepSeek's key for experts narrower than the rest."""
    precision, group = _format(q)
    if precision is None:
        return {"note": "The format in quantization_config is not known, so 16 bits are assumed unless you state one"}
    fields: Data = {"precision": precision}
    if precision == "int4" and group:
        fields["scale_group"] = group
    if precision == "fp8" and q.values.get("expert_dtype", expert_dtype) == "fp4":
        return {"precision": "mxfp4", "quantised": "experts", "rest_precision": "fp8"}
    if _skips(q, _ATTENTION, shape["layers"] - shape.get("recurrent_layers", 0)):
        routed_only = not shape.get("shared_ffn") or _skips(q, r"shared_experts?(\W*|\W+up_proj)$", shape["layers"])
        fields["quantised"] = "experts" if shape.get("experts") and routed_only else "mlp"
    return fields
