"""Every estimator call on other shapes and containers than the headline one."""

import pickle
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import priorly
from benchmarks import inputs
from benchmarks.fitting import blas_peak, read_seconds
from benchmarks.peers import PAIRS, agree, label_codes, predicting_peer
from benchmarks.timing import Race, best_seconds, header, milliseconds, row

DENSE = ["Gaussian NB", "Bernoulli NB", "Categorical NB", "Multinomial NB", "LDA", "QDA"]
DISCRETE = {"Categorical NB", "Multinomial NB"}
BUDGET = 0.1
SHAPES = {
    "100 x 10": (100, 10, 3),
    "5,000 x 20": (5000, 20, 3),
    "3,000,000 x 3, 2 classes": (3_000_000, 3, 2),
    "4,000 x 1,000, 2 classes": (4000, 1000, 2),
    "20,000 x 20, 200 classes": (20_000, 20, 200),
}


def _named(X: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{j}": X[:, j].copy() for j in range(X.shape[1])}


def _strings(y: np.ndarray) -> np.ndarray:
    return np.array([f"class {k}" for k in range(y.max() + 1)])[y]


CONTAINERS = {
    "float32": lambda X, y: (X.astype(np.float32), y),
    "int32": lambda X, y: ((X * (1 if X.dtype.kind == "i" else 100)).astype(np.int32), y),
    "boolean": lambda X, y: (X.mean() < X, y),
    "column-major": lambda X, y: (np.asfortranarray(X), y),
    "pandas, string labels": lambda X, y: (pd.DataFrame(_named(X)), pd.Series(_strings(y))),
    "Polars, string labels": lambda X, y: (pl.DataFrame(_named(X)), pl.Series(_strings(y))),
    "Arrow, string labels": lambda X, y: (
        pl.DataFrame(_named(X)).to_arrow(),
        pl.Series(_strings(y)),
    ),
}


def ratio(peer, ours, check=None) -> str:
    times = Race("", peer, ours, check).ratio(BUDGET)
    return f"{times:.1f}" if times >= 2 else f"**{times:.1f}**"


def fit_and_predict(name: str, X, y) -> str:
    peer, ours = (make() for make in PAIRS[name])
    fit = ratio(lambda: peer.fit(X, label_codes(y)), lambda: ours.fit(X, y))
    peer = predicting_peer(name).fit(X, y) if name == "QDA" else peer
    # scikit-learn computes in float32 when given it.
    tolerance = 1e-2 if getattr(X, "dtype", None) == np.float32 else 1e-6
    calls = (lambda: peer.predict_proba(X)), (lambda: ours.predict_proba(X))
    return f"{fit} / {ratio(*calls, lambda a, b: agree(a, b, tolerance))}"


def dense_input(name: str, shape: tuple[int, int, int]):
    return (inputs.levels if name in DISCRETE else inputs.gaussians)(*shape)


def shapes_and_containers() -> None:
    header("Ratio, fit / predict_proba", *DENSE)
    for title, shape in SHAPES.items():
        row(title, *(fit_and_predict(name, *dense_input(name, shape)) for name in DENSE))
    for title, convert in CONTAINERS.items():
        cells = (
            fit_and_predict(name, *convert(*dense_input(name, (200_000, 30, 4)))) for name in DENSE
        )
        row(f"200,000 x 30, {title}", *cells)


def missing_values() -> None:
    """scikit-learn takes none, so the peer fills in means, which is not exact."""
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline

    X, y = inputs.gaussians(200_000, 30, 4)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    header("10% missing, 200,000 x 30", "fit", "predict_proba")
    for name in "Gaussian NB", "Bernoulli NB", "LDA", "QDA":
        peer, ours = make_pipeline(SimpleImputer(), PAIRS[name][0]()), PAIRS[name][1]()
        fits = [lambda model=model: model.fit(X, y) for model in (peer, ours)]
        predictions = [lambda model=model: model.predict_proba(X) for model in (peer, ours)]
        row(name, ratio(*fits), ratio(*predictions))


def sparse_and_text() -> None:
    header("Input", "Model", "fit / predict_proba")
    very_sparse = inputs.counts(300_000, 1_000_000, 3, 5)
    for name in "Multinomial NB", "Complement NB", "Bernoulli NB":
        row("300,000 x 1,000,000, 5 entries a row", name, fit_and_predict(name, *very_sparse))
    texts = {
        "100 messages": inputs.texts(100, 20),
        "500 texts of 5,000 words": inputs.texts(500, 5000),
        "100,000 Cyrillic messages": inputs.texts(100_000, 20, "абвгдежзиклмнопрстуфхцчшэюя"),
    }
    for title, (X, y) in texts.items():
        row(title, "Text", fit_and_predict("Text", X, y))


def other_calls(name: str, folder: Path) -> Iterator[str]:
    X, y = dense_input(name, (100_000, 30, 4))
    peer, ours = predicting_peer(name).fit(X, y), PAIRS[name][1]().fit(X, y)

    def both(method: str, *arguments, copies=(peer, ours)) -> str:
        if not hasattr(copies[0], method):
            return ""
        return ratio(*(lambda model=model: getattr(model, method)(*arguments) for model in copies))

    yield from (both(method, X) for method in ("predict", "predict_log_proba", "decision_function"))
    yield both("score", X, y)
    learners = [make().fit(X[:1000], y[:1000]) for make in PAIRS[name]]
    yield from (both("partial_fit", X[:size], y[:size], copies=learners) for size in (1, 100))
    if name == "LDA":
        peer = type(peer)().fit(X, y)
    yield both("transform", X, copies=(peer, ours))
    ours.save(folder / "ours")
    calls = {
        "sample": lambda: ours.sample(len(X), 0),
        "save": lambda: ours.save(folder / "ours"),
        "load": lambda: priorly.load(folder / "ours"),
        "pickle": lambda: pickle.loads(pickle.dumps(ours)),
    }
    yield milliseconds(best_seconds(lambda: ours.predict_proba(X), BUDGET))
    yield from (milliseconds(best_seconds(call, BUDGET)) for call in calls.values())


def calls() -> None:
    raced = ["predict", "predict_log_proba", "decision_function", "score"]
    raced += ["partial_fit, 1 row", "partial_fit, 100 rows", "transform"]
    timed = ["predict_proba", "sample", "save", "load", "pickle"]
    titles = [f"{call}, ratio" for call in raced] + [f"{call}, ms" for call in timed]
    header("100,000 x 30", *DENSE)
    with tempfile.TemporaryDirectory() as folder:
        for cells in zip(
            titles, *[list(other_calls(name, Path(folder))) for name in DENSE], strict=True
        ):
            row(*cells)


def at_the_limit() -> None:
    """Wide predictions, where the peer too is bound by memory or BLAS."""
    X, y = inputs.gaussians(*SHAPES["4,000 x 1,000, 2 classes"])
    header("predict_proba, 4,000 x 1,000", "ms", "Limit", "ms")
    whitening = 2 * len(X) * X.shape[1] ** 2 / blas_peak()
    for name, limit, seconds in (
        ("LDA", "One read", read_seconds(X)),
        ("QDA", "BLAS peak", whitening),
    ):
        took = best_seconds(partial(PAIRS[name][1]().fit(X, y).predict_proba, X))
        row(name, milliseconds(took), limit, milliseconds(seconds))


def main() -> None:
    shapes_and_containers()
    at_the_limit()
    missing_values()
    sparse_and_text()
    calls()
