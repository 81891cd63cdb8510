"""The command that fills the cache of compiled kernels."""

import os
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import polars as pl

from priorly._runtime.arrays import TableLike
from priorly._runtime.compiling import cache_folders
from priorly.cli import main
from priorly.cli.terminal import say
from priorly.data.tables.levels import number_rows
from priorly.errors import PriorlyError, quietly

_ROWS = 1200


def compile() -> None:
    """Compile the kernels now, so that later runs need not. Run it when building an image."""
    os.environ["PRIORLY_COMPILE"] = "always"
    say("Compiling, which takes about half a minute.")
    with quietly(), tempfile.TemporaryDirectory() as folder:
        _run_commands(_example_table(), Path(folder))
        _run_estimators()
        for unsigned in np.uint8, np.uint32, np.uint64:
            number_rows(np.zeros(1, unsigned))
    filled = [folder for folder in cache_folders() if any(folder.glob("*.kernel"))]
    if not filled:
        raise PriorlyError("No cache folder can be written. Name one in NUMBA_CACHE_DIR.")
    say(f"The compiled kernels are in {' and '.join(map(str, filled))}.")


def _example_table() -> pl.DataFrame:
    """Columns of every type, with missing cells and interactions, so that every term is used."""
    random = np.random.default_rng(0)
    X = random.normal(size=(_ROWS, 4))
    shop = random.integers(100, size=_ROWS)
    signal = X[:, 0] * X[:, 1] + np.sign(X[:, 2]) + shop % 2 + random.normal(size=_ROWS) / 2
    label = signal.argsort().argsort() * 2 // _ROWS
    X[random.random(_ROWS) < 0.1, 3] = np.nan
    words = random.integers(40, size=(_ROWS, 10)) + label[:, None]
    return pl.DataFrame(X, nan_to_null=True).with_columns(
        flag=X[:, 0] > 0,
        shop=pl.Series([f"shop{number}" for number in shop]),
        region=pl.Series([f"region{number % 4}" for number in shop]),
        note=pl.Series([" ".join(f"word{word}" for word in row) for row in words]),
        label=pl.Series([f"class{number}" for number in label]),
    )


def _run_commands(table: pl.DataFrame, folder: Path) -> None:
    data, model = str(folder / "rows.csv"), str(folder / "rows.model")
    table.write_csv(data)
    for options in ["--model", "auto"], ["--model", "naive-bayes"]:
        _run("fit", data, "--target", "label", "--out", model, *options)
        _run("predict", model, data, "--reasons", "1", "--out", str(folder / "scores.csv"))
        _run("evaluate", model, data)
    _run("fit", data, "--target", "label", "--out", model, "--interactions", "pairs")
    options = ["--drop", "note", "--drop", "shop", "--folds", "2"]
    _run("report", data, "--target", "label", "--out", str(folder / "page.html"), *options)


def _run(*arguments: str) -> None:
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()) as errors:
        status = main(arguments)
    if status:
        raise PriorlyError(f"priorly {arguments[0]} failed on example rows:\n{errors.getvalue()}")


def _run_estimators() -> None:
    from scipy.sparse import csr_array

    from priorly.estimators.base import Estimator
    from priorly.estimators.discrete import BernoulliNB, CategoricalNB, MultinomialNB
    from priorly.estimators.discriminant.linear import LinearDiscriminantAnalysis
    from priorly.estimators.discriminant.quadratic import QuadraticDiscriminantAnalysis
    from priorly.estimators.naive import GaussianNB

    y = np.arange(_ROWS) % 3
    counts = np.random.default_rng(0).poisson(1, size=(_ROWS, 10))
    dense = [counts.astype(np.float64), counts.astype(np.float32)]
    sparse = [csr_array(counts), csr_array(dense[0])]
    inputs: dict[type[Estimator], list[TableLike]] = {
        GaussianNB: dense,
        LinearDiscriminantAnalysis: dense,
        QuadraticDiscriminantAnalysis: dense,
        MultinomialNB: dense + sparse,
        BernoulliNB: dense + sparse,
        CategoricalNB: [counts],
    }
    for estimator, tables in inputs.items():
        for X in tables:
            model = estimator().fit(X, y)
            model.predict(X)
            model.predict_proba(X)
