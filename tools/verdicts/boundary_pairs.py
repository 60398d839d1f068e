"""Write the pairs of boundary_pairs.toml as directories."""

import tomllib
from pathlib import Path

import onnx

from verdicts.scoring import CATEGORIES, write_pair

HEADER = '<ir_version: 10, opset_import: ["" : 21]>'


def write_boundary_pairs(output_directory: Path) -> None:
    for name, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text()).items():
        for category in CATEGORIES:
            for rule, rewritten_body in entry.get(category, {}).items():
                original, rewritten = (
                    onnx.parser.parse_model(f"{HEADER} g {entry['signature']} {{ {body} }}")
                    for body in (entry["body"], rewritten_body)
                )
                # An invalid model would be detected for the wrong reason.
                onnx.checker.check_model(rewritten, full_check=True)
                pair_directory = output_directory / category / f"{rule}.{name}"
                write_pair(pair_directory, original, rewritten, entry.get("dims", {}))
