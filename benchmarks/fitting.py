"""Fitting and predicting on large inputs and on one row, beside the machine's limits."""

import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks import inputs
from benchmarks.peers import PAIRS, agree, predicting_peer
from benchmarks.timing import Race, best_seconds, header, milliseconds, row
from priorly._runtime.threads import parallel_each, spans

ROWS, COLUMNS, CLASSES = 1_000_000, 50, 5
BUDGET = 0.7


def race_model(name: str, X, y, **peer_settings) -> None:
    def peer_of(model):
        return model.set_params(**peer_settings) if peer_settings else model

    make_peer, make_ours = PAIRS[name]
    fits = (lambda: peer_of(make_peer()).fit(X, y)), (lambda: make_ours().fit(X, y))
    Race(f"{name}, fit", *fits).run(BUDGET)
    models = peer_of(predicting_peer(name)).fit(X, y), make_ours().fit(X, y)
    for work, rows, budget in ("predict_proba", X, BUDGET), ("one row", X[:1], 0.1):
        calls = [partial(model.predict_proba, rows) for model in models]
        Race(f"{name}, {work}", *calls, agree).run(budget)


def extra_memory(call: Callable[[], object]) -> int:
    """Peak bytes that NumPy and Python held during the call, less the result."""
    tracemalloc.start()
    result = call()
    kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del result
    return peak - kept


def show_memory(X: np.ndarray, y: np.ndarray) -> None:
    layouts = {"float64": X, "column-major float32": np.asfortranarray(X, np.float32)}
    header("Extra memory, fit / predict_proba", *layouts)
    for name in "Gaussian NB", "Bernoulli NB", "LDA", "QDA":
        row(name, *(memory_cell(PAIRS[name][1](), rows, y) for rows in layouts.values()))


def memory_cell(model, X: np.ndarray, y: np.ndarray) -> str:
    model.fit(X, y).predict_proba(X)
    calls = partial(model.fit, X, y), partial(model.predict_proba, X)
    return " / ".join(f"{extra_memory(call) / X.nbytes:.1%}" for call in calls)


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
    race_model("Gaussian NB", X, y)
    race_model("Bernoulli NB", (X > 0).astype(float), y, binarize=None)
    race_model("Categorical NB", *inputs.levels(ROWS, 20, CLASSES))
    race_model("LDA", X, y)
    race_model("QDA", X, y)
    race_model("Multinomial NB", *inputs.counts(200_000, 100_000, 20, 40))
    race_model("Text", *inputs.texts(300_000, 20))
    race_model("Mixed", *inputs.mixed(ROWS))
    show_memory(X, y)
    show_limits(X)
