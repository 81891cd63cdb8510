"""Counts that are kept entry by entry give what arrays give, in far less memory."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import priorly
from priorly import AutoBayes, NaiveBayes
from priorly.autobayes.terms import known_groups
from priorly.model.forms.sparse_lookup import SparseLookup
from priorly.model.statistics import class_tables

pytestmark = pytest.mark.filterwarnings("ignore::priorly.Notice")


def table(n_rows=400, n_levels=60, n_classes=5):
    random = np.random.default_rng(0)
    level = random.integers(n_levels, size=n_rows)
    y = np.where(random.random(n_rows) < 0.8, level, random.integers(999, size=n_rows)) % n_classes
    names = np.array(["".join(row) for row in random.choice(list("abcdefgh"), (n_levels, 9))])
    words = names[(y[:, None] + random.integers(9, size=(n_rows, 3))) % n_levels]
    X = {
        "shop": [name if random.random() < 0.9 else None for name in names[level].tolist()],
        "town": names[(y + random.integers(3, size=n_rows)) % 7],
        "note": [" ".join(row) for row in words],
    }
    return pl.DataFrame(X), np.array([f"class {label}" for label in y])


def keep_only_entries(monkeypatch):
    monkeypatch.setattr(class_tables, "_SMALL_CELLS", 0)
    monkeypatch.setattr(class_tables, "_CELLS_FOR_EACH_ENTRY", 0)


def is_sparse(model):
    return any(isinstance(form, SparseLookup) for form in model.classifier_.model.forms)


KINDS = {"shop": "categorical", "town": "categorical", "note": "text"}
MODELS = {
    "smoothed": lambda: NaiveBayes(KINDS),
    "unsmoothed": lambda: NaiveBayes(KINDS, alpha=0),
    "tuned": lambda: NaiveBayes(KINDS, alpha="auto"),
    "auto": lambda: AutoBayes(KINDS, interactions="none"),
    "auto with a key": lambda: AutoBayes(KINDS, group="town", interactions="none"),
}


@pytest.mark.parametrize("name", MODELS)
def test_entries_and_arrays_give_the_same_model(name, monkeypatch, tmp_path):
    X, y = table()

    def answers():
        model = MODELS[name]().fit(X[:300], y[:300], sample_weight=1 + np.arange(300) % 3)
        model = model.merge(model.fit_like(X[300:350], ["new", *y[301:350]]))
        model.forget(X[310:330], y[310:330]).save(tmp_path / "model")
        model = priorly.load(tmp_path / "model")
        assert_allclose(model.explain(X).probabilities, model.predict_proba(X), atol=1e-9)
        bits = model.classifier_.model.likelihoods[0].information(model.classifier_.model.priors)
        return is_sparse(model), model.predict_proba(X), bits

    dense = answers()
    keep_only_entries(monkeypatch)
    monkeypatch.setattr(known_groups, "is_dense", lambda *_: True)  # so that it plans alike
    sparse = answers()
    assert (dense[0], sparse[0]) == (False, True)
    assert_allclose(sparse[1], dense[1], atol=1e-6)
    assert_allclose(sparse[2], dense[2])


def test_known_groups_score_alike_from_entries(monkeypatch):
    X, y = table()
    model = AutoBayes(group="shop", interactions="none").fit(X.drop("note"), y)
    keep_only_entries(monkeypatch)
    twin = model.fit_like(X.drop("note"), y)
    assert "same group" in str(twin.classifier_) and is_sparse(twin)
    assert_allclose(twin.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("alpha", [0, 2])
def test_draws_from_entries_follow_the_smoothed_counts(alpha, monkeypatch):
    keep_only_entries(monkeypatch)
    model = NaiveBayes(alpha=alpha).fit({"level": list("xxxyyz")}, list("aaaabb"))
    rows, labels = model.sample(30_000, random_state=0)
    drawn = np.asarray(rows["level"])[np.asarray(labels) == "a"]
    expected = (np.array([3, 1, 0]) + alpha) / (4 + 3 * alpha)
    assert_allclose([np.mean(drawn == level) for level in "xyz"], expected, atol=0.015)


def test_memory_follows_the_counts_that_are_not_zero():
    X, y = table(n_rows=30_000, n_levels=30_000, n_classes=500)
    NaiveBayes(KINDS).fit(X[:9000], y[:9000]).predict(X[:50])  # loads the kernels
    tracemalloc.start()
    model = NaiveBayes(KINDS).fit(X, y)
    model.predict(X[:50])
    model.sample(5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert is_sparse(model)
    assert peak < 8 * X["shop"].n_unique() * 500 / 2
