"""Folders in ONNX's backend-test layout, which `graphspec test` runs."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
from onnx import numpy_helper

from onnxruntime_loader import onnxruntime

# It logs the faults that it also raises.
onnxruntime.set_default_logger_severity(4)

# NumPy arrays by name.
Arrays = Mapping[str, Any]


def write_data_set(folder: Path, number: int, inputs: Arrays, outputs: Arrays) -> None:
    path = folder / f"test_data_set_{number}"
    path.mkdir(parents=True, exist_ok=True)
    for kind, arrays in (("input", inputs), ("output", outputs)):
        for index, (name, array) in enumerate(arrays.items()):
            onnx.save_tensor(numpy_helper.from_array(array, name), path / f"{kind}_{index}.pb")


def read_arrays(data_set: Path, kind: str) -> list[Any]:
    """Each "input" or "output" of a data set, in order."""
    files = sorted(data_set.glob(f"{kind}_*.pb"), key=lambda file: int(file.stem.removeprefix(f"{kind}_")))
    return [numpy_helper.to_array(onnx.load_tensor(file)) for file in files]


def read_feeds(data_set: Path, session: onnxruntime.InferenceSession) -> Arrays:
    names = [value.name for value in session.get_inputs()]
    return dict(zip(names, read_arrays(data_set, "input"), strict=False))


def write_tolerance(folder: Path, rtol: float, atol: float) -> None:
    (folder / "data.json").write_text(json.dumps({"rtol": rtol, "atol": atol}) + "\n")


class Peer:
    """A model in ONNX Runtime, on one thread and without rewrites, so that it computes what the file says."""

    def __init__(self, model: Path | bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = onnxruntime.InferenceSession(model, options)

    def run(self, inputs: Arrays) -> Arrays:
        names = [output.name for output in self.session.get_outputs()]
        return dict(zip(names, self.session.run(names, dict(inputs)), strict=True))
