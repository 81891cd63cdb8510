import json
import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, logsumexp
from sklearn import metrics as peer
from sklearn.calibration import calibration_curve as peer_calibration

from priorly import Notice, PriorlyError, metrics
from priorly._runtime.threads import thread_limit

seeds = st.integers(0, 10**6)
NAMES = np.array(["ant", "bee", "cat", "dog"])


def predictions(seed, classes, rows=60):
    """Labels, probabilities with ties, and whole weights of which some are zero."""
    random = np.random.default_rng(seed)
    codes = np.r_[np.arange(classes), np.arange(classes), random.integers(classes, size=rows)]
    raw = random.integers(1, 5, (len(codes), classes)) + np.eye(classes)[codes]
    weights = np.r_[np.ones(2 * classes, int), random.integers(0, 4, rows)]
    return NAMES[codes], raw / raw.sum(axis=1, keepdims=True), weights


@pytest.mark.parametrize(
    ("y", "score", "expected"),
    [
        ([0, 0, 1, 1, 1], [0.2, 0.6, 0.6, 0.6, 0.9], 5 / 6),
        ([0, 0, 1, 1], [-np.inf, 1, 0, np.inf], 3 / 4),
        ([0, 0, 1, 1], [0.9, 0.8, 0.2, 0.1], 0),
        ([0, 1, 0, 1], [np.inf, np.inf, 0.0, -0.0], 1 / 2),
    ],
)
def test_auc_counts_ties_half_ranks_infinities_and_never_flips(y, score, expected):
    assert metrics.roc_auc(y, score) == pytest.approx(expected)
    assert metrics.roc_auc(y, score, sample_weight=[1e-10] * len(y)) == pytest.approx(expected)


def test_auc_of_one_class_is_nan_with_the_reason():
    for y in (["a", "a"], [1, 1], [False, False]):
        with pytest.warns(Notice, match="both positive and negative"):
            auc = metrics.roc_auc(y, [0.1, 0.9])
        assert math.isnan(auc)
        assert "undefined" in auc.reason


def test_a_class_without_rows_is_left_out_of_the_mean_auc():
    rows = [[0.6, 0.3, 0.1], [0.2, 0.7, 0.1]]
    with pytest.warns(Notice, match="'c'"):
        assert metrics.roc_auc(["a", "b"], rows, classes=["a", "b", "c"]) == 1


def test_the_positive_class_is_shown_and_can_be_chosen():
    y, score = ["ham", "ham", "spam"], [0.1, 0.4, 0.3]
    assert repr(metrics.roc_auc(y, [1, 2, 3])) == "1.0 (positive class 'spam')"
    chosen = metrics.precision(y, ["ham", "spam", "spam"], positive="HAM")
    assert (chosen, chosen.positive) == (1, "ham")
    assert metrics.roc_curve(y, score, positive="ham").positive == "ham"
    assert (f"{chosen}", json.dumps(chosen)) == ("1.0", "1.0")
    assert pickle.loads(pickle.dumps(chosen)).positive == "ham"


@given(seeds, st.integers(2, 4), st.booleans())
def test_rates_match_scikit_learn(seed, classes, weighted):
    y, probabilities, weights = predictions(seed, classes)
    predicted, options = NAMES[probabilities.argmax(axis=1)], {"sample_weight": weights}
    options = options if weighted else {}
    assert np.array_equal(
        metrics.confusion_matrix(y, predicted, **options),
        peer.confusion_matrix(y, predicted, **options),
    )
    accuracy = peer.accuracy_score(y, predicted, **options)
    assert metrics.accuracy(y, predicted, **options) == pytest.approx(accuracy)
    assert metrics.error_rate(y, predicted, **options) == pytest.approx(1 - accuracy)
    assert metrics.specificity(y, predicted, positive="ant", **options) == pytest.approx(
        peer.recall_score(y != "ant", predicted != "ant", **options)
    )
    pairs = [
        (metrics.recall, peer.recall_score),
        (metrics.precision, peer.precision_score),
        (metrics.f1, peer.f1_score),
    ]
    average = ["macro", "weighted", "micro"][seed % 3]
    for ours, theirs in pairs:
        assert ours(y, predicted, average=average, **options) == pytest.approx(
            theirs(y, predicted, average=average, zero_division=0, **options)
        )
        assert ours(y, predicted, positive="ant", **options) == pytest.approx(
            theirs(y == "ant", predicted == "ant", **options)
        )


