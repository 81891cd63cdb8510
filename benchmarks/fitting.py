"""Fitting and predicting on large inputs and on one row, beside the machine's limits."""

import tracemalloc
from collections.abc import Callable

import numpy as np

from benchmarks import inputs
from benchmarks.peers import PAIRS, agree, predicting_peer
from benchmarks.timing import Race, best_seconds, header, milliseconds, row
from priorly._runtime.threads import parallel_each, spans

ROWS, COLUMNS, CLASSES = 1_000_000, 50, 5


def race_model(name: str, X, y, fit_target: float, predict_target: float) -> None:
    make_peer, make_ours = PAIRS[name]
    Race(
        f"{name}, fit", lambda: make_peer().fit(X, y), lambda: make_ours().fit(X, y), fit_target
    ).run()
    peer, ours = predicting_peer(name).fit(X, y), make_ours().fit(X, y)
    one_row_target = 6 if name not in ("Text", "Mixed") else 2
    for work, rows, target in (
        ("predict_proba", X, predict_target),
        ("one row", X[:1], one_row_target),
    ):
        calls = [lambda model=model, rows=rows: model.predict_proba(rows) for model in (peer, ours)]
        Race(f"{name}, {work}", *calls, target, agree).run()


def extra_memory(call: Callable[[], object]) -> int:
    """Peak bytes that NumPy and Python held during the call, less the result."""
    tracemalloc.start()
    result = call()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del result
    return peak - kept


def show_memory(X: np.ndarray, y: np.ndarray) -> None:
    header("Memory beyond input, output and model", "Layout", "fit", "predict_proba")
    for layout, rows in ("float64", X), ("column-major float32", np.asfortranarray(X, np.float32)):
        for name in "Gaussian NB", "Bernoulli NB", "LDA", "QDA":
            model = PAIRS[name][1]().fit(rows, y)
            model.predict_proba(rows)
            calls = (
                (lambda m=model, r=rows: m.fit(r, y)),
                (lambda m=model, r=rows: m.predict_proba(r)),
            )
            row(name, layout, *(f"{extra_memory(call) / rows.nbytes:.1%}" for call in calls))


def read_seconds(X: np.ndarray) -> float:
    return best_seconds(
        lambda: parallel_each(lambda rows: X[rows].max(), spans(len(X), len(X) // 16))
    )


def blas_peak() -> float:
    """Operations a second."""
    square = np.ones((2000, 2000))
    return 2 * 2000**3 / best_seconds(lambda: square @ square)


def show_limits(X: np.ndarray) -> None:
    header("Limit", "Measured")
    row("One read of the dense input", f"{milliseconds(read_seconds(X))} ms")
    peak = blas_peak()
    row("BLAS peak", f"{peak / 1e9:.0f} GFLOP/s")
    products = ROWS * COLUMNS * (COLUMNS + 1)
    row("Cross-products of LDA or QDA at that peak", f"{milliseconds(products / peak)} ms")
    row("QDA's whitening at that peak", f"{milliseconds(CLASSES * products / peak)} ms")


def main() -> None:
    X, y = inputs.gaussians(ROWS, COLUMNS, CLASSES)
    header()
    race_model("Gaussian NB", X, y, 20, 30)
    race_model("Bernoulli NB", (X > 0).astype(float), y, 20, 15)
    race_model("Categorical NB", *inputs.levels(ROWS, 20, CLASSES), 12, 10)
    race_model("LDA", X, y, 8, 4)
    race_model("QDA", X, y, 4, 4.5)
    race_model("Multinomial NB", *inputs.counts(200_000, 100_000, 20, 40), 3, 2.5)
    race_model("Text", *inputs.texts(300_000, 20), 6, 5)
    race_model("Mixed", *inputs.mixed(ROWS), 5, 5)
    show_memory(X, y)
    show_limits(X)
