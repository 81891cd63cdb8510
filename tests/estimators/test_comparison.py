import json
import math
import time

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import priorly
from priorly import PriorlyError, compare, datasets
from priorly.data.tables import Labels
from priorly.training.validation.folds import assign_folds


def blobs(rows=120, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    return random.normal(size=(rows, 2)) + y[:, None], y


class Spy(ClassifierMixin, BaseEstimator):
    """Calls `on_fit` with the training rows, and answers `answer(training rows, new rows)`."""

    def __init__(self, answer=None, on_fit=len):
        self.answer, self.on_fit = answer, on_fit

    def fit(self, X, y):
        self.on_fit(X)
        self.X_, self.classes_ = X, np.unique(y)
        return self

    def predict_proba(self, X):
        chance = np.full(len(X), self.answer(self.X_, X) if self.answer else 0.5)
        return np.c_[1 - chance, chance]


def test_every_built_in_model_runs_on_a_mixed_table():
    started = []
    found = compare(datasets.penguins()[::2], "species", folds=2, progress=started.append)
    assert sorted(started) == sorted(result.name for result in found)
    assert {"naive Bayes", "LDA", "QDA", "regularised DA", "k-NN", "logistic regression"} < {
        *started
    }
    assert [r.log_loss for r in found] == sorted(r.log_loss for r in found)
    assert max(result.test_error for result in found) < 0.1
    assert found["lda"].model.show().schema.target == "species"
    report = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert (report["rows"], report["best"], report["giveaways"]) == (172, found.best.name, [])


def test_figures_equal_refitting_by_hand():
    X, y = blobs()
    found = compare(X, y, models={"ours": "naive-bayes", "theirs": GaussianNB(var_smoothing=0)})
    probabilities = np.empty((len(y), 2))
    folds = assign_folds(Labels(np.arange(2), y), 5, random=np.random.default_rng(0))
    for fold in range(5):
        train, test = folds != fold, folds == fold
        probabilities[test] = (
            GaussianNB(var_smoothing=0).fit(X[train], y[train]).predict_proba(X[test])
        )
    losses, wrong = -np.log(probabilities[np.arange(len(y)), y]), probabilities.argmax(axis=1) != y
    for result in found:
        np.testing.assert_allclose(np.exp(result.log_probabilities), probabilities)
        assert [result.log_loss, result.test_error] == pytest.approx([losses.mean(), wrong.mean()])
        assert [result.log_loss_se, result.test_error_se] == pytest.approx(
            np.std([losses, wrong], axis=1, ddof=1) / math.sqrt(len(y))
        )
        assert result.training_error == pytest.approx(1 - GaussianNB().fit(X, y).score(X, y))
        assert result.gap == pytest.approx(0, abs=1e-12)


def test_the_verdict_tells_a_clear_win_from_chance():
    X, y = blobs()
    assert "more than chance" in compare(X, y, models=["lda", DummyClassifier()]).verdict
    assert "within chance of it" in compare(X, y, models=["lda", "lda"]).verdict


def test_nothing_is_learned_from_noise():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 200)), np.arange(100) % 2
    for result in compare(X, y, models=["knn", "logistic", "rda"], folds=2):
        assert result.test_error > 0.35


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_groups_stop_a_model_from_recognising_its_rows(frame):
    random = np.random.default_rng(0)
    person = np.arange(200) // 5
    table = frame({"x": random.normal(size=40)[person], "person": person, "y": person % 2})
    models = [priorly.baselines.KNeighborsClassifier(1), GaussianNB()]
    assert compare(table, "y", models=models, detect=False)["KNeighborsClassifier"].test_error == 0
    found = compare(table, "y", models=models, groups="person")
    result = found["KNeighborsClassifier"]
    assert result.test_error > 0.25
    assert [each.model.n_features_in_ for each in found] == [1, 1]
    error = result.test_error
    assert result.test_error_se == pytest.approx(math.sqrt(error * (1 - error) / 39))


def test_time_order_never_trains_on_the_present_or_future():
    day = np.random.default_rng(0).permutation(120) // 4
    honest = Spy(lambda past, new: 0.75 if past.max() < new.min() else 0.25)
    found = compare(day[:, None], np.arange(120) % 2, models=[honest], time=day.astype("M8[D]"))
    assert np.array_equal(found.scored_rows, np.flatnonzero(day >= 5))
    assert np.exp(found.best.log_probabilities[:, 1]) == pytest.approx(0.75)
    assert compare(*blobs(), models="lda", time=True).scored_rows.tolist() == list(range(20, 120))


