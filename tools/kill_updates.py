"""Kills `graphspec test --update` at random moments, and checks that every golden file stays whole.

usage: kill_updates.py GRAPHSPEC [KILLS]
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SPECS = 12
SPEC = """
matrix.n = {{ range = 10 }}
model.text = "g (float[{size}] x) => (y) {{ y = Relu (x) }}"
inputs.x = "{{{{ n + 1 }}}}"
expect.golden = ["ir", "memory", "outputs"]
"""

Files = dict[str, bytes]


def start_update(program: Path, folder: Path, size: int) -> subprocess.Popen[bytes]:
    for index in range(SPECS):
        (folder / "specs" / f"{index}.toml").write_text(SPEC.format(size=size))
    return subprocess.Popen([program, "test", "--update"], cwd=folder, stdout=subprocess.DEVNULL)


def read_goldens(folder: Path, pattern: str = "[!.]*") -> Files:
    return {path.name: path.read_bytes() for path in (folder / "golden").glob(pattern)}


def main(program: Path, kills: int) -> int:
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "specs").mkdir()
        whole: dict[int, Files] = {}
        seconds = 0.0
        for size in (40, 50):
            start = time.monotonic()
            if start_update(program, folder, size).wait() != 0:
                sys.exit("an update that nobody killed failed")
            seconds = time.monotonic() - start
            whole[size] = read_goldens(folder)

        killed = midway = 0
        while killed < kills:
            size = chance.choice(list(whole))
            before = read_goldens(folder)
            update = start_update(program, folder, size)
            time.sleep(chance.uniform(0, seconds))
            update.kill()
            killed += update.wait() < 0
            after = read_goldens(folder)
            for file in whole[size]:
                if after.get(file) not in (before[file], whole[size][file]):
                    sys.exit(f"after {killed} kills, {file} is neither old nor new")
            midway += after not in (before, whole[size])

        for size, files in whole.items():
            if start_update(program, folder, size).wait() != 0:
                sys.exit("an update after the kills failed")
            if read_goldens(folder) != files:
                sys.exit("an update after the kills wrote other goldens")
        if litter := sorted(read_goldens(folder, ".*")):
            sys.exit(f"drafts outlived an update of their files: {litter}")
    print(
        f"{killed} kills, {midway} of them between the first file and the last: every golden file was whole"
    )
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if len(sys.argv) > 2 else 200))
