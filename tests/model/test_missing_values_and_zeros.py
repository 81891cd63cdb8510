import numpy as np
import pandas as pd
import polars as pl
import pytest
from examples import (
    BASE,
    BIT_LABELS,
    BITS,
    LDA,
    NB,
    QDA,
    WORD_LABELS,
    WORDS,
    X,
    Y,
    close,
    each_gaussian,
    first_probability,
)
from scipy import sparse, stats

from priorly import BernoulliNB, CategoricalNB, ComplementNB, MultinomialNB, NaiveBayes, Notice


@pytest.mark.parametrize(
    ("model", "expected"), [(NB, 0.490327994491), (QDA, 0.490327994491), (LDA, 0.529776661209)]
)
def test_a_missing_cell_is_integrated_out(model, expected):
    probabilities = model().fit(X, Y).predict_proba([[4, np.nan], [np.nan, np.nan], [4, 3]])
    assert probabilities[:, 0] == close([expected, 4 / 9, BASE[model]])


@pytest.mark.parametrize("model", [LDA, QDA])
@pytest.mark.parametrize("copies", [1, 3000])
def test_joint_densities_with_gaps_are_scipys_marginals(model, copies):
    random, labels = np.random.default_rng(1), np.arange(300) % 3
    rows = random.normal(size=(300, 30)) @ random.normal(size=(30, 30)) + labels[:, None]
    fitted = model(store_covariance=True).fit(rows, labels)
    query = np.where(random.random((8, 30)) < 0.3, np.nan, rows[:8])
    covariances = np.broadcast_to(fitted.covariance_, (3, 30, 30))
    expected = [
        [
            stats.multivariate_normal(mean[seen], covariance[seen][:, seen]).logpdf(row[seen])
            for mean, covariance in zip(fitted.means_, covariances, strict=True)
        ]
        for row, seen in zip(query, ~np.isnan(query), strict=True)
    ]
    joint = fitted.predict_joint_log_proba(np.tile(query, (copies, 1)))
    assert joint[-8:] == close(np.log(1 / 3) + np.array(expected))


def test_an_incomplete_row_still_counts():
    rows = X.copy()
    rows[0, 1] = np.nan
    assert first_probability(NB(), rows, Y, [[4, 3]]) == close(0.439846264194)


def test_covariances_come_from_the_rows_that_have_both_columns():
    random = np.random.default_rng(2)
    rows = random.normal(size=(200, 3)) @ np.triu(np.ones((3, 3)))
    rows[random.random(rows.shape) < 0.15] = np.nan
    labels = np.arange(200) % 2
    fitted = QDA(unbiased=True, store_covariance=True).fit(rows, labels)
    assert fitted.covariance_[1] == close(pd.DataFrame(rows[labels == 1]).cov().to_numpy())


@pytest.mark.parametrize("model", [LDA, QDA])
def test_scattered_gaps_in_a_wide_table_leave_enough_to_fit_on(model):
    random, labels = np.random.default_rng(3), np.arange(600) % 2
    rows = random.normal(size=(600, 1)) + 0.5 * random.normal(size=(600, 40))
    rows[:, ::2] += labels[:, None]
    rows[random.random(rows.shape) < 0.3] = np.nan
    assert np.isnan(rows).any(axis=1).all()
    assert model().fit(rows[:400], labels[:400]).score(rows[400:], labels[400:]) > 0.95


def test_a_class_with_no_value_takes_the_overall_distribution():
    rows = np.array([[np.nan], [np.nan], [1], [3], [5], [7]])
    fitted = NB().fit(rows, list("aabbcc"))
    assert (fitted.theta_[0, 0], fitted.var_[0, 0]) == (4, 5)
    assert QDA(store_covariance=True).fit(rows, list("aabbcc")).covariance_[0] == close(5)
    levels = CategoricalNB(alpha=0).fit([[None], ["r"], ["r"], ["g"]], list("abbb"))
    assert np.exp(levels.feature_log_prob_[0][0]) == close([0.5, 0.5])


def test_an_unseen_level_is_missing_and_reported():
    with pytest.warns(Notice, match="not seen in training.*1 in 0"):
        assert first_probability(CategoricalNB(), BITS, BIT_LABELS, [[2, 1]]) == close(4 / 9)


def test_a_declared_level_is_smoothed():
    model = CategoricalNB(min_categories=[3, 2])
    assert first_probability(model, BITS, BIT_LABELS, [[2, 1]]) == close(2 / 5)
    names, query = np.array(["r", "g"])[BITS[:, 0]], {"u": ["b"], "v": [1]}
    for declared in (
        pd.Categorical(names, list("rgb")),
        pl.Series(names, dtype=pl.Enum(list("rgb"))),
    ):
        table = {"u": declared, "v": BITS[:, 1]}
        assert first_probability(NaiveBayes(), table, BIT_LABELS, query) == close(2 / 5)


