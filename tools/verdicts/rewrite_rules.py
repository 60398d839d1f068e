"""Incorrect and correct rewrites of the networks."""

from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from verdicts.graph_builder import GraphBuilder
from verdicts.network import SYMBOLIC_DIM_SIZES, NodeMatch, RuleTable, set_repeated_field


def make_last_index_mask(length: int, trailing_axis_count: int) -> Any:
    return (np.arange(length) == length - 1).reshape(-1, *[1] * trailing_axis_count)


def fold_batch_norm(g: GraphBuilder, match: NodeMatch) -> str:
    conv, factor = match.get_producer("Conv"), match.get_constant(1) / np.sqrt(match.get_constant(4) + 1e-5)
    return conv.clone_node(
        {
            1: conv.get_constant(1) * factor[:, None, None, None],
            2: match.get_constant(2) - match.get_constant(3) * factor,
        }
    )


def expand_layer_norm(g: GraphBuilder, match: NodeMatch) -> str:
    centered = g.Sub(match.input0, g.ReduceMean(match.input0, [-1]))
    standard_deviation = g.Sqrt(g.Add(g.ReduceMean(g.Mul(centered, centered), [-1]), 1e-5))
    return g.Add(g.Mul(g.Div(centered, standard_deviation), match.input1), match.inputs[2])


def expand_softmax(g: GraphBuilder, match: NodeMatch) -> str:
    axes = [match.attributes.get("axis", -1)]
    return g.Div(
        exponentials := g.Exp(g.Sub(match.input0, g.ReduceMax(match.input0, axes))),
        g.ReduceSum(exponentials, axes),
    )


def slice_reduction_axis(match: NodeMatch, axis_slice: slice) -> str:
    """Clones a MatMul, or a Conv with group=1, with `axis_slice` applied to the reduction axis of both
    operands."""
    reduction_axes = {("Conv", 1): (1, 1), ("MatMul", 1): (-1, -2)}
    left_axis, right_axis = reduction_axes[match.op_type, match.attributes.get("group", 1)]
    indices = np.arange(match.input_sample.shape[left_axis])[axis_slice]
    return match.clone_node(
        {
            0: match.builder.Gather(match.input0, indices, axis=left_axis),
            1: match.builder.Gather(match.input1, indices, axis=right_axis),
        }
    )


def promote_to_float32(model: ModelProto) -> None:
    graph, float16 = model.graph, TensorProto.FLOAT16
    inputs = [value.name for value in graph.input if value.type.tensor_type.elem_type == float16]
    outputs = [value.name for value in graph.output if value.type.tensor_type.elem_type == float16]
    for names in (names for node in graph.node for names in (node.input, node.output)):
        names[:] = [f"{name}_float" if name in inputs + outputs else name for name in names]
    for tensor in (initializer for initializer in graph.initializer if initializer.data_type == float16):
        tensor.CopyFrom(
            numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name)
        )
    input_casts = [
        helper.make_node("Cast", [name], [f"{name}_float"], to=TensorProto.FLOAT) for name in inputs
    ]
    output_casts = [helper.make_node("Cast", [f"{name}_float"], [name], to=float16) for name in outputs]
    set_repeated_field(graph.node, [*input_casts, *graph.node, *output_casts])


def specialize_symbolic_dims(model: ModelProto) -> None:
    for dim in (
        dim for value in model.graph.input for dim in value.type.tensor_type.shape.dim if dim.dim_param
    ):
        dim.dim_value = SYMBOLIC_DIM_SIZES[0]


