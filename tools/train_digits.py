#!/usr/bin/env python3
"""Train a classifier on scikit-learn's digits with `graphspec run`, and check what it saves.

The data is scikit-learn's copy of the UCI set of hand-written digits, by E. Alpaydin and C. Kaynak.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from onnxruntime_loader import onnxruntime

TRAINING_ROWS = 1440
STEPS = 3000
TARGET_ACCURACY = 0.95

SPEC = """
[model]
dims = { n = 32 }
text = '''
digits (float[n,64] x, int64[n] labels, float[64,64] w1, float[64] b1, float[64,10] w2, float[10] b2)
    => (loss, logits) {
  h      = Gemm (x, w1, b1)
  r      = Relu (h)
  logits = Gemm (r, w2, b2)
  loss   = SoftmaxCrossEntropyLoss (logits, labels)
}'''

[weights]
"w*" = { random = [-0.2, 0.2] }
"b*" = 0

[training]
loss = "loss"
optimizer = { type = "adamw", learning_rate = 0.003 }
"""


def check(program: Path, folder: Path) -> bool:
    def run(*arguments: str) -> None:
        subprocess.run([program, "run", *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)

    def train(steps: int, *arguments: str) -> None:
        data = ["--input", "x=train_x.npy", "--input", "labels=train_labels.npy"]
        run("digits.toml", *data, "--set", f"training.steps={steps}", *arguments)

    digits = load_digits()
    order = np.random.default_rng(0).permutation(len(digits.target))
    data = {
        "x": (digits.data[order] / 16).astype(np.float32),
        "labels": digits.target[order].astype(np.int64),
    }
    held_out = {name: array[TRAINING_ROWS:] for name, array in data.items()}
    for name, array in data.items():
        np.save(folder / f"train_{name}.npy", array[:TRAINING_ROWS])
        np.save(folder / f"test_{name}.npy", held_out[name])
    (folder / "digits.toml").write_text(SPEC)

    train(STEPS, "--output-dir", "unbroken")
    train(STEPS // 3, "--checkpoint", "saved")
    train(STEPS - STEPS // 3, "--resume", "saved", "--output-dir", "resumed")
    model = (folder / "unbroken/trained.onnx").read_bytes()
    resumes = model == (folder / "resumed/trained.onnx").read_bytes()

    run(
        "unbroken/trained.onnx",
        "--input",
        "x=test_x.npy",
        "--input",
        "labels=test_labels.npy",
        "--output-dir",
        ".",
    )
    predictions = np.load(folder / "logits.npy").argmax(axis=1)
    accuracy = float(np.mean(predictions == held_out["labels"]))
    peer = onnxruntime.InferenceSession(model).run(["logits"], held_out)[0].argmax(axis=1)
    agreeing = int(np.sum(peer == predictions))

    print(
        f"digits: {accuracy:.1%} of {len(predictions)} held-out images right (target {TARGET_ACCURACY:.0%})"
    )
    print(f"digits: ONNX Runtime gives the same prediction for {agreeing} of them")
    print(f"digits: a resumed run gives {'the same' if resumes else 'OTHER'} weights")
    return accuracy > TARGET_ACCURACY and agreeing == len(predictions) and resumes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        return int(not check(parser.parse_args().program.resolve(), Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
