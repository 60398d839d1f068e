"""Products, normalisations, losses and recurrences."""

from dataclasses import replace
from typing import Any

import numpy as np

from draws.draw import Draw, Node, recipe


@recipe("MatMul")
def matmul(d: Draw) -> Node:
    batch, (m, k, n) = d.shape(0, 2), d.shape(3, 3)
    left, right = [*d.broadcastable(batch), m, k], [*d.broadcastable(batch), k, n]
    return d.node(d.tensor(d.pick(left, left, [k])), d.tensor(d.pick(right, right, [k])))


@recipe("Gemm")
def gemm(d: Draw) -> Node:
    (m, k, n), flip_a, flip_b = d.shape(3, 3, empty=False), d.flag(), d.flag()
    a, b = d.tensor([k, m] if flip_a else [m, k]), d.tensor([n, k] if flip_b else [k, n])
    c = d.tensor(d.broadcastable([m, n])) if d.opset < 11 or d.flag() else None
    return d.node(a, b, C=c, transA=flip_a, transB=flip_b, alpha=d.pick(1.0, 2.0), beta=d.pick(0.0, 1.0, 3.0))


@recipe("Einsum")
def einsum(d: Draw) -> Node:
    lengths = dict(zip("ijkL", d.shape(4, 4), strict=True))
    batch = d.shape(0, 2, empty=False)
    terms, tensors = [], []
    for _ in range(d.between(1, 4)):
        letters = d.random.choices(list(lengths), k=d.between(0, 3))
        at = d.between(0, len(letters))
        shape = [lengths[letter] for letter in letters]
        shape[at:at] = [d.pick(n, 1) for n in batch]
        terms.append("".join([*letters[:at], "..." if batch else "", *letters[at:]]))
        tensors.append(d.tensor(shape, -1, 1))
    used = sorted(set("".join(terms)) - {"."})
    output = "".join(d.random.sample(used, d.between(0, len(used)))) + ("..." if batch else "")
    return d.node(*tensors, equation=", ".join(terms) + d.pick("", f" -> {output}", f"->{output}"))


@recipe("Det")
def det(d: Draw) -> Node:
    size = d.between(1, 5)
    return d.node(d.tensor([*d.shape(0, 2), size, size], -1, 1))


@recipe("BatchNormalization GroupNormalization InstanceNormalization")
def channel_norm(d: Draw) -> Node:
    groups = d.between(1, 3)
    channels = groups * d.between(1, 3)
    x = d.tensor([d.between(1, 3), channels, *d.ints(d.between(1, 3), 2, 4)])
    each = [groups if d.op == "GroupNormalization" and d.opset < 21 else channels]
    parameters = [d.tensor(each, 0.5, 2) for _ in d.schema.inputs[1:]]
    return d.node(x, *parameters, num_groups=groups, epsilon=d.maybe(0.1))


@recipe("LayerNormalization RMSNormalization")
def layer_norm(d: Draw) -> Node:
    shape = d.shape(1, empty=False)
    axis = d.axis(len(shape))
    x, scale, bias = d.tensor(shape), d.tensor(shape[axis:]), d.maybe(d.tensor(shape[axis:]))
    return d.node(
        x, scale, B=bias, outputs=d.between(1, len(d.schema.outputs)), axis=axis, epsilon=d.real(0.01, 1)
    )


@recipe("MeanVarianceNormalization")
def mean_variance(d: Draw) -> Node:
    return d.node(d.tensor(d.ints(4, 3, 5)), axes=d.maybe([0, *d.pick([1], [2, 3], [1, 2, 3])]))


@recipe("LRN")
def lrn(d: Draw) -> Node:
    reals = {name: d.maybe(d.real(0.5, 2)) for name in ("alpha", "beta", "bias")}
    return d.node(d.tensor(d.shape(4, empty=False)), size=d.pick(1, 3, 5), **reals)


