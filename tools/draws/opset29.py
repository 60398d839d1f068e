"""The ops that opsets 27 to 29 introduced."""

import math

import numpy as np
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

from draws.draw import Draw, Node, onnx_type, recipe


@recipe("Expm1 Log1p")
def generate_unary_near_zero(d: Draw) -> Node:
    scale = d.pick(1e-3, 1, 10)
    return d.node(d.tensor(d.shape(), -min(scale, 0.9), scale))


@recipe("GeGLU SwiGLU")
def generate_gated_activation(d: Draw) -> Node:
    shape = d.shape()
    alpha, approximate = d.maybe(d.real(0.1, 2)), d.pick(None, "none", "tanh")
    return d.node(d.tensor(shape), d.tensor(shape), alpha=alpha, approximate=approximate)


@recipe("LogCumSumExp")
def generate_log_cum_sum_exp(d: Draw) -> Node:
    shape = d.shape(1)
    return d.node(d.tensor(shape, -100, 100), axis=d.maybe(d.axis(len(shape))))


@recipe("GroupedMatMul")
def generate_grouped_matmul(d: Draw) -> Node:
    row_count, depth, column_count, group_count, selection_count = d.shape(5, 5, empty=False)
    trans_b = d.flag()
    weights = d.tensor([group_count, *([column_count, depth] if trans_b else [depth, column_count])])
    indices = d.tensor([row_count, selection_count], 0, group_count - 1, d.type_of(2))
    bias = d.maybe(d.tensor([group_count, column_count]))
    return d.node(d.tensor([row_count, depth]), weights, indices, bias, transB=trans_b)


@recipe("CausalConvWithState")
def generate_causal_conv(d: Draw) -> Node:
    batch_size, channel_count, length, kernel_size = d.shape(4, 4, empty=False)
    dilation = d.between(1, 3) if d.opset >= 29 else 1
    return d.node(
        d.tensor([batch_size, channel_count, length]),
        d.tensor([channel_count, 1, kernel_size]),
        bias=d.maybe(d.tensor([channel_count])),
        past_state=d.maybe(d.tensor([batch_size, channel_count, (kernel_size - 1) * dilation])),
        dilation=dilation,
        activation=d.pick(None, "silu"),
        outputs=2,
    )


@recipe("Pack")
def generate_pack(d: Draw) -> Node:
    shape, bits, radix = d.shape(1), d.between(1, 8), d.between(2, 9)
    attributes = {"axis": d.axis(len(shape)), "output_type": onnx_type(d.pick("uint8", "uint32"))}
    if d.flag():
        return d.node(d.tensor(shape, 0, 2**bits - 1), bits=bits, **attributes)
    return d.node(d.tensor(shape, 0, radix - 1), radix=radix, group_size=d.between(1, 6), **attributes)


@recipe("Unpack")
def generate_unpack(d: Draw) -> Node:
    shape, bits, count = d.shape(1), d.between(1, 8), d.between(0, 20)
    axis, word_type = d.axis(len(shape)), np.iinfo(d.dtype)
    shape[axis] = math.ceil(count * bits / word_type.bits)
    return d.node(d.tensor(shape, 0, word_type.max), count=count, bits=bits, axis=axis)


@recipe("DequantizePacked")
def generate_dequantize_packed(d: Draw) -> Node:
    name = d.pick(*GGUF_FORMATS)
    block_element_count, block_byte_count = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    row_count, blocks_per_row = d.shape(2, 2)
    return d.node(
        d.tensor([row_count * blocks_per_row * block_byte_count], 0, 255),
        format=name,
        shape=[row_count, blocks_per_row * block_element_count],
        output_dtype=d.maybe(onnx_type(d.pick("float16", "float32", "float64"))),
    )
