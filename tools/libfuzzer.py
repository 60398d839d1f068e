#!/usr/bin/env python3
"""Seed libFuzzer's targets from the specs and ONNX's tests, and run them. `./dev libfuzzer` calls it."""

import argparse
import hashlib
import io
import json
import os
import subprocess
import sys
import tomllib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx

LONGEST_INPUT = 4096


def specs(_: Path) -> Iterator[bytes]:
    return (path.read_bytes() for path in Path("specs").rglob("*.toml"))


def model_files(tests: Path) -> Iterator[bytes]:
    return (path.read_bytes() for path in tests.rglob("model.onnx") if path.stat().st_size <= LONGEST_INPUT)


def model_texts(tests: Path) -> Iterator[bytes]:
    for model in model_files(tests):
        yield onnx.printer.to_text(onnx.load_from_string(model)).encode()
    for spec in specs(tests):
        section = tomllib.loads(spec.decode("utf-8-sig")).get("model")
        if isinstance(section, dict) and "text" in section:
            yield section["text"].encode()


def phrases(tests: Path) -> Iterator[bytes]:
    def within(value: object) -> Iterator[str]:
        if isinstance(value, dict):
            yield from within([*value, *value.values()])
        elif isinstance(value, list):
            yield f"x={json.dumps(value)}"
            for item in value:
                yield from within(item)
        elif isinstance(value, str):
            yield value

    for spec in specs(tests):
        yield from (
            text.encode() for text in within(tomllib.loads(spec.decode("utf-8-sig"))) if len(text) < 200
        )


def stored_files(tests: Path) -> Iterator[bytes]:
    paths = (
        *Path("golden").rglob("*.*"),
        *Path("runner/tests/samples").iterdir(),
        *tests.rglob("output_0.pb"),
    )
    yield from (path.read_bytes() for path in paths if path.is_file())
    for dtype in ("<f4", ">f8", "<f2", "|b1", ">i8", "|u1", "<U3"):
        for array in (np.ones((), dtype), np.ones((2, 3), dtype, order="F")):
            np.save(stream := io.BytesIO(), array)
            yield stream.getvalue()


SEEDS: dict[str, Callable[[Path], Iterator[bytes]]] = {
    "spec": specs,
    "model_text": model_texts,
    "model_file": model_files,
    "phrase": phrases,
    "stored_file": stored_files,
}


def run_target(target: str, args: argparse.Namespace) -> bool:
    corpus = args.folder / target
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in SEEDS[target](args.onnx_tests):
        if len(seed) <= LONGEST_INPUT:
            (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    flags = {
        "max_total_time": args.seconds,
        "max_len": LONGEST_INPUT,
        "timeout": 60,
        "rss_limit_mb": 4096,
        "artifact_prefix": f"{corpus}-",
    }
    log = corpus.with_suffix(".log")
    with log.open("w") as stream:
        result = subprocess.run(
            [args.program, *(f"-{name}={value}" for name, value in flags.items()), corpus],
            env=os.environ | {"GRAPHSPEC_TARGET": target},
            stderr=stream,
            check=False,
        )
    clean = result.returncode == 0
    summary = log.read_text(errors="replace").splitlines()[-1] if clean else f"FAILED; see {log}"
    print(f"{target}: {summary}", flush=True)
    return clean


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, required=True)
    parser.add_argument("--onnx-tests", type=Path, required=True)
    parser.add_argument("--folder", type=Path, required=True, help="keeps the corpora, logs and findings")
    parser.add_argument("--seconds", type=int, default=900, help="for each target")
    parser.add_argument("targets", nargs="*", default=list(SEEDS), help=", ".join(SEEDS))
    args = parser.parse_args()
    if unknown := set(args.targets) - SEEDS.keys():
        parser.error(f"no target is named {unknown.pop()}; there are {', '.join(SEEDS)}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return int(not all(list(pool.map(lambda target: run_target(target, args), args.targets))))


if __name__ == "__main__":
    sys.exit(main())
