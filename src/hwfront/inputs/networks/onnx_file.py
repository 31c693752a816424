"""This module reads a network from an ONNX file. It reads only the shapes of the weights."""

from __future__ import annotations

import math
import mmap
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwfront.inputs import files
from hwfront.inputs.errors import InputError, Mistake, listing
from hwfront.inputs.networks.network import SMALL, Builder, Network, NetworkLayer

if TYPE_CHECKING:
    from hwfront.inputs.networks.onnx_shapes import Shapes

MOST_GRAPH_BYTES = 64_000_000
"""A file may hold this much besides its weights."""
MOST_KEPT_BYTES = 1024
"""A tensor's data is kept up to this size, since shapes are worked out from such constants."""
_LEADS_TO = {"model": {7: "graph"}, "graph": {1: "node", 5: "tensor"}, "node": {5: "attribute"}}
_LEADS_TO |= {"attribute": {5: "tensor"}, "tensor": {}}
"""Each message of onnx.proto on the way to the weights has here the numbers of the fields that lead there."""
_DATA = (4, 5, 6, 7, 9, 10, 11)
"""These are the fields of a tensor that hold its values."""
_WHOLE_NUMBERS = (6, 7, 9)
"""These are int32, int64 and bool, which are the types of shapes, indices and masks."""
_MULTIPLIES = {"QLinearConv": 3, "QLinearMatMul": 3} | dict.fromkeys(
    ("Conv", "ConvInteger", "ConvTranspose", "Gemm", "MatMul", "MatMulInteger"), 1
)
"""Each operator that multiplies has here the index of its second operand."""
_MOVES = "MaxPool AveragePool GlobalAveragePool GlobalMaxPool Resize Upsample ReduceMean"
_QUANTISING = ("QuantizeLinear", "DequantizeLinear")
_FUSED = """Abs Add And ArgMax BatchNormalization Cast CastLike Ceil Clip Concat Constant ConstantOfShape Cos CumSum
    DepthToSpace DequantizeLinear Div Dropout DynamicQuantizeLinear Elu Equal Erf Exp Expand Flatten Floor Gather
    GatherElements GatherND Gelu Greater GreaterOrEqual GroupNormalization HardSigmoid HardSwish Identity
    InstanceNormalization IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax Max Min Mish Mod Mul Neg
    Or Pad Pow PRelu QuantizeLinear Range Reciprocal ReduceL2 ReduceMax ReduceSum Relu Reshape RMSNormalization Round
    Selu Shape Sigmoid Sin Size Slice Softmax Softplus SpaceToDepth Split Sqrt Squeeze Sub Sum Tanh Tile Transpose Trilu
    Not Unsqueeze Where"""
"""These are operators with no multiply, which a compiler fuses into a neighbour."""
_KNOWN = {*_MULTIPLIES, *_MOVES.split(), *_FUSED.split()}


def _refuse(message: str) -> InputError:
    return InputError(Mistake("", message))


