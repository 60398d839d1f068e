"""The rows about running a model."""

import json
import math
import subprocess
from collections.abc import Iterator
from pathlib import Path

import workloads
from backend_folder import read_feeds
from harness import SAMPLES, Setup, best_of, onnxruntime_session, take_turns
from onednn import OneDnn
from table import Row, geometric_mean, size_ratio, speedup, summary

LARGE_FLOPS = 1e9
THREADED_MODELS = ("bert", "resnet18", "vit_tiny")


def time_run(setup: Setup, folder: Path, samples: int = SAMPLES) -> tuple[float, float]:
    session = onnxruntime_session(folder / "model.onnx")
    feeds = read_feeds(folder / "test_data_set_0", session)
    session.run(None, feeds)
    return take_turns(
        lambda: best_of(lambda: session.run(None, feeds), samples),
        lambda: setup.bench("run", folder, samples=samples),
    )


def product_flops(setup: Setup, folder: Path) -> int:
    """Of the model's matrix products and convolutions, as they are defined."""
    graph = json.loads(subprocess.check_output([setup.program, "compile", "--emit=json", folder]))
    shapes = {tensor["name"]: tensor["shape"] for tensor in graph["tensors"]}
    products = 0
    for op in graph["schedule"]:
        if op["type"] in ("Conv", "Gemm", "MatMul"):
            left, right, result = (shapes[name] for name in [*op["inputs"][:2], op["outputs"][0]])
            depth = math.prod(right[1:]) if op["type"] == "Conv" else math.prod(left[-2:]) // result[-2]
            products += math.prod(result) * depth
    return 2 * products


def inference(setup: Setup) -> Iterator[Row]:
    """Inference on the exported models, beside ONNX Runtime and the limit of oneDNN's MatMul."""
    times = {folder: time_run(setup, folder) for folder in setup.models()}
    rows = [speedup(f"Run {folder.name}", *pair) for folder, pair in times.items()]
    yield from rows
    yield geometric_mean("Inference", rows).at_least(1.1)
    yield summary("Inference: worst model", rows, min).at_least(0.9)

    limit = OneDnn(setup.cache / "env/lib/libdnnl.so").matmul_limit()
    for folder, (_, seconds) in times.items():
        if (flops := product_flops(setup, folder)) >= LARGE_FLOPS:
            peer, ours = (f"{rate / 1e9:.0f} GFLOP/s" for rate in (limit, flops / seconds))
            yield Row(f"Share of oneDNN's MatMul limit: {folder.name}", peer, ours, flops / seconds / limit)


def elementwise(setup: Setup) -> Iterator[Row]:
    """Eight elementwise ops on 64 MiB tensors, beside ONNX Runtime."""
    times = time_run(setup, workloads.elementwise_chain(setup.scratch), samples=3)
    yield speedup("Eight elementwise ops on 64 MiB tensors", *times).at_least(4)


def small_tensors(setup: Setup) -> Iterator[Row]:
    """Graphs of many small tensors, beside ONNX Runtime."""
    for work, write in ("residual", workloads.residual_layers), ("mixed", workloads.mixed_layers):
        times = time_run(setup, write(setup.scratch))
        yield speedup(f"Many small tensors, in {work} layers", *times).at_least(2)


def attention(setup: Setup) -> Iterator[Row]:
    """Masked attention over 2,048 tokens, beside ONNX Runtime and the size of its scores."""
    for form, body in workloads.ATTENTION_FORMS.items():
        folder = workloads.attention(setup.scratch, body)
        yield speedup(f"Attention {form}", *time_run(setup, folder, samples=3)).at_least(1.2)
        held = setup.bytes_to_run(folder)
        yield size_ratio("All our memory, beside its scores alone", workloads.SCORE_BYTES, held).at_most(1)


def compare_threads(setup: Setup, folder: Path) -> Row:
    times = take_turns(
        lambda: setup.bench("run", folder, "--threads=1"), lambda: setup.bench("run", folder, "--threads=2")
    )
    return speedup(f"Two threads against one on {folder.name}", *times)


def threads(setup: Setup) -> Iterator[Row]:
    """A large model on two threads, beside one."""
    for folder in setup.models():
        if folder.name in THREADED_MODELS:
            yield compare_threads(setup, folder).at_least(1.7)
