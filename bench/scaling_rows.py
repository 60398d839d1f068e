"""The rows about how compile time grows with the graph."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from harness import Setup, onnxruntime_session, seconds, take_turns
from table import Row, duration, speedup

WIDTH = 16
OPS_EACH_LAYER = 4
SIZES = (1_000, 10_000, 100_000)


class Layers:
    """A model made of layers `x + Relu(x @ W + b)`, each with weights of its own."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def op(self, kind: str, *inputs: str) -> str:
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output]))
        return output

    def weight(self, *shape: int) -> str:
        name = f"w{len(self.weights)}"
        values = self.random.uniform(-0.01, 0.01, shape).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, name))
        return name

    def branch(self, x: str) -> str:
        product = self.op("MatMul", x, self.weight(WIDTH, WIDTH))
        return self.op("Relu", self.op("Add", product, self.weight(WIDTH)))

    def chain(self, ops: int) -> str:
        x = "x"
        for _ in range(ops // OPS_EACH_LAYER):
            x = self.op("Add", x, self.branch(x))
        return x

    def wide(self, ops: int) -> str:
        """Every branch reads the input, and a tree of additions joins them."""
        ends = [self.branch("x") for _ in range(ops // OPS_EACH_LAYER)]
        for first in range(0, 2 * len(ends) - 2, 2):
            ends.append(self.op("Add", ends[first], ends[first + 1]))
        return ends[-1]

    def save(self, output: str, path: Path) -> Path:
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, WIDTH])
        y = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, path.stem, [x], [y], self.weights)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8), path)
        return path


# Writes a model with that many ops, and returns the arguments that make `graphspec` compile it.
Workload = Callable[[int, Path], list[object]]


def chain(ops: int, path: Path) -> list[object]:
    layers = Layers()
    return [layers.save(layers.chain(ops), path)]


def wide(ops: int, path: Path) -> list[object]:
    layers = Layers()
    return [layers.save(layers.wide(ops), path)]


def trained(ops: int, path: Path) -> list[object]:
    layers = Layers()
    loss = layers.op("ReduceSumSquare", layers.chain(ops))
    return [layers.save(loss, path), f"--set=training.loss={loss}"]


def pipelined(ops: int, path: Path) -> list[object]:
    settings = "device.ipus=4", "options.sharding=auto", "options.pipeline=true", "options.accumulation=7"
    return [*trained(ops, path), *(f"--set={setting}" for setting in settings)]


WORKLOADS: dict[str, Workload] = {
    "a chain": chain,
    "a wide graph": wide,
    "a training graph": trained,
    "a pipelined graph": pipelined,
}


def long_chain(setup: Setup) -> Iterator[Row]:
    """Compiling a chain of 10,000 ops, beside ONNX Runtime's session creation."""
    model = setup.scratch / "chain.onnx"
    arguments = chain(10_000, model)
    times = take_turns(
        lambda: seconds(lambda: onnxruntime_session(model)), lambda: setup.bench("compile", *arguments)
    )
    yield speedup("Compile a chain of 10,000 ops", *times).at_least(10)


def time_compile(setup: Setup, workload: Workload, ops: int) -> float:
    arguments = workload(ops, setup.scratch / "model.onnx")
    return setup.bench("compile", *arguments, samples=3)


def scaling(setup: Setup) -> Iterator[Row]:
    """Compiling 100,000 ops against 10,000. It draws the plot, if `--plot` names a file."""
    curves = {}
    for name, workload in WORKLOADS.items():
        curves[name] = times = [time_compile(setup, workload, ops) for ops in SIZES]
        small, large = times[-2:]
        work = f"Compile 100,000 ops against 10,000: {name}"
        yield Row(work, duration(small), duration(large), large / small).at_most(15)
    if setup.plot:
        draw(curves, setup.plot)


def draw(curves: dict[str, list[float]], path: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "graphspec"}
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    for (name, times), marker in zip(reversed(curves.items()), "Ds^o", strict=True):
        axes.loglog(SIZES, times, marker=marker, label=name)
    least = min(times[0] for times in curves.values()) / 2
    axes.loglog(SIZES, [least * ops / SIZES[0] for ops in SIZES], "--", color="grey", label="linear growth")
    axes.set(xlabel="Ops in the model's file", ylabel="Compile time (s)")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
