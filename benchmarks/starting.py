"""Small whole programs, with an empty cache of compiled kernels and with a full one."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import DATA, PRIORLY, best_seconds, header, row, run, seconds

IRIS = """
from sklearn.datasets import load_iris
from {} import GaussianNB

X, y = load_iris(return_X_y=True)
GaussianNB().fit(X, y).predict(X)
"""


def programs(folder: Path) -> dict[str, list[object]]:
    adult, penguins, titanic = (DATA / f"{name}.csv" for name in ("adult", "penguins", "titanic"))
    model, page = ["--out", folder / "model"], ["--out", folder / "page.html"]
    return {
        "A script that fits `GaussianNB` to iris": [sys.executable, "-c", IRIS.format("priorly")],
        "`fit penguins.csv`": [*PRIORLY, "fit", penguins, "--target", "species", *model],
        "`fit adult.csv`": [*PRIORLY, "fit", adult, "--target", "income", *model],
        "`predict adult.csv`": [*PRIORLY, "predict", folder / "model", adult],
        "`compare penguins.csv`": [*PRIORLY, "compare", penguins, "--target", "species"],
        "`report titanic.csv`": [*PRIORLY, "report", titanic, "--target", "Survived", *page],
    }


def from_empty_cache(command: list[object]) -> tuple[float, float]:
    """The seconds of a first run, and of the best of the next two."""
    with tempfile.TemporaryDirectory() as cache:
        first, *later = (seconds(partial(run, *command, NUMBA_CACHE_DIR=cache)) for _ in range(3))
    return first, min(later)


def main() -> None:
    header("Program", "Empty cache, s", "Full cache, s")
    peer = partial(run, sys.executable, "-c", IRIS.format("sklearn.naive_bayes"))
    row(
        "A script that fits scikit-learn's `GaussianNB` to iris", "", f"{best_seconds(peer, 6):.2f}"
    )
    with tempfile.TemporaryDirectory() as name:
        for title, command in programs(Path(name)).items():
            run(*command)  # for Python's own bytecode
            cold, warm = map(min, zip(*(from_empty_cache(command) for _ in range(3)), strict=True))
            row(title, f"{cold:.2f}", f"{warm:.2f}")
