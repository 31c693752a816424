"""This module reads a network from a Hugging Face config, or from a shipped entry in the same words."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from hwfront.inputs import fields
from hwfront.inputs.errors import InputError, Mistake, listing
from hwfront.inputs.fields import Data, Number, ValueKind, whole
from hwfront.inputs.networks import convolutional, transformers, yolo
from hwfront.inputs.networks.network import Network
from hwfront.inputs.networks.transformers import Stack

DEFAULT_TARGET = 128
_SIZE, _DEPTH, _SCALE = whole(1e7), whole(1000), Number(low=0.01, high=100)


@dataclass
class NetworkConfig:
    """Each method raises InputError for a value that is missing or wrong."""

    name: str
    document: Data
    sizes: Mapping[str, int]
    """These are the sizes that the user gave."""
    used: set[str] = field(default_factory=set)

    def refuse(self, key: str, message: str) -> InputError:
        return InputError(Mistake(key, message, self.document[key]) if key in self.document else Mistake(key, message))

    def get(self, key: str, default: object = None, kind: ValueKind = _SIZE) -> Any:
        if (value := default if self.document.get(key) is None else self.document[key]) is None:
            raise self.refuse(key, "is missing, and the network cannot be counted without it")
        try:
            return kind.read(value)
        except ValueError as error:
            raise self.refuse(key, str(error)) from None

    def flag(self, key: str, default: bool) -> bool:
        return bool(self.get(key, default, fields.Switch()))

    def only(self, **usual: object) -> None:
        """Refuse the variants that are not counted."""
        for key, value in usual.items():
            if self.document.get(key, value) != value:
                raise self.refuse(key, "is a variant that hwfront cannot count; export the network to ONNX")

    def stages(self) -> tuple[list[int], list[int]]:
        depths, widths = self.document.get("depths"), self.document.get("hidden_sizes")
        try:
            if isinstance(depths, list) and isinstance(widths, list) and 0 < len(depths) == len(widths) <= 16:
                return [int(_DEPTH.read(n)) for n in depths], [int(_SIZE.read(n)) for n in widths]
        except ValueError:
            pass
        raise self.refuse("depths", "must list each stage's blocks, as hidden_sizes lists its channels")

    def size(self, name: str, default: int, most: int | None = None) -> int:
        self.used.add(name)
        if (value := self.sizes.get(name, default)) > (most or value):
            raise InputError(Mistake(name, f"{self.name} has {most:,} positions; give no more", value))
        return value

    def side(self, default: int = 224) -> int:
        self.only(num_channels=3)
        return self.size("resolution", self.get("image_size", default))

    def is_for(self, *tasks: str) -> bool:
        return any(task in str(self.document.get("architectures", "")) for task in tasks)

    def labels(self, default: int) -> int:
        named = self.document.get("id2label")
        return len(named) if isinstance(named, dict) and named else int(self.get("num_labels", default))

    def classes(self) -> int:
        """Return the number of classes, which is 0 for a bare backbone."""
        return self.labels(1000) if self.is_for("Classification") or "architectures" not in self.document else 0

    def stack(self, layers: str, hidden: str, heads: str, ffn: str, unbiased: int = 0) -> Stack:
        width, count = self.get(hidden), self.get(heads)
        if width % count:
            raise self.refuse(heads, f"must divide {hidden}, which is {width:,}")
        return Stack(self.get(layers, kind=_DEPTH), width, count, self.get(ffn), width, unbiased=unbiased)

    def both_stacks(self, unbiased: int = 0) -> tuple[Stack, Stack]:
        encoder, decoder = (
            self.stack(f"{side}_layers", "d_model", f"{side}_attention_heads", f"{side}_ffn_dim", unbiased)
            for side in ("encoder", "decoder")
        )
        return encoder, decoder


_USUAL = ("num_hidden_layers", "hidden_size", "num_attention_heads", "intermediate_size")


def _resnet(c: NetworkConfig) -> Network:
    c.only(downsample_in_first_stage=False, downsample_in_bottleneck=False)
    is_basic = c.get("layer_type", "bottleneck", fields.Word(("basic", "bottleneck"))) == "basic"
    groups = c.get("groups", 1)
    inner = 0 if is_basic else 0.25 if groups == 1 else 0.5
    return convolutional.resnet(c.name, c.side(), c.classes(), c.get("embedding_size", 64), *c.stages(), inner, groups)


def _mobilenet(c: NetworkConfig) -> Network:
    c.only(expand_ratio=6, output_stride=32, first_layer_is_expansion=True, finegrained_output=True)
    width = c.get("depth_multiplier", 1, _SCALE)
    return convolutional.inverted_residuals(c.name, c.side(), c.classes(), "mobilenet", width)


def _efficientnet(c: NetworkConfig) -> Network:
    c.only(num_block_repeats=[1, 2, 2, 3, 3, 4, 1], out_channels=[16, 24, 40, 80, 112, 192, 320])
    width, depth = (c.get(f"{name}_coefficient", kind=_SCALE) for name in ("width", "depth"))
    squeeze = c.get("squeeze_expansion_ratio", 0.25, Number(low=0.01, high=1, zero=True))
    return convolutional.inverted_residuals(c.name, c.side(), c.classes(), "efficientnet", width, depth, squeeze)


def _convnext(c: NetworkConfig) -> Network:
    c.only(patch_size=4)
    return convolutional.convnext(c.name, c.side(), c.classes(), *c.stages())


def _yolo(c: NetworkConfig) -> Network:
    depth, width = (c.get(f"{name}_multiple", kind=_SCALE) for name in ("depth", "width"))
    build = yolo.yolov8 if c.document["model_type"] == "yolov8" else yolo.yolo26
    return build(c.name, c.side(640), c.labels(80), depth, width, c.get("max_channels"))


def _vit(c: NetworkConfig) -> Network:
    stack = c.stack(*_USUAL, unbiased=0 if c.flag("qkv_bias", True) else 3)
    if (side := c.side()) < (patch := c.get("patch_size", 16)):
        raise InputError(Mistake("resolution", f"must be at least one patch, {patch}", side))
    return transformers.vit(c.name, stack, side, patch, c.classes(), c.is_for("ViTModel"))


def _bert(c: NetworkConfig) -> Network:
    is_distilled, positions = c.document["model_type"] == "distilbert", c.get("max_position_embeddings", 512)
    c.only(is_decoder=False, position_embedding_type="absolute")
    stack = c.stack("n_layers", "dim", "n_heads", "hidden_dim") if is_distilled else c.stack(*_USUAL)
    heads = {"MaskedLM": "masked", "ForSequence": "sequence", "ForToken": "tokens", "ForQuestion": "tokens"}
    head = next((head for task, head in heads.items() if c.is_for(task)), "" if is_distilled else "pooler")
    rows = positions + (0 if is_distilled else c.get("type_vocab_size", 2))
    tokens = c.size("sequence", min(positions, 512), positions)
    return transformers.bert(c.name, stack, tokens, c.get("vocab_size"), rows, head, c.labels(2))


def _t5(c: NetworkConfig) -> Network:
    hidden, heads, layers = c.get("d_model"), c.get("num_heads"), c.get("num_layers", kind=_DEPTH)
    is_mt5 = c.document["model_type"] == "mt5"
    is_gated = c.get("feed_forward_proj", "gated" if is_mt5 else "", fields.Words()).startswith("gated")
    encoder, decoder = (
        Stack(count, hidden, heads, c.get("d_ff"), heads * c.get("d_kv"), is_gated, has_biases=False)
        for count in (layers, c.get("num_decoder_layers", layers, _DEPTH))
    )
    rest = c.get("vocab_size"), 0, hidden + heads * c.get("relative_attention_num_buckets", 32)
    if c.is_for("EncoderModel"):
        return transformers.text_to_text(c.name, (encoder, None), c.size("sequence", 512), 0, *rest, True)
    lengths = c.size("source_sequence", 512), c.size("sequence", DEFAULT_TARGET)
    is_tied = c.flag("tie_word_embeddings", not is_mt5)
    return transformers.text_to_text(c.name, (encoder, decoder), *lengths, *rest, is_tied)


def _bart(c: NetworkConfig) -> Network:
    stacks, most = c.both_stacks(), c.get("max_position_embeddings", 1024)
    lengths = c.size("source_sequence", min(most, 512), most), c.size("sequence", min(most, DEFAULT_TARGET), most)
    is_tied = c.flag("tie_word_embeddings", True)
    return transformers.text_to_text(c.name, stacks, *lengths, c.get("vocab_size"), most + 2, stacks[0].norm, is_tied)


def _whisper(c: NetworkConfig) -> Network:
    most = c.get("max_source_positions", 1500), c.get("max_target_positions", 448)
    source = c.size("source_sequence", most[0], most[0])
    target = c.size("sequence", min(most[1], DEFAULT_TARGET), most[1])
    stacks = c.both_stacks(unbiased=1)
    return transformers.whisper(c.name, stacks, source, target, c.get("vocab_size"), c.get("num_mel_bins", 80), most)


READERS: dict[str, Callable[[NetworkConfig], Network]] = {
    "resnet": _resnet,
    "retinanet": lambda c: convolutional.retinanet(c.name, c.side(800), c.labels(264)),
    "mobilenet_v2": _mobilenet,
    "efficientnet": _efficientnet,
    "convnext": _convnext,
    **dict.fromkeys(("yolov8", "yolo26"), _yolo),
    "vit": _vit,
    **dict.fromkeys(("bert", "roberta", "xlm-roberta", "distilbert"), _bert),
    **dict.fromkeys(("t5", "mt5"), _t5),
    "bart": _bart,
    "whisper": _whisper,
}
"""This maps each `model_type` to its reader."""


def is_network(document: Data) -> bool:
    return isinstance(kind := document.get("model_type"), str) and kind in READERS


def read(name: str, document: Data, sizes: Mapping[str, int]) -> Network:
    config = NetworkConfig(name, document, sizes)
    if not is_network(document):
        raise config.refuse("model_type", f"must be {listing(READERS, 'or')}; export any other network to ONNX")
    if config.is_for("Segmentation", "Detection", "CausalLM", "ForAudio"):
        raise config.refuse("architectures", "has a head that hwfront cannot count; export the network to ONNX")
    network = READERS[document["model_type"]](config)
    for key in sizes.keys() - config.used:
        raise InputError(
            Mistake(key, f"does not apply to {name}, which takes {listing(sorted(config.used))}", sizes[key])
        )
    return network
