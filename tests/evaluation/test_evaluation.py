import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax
from sklearn import metrics as peer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

import priorly
from priorly import PriorlyError
from priorly.evaluation import Evaluator, evaluate
from priorly.evaluation.decision import Decision
from priorly.evaluation.metrics import running


def noisy(seed, classes, rows):
    random = np.random.default_rng(seed)
    y = np.r_[np.arange(classes), random.integers(classes, size=rows - classes)]
    return log_softmax(random.normal(size=(rows, classes)) + np.eye(classes)[y], axis=1), y


def evaluated(logs, y, classes, **rule):
    evaluator = Evaluator(classes, Decision(**rule))
    evaluator.add(logs, y)
    return evaluator.result()


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([1, 7, 50]), st.booleans())
def test_batches_add_up_to_scikit_learns_figures(seed, classes, step, weighted):
    logs, y = noisy(seed, classes, 50)
    weights = np.random.default_rng(seed).random(50) + 0.1 if weighted else None
    evaluator = Evaluator(range(classes))
    for start in range(0, 51, step):
        rows = slice(start, start + step)
        evaluator.add(logs[rows], y[rows], None if weights is None else weights[rows])
    result, probabilities, options = evaluator.result(), np.exp(logs), {"sample_weight": weights}
    score = probabilities[:, 1] if classes == 2 else probabilities
    assert result.rows == 50
    np.testing.assert_allclose(
        result.confusion, peer.confusion_matrix(y, logs.argmax(1), **options)
    )
    assert result.cross_entropy == pytest.approx(peer.log_loss(y, probabilities, **options))
    assert result.brier_score == pytest.approx(peer.brier_score_loss(y, probabilities, **options))
    assert result.roc_auc == pytest.approx(
        peer.roc_auc_score(y, score, multi_class="ovr", **options)
    )


def test_a_long_stream_of_many_classes_is_binned_and_says_so(monkeypatch):
    monkeypatch.setattr(running, "EXACT_CELLS", 24_000)
    logs, y = noisy(0, 3, 20_000)
    evaluator = Evaluator(range(3))
    for rows in np.split(np.arange(20_000), 10):
        evaluator.add(logs[rows], y[rows])
    result = evaluator.result()
    assert not evaluator.auc.kept
    assert "approximate" in result.notes[0]
    expected = peer.roc_auc_score(y, np.exp(logs), multi_class="ovr")
    assert result.roc_auc == pytest.approx(expected, abs=1e-4)


def test_figures_come_from_log_odds_not_rounded_probabilities():
    model = GaussianNB(var_smoothing=0).fit([[-1], [1], [9], [11]], [0, 0, 1, 1])
    result = evaluate(model, [[10], [11], [12], [13]], [0, 0, 1, 1])
    assert (result.roc_auc, result.cross_entropy) == pytest.approx((1, 27.5))


def test_margins_restore_what_a_foreign_model_rounded_away():
    model = LogisticRegression().fit([[-1], [1], [9], [11]], [0, 0, 1, 1])
    X = [[1000], [1100], [1200], [1300]]
    result = evaluate(model, X, [0, 0, 1, 1])
    assert result.roc_auc == 1
    assert result.cross_entropy == pytest.approx(model.decision_function(X)[:2].sum() / 4)


def test_a_label_the_model_never_saw_is_an_error_with_its_own_row():
    evaluator = Evaluator(["a", "b"])
    evaluator.add(np.log([[0.9, 0.1], [0.2, 0.8]]), ["a", "b"])
    evaluator.add(np.log([[0.9, 0.1], [0.3, 0.7]]), ["new", "B"])
    report = json.loads(json.dumps(evaluator.result().to_dict(), allow_nan=False))
    assert report["classes"] == ["a", "b", "new"]
    assert report["confusion"] == [[1, 0, 0], [0, 2, 0], [1, 0, 0]]
    assert (report["accuracy"], report["cross_entropy"], report["positive"]) == (0.75, None, "b")
    assert "no class 'new'" in report["notes"][0]


