"""What the rows share: where things are, and how two sides are timed."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from google_benchmark import seconds_of
from onnxruntime_loader import onnxruntime

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = 5
SECONDS_EACH_SAMPLE = 0.02


@dataclass(frozen=True)
class Setup:
    program: Path
    cache: Path
    node_tests: Path
    # An empty folder, removed afterwards.
    scratch: Path
    corpus: Path | None
    plot: Path | None

    def models(self) -> list[Path]:
        """The exported models, as backend-test folders."""
        return self._exported("models")

    def training_models(self) -> list[Path]:
        """Folders that each hold a train.toml."""
        return self._exported("training", "--training")

    def _exported(self, name: str, *flags: str) -> list[Path]:
        command = [
            sys.executable,
            str(ROOT / "tools/export_models.py"),
            "--keep",
            *flags,
            str(self.cache / name),
        ]
        subprocess.run(command, check=True, stdout=sys.stderr)
        return sorted(file.parent for file in (self.cache / name).glob("*/model.onnx"))

    def bench(self, benchmark: str, *arguments: object, samples: int = SAMPLES) -> float:
        """Our best time for "compile" or "run", sampled as `best_of` samples the peer's."""
        return seconds_of(
            self.program, benchmark, *arguments, min_time=f"{SECONDS_EACH_SAMPLE}s", repetitions=samples
        )

    def bytes_to_run(self, *arguments: object) -> int:
        """The peak memory of `graphspec run`, less what the program needs just to start."""
        return peak_bytes(self.program, "run", *arguments) - peak_bytes(self.program, "--version")


def seconds(work: Callable[[], object]) -> float:
    """The mean time of the calls that fill one sample."""
    start = time.perf_counter()
    calls = 0
    while (elapsed := time.perf_counter() - start) < SECONDS_EACH_SAMPLE:
        work()
        calls += 1
    return elapsed / calls


def best_of(work: Callable[[], object], samples: int = SAMPLES) -> float:
    return min(seconds(work) for _ in range(samples))


def take_turns(peer: Callable[[], float], ours: Callable[[], float], rounds: int = 3) -> tuple[float, float]:
    """Each side's best time. They alternate, so that a busy machine slows both alike."""
    times = [(peer(), ours()) for _ in range(rounds)]
    return min(first for first, _ in times), min(second for _, second in times)


def peak_bytes(*command: object) -> int:
    """The most memory that a process has resident."""
    # A child's count starts from its parent's, so the parent must be small.
    parent = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return 1024 * int(subprocess.check_output([sys.executable, "-S", "-c", parent, *map(str, command)]))


def onnxruntime_session(model: Path) -> onnxruntime.InferenceSession:
    """Fully optimising, on one thread."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(str(model), options)
