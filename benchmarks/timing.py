"""How every speed is measured: both sides in one run, best of several after a warm-up."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("PRIORLY_DATA", Path(__file__).parents[2] / "shared" / "data"))
PRIORLY = [sys.executable, "-m", "priorly"]

Call = Callable[[], object]


def seconds(call: Call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_seconds(call: Call, budget: float = 1.0) -> float:
    """The fastest of the runs that fit in `budget` seconds, and of two unless one is slow."""
    # BLAS and OpenMP threads spin for a while after the other side's last call.
    time.sleep(0.12)
    times = [seconds(call)]
    while sum(times) < (budget if len(times) > 1 else max(budget, 1)) and len(times) < 2000:
        times.append(seconds(call))
    return min(times)


def run(*command: object, **environment: str) -> None:
    """Run a whole process."""
    # Installed packages come with compiled bytecode, so let this checkout have it too.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    if done.returncode:
        raise RuntimeError(done.stderr)


@dataclass(frozen=True)
class Race:
    """One piece of work done by a peer and by priorly. Of several peers, the fastest counts."""

    work: str
    peer: Call | Sequence[Call]
    ours: Call
    # Raises if the two results (the peer's, then ours) disagree.
    check: Callable[..., object] | None = None

    def times(self, budget: float = 1.0) -> tuple[float, float]:
        """Warm both sides up, check their answers, and give the peer's seconds and ours."""
        peers = [self.peer] if callable(self.peer) else self.peer
        ours = self.ours()
        for peer in peers:
            theirs = peer()
            if self.check:
                self.check(theirs, ours)
        del theirs, ours
        return min(best_seconds(peer, budget) for peer in peers), best_seconds(self.ours, budget)

    def ratio(self, budget: float = 1.0) -> float:
        peer, ours = self.times(budget)
        return peer / ours

    def run(self, budget: float = 1.0) -> None:
        """Print a row of the table that `header()` starts."""
        peer, ours = self.times(budget)
        row(self.work, milliseconds(peer), milliseconds(ours), times_as(peer / ours))


def times_as(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def header(*names: str) -> None:
    """Start a Markdown table; with no names, one for races."""
    names = names or ("Work", "Peer, ms", "priorly, ms", "Ratio")
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