@given(seeds, st.integers(2, 4), st.booleans())
def test_scores_match_scikit_learn(seed, classes, weighted):
    y, rows, weights = predictions(seed, classes)
    options = {"sample_weight": weights} if weighted else {}
    hot = y[:, None] == NAMES[:classes]
    loss = peer.log_loss(y, rows, **options)
    assert metrics.cross_entropy(y, rows, **options) == pytest.approx(loss)
    assert metrics.cross_entropy(y, np.log(rows), log=True, **options) == pytest.approx(loss)
    assert metrics.brier_score(y, rows, **options) == pytest.approx(
        peer.brier_score_loss(y, rows, **options)
    )
    columns = [1] if classes == 2 else range(classes)
    for ours, theirs in [
        (metrics.roc_auc, peer.roc_auc_score),
        (metrics.average_precision, peer.average_precision_score),
    ]:
        expected = np.mean([theirs(hot[:, k], rows[:, k], **options) for k in columns])
        assert ours(y, rows, **options) == pytest.approx(expected)


@given(seeds, st.booleans())
def test_curves_match_scikit_learn(seed, weighted):
    y, rows, weights = predictions(seed, 3)
    options = {"sample_weight": weights} if weighted else {}
    expected = peer.roc_curve(y == "bee", rows[:, 1], drop_intermediate=False, **options)
    np.testing.assert_allclose(
        list(metrics.roc_curve(y, rows, positive="bee", **options)), expected
    )
    precision, recall, cuts = peer.precision_recall_curve(y == "bee", rows[:, 1], **options)
    np.testing.assert_allclose(
        list(metrics.precision_recall_curve(y, rows, positive="bee", **options)),
        [precision[-2::-1], recall[-2::-1], cuts[::-1]],
    )


@given(seeds)
def test_a_vector_is_the_positive_column(seed):
    y, rows, _ = predictions(seed, 2)
    for measure in (metrics.cross_entropy, metrics.brier_score, metrics.roc_auc):
        assert measure(y, rows[:, 1]) == pytest.approx(measure(y, rows))
        assert measure(y, rows[:, 0], positive="ant") == pytest.approx(measure(y, rows))
    assert metrics.cross_entropy(y, np.log(rows[:, 1]), log=True) == pytest.approx(
        peer.log_loss(y, rows)
    )


@given(seeds)
def test_whole_weights_equal_repeated_rows(seed):
    y, rows, weights = predictions(seed, 2)
    other = np.random.default_rng(seed).normal(size=len(y))
    copies = np.repeat(np.arange(len(y)), weights)
    weighted = metrics.auc_interval(y, rows, sample_weight=weights)
    assert weighted.low == pytest.approx(metrics.auc_interval(y[copies], rows[copies]).low)
    assert metrics.auc_test(y, rows, other, sample_weight=weights).z == pytest.approx(
        metrics.auc_test(y[copies], rows[copies], other[copies]).z
    )
    for strategy in ("uniform", "quantile"):
        weighted = metrics.calibration_curve(y, rows, strategy=strategy, sample_weight=weights)
        repeated = metrics.calibration_curve(y[copies], rows[copies], strategy=strategy)
        assert weighted.observed == pytest.approx(repeated.observed)


def test_calibration_matches_scikit_learn_and_judges_many_classes_on_the_top_one():
    random = np.random.default_rng(0)
    probabilities = np.r_[0, 0.5, 1, random.random(500)]
    y = random.random(len(probabilities)) < probabilities
    curve = metrics.calibration_curve(y, probabilities, bins=6)
    np.testing.assert_allclose(
        [curve.observed, curve.predicted], peer_calibration(y, probabilities, n_bins=6)
    )
    top = metrics.calibration_curve(list("abc"), [[0.8, 0.1, 0.1]] * 3)
    assert top.error == pytest.approx(0.8 - 1 / 3)


