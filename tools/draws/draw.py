"""What a recipe draws a node with."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper

# ONNX Runtime runs nothing older.
OLDEST_OPSET = 7
DTYPES = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"} | {
    f"tensor({name})": name
    for name in ("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
}


@dataclass(frozen=True)
class Node:
    model: onnx.ModelProto
    inputs: dict[str, Any]
    # A node with the same results, which the peers run instead if they lack or misread this node's opset.
    equivalent: Node | None = None
    # Set if ONNX Runtime computes this node incorrectly, so that only the reference evaluator runs it.
    skips_runtime: bool = False


class Draw:
    """One seeded choice of an op's opset, element type, inputs and attributes."""

    def __init__(self, op: str, versions: Sequence[int], seed: str) -> None:
        self.random = random.Random(seed)
        self.arrays = np.random.default_rng(self.random.getrandbits(64))
        self.op = op
        # Recipes generate a node for `opset`. If `version` is older, the node is then converted to it.
        self.version = self.pick(*versions)
        self.opset = max(self.version, OLDEST_OPSET)
        self.schema = onnx.defs.get_schema(op, self.opset)
        self.dtype = self.type_of(0) if self.schema.inputs else "float32"

    def type_of(self, index: int) -> str:
        """A type that the input may have. Float is the most likely, as the peers know it best."""
        allowed = sorted(DTYPES[name] for name in self.schema.inputs[index].types if name in DTYPES)
        return "float32" if "float32" in allowed and self.flag() else self.pick(*allowed)

    def pick[T](self, *choices: T) -> T:
        return self.random.choice(choices)

    def maybe[T](self, value: T) -> T | None:
        return self.pick(value, None)

    def flag(self) -> int:
        return self.between(0, 1)

    def real(self, low: float, high: float) -> float:
        return round(self.random.uniform(low, high), 2)

    def ints(self, count: int, low: int, high: int) -> list[int]:
        return [self.random.randint(low, high) for _ in range(count)]

    def shape(self, least_rank: int = 0, most_rank: int = 4, empty: bool = True) -> list[int]:
        shape = self.ints(self.between(least_rank, most_rank), 1, 5)
        if empty and shape and self.between(0, 9) == 0:
            shape[self.random.randrange(len(shape))] = 0
        return shape

    def broadcastable(self, shape: Sequence[int]) -> list[int]:
        return [self.pick(size, size, 1) for size in shape[self.pick(0, self.between(0, len(shape))) :]]

    def spelling(self, axis: int, rank: int) -> int:
        """From opset 11 on, an axis may count from the back."""
        return axis - rank if self.opset >= 11 and self.flag() else axis

    def axis(self, rank: int) -> int:
        return self.spelling(self.random.randrange(rank), rank)

    def axes(self, rank: int) -> list[int]:
        return [self.spelling(axis, rank) for axis in self.random.sample(range(rank), self.between(1, rank))]

    def tensor(self, shape: Sequence[int], low: float = -3, high: float = 3, dtype: str = "") -> Any:
        dtype = dtype or self.dtype
        if dtype.startswith("float"):
            return np.asarray(self.arrays.uniform(low, high, shape), dtype)
        least = int(np.ceil(low if dtype.startswith("int") else max(low, 0)))
        return np.asarray(
            self.arrays.integers(least, 1 if dtype == "bool" else int(high), shape, endpoint=True), dtype
        )

    def node(self, *tensors: Any, outputs: Any = 1, **named: Any) -> Node:
        """Each named value becomes an input or an attribute, as the opset has it, or is left out."""
        given = dict(enumerate(tensors))
        for index, formal in enumerate(self.schema.inputs):
            if named.get(formal.name) is not None:
                value = np.asarray(named[formal.name])
                is_plain_float = value.dtype == np.float64 and not isinstance(named[formal.name], np.ndarray)
                given[index] = value.astype(np.float32) if is_plain_float else value
        inputs = {f"x{index}": given[index] for index in sorted(given) if given[index] is not None}
        attributes = {name: value for name, value in named.items() if name in self.schema.attributes}
        return Node(make_node_model(self.op, self.opset, inputs, outputs, attributes), inputs)

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)


def make_node_model(
    op: str, opset: int, inputs: dict[str, Any], output_count: int, attributes: dict[str, Any]
) -> onnx.ModelProto:
    """Builds a model of one node. The key of the node's input N in `inputs` is "xN"."""
    input_count = 1 + max(int(name.removeprefix("x")) for name in inputs)
    names = [f"x{index}" if f"x{index}" in inputs else "" for index in range(input_count)]
    node = helper.make_node(op, names, [f"y{index}" for index in range(output_count)], **attributes)
    graph = helper.make_graph(
        [node],
        op,
        [helper.make_tensor_value_info(name, onnx_type(x.dtype), x.shape) for name, x in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in node.output],
    )
    # ONNX's table of IR versions lacks opsets 2 to 4. All opsets up to OLDEST_OPSET have the same one.
    ir_version = helper.find_min_ir_version_for([helper.make_opsetid("", max(opset, OLDEST_OPSET))])
    return helper.make_model(graph, ir_version=ir_version, opset_imports=[helper.make_opsetid("", opset)])


def onnx_type(dtype: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


Recipe = Callable[[Draw], Node]
RECIPES: dict[str, Recipe] = {}


def recipe(ops: str) -> Callable[[Recipe], Recipe]:
    """Registers a function as the way to draw these ops."""

    def register(function: Recipe) -> Recipe:
        RECIPES.update(dict.fromkeys(ops.split(), function))
        return function

    return register
