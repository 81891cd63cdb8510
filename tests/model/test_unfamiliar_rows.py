"""Rows unlike the training rows, or in another container, are scored, with a notice if need be."""

import warnings
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import priorly
from priorly import AutoBayes, GaussianNB, LinearDiscriminantAnalysis, NaiveBayes, Notice

N = 300
RANDOM = np.random.default_rng(0)
Y = np.arange(N) % 2
PEOPLE = pd.DataFrame(
    {
        "age": np.r_[18, 90, RANDOM.integers(20, 60, N - 2) + 10 * Y[2:]],
        "income": np.r_[5e6, 0, RANDOM.lognormal(10 + Y[2:] / 2)],
    }
)
SHOPPERS = PEOPLE.assign(collect=RANDOM.choice(["north", "south"], N))


def notices(model, X):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", Notice)
        assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    return [str(warning.message) for warning in caught]


@pytest.mark.parametrize("make", [AutoBayes, NaiveBayes, GaussianNB, LinearDiscriminantAnalysis])
def test_values_far_outside_the_training_range_get_one_notice(make, tmp_path):
    make().fit(PEOPLE, Y).save(tmp_path / "model")
    model = priorly.load(tmp_path / "model")
    assert notices(model, pd.DataFrame({"age": [3, 110, None], "income": [-50, 9e6, 1]})) == []
    [notice] = notices(model, pd.DataFrame({"age": [999, 999, 40], "income": [-1e7, 1, 1]}))
    assert "2 in 'age' (trained on 18 to 90), 1 in 'income' (trained on 0 to 5,000,000)" in notice


def test_the_range_follows_updates_and_merges():
    first, later = NaiveBayes().fit(PEOPLE, Y), PEOPLE.assign(age=PEOPLE["age"] + 900)
    assert len(notices(first, later)) == 1
    assert notices(first.merge(first.fit_like(later, Y)), later) == []
    assert notices(first.partial_fit(later, Y), later) == []


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, dict])
def test_times_that_lose_or_gain_their_zone_get_a_notice(container):
    plain = [datetime(2024, 1, 1, 9 + 8 * (day % 2)) + timedelta(day % 50) for day in range(N)]
    zoned = [time.replace(tzinfo=UTC) for time in plain]
    years_later = container({"at": [time + timedelta(3000) for time in zoned]})
    plain, zoned = container({"at": plain}), container({"at": zoned})
    model = NaiveBayes().fit(zoned, Y)
    assert notices(model, years_later) == []
    [lost] = notices(model, plain)
    assert "'at' had a zone in training and have none" in lost
    [gained] = notices(NaiveBayes().fit(plain, Y), zoned)
    assert "'at' had no zone in training" in gained


@pytest.mark.parametrize("X", [SHOPPERS, PEOPLE, SHOPPERS[["collect"]]])
def test_one_row_as_a_dict_or_a_series(X):
    model = NaiveBayes().fit(X, Y)
    for row in X.iloc[7], X.iloc[7].to_dict():
        assert_allclose(model.predict_proba(row), model.predict_proba(X)[[7]])
        assert_allclose(model.explain(row).contributions, model.explain(X).contributions[[7]])


def test_arrows_string_view():
    table = pa.Table.from_pandas(SHOPPERS.assign(y=np.where(Y, "yes", "no")))
    views = {"collect": pa.string_view(), "y": pa.string_view()}
    table = table.cast(pa.schema({f.name: views.get(f.name, f.type) for f in table.schema}))
    expected = NaiveBayes().fit(SHOPPERS, Y).predict_proba(SHOPPERS)
    for X in table, table.to_pandas(types_mapper=pd.ArrowDtype):
        model = NaiveBayes().fit(X, "y")
        assert_allclose(model.predict_proba(X), expected)
        assert model.score(X, X["y"]) == np.mean(expected.argmax(axis=1) == Y)


def test_shaps_values_add_up_to_the_probability():
    shap = pytest.importorskip("shap")
    model = NaiveBayes().fit(SHOPPERS.assign(y=Y), "y")
    explainer = shap.KernelExplainer(model.predict_proba, SHOPPERS[:5])
    values = explainer.shap_values(SHOPPERS[5:7], silent=True)
    expected = model.predict_proba(SHOPPERS[5:7])
    assert_allclose(explainer.expected_value + values.sum(axis=1), expected)
