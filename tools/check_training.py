#!/usr/bin/env python3
"""Check `graphspec run`'s training against PyTorch's.

After three steps, each weight's change is compared with that of PyTorch in float64, by relative
norm. PyTorch's own float32 run shows how close float32 can come.
"""

import argparse
import copy
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

import training_models
from models import Inputs

STEPS = 3
# Our error may be this many times PyTorch's, for every weight.
MAX_FACTOR = 10
# Less than what one rounding to float32 leaves, as a share of a weight's norm.
ROUNDING = 1e-8

OPTIMIZERS: dict[str, tuple[str, Callable[[nn.Module], torch.optim.Optimizer]]] = {
    "sgd": (
        '{ type = "sgd", learning_rate = 0.01, momentum = 0.9 }',
        lambda model: torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9),
    ),
    "adamw": (
        '{ type = "adamw", learning_rate = 0.001, eps = 1e-3 }',
        lambda model: torch.optim.AdamW(model.parameters(), lr=0.001, eps=1e-3),
    ),
}


def train_in_pytorch(start: nn.Module, inputs: Inputs, kind: str, dtype: torch.dtype) -> dict[str, Tensor]:
    model = copy.deepcopy(start).to(dtype)
    batch = [tensor.to(dtype) if tensor.is_floating_point() else tensor for tensor in inputs.values()]
    optimizer = OPTIMIZERS[kind][1](model)
    for _ in range(STEPS):
        optimizer.zero_grad()
        model(*batch).backward()
        optimizer.step()
    return {name: weight.detach().double() for name, weight in model.named_parameters()}


def train_in_graphspec(program: Path, spec: Path, kind: str) -> dict[str, Tensor]:
    settings = ["--set", f"training.steps={STEPS}", "--set", f"training.optimizer={OPTIMIZERS[kind][0]}"]
    with tempfile.TemporaryDirectory() as folder:
        command = [str(program), "run", str(spec), *settings, "--output-dir", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        saved = onnx.load(Path(folder, "trained.onnx")).graph.initializer
    return {weight.name: torch.tensor(numpy_helper.to_array(weight)).double() for weight in saved}


def compare(program: Path, folder: Path, kind: str) -> bool:
    model, inputs = training_models.instantiate(folder.name)
    exact = train_in_pytorch(model, inputs, kind, torch.float64)

    def distances(weights: dict[str, Tensor]) -> list[float]:
        return [float((weights[name] - exact[name]).norm()) for name in exact]

    def median_error(errors: list[float]) -> float:
        return statistics.median(
            error / change for error, change in zip(errors, changes, strict=True) if change
        )

    changes = distances({name: weight.detach() for name, weight in model.named_parameters()})
    theirs = distances(train_in_pytorch(model, inputs, kind, torch.float32))
    ours = distances(train_in_graphspec(program, folder / "train.toml", kind))
    # A weight whose true gradient is zero, like the bias of attention's keys, may have no error at all.
    floors = [ROUNDING * float(weight.norm()) for weight in exact.values()]
    factors = [mine / max(peer, floor) for mine, peer, floor in zip(ours, theirs, floors, strict=True)]
    worst, name = max(zip(factors, exact, strict=True))
    print(
        f"{folder.name:<10}{kind:<10}{median_error(theirs):>9.1e}{median_error(ours):>11.1e}"
        f"{statistics.median(factors):>8.2f}{worst:>8.2f}  {name}",
        flush=True,
    )
    return all(factor <= MAX_FACTOR for factor in factors)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("exports", type=Path, help="the folder of `export_models.py --training`")
    parser.add_argument("names", metavar="NAME", nargs="*", default=list(training_models.TASKS))
    args = parser.parse_args()
    torch.set_num_threads(1)
    print(f"{'':<20}{'median error':>20}{'ours / PyTorch':>16}")
    print("model     optimizer   PyTorch  graphspec  median   worst  worst weight")
    passed = [compare(args.program, args.exports / name, kind) for name in args.names for kind in OPTIMIZERS]
    print(f"{sum(passed)} passed, {len(passed) - sum(passed)} failed")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
