import pickle

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import linear_model, neighbors
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from priorly import PriorlyError, datasets, metrics
from priorly.data.tables import as_table
from priorly.estimators.baselines import KNeighborsClassifier, LogisticRegression

BASE = np.array([[1, 2], [2, 1], [3, 5], [4, 4], [3, 1], [5, 4], [6, 2], [8, 5], [8, 3.0]])
LABELS = list("aaaabbbbb")
both = pytest.mark.parametrize("make", [KNeighborsClassifier, LogisticRegression])


def blobs(rows, classes=3, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    return (random.normal(size=(rows, classes)) + np.eye(classes)[y]) * 10.0 ** np.arange(
        classes
    ), y


@both
@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (1, 1.7e9), ([1, 1e6], 0)])
def test_units_and_origin_do_not_matter(make, scale, shift):
    queries = np.vstack([BASE, [4, 3]])
    moved = make().fit(BASE * scale + shift, LABELS).predict_proba(queries * scale + shift)
    np.testing.assert_allclose(moved, make().fit(BASE, LABELS).predict_proba(queries), atol=1e-8)


@pytest.mark.parametrize(
    ("ours", "peer"),
    [
        (KNeighborsClassifier(5), neighbors.KNeighborsClassifier(5)),
        (LogisticRegression(0.5), linear_model.LogisticRegression(C=0.5, tol=1e-10)),
    ],
)
def test_fixed_settings_equal_a_standardising_pipeline(ours, peer):
    (X, y), (new, _) = blobs(90), blobs(30, seed=1)
    expected = make_pipeline(StandardScaler(), peer).fit(X, y).predict_proba(new * 2)
    np.testing.assert_allclose(ours.fit(X, y).predict_proba(new * 2), expected, atol=1e-5)


def test_texts_are_tf_idf_of_the_training_words():
    texts = ["win win cash", "cash now", "see you at lunch", "lunch now", "you win"]
    y, new = [1, 1, 0, 0, 1], ["free cash lunch lunch", "", "unknown"]
    peer = linear_model.LogisticRegression(C=3, tol=1e-10)
    expected = make_pipeline(TfidfVectorizer(sublinear_tf=True), peer).fit(texts, y)
    found = LogisticRegression(3).fit(texts, y).predict_proba(new)
    np.testing.assert_allclose(found, expected.predict_proba(new), atol=1e-5)


def test_tuning_follows_the_noise():
    X, y = blobs(400, 2)
    noise = np.random.default_rng(0).normal(size=(400, 40))
    stripes = (X[:, 0] // 0.25 % 2).astype(int)
    assert LogisticRegression().fit(noise, y).C_ <= 0.01
    assert LogisticRegression().fit(X, X[:, 0] > 0).C_ >= 10
    assert KNeighborsClassifier().fit(noise, y).n_neighbors_ >= 31
    assert KNeighborsClassifier().fit(X[:, :1], stripes).n_neighbors_ <= 7


@both
def test_mixed_tables_with_gaps_and_new_levels(make):
    penguins = datasets.penguins()
    model = make().fit(penguins[::2], "species")
    new = penguins[1::2].with_columns(pl.col("island").replace("Dream", "Atlantis"))
    assert metrics.accuracy(new["species"], model.predict(new[:, ::-1])) > 0.9
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(new), model.predict(new))
    assert model.predict_proba(new[:0]).shape == (0, 3)


@both
def test_sparse_input_stays_sparse(make):
    y = np.arange(60) % 2
    X = sparse.csr_array((np.ones(60), (np.arange(60), y * 7)), shape=(60, 5000))
    model = make().fit(X, y)
    assert sparse.issparse(model.encoding_.encode(as_table(X)))
    assert np.array_equal(model.predict(X), y)


@both
def test_lone_rows_lone_classes_and_constant_columns(make):
    assert make().fit([[1.0]], ["a"]).predict_proba([[5.0]]).tolist() == [[1.0]]
    found = make().fit(np.c_[BASE, np.full(9, 0.1)], [*LABELS[:-1], "c"])
    near, far = found.predict_proba([[4, 3, 0.1], [4, 3, 1e5]])
    assert near == pytest.approx(far)
    assert near.sum() == pytest.approx(1)


def test_whole_weights_equal_repeated_rows_in_the_coefficient_table():
    X, y = blobs(60)
    weights = np.arange(60) % 4
    weighted = LogisticRegression(None).fit(X, y, weights).coefficients()
    repeated = LogisticRegression(None).fit(X.repeat(weights, 0), y.repeat(weights)).coefficients()
    np.testing.assert_allclose(weighted.z, repeated.z, rtol=1e-6)


def test_many_classes_give_log_odds_ratios_with_woolfs_errors():
    counts = np.array([[10, 20, 30], [5, 40, 15]])
    table = pl.DataFrame({"g": np.repeat(["u", "v"], 3), "y": list("abcabc")})
    found = LogisticRegression(None).fit(table, "y", counts.ravel()).coefficients()
    assert found.terms == ["(intercept)", "g=v"]
    assert found.estimates[:, 1] == pytest.approx(np.log([4, 1]), abs=1e-7)
    errors = np.sqrt((1 / counts[:, 1:] + 1 / counts[:, :1]).sum(axis=0))
    assert found.standard_errors[:, 1] == pytest.approx(errors)
    assert "Log-odds of 'c' over 'a'" in repr(found)


def test_a_table_that_would_mislead_is_refused_or_flagged():
    X, y = blobs(60, 2)
    with pytest.raises(PriorlyError, match="C=None"):
        LogisticRegression(1).fit(X, y).coefficients()
    with pytest.raises(PriorlyError, match="'0', '2' are not determined"):
        LogisticRegression(None).fit(np.c_[X, 2 * X[:, 0]], y).coefficients()
    assert LogisticRegression(None).fit([[0], [1], [5], [6]], [0, 0, 1, 1]).coefficients().remarks


@pytest.mark.parametrize("model", [LogisticRegression(-1), KNeighborsClassifier(10)])
def test_bad_settings_are_refused(model):
    with pytest.raises(PriorlyError, match="'auto'"):
        model.fit(BASE, LABELS)


@pytest.mark.parametrize(
    ("model", "confusion"),
    [
        (LogisticRegression(None), [[35, 76], [35, 106]]),
        (KNeighborsClassifier(1, standardise=False), [[43, 68], [58, 83]]),
        (KNeighborsClassifier(3, standardise=False), [[48, 63], [55, 86]]),
    ],
)
def test_the_textbooks_stock_market_tables(model, confusion):
    days = datasets.smarket().select("Lag1", "Lag2", "Direction")
    predicted = model.fit(days[:998], "Direction").predict(days[998:])
    assert metrics.confusion_matrix(days[998:, "Direction"], predicted).tolist() == confusion
