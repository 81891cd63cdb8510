"""Writes the list of usual signatures, from example runs of each job: `make signatures`."""

import os
import tempfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from unittest import mock

import numba
import numpy as np
import polars as pl
from scipy.sparse import csr_array

import priorly
from priorly import datasets
from priorly._runtime.compiling import Kernel
from priorly._runtime.dispatcher import writable
from priorly._runtime.signatures import USUAL_SIGNATURES, Signature
from priorly._runtime.threads import thread_limit
from priorly.cli import main
from priorly.data.tables.levels import number_rows
from priorly.errors import quietly

ROWS = 1200


def example_table():
    """Columns of every type, with missing cells and interactions, so that every term is used."""
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, 4))
    shop = random.integers(100, size=ROWS)
    signal = X[:, 0] * X[:, 1] + np.sign(X[:, 2]) + shop % 2 + random.normal(size=ROWS) / 2
    label = signal.argsort().argsort() * 2 // ROWS
    X[random.random(ROWS) < 0.1, 3] = np.nan
    words = random.integers(40, size=(ROWS, 10)) + label[:, None]
    return pl.DataFrame(X, nan_to_null=True).with_columns(
        flag=X[:, 0] > 0,
        shop=pl.Series([f"shop{number}" for number in shop]),
        region=pl.Series([f"region{number % 4}" for number in shop]),
        note=pl.Series([" ".join(f"word{word}" for word in row) for row in words]),
        label=pl.Series([f"class{number}" for number in label]),
    )


def run(*arguments):
    with redirect_stdout(StringIO()), redirect_stderr(StringIO()) as errors:
        assert main(list(map(str, arguments))) == 0, errors.getvalue()


def run_estimators():
    y = np.arange(ROWS) % 3
    counts = np.random.default_rng(0).poisson(1, size=(ROWS, 10))
    dense = [counts.astype(np.float64), counts.astype(np.float32)]
    sparse = [csr_array(counts), csr_array(dense[0])]
    inputs = {
        priorly.GaussianNB: dense,
        priorly.LinearDiscriminantAnalysis: dense,
        priorly.QuadraticDiscriminantAnalysis: dense,
        priorly.MultinomialNB: dense + sparse,
        priorly.BernoulliNB: dense + sparse,
        priorly.CategoricalNB: [counts],
    }
    for estimator, tables in inputs.items():
        for X in tables:
            model = estimator().fit(X, y)
            model.predict(X)
            model.predict_proba(X)
    for unsigned in np.uint8, np.uint32, np.uint64:
        number_rows(np.zeros(1, unsigned))


def examples(folder):
    """Each job with a call that stands for it, and the least worth of the signatures to list.

    A job's commonest calls come first.
    """
    data, model, out = folder / "rows.csv", folder / "rows.model", folder / "scores.csv"
    example_table().write_csv(data)
    fit = partial(run, "fit", data, "--target", "label", "--out", model)
    predict = partial(run, "predict", model, data, "--out", out)
    small = partial(run, "compare", datasets.path("penguins"), "--target", "species")
    options = "--target", "label", "--drop", "shop", "--folds", 2, "--out", folder / "page.html"
    report = partial(run, "report", data, *options)
    return [
        ("fit-auto", partial(fit, "--drop", "note", "--drop", "column_3"), 0),
        ("predict", predict, 0),
        ("fit-auto", fit, 0),
        ("predict", partial(run, "evaluate", model, data), 0),
        ("compare", small, 1),
        ("compare", report, 2),
        ("compare", report, 0),
        ("other", partial(predict, "--reasons", 1), 0),
        ("other", partial(fit, "--interactions", "pairs"), 0),
        ("fit", partial(fit, "--model", "naive-bayes"), 0),
        ("other", partial(predict, "--reasons", 1), 0),
        ("other", small, 0),
        ("other", run_estimators, 0),
    ]


def signatures_of(example, least_worth):
    """Those that spare a call so many times their price, with the dearest first."""
    steps, prices, call = Counter(), {}, Kernel.__call__

    def recorded(kernel, *arguments):
        types = tuple(writable(numba.typeof(argument)) for argument in arguments)
        prices[signature := Signature.of(kernel, types)] = kernel.price
        steps[signature] += kernel.steps_of(arguments)
        return call(kernel, *arguments)

    with mock.patch.object(Kernel, "__call__", recorded), thread_limit(1), quietly():
        example()
    worthy = (each for each in steps if steps[each] >= least_worth * prices[each])
    return sorted(worthy, key=prices.get, reverse=True)


def listing():
    rows = {}
    always = mock.patch.dict(os.environ, PRIORLY_COMPILE="always")
    with tempfile.TemporaryDirectory() as folder, always:
        for job, example, least_worth in examples(Path(folder)):
            listed = set(rows.values()) if job == "other" else ()
            found = signatures_of(example, least_worth)
            rows |= {(job, *each): each for each in found if each not in listed}
    return "".join("\t".join(row) + "\n" for row in sorted(rows, key=lambda row: row[0]))


if __name__ == "__main__":
    USUAL_SIGNATURES.write_text(listing())
