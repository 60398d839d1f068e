"""The directory layout of pairs, and the score of a check on them."""

import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import onnx

# The subdirectories for incorrect and correct rewrites.
CATEGORIES = ("wrong", "right")


def write_pair(
    directory: Path, original: onnx.ModelProto, rewritten: onnx.ModelProto, dims: Mapping[str, int]
) -> None:
    """Write the two models, and a spec that has no data and no tolerance."""
    onnx.checker.check_model(original, full_check=True)
    directory.mkdir(parents=True)
    onnx.save(original, directory / "model.onnx")
    onnx.save(rewritten, directory / "rewritten.onnx")
    dim_lines = "".join(f"model.dims.{symbol} = {size}\n" for symbol, size in dims.items())
    (directory / "spec.toml").write_text(f'model.file = "model.onnx"\n{dim_lines}expect.ops."*" = ">= 1"\n')


def is_rejected_by_graphspec(program: Path, pair_directory: Path) -> bool:
    """Test an optimiser that always writes the pair's rewritten model."""
    engine = """exec:sh -c 'cp rewritten.onnx "$1"' {input} {output}"""
    command = [str(program.resolve()), "test", "spec.toml", "--engine", engine]
    result = subprocess.run(command, cwd=pair_directory, capture_output=True, text=True, check=False)
    if result.returncode not in (0, 1):
        raise RuntimeError(
            f"{pair_directory}: exit status {result.returncode}\n{result.stdout}{result.stderr}"
        )
    return result.returncode == 1


@dataclass
class Score:
    incorrect_count: int
    correct_count: int
    # Names of pairs.
    false_negatives: list[str]
    false_positives: list[str]

    @property
    def detected_count(self) -> int:
        return self.incorrect_count - len(self.false_negatives)


def score_pairs(directory: Path, is_rejected: Callable[[Path], bool]) -> Score:
    incorrect, correct = (sorted((directory / category).iterdir()) for category in CATEGORIES)
    return Score(
        len(incorrect),
        len(correct),
        false_negatives=[pair.name for pair in incorrect if not is_rejected(pair)],
        false_positives=[pair.name for pair in correct if is_rejected(pair)],
    )
