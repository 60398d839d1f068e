"""Build small ONNX graphs with random weights."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper


class GraphBuilder:
    """Builds a graph, as in g.Add(x, 1.0). A number, list or array input becomes an initializer."""

    def __init__(self, dtype: Any, rng: np.random.Generator, prefix: str = "t") -> None:
        self.dtype, self.rng = np.dtype(dtype), rng
        self.name_generator = (f"{prefix}{i}" for i in itertools.count())
        self.proto = onnx.GraphProto(name=prefix)

    def __getattr__(self, op_type: str) -> Callable[..., str]:
        return partial(self.add_node, op_type)

    def add_node(self, op_type: str, *inputs: Any, output_count: int = 1, **attributes: Any) -> str:
        """Returns NAME, the name of the first output. The other outputs are NAME_1, NAME_2, etc."""
        name = next(self.name_generator)
        outputs = [name, *(f"{name}_{i}" for i in range(1, output_count))]
        self.proto.node.append(
            helper.make_node(op_type, [self.ensure_tensor(x) for x in inputs], outputs, **attributes)
        )
        return name

    def ensure_tensor(self, value: Any) -> str:
        """Returns `value` if it is a tensor name; otherwise adds it as an initializer and returns that
        name."""
        if isinstance(value, str):
            return value
        array, name = np.asarray(value), next(self.name_generator)
        array = array.astype(self.dtype) if array.dtype == np.float64 else array
        self.proto.initializer.append(numpy_helper.from_array(array, name))
        return name

    def add_input(self, name: str, *shape: int | str, dtype: Any = None) -> str:
        element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype or self.dtype))
        self.proto.input.append(helper.make_tensor_value_info(name, element_type, shape))
        return name

    def sample_normal(self, *shape: int, std: float = 0.1, mean: float = 0.0) -> np.ndarray:
        return self.rng.normal(mean, std, shape)

    def add_dense(self, x: str, in_features: int, out_features: int, gain: float = 1.0) -> str:
        return self.Add(
            self.MatMul(x, self.sample_normal(in_features, out_features, std=gain / in_features**0.5)),
            self.sample_normal(out_features, std=gain / 10),
        )

    def add_conv(
        self,
        x: str,
        in_channels: int,
        out_channels: int,
        kernel_size: int = 3,
        gain: float = 1.0,
        group: int = 1,
        **attributes: Any,
    ) -> str:
        weight = self.sample_normal(
            out_channels,
            in_channels // group,
            kernel_size,
            kernel_size,
            std=gain / kernel_size / (in_channels // group) ** 0.5,
        )
        return self.Conv(x, weight, group=group, **{"pads": [kernel_size // 2] * 4} | attributes)

    def add_batch_norm(self, x: str, channel_count: int) -> str:
        variance = self.rng.uniform(0.5, 1.5, channel_count)
        return self.BatchNormalization(
            x,
            self.sample_normal(channel_count, mean=1),
            self.sample_normal(channel_count),
            self.sample_normal(channel_count),
            variance,
        )

    def add_layer_norm(self, x: str, feature_count: int) -> str:
        return self.LayerNormalization(
            x, self.sample_normal(feature_count, mean=1), self.sample_normal(feature_count)
        )

    def add_qdq(self, x: Any, scale: float, zero_point: int = 0) -> str:
        return self.DequantizeLinear(
            self.QuantizeLinear(x, scale, np.int8(zero_point)), scale, np.int8(zero_point)
        )

    def build_subgraph(self, build_body: Callable[[GraphBuilder], str]) -> onnx.GraphProto:
        subgraph = GraphBuilder(self.dtype, self.rng, next(self.name_generator) + "_")
        subgraph.proto.output.add(name=build_body(subgraph))
        return subgraph.proto
