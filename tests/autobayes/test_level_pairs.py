"""Combinations of many-level columns, which no coarse table or tree can tell apart."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import priorly
from priorly import AutoBayes

SHOPS, PRODUCTS = 100, 8
EFFECTS = 2.5 * np.random.default_rng(0).choice([-1, 1], (SHOPS, PRODUCTS))


def draw_sales(rows, seed):
    random = np.random.default_rng(seed)
    shop, product = random.integers(SHOPS, size=rows), random.integers(PRODUCTS, size=rows)
    names = {"shop": [f"s{n}" for n in shop], "product": [f"p{n}" for n in product]}
    chances = expit(EFFECTS[shop, product])
    return pl.DataFrame(names | {"idle": random.random(rows)}), random.random(rows) < chances


def loss(model, X, y):
    return -model.predict_log_proba(X)[np.arange(len(y)), y * 1].mean()


@pytest.mark.parametrize("settings", [{}, {"interactions": "pairs"}, {"group": "shop"}])
def test_each_combination_is_learnt_explained_and_saved(settings, tmp_path):
    model, (X, y) = AutoBayes(**settings).fit(*draw_sales(5000, 1)), draw_sales(2000, 2)
    assert loss(model, X, y) < 0.37  # the truth gives 0.27, and the columns alone 0.64
    assert_allclose(model.explain(X).probabilities, model.predict_proba(X), atol=1e-9)
    model.save(tmp_path / "model")
    assert_allclose(priorly.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
    new_shops = X.with_columns(shop=pl.lit("new"))
    assert np.abs(model.predict_proba(new_shops) - 0.5).mean() < 0.1


def test_more_rows_sharpen_the_combinations():
    model, fresh = AutoBayes().fit(*draw_sales(2500, 1)), draw_sales(2000, 2)
    merged = model.merge(model.fit_like(*draw_sales(10_000, 3)))
    assert loss(merged, *fresh) < loss(model, *fresh) - 0.03
