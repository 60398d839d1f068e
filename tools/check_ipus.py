#!/usr/bin/env python3
"""Train bert and gpt2 on four IPUs, pipelined and phased, and compare with one IPU.

After one update of seven batches, the distance between the two sets of weights is measured
against how far they moved. The time to compile each program is shown too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from google_benchmark import seconds_of

# Four forward stages make seven in all.
BATCHES = 7
MAX_DIFFERENCE = 1e-4

MODES = {
    "pipelined": ["options.sharding=auto", "options.pipeline=true"],
    "phased": [
        "options.sharding=phases",
        "options.execution_phases=4",
        'options.offload=["weights", "activations", "optimizer_state"]',
    ],
}


def weights_of(path: Path) -> NDArray[np.float64]:
    arrays = [numpy_helper.to_array(weight).ravel() for weight in onnx.load(path).graph.initializer]
    return np.concatenate(arrays, dtype=np.float64)


def write_spec(export: Path, folder: Path) -> Path:
    """The batches are the exported one with its labels and rows shuffled, so that they differ."""
    random = np.random.default_rng(0)
    lines = [f"model.file = {json.dumps(str(export.resolve() / 'model.onnx'))}"]
    for file in sorted(export.glob("*.npy")):
        np.save(folder / file.name, [random.permutation(np.load(file)) for _ in range(BATCHES)])
        lines.append(f'inputs.{file.stem} = {{ file = "{file.name}" }}')
    lines += ['training.loss = "loss"', f"options.accumulation = {BATCHES}", "device.ipus = 4"]
    (folder / "ipus.toml").write_text("\n".join(lines))
    return folder / "ipus.toml"


def check(program: Path, export: Path, folder: Path) -> bool:
    spec = write_spec(export, folder)

    def train(flags: list[str]) -> NDArray[np.float64]:
        command = [str(program), "run", str(spec), *flags, "--threads=2", f"--output-dir={folder}"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return weights_of(folder / "trained.onnx")

    single = train([])
    change = np.linalg.norm(single - weights_of(export / "model.onnx"))
    passed = True
    for mode, settings in MODES.items():
        flags = [f"--set={setting}" for setting in settings]
        difference = float(np.linalg.norm(train(flags) - single) / change)
        seconds = seconds_of(program, "compile", spec, *flags)
        print(f"{export.name} {mode}: differs by {difference:.1e}, compiles in {seconds:.2f} s", flush=True)
        passed = passed and difference <= MAX_DIFFERENCE
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("exports", type=Path, help="the folder of `export_models.py --training`")
    args = parser.parse_args()
    passed = []
    for name in "bert", "gpt2":
        with tempfile.TemporaryDirectory() as folder:
            passed.append(check(args.program, args.exports / name, Path(folder)))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
