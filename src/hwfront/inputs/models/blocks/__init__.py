"""Families of models are made of these blocks. Each reads its keys of a config, and returns fields of a Shape.

Each is given the fields so far. catalog/models/families.toml says which blocks a family has.
"""

from collections.abc import Callable

from hwfront.inputs.fields import Data
from hwfront.inputs.models.blocks import attention, experts, recurrent
from hwfront.inputs.models.config import MOST_LAYERS, Config, Uncountable


def decoder(c: Config) -> Data:
    """Read the fields that every family has."""
    layers = len(recurrent.nemotron_layers(c)) if "nemotron_h" in c.family["blocks"] else c.count("num_hidden_layers")
    if not 0 < layers <= MOST_LAYERS:
        raise Uncountable("num_hidden_layers", f"must be from 1 to {MOST_LAYERS:,}")
    hidden, heads = c.count("hidden_size"), c.count("num_attention_heads")
    kv_heads, head_dim = c.count("num_key_value_heads", heads), c.count("head_dim", hidden // heads)
    all_heads = (heads + kv_heads) * head_dim
    qk_norms = {"head": 2 * head_dim, "layer": all_heads, "none": 0}[c.family.get("qk_norm", "none")]
    return {
        "layers": layers,
        "hidden": hidden,
        "heads": heads,
        "kv_heads": kv_heads,
        "head_dim": head_dim,
        "ffn": c.number("intermediate_size"),
        "vocab": c.count("vocab_size"),
        "tied": c.flag("tie_word_embeddings"),
        "attention_bias": c.family.get("bias", "all") if c.flag("attention_bias") else "none",
        "attention_extra": qk_norms * c.flag("use_qk_norm", True),
        "mlp_bias": c.flag("mlp_bias"),
        "small_extra": c.count("vocab_size") * c.flag("lm_head_bias"),
    }


def gpt2(c: Config, s: Data) -> Data:
    return {"ffn": c.count("n_inner", 4 * s["hidden"]), "positions": c.count("n_positions")}


def chatglm(c: Config, s: Data) -> Data:
    if c.flag("add_bias_linear") or not c.flag("rmsnorm", True):
        raise Uncountable("add_bias_linear", "must be false, and rmsnorm true: the first ChatGLM cannot be counted")
    return {"kv_heads": c.count("multi_query_group_num") if c.flag("multi_query_attention") else s["heads"]}


BLOCKS: dict[str, Callable[[Config, Data], Data]] = {
    each.__name__: each
    for each in (
        *(attention.window, attention.chunks, attention.sinks, attention.latent, attention.cross_attention),
        *(attention.sparse, attention.block_sparse, attention.deepseek_v4),
        *(attention.gemma4, attention.mimo, attention.step, attention.pruned),
        *(recurrent.delta_net, recurrent.kimi_linear, recurrent.granite_hybrid, recurrent.nemotron_h, recurrent.jamba),
        *(experts.experts, gpt2, chatglm),
    )
}
