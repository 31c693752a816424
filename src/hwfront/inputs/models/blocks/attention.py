"""These blocks say how a family attends: windows, latent caches, indexers, and layers of several kinds."""

import math

from hwfront.inputs.fields import Data
from hwfront.inputs.models.blocks.experts import experts
from hwfront.inputs.models.config import (
    FULL,
    INDEXED,
    SLIDING,
    Config,
    Uncountable,
    is_factor,
    more_small,
)


def _sliding(c: Config, layers: int) -> list[bool]:
    """Return whether each layer slides: as listed, or all but every n-th, or those from `max_window_layers` on."""
    if listed := c.each_layer("layer_types", layers, (SLIDING, FULL)):
        return [kind == SLIDING for kind in listed]
    period, first = c.number("sliding_window_pattern"), c.number("max_window_layers")
    return [i >= first and (not period or (i + 1) % period > 0) for i in range(layers)]


def window(c: Config, s: Data) -> Data:
    if not (c.flag("use_sliding_window", True) and (size := c.number("sliding_window"))):
        return {}
    layers = sum(_sliding(c, s["layers"]))
    return {"window": size, "windowed_layers": layers} if layers else {}


def chunks(c: Config, s: Data) -> Data:
    layers, chunk = s["layers"], c.number("attention_chunk_size")
    with_rope = c.get("no_rope_layers", list, [])  # despite its name, 1 marks a layer with RoPE, and those are chunked
    local = with_rope.count(1) if with_rope else layers - layers // c.count("no_rope_layer_interval", 4)
    if listed := c.each_layer("layer_types", layers, ("chunked_attention", FULL)):
        local = layers - listed.count(FULL)
    return {"window": chunk, "windowed_layers": local, "chunked": True} if chunk and local else {}


def latent(c: Config, s: Data) -> Data:
    rope = c.count("qk_rope_head_dim")
    ranks = {"kv_rank": c.count("kv_lora_rank"), "q_rank": c.number("q_lora_rank"), "rope_dim": rope}
    return ranks | {"head_dim": c.count("qk_nope_head_dim") + rope, "value_dim": c.count("v_head_dim")}


def _indexer(c: Config, layers: int) -> Data:
    sizes = {"index_heads": c.count("index_n_heads"), "index_dim": c.count("index_head_dim")}
    return sizes | {"sparse_layers": layers, "sparse_entries": c.count("index_topk")} if layers else {}


def sparse(c: Config, s: Data) -> Data:
    """Read DeepSeek's sparse attention. A layer may take the choice of an earlier layer's indexer."""
    layers = s["layers"]
    c.each_layer("layer_types", layers, (INDEXED, "deepseek_sparse_attention"))
    if listed := c.each_layer("indexer_types", layers, ("full", "shared")):
        own = listed.count("full")
    elif pattern := c.get("index_topk_pattern", str, ""):
        own = pattern[:layers].count("F")
    else:
        period, offset = c.count("index_topk_freq", 1), c.number("index_skip_topk_offset", 2)
        own = sum(max(i - offset + 1, 0) % period == 0 for i in range(layers))
    return _indexer(c, layers) | {"index_layers": own} | more_small(s, 2 * own * c.count("index_head_dim"))


def block_sparse(c: Config, s: Data) -> Data:
    """Read MiniMax's sparse attention, in which the indexer picks whole blocks."""
    old = c.table("sparse_attention_config")
    listed = c.each_layer("layer_types", s["layers"], (INDEXED, FULL))
    layers = listed.count(INDEXED) if listed else sum(old.each_layer("sparse_attention_freq", s["layers"], (0, 1)))

    def size(old_key: str, key: str) -> int:
        return old.number(old_key) or c.count(key)

    entries = size("sparse_topk_blocks", "index_topk_blocks") * size("sparse_block_size", "index_block_size")
    heads, dim = size("sparse_num_index_heads", "index_n_heads"), size("sparse_index_dim", "index_head_dim")
    index = {"sparse_layers": layers, "sparse_entries": entries, "index_heads": heads, "index_dim": dim}
    return index | more_small(s, 2 * layers * dim) if layers else {}


