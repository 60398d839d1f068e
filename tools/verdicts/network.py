"""Rewrite a network, and decide whether a rewrite computes another function."""

import copy
import itertools
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from onnxruntime_loader import onnxruntime as ort
from verdicts.graph_builder import GraphBuilder

InputFeed = dict[str, np.ndarray]
SYMBOLIC_DIM_SIZES = (2, 5)  # spec.toml uses the first.
SAMPLE_COUNT, NOISE_RUN_COUNT = 4, 32


class NodeMatch:
    """A node to replace. A missing input, attribute, constant or producer raises LookupError, which skips the
    node."""

    def __init__(self, builder: GraphBuilder, node: NodeProto, network: Network) -> None:
        self.builder, self.node, self.network, self.op_type = builder, node, network, node.op_type
        self.inputs = list(node.input)
        self.input0, self.input1 = [*self.inputs, ""][:2]
        self.attributes = {
            attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute
        }
        self.input_sample: np.ndarray = network.tensor_samples[self.input0]
        self.output_sample: np.ndarray = network.tensor_samples[node.output[0]]

    def get_constant(self, index: int) -> np.ndarray:
        array: np.ndarray = self.network.constants[self.inputs[index]]
        return array.astype(np.float64) if array.dtype.kind == "f" else array

    def get_producer(self, op_type: str, index: int = 0) -> NodeMatch:
        producers = [
            node
            for node in self.network.model.graph.node
            if node.op_type == op_type and node.output[0] == self.inputs[index]
        ]
        return NodeMatch(self.builder, producers[0], self.network)

    def clone_node(self, inputs: dict[int, Any] | None = None, **attributes: Any) -> str:
        """Adds a copy of the node, overriding `inputs` (keyed by index) and `attributes`."""
        merged_inputs = (dict(enumerate(self.inputs)) | (inputs or {})).values()
        return self.builder.add_node(
            self.op_type, *merged_inputs, output_count=len(self.node.output), **self.attributes | attributes
        )


# Space-separated op types, and a callback that returns the replacement's output name, or False to skip the
# node.
NodeRule = tuple[str, Callable[[GraphBuilder, NodeMatch], Any]]
ModelRule = Callable[[ModelProto], Any]  # Modifies a model in place.
RuleTable = dict[str, NodeRule | ModelRule]
NetworkFactory = Callable[[GraphBuilder], list[str]]


def create_session(model: ModelProto) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return ort.InferenceSession(model.SerializeToString(), options)


def set_repeated_field(field: Any, items: Iterable[Any]) -> None:
    copies = [copy.deepcopy(item) for item in items]
    del field[:]
    field.extend(copies)


def collect_input_names(node: NodeProto) -> set[str]:
    return set(node.input).union(
        *(
            collect_input_names(subgraph_node)
            for attribute in node.attribute
            for subgraph_node in attribute.g.node
        )
    )