def _varint(data: mmap.mmap, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value, at = value | (data[at] & 127) << shift, at + 1
        if data[at - 1] < 128:
            return value, at
    raise ValueError


def _encoded(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _encoded(value >> 7)


def _without_weights(data: mmap.mmap, at: int, end: int, message: str) -> Iterator[bytes]:
    """Yield the fields of a protobuf message but the weights, which the onnx package would all hold in memory."""
    while at < end:
        start, (tag, at) = at, _varint(data, at)
        number, wire = tag >> 3, tag & 7
        if not number or wire not in (0, 1, 2, 5):
            raise ValueError
        length, at = _varint(data, at) if wire in (0, 2) else (8 if wire == 1 else 4, at)
        body, at = at, at + length * (wire != 0)
        if at > end:
            raise ValueError
        if wire == 2 and number in _LEADS_TO[message]:
            inner = b"".join(_without_weights(data, body, at, _LEADS_TO[message][number]))
            yield _encoded(tag) + _encoded(len(inner)) + inner
        elif not (message == "tensor" and number in _DATA and at - body > MOST_KEPT_BYTES):
            if at - start > MOST_GRAPH_BYTES:
                raise _refuse(f"holds more than {MOST_GRAPH_BYTES // 10**6} MB besides its weights; simplify the graph")
            yield data[start:at]


def _batch(value: Any, shape: tuple[int, ...], graph: Any) -> int:
    """Return the items in an input. Its first axis is no batch where that may be a sequence, so no work is lost."""
    is_convolved = any("Conv" in node.op_type and node.input[0] == value.name for node in graph.node)
    return shape[0] if len(shape) > 3 or is_convolved or (len(shape) == 2 and shape[1] > 1) else 1


def _multiply(node: Any, shapes: Shapes, weighted: list[bool], batch: int) -> NetworkLayer:
    """Return a multiply's layer. `weighted` says which of its two operands are weights."""
    operands = node.input[0], node.input[_MULTIPLIES[node.op_type]], node.output[0]
    x, w, y = (shapes[name] for name in operands)
    settings, inputs, outputs = {a.name: a.i for a in node.attribute}, math.prod(x) // batch, math.prod(y) // batch
    if "Conv" in node.op_type:
        groups, taps = settings.get("group", 1), math.prod(w[1:])
        if node.op_type == "ConvTranspose":
            return NetworkLayer("convolution", inputs // w[0], w[0] // groups, taps, inputs, outputs, groups)
        return NetworkLayer("convolution", outputs // w[0], taps, w[0] // groups, inputs, outputs, groups)
    k, n = x[0] if settings.get("transA") else x[-1], y[-1] if len(w) > 1 else 1
    if weighted == [True, False]:
        n, inputs = math.prod(x[-2:]) // k, math.prod(w) // batch
    if any(weighted):
        return NetworkLayer("dense", max(outputs // n, 1), k, n, inputs, outputs)
    m = y[-2] if len(y) > 2 else 1
    return NetworkLayer(
        "attention_scores", m, k, n, inputs + math.prod(w) // batch, outputs, max(outputs // (m * n), 1), False
    )


def _count(name: str, graph: Any, shapes: Shapes, inputs: list[Any], sizes: dict[str, int]) -> Network:
    b, uncounted = Builder(), Counter[str]()
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    tensors |= {n.output[0]: n.attribute[0].t for n in graph.node if n.op_type == "Constant" and n.attribute}
    stored = {name: name for name in tensors}
    """This maps each value that does not depend on the input to the tensor that it comes from."""
    categories: dict[str, str] = {}
    batch = _batch(inputs[0], first := shapes[inputs[0].name], graph)
    feeding = {node.input[0] for node in graph.node if node.op_type in ("Sigmoid", "HardSwish", "Mish")}
    for node in graph.node:
        kind = node.op_type if node.domain in ("", "ai.onnx") else f"{node.domain}.{node.op_type}"
        if kind in (*_QUANTISING, "Identity", "Cast", "Transpose", "Reshape") and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
            continue
        learned = list(node.input[: 1 if kind in _QUANTISING else 3 if kind == "BatchNormalization" else None])
        learned = [node.input[3], *node.input[8:]] if kind.startswith("QLinear") and kind in _KNOWN else learned
        category = "embedding" if kind == "Gather" else SMALL if kind in _KNOWN else "other"
        if kind not in _KNOWN:
            uncounted[kind] += 1
        elif kind in _MULTIPLIES:
            operands = node.input[0], node.input[_MULTIPLIES[kind]]
            if not {*operands, node.output[0]} <= shapes.keys():
                cause = f", as it follows {listing(uncounted)}" if uncounted else ""
                raise _refuse(
                    f"the size of {node.name or kind} cannot be worked out{cause}; export it with fixed shapes"
                )
            layer = _multiply(node, shapes, [each in stored for each in operands], batch)
            b.layers.append(replace(layer, has_silu="Conv" in kind and node.output[0] in feeding))
            categories |= {stored[each]: layer.category for each in operands if each in stored}
        elif kind in _MOVES.split() and {node.input[0], node.output[0]} <= shapes.keys():
            read, written = (math.prod(shapes[end]) // batch for end in (node.input[0], node.output[0]))
            b.layers.append(NetworkLayer("pooling", 1, 0, 0, read, written))
            continue
        for source in (stored[each] for each in learned if each in stored):
            is_bias = kind in _MULTIPLIES  # a quantised one is of whole numbers
            if math.prod(tensors[source].dims) > 1 and (is_bias or tensors[source].data_type not in _WHOLE_NUMBERS):
                categories.setdefault(source, category)
    for tensor, category in categories.items():
        b.categories[category] += math.prod(tensors[tensor].dims)
    if not any(layer.macs for layer in b.layers):
        others = f"; it cannot count {listing(uncounted)}" if uncounted else ""
        raise _refuse(f"has no convolution or matrix multiply that hwfront can count{others}")
    sent = 0
    for value in inputs:
        shape, is_tokens = shapes[value.name], value.type.tensor_type.elem_type in _WHOLE_NUMBERS
        sent += math.prod(shape) // batch * (4 if is_tokens else 1 if len(shape) == 4 else 2)
    outputs = sum(math.prod(shapes.get(value.name, ())) // batch for value in graph.output)
    network = Network(name, "graph", tuple(b.layers), b.parameters(), max(sent, 1), max(outputs, 1), sizes)
    is_in_doubt = len(first) == 3 and first[0] > batch and first[1] > 1 and not sizes
    doubt = f"all {first[0]} rows of its input count as one item; if they are a batch, export it with a batch of 1"
    return replace(network, uncounted=dict(uncounted), doubt=doubt * is_in_doubt)


def read(path: Path, sizes: Mapping[str, int]) -> Network:
    """Read an ONNX file as a network. Raises InputError."""
    try:
        import onnx
        import onnx.inliner

        from hwfront.inputs.networks import onnx_shapes
    except ImportError:
        raise _refuse("reading it needs the onnx package: pip install 'hwfront[onnx]'") from None
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    broken = (ValueError, IndexError, KeyError, TypeError, ZeroDivisionError, RuntimeError, DecodeError)
    try:
        files.check_confined(path)
        with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            model = onnx.load_model_from_string(b"".join(_without_weights(data, 0, len(data), "model")))
        model = onnx.inliner.inline_local_functions(model) if model.functions else model
        weights = {tensor.name for tensor in model.graph.initializer}
        inputs = [value for value in model.graph.input if value.name not in weights]
        for value in (value for value in inputs if not value.type.tensor_type.HasField("shape")):
            raise _refuse(f"the size of its input {value.name} is not known; export it with fixed shapes")
        used = onnx_shapes.fix_inputs(inputs, model.graph, sizes)
        return _count(path.stem, model.graph, onnx_shapes.follow(model), inputs, used)
    except InputError:
        raise
    except OSError as error:
        raise _refuse(f"cannot be read: {error.strerror}") from None
    except (*broken, onnx.shape_inference.InferenceError, onnx.checker.ValidationError, onnx.defs.SchemaError):
        raise _refuse("is not a valid ONNX model, or is cut short; export it again") from None
