"""The shape of a language model is all that is needed to count it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated

from hwfront.inputs import fields
from hwfront.inputs.errors import Mistake
from hwfront.inputs.fields import Data, Flag, InputTable, Number, Text, Word, whole

Size = Annotated[int, whole(1e7)]
SizeOrNone = Annotated[int, whole(1e8, low=0)]
Layers = Annotated[int, whole(10_000, low=0)]
Count = Annotated[int, whole(1e12, low=0)]

PRECISIONS = ("fp16", "bf16", "fp8", "int8", "fp4", "mxfp4", "int4")


class Shape(InputTable):
    """A shape is a decoder-only transformer, perhaps with experts and recurrent layers. Get one from `read_shape`.

    A field that defaults to 0 is absent, or follows from the others where a comment says so.
    """

    name: Text = "model"
    estimate: Flag = False
    """This says whether the shape was made up to match a few coarse figures."""
    note: Text = ""
    """This says what was assumed in reading it."""
    layers: Annotated[int, whole(10_000)]
    hidden: Size
    vocab: Size
    tied: Flag = False
    positions: SizeOrNone = 0
    """These are learned position embeddings."""
    context: Annotated[int, whole(1e10, low=0)] = 0
    """This is the longest sequence that the model is made for, if that is known."""
    labels: SizeOrNone = 0
    """A classifier scores these in place of the vocabulary."""
    headless: Flag = False
    """An embedding model has no output layer."""
    embedding_extra: Count = 0
    """These are further parameters that are looked up, such as embeddings for each layer."""
    gate_parameters: Count = 0
    """These are the parameters, over all layers, of matrices that mix the residual stream, as hyper-connections do."""
    small_extra: Count = 0
    """These are further norms, scales and biases, over all layers."""
    norms: Annotated[int, whole(8, low=0)] = 2
    """Each layer has this many norms."""
    norm_bias: Flag = False

    heads: Size
    kv_heads: SizeOrNone = 0  # heads
    head_dim: SizeOrNone = 0  # hidden / heads
    attention_bias: Annotated[str, Word(("none", "qkv", "all"))] = "none"
    attention_gate: Flag = False
    attention_extra: SizeOrNone = 0
    """These are further parameters in each attention layer, such as norms of queries and keys, or sinks."""
    window: SizeOrNone = 0
    windowed_layers: Layers = 0  # all the attention layers, if there is a window
    chunked: Flag = False
    """This says whether the window is a fixed chunk rather than sliding."""
    kv_rank: SizeOrNone = 0
    """Latent attention caches this many values and `rope_dim` more. `head_dim` then includes `rope_dim`."""
    q_rank: SizeOrNone = 0
    rope_dim: SizeOrNone = 0
    value_dim: SizeOrNone = 0  # head_dim
    tied_kv: Flag = False
    """This says whether one cached vector is both the key and the value."""
    output_rank: SizeOrNone = 0
    """Each of `output_groups` groups of heads is projected to this many values, and those to `hidden`."""
    output_groups: Size = 1

    global_heads: SizeOrNone = 0
    """This and the next two apply to the layers without a window, where those differ from the layers with one."""
    global_kv_heads: SizeOrNone = 0
    global_head_dim: SizeOrNone = 0
    global_tied_projection: Flag = False
    """This says whether those layers make keys and values with one matrix. They still cache both."""
    reusing_windowed_layers: Layers = 0
    """These are layers that read an earlier layer's cache, and make no keys or values."""
    reusing_global_layers: Layers = 0
    cross_layers: Layers = 0
    """These are layers that attend to an image in place of the text."""
    attention_free_layers: Layers = 0
    """These are layers whose attention was pruned away."""

    sparse_layers: Layers = 0
    """These are layers that attend only to the `sparse_entries` cached entries that an indexer ranks highest."""
    sparse_entries: SizeOrNone = 0
    sparse_compression: Size = 1
    """Each of those entries stands for this many tokens. Layers that compress have a window too."""
    index_layers: Layers = 0  # sparse_layers
    """These are the sparse layers with an indexer of their own."""
    index_heads: SizeOrNone = 0
    index_dim: SizeOrNone = 0
    compressed_layers: Layers = 0
    """These are layers that attend to a window, and to one entry for every `compression` tokens."""
    compression: Size = 1

    recurrent_layers: Layers = 0
    """These layers have Mamba or linear attention, with a state of fixed size in place of a cache."""
    recurrent_parameters: Count = 0
    recurrent_state: Count = 0
    """One layer keeps this many values for one sequence. `recurrent_parameters` is for one layer too."""
    recurrent_fp32: Flag = False
    """This says whether the state is kept in 32 bits rather than 16."""
    mlp_layers: Layers = 0
    """These are layers that hold only an MLP. If there are any, no other layer has one."""

    ffn: SizeOrNone
    ffn_sum: Count = 0
    """This is the sum of the plain MLPs' widths, where they differ. `ffn` is then the widest."""
    gated: Flag = True
    mlp_bias: Flag = False
    experts: SizeOrNone = 0
    experts_per_token: SizeOrNone = 0
    expert_ffn: SizeOrNone = 0  # ffn
    expert_layers: Layers = 0  # all that have an MLP, if there are experts
    shared_ffn: SizeOrNone = 0
    """This is the width of the shared experts together."""
    shared_gate: Flag = False
    expert_latent: SizeOrNone = 0
    """A token is projected to this many values for the routed experts, and back."""

    precision: Annotated[str, Word(PRECISIONS)] = "bf16"
    """This is the format of the checkpoint's weights."""
    quantised: Annotated[str, Word(("all", "mlp", "experts"))] = "all"
    """That format, or any of 4 bits, covers these of the layers' matrices. The rest are in `rest_precision`."""
    rest_precision: Annotated[str, Word(("bf16", "fp8"))] = "bf16"
    scale_group: Size = 128
    """This many int4 weights share a scale."""

    @property
    def attention_layers(self) -> int:
        """This counts the layers that attend to the text."""
        return self.layers - self.recurrent_layers - self.mlp_layers - self.cross_layers - self.attention_free_layers

    @property
    def global_layers(self) -> int:
        """This counts the layers that attend to every earlier token."""
        return self.attention_layers - self.windowed_layers - self.sparse_layers * (self.sparse_compression == 1)

    @property
    def compressing_layers(self) -> int:
        """This counts the layers that keep compressed entries beside a window."""
        return self.compressed_layers + self.sparse_layers * (self.sparse_compression > 1)

    @property
    def dense_width(self) -> int:
        """This is the width of the plain MLPs together."""
        return self.ffn_sum or self.dense_layers * self.ffn

    @property
    def expert_hidden(self) -> int:
        """These are values in the vector that a routed expert takes and returns."""
        return self.expert_latent or self.hidden

    @property
    def outputs(self) -> int:
        """These are scores that the output layer gives a token."""
        return 0 if self.headless else self.labels or self.vocab

    @property
    def dense_layers(self) -> int:
        """This counts the layers with a plain MLP."""
        return (self.mlp_layers or self.layers) - self.expert_layers

    def to_dict(self) -> Data:
        return {name: value for name, value in vars(self).items() if value != Shape.model_fields[name].default}