@pytest.mark.parametrize(
    "wrap",
    [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array],
    ids=["list", "numpy", "pandas", "categorical", "polars", "arrow"],
)
def test_labels_come_in_any_container(wrap):
    y, predicted = wrap(["b", "a", "b", "a"]), wrap(["b", "b", "b", "a"])
    assert metrics.confusion_matrix(y, predicted).tolist() == [[1, 1], [0, 2]]
    assert metrics.roc_auc(y, wrap([0.9, 0.6, 0.5, 0.1])) == 0.75


def test_columns_follow_classes_or_a_frames_names():
    y, rows, expected = ["spam", "ham"], [[0.9, 0.1], [0.2, 0.8]], 0.164252033486
    assert metrics.cross_entropy(y, rows, classes=["spam", "ham"]) == pytest.approx(expected)
    for frame in (
        pd.DataFrame(rows, columns=["spam", "ham"]),
        pl.DataFrame(rows, schema=["p_spam", "p_ham"], orient="row"),
    ):
        assert metrics.cross_entropy(y, frame) == pytest.approx(expected)
        assert metrics.roc_auc(y, frame).positive == "spam"


def test_probability_zero_costs_infinity_unless_clipped_or_weightless():
    y, rows = [0, 1], [[0.5, 0.5], [1.0, 0.0]]
    with pytest.warns(Notice, match="probability 0"):
        assert metrics.cross_entropy(y, rows) == math.inf
    assert metrics.cross_entropy(y, rows, clip=1e-15) == pytest.approx(-math.log(0.5e-15) / 2)
    assert metrics.cross_entropy(y, rows, sample_weight=[1, 0]) == pytest.approx(math.log(2))


def test_a_label_without_a_column_is_infinitely_surprising():
    with pytest.warns(Notice, match="no class 'c'"):
        assert metrics.cross_entropy(["a", "c"], [[0.5, 0.5]] * 2, classes=["a", "b"]) == math.inf
    with pytest.warns(Notice, match="no class 'c'"):
        assert metrics.cross_entropy(["a", "c"], [0.5, 0.5], classes=["a", "b"]) == math.inf


def test_confusion_keeps_empty_classes_and_unlisted_labels():
    confusion = metrics.confusion_matrix(["b", "z"], ["b", "a"], classes=["b", "a", "c"])
    assert confusion.classes == ["b", "a", "c", "z"]
    assert confusion.tolist() == [[1, 0, 0, 0], [0] * 4, [0] * 4, [0, 1, 0, 0]]


def test_labels_that_differ_in_case_stay_apart():
    assert metrics.confusion_matrix(["aa", "Aa"], ["Aa", "Aa"]).tolist() == [[1, 0], [1, 0]]


def test_a_lone_label_is_scored_when_its_side_is_known():
    assert metrics.cross_entropy([1, 1], [0.5, 0.25]) == pytest.approx(1.5 * math.log(2))
    assert metrics.brier_score(["ham"], [0.25], positive="spam") == 0.0625
    assert metrics.specificity(["ham"], ["ham"], positive="spam") == 1


def test_an_undefined_rate_is_nan_with_the_reason():
    with pytest.warns(Notice, match="no row was predicted as 1"):
        assert math.isnan(metrics.precision([0, 1], [0, 0]))


@given(seeds, st.integers(2, 5), st.sampled_from([1, 30, 2000]))
def test_log_odds_keep_their_digits_in_the_tails(seed, classes, scale):
    joint = np.random.default_rng(seed).normal(size=(20, classes)) * scale
    rest = [logsumexp(np.delete(joint, k, axis=1), axis=1) for k in range(classes)]
    np.testing.assert_allclose(
        metrics.log_odds(log_softmax(joint, axis=1)), joint - np.transpose(rest), atol=1e-9
    )


