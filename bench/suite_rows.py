"""The row about ONNX's node tests."""

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from backend_folder import read_arrays, read_feeds
from harness import Setup, onnxruntime_session, seconds, take_turns
from table import Row, speedup


def run_in_onnxruntime(folder: Path) -> None:
    session = onnxruntime_session(folder / "model.onnx")
    for data in folder.glob("test_data_set_*"):
        feeds, expected = read_feeds(data, session), read_arrays(data, "output")
        for actual, wanted in zip(session.run(None, feeds), expected, strict=True):
            np.allclose(actual, wanted, rtol=1e-3, atol=1e-7, equal_nan=True)


def node_tests(setup: Setup) -> Iterator[Row]:
    """ONNX's node tests: our whole process, beside ONNX Runtime without its start-up."""

    def run_peer() -> None:
        for folder in setup.node_tests.iterdir():
            # A test that the peer cannot load ends there.
            with contextlib.suppress(Exception):
                run_in_onnxruntime(folder)

    def run_ours() -> None:
        result = subprocess.run([setup.program, "test", "-j1", setup.node_tests], stdout=subprocess.DEVNULL)
        # A few tests are known to fail, but a run that stopped early must not count as fast.
        if result.returncode != 1:
            result.check_returncode()

    times = take_turns(lambda: seconds(run_peer), lambda: seconds(run_ours))
    yield speedup("ONNX's node tests", *times).at_least(2)
