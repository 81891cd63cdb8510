"""Unusual types and settings that must give the plain answer or name their cause."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from examples import BASE, LDA, NB, QUERY, X, Y, close
from scipy import sparse, stats
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

import priorly
from priorly import (
    BayesClassifier,
    Gaussian,
    MultinomialNB,
    NaiveBayes,
    PriorlyError,
    cross_val_predict,
    metrics,
)

TABLE = pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "label": Y})


def test_an_unbiased_model_with_an_empty_cell_of_the_table_loads(tmp_path):
    NB(unbiased=True).fit([[1, 1], [2, 2], [3, np.nan], [5, np.nan]], list("aabb")).save(
        tmp_path / "m"
    )
    assert priorly.load(tmp_path / "m").var_.tolist() == [[0.5, 0.5], [2, 0.25]]


@pytest.mark.parametrize("folds", [3, np.int64(3)])
def test_groups_are_kept_apart_however_they_are_given(folds):
    groups = np.arange(9) % 3
    found = cross_val_predict(NB(), TABLE.assign(site=groups), "label", folds, groups="site")
    expected = NB().fit(X[groups != 0], Y[groups != 0]).predict_proba(X[groups == 0])
    assert found[groups == 0] == close(expected)


@pytest.mark.parametrize("cv", [5.0, "five", [(np.arange(0), np.arange(9))]])
def test_bad_folds(cv):
    with pytest.raises(PriorlyError, match="folds"):
        cross_val_predict(NB(), X, Y, cv)


def test_a_lone_spelling_left_out_is_read_as_its_twin():
    colours, labels = {"c": ["red"] * 5 + ["blue"] * 5 + ["Red"]}, [0] * 5 + [1] * 5 + [0]
    assert cross_val_predict(NaiveBayes(), colours, labels, "loo")[-1, 0] == close(6 / 7)


def test_the_target_may_be_named_when_scoring():
    fitted = NB().fit(TABLE, "label")
    assert fitted.score(TABLE, "label") == (fitted.predict(X) == Y).mean()


def test_dates_are_the_same_levels_declared_or_not():
    days = pd.DataFrame({"day": pd.Categorical(pd.to_datetime(["2020", "2021"] * 3))})
    fitted = NaiveBayes().fit(days, ["a", "b"] * 3)
    assert fitted.predict_proba(days.astype("M8[ns]"))[0, 0] == close(4 / 5)
    assert set(fitted.sample(50, 0)[0]["day"]) == set(days["day"])


@pytest.mark.parametrize(
    "cell", [lambda n: dt.time(int(n)), lambda n: pd.Period("2020-01-01") + int(n), dt.timedelta]
)
def test_times_of_any_type_are_numbers(cell):
    fitted = NaiveBayes().fit(TABLE.assign(u=list(map(cell, X[:, 0]))), "label")
    assert fitted.predict_proba(pd.DataFrame({"u": [cell(4)], "v": [3]}))[0, 0] == close(BASE[NB])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (pl.Series(np.ones((9, 3))), "'odd'.*not a list"),
        (pd.Series([{"a": 1}] * 9), "'odd'.*not a dict"),
        (pd.Series([0.5] * 8 + ["?"]), r"'odd' mixes measurements with '\?'"),
    ],
)
def test_columns_of_no_kind_are_named(cells, cause):
    with pytest.raises(PriorlyError, match=cause):
        NaiveBayes().fit({"u": X[:, 0], "odd": cells}, Y)


@pytest.mark.parametrize("model", [NB, LDA])
def test_an_empty_column_is_drawn_empty(model):
    fitted = model().fit(np.c_[X, np.full(9, np.nan)], Y)
    assert np.isnan(fitted.sample(5, 0)[0]).all(axis=0).tolist() == [False, False, True]
    assert fitted.predict_proba(np.c_[QUERY, 1])[0, 0] == close(BASE[model])


def test_no_texts_and_a_bare_text():
    fitted = NaiveBayes().fit(["one two", "three"], ["a", "b"])
    assert fitted.predict_proba([]).shape == (0, 2)
    with pytest.raises(PriorlyError, match="in a list"):
        fitted.predict("one")


def test_changed_parameters_are_never_silently_ignored():
    fitted = (
        MultinomialNB(fit_prior=False).partial_fit(X, Y, classes=Y).partial_fit(X, Y, classes=Y)
    )
    assert fitted.with_priors([0.9, 0.1]).with_priors(None).class_prior_.tolist() == [0.5, 0.5]
    with pytest.raises(PriorlyError, match="parameters changed"):
        fitted.set_params(alpha=100).partial_fit(X, Y)


def test_new_priors_follow_the_sorted_classes_of_known_distributions():
    best = BayesClassifier({"z": Gaussian(0, 1), "a": Gaussian(2, 1)})
    assert best.with_priors([0.8, 0.2]).class_prior_.tolist() == [0.8, 0.2]


def test_the_joint_density_is_zero_outside_every_support():
    best = BayesClassifier({"a": stats.gamma(2), "b": stats.uniform(1, 2)})
    assert np.isneginf(best.predict_joint_log_proba([-1])).all()


def test_scores_in_a_frame_go_by_their_names():
    y, probabilities = (
        list("abab"),
        pd.DataFrame({"b": [0.1, 0.9, 0.2, 0.7], "a": [0.9, 0.1, 0.8, 0.3]}),
    )
    assert metrics.roc_auc(y, metrics.log_odds(np.log(probabilities))) == 1
    assert metrics.roc_auc(y, probabilities[["a"]].add_prefix("p_")) == 1
    assert metrics.roc_auc(y, probabilities, classes=["a", "b"]) == 1


def test_the_brier_score_of_one_class_among_three():
    probabilities = [[0.5, 0.3, 0.2], [0.2, 0.6, 0.2], [0.1, 0.1, 0.8]]
    assert metrics.brier_score([0, 1, 2], probabilities, positive=1) == close(
        (0.09 + 0.16 + 0.01) / 3
    )


def test_labels_of_another_type_are_not_scored_as_all_wrong():
    with pytest.raises(PriorlyError, match="as they were in training"):
        priorly.evaluate(NB().fit(X, Y), X, (Y == "b").astype(int))


@pytest.mark.parametrize("rows", [sparse.coo_matrix(X), {"u": X[:, 0], "v": X[:, 1]}])
def test_another_librarys_contestant_reads_any_container(rows):
    found, plain = (
        priorly.compare(r, Y, models=[LogisticRegression()], folds=2) for r in (rows, X)
    )
    assert found.best.log_loss == close(plain.best.log_loss, 1e-4)


def test_a_few_gaps_do_not_leave_a_covariance_nearly_singular():
    rows, labels = load_breast_cancer(return_X_y=True)
    random = np.random.default_rng(70)
    train, test = np.split(random.permutation(569), [379])
    gappy = np.where(random.random(rows[train].shape) < 0.005, np.nan, rows[train])
    assert (
        priorly.evaluate(LDA().fit(gappy, labels[train]), rows[test], labels[test]).cross_entropy
        < 0.3
    )


@pytest.mark.parametrize(("shrinkage", "rows"), [(0.5, slice(None)), (None, slice(None, None, 35))])
def test_the_names_of_levels_do_not_matter_to_shrunk_lda(shrinkage, rows):
    table = priorly.datasets.penguins().drop_nulls()
    renamed = table.with_columns(pl.col("island").replace("Biscoe", "Zed"))
    first, second = (LDA(shrinkage=shrinkage).fit(t[rows], "species") for t in (table, renamed))
    assert first.shrinkage_ > 0
    assert first.predict_log_proba(table) == close(second.predict_log_proba(renamed))


def test_fitted_attributes_cannot_change_the_model():
    fitted = MultinomialNB().fit([[3, 0], [0, 3]], [0, 1])
    fitted.class_count_[0] = 99
    with pytest.raises(ValueError, match="read-only"):
        fitted.feature_count_[0] = 99
    assert fitted.with_priors(None).predict_proba([[1, 0]])[0, 0] == close(0.8)


def test_a_gap_beside_redundant_columns():
    extra = np.array([3, 1, 4, 1, 5, 9, 2, 6, 5.0])
    fitted = LDA().fit(np.c_[X, X.sum(1), extra], Y)
    assert fitted.predict_proba([[4, 3, 7, np.nan]])[0, 0] == close(BASE[LDA])


def test_drawing_mixed_levels_and_numbers_read_as_text():
    table = {"level": ["a", 1] * 2, "text": [12, 34] * 2}
    drawn, _ = NaiveBayes({"text": "text"}).fit(table, [0, 0, 1, 1]).sample(50, 0)
    assert set(drawn["level"]) == {"a", "1"}
    assert set(" ".join(drawn["text"]).split()) == {"12", "34"}


def test_a_single_bin_is_reported():
    with pytest.warns(priorly.Notice, match="one bin"):
        NaiveBayes({0: "binned"}).partial_fit([[1.5]], ["a"])
