"""The plain tables of serving and training scenarios. A default here never changes once it is released."""

from typing import Annotated

from hwfront.inputs import fields
from hwfront.inputs.fields import SIZE, Flag, InputTable, Number, Share, Word, whole
from hwfront.inputs.models.shape import Shape
from hwfront.inputs.stream_keys import Economics, Log, Percentile, ReadApart, SpellDuration, SpellMultiple

PRECISIONS = ("fp16", "bf16", "fp8", "int8", "fp4", "mxfp4", "int4")
BASES = {"purchase": "purchase_usd", "owning": "owning_usd_per_hour", "rental": "rental_usd_per_hour"}
"""Each way of paying that a figure of the accelerator prices, and that figure."""
ON_DEMAND = "on-demand"
"""The way of paying that the catalogue's cloud instances price."""
TRAFFIC = ("code", "agents", "chat", "documents", "multimodal", "benchmarks")
"""Kinds of traffic. The catalogue's `reuse_share` estimates how much of a prompt each has sent before."""
FROZEN_PRECISIONS = ("bf16", "fp16", "fp8", "int8", "nf4", "fp4", "int4")


Model = Annotated[Shape, ReadApart(("string", "object"))]
Tokens = Annotated[float, Number(low=1, high=1e8)]
Seconds = Annotated[float | None, Number("seconds", 1e-9, 1e9)]
BelowOne = Annotated[float, Number("share", 1e-6, 0.999, zero=True)]


class Serving(InputTable):
    """Requests to a language model. The load is `users` or `requests_per_s`; lengths are means, in tokens."""

    kind: Annotated[str, Word(("serving",))] = "serving"
    model: Model
    weights: Annotated[str, Word(PRECISIONS)] = "bf16"
    kv: Annotated[str, Word(PRECISIONS)] = "bf16"
    users: Annotated[int | None, whole(1e8)] = None
    requests_per_s: Annotated[float | None, Number(low=1e-6, high=1e8)] = None
    think_time: Annotated[float, Number("seconds", 1e-6, 1e7, zero=True)] = 0.0
    """A user's pause between a reply and the next request."""
    prompt: Tokens = 1024.0
    reply: Tokens = 1024.0
    length_spread: Annotated[float | None, Number(low=1e-3, high=10, zero=True)] = None
    """Standard deviation over mean, of prompts and of replies. Requests are then drawn at random and replayed."""
    memory_share: Share = 0.9
    window_saving: Flag = True
    engine: Annotated[str | None, Word(("vllm", "sglang", "trtllm"))] = None
    cache_block: Annotated[int, whole(1e6)] = 16
    chunk: Annotated[int, whole(1e6, low=16)] = 8192
    max_batch: Annotated[int, whole(1e6)] = 2048
    reuse: Annotated[float | str | dict[str, float] | None, ReadApart(("number", "string", "object"))] = None
    """The share of a prompt seen before, a kind of traffic, or shares by kind. It sets `prefix` and `prefixes`."""
    prefix: Annotated[float, Number(low=1, high=1e8, zero=True)] = 0.0
    prefixes: Annotated[int, whole(1e12)] = 1
    host_cache: Annotated[float, SIZE] = 0.0
    ssd_cache: Annotated[float, SIZE] = 0.0
    acceptance: BelowOne = 0.0
    draft_tokens: Annotated[int, whole(64)] = 3
    draft_share: Annotated[float, Number("share", 1e-6, 1, zero=True)] = 0.05
    trace: Log = None
    spell_multiple: SpellMultiple = 1.0
    spell_duration: SpellDuration = 60.0

    @property
    def load_key(self) -> str:
        return "workload.requests_per_s" if self.users is None else "workload.users"

    @property
    def load(self) -> float:
        return self.users or self.requests_per_s or 0.0


class ServingRequirements(InputTable):
    time_per_token: Seconds = None
    first_token: Seconds = None
    latency: Seconds = None
    """Of the whole request."""
    ceiling: Share = 0.8
    percentile: Percentile = 99.0


class Training(InputTable):
    """A training run. Lengths are in tokens, and the global batch in sequences."""

    kind: Annotated[str, Word(("training",))] = "training"
    model: Model
    precision: Annotated[str, Word(("bf16", "fp16", "fp8"))] = "bf16"
    sequence: Annotated[int, whole(1e8)] = 4096
    global_batch: Annotated[int, whole(1e7)] = 1024
    tokens: Annotated[float, Number(low=1, high=1e18)]
    optimizer: Annotated[str, Word(("mixed", "mixed-fp32-gradients", "autocast"))] = "mixed"
    fused_attention: Flag = True
    engine: Annotated[str | None, Word(("megatron",))] = None
    document_mean: Annotated[float, Number(low=1, high=1e8, zero=True)] = 0.0
    document_spread: Annotated[float, Number(low=1e-3, high=1e8, zero=True)] = 0.0
    lora_rank: Annotated[int, whole(4096, low=0)] = 0
    """Of adapters on every matrix of the layers; 0 trains all the weights."""
    frozen_precision: Annotated[str, Word(FROZEN_PRECISIONS)] = "bf16"
    mtbf: Annotated[float | None, Number("seconds", 1, 1e12)] = None
    """Mean time between failures of one accelerator, with its share of all else that can stop the run."""
    checkpoint_time: Annotated[float, Number("seconds", 1e-6, 1e6, zero=True)] = 60.0
    restart_time: Annotated[float, Number("seconds", 1e-6, 1e7, zero=True)] = 600.0


class TrainingRequirements(InputTable):
    days: Annotated[float | None, Number("days", 1e-9, 1e9)] = None
    tokens_per_s: Annotated[float | None, Number(low=1e-3, high=1e15)] = None


class FleetEconomics(Economics):
    basis: Annotated[str, Word((*BASES, ON_DEMAND))] = "purchase"
    prices: Annotated[dict[str, float] | None, ReadApart(("object",))] = None
    """By accelerator, on that basis, in place of the catalogue's."""
    profit_margin: BelowOne = 0.0
    owned: Annotated[dict[str, int] | None, ReadApart(("object",))] = None
    """By accelerator: how many are already paid for, with their hosts, NICs and building."""
    list_prices: Annotated[dict[str, float] | None, ReadApart(("object",))] = None
    """What customers pay: the fields of ListPrices."""


TokenPrice = Annotated[float, Number("usd", 1e-6, 1e6, zero=True)]


class ListPrices(InputTable):
    """Dollars a million tokens."""

    input: TokenPrice = 0.0
    cached: TokenPrice = 0.0
    """Of input that is not prefilled again. Left out, it costs as much as other input."""
    output: TokenPrice


PRICE = fields.Number("usd")
