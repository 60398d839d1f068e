"""Runs `graphspec bench` and reads its report, which is Google Benchmark's JSON."""

import json
import subprocess
from pathlib import Path
from typing import Any

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


def runs_of(program: Path, *arguments: object, **flags: object) -> list[dict[str, Any]]:
    """Each repetition of each benchmark. `filter="x"` is `--benchmark_filter=x`."""
    options = [f"--benchmark_{name}={value}" for name, value in {**flags, "format": "json"}.items()]
    command = [str(program), "bench", *map(str, arguments), *options]
    report = json.loads(subprocess.check_output(command))
    return [run for run in report["benchmarks"] if run["run_type"] == "iteration"]


def seconds_of(program: Path, benchmark: str, *arguments: object, **flags: object) -> float:
    """The least wall time of "compile" or "run" over its repetitions, for a file of one case."""
    runs = runs_of(program, *arguments, filter=f"/{benchmark}$", **flags)
    return min(float(run["real_time"]) * SECONDS[run["time_unit"]] for run in runs)
