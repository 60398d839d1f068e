#!/usr/bin/env python3
"""Run every linter on the given files, or on all code. `./dev lint` calls it."""

import argparse
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCE_FOLDERS = ("engine", "runner", "libfuzzer", "bench", "examples", "tools")
SCRIPTS = ("dev", ".ci/run")


def run(*command: str | Path) -> bool:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def layers() -> list[str]:
    """The source folders, lowest first, as the CMake files list them."""
    return [
        f"{top}/{folder}"
        for top in ("engine", "runner")
        for folder in re.findall(r"graphspec_library\((\w+)", Path(top, "CMakeLists.txt").read_text())
    ]


def includes_run_one_way(files: list[Path]) -> bool:
    rank = {folder: index for index, folder in enumerate(layers())}
    faults = [
        f"{file}: includes {used}, which comes later in CMakeLists.txt"
        for file in files
        for used in re.findall(r'#include "(\w+/\w+)/', file.read_text())
        if rank.get(used, 0) > rank.get("/".join(file.parts[:2]), len(rank))
    ]
    for fault in faults:
        print(fault)
    return not faults


def batches_with(files: list[Path]) -> list[Path]:
    """The build's translation units that hold these files. A batch is parsed once for all its files."""
    units = [Path(entry["file"]) for entry in json.loads(Path("build/compile_commands.json").read_text())]
    wanted = {file.resolve() for file in files}

    def sources(unit: Path) -> set[Path]:
        included = re.findall(r'#include "(.*\.cpp)"', unit.read_text())
        return {Path(name).resolve() for name in (unit, *included)}

    return [unit for unit in units if sources(unit) & wanted]


def tidy(files: list[Path]) -> bool:
    # Clang must read the standard library that the build's GCC uses.
    toolchain = (
        f"--extra-arg=--gcc-toolchain={os.environ['CONDA_PREFIX']}",
        f"--extra-arg=--sysroot={os.environ['CONDA_PREFIX']}/x86_64-conda-linux-gnu/sysroot",
        "--extra-arg=-Wno-unknown-warning-option",
        # Clang comes without omp.h, so it borrows the compiler's.
        *(
            f"--extra-arg=-idirafter{folder}"
            for folder in Path(os.environ["CONDA_PREFIX"]).glob("lib/gcc/*/*/include")
        ),
    )
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        command = ("clang-tidy", "--quiet", "-p", "build", *toolchain)
        results = pool.map(lambda unit: run(*command, unit), batches_with(files))
        return all(list(results))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", action="store_true", help="rewrite the files instead of checking them")
    parser.add_argument("paths", nargs="*", type=Path, default=[*map(Path, SOURCE_FOLDERS + SCRIPTS)])
    args = parser.parse_args()
    files = sorted(file for path in args.paths for file in (path.rglob("*") if path.is_dir() else [path]))
    cpp = [file for file in files if file.suffix in (".cpp", ".hpp")]
    python = [file for file in files if file.suffix == ".py"]
    shell = [file for file in files if file.suffix == ".sh" or str(file) in SCRIPTS]

    if args.format:
        formatted = [not cpp or run("clang-format", "-i", *cpp), not python or run("ruff", "format", *python)]
        return int(not all(formatted))

    results = {
        "clang-format": not cpp or run("clang-format", "--dry-run", "--Werror", *cpp),
        "layers": includes_run_one_way(cpp),
        "shellcheck": not shell or run("shellcheck", "--external-sources", *shell),
        "ruff": not python or (run("ruff", "check", *python) and run("ruff", "format", "--diff", *python)),
        "mypy": not python or run("mypy", *python),
        "clang-tidy": tidy([file for file in cpp if file.suffix == ".cpp"]),
    }
    for linter, passed in results.items():
        print(f"{linter}: {'ok' if passed else 'FAILED'}")
    return int(not all(results.values()))


if __name__ == "__main__":
    sys.exit(main())
