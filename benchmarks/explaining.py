"""`explain`, beside `predict_proba` and beside merely writing an array of its result's size."""

import numpy as np

import priorly
from benchmarks import inputs
from benchmarks.everywhere import DENSE, dense_input
from benchmarks.peers import PAIRS
from benchmarks.timing import DATA, best_seconds, header, milliseconds, row
from priorly._runtime.threads import parallel_each, spans

SHAPE = 1_000_000, 50, 5
BUDGET = 1.5


def write_array(shape: tuple[int, ...]) -> None:
    """On all cores, as `explain` does."""
    array = np.empty(shape)
    parallel_each(lambda rows: array[rows].fill(1.0), spans(len(array), 4096))


def measure(name: str, model, X) -> None:
    shape = model.explain(X).contributions.shape
    calls = (lambda: model.explain(X), lambda: model.predict_proba(X), lambda: write_array(shape))
    explaining, predicting, writing = (best_seconds(call, BUDGET) for call in calls)
    ratios = (f"{explaining / other:.1f}x" for other in (predicting, writing))
    row(name, milliseconds(explaining), *ratios)


def main(shape: tuple[int, int, int] = SHAPE) -> None:
    title = "{:,} x {}, {} classes".format(*shape)
    header(title, "explain, ms", "Over predict_proba", "Over writing the result")
    for name in DENSE:
        X, y = dense_input(name, shape)
        measure(name, PAIRS[name][1]().fit(X, y), X)
    X, y = inputs.gaussians(shape[0] // 10, *shape[1:])
    measure("AutoBayes, a tenth of the rows", priorly.AutoBayes().fit(X[:10_000], y[:10_000]), X)
    if DATA.is_dir():
        adult = priorly.read_table(DATA / "adult.csv")
        measure("AutoBayes on the adult table", priorly.AutoBayes().fit(adult, "income"), adult)
    X[:, -10:] = X[:, :10] + 0.1 * X[:, -10:]
    for name in "LDA", "QDA":
        measure(f"{name}, a tenth of the rows, ten near copies", PAIRS[name][1]().fit(X, y), X)
