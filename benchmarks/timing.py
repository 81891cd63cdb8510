"""How every speed is measured: both sides in one run, best of several after a warm-up."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("PRIORLY_DATA", Path(__file__).parents[2] / "shared" / "data"))


def best_seconds(call: Callable[[], object], budget: float = 1.0) -> float:
    """The fastest of the runs that fit in `budget` seconds, and of two unless one is slow."""
    # BLAS and OpenMP threads spin for a while after the other side's last call.
    time.sleep(0.15)
    times: list[float] = []
    while sum(times) < (budget if len(times) > 1 else max(budget, 3)) and len(times) < 2000:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


@dataclass(frozen=True)
class Race:
    """One piece of work done by a peer and by priorly."""

    work: str
    peer: Callable[[], object]
    ours: Callable[[], object]
    target: float | None = 2
    # Raises if the two results (the peer's, then ours) disagree.
    check: Callable[..., object] | None = None

    def run(self, budget: float = 1.0) -> None:
        """Warm both sides up, check their answers, and print a row of a Markdown table."""
        answers = self.peer(), self.ours()
        if self.check:
            self.check(*answers)
        del answers
        self.report(best_seconds(self.peer, budget), best_seconds(self.ours, budget))

    def report(self, peer: float, ours: float) -> None:
        target = f"{self.target:g}x" if self.target else ""
        missed = " (missed)" if self.target and peer / ours < self.target else ""
        row(
            self.work,
            milliseconds(peer),
            milliseconds(ours),
            f"{peer / ours:.1f}x",
            target + missed,
        )


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def header(*names: str) -> None:
    """Start a Markdown table; with no names, one for races."""
    names = names or ("Work", "Peer, ms", "priorly, ms", "Ratio", "Target")
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
