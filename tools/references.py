#!/usr/bin/env python3
"""Fill the manual's generated tables from `graphspec list`. `./dev docs` calls it, and CTest with --check."""

import argparse
import difflib
import re
import subprocess
import sys
from pathlib import Path

TABLE = re.compile(r"^(<!-- graphspec (list [\w -]+) -->\n).*?^(<!-- end -->)$", re.DOTALL | re.MULTILINE)


def refreshed(page: str, program: Path) -> str:
    def fill(table: re.Match[str]) -> str:
        start, command, end = table.groups()
        rows = subprocess.check_output([program, *command.split(), "--markdown"], text=True)
        return f"{start}\n{rows}\n{end}"

    return TABLE.sub(fill, page)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="show what is stale instead of rewriting it")
    parser.add_argument("program", type=Path)
    args = parser.parse_args()
    stale = False
    for page in sorted(Path("docs").glob("*.md")):
        old = page.read_text()
        new = refreshed(old, args.program)
        if new != old and args.check:
            sys.stdout.writelines(difflib.unified_diff(old.splitlines(True), new.splitlines(True), n=0))
            print(f"{page} is stale; run ./dev docs")
            stale = True
        elif new != old:
            page.write_text(new)
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