def test_log_odds_of_certainty_are_infinite():
    assert metrics.log_odds([[0, -np.inf, -np.inf]]).tolist() == [[np.inf, -np.inf, -np.inf]]


def test_many_rows_give_the_same_on_any_number_of_threads():
    random = np.random.default_rng(0)
    y, probabilities = random.integers(2, size=600_000), random.random(600_000)

    def figures(threads):
        with thread_limit(threads):
            scores = metrics.roc_auc(y, probabilities), metrics.cross_entropy(y, probabilities)
            return *scores, metrics.accuracy(y, probabilities > 0.5)

    ranks = probabilities.argsort().argsort()[y == 1]
    auc = (ranks.mean() - (len(ranks) - 1) / 2) / (len(y) - len(ranks))
    loss = -np.log(np.where(y, probabilities, 1 - probabilities)).mean()
    assert (
        figures(1) == figures(3) == pytest.approx((auc, loss, np.mean(y == (probabilities > 0.5))))
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.roc_auc([0, 1], [0.5, np.nan]), "NaN"),
        (lambda: metrics.roc_auc([0, 1], [None, 1], sample_weight=[1, 2]), "NaN"),
        (lambda: metrics.roc_auc([0, 1], ["a", "b"]), "must be numbers"),
        (lambda: metrics.roc_auc([0, 1], [1, 2, 3]), "2 labels but 3"),
        (lambda: metrics.roc_auc([0, 1, 2], [1, 2, 3]), "which class is positive"),
        (lambda: metrics.roc_auc(["a", "b"], [1, 2], positive="c"), "not one of"),
        (lambda: metrics.roc_auc([], []), "no rows"),
        (lambda: metrics.roc_curve([1, 1], [1, 2]), "both kinds"),
        (lambda: metrics.cross_entropy([0, 1], [[0.2] * 5] * 2), "5 columns"),
        (lambda: metrics.cross_entropy([0, 1], [[0.2, 0.2]] * 2), "sum to 1"),
        (lambda: metrics.cross_entropy([0, 1], [[np.nan, 1]] * 2), "nan"),
        (lambda: metrics.cross_entropy([0, 1], [[-5, -9]] * 2, log=True), "sum to 1"),
        (lambda: metrics.cross_entropy(["a"], [[0.5, 0.5]]), "classes="),
        (lambda: metrics.brier_score([0, 1], [0.5, 1.5]), "1.5"),
        (lambda: metrics.accuracy([0, 1], ["0", "1"]), "different types"),
        (lambda: metrics.accuracy([0, 1], [0.2, 0.7]), "continuous"),
        (lambda: metrics.accuracy([0, None], [0, 1]), "missing"),
        (lambda: metrics.accuracy([0, 1], [0, 1], sample_weight=[1, -1]), "negative"),
        (lambda: metrics.f1([0, 1], [0, 1], average="mean"), "macro"),
        (lambda: metrics.auc_interval([0, 1], [0, 1], level=95), "0.95"),
        (lambda: metrics.calibration_curve([0, 1], [0, 1], bins=0), "whole number"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(PriorlyError, match=message):
        call()


def test_identical_rankings_do_not_differ():
    test = metrics.auc_test([0, 1, 0, 1], [1, 2, 3, 4], [10, 20, 30, 40])
    assert (test.difference, test.z, test.p_value) == (0, 0, 1)


@pytest.mark.parametrize("labels", [[False, True], [3, 31], [3, 32], [-1, 1], [0, 10**12]])
def test_arrays_of_whole_numbers_keep_their_labels(labels):
    confusion = metrics.confusion_matrix(np.take(labels, [0, 1, 1]), np.take(labels, [1, 1, 1]))
    assert (repr(confusion.classes), confusion.tolist()) == (repr(labels), [[0, 1], [0, 2]])


@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], [1, 3], [0, 2]])
def test_long_arrays_of_two_numbers_keep_their_labels(labels):
    auc = metrics.roc_auc(np.repeat(labels, 70_000), np.arange(140_000))
    assert (auc, auc.positive) == (1, labels[1])
