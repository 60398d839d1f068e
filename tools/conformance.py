#!/usr/bin/env python3
"""Run ONNX's backend tests, and hold the failures against the list of known ones."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

SUITES = ("node", "pytorch-converted", "pytorch-operator", "simple")


def read_known_failures(path: Path) -> set[str]:
    known = set()
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if line and not line.startswith("#"):
            test, _, reason = line.partition(": ")
            if not reason.strip():
                sys.exit(f"{path}:{number}: expected `SUITE/TEST: REASON`")
            known.add(test)
    return known


def run_suite(program: Path, data: Path, suite: str) -> tuple[int, dict[str, str]]:
    """The number of tests that pass, and the first message of each that does not."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "report.json")
        command = [str(program.resolve()), "test", suite, f"--json={file}"]
        status = subprocess.run(command, cwd=data, stdout=subprocess.DEVNULL).returncode
        if status not in (0, 1):
            sys.exit(f"{suite}: graphspec ended with status {status}")
        cases = json.loads(file.read_text())["cases"]
    failures = {case["name"]: case["failures"][0]["message"] for case in cases if case["status"] != "passed"}
    return len(cases) - len(failures), failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("data", type=Path, help="ONNX's backend/test/data folder")
    parser.add_argument("known_failures", type=Path)
    args = parser.parse_args()

    known = read_known_failures(args.known_failures)
    results = {suite: run_suite(args.program, args.data, suite) for suite in SUITES}
    reports = {test: report for _, failures in results.values() for test, report in failures.items()}
    for test in sorted(reports.keys() - known):
        print(f"FAIL {test}\n  {reports[test]}")
    for test in sorted(known - reports.keys()):
        print(f"STALE {test} does not fail; remove it from {args.known_failures}")
    for suite, (passed, failures) in results.items():
        print(f"{suite}: {passed} of {passed + len(failures)} pass")
    return int(known != reports.keys())


if __name__ == "__main__":
    sys.exit(main())
