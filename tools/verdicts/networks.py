"""The networks that the rules rewrite."""

import numpy as np
from onnx import TensorProto

from verdicts.graph_builder import GraphBuilder
from verdicts.network import NetworkFactory


def build_mlp(g: GraphBuilder) -> list[str]:
    x = g.Div(g.Sub(g.add_input("x", 8, 32), g.sample_normal(32)), g.sample_normal(32, mean=1.5))
    x = g.Relu(g.Gemm(x, g.sample_normal(48, 32, std=0.25), g.sample_normal(48), transB=1))
    x = g.LeakyRelu(g.add_dense(x, 48, 48), alpha=0.1)
    return [g.Sigmoid(g.add_dense(x, 48, 10)), g.Tanh(g.add_dense(x, 48, 10, 0.3))]


def build_cnn(g: GraphBuilder) -> list[str]:
    x = g.Clip(g.add_batch_norm(g.add_conv(g.add_input("image", 1, 3, 16, 16), 3, 8), 8), 0.0, 6.0)
    x = g.Pad(g.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), [0, 0, 1, 1] * 2)
    x = g.Clip(g.add_batch_norm(g.add_conv(x, 8, 16, pads=[0] * 4), 16), 0.0, 6.0)
    x = g.Flatten(g.GlobalAveragePool(g.AveragePool(x, kernel_shape=[3, 3], pads=[1] * 4)))
    return [g.Gemm(x, g.sample_normal(16, 10, std=0.25), g.sample_normal(10))]


def build_vanishing_activation_cnn(g: GraphBuilder) -> list[str]:
    """Depthwise blocks whose activations decay to about 1e-8, as in an untrained MobileNet."""
    x = g.add_conv(g.add_input("image", 1, 3, 12, 12), 3, 8)
    for _ in range(5):
        x = g.add_conv(g.Clip(g.add_conv(x, 8, 8, group=8), 0.0, 6.0), 8, 8, 1, gain=0.04)
    return [
        g.MatMul(
            g.ReduceMean(g.AveragePool(x, kernel_shape=[3, 3], pads=[1] * 4), [2]), g.sample_normal(12, 12)
        )
    ]


def build_transformer(g: GraphBuilder) -> list[str]:
    """Both outputs, the soft-capped logits and the attention scores, contain masked elements."""
    x, mask_value = g.add_input("x", 8, 32), -1e4 if g.dtype == np.float16 else -1e9
    hidden = g.add_layer_norm(x, 32)
    query, key, value = (g.Reshape(g.add_dense(hidden, 32, 32), [8, 4, 8]) for _ in range(3))
    scores = g.Div(g.MatMul(g.Transpose(query, perm=[1, 0, 2]), g.Transpose(key, perm=[1, 2, 0])), 8**0.5)
    scores = g.Add(scores, np.triu(np.full((8, 8), mask_value), 1))
    hidden = g.Transpose(g.MatMul(g.Softmax(scores), g.Transpose(value, perm=[1, 0, 2])), perm=[1, 0, 2])
    x = g.Add(g.add_dense(g.Reshape(hidden, [8, 32]), 32, 32), x)
    x = g.Add(g.add_dense(g.Gelu(g.add_dense(g.add_layer_norm(x, 32), 32, 64)), 64, 32), x)
    logits = g.Mul(g.Tanh(g.Div(g.add_dense(x, 32, 40), 5.0)), 5.0)
    return [g.Add(logits, np.where(np.arange(40) % 7 == 3, mask_value, 0.0)), scores]


def build_wide_softmax(g: GraphBuilder) -> list[str]:
    x = g.Tanh(g.add_dense(g.add_input("x", 2, 16), 16, 16))
    return [g.Softmax(g.Div(g.add_dense(x, 16, 4000, 0.5), 0.7))]


def build_rms_norm_geglu(g: GraphBuilder) -> list[str]:
    x = g.Mul(g.add_input("x", 8, 32), 0.1)
    hidden = g.Mul(
        g.Div(x, g.Sqrt(g.Add(g.ReduceMean(g.Mul(x, x), [-1]), 1e-5))), g.sample_normal(32, mean=1)
    )
    return [
        g.Add(g.add_dense(g.Mul(g.Gelu(g.add_dense(hidden, 32, 64)), g.add_dense(hidden, 32, 64)), 64, 32), x)
    ]


def build_position_buckets(g: GraphBuilder) -> list[str]:
    """Relative position bucketing. All integer input values are valid."""
    query, key = g.add_input("query", 16, 1, dtype=np.int64), g.add_input("key", 1, 16, dtype=np.int64)
    offset = g.Sub(query, key)
    bucket = g.Where(g.Less(g.Abs(offset), 4), g.Mod(offset, 4), g.Clip(g.Add(g.Div(query, 3), 5), 4, 6))
    cell_index = g.Cast(g.Mul(g.add_input("position", 16, 16), 0.9), to=TensorProto.INT64)
    return [g.Gather(g.sample_normal(8, 4, std=1), bucket), g.CumSum(g.Add(g.Abs(key), cell_index), 1)]


