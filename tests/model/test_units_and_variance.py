import warnings

import numpy as np
import pytest
from examples import (
    BASE,
    LDA,
    NB,
    QDA,
    QUERY,
    X,
    Y,
    close,
    column,
    each_gaussian,
    first_probability,
)

from priorly import NaiveBayes, Notice, RegularizedDiscriminantAnalysis


@pytest.mark.parametrize(
    ("model", "expected"), [(NB, 0.474792824055), (LDA, 0.559928430243), (QDA, 0.409840978102)]
)
def test_both_divisors(model, expected):
    assert first_probability(model(), X, Y, QUERY) == close(BASE[model])
    assert first_probability(model(unbiased=True), X, Y, QUERY) == close(expected)


@each_gaussian
@pytest.mark.parametrize("unit", [[1, 1e6], [1, 1e9], 1e-3, 1e-5, 1e100, 1e-100, [1e100, 1e-100]])
def test_units_change_nothing_and_raise_no_warning(model, unit):
    with warnings.catch_warnings(action="error"):
        assert first_probability(model(), X * unit, Y, QUERY * unit) == close(BASE[model])


@each_gaussian
@pytest.mark.parametrize("origin", [1.7e9, 1.7e12])
def test_timestamps_whole_and_row_by_row(model, origin):
    assert first_probability(model(), X + origin, Y, QUERY + origin) == close(BASE[model])
    learner = model()
    for row, label in zip(X + origin, Y, strict=True):
        learner.partial_fit([row], [label])
    assert learner.predict_proba(QUERY + origin)[0, 0] == close(BASE[model])


@each_gaussian
def test_float32_is_summed_in_double_precision(model):
    fitted = model().fit(np.tile(X + 1000, (20000, 1)).astype("float32"), np.tile(Y, 20000))
    means = fitted.theta_ if model is NB else fitted.means_
    assert means == close(np.array([[1002.5, 1003], [1006, 1003]]), 1e-13)
    assert fitted.predict_proba(QUERY + 1000)[0, 0] == close(BASE[model])


@pytest.mark.parametrize("solver", ["svd", "lsqr", "eigen"])
@pytest.mark.parametrize("unit", [1, [1, 1000]])
def test_shrinkage_is_towards_the_diagonal(solver, unit):
    assert first_probability(LDA(solver, 0.5), X * unit, Y, QUERY * unit) == close(0.539931807848)


def test_regularised_analysis_at_its_ends():
    def chance(pooling, shrinkage):
        return first_probability(RegularizedDiscriminantAnalysis(pooling, shrinkage), X, Y, QUERY)

    assert chance(0, 0) == close(BASE[QDA])
    assert chance(1, 0) == close(BASE[LDA])
    assert chance(1, 0.5) == close(0.539931807848)
    # Pooled variance 23/9 in the first column; the second has equal means.
    diagonal = 1 / (1 + 5 / 4 * np.exp((1.5**2 - 2**2) / (2 * 23 / 9)))
    assert [chance(0, 1), chance(0.4, 1), chance(1, 1)] == close([diagonal] * 3)


@each_gaussian
@pytest.mark.parametrize("asked", [0.1, 0.11, 1000, 1e5, np.nan])
def test_a_constant_column_is_left_out(model, asked):
    rows = np.c_[X, np.full(9, 0.1)]
    assert first_probability(model(), rows, Y, [[4, 3, asked]]) == close(BASE[model])


@each_gaussian
def test_constancy_survives_rounded_means(model):
    labels, rows = list("aaabbbbbb"), np.c_[X, np.full(9, 0.1)]
    assert first_probability(LDA(), rows, labels, [[4, 3, 0.1]]) == close(0.284467723223)
    assert first_probability(model(), np.full((9, 2), 0.1), Y, QUERY) == close(4 / 9)


@pytest.mark.parametrize("model", [NB, QDA])
@pytest.mark.parametrize("unit", [1, 1e-7, 1e12])
def test_a_class_without_spread_borrows_some(model, unit):
    with pytest.warns(Notice, match="borrow") as told:
        fitted = model().fit(column(5, 5, 5, 4, 6, 8) * unit, list("aaabbb"))
    assert [str(notice.message) for notice in told] == list(fitted.notices_)
    probabilities = fitted.predict_proba(column(5, 5.01) * unit)[:, 0]
    assert probabilities == close([0.747133033745, 0.746406162691])