def deepseek_v4(c: Config, s: Data) -> Data:
    """Read a window in every layer, compressed entries beside it in most, and several residual streams."""
    layers, d, dim, streams = s["layers"], s["hidden"], s["head_dim"], c.count("hc_mult")
    kinds = {0: SLIDING, 4: "compressed_sparse_attention", 128: "heavily_compressed_attention"}
    listed = c.each_layer("layer_types", layers, list(kinds.values())) or c.each_layer("compress_ratios", layers, kinds)
    listed = listed or [kinds[4 if i > 2 and i % 2 else 128] for i in range(layers)]
    light, heavy = (c.table("compress_rates").count(kinds[ratio], ratio) for ratio in (4, 128))
    indexed, compressed = listed.count(kinds[4]), listed.count(kinds[128])
    mixes = 2 * layers * (2 + streams) * streams + streams  # before each attention and MLP, and before the output
    compressors = indexed * (2 * light + 1) * (dim + c.count("index_head_dim")) + compressed * (heavy + 1) * dim
    return {
        **_indexer(c, indexed),
        **more_small(s, compressors + mixes + 6 * layers + 1),
        "tied_kv": True,
        "q_rank": c.count("q_lora_rank"),
        "output_rank": c.count("o_lora_rank"),
        "output_groups": c.count("o_groups"),
        "attention_extra": dim + s["heads"],
        "window": c.count("sliding_window"),
        "sparse_compression": light if indexed else 1,
        "compressed_layers": compressed,
        "compression": heavy if compressed else 1,
        "gate_parameters": mixes * streams * d,
    }


def _overridden(c: Config, key: str, layers: list[int], default: int) -> int:
    """Return the one value that `per_layer_config` gives a key in these layers."""
    tables = Config({str(name).lstrip("0") or "0": each for name, each in c.get("per_layer_config", dict, {}).items()})
    values = {tables.table(str(i)).count(key, default) for i in layers}
    if len(values) > 1:
        raise Uncountable("per_layer_config", f"must give layers of one kind the same {key}")
    return values.pop() if values else default


def gemma4(c: Config, s: Data) -> Data:
    """Read wider heads in the global layers, any last layers that reuse a cache, and any embedding for each layer."""
    layers, d, dim = s["layers"], s["hidden"], s["head_dim"]
    slides = [*_sliding(c, layers)[:-1], False]
    full, one_matrix = [i for i in range(layers) if not slides[i]], c.flag("attention_k_eq_v")
    wide, kv_heads = dim, s["kv_heads"]
    if "per_layer_config" not in c.values:
        wide = c.count("global_head_dim", dim)
        kv_heads = c.count("num_global_key_value_heads", kv_heads) if one_matrix else kv_heads
    wide = _overridden(c, "head_dim", full, wide)
    reusing = slides[max(layers - c.number("num_kv_shared_layers"), 0) :]
    qk_norms = sum((dim if local else wide) for local in (*slides, *slides[: layers - len(reusing)]))
    each = c.number("hidden_size_per_layer_input")
    shape = {
        "window": c.count("sliding_window"),
        "windowed_layers": sum(slides),
        "global_head_dim": wide,
        "global_kv_heads": _overridden(c, "num_key_value_heads", full, kv_heads),
        "global_tied_projection": one_matrix,
        "reusing_windowed_layers": reusing.count(True),
        "reusing_global_layers": reusing.count(False),
        "embedding_extra": each and layers * each * c.count("vocab_size_per_layer_input"),
        "gate_parameters": 3 * layers * each * d,
        "norms": 4 + bool(each),
        **more_small(s, qk_norms + each),
    }
    if not any(slides):
        shape["window"] = 0
    if c.flag("use_double_wide_mlp") and reusing:
        shape |= {"ffn": 2 * s["ffn"], "ffn_sum": (layers + len(reusing)) * s["ffn"]}
    routed = experts(c, s)
    if c.flag("enable_moe_block"):  # the plain MLP stays, beside the experts
        scales = layers * (d + c.count("num_experts"))
        shape |= routed | {"shared_ffn": s["ffn"], "norms": shape["norms"] + 3} | more_small(shape, scales)
    return shape


