"""The rows about compile time."""

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import Setup, best_of, onnxruntime_session, take_turns
from table import Row, duration, geometric_mean, speedup, summary


def compare_compile(setup: Setup, folder: Path) -> Row:
    times = take_turns(
        lambda: best_of(lambda: onnxruntime_session(folder / "model.onnx"), samples=3),
        lambda: setup.bench("compile", folder, samples=3),
        rounds=2,
    )
    return speedup(f"Compile {folder.name}", *times)


def compile_models(setup: Setup) -> Iterator[Row]:
    """From file bytes to ready to run, beside ONNX Runtime's session creation."""
    rows = [compare_compile(setup, folder) for folder in setup.models()]
    yield from rows
    yield geometric_mean("Compile", rows).at_least(2)
    yield summary("Compile: worst model", rows, min).at_least(0.7)


def cold_run(setup: Setup) -> Iterator[Row]:
    """`graphspec run` as a whole process, against a warm compile and step."""
    for folder in setup.models():
        command = [str(setup.program), "run", str(folder)]
        cold = best_of(partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL), samples=3)
        warm = setup.bench("compile", folder, samples=2) + setup.bench("run", folder, samples=2)
        yield Row(f"Cold against warm: {folder.name}", duration(warm), duration(cold), cold / warm)