def build_control_flow(g: GraphBuilder) -> list[str]:
    x, mask = g.Tanh(g.add_dense(g.add_input("x", 8, 16), 16, 16)), g.add_input("keep", 8, 16, dtype=bool)
    g.add_input("unused", 8)
    then_input, else_input = g.Relu(g.add_dense(x, 16, 16)), g.Gelu(g.add_dense(x, 16, 16))
    branches = {
        "then_branch": g.build_subgraph(lambda branch: branch.Add(then_input, x)),
        "else_branch": g.build_subgraph(lambda branch: branch.Sub(else_input, x)),
    }
    error = g.Sub(g.If(g.add_input("cached", dtype=bool), **branches), g.add_input("target", 8, 16))
    huber_loss = g.Where(
        g.Less(g.Abs(error), 4.0), g.Mul(g.Mul(error, error), 0.5), g.Sub(g.Mul(g.Abs(error), 4.0), 8.0)
    )
    return [g.Where(mask, huber_loss, 0.0)]


def build_dynamic_batch_mlp(g: GraphBuilder) -> list[str]:
    x = g.add_input("x", "N", 6, 8)
    batch_size = g.CastLike(g.Shape(x, end=1), x)
    hidden = g.Relu(g.add_dense(g.Reshape(x, g.Concat(g.Shape(x, end=1), [-1], axis=0)), 48, 16))
    mean = g.Div(g.ReduceSum(hidden, [0]), batch_size)
    return [g.Softmax(g.add_dense(g.Sub(hidden, mean), 16, 5)), mean]


def build_residual_mlp(g: GraphBuilder) -> list[str]:
    x = g.add_input("x", 4, 24)
    for _ in range(12):
        x = g.Add(g.Mul(g.add_dense(g.Relu(g.add_dense(g.add_layer_norm(x, 24), 24, 24)), 24, 24), 0.1), x)
    return [x]


def build_quantized_cnn(g: GraphBuilder) -> list[str]:
    x = g.add_qdq(g.add_input("image", 1, 4, 12, 12), 0.03)
    for in_channels, out_channels, scale in ((4, 8, 0.024), (8, 8, 0.02)):
        weight = g.DequantizeLinear(
            g.rng.integers(-60, 61, (out_channels, in_channels, 3, 3), np.int8), 0.004
        )
        x = g.add_qdq(g.Relu(g.Conv(x, weight, pads=[1] * 4)), scale, -128)
    weight = g.DequantizeLinear(g.rng.integers(-60, 61, (144, 16), np.int8), 0.002)
    return [g.add_qdq(g.MatMul(g.Reshape(x, [8, 144]), weight), 0.04, 3)]


def build_near_tie_selection(g: GraphBuilder) -> list[str]:
    """ArgMax and TopK over a codebook with entries about 1 ULP apart, and Round with a step of 1/30000."""
    x, codebook = g.Tanh(g.add_dense(g.add_input("x", 64, 32), 32, 32)), g.sample_normal(32, 12, std=0.3)
    scores = g.MatMul(x, np.hstack([codebook, codebook[:, :4] * g.sample_normal(32, 4, std=1e-7, mean=1)]))
    top_k = g.TopK(scores, [3], output_count=2)
    return [g.ArgMax(scores, axis=1), top_k, top_k + "_1", g.Round(g.Div(g.add_dense(x, 32, 64), 1 / 30000))]


def build_catastrophic_cancellation(g: GraphBuilder) -> list[str]:
    """Sums that are zero in exact arithmetic, and a variance computed as E[x²] - E[x]² with a large mean."""
    x = g.add_dense(g.add_input("x", 16, 64), 64, 64)
    row_sums = g.ReduceSum(g.LayerNormalization(x, np.ones(64), np.zeros(64)), [-1])
    shifted = g.Add(x, 30.0)
    mean = g.ReduceMean(shifted, [-1])
    return [row_sums, g.Sub(g.ReduceMean(g.Mul(shifted, shifted), [-1]), g.Mul(mean, mean))]


# The network and rule keys form the output directory names. A network's key also seeds its RNG.
NETWORKS: dict[str, NetworkFactory] = {
    "mlp": build_mlp,
    "cnn": build_cnn,
    "fading": build_vanishing_activation_cnn,
    "transformer": build_transformer,
    "wide_softmax": build_wide_softmax,
    "rms_gelu": build_rms_norm_geglu,
    "indices": build_position_buckets,
    "control": build_control_flow,
    "batched": build_dynamic_batch_mlp,
    "residual": build_residual_mlp,
    "quantised": build_quantized_cnn,
    "ties": build_near_tie_selection,
    "cancelling": build_catastrophic_cancellation,
}
FLOAT16_NETWORKS: list[str] = [
    "mlp",
    "cnn",
    "transformer",
    "wide_softmax",
    "rms_gelu",
    "residual",
    "cancelling",
]
ILL_CONDITIONED_NETWORKS = {
    "quantised",
    "ties",
    "cancelling",
    "cancelling_f16",
}  # Prioritized for correct rewrites.
