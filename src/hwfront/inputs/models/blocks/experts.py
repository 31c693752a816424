"""This block reads routed and shared experts."""

from hwfront.inputs.fields import Data
from hwfront.inputs.models.config import Config


def _expert_layers(c: Config, layers: int) -> int:
    """Count the layers that have experts, which each family has its own way to state."""
    if listed := c.each_layer("mlp_layer_types", layers, ("dense", "sparse", "moe", "hash_moe")):
        return layers - listed.count("dense")
    if isinstance(c.values.get("moe_layer_freq"), list):
        return sum(c.each_layer("moe_layer_freq", layers, (0, 1)))
    if named := c.values.get("moe_layers") or c.values.get("moe_layers_enum"):
        numbers = [str(each).strip() for each in (named if isinstance(named, list) else str(named).split(","))]
        return sum(str(i) in numbers for i in range(layers))
    plain, every = c.get("mlp_only_layers", list, []), c.count("moe_layer_freq", 1)
    period = c.count("decoder_sparse_step", 1)
    offset, first = c.number("expert_layer_offset", period - 1), c.number("first_k_dense_replace")
    return sum(i not in plain and i % every == 0 and i % period == offset for i in range(first, layers))


def experts(c: Config, s: Data) -> Data:
    """Read the experts. Where `dense_intermediate_size` is the plain MLPs' width, the usual key is the experts'."""
    layers = s.get("expert_layers", _expert_layers(c, s["layers"]))
    count = c.number("num_experts")
    if not layers:
        c.defaulted.pop("num_experts", None)
    plain = {"ffn": c.number("dense_intermediate_size", s["ffn"])}
    if count < 2 or not layers:
        return plain | {"expert_layers": 0}
    width = c.number("moe_intermediate_size") or c.count("intermediate_size")
    shared = c.number("shared_intermediate_size", width * c.number("n_shared_experts"))
    return plain | {
        "experts": count,
        "experts_per_token": c.count("num_experts_per_tok"),
        "expert_layers": layers,
        "expert_ffn": width,
        "expert_latent": c.number("moe_latent_size"),
        "shared_ffn": shared,
        "shared_gate": shared > 0 and c.family.get("shared_gate", False),
    }
