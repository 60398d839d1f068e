"""Trains a model in PyTorch eager, on one thread. Prints its best step's seconds and its memory, as JSON."""

import argparse
import json
from pathlib import Path

import torch

import training_models
from harness import best_of


def resident_bytes(field: str) -> int:
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return 1024 * int(fields[field].split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=training_models.TASKS)
    parser.add_argument("steps", type=int)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    model, inputs = training_models.instantiate(arguments.name)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    python_bytes = resident_bytes("VmRSS") - sum(weight.nbytes for weight in model.parameters())

    def step() -> None:
        optimizer.zero_grad()
        model(*inputs.values()).backward()
        optimizer.step()

    step()
    seconds = best_of(step, arguments.steps)
    print(json.dumps({"seconds": seconds, "bytes": resident_bytes("VmHWM") - python_bytes}))


if __name__ == "__main__":
    main()
