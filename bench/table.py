"""The rows of the table of targets, and how they print as Markdown."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

HEADER = "| Work | Peer | Ours | Ratio | Target | Holds |\n|---|--:|--:|--:|---|---|"


@dataclass(frozen=True)
class Row:
    """Without a target, it is a detail of the row with one that follows."""

    work: str
    peer: str
    ours: str
    ratio: float
    target: str = ""
    holds: bool = True

    def at_least(self, ratio: float) -> Row:
        return self.demand(f"≥ {ratio:g}x", self.ratio >= ratio)

    def at_most(self, ratio: float) -> Row:
        return self.demand(f"≤ {ratio:g}x", self.ratio <= ratio)

    def demand(self, target: str, holds: bool) -> Row:
        return replace(self, target=target, holds=holds)

    def __str__(self) -> str:
        work, verdict = (
            (f"**{self.work}**", "yes" if self.holds else "NO") if self.target else (self.work, "")
        )
        ratio = f"{self.ratio:.{2 if self.ratio < 10 else 1}f}x"
        return f"| {work} | {self.peer} | {self.ours} | {ratio} | {self.target} | {verdict} |"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def speedup(work: str, peer: float, ours: float) -> Row:
    """From two times in seconds. Above 1x, ours is faster."""
    return Row(work, duration(peer), duration(ours), peer / ours)


def size_ratio(work: str, peer: float, ours: float) -> Row:
    """From two sizes in bytes. Below 1x, ours is smaller."""
    return Row(work, f"{peer / 2**20:.3g} MiB", f"{ours / 2**20:.3g} MiB", ours / peer)


def summary(work: str, rows: Sequence[Row], combine: Callable[[list[float]], float]) -> Row:
    return Row(work, "", "", combine([row.ratio for row in rows]))


def geometric_mean(work: str, rows: Sequence[Row]) -> Row:
    return summary(f"{work}: geometric mean", rows, statistics.geometric_mean)
