"""These blocks read hybrid families, whose recurrent layers keep a state in place of a cache."""

import math

from hwfront.inputs.fields import Data
from hwfront.inputs.models.config import (
    FULL,
    LINEAR,
    Config,
    Uncountable,
    more_small,
)

_NEMOTRON_LAYERS = {"M": LINEAR, "*": FULL, "-": "mlp", "E": "moe"}


def nemotron_layers(c: Config) -> list[str]:
    if listed := c.get("layer_types", list, None):
        c.read.add("hybrid_override_pattern")
        return c.each_layer("layer_types", len(listed), list(_NEMOTRON_LAYERS.values()))
    pattern = c.get("hybrid_override_pattern", str)
    if set(pattern) - set(_NEMOTRON_LAYERS) or len(pattern) != c.number("num_hidden_layers", len(pattern)):
        raise Uncountable("hybrid_override_pattern", "must give M, *, - or E for each layer")
    return [_NEMOTRON_LAYERS[letter] for letter in pattern]


def _recurrent(c: Config, layers: int, parameters: int, state: int) -> Data:
    wide = c.get("mamba_ssm_cache_dtype", str, "") == "float32"
    sizes = {"recurrent_parameters": parameters, "recurrent_state": state}
    return sizes | {"recurrent_layers": layers, "recurrent_fp32": wide} if layers else {}


def delta_net(c: Config, s: Data) -> Data:
    """Read Gated DeltaNet layers, with attention in every n-th."""
    value_heads, kernel = c.count("linear_num_value_heads"), c.count("linear_conv_kernel_dim")
    key_dim, value_dim = c.count("linear_key_head_dim"), c.count("linear_value_head_dim")
    keys, values = c.count("linear_num_key_heads") * key_dim, value_heads * value_dim
    projections, conv = s["hidden"] * (2 * keys + 3 * values + 2 * value_heads), 2 * keys + values
    listed = c.each_layer("layer_types", s["layers"], (LINEAR, FULL))
    layers = listed.count(LINEAR) if listed else s["layers"] - s["layers"] // c.count("full_attention_interval", 4)
    parameters = projections + conv * kernel + 2 * value_heads + value_dim
    return _recurrent(c, layers, parameters, values * key_dim + conv * (kernel - 1))


def kimi_linear(c: Config, s: Data) -> Data:
    """Read Kimi's delta attention beside latent attention. Kimi K3 adds gates, and attends over the residual stream."""
    old, layers, d = c.table("linear_attn_config"), s["layers"], s["hidden"]
    heads = old.number("num_heads") or c.count("linear_num_heads")
    dim = old.number("head_dim") or c.count("linear_head_dim")
    kernel, inner = old.number("short_conv_kernel_size") or c.count("linear_conv_kernel_dim"), heads * dim
    listed, numbered = c.each_layer("layer_types", layers, (LINEAR, FULL)), old.get("kda_layers", list, None)
    linear = sum(i + 1 in numbered if numbered is not None else i == 0 or i % 4 > 0 for i in range(layers))
    low_rank = (d + inner) * dim
    gates = low_rank + (d * inner if old.flag("use_full_rank_gate") else low_rank) + d * heads
    parameters = 4 * d * inner + gates + (3 * kernel + 1) * inner + heads + dim
    residual = 2 * d * (2 * layers + 1) * bool(c.number("attn_res_block_size"))
    latent_norms = s["expert_layers"] * s.get("expert_latent", 0) * c.flag("latent_moe_use_norm")
    return {
        **_recurrent(c, listed.count(LINEAR) if listed else linear, parameters, inner * (dim + 3 * (kernel - 1))),
        **more_small(s, residual + latent_norms),
        "attention_gate": c.flag("mla_use_output_gate"),
    }


def _mamba2(c: Config, s: Data, layers: int, inner: int) -> Data:
    heads, state, kernel = c.count("mamba_n_heads"), c.count("mamba_d_state"), c.count("mamba_d_conv")
    conv = inner + 2 * c.count("mamba_n_groups") * state
    small = conv * (kernel + c.flag("mamba_conv_bias", True)) + 3 * heads + inner
    small += c.flag("mamba_proj_bias") * (inner + conv + heads + s["hidden"])
    return _recurrent(c, layers, s["hidden"] * (2 * inner + conv + heads) + small, inner * state + conv * (kernel - 1))


def granite_hybrid(c: Config, s: Data) -> Data:
    """Read layers that each have Mamba-2 or attention. The shared MLP is there with or without experts."""
    listed = c.each_layer("layer_types", s["layers"], (LINEAR, FULL)) or [LINEAR] * s["layers"]
    plain = {} if s.get("experts") else {"ffn": c.count("shared_intermediate_size")}
    return plain | _mamba2(c, s, listed.count(LINEAR), c.count("mamba_expand") * s["hidden"])


def nemotron_h(c: Config, s: Data) -> Data:
    """Read layers that are each one of Mamba-2, attention, an MLP and experts."""
    listed = nemotron_layers(c)
    if not (mlps := listed.count("mlp") + listed.count("moe")):
        raise Uncountable("hybrid_override_pattern", "has no MLP and no experts, so the model cannot be counted")
    mamba = _mamba2(c, s, listed.count(LINEAR), c.count("mamba_n_heads") * c.count("mamba_head_dim"))
    return mamba | {"mlp_layers": mlps, "expert_layers": listed.count("moe")}


def jamba(c: Config, s: Data) -> Data:
    """Read Mamba-1 layers, with attention in every n-th."""
    d, state, kernel = s["hidden"], c.count("mamba_d_state"), c.count("mamba_d_conv")
    inner, period, offset = c.count("mamba_expand") * d, c.count("attn_layer_period"), c.number("attn_layer_offset")
    rank = math.ceil(d / 16) if c.values.get("mamba_dt_rank", "auto") == "auto" else c.count("mamba_dt_rank")
    parameters = inner * (3 * d + 2 * rank + 3 * state + kernel + c.flag("mamba_conv_bias", True) + 2)
    parameters += rank + 2 * state + c.flag("mamba_proj_bias") * (2 * inner + d)
    layers = sum(i % period != offset for i in range(s["layers"]))
    return _recurrent(c, layers, parameters, inner * (state + kernel - 1))
