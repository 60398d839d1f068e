#!/usr/bin/env python3
"""Resolve each NAME.in to the latest releases, and write NAME.lock with their versions and hashes."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

# Environments install their lock files with --no-deps, so these packages are never installed.
TELEMETRY_PACKAGES = {"openvino-telemetry"}


def resolve_requirements(requirements_file: Path) -> list[str]:
    """Return a pinned requirement for each package that pip would install from `requirements_file`."""
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--dry-run", "--ignore-installed"]
    command += ["--only-binary=:all:", "--report=-", f"--requirement={requirements_file}"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    requirements = []
    for package in report["install"]:
        name = package["metadata"]["name"].lower().replace("_", "-")
        sha256 = package["download_info"]["archive_info"]["hashes"]["sha256"]
        if name not in TELEMETRY_PACKAGES:
            requirements.append(f"{name}=={package['metadata']['version']} --hash=sha256:{sha256}")
    return sorted(requirements)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requirements_files", nargs="+", type=Path, metavar="NAME.in")
    for requirements_file in parser.parse_args().requirements_files:
        header = f"# Generated from {requirements_file.name} by `./dev lock`."
        lines = [header, *resolve_requirements(requirements_file)]
        requirements_file.with_suffix(".lock").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
