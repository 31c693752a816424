"""This module works out the shape of each value in an ONNX graph. Importing it needs the onnx package."""

import contextlib
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from hwfront.inputs.errors import InputError, Mistake

Shapes = dict[str, tuple[int, ...]]
MOST_FOLDED = 128
"""A constant of up to this many values is worked out, since a shape may depend on it."""
_SEQUENCE, _BATCH, _CHANNELS = (re.compile(words, re.I) for words in ("seq|token|time|frame|len", "batch", "chan|^c$"))


def _given_by_weights(value: Any, graph: Any, shapes: Shapes) -> dict[int, int]:
    """Return the sizes of an input's axes that weights fix: an image's channels, or the features of a multiply."""
    dims, found = value.type.tensor_type.shape.dim, dict[int, int]()
    for node in (node for node in graph.node if len(node.input) > 1 and node.input[1] in shapes):
        weights, is_direct = shapes[node.input[1]], node.input[0] == value.name
        if node.op_type == "MatMul" and is_direct and len(weights) > 1:
            return {len(dims) - 1: weights[-2]}
        if node.op_type == "Conv" and (is_direct or (len(dims) == 4 and not found)):
            is_last = not is_direct and (0 < dims[3].dim_value <= 4 or _CHANNELS.search(dims[3].dim_param))
            found = {3 if is_last else 1: weights[1] * next((a.i for a in node.attribute if a.name == "group"), 1)}
    return found


def fix_inputs(inputs: list[Any], graph: Any, sizes: Mapping[str, int]) -> dict[str, int]:
    """Give each open dimension a size, and return those of `sizes` that were used. A batch is 1."""
    used, weights = dict[str, int](), {tensor.name: tuple(tensor.dims) for tensor in graph.initializer}
    for value in inputs:
        dims, fixed = value.type.tensor_type.shape.dim, _given_by_weights(value, graph, weights)
        shape = " × ".join(str(d.dim_value if d.dim_value > 0 else d.dim_param or "?") for d in dims)
        is_batch_second = len(dims) in (2, 3) and (dims[1].dim_value == 1 or _BATCH.search(dims[1].dim_param))
        for axis, dim in ((axis, dim) for axis, dim in enumerate(dims) if dim.dim_value < 1):
            key, name = "resolution" if len(dims) == 4 else "sequence", dim.dim_param
            is_batch = _BATCH.search(name) or not (axis or _SEQUENCE.search(name) or (is_batch_second and key in sizes))
            if axis in fixed or is_batch:
                dim.dim_value = fixed.get(axis, 1)
            elif key in sizes:
                dim.dim_value = used[key] = sizes[key]
            else:
                message = f"the size of its input {value.name}, {shape}, is not known; give `{key}`"
                raise InputError(Mistake("", message))
    for key in sizes.keys() - used.keys():
        raise InputError(Mistake(key, "does not apply: no input of this file has such a size left open", sizes[key]))
    return used


def _known(kind: Any) -> tuple[int, ...] | None:
    tensor = kind.tensor_type
    is_known = tensor.HasField("shape") and all(dim.HasField("dim_value") for dim in tensor.shape.dim)
    return tuple(dim.dim_value for dim in tensor.shape.dim) if is_known else None


def _is_small(shape: tuple[int, ...] | None) -> bool:
    return shape is not None and math.prod(shape) <= MOST_FOLDED


def _has_values(tensor: Any) -> bool:
    held = tensor.raw_data or tensor.int64_data or tensor.int32_data or tensor.float_data
    return bool(held) and _is_small(tuple(tensor.dims))


def _folded(
    node: Any, kinds: Mapping[str, Any], constants: Mapping[str, Any], opsets: dict[str, int]
) -> dict[str, Any]:
    """Return a node's outputs, if they follow from small constants or from its input's shape."""
    names = [name for name in node.input if name]
    if node.op_type in ("Shape", "Size") and (shape := _known(kinds[names[0]])) is not None:
        values = {names[0]: np.broadcast_to(0, shape)}
    elif all(name in constants for name in names) and not any(each.HasField("g") for each in node.attribute):
        values = {name: onnx.numpy_helper.to_array(constants[name]) for name in names}
    else:
        return {}
    inputs, outputs = ([*map(onnx.helper.make_empty_tensor_value_info, each)] for each in (values, node.output))
    alone = ReferenceEvaluator(onnx.helper.make_graph([node], "", inputs, outputs), opsets=opsets)
    found = zip(node.output, alone.run(None, values), strict=True)
    return {name: onnx.numpy_helper.from_array(np.asarray(each), name) for name, each in found}


def follow(model: Any) -> Shapes:
    """Return the shapes that can be known. Exports compute shapes within the graph, so small constants are folded."""
    graph, opsets = model.graph, {each.domain: each.version for each in model.opset_import}
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    tensors |= {
        n.output[0]: a.t for n in graph.node if n.op_type == "Constant" for a in n.attribute if a.name == "value"
    }
    kinds = {value.name: value.type for value in graph.input}
    kinds |= {name: onnx.helper.make_tensor_type_proto(t.data_type, t.dims) for name, t in tensors.items()}
    stated = {value.name: value.type for value in (*graph.value_info, *graph.output) if _known(value.type) is not None}
    constants = {name: tensor for name, tensor in tensors.items() if _has_values(tensor)}
    for node in (node for node in graph.node if node.output[0] not in tensors):
        names, found = [name for name in node.input if name], {}
        if not node.domain and onnx.defs.has(node.op_type) and all(name in kinds for name in names):
            schema = onnx.defs.get_schema(node.op_type, opsets[""])
            types, data = ({name: table[name] for name in names if name in table} for table in (kinds, constants))
            with contextlib.suppress(onnx.shape_inference.InferenceError, onnx.checker.ValidationError):
                found = onnx.shape_inference.infer_node_outputs(schema, node, types, data, model.opset_import)
        if found and all(_is_small(_known(kind)) for kind in found.values()):
            constants |= _folded(node, kinds, constants, opsets)
        kinds |= found | {n: stated[n] for n in node.output if n in stated and (n not in found or not _known(found[n]))}
    return {name: shape for name, kind in kinds.items() if (shape := _known(kind)) is not None and all(shape)}
