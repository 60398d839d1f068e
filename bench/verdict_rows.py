"""The rows about the reference check's verdicts, beside the usual pytest idiom."""

import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from backend_folder import Peer
from harness import Setup
from table import Row
from verdicts.boundary_pairs import write_boundary_pairs
from verdicts.network_pairs import write_network_pairs
from verdicts.scoring import is_rejected_by_graphspec, score_pairs

MIN_DETECTED_FRACTION = 0.98


def is_rejected_by_allclose(pair_directory: Path) -> bool:
    """Check the rewritten model, run both on one normal sample in ONNX Runtime, and call assert_allclose."""
    dims = tomllib.loads((pair_directory / "spec.toml").read_text())["model"].get("dims", {})
    graph = onnx.load(pair_directory / "model.onnx").graph
    initializer_names = {initializer.name for initializer in graph.initializer}
    rng = np.random.default_rng(0)
    inputs = {}
    for value in graph.input:
        if value.name not in initializer_names:
            dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            shape = [dim.dim_value or dims[dim.dim_param] for dim in value.type.tensor_type.shape.dim]
            data = rng.standard_normal(shape) if dtype.kind == "f" else rng.integers(0, 2, shape)
            inputs[value.name] = np.asarray(data).astype(dtype)
    expected_outputs = Peer(pair_directory / "model.onnx").run(inputs).values()
    try:
        onnx.checker.check_model(pair_directory / "rewritten.onnx", full_check=True)
        actual_outputs = Peer(pair_directory / "rewritten.onnx").run(inputs).values()
        for actual, expected in zip(actual_outputs, expected_outputs, strict=True):
            rtol, atol = (1e-2, 1e-3) if expected.dtype == np.float16 else (1e-4, 1e-5)
            np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol, strict=True)
    except Exception:  # ONNX Runtime's exceptions have no more specific base class.
        return True
    return False


def verdicts(setup: Setup) -> Iterator[Row]:
    """How many incorrect and correct rewrites the default check rejects, beside assert_allclose."""
    pair_sets: dict[str, Callable[[Path], None]] = {
        "small networks": partial(write_network_pairs, seed=0),
        "boundary cases": write_boundary_pairs,
    }
    for name, write_pairs in pair_sets.items():
        directory = setup.scratch / name
        write_pairs(directory)
        peer = score_pairs(directory, is_rejected_by_allclose)
        ours = score_pairs(directory, partial(is_rejected_by_graphspec, setup.program))
        yield Row(
            f"Incorrect rewrites of {name} detected, of {ours.incorrect_count}",
            str(peer.detected_count),
            str(ours.detected_count),
            ours.detected_count / peer.detected_count,
        ).demand(
            f"≥ {MIN_DETECTED_FRACTION:.0%}",
            ours.detected_count >= MIN_DETECTED_FRACTION * ours.incorrect_count,
        )
        yield Row(
            f"Correct rewrites of {name} rejected, of {ours.correct_count}",
            str(len(peer.false_positives)),
            str(len(ours.false_positives)),
            len(ours.false_positives) / max(len(peer.false_positives), 1),
        ).demand("none", not ours.false_positives)