class Network:
    """A model, with its expected outputs and per-element tolerances on random inputs."""

    def __init__(self, name: str, build_graph: NetworkFactory, dtype: Any, seed: int) -> None:
        self.name = name + ("_f16" if dtype == np.float16 else "")
        self.dtype, self.rng = dtype, np.random.default_rng([seed, *self.name.encode()])
        g = GraphBuilder(dtype, self.rng)
        g.proto.output.extend([onnx.ValueInfoProto(name=output) for output in build_graph(g)])
        model = helper.make_model(g.proto, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
        self.model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        del self.model.graph.value_info[:]
        self.symbolic_dims = sorted(
            {dim.dim_param for value in g.proto.input for dim in value.type.tensor_type.shape.dim} - {""}
        )
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in g.proto.initializer}
        self.feed = self.sample_inputs("uniform", True, SYMBOLIC_DIM_SIZES[0])
        node_outputs = [output for node in g.proto.node for output in node.output]
        set_repeated_field(model.graph.output, (onnx.ValueInfoProto(name=output) for output in node_outputs))
        self.tensor_samples = (
            self.constants
            | self.feed
            | dict(zip(node_outputs, create_session(model).run(None, self.feed), strict=True))
        )
        self.session, self.tolerance_factor = create_session(self.model), 10 if dtype == np.float16 else 100
        self.perturbed_sessions = {
            ulps: create_session(self.rewrite_nodes(("", partial(self.perturb_operands, ulps))))
            for ulps in (1, self.tolerance_factor)
        }
        configurations = itertools.product(
            ("uniform", "normal", "wide_uniform"),
            (False, True),
            SYMBOLIC_DIM_SIZES if self.symbolic_dims else SYMBOLIC_DIM_SIZES[:1],
        )
        self.test_case_groups = [
            [self.make_test_case(self.sample_inputs(*configuration)) for _ in range(SAMPLE_COUNT)]
            for configuration in configurations
        ]

    def sample_inputs(self, distribution: str, scalar_bool: bool, symbolic_dim_size: int) -> InputFeed:
        feed = {}
        for value in self.model.graph.input:
            dtype = helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            shape = [dim.dim_value or symbolic_dim_size for dim in value.type.tensor_type.shape.dim]
            uniform = self.rng.uniform(-1, 1, shape)
            normal = self.rng.normal(size=shape)
            floats = {"uniform": uniform, "normal": normal, "wide_uniform": 8 * uniform}[distribution]
            data = {"f": floats, "i": np.round(8 * uniform), "b": uniform > 0 if shape else scalar_bool}[
                dtype.kind
            ]
            feed[value.name] = np.asarray(data).astype(dtype)
        return feed

    def perturb_operands(self, ulps: int, g: GraphBuilder, match: NodeMatch) -> str:
        """Adds random noise of up to `ulps` ULPs to each non-constant floating-point operand, resampled in
        each run."""
        amplitude, perturbed_inputs = ulps * float(np.finfo(self.dtype).eps), {}
        for i, name in enumerate(match.inputs):
            if name and name not in self.constants and self.tensor_samples[name].dtype.kind == "f":
                seed = float(self.rng.integers(2**20))
                factor = g.RandomUniformLike(
                    name, dtype=TensorProto.FLOAT, low=-amplitude, high=amplitude, seed=seed
                )
                perturbed_inputs[i] = g.Add(name, g.Mul(name, g.CastLike(factor, name)))
        return match.clone_node(perturbed_inputs)

    def make_test_case(self, feed: InputFeed) -> tuple[InputFeed, list[np.ndarray], list[np.ndarray]]:
        """Returns (feed, expected outputs, tolerances). The larger perturbation detects near-ties that 1 ULP
        misses."""
        expected = self.session.run(None, feed)
        assert all(np.isfinite(output).all() for output in expected), (
            f"network {self.name} has a non-finite output"
        )
        tolerances = [
            2
            * np.spacing(np.abs(output) / 2)
            * np.float64(self.tolerance_factor * (output.dtype.kind == "f"))
            for output in expected
        ]
        expected = [output.astype(np.float64) for output in expected]
        for (ulps, session), _ in itertools.product(self.perturbed_sessions.items(), range(NOISE_RUN_COUNT)):
            for i, perturbed in enumerate(
                session.run(None, feed)
            ):  # NaN propagates; no error exceeds a NaN tolerance.
                noise = np.abs(perturbed - expected[i])
                tolerances[i] = np.maximum(tolerances[i], noise * self.tolerance_factor / ulps)
        return feed, expected, tolerances

    def detect_mismatch(self, model: ModelProto) -> bool:
        """Returns whether `model` fails every test case of a group. Raises if it is invalid or fails on
        self.feed."""
        onnx.checker.check_model(model, full_check=True)
        session = create_session(model)
        session.run(None, self.feed)

        def fails_test_case(
            feed: InputFeed, expected_outputs: list[np.ndarray], tolerances: list[np.ndarray]
        ) -> bool:
            try:
                comparisons = zip(session.run(None, feed), expected_outputs, tolerances, strict=True)
            except Exception:  # ONNX Runtime's exceptions have no more specific base class.
                return True
            return any(
                actual.shape != expected.shape
                or (np.isnan(actual) | (np.abs(actual - expected) > tolerance)).any()
                for actual, expected, tolerance in comparisons
            )

        return any(all(fails_test_case(*test_case) for test_case in group) for group in self.test_case_groups)

    def rewrite_nodes(self, rule: NodeRule, node_index: int | None = None) -> ModelProto:
        """Returns a copy of the model with `rule` applied at `node_index` (None: all nodes) and dead code
        removed."""
        model, replacements = copy.deepcopy(self.model), [[node] for node in self.model.graph.node]
        for i in range(len(replacements)) if node_index is None else [node_index]:
            g, node = GraphBuilder(self.dtype, self.rng, f"r{i}_"), replacements[i][0]
            try:
                result = (not rule[0] or node.op_type in rule[0].split()) and rule[1](
                    g, NodeMatch(g, node, self)
                )
            except LookupError:
                continue
            if result:
                new_outputs = [result, *(f"{result}_{k}" for k in range(1, len(node.output)))]
                identity_nodes = [
                    helper.make_node("Identity", [new_output], [output])
                    for new_output, output in zip(new_outputs, node.output, strict=True)
                ]
                replacements[i] = [*g.proto.node, *identity_nodes]
                model.graph.initializer.extend(g.proto.initializer)
        live_names, live_nodes = {output.name for output in model.graph.output}, []
        for node in reversed(list(itertools.chain(*replacements))):
            if live_names.intersection(node.output):
                live_names |= collect_input_names(node)
                live_nodes.append(node)
        set_repeated_field(model.graph.node, reversed(live_nodes))
        set_repeated_field(
            model.graph.initializer,
            (tensor for tensor in model.graph.initializer if tensor.name in live_names),
        )
        return model

    def apply_rule(self, rule: NodeRule | ModelRule) -> ModelProto | None:
        """Returns a copy of the model with `rule` applied (a NodeRule at every node), or None if it is
        unchanged."""
        if isinstance(rule, tuple):
            model = self.rewrite_nodes(rule)
        else:
            rule(model := copy.deepcopy(self.model))
        return model if model != self.model else None

    def make_mutant(self, rule: NodeRule | ModelRule) -> ModelProto | None:
        """Like apply_rule, but applies a NodeRule at one random node where it causes an output mismatch."""
        if not isinstance(rule, tuple):
            return self.apply_rule(rule)
        node_indices = [i for i, node in enumerate(self.model.graph.node) if node.op_type in rule[0].split()]
        for node_index in self.rng.permutation(node_indices):
            model = self.rewrite_nodes(rule, int(node_index))
            try:
                if model != self.model and self.detect_mismatch(model):
                    return model
            except Exception:  # Skip a mutant that is invalid or fails to run.
                continue
        return None
