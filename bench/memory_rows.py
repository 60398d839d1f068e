"""The rows about memory."""

from collections.abc import Iterator
from pathlib import Path

from google_benchmark import runs_of
from harness import Setup
from table import Row, size_ratio, summary


def compare_arena(setup: Setup, work: str, file: Path) -> Row:
    (run,) = runs_of(setup.program, file, filter="/run$", min_time="1x")
    return size_ratio(f"Arena of {work}", run["peak_live_bytes"], run["arena_bytes"])


def arena(setup: Setup) -> Iterator[Row]:
    """The arena's size, beside the schedule's peak of live bytes."""
    rows = [compare_arena(setup, folder.name, folder) for folder in setup.models()]
    rows += [
        compare_arena(setup, f"{folder.name} in training", folder / "train.toml")
        for folder in setup.training_models()
    ]
    yield from rows
    yield summary("Arena: worst model", rows, max).at_most(1.05)