def mimo(c: Config, s: Data) -> Data:
    """Read windowed layers that have sinks, and KV heads of their own."""
    layers, values = s["layers"], c.count("v_head_dim")
    listed = c.each_layer("layer_types", layers, (SLIDING, FULL))
    listed = listed or c.each_layer("hybrid_layer_pattern", layers, {0: FULL, 1: SLIDING})
    local = listed.count(SLIDING) if listed else sum(i > 0 and (i + 1) % 6 > 0 for i in range(layers))
    for key, same in (("num_attention_heads", s["heads"]), ("head_dim", s["head_dim"]), ("v_head_dim", values)):
        if c.count(f"swa_{key}", same) != same:
            raise Uncountable(f"swa_{key}", f"differs from {key}, so the model cannot be counted")
    c.read.add("attention_chunk_size")  # a copy of the window
    heads = {"kv_heads": c.count("swa_num_key_value_heads", 2 * s["kv_heads"])}
    heads |= {"global_kv_heads": s["kv_heads"] * (local < layers)}
    sizes = {"window": c.number("sliding_window_size") or c.count("sliding_window"), "windowed_layers": local}
    return {"value_dim": values} | (heads | sizes | more_small(s, local * s["heads"]) if local else {})


def step(c: Config, s: Data) -> Data:
    """Read windowed layers that may have more heads. Every head has a gate."""
    local, layers = s.get("windowed_layers", 0), s["layers"]
    heads = c.number("num_sliding_attention_heads") or c.table("attention_other_setting").number("num_attention_heads")
    if local and not heads:
        heads = c.defaulted["num_sliding_attention_heads"] = s["heads"]
    c.read.add("per_layer_config")  # which repeats that
    gates = {"gate_parameters": s["hidden"] * (local * heads + (layers - local) * s["heads"])}
    return gates | (
        {"heads": heads, "global_heads": s["heads"] * (local < layers)} if local and heads != s["heads"] else {}
    )


def cross_attention(c: Config, s: Data) -> Data:
    """Read Llama 3.2 Vision's layers that attend to the image, with their norms, two gates and eight more tokens."""
    listed = c.get("cross_attention_layers", list)
    layers = sum(i in listed for i in range(s["layers"]))
    return {"cross_layers": layers, "embedding_extra": 8 * s["hidden"]} | more_small(
        s, layers * (2 * s["head_dim"] + 2)
    )


def pruned(c: Config, s: Data) -> Data:
    """Read Nemotron's searched layers. Each has attention or none, and an MLP of its own width."""
    listed, groups, widths = c.get("block_configs", list), [], []
    if len(listed) != s["layers"]:
        raise Uncountable("block_configs", f"must describe each of the {s['layers']} layers")
    for entry in listed:
        block = Config({"block_configs": entry}).table("block_configs")
        attention, mlp = block.table("attention"), block.table("ffn")
        times = mlp.values.get("ffn_mult")
        changed = any(half.values.get(key) for half in (attention, mlp) for key in ("replace_with_linear", "sparsify"))
        if changed or attention.values.get("window_length") or mlp.flag("no_op") or not is_factor(times):
            raise Uncountable("block_configs", "can be counted only with full attention or none, and an ffn_mult")
        widths.append(256 * math.ceil(int(2 * mlp.values["ffn_mult"] * s["hidden"] / 3) / 256))
        groups += [] if attention.flag("no_op") else [attention.count("n_heads_in_group")]
    if len(set(groups)) != 1:
        raise Uncountable("block_configs", "can be counted only with one n_heads_in_group for all attention layers")
    mlps = {"ffn": max(widths), "ffn_sum": sum(widths)}
    return mlps | {"kv_heads": s["heads"] // groups[0], "attention_free_layers": s["layers"] - len(groups)}


def sinks(c: Config, s: Data) -> Data:
    return {"attention_extra": s["attention_extra"] + s["heads"]}