def test_classes_rarer_than_the_folds():
    X, y = blobs(40)
    y[:3] = 7, 8, 8
    found = compare(X, y, models=["naive-bayes", "qda", "knn", "logistic"], folds=3)
    assert not found.skipped
    assert "no training row of 7" in found.notes[0]
    assert all(r.log_probabilities[0, 2] == -np.inf and r.log_loss < 3 for r in found)


def test_rows_of_weight_zero_take_no_part():
    X, y = blobs()
    weights = np.r_[np.zeros(20), np.arange(100) % 3 + 1]
    found = compare(X, y, models=["lda", GaussianNB()], sample_weight=weights)
    expected = compare(X[20:], y[20:], models=["lda", GaussianNB()], sample_weight=weights[20:])
    assert found.scored_rows[0] == 20
    assert [r.log_loss for r in found] == pytest.approx([r.log_loss for r in expected])
    assert found.best.log_loss == pytest.approx(found.best.evaluation.cross_entropy)


def test_a_contestant_that_cannot_run_does_not_stop_the_rest():
    models = {"broken": Spy(on_fit=lambda X: 1 / 0), "margins": LinearSVC(), "<b>": "lda"}
    found = compare(*blobs(), models=models)
    assert [result.name for result in found] == ["<b>"]
    assert found.skipped["broken"] == "ZeroDivisionError: division by zero"
    assert "no probabilities" in found.skipped["margins"]
    assert found.failed == ["broken"]
    assert "<b>" not in found._repr_html_()


def test_the_time_limit_goes_by_size_and_not_by_the_clock():
    X, y = blobs()
    slow = Spy(on_fit=lambda X: time.sleep(0.01))
    found = compare(X, y, models=["naive-bayes", "knn", slow], time_limit=1e-6)
    assert sorted(result.name for result in found) == ["Spy", "naive Bayes"]
    assert "time limit" in found.skipped["k-NN"]
    assert not compare(X, y, models=["knn"], time_limit=None).skipped


def test_a_huge_covariance_is_not_attempted():
    X = np.random.default_rng(0).normal(size=(20, 9000))
    found = compare(X, np.arange(20) % 2, models=["naive-bayes", "qda"])
    assert "time limit" in found.skipped["QDA"]


def test_columns_that_give_the_label_away_are_named():
    random = np.random.default_rng(0)
    y = np.arange(300) % 3
    table = {
        "code": np.array([5, 1, 3])[y],
        "word": np.array(["x", "y", "z"])[y],
        "amount": y + random.random(300) * 0.9,
        "honest": y + random.normal(size=300) / 3,
        "many levels": (np.arange(300) % 199).astype(str),
    }
    found = compare(table, y, models="naive-bayes")
    assert found.giveaways == ["code", "word", "amount"]
    closed = np.where(y == 0, random.normal(size=300), np.nan)
    assert compare({"closed": closed}, y == 0, models="lda").giveaways == ["closed"]
    assert compare(datasets.smarket(), "Direction", models="lda").giveaways == ["Today"]
    assert compare(datasets.default(), "default", models="lda").giveaways == []


def test_the_bayes_classifier_can_compete():
    best = priorly.BayesClassifier({0: priorly.Gaussian([0, 0], 1), 1: priorly.Gaussian([1, 1], 1)})
    X, y = blobs()
    result = compare(X, y, models={"best": best})["best"]
    assert result.test_error == result.training_error == np.mean((X.sum(axis=1) > 1) != y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["forest"]}, "naive-bayes"),
        ({"models": []}, "at least one"),
        ({"folds": 1}, "2 or more"),
        ({"positive": 7}, "not one of"),
        ({"groups": "site"}, "No column"),
        ({"groups": [1, 2]}, "120 labels but 2"),
        ({"groups": [1] * 120}, "one group"),
        ({"groups": [None, 1] * 60}, "missing in 60"),
        ({"time": ["May", "June"] * 60}, "strings"),
        ({"time": [1] * 120}, "earlier rows"),
        ({"time_limit": 0}, "positive number"),
        ({"sample_weight": [0, 1] * 60}, "two classes"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(PriorlyError, match=message):
        compare(*blobs(), **{"models": "lda"} | options)
