#!/usr/bin/env python3
"""Require that the reference check rejects each incorrect boundary rewrite, and accepts each correct one."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from verdicts.boundary_pairs import write_boundary_pairs
from verdicts.scoring import is_rejected_by_graphspec, score_pairs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    program = parser.parse_args().program
    with tempfile.TemporaryDirectory() as directory:
        write_boundary_pairs(Path(directory))
        score = score_pairs(Path(directory), partial(is_rejected_by_graphspec, program))
    for name in score.false_negatives:
        print(f"FAIL {name}: the incorrect rewrite was accepted")
    for name in score.false_positives:
        print(f"FAIL {name}: the correct rewrite was rejected")
    print(
        f"verdicts: {score.detected_count} of {score.incorrect_count} incorrect rewrites detected, "
        f"{len(score.false_positives)} of {score.correct_count} correct ones rejected"
    )
    return int(bool(score.false_negatives or score.false_positives))


if __name__ == "__main__":
    sys.exit(main())