@pytest.mark.parametrize(
    "names", [(0, 1), (1, 2), (0, 10**9), (-1, 1), (0.2, 0.7), ("r", "g"), (2**60, 2**60 + 1)]
)
def test_codes_are_names(names):
    names = np.array(names)
    chance = first_probability(CategoricalNB(), names[BITS], BIT_LABELS, names[[[1, 1]]])
    assert chance == close(32 / 107)


def test_mixed_columns_count_the_prior_once():
    rows = [[*row, colour] for row, colour in zip(X.tolist(), "rrgrggggr", strict=True)]
    assert first_probability(NaiveBayes(), rows, Y, [[4, 3, "r"]]) == close(0.667529674517)
    assert first_probability(NaiveBayes(), rows, Y, [[4, 3, " R"]]) == close(0.667529674517)


def test_the_mixed_model_of_one_kind_is_the_plain_model():
    assert first_probability(NaiveBayes(), X, Y, [[4, 3]]) == close(BASE[NB])
    assert first_probability(NaiveBayes(), BITS, BIT_LABELS, [[1, 1]]) == close(32 / 107)


def test_poisson_columns_follow_the_formula():
    fitted = NaiveBayes({0: "poisson", 1: "poisson"}).fit(X, Y)
    rates = np.array([[11 / 4, 13 / 4], [31 / 5, 16 / 5]])
    terms = stats.poisson.logpmf([4, 3], rates)
    joint = fitted.predict_joint_log_proba([[4, 3], [4, np.nan]]) - np.log([4 / 9, 5 / 9])
    assert joint == close(np.array([terms.sum(axis=1), terms[:, 0]]))


@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix, sparse.coo_array])
def test_no_smoothing(container):
    fitted = MultinomialNB(alpha=0).fit(container(WORDS), WORD_LABELS)
    probabilities = fitted.predict_proba(container(np.array([[0, 1, 0], [1, 1, 0]])))[:, 0]
    assert probabilities[0] == close(4 / 7)
    assert probabilities[1] == 1
    for alpha, expected in (0, 1 / 7), (1e-17, 1 / 7), ([1, 5], 288 / 743):
        query = container(np.array([[1, 1]]))
        chance = first_probability(BernoulliNB(alpha=alpha), container(BITS), BIT_LABELS, query)
        assert chance == close(expected)


def test_when_every_class_is_impossible_the_limit_is_given():
    fitted = MultinomialNB(alpha=0).fit(WORDS, WORD_LABELS)
    with pytest.warns(Notice, match="every class has probability 0"):
        assert fitted.predict_proba([[1, 0, 1]])[0, 0] == close(32 / 59)
    assert fitted.predict_joint_log_proba([[1, 0, 1]]).tolist() == [[-np.inf, -np.inf]]


@pytest.mark.parametrize("model", [BernoulliNB, CategoricalNB, MultinomialNB, ComplementNB])
def test_no_smoothing_is_the_limit_of_little(model):
    random = np.random.default_rng(4)
    rows, query = random.integers(2, size=(9, 8)), random.integers(2, size=(50, 8))
    none, little = (model(alpha=a).fit(rows, np.arange(9) % 3) for a in (0, 1e-12))
    assert none.predict_proba(query) == pytest.approx(little.predict_proba(query), abs=1e-8)


def test_far_tails_of_counts():
    logs = MultinomialNB().fit(WORDS, WORD_LABELS).predict_log_proba([[3000, 0, 1000]])
    assert logs[0, 1] == close(-2526.14522419)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_missing_bits_are_left_out_of_counts_and_scores(container):
    rows = container(np.array([[1, np.nan], [1, 1], [0, 0], [np.nan, 0]]))
    fitted = BernoulliNB().fit(rows, list("aabb"))
    assert np.exp(fitted.feature_log_prob_) == close(np.array([[3 / 4, 2 / 3], [1 / 3, 1 / 4]]))
    assert fitted.predict_proba(container(np.array([[np.nan, 1]])))[0, 0] == close(8 / 11)


@each_gaussian
def test_masked_cells_are_missing(model):
    query = np.ma.array([[4, 99]], mask=[[False, True]])
    fitted = model().fit(X, Y)
    assert fitted.predict_proba(query) == close(fitted.predict_proba([[4, np.nan]]))
