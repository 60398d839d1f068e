#!/usr/bin/env python3
"""Draw random nodes of each op, and write backend-test folders with a peer's answers.

The peer is ONNX Runtime or, where that has no kernel, ONNX's reference evaluator.
"""

import argparse
import shutil
import sys
import warnings
from collections import Counter, defaultdict
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import onnx
from onnx.helper import tensor_dtype_to_np_dtype
from onnx.reference import ReferenceEvaluator

from backend_folder import Arrays, Peer, write_data_set, write_tolerance
from draws.draw import RECIPES, Draw, Node, onnx_type
from draws.legacy import convert_to_opset

# Where the reference evaluator departs from the specification, and so is not asked.
REFERENCE_FAULTS = {
    "AveragePool": "misplaces windows with ceil_mode",
    "Hardmax": "does not flatten before opset 13",
    "LpPool": "rescales windows that reach into padding",
    "GRU": "ignores most attributes",
    "LSTM": "ignores most attributes",
    "RNN": "ignores most attributes",
}


def run_in_runtime(node: Node) -> Arrays:
    return Peer(node.model.SerializeToString()).run(node.inputs)


@cache
def worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1)


def from_runtime(node: Node) -> Arrays:
    """In another process, because some empty tensors crash ONNX Runtime."""
    try:
        return worker().submit(run_in_runtime, node).result()
    except BrokenExecutor:
        worker.cache_clear()
        raise


def from_reference(node: Node) -> Arrays:
    evaluator = ReferenceEvaluator(node.model)
    return dict(zip(evaluator.output_names, map(np.asarray, evaluator.run(None, node.inputs)), strict=True))


def from_runtime_in_float(node: Node) -> Arrays:
    """Many of its kernels are for float alone."""
    model = deepcopy(node.model)
    inputs = {name: x.astype(np.float32) if x.dtype.kind == "f" else x for name, x in node.inputs.items()}
    for value in model.graph.input:
        value.type.tensor_type.elem_type = onnx_type(inputs[value.name].dtype)
    return from_runtime(Node(model, inputs))


def answer(op: str, node: Node) -> Arrays | None:
    """The outputs, in the types that ONNX infers for them, or else in that of the first input."""
    dtypes = {
        value.name: value.type.tensor_type.elem_type or node.model.graph.input[0].type.tensor_type.elem_type
        for value in onnx.shape_inference.infer_shapes(node.model).graph.output
    }
    peer_node = node.equivalent or node
    peers = [] if peer_node.skips_runtime else [from_runtime, from_runtime_in_float]
    for peer in peers if op in REFERENCE_FAULTS else [*peers, from_reference]:
        # Each peer lacks some types and attributes, and says so in many ways.
        with suppress(Exception):
            return {
                name: y.astype(tensor_dtype_to_np_dtype(dtypes[name])) for name, y in peer(peer_node).items()
            }
    return None


def write_case(folder: Path, node: Node, outputs: Arrays) -> None:
    write_data_set(folder, 0, node.inputs, outputs)
    onnx.save(node.model, folder / "model.onnx")
    has_halves = any(array.dtype == np.float16 for array in (*node.inputs.values(), *outputs.values()))
    write_tolerance(folder, *((2e-2, 2e-2) if has_halves else (1e-4, 1e-4)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", metavar="OUT_DIR", type=Path, help="gets OP/N; each OP is replaced")
    parser.add_argument("ops", metavar="OP", nargs="*", help="default: all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=20, help="nodes to draw for each op (default: 20)")
    args = parser.parse_intermixed_args()
    if unknown := [op for op in args.ops if op not in RECIPES]:
        parser.error(f"no recipe for {', '.join(unknown)}")

    warnings.simplefilter("ignore")
    versions = defaultdict(list)
    for schema in onnx.defs.get_all_schemas_with_history():
        if not schema.domain and not schema.deprecated:
            versions[schema.name].append(schema.since_version)
    unanswered = Counter[str]()
    for op in args.ops or sorted(RECIPES):
        shutil.rmtree(args.out_dir / op, ignore_errors=True)
        for number in range(args.count):
            draw = Draw(op, sorted(versions[op]), f"{args.seed} {op} {number}")
            node = RECIPES[op](draw)
            if draw.version < draw.opset:
                node = convert_to_opset(node, draw.version)
            if outputs := answer(op, node):
                write_case(args.out_dir / op / str(number), node, outputs)
            else:
                unanswered[op] += 1
    print(f"No peer answered {unanswered.total()} of the nodes.")
    if untested := [op for op, count in unanswered.items() if count == args.count]:
        print(f"That leaves no case for {', '.join(untested)}.", file=sys.stderr)
    return int(bool(untested))


if __name__ == "__main__":
    sys.exit(main())