def cautions(s: Shape, tokens: float) -> Iterator[tuple[str, str]]:
    """Yield what a user of this model on so long a sequence should know: a topic, and a sentence with no full stop."""
    if s.note:
        yield "model", s.note
    if 0 < s.positions < tokens:
        yield "positions", f"{s.name} has learned only {s.positions:,} positions, too few for {tokens:,.0f} tokens"
    elif 0 < s.context < tokens:
        yield "positions", f"{s.name} has a context limit of {s.context:,} tokens, too few for {tokens:,.0f}"
    if s.labels or s.headless:
        yield "model", f"{s.name} is {'a classifier' if s.labels else 'an embedding model'}, and generates no text"
    if s.cross_layers:
        yield "model", f"The cache and the attention that {s.name} needs for images are not counted"


class Coarse(InputTable):
    """This is a model that is known only by a few figures."""

    name: Text = "model"
    layers: Annotated[int, whole(10_000)]
    layers_with_kv: Layers = 0  # layers
    kv_heads: SizeOrNone = 8
    head_dim: SizeOrNone = 128
    parameters: Annotated[float, Number(low=1e7, high=1e15)]
    active_parameters: Annotated[float, Number(low=1e7, high=1e15, zero=True)] = 0.0  # parameters
    latent_attention: Flag = False


def _from_coarse(c: Coarse) -> Data:
    """Return a shape with about these counts and exactly this cache, and otherwise the usual proportions."""
    active = min(c.active_parameters or c.parameters, c.parameters)
    sparse, cached = active < 0.9 * c.parameters, c.layers_with_kv or c.layers
    group, dim = (16, 192) if c.latent_attention else (c.kv_heads or 8, c.head_dim or 128)
    hidden = 128 * max(1, round((active / c.layers / 13) ** 0.5 / 128))
    heads = group * 2 ** max(0, round(hidden / dim / group * 1.2).bit_length() - 1)
    vocab = min(128_000, int(0.1 * active / hidden))
    shape = {"name": c.name, "estimate": True, "layers": c.layers, "hidden": hidden, "vocab": vocab, "heads": heads}
    shape |= {"kv_heads": heads if c.latent_attention else group, "head_dim": dim}
    attention = 2 * hidden * dim * (heads + group)
    if c.latent_attention:
        shape |= {"kv_rank": 512, "rope_dim": 64, "value_dim": 128}
        attention = hidden * (heads * 320 + 576) + 512 * heads * 256
    if cached < c.layers:
        shape |= {"recurrent_layers": c.layers - cached, "recurrent_parameters": attention}
    always = c.layers * attention + 2 * vocab * hidden
    per_width = 3 * hidden * c.layers
    if not sparse:
        return shape | {"ffn": max(1, round((c.parameters - always) / per_width))}
    width = max(1, round((active - always) / per_width / 8))
    experts = max(8, round((c.parameters - always) / (per_width * width + hidden * c.layers)))
    return shape | {"ffn": width, "experts": experts, "experts_per_token": 8}