@recipe("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(d: Draw) -> Node:
    n, classes, *rest = d.shape(2, empty=False)
    labels = d.tensor([n, *rest], 0, classes - 1, d.type_of(1))
    weights = d.maybe(d.tensor([classes], 0.5, 2))
    # The first label is never ignored, so that a mean has something to divide by.
    ignored = d.maybe(int(labels.flat[0]) + 1)
    reduction = d.pick("none", "sum", "mean")
    scores = d.tensor([n, classes, *rest])
    return d.node(scores, labels, weight=weights, weights=weights, ignore_index=ignored, reduction=reduction)


@recipe("GRU LSTM RNN")
def recurrent(d: Draw) -> Node:
    steps, batch, inputs, hidden = d.shape(4, empty=False)
    direction = d.pick("forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    gates, functions = {"RNN": (1, 1), "GRU": (3, 2), "LSTM": (4, 3)}[d.op]
    optional = {
        "B": [ways, 2 * gates * hidden],
        "initial_h": [ways, batch, hidden],
        "initial_c": [ways, batch, hidden],
        "P": [ways, 3 * hidden],
    }
    return d.node(
        d.tensor([steps, batch, inputs], -1, 1),
        *(d.tensor([ways, gates * hidden, width], -1, 1) for width in (inputs, hidden)),
        outputs=len(d.schema.outputs),
        sequence_lens=d.maybe(np.array(d.ints(batch, 1, steps), np.int32)),
        hidden_size=hidden,
        direction=direction,
        activations=d.maybe([d.pick("Sigmoid", "Tanh", "Relu") for _ in range(ways * functions)]),
        linear_before_reset=d.flag(),
        input_forget=d.flag(),
        **{name: d.maybe(d.tensor(shape, -1, 1)) for name, shape in optional.items()},
    )


@recipe("Attention")
def attention(d: Draw) -> Node:
    batch, heads, queries, keys, width = d.shape(5, 5, empty=False)
    query_heads, value_width = heads * d.pick(1, 2), d.between(1, 4)
    shapes = [
        [batch, query_heads, queries, width],
        [batch, heads, keys, width],
        [batch, heads, keys, value_width],
    ]
    arguments: dict[str, Any] = {"is_causal": d.flag(), "scale": d.maybe(d.real(0.1, 1))}
    if d.flag():
        shapes = [[batch, length, head_count * size] for _, head_count, length, size in shapes]
        arguments |= {"q_num_heads": query_heads, "kv_num_heads": heads}
    cache = d.pick("none", "past", "static" if d.opset >= 24 else "past")
    past_length = d.between(1, 4) if cache == "past" else 0
    if cache == "past":
        arguments["past_key"] = d.tensor([batch, heads, past_length, width])
        arguments["past_value"] = d.tensor([batch, heads, past_length, value_width])
    elif cache == "static":
        arguments["nonpad_kv_seqlen"] = d.tensor([batch], 1, keys, "int64")
    if d.flag():
        leading_axes = d.pick([], [batch, 1], [batch, query_heads])
        arguments["attn_mask"] = generate_attention_mask(d, [*leading_axes, queries, past_length + keys])
    node = d.node(*map(d.tensor, shapes), outputs=3 if cache == "past" else 1, **arguments)
    # With `past_key`, ONNX Runtime ignores `is_causal` for a single query.
    return replace(node, skips_runtime=cache == "past" and queries == 1 and arguments["is_causal"] == 1)


def generate_attention_mask(d: Draw, shape: list[int]) -> Any:
    """A boolean or an additive mask, in which about a quarter of the rows are fully masked."""
    is_attended = (d.arrays.random(shape) < 0.8) & (d.arrays.random([*shape[:-1], 1]) < 0.75)
    return is_attended if d.flag() else np.where(is_attended, d.tensor(shape), -np.inf).astype(d.dtype)


@recipe("RotaryEmbedding")
def rotary_embedding(d: Draw) -> Node:
    batch, heads, steps, half = d.shape(4, empty=False)
    x, positions = d.tensor([batch, heads, steps, 2 * half]), d.tensor([batch, steps], 0, 6, "int64")
    return d.node(x, d.tensor([7, half], -1, 1), d.tensor([7, half], -1, 1), positions, interleaved=d.flag())