def test_one_class_present_keeps_the_models_classes():
    result = evaluated(np.log([[0.8, 0.1, 0.1]]), ["a"], list("abc"))
    assert result.confusion.tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 0]]
    assert math.isnan(result.roc_auc)
    assert "both positive and negative" in repr(result).replace("\n", " ")


def test_a_model_of_one_class_can_be_evaluated():
    result = evaluated([[0.0], [0.0]], ["a", "a"], ["a"])
    assert (result.accuracy, result.cross_entropy) == (1, 0)


def test_abstained_rows_leave_the_confusion_matrix_only():
    logs = np.log([[0.9, 0.1], [0.4, 0.6], [0.1, 0.9], [0.95, 0.05]])
    result = evaluated(logs, list("aabb"), ["a", "b"], abstain=0.8, costs={"b": 3})
    assert result.confusion.tolist() == [[1, 0], [1, 1]]
    assert (result.rows, result.abstained, result.coverage, result.cost) == (4, 1, 0.75, 1)
    assert result.cross_entropy == pytest.approx(-np.log([0.9, 0.4, 0.9, 0.05]).mean())
    assert evaluated(logs, list("aabb"), ["a", "b"], abstain=1).to_dict()["accuracy"] is None


def test_a_refused_batch_leaves_the_totals_alone():
    evaluator = Evaluator(["a", "b"])
    evaluator.add(np.log([[0.9, 0.1]]), ["a"])
    before = evaluator.result().to_dict()
    with pytest.raises(PriorlyError, match="nan"):
        evaluator.add([[np.nan, 0]], ["c"])
    assert evaluator.result().to_dict() == before


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_the_target_may_be_a_column(frame):
    model = LogisticRegression().fit(pd.DataFrame({"x": [0, 1, 4, 5]}), list("aabb"))
    result = evaluate(model, frame({"label": list("aab"), "x": [0, 3, 6]}), "label")
    assert result.confusion.tolist() == [[1, 1], [0, 1]]


def test_a_foreign_models_own_rule_is_respected():
    X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
    eager = FixedThresholdClassifier(LogisticRegression(), threshold=0.01).fit(X, y)
    assert evaluate(eager, X, y).confusion.tolist() == [[0, 2], [0, 2]]
    assert evaluate(eager, X, y, threshold=0.5).accuracy == 1


def test_a_model_without_probabilities_is_ranked_by_its_margins():
    X, y = [[0], [2], [1], [3]], [0, 0, 1, 1]
    model = LinearSVC().fit(X, y)
    result = evaluate(model, X, y)
    assert (result.roc_auc, result.to_dict()["cross_entropy"]) == (0.75, None)
    with pytest.raises(PriorlyError, match="no probabilities"):
        evaluate(model, X, y, threshold=0.2)
    with pytest.raises(PriorlyError, match="fit first"):
        evaluate(LinearSVC(), X, y)


def test_labels_stay_text_in_a_notebook_and_a_terminal():
    result = evaluated(np.log([[0.9, 0.1]]), ["<b>"], ["<b>", "[/b]\x1b"])
    assert "<b>" not in result._repr_html_()
    assert "[/b]\\x1b" in repr(result)


def test_many_classes_print_their_commonest_mistakes():
    logs = np.log(np.full((3, 40), 1 / 40))
    table = evaluated(logs, [7, 7, 0], range(40)).sections()[1]
    assert table.rows == [["7", "0", 2]]


def test_a_small_evaluation_needs_no_heavy_library(monkeypatch):
    script = """
import sys
from priorly.evaluation import Evaluator
evaluator = Evaluator(["a", "b"])
evaluator.add([[-0.1, -2.35], [-2.35, -0.1]], ["a", "b"])
print(evaluator.result().roc_auc, {"numba", "scipy", "sklearn"} & set(sys.modules))
"""
    monkeypatch.delenv("PRIORLY_COMPILE")
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1.0 set()\n"


def test_our_own_model_is_judged_on_log_odds():
    model = priorly.GaussianNB().fit([[-1], [1], [9], [11]], [0, 0, 1, 1])
    result = evaluate(model, [[10], [11], [12], [13]], [0, 0, 1, 1])
    assert (result.roc_auc, result.cross_entropy) == pytest.approx((1, 27.5))
