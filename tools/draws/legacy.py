"""Converts a generated node to an opset that is older than any that ONNX Runtime runs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper

from draws.draw import Node, make_node_model

Attributes = dict[str, Any]
Inputs = dict[str, Any]
# Rewrites the attributes and inputs in place. Returns False if the old version cannot express the node.
Converter = Callable[[Attributes, Inputs], bool]


def convert_broadcast(attributes: Attributes, inputs: Inputs) -> bool:
    """The second input must match a contiguous range of the first input's axes, starting at `axis`."""
    first, second = inputs["x0"], inputs["x1"]
    axis, shape = first.ndim - second.ndim, list(second.shape)
    while len(shape) > 1 and shape[-1] == 1:
        shape.pop()
    if axis < 0 or list(first.shape[axis : axis + len(shape)]) != shape:
        return False
    inputs["x1"] = second.reshape(shape)
    attributes.update({"broadcast": 1} | ({"axis": axis} if shape else {}))
    return True


def convert_cast(attributes: Attributes, _: Inputs) -> bool:
    attributes["to"] = onnx.TensorProto.DataType.Name(attributes["to"])
    return True


def convert_lp_pool(attributes: Attributes, _: Inputs) -> bool:
    attributes["p"] = float(attributes["p"])
    return True


def convert_pad(attributes: Attributes, _: Inputs) -> bool:
    attributes["paddings"] = attributes.pop("pads")
    return True


def convert_prelu(_: Attributes, inputs: Inputs) -> bool:
    """Before opset 7, only a slope that is shared or has the input's shape has the same meaning."""
    return bool(inputs["x1"].size == 1 or inputs["x1"].shape == inputs["x0"].shape)


def convert_reshape(attributes: Attributes, inputs: Inputs) -> bool:
    attributes["shape"] = inputs.pop("x1").tolist()
    return True


def convert_tile(_: Attributes, inputs: Inputs) -> bool:
    repeats, dtype = inputs["x1"], inputs["x0"].dtype
    axis = int(np.argmax(repeats != 1))
    inputs.update(x1=np.array(repeats[axis], dtype), x2=np.array(axis, dtype))
    return bool(np.count_nonzero(repeats != 1) <= 1)


def convert_upsample(attributes: Attributes, _: Inputs) -> bool:
    attributes["height_scale"], attributes["width_scale"] = attributes.pop("scales")[2:]
    attributes["mode"] = attributes["mode"].replace(b"linear", b"bilinear")
    return True


# The converters for version 1 of each op.
CONVERTERS: dict[str, Converter] = {
    "Cast": convert_cast,
    "GlobalLpPool": convert_lp_pool,
    "LpPool": convert_lp_pool,
    "Pad": convert_pad,
    "Reshape": convert_reshape,
    "Tile": convert_tile,
    "Upsample": convert_upsample,
}


def convert_to_opset(node: Node, opset: int) -> Node:
    """Returns the equivalent node in `opset`, or `node` itself if that opset cannot express it."""
    proto = node.model.graph.node[0]
    op, schema = proto.op_type, onnx.defs.get_schema(proto.op_type, opset)
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in proto.attribute}
    inputs = dict(node.inputs)
    converter = CONVERTERS.get(op) if opset == 1 else None
    if op == "PRelu":
        converter = convert_prelu
    elif {"axis", "broadcast"} <= schema.attributes.keys():
        converter = convert_broadcast
    if converter and not converter(attributes, inputs):
        return node
    legacy = {"broadcast": 1, "consumed_inputs": [0] * len(inputs), "is_test": 1, "output_sequence": 1}
    attributes |= {name: value for name, value in legacy.items() if name in schema.attributes}
    model = make_node_model(op, opset, inputs, len(proto.output), attributes)
    try:
        onnx.checker.check_node(model.graph.node[0], make_checker_context(model))
        onnx.shape_inference.infer_shapes(model, check_type=True)
    except onnx.checker.ValidationError, onnx.shape_inference.InferenceError:
        return node
    # Some old schemas have no type inference.
    inferred = onnx.shape_inference.infer_shapes(node.model)
    for output, source in zip(model.graph.output, inferred.graph.output, strict=True):
        output.type.tensor_type.elem_type = source.type.tensor_type.elem_type
    return Node(model, inputs, equivalent=node.equivalent or node)


def make_checker_context(model: onnx.ModelProto) -> Any:
    context = onnx.checker.C.CheckerContext()
    context.ir_version = model.ir_version
    context.opset_imports = {entry.domain: entry.version for entry in model.opset_import}
    return context
