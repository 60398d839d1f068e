"""The rows about the scheduler, on a corpus of graphs with the results of poprithms."""

import csv
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from harness import Setup
from table import Row, geometric_mean, speedup, summary

SMALL_GRAPH = 1_000


def schedule_graph(setup: Setup, corpus: Path, graph: dict[str, str]) -> tuple[int, float]:
    """Our peak of live bytes, as the corpus's own tool scores it, and the seconds that the pass took."""
    model, order, trace = (setup.scratch / name for name in ("model.onnx", "order.txt", "trace.json"))
    generator, scorer = corpus / "tools/gen_graphs.py", corpus / "tools/liveness.py"
    subprocess.check_output([sys.executable, generator, graph["family"], graph["size"], graph["seed"], model])
    # The peer orders the graph as it is, with a buffer for each result.
    unchanged = "inplace=false", "merge_duplicates=false", "patterns=[]"
    flags = [f"--set=options.{setting}" for setting in unchanged]
    compiled = json.loads(
        subprocess.check_output([setup.program, "compile", model, "--emit=json", f"--trace={trace}", *flags])
    )
    order.write_text("\n".join(op["name"] for op in compiled["schedule"]))
    lines = subprocess.check_output([sys.executable, scorer, model, order], text=True).splitlines()
    events = json.loads(trace.read_text())["traceEvents"]
    microseconds = sum(event["dur"] for event in events if event["name"] == "schedule")
    return int(dict(map(str.split, lines))["peak"]), microseconds / 1e6


def schedules(setup: Setup) -> Iterator[Row]:
    """Peak live bytes and the time to schedule, beside poprithms. It needs `--corpus`."""
    if setup.corpus is None:
        print("The scheduler's rows are left out: they need --corpus.", file=sys.stderr)
        return
    with (setup.corpus / "baselines/schedules.csv").open() as file:
        graphs = sorted(csv.DictReader(file), key=lambda graph: int(graph["size"]))
    peaks, small, times = [], [], []
    for graph in graphs:
        size, peer = int(graph["size"]), int(graph["poprithms_peak"])
        peak, seconds = schedule_graph(setup, setup.corpus, graph)
        name = f"{graph['family']}, {size:,} nodes"
        peaks.append(Row(f"Peak of {name}", f"{peer:,} B", f"{peak:,} B", peak / peer))
        if size <= SMALL_GRAPH:
            small.append(peaks[-1])
        if size == 10_000 and graph["capped"] == "1":
            times.append(speedup(f"Schedule {name}", float(graph["poprithms_cpu_s"]), seconds).at_least(50))
    yield from peaks
    yield geometric_mean("Peak live bytes", peaks).at_most(0.95)
    yield geometric_mean("Peak live bytes up to 1,000 nodes", small).at_most(0.99)
    yield summary("Peak live bytes: worst graph", peaks, max).at_most(1.03)
    yield from times
