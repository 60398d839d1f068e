"""Small models that each stress one part of an engine."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from backend_folder import Arrays, write_data_set

HEADS, TOKENS, HEAD_WIDTH = 8, 2048, 64
SCORE_BYTES = HEADS * TOKENS * TOKENS * 4

# Each is the body of a graph from q, k, v and mask to y.
ATTENTION_FORMS = {
    "as five ops": """
        keys = Transpose <perm = [0, 1, 3, 2]> (k)
        scores = MatMul (q, keys)
        scaled = Mul (scores, scale)
        masked = Add (scaled, mask)
        weights = Softmax (masked)
        y = MatMul (weights, v)""",
    "as PyTorch exports it": """
        root = Sqrt (scale)
        queries = Mul (q, root)
        turned = Transpose <perm = [0, 1, 3, 2]> (k)
        keys = Mul (turned, root)
        scores = MatMul (queries, keys)
        masked = Add (scores, mask)
        weights = Softmax (masked)
        lost = IsNaN (weights)
        kept = Where (lost, zero, weights)
        y = MatMul (kept, v)""",
    "as the Attention op": "y = Attention (q, k, v, mask)",
}


def random_floats(seed: int, *shape: int, scale: float = 1) -> NDArray[np.float32]:
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32) * np.float32(scale)


def write_model(folder: Path, body: str, inputs: Arrays, weights: Arrays) -> Path:
    """In ONNX's backend-test layout. The output is y, with the shape of the first input."""
    types = [f"float{list(array.shape)}" for array in inputs.values()]
    signature = ", ".join(f"{declared} {name}" for declared, name in zip(types, inputs, strict=True))
    model = onnx.parser.parse_model(
        f'<ir_version: 11, opset_import: ["": 23]> g ({signature}) => ({types[0]} y) {{ {body} }}'
    )
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in weights.items())
    write_data_set(folder, 0, inputs, {})
    onnx.save(model, folder / "model.onnx")
    return folder


def elementwise_chain(folder: Path) -> Path:
    body = """
        sum = Add (a, b)
        product = Mul (sum, a)
        positive = Relu (product)
        difference = Sub (positive, b)
        size = Abs (difference)
        scaled = Mul (size, b)
        negated = Neg (scaled)
        y = Add (negated, a)"""
    return write_model(
        folder, body, {"a": random_floats(0, 4096, 4096), "b": random_floats(1, 4096, 4096)}, {}
    )


def attention(folder: Path, body: str) -> Path:
    inputs = {name: random_floats(seed, 1, HEADS, TOKENS, HEAD_WIDTH) for seed, name in enumerate("qkv")}
    inputs["mask"] = np.triu(np.full((TOKENS, TOKENS), -np.inf, np.float32), 1)
    numbers = {"scale": np.array(HEAD_WIDTH**-0.5, np.float32), "zero": np.array(0, np.float32)}
    return write_model(folder, body, inputs, numbers)


def stacked(folder: Path, layer: str, layers: int, rows: int, width: int) -> Path:
    """`layer` goes from `x{i}` to `x{j}`, with the matrix `w{i}` and the row `b{i}`."""
    body = "".join(layer.format(i=index, j=index + 1) for index in range(layers))
    weights = {f"w{index}": random_floats(index, width, width, scale=0.01) for index in range(layers)}
    weights |= {f"b{index}": random_floats(index, width, scale=0.01) for index in range(layers)}
    return write_model(folder, f"{body} y = Neg (x{layers})", {"x0": random_floats(0, rows, width)}, weights)


def residual_layers(folder: Path) -> Path:
    layer = """
        product{i} = MatMul (x{i}, w{i})
        sum{i} = Add (product{i}, b{i})
        positive{i} = Relu (sum{i})
        x{j} = Add (x{i}, positive{i})"""
    return stacked(folder, layer, layers=250, rows=8, width=16)


def mixed_layers(folder: Path) -> Path:
    layer = """
        normal{i} = LayerNormalization (x{i}, b{i})
        projected{i} = Gemm (normal{i}, w{i}, b{i})
        squashed{i} = Tanh (projected{i})
        turned{i} = Transpose (squashed{i})
        scores{i} = MatMul (normal{i}, turned{i})
        weights{i} = Softmax (scores{i})
        mixed{i} = MatMul (weights{i}, squashed{i})
        largest{i} = ReduceMax (mixed{i})
        shifted{i} = Sub (mixed{i}, largest{i})
        left{i}, right{i} = Split <axis = 1, num_outputs = 2> (shifted{i})
        gate{i} = Sigmoid (left{i})
        swapped{i} = Concat <axis = 1> (right{i}, gate{i})
        mean{i} = ReduceMean (swapped{i})
        scaled{i} = Mul (swapped{i}, mean{i})
        x{j} = Add (x{i}, scaled{i})"""
    return stacked(folder, layer, layers=60, rows=4, width=16)