@pytest.mark.parametrize(
    ("model", "expected"), [(NB, 0.001555692774), (QDA, 0.001555692774), (LDA, 0.000251276421)]
)
def test_one_row_or_one_class(model, expected):
    assert first_probability(model(), column(1, 2, 3, 4, 7), list("aaaab"), [[6.9]]) == close(
        expected
    )
    assert model().fit(X, ["a"] * 9).predict_proba(X).tolist() == [[1]] * 9


@pytest.mark.parametrize(
    ("model", "expected"), [(NB, 1.12535162e-7), (QDA, 1.12535162e-7), (LDA, 0.000335350130)]
)
def test_a_perfect_separator_counts_strongly_and_finitely(model, expected):
    assert first_probability(model(), column(2, 2, 7, 7), list("aabb"), [[7]]) == close(expected)


def test_a_separator_is_named():
    table = {"u": X[:, 0], "v": X[:, 1], "leak": Y == "b"}
    with pytest.warns(Notice, match="'leak'.*label in disguise"):
        chance = first_probability(LDA(), table, Y, {"u": [4], "v": [3], "leak": [True]})
    assert chance == pytest.approx(1.76672594e-8, rel=1e-8)


@pytest.mark.parametrize("model", [LDA, QDA])
@pytest.mark.parametrize("query", [[4, 3, 7], [4, 3, np.nan], [np.nan, 3, 7]])
def test_a_redundant_column_counts_once(model, query):
    assert first_probability(model(), np.c_[X, X.sum(1)], Y, [query]) == close(BASE[model])


@pytest.mark.parametrize("unit", [1, [1e-6, 1e9]])
def test_a_class_on_a_line(unit):
    rows = np.array([(0, 0), (1, 1), (2, 2), (1, 3), (3, 1), (4, 4), (2, 5)]) * unit
    assert first_probability(QDA(), rows, list("aaabbbb"), np.array([[1, 1.5]]) * unit) == close(
        0.877941893090
    )


@pytest.mark.parametrize("model", [LDA, QDA, RegularizedDiscriminantAnalysis])
def test_more_columns_than_rows(model):
    random, labels = np.random.default_rng(0), np.arange(12) % 3
    rows = random.normal(size=(12, 30))
    rows[:, :5] += 2 * labels[:, None]
    query, units, order = (
        random.normal(size=(6, 30)),
        10.0 ** np.arange(-15, 15),
        np.arange(30)[::-1],
    )
    fitted = model().fit(rows, labels)
    logs = fitted.predict_log_proba(query)
    assert np.exp(logs).sum(axis=1) == close(np.ones(6))
    other = model().fit((rows * units)[:, order], labels)
    assert other.predict_log_proba((query * units)[:, order]) == close(logs)
    assert 0 < fitted.shrinkage_ <= 1


def test_variance_shares_with_more_columns_than_rows():
    rows = np.random.default_rng(0).normal(size=(12, 30))
    shares = LDA().fit(rows, np.arange(12) % 3).explained_variance_ratio_
    assert shares.min() >= 0
    assert shares.sum() == close(1)


def test_far_tails():
    logs = LDA().fit(X, Y).predict_log_proba([[30, 3], [1000, 3]])
    assert logs[:, 0] == close([-61.6720071877, -2376.44473446])
    assert logs[0, 1] == pytest.approx(-np.exp(-61.6720071877), rel=1e-8, abs=0)
    for model in NB, QDA:
        assert model().fit(X, Y).predict_proba([[1e100, 3]]).tolist() == [[0, 1]]


@pytest.mark.parametrize("model", [NB, LDA, QDA, NaiveBayes])
@pytest.mark.parametrize("huge", [1e200, np.inf, -np.inf])
def test_a_value_too_large_to_square_is_refused_by_column(model, huge):
    with pytest.raises(ValueError, match="Column 'v'"):
        model().fit({"u": X[:, 0], "v": X[:, 1]}, Y).predict({"u": [1.0], "v": [huge]})
    for row in 0, 5:
        with pytest.raises(ValueError, match="Column 'v'"):
            model().fit({"u": X[:, 0], "v": np.where(np.arange(9) == row, huge, 1)}, Y)


@pytest.mark.parametrize("model", [NB, QDA])
def test_a_distance_too_large_to_square_is_refused_by_column(model):
    with pytest.raises(ValueError, match="Column 1"):
        model().fit(X * 1e-100, Y).predict_proba([[0, 1e100]])


def test_a_lightly_weighted_outlier_does_not_swamp_the_variance():
    values = np.r_[1e9, np.tile([1.0, 3.0], 500)]
    weights = np.r_[1e-30, np.ones(1000)]
    assert NB().fit(values[:, None], np.zeros(1001), weights).var_[0, 0] == close(1)