def _attention_rules(s: Shape) -> Iterator[tuple[str, object, str]]:
    """Yield each key that describes layers of several kinds, with whether it is wrong and the fix."""
    for key in ("sparse_entries", "index_heads", "index_dim"):
        yield key, bool(getattr(s, key)) != bool(s.sparse_layers), "and sparse_layers need one another"
    yield "sparse_compression", s.sparse_compression > 1 and not s.sparse_layers, "needs sparse_layers"
    yield "sparse_layers", s.sparse_layers and s.global_layers < 0, "must fit in the attention layers without a window"
    yield "index_layers", s.index_layers > s.sparse_layers, f"must be at most the {s.sparse_layers} sparse_layers"
    yield "compression", (s.compression > 1) != bool(s.compressed_layers), "and compressed_layers need one another"
    yield "window", s.compressing_layers > s.windowed_layers, "is needed in every layer that compresses its cache"
    yield "output_groups", s.output_groups > 1 and not s.output_rank, "needs an output_rank"
    for key in ("global_heads", "global_kv_heads", "global_head_dim", "global_tied_projection"):
        yield key, getattr(s, key) and (s.kv_rank or s.global_layers < 1), "needs global layers without a latent cache"
    heads = s.global_heads or s.heads
    uneven = (s.global_heads or s.global_kv_heads) and heads % (s.global_kv_heads or s.kv_heads)
    yield "global_kv_heads", uneven, f"must divide the {heads} heads"
    for key, layers in (("reusing_windowed_layers", s.windowed_layers), ("reusing_global_layers", s.global_layers)):
        yield key, getattr(s, key) >= max(layers, 1), "must leave a layer of that kind to make the cache"


def read_shape(data: object, key: str, problems: list[Mistake]) -> Shape | None:
    """Read a table of a Shape's fields, or of a Coarse model's. Return None after a problem."""
    before = len(problems)
    if isinstance(data, dict) and "parameters" in data:
        coarse = fields.read_table(Coarse, data, key, problems)
        data = _from_coarse(coarse) if len(problems) == before else None
    s = fields.read_table(Shape, data, key, problems) if len(problems) == before else None
    if s is None or len(problems) > before:
        return None
    head_dim, with_mlp = s.head_dim or s.hidden // s.heads, s.mlp_layers or s.layers
    filled = {
        "kv_heads": s.kv_heads or s.heads,
        "head_dim": head_dim,
        "value_dim": s.value_dim or head_dim,
        "windowed_layers": s.windowed_layers or (s.attention_layers if s.window else 0),
        "expert_ffn": s.expert_ffn or (s.ffn if s.experts else 0),
        "expert_layers": s.expert_layers or (with_mlp if s.experts else 0),
        "index_layers": s.index_layers or s.sparse_layers,
    }
    with_experts = s.experts_per_token or s.expert_ffn or s.expert_layers or s.shared_ffn or s.expert_latent
    whole_shape = s.model_copy(update=filled)
    for name, is_wrong, fix in (
        ("head_dim", not s.head_dim and s.hidden % s.heads, "is needed, as heads does not divide hidden"),
        ("kv_heads", s.heads % filled["kv_heads"], f"must divide the {s.heads} heads"),
        ("layers", s.attention_layers < 0, "must cover the recurrent, MLP, cross and attention-free layers"),
        (
            "windowed_layers",
            s.windowed_layers > s.attention_layers * bool(s.window),
            "needs a window, and so many attention layers",
        ),
        ("experts", with_experts and not s.experts, "is needed, as other keys describe experts"),
        (
            "experts_per_token",
            s.experts and not 1 <= s.experts_per_token <= s.experts,
            f"must be from 1 to {s.experts}",
        ),
        ("expert_layers", s.expert_layers > with_mlp, f"must be at most {with_mlp}"),
        ("rope_dim", s.rope_dim > head_dim * bool(s.kv_rank), "needs a kv_rank, and must be within head_dim"),
        ("q_rank", s.q_rank and not (s.kv_rank or s.tied_kv), "needs a kv_rank, or tied_kv"),
        ("labels", s.labels and s.headless, "needs an output layer; leave out headless"),
        ("ffn_sum", s.ffn_sum > max(whole_shape.dense_layers, 0) * s.ffn, "must be at most ffn for each plain MLP"),
        *(_attention_rules(whole_shape) if s.attention_layers >= 0 else ()),
    ):
        if is_wrong:
            problems.append(Mistake(f"{key}.{name}", fix, getattr(s, name)))
    return whole_shape if len(problems) == before else None
