"""The rows about running specs, each a whole process, beside pytest with ONNX Runtime."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import ROOT, Setup, best_of, seconds, take_turns
from table import Row, speedup

CASES = 500

# WIDTH differs from case to case, so that no two share any work.
MODEL = """<ir_version: 8, opset_import: ["" : 18]>
g (float[2,WIDTH] x, float[2,WIDTH] z) => (float[2,WIDTH] y) {
  a = Identity (x)
  b = Add (a, z)
  c = Relu (b)
  d = Identity (c)
  y = Mul (d, z)
}"""

SPEC = f"""[model]
text = '''
{MODEL}'''

[expect]
ops = {{ Identity = 0, "Relu*" = 1 }}
"""

# What a spec does: parse, optimise, count ops, run, and compare with a reference.
PEER = f'''import numpy as np
import onnx
import onnxruntime
import pytest


@pytest.mark.parametrize("width", WIDTHS)
def test_identities_go(width, tmp_path):
    model = onnx.parser.parse_model("""{MODEL}""".replace("WIDTH", str(width)))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    ops = [node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node]
    assert (ops.count("Identity"), ops.count("Relu")) == (0, 1)
    x, z = np.random.default_rng(0).uniform(-1, 1, (2, 2, width)).astype(np.float32)
    (y,) = session.run(None, {{"x": x, "z": z}})
    np.testing.assert_allclose(y, np.maximum(x + z, 0) * z, rtol=1e-5)
'''


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def write_matrix(path: Path, cases: int) -> Path:
    return write(path, f"matrix.n = {{ range = {cases} }}\n" + SPEC.replace("WIDTH", "{{ n + 1 }}"))


def time_graphspec(setup: Setup, path: Path, jobs: int = 1) -> float:
    command = [str(setup.program), "test", f"-j{jobs}", str(path)]
    return best_of(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


def compare_with_pytest(setup: Setup, work: str, specs: Path, cases: int) -> Row:
    # One file holds all of the peer's cases, which is its fastest way.
    tests = write(setup.scratch / f"test_{cases}.py", PEER.replace("WIDTHS", f"range(1, {cases + 1})"))
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={setup.scratch / 'pytest'}", str(tests)]

    def run_peer() -> None:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=setup.scratch)

    return speedup(work, *take_turns(lambda: seconds(run_peer), lambda: time_graphspec(setup, specs)))


def specs(setup: Setup) -> Iterator[Row]:
    """Small specs, with the verifier and the reference check on, beside pytest."""
    matrix = write_matrix(setup.scratch / "matrix.toml", CASES)
    folder = setup.scratch / "files"
    files = [write(folder / f"{n}.toml", SPEC.replace("WIDTH", str(n + 1))) for n in range(CASES)]
    yield compare_with_pytest(setup, f"{CASES} cases from one matrix", matrix, CASES).at_least(20)
    yield compare_with_pytest(setup, f"{CASES} spec files", folder, CASES).at_least(10)
    yield compare_with_pytest(setup, "One spec", files[0], 1).at_least(20)


def two_jobs(setup: Setup) -> Iterator[Row]:
    """This project's own specs with `-j 2`, against `-j 1`."""
    times = take_turns(
        lambda: time_graphspec(setup, ROOT / "specs"),
        lambda: time_graphspec(setup, ROOT / "specs", 2),
        rounds=1,
    )
    yield speedup("A suite on two cores against one", *times).at_least(1.7)
