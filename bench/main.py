"""Measures graphspec beside its peers, and prints the table of targets as Markdown.

Exits with 1 if a target does not hold.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import compile_rows
import memory_rows
import run_rows
import scaling_rows
import schedule_rows
import spec_rows
import suite_rows
import training_rows
import verdict_rows
from harness import Setup
from table import HEADER, Row

# In the table's order. The command line names them as the functions are named.
MEASURES: list[Callable[[Setup], Iterator[Row]]] = [
    verdict_rows.verdicts,
    spec_rows.specs,
    spec_rows.two_jobs,
    suite_rows.node_tests,
    compile_rows.compile_models,
    compile_rows.cold_run,
    scaling_rows.long_chain,
    scaling_rows.scaling,
    schedule_rows.schedules,
    run_rows.inference,
    run_rows.elementwise,
    run_rows.small_tensors,
    run_rows.attention,
    training_rows.training,
    memory_rows.arena,
    run_rows.threads,
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {each.__name__:<16} {each.__doc__}" for each in MEASURES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", metavar="ROW", nargs="*", help="what to measure (default: all)")
    parser.add_argument("--program", type=Path, required=True, help="the graphspec to time")
    parser.add_argument("--cache", type=Path, required=True, help="where exported models are kept")
    parser.add_argument("--node-tests", type=Path, required=True, help="the folder of ONNX's node tests")
    parser.add_argument(
        "--corpus",
        type=Path,
        default=os.environ.get("GRAPHSPEC_CORPUS"),
        help="the scheduling corpus; see docs/performance.md (default: $GRAPHSPEC_CORPUS)",
    )
    parser.add_argument("--plot", type=Path, help="where `scaling` draws compile time against size")
    arguments = parser.parse_args()
    known = [each.__name__ for each in MEASURES]
    if unknown := [name for name in arguments.rows if name not in known]:
        parser.error(f"unknown row {', '.join(unknown)}; choose from {', '.join(known)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    print(HEADER, flush=True)
    all_hold = True
    for measure in MEASURES:
        if arguments.rows and measure.__name__ not in arguments.rows:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            setup = Setup(
                arguments.program.resolve(),
                arguments.cache,
                arguments.node_tests,
                Path(scratch),
                arguments.corpus,
                arguments.plot,
            )
            for row in measure(setup):
                print(row, flush=True)
                all_hold = all_hold and row.holds
    return int(not all_hold)


if __name__ == "__main__":
    sys.exit(main())
