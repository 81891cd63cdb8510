import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import ks_2samp

from priorly import AutoBayes


def test_contributions_add_up_by_column_and_by_word(fitted, fresh):
    rows = fresh.assign(height=fresh["height"].mask(fresh.index % 3 == 0))
    found = fitted.explain(rows)
    totals = found.base + found.contributions.sum(axis=2)
    assert_allclose(softmax(totals, axis=1), fitted.predict_proba(rows), atol=1e-10)
    assert not found.contributions[::3, :, found.columns.index("height")].any()
    words = found.words(1)["note"]
    assert set(rows["note"][1].split()) <= set(words)
    assert_allclose(sum(words.values()), found.contributions[1, :, found.columns.index("note")])


@pytest.mark.parametrize("width", [6, 80])
def test_credit_goes_to_the_columns_that_decide(width):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, width))
    model = AutoBayes().fit(X, X[:, 0] * X[:, 1] + X[:, 2] > 0)
    found = model.explain(X[:300])
    sizes = np.abs(found.contributions[:, 1] - found.contributions[:, 0]).mean(axis=0)
    assert_allclose(found.probabilities, model.predict_proba(X[:300]), atol=1e-10)
    assert sizes[:3].min() > 3 * sizes[3:].max()


def test_rankings_put_the_telling_first(fitted):
    assert set(" ".join(fitted.top_words(3).names).split()) == {"red", "green", "blue"}
    assert set(fitted.top_columns().names[-2:]) == {"first", "second"}


def test_words_that_are_only_memorised_carry_no_information():
    texts = [f"name {chr(0x430 + n % 30)}{chr(0x430 + n // 30)} of person" for n in range(600)]
    model = AutoBayes().fit(texts, np.random.default_rng(0).integers(2, size=600))
    assert model.top_columns()[0][1] < 0.02


def test_draws_keep_each_class_and_the_dependence_in_it(customers):
    X, y = customers(6000, 0)
    X["tall"] = np.where(X["height"] > 0.5, "tall", "short")
    drawn, labels = AutoBayes().fit(X, y).sample(30_000, random_state=0)
    assert drawn.dtypes.equals(X.dtypes)
    assert set(drawn["town"]) == set(X["town"])

    def summary(rows):
        return [
            rows["height"].corr(rows["weight"]),
            rows["height"].corr(rows["tall"] == "tall"),
            (rows["first"] == rows["second"]).mean(),
            (rows["spend"] == 0).mean(),
        ]

    for label in "abc":
        real, made = X[y == label], drawn[labels == label]
        assert_allclose(summary(made), summary(real), atol=0.06)
        for name in ("height", "spend"):
            assert ks_2samp(real[name], made[name]).statistic < 0.03


def test_draws_from_a_wide_table_keep_its_correlations():
    random = np.random.default_rng(0)
    X = random.normal(size=(2000, 3)) @ random.normal(size=(3, 90)) + random.normal(size=(2000, 90))
    drawn, _ = AutoBayes().fit(X, random.integers(2, size=2000)).sample(4000, random_state=0)
    assert np.abs(np.corrcoef(drawn.T) - np.corrcoef(X.T)).mean() < 0.04


def test_a_constant_column_comes_back_as_its_constant():
    X = pd.DataFrame({"fixed": 0.1, "count": np.arange(40) % 7})
    drawn, _ = AutoBayes().fit(X, np.arange(40) % 2).sample(500, random_state=0)
    assert set(drawn["fixed"]) == {0.1}
    assert set(drawn["count"]) == set(range(7))
