"""AutoBayes from the command line, from streams and from Dask."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import priorly
from priorly import AutoBayes, datasets


def test_a_small_table_is_fitted_alike_without_numba_or_scikit_learn(tmp_path, monkeypatch):
    monkeypatch.delenv("PRIORLY_COMPILE")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    script = """if True:
        import atexit, sys
        atexit.register(lambda: print({"numba", "scipy", "sklearn"} & set(sys.modules)))
        from priorly.cli import main
        main()"""
    source, out = datasets.path("penguins"), tmp_path / "model"
    command = [sys.executable, "-c", script, "fit", source, "--target", "species", "--out", out]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"
    table = priorly.read_table(source)
    wanted = AutoBayes().fit(table, "species").predict_proba(table)
    assert_allclose(priorly.load(out).predict_proba(table), wanted, atol=1e-8)


@pytest.mark.parametrize("route", ["lazy", "dask"])
def test_a_large_source_sorted_by_class_is_sampled_and_then_counted_whole(route):
    y = np.repeat([0, 1], 80_000)
    table = pl.DataFrame({"x": np.random.default_rng(0).normal(size=len(y)) + y, "y": y})
    if route == "dask":
        source = pytest.importorskip("dask.dataframe").from_pandas(table.to_pandas(), 4)
    else:
        source = table.lazy()
    model, x = AutoBayes().fit(source, "y"), np.linspace(-1, 2, 7)
    assert model.class_count_.tolist() == [80_000, 80_000]
    assert_allclose(model.predict_proba({"x": x})[:, 1], expit(x - 0.5), atol=0.03)
    in_memory = model.fit_like(table, "y")
    assert_allclose(model.predict_proba({"x": x}), in_memory.predict_proba({"x": x}), atol=1e-9)
