"""The rows about training."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Setup, take_turns
from table import Row, size_ratio, speedup

STEPS = 3


def compare_step(setup: Setup, folder: Path) -> Iterator[Row]:
    spec = folder / "train.toml"
    peer_bytes: list[int] = []

    def time_pytorch() -> float:
        command = [sys.executable, str(ROOT / "bench/pytorch_step.py"), folder.name, str(STEPS)]
        report = json.loads(subprocess.check_output(command))
        peer_bytes.append(report["bytes"])
        return float(report["seconds"])

    times = take_turns(time_pytorch, lambda: setup.bench("run", spec, samples=STEPS), rounds=2)
    yield speedup(f"A training step of {folder.name}", *times).at_least(1.15)
    ours = setup.bytes_to_run(spec, f"--set=training.steps={STEPS}")
    yield size_ratio(f"Memory to train {folder.name}", min(peer_bytes), ours).at_most(1)


def training(setup: Setup) -> Iterator[Row]:
    """The time of a step of plain SGD and its resident memory, beside PyTorch eager."""
    for folder in setup.training_models():
        yield from compare_step(setup, folder)
