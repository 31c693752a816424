"""This module turns a Hugging Face config.json into a Shape's fields.

A config does not state its biases, norms and gates: they are in each family's code. So only the families in
catalog/models/families.toml are read, and any other is refused.
"""

import re
from functools import cache

from hwfront.inputs import files
from hwfront.inputs.errors import listing, quote, suggest
from hwfront.inputs.fields import Data
from hwfront.inputs.models import blocks, quantisation
from hwfront.inputs.models.config import Config, Uncountable, is_factor

_SIZES = (
    *("num_hidden_layers", "hidden_size", "num_attention_heads", "num_key_value_heads", "head_dim"),
    *("intermediate_size", "vocab_size", "max_position_embeddings"),
)
"""These are the keys of a family's `sizes`, in order."""
_NOTED = (
    *(*_SIZES[:-1], "num_experts", "num_experts_per_tok", "moe_intermediate_size", "kv_lora_rank", "q_lora_rank"),
    *("sliding_window", "num_sliding_attention_heads"),
)
"""These are the keys for which the user is told of a default."""
_NEVER_DEFAULTED = ("num_hidden_layers", "hidden_size", "intermediate_size", "max_position_embeddings")
"""A file without these at its top level is incomplete, since transformers leaves sizes out only of nested configs."""
_TELLING = (
    *("num_local_experts", "num_experts", "n_routed_experts", "moe_latent_size", "kv_lora_rank", "index_topk"),
    *("hybrid_override_pattern", "attention_chunk_size", "cross_attention_layers", "add_cross_attention"),
    *("is_encoder_decoder", "block_configs", "per_layer_config", "sparse_attention_config", "linear_attn_config"),
    *("compress_ratios", "num_kv_shared_layers", "routed_expert_hidden_size", "attention_output_gate"),
)
"""These keys change the count. A config that sets one which its family does not read is not what it claims to be."""
_TEXT_KEYS = ("text_config", "llm_config", "language_config")
_DEEPEST = 8
_OTHER_TOWERS = re.compile("vis|image|audio|speech|talker|code|wav|quant")


@cache
def families() -> dict[str, Data]:
    """Return the families by `model_type`, each with what it takes from the family that it is `like`."""
    found: dict[str, Data] = {}
    for name, entry in files.read(files.shipped("catalog/models")["families"])["families"].items():
        parent = found.get(entry.get("like"), {"blocks": []})
        family = parent | entry
        for key in ("defaults", "fixed", "spellings", "shape"):
            family[key] = parent.get(key, {}) | entry.get(key, {})
        found |= dict.fromkeys((name, *entry.get("also", ())), family)
    return found


def _path_to_text(document: Data, depth: int = 0) -> list[Data]:
    """Return the configs from this one down to the text model's, or only this one if it holds no other."""
    for key in _TEXT_KEYS:
        if depth < _DEEPEST and (inner := Config(document).get(key, dict, None)) is not None:
            return [document, *_path_to_text(inner, depth + 1)]
    for key, inner in document.items():
        may_hold_it = depth < _DEEPEST and isinstance(inner, dict) and not _OTHER_TOWERS.search(str(key))
        if may_hold_it and len(path := _path_to_text(inner, depth + 1)) > 1:
            return [document, *path]
    return [document]


def _text_config(path: list[Data]) -> tuple[str, Config]:
    """Return the text model's `model_type`, and its config with its family's defaults."""
    stated = (Config(each).get("model_type", str, None) for each in reversed(path))
    name = next(filter(None, stated), "gpt2" if "n_embd" in path[-1] else "")
    if not name:
        raise Uncountable("model_type", "is missing, and the model cannot be counted without it")
    family = families().get(name) or families().get(f"{name}_text")
    if family is None:
        known = dict.fromkeys(each.removesuffix("_text") for each in families())
        fix = f"give its shape as a table. Of the known families, {suggest(name, known)}"
        raise Uncountable("model_type", f"cannot count a {quote(name)} model; {fix}")
    sizes = zip(_SIZES, family["sizes"], strict=True)
    defaults = {key: size for key, size in sizes if size and (len(path) > 1 or key not in _NEVER_DEFAULTED)}
    inherited = {key: each[key] for each in path for key in ("tie_word_embeddings", "vocab_size") if key in each}
    values = inherited | path[-1]
    if (outer := path[0].get("tie_word_embeddings")) is True or (outer is False and family.get("tied_by_outer")):
        values["tie_word_embeddings"] = outer
    return name, Config(values, family | {"defaults": defaults | family["defaults"]})


def _context(c: Config) -> int:
    """Return the stated limit, or that of the scaled rotary embedding if it is longer."""
    limit = c.number("max_position_embeddings")
    rope = c.table("rope_scaling") if c.values.get("rope_scaling") else c.table("rope_parameters")
    kind, factor = rope.values.get("rope_type", rope.values.get("type")), rope.values.get("factor")
    if kind not in ("yarn", "linear", "dynamic") or not is_factor(factor) or c.family.get("context_is_scaled"):
        return limit
    return max(limit, int(rope.values["factor"] * rope.number("original_max_position_embeddings", limit)))


def _head(path: list[Data], family: Data) -> Data:
    """Return the fields of the output layer, going by the outermost `architectures`."""
    holder = next((each for each in path if each.get("architectures")), None)
    if holder is None:
        return {}
    c = Config(holder)
    name = str(c.get("architectures", list)[0])
    if name.endswith(("ForSequenceClassification", "ForTokenClassification")):
        return {"labels": len(c.get("id2label", dict, {})) or c.count("num_labels", 2)}
    if re.search("Eagle|Medusa|Draft|Reward|QuestionAnswering|MaskedLM", name, re.IGNORECASE):
        raise Uncountable("architectures", f"cannot count the head of {quote(name)}; give its shape as a table")
    bare = name.endswith("Model") and not re.search("LMHead|CausalLM", name) and name != family.get("generator")
    return {"headless": True} if bare and holder is path[-1] and not any("vis" in str(key) for key in holder) else {}


def shape_fields(document: Data) -> Data:
    """Return the fields of the text model alone, at whatever depth it is. Raises Uncountable."""
    path = _path_to_text(document)
    name, c = _text_config(path)
    shape: Data = blocks.decoder(c) | c.family["shape"]
    for block in c.family["blocks"]:
        shape |= blocks.BLOCKS[block](c, shape)
    if not shape["ffn"] and shape.get("expert_layers") != shape.get("mlp_layers", shape["layers"]):
        c.count("intermediate_size")
        c.count("dense_intermediate_size")
    for key in _TELLING:
        if c.values.get(key) and key not in c.read:
            fix = "so this one cannot be counted; give its shape as a table"
            raise Uncountable(key, f"is not part of a {name} model, {fix}")
    assumed = [f"{key} = {size:,}" for key, size in c.defaulted.items() if key in _NOTED]
    notes = [f"The config leaves out sizes, so they are the {name} defaults: {listing(assumed)}"] if assumed else []
    shape |= _head(path, c.family) | {"context": _context(c)}
    for each in reversed(path):
        if (q := Config(each).table("quantization_config")).values:
            stored = quantisation.storage(q, shape, c.values.get("expert_dtype"))
            notes += [stored.pop("note")] if "note" in stored else []
            shape |= stored
            break
    return shape | ({"note": ". ".join(notes)} if notes else {})