SIMILAR_ACTIVATIONS = dict(
    Relu="LeakyRelu", LeakyRelu="Relu", Sigmoid="HardSigmoid", Tanh="Softsign", Gelu="HardSwish"
)
INCORRECT_RULES: RuleTable = {
    "activation_dropped": (" ".join(SIMILAR_ACTIVATIONS), lambda g, match: match.input0),
    "activation_swapped": (
        " ".join(SIMILAR_ACTIVATIONS),
        lambda g, match: g.add_node(SIMILAR_ACTIVATIONS[match.op_type], match.input0),
    ),
    "clip_max_lost": ("Clip", lambda g, match: match.clone_node({2: ""})),
    "clip_min_lost": ("Clip", lambda g, match: match.clone_node({1: ""})),
    "wrong_axis": (
        "Softmax CumSum",
        lambda g, match: match.clone_node({1: 0}) if match.input1 else match.clone_node(axis=-2),
    ),
    "wrong_perm": (
        "Transpose",
        lambda g, match: match.clone_node(perm=[match.attributes["perm"][i] for i in (0, 2, 1)]),
    ),
    "pad_side": (
        "Conv MaxPool AveragePool",
        lambda g, match: match.attributes["pads"][0] == 1 and match.clone_node(pads=[1, 0, 1, 2]),
    ),
    "operands_swapped": (
        "Sub Div MatMul",
        lambda g, match: match.clone_node({0: match.input1, 1: match.input0}),
    ),
    "epsilon_changed": (
        "LayerNormalization BatchNormalization Sqrt",
        lambda g, match: (
            match.clone_node(epsilon=1e-3)
            if match.input1
            else g.Sqrt(match.get_producer("Add").clone_node({1: 1e-3}))
        ),
    ),
    "bias_dropped": (
        "Add Gemm LayerNormalization BatchNormalization",
        lambda g, match: (
            match.get_constant(1).ndim == 1 and match.input0
            if match.op_type == "Add"
            else match.clone_node({2: 0 * match.get_constant(2)})
        ),
    ),
    "constant_off": (
        "Mul Div MatMul Conv DequantizeLinear",
        lambda g, match: match.clone_node({1: match.get_constant(1) * 1.01}),
    ),
    "weight_transposed": (
        "MatMul Conv",
        lambda g, match: match.clone_node({1: match.get_constant(1).swapaxes(-1, -2)}),
    ),
    "channel_lost": (
        "Conv MatMul",
        lambda g, match: g.Where(
            make_last_index_mask(match.output_sample.shape[1], match.output_sample.ndim - 2),
            0.0,
            match.clone_node(),
        ),
    ),
    "border_row": (
        "Conv MaxPool AveragePool",
        lambda g, match: g.Where(
            make_last_index_mask(match.output_sample.shape[2], 1), 0.0, match.clone_node()
        ),
    ),
    "last_term_lost": ("MatMul", lambda g, match: slice_reduction_axis(match, np.s_[:-1])),
    "count_include_pad": ("AveragePool", lambda g, match: match.clone_node(count_include_pad=1)),
    "residual_lost": ("Add", lambda g, match: match.input1 not in match.network.constants and match.input0),
    "always_then": ("If Where", lambda g, match: match.clone_node({0: g.Or(match.input0, True)})),
    "always_else": ("If Where", lambda g, match: match.clone_node({0: g.And(match.input0, False)})),
    "floor_for_trunc": (
        "Div Cast",
        lambda g, match: (
            match.output_sample.dtype.kind == "i"
            and match.clone_node(
                {
                    0: g.Sub(match.input0, g.Mod(match.input0, match.input1))
                    if match.input1
                    else g.Floor(match.input0)
                }
            )
        ),
    ),
    "remainder_sign": ("Mod", lambda g, match: match.clone_node(fmod=1)),
    "less_or_equal": ("Less", lambda g, match: g.LessOrEqual(match.input0, match.input1)),
    "abs_dropped": ("Abs", lambda g, match: match.input0),
    "relu_saturates": ("Relu Gelu LeakyRelu", lambda g, match: g.Min(match.clone_node(), 6.0)),
    "zero_point_lost": ("QuantizeLinear", lambda g, match: match.clone_node({2: 0 * match.get_constant(2)})),
    "output_zeroed": (
        "Softmax MatMul Add",
        lambda g, match: (
            match.node.output[0] == match.network.model.graph.output[0].name
            and g.Mul(match.clone_node(), 0.0)
        ),
    ),
    "shape_baked": ("Shape", lambda g, match: g.ensure_tensor(match.output_sample)),
    "count_baked": (
        "CastLike",
        lambda g, match: match.get_producer("Shape") and g.ensure_tensor(match.output_sample),
    ),
    "dims_pinned": specialize_symbolic_dims,
    "inputs_reordered": lambda model: set_repeated_field(model.graph.input, reversed(model.graph.input)),
    "outputs_reordered": lambda model: set_repeated_field(model.graph.output, reversed(model.graph.output)),
    "input_dropped": lambda model: set_repeated_field(
        model.graph.input, (value for value in model.graph.input if value.name != "unused")
    ),
    "output_dropped": lambda model: len(model.graph.output) > 1 and model.graph.output.pop(),
    "value_info_wrong": lambda model: model.graph.value_info.append(
        helper.make_tensor_value_info(model.graph.node[0].output[0], TensorProto.INT32, [9, 9, 9])
    ),
    "nodes_unsorted": lambda model: set_repeated_field(model.graph.node, reversed(model.graph.node)),
}
CORRECT_RULES: RuleTable = {
    "copy": lambda model: setattr(model, "producer_name", "copy"),
    "sum_reassociated": (
        "Add",
        lambda g, match: g.Add(
            (inner_add := match.get_producer("Add")).input0, g.Add(inner_add.input1, match.input1)
        ),
    ),
    "product_split": (
        "MatMul Conv",
        lambda g, match: g.Add(
            slice_reduction_axis(match, np.s_[::2]), slice_reduction_axis(match, np.s_[1::2])
        ),
    ),
    "product_reversed": ("MatMul Conv", lambda g, match: slice_reduction_axis(match, np.s_[::-1])),
    "reduction_reversed": (
        "ReduceSum ReduceMean",
        lambda g, match: match.clone_node({0: g.Slice(match.input0, [-1], [-(2**31)], match.input1, [-1])}),
    ),
    "div_to_mul": (
        "Div",
        lambda g, match: (
            match.output_sample.dtype.kind == "f" and g.Mul(match.input0, g.Reciprocal(match.input1))
        ),
    ),
    "scale_moved": (
        "Div",
        lambda g, match: (
            match.get_constant(1).ndim == 0
            and (matmul := match.get_producer("MatMul")).clone_node({0: g.Div(matmul.input0, match.input1)})
        ),
    ),
    "scale_distributed": (
        "Mul Div",
        lambda g, match: (
            match.get_constant(1).size == 1
            and g.Add(
                (matmul := (add := match.get_producer("Add")).get_producer("MatMul")).clone_node(
                    {1: match.clone_node({0: matmul.input1})}
                ),
                match.clone_node({0: add.input1}),
            )
        ),
    ),
    "batch_norm_folded": ("BatchNormalization", fold_batch_norm),
    "gelu_expanded": (
        "Gelu",
        lambda g, match: g.Mul(g.Mul(match.input0, 0.5), g.Add(g.Erf(g.Div(match.input0, 2**0.5)), 1.0)),
    ),
    "layer_norm_expanded": ("LayerNormalization", expand_layer_norm),
    "softmax_expanded": ("Softmax", expand_softmax),
    "computed_in_float": promote_to_float32,
}
# A "_fused" pair is the "_expanded" pair with the original and rewritten models swapped.
CORRECT_RULES |= {
    name.replace("_expanded", "_fused"): rule
    for name, rule in CORRECT_RULES.items()
    if name.endswith("_expanded")
}
